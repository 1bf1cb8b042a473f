# nooelint: oelint.var.suggestedvar.BUGTRACKER - there is no public URL
# SPDX-License-Identifier: GPL-2.0-only

SUMMARY = "Cellblock, to try on a board"
DESCRIPTION = "The hypervisor and its command, with the example configs and the demo inmates."
SECTION = "kernel"

PACKAGE_ARCH = "${MACHINE_ARCH}"

inherit cellblock_base packagegroup

RDEPENDS:${PN} += "cellblock cellblock-device cellblock-examples"
