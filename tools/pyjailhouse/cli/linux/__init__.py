# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell linux`."""

from .command import run

__all__ = ["run"]
