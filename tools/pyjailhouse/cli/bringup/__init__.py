# SPDX-License-Identifier: GPL-2.0-only
"""Configs that write themselves.

machine.py knows a board, and ram.py its memory. system.py and cells.py make drafts of configs from
what stock.py has free; draft.py turns those into descriptors and C. The commands are auto.py,
launch.py and create.py.
"""
