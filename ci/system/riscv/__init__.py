# SPDX-License-Identifier: GPL-2.0-only
"""System tests of the RISC-V port."""
