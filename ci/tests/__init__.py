# SPDX-License-Identifier: GPL-2.0-only
"""Tests of the build and of the harness that need no machine."""
