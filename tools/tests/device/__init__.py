# SPDX-License-Identifier: GPL-2.0-only
"""Tests of the command and of pyjailhouse that need no hypervisor."""
