# nooelint: oelint.var.mandatoryvar.HOMEPAGE,oelint.var.suggestedvar.BUGTRACKER - there is no public URL
# SPDX-License-Identifier: GPL-2.0-only

SUMMARY = "The jailhouse command, to compile and check cell configs during a build"

require cellblock.inc

DEPENDS += "python3-pyelftools-native"

inherit_defer native

do_configure[noexec] = "1"
do_compile[noexec] = "1"

do_install() {
    oe_runmake tool_install
}
