# SPDX-License-Identifier: GPL-2.0-only
"""Configs that write themselves.

machine.py says what must be known of a machine. board/ knows it from a device tree, with arm/ and
riscv/, and pc/ from ACPI and sysfs. A machine drafts its system config, and cells.py those of
cells, from what stock.py has free; draft.py turns them into descriptors and C. The commands are
auto.py, launch.py and create.py.
"""
