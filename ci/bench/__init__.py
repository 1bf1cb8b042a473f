# SPDX-License-Identifier: GPL-2.0-only
"""Instruction counts on the tuned paths. Documentation/performance.md has the method."""
