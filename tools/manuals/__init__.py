# SPDX-License-Identifier: GPL-2.0-only
"""The man pages and the shell completion, written from the command's own definitions."""
