# SPDX-License-Identifier: GPL-2.0-only
"""Linux on arm64 and RISC-V: an Image and a device tree."""
