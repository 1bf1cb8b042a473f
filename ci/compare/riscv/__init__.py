# SPDX-License-Identifier: GPL-2.0-only
"""Linux on RISC-V: with no hypervisor, in each kind of cell, and as a guest of KVM."""
