# SPDX-License-Identifier: GPL-2.0-only
"""Reading and writing device trees, and what a board's says."""
