# SPDX-License-Identifier: GPL-2.0-only
"""An arm64 board."""
