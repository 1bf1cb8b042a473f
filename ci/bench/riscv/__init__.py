# SPDX-License-Identifier: GPL-2.0-only
"""Instruction counts for RISC-V: under H, behind PMP, under KVM, and on the bare board."""
