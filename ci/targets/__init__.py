# SPDX-License-Identifier: GPL-2.0-only
"""What the top Makefile's checking and demonstrating targets do."""
