# SPDX-License-Identifier: GPL-2.0-only

SUMMARY = "A vendor's recipe under a name of its own"
PROVIDES = "jailhouse"
