# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse selftest`."""

from .command import run

__all__ = ["run"]
