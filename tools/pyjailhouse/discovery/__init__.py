# SPDX-License-Identifier: GPL-2.0-only
"""Reading a PC's /proc, /sys and ACPI tables. sysfs_parser is the public face."""
