# SPDX-License-Identifier: GPL-2.0-only
"""A board of any architecture, as its device tree describes it."""
