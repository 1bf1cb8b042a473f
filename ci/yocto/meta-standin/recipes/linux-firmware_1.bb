# SPDX-License-Identifier: GPL-2.0-only

SUMMARY = "Named like a kernel, but none"
