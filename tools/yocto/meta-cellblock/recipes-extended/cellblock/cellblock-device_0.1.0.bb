# nooelint: oelint.var.mandatoryvar.HOMEPAGE,oelint.var.suggestedvar.BUGTRACKER,oelint.var.bbclassextend - there is no public URL, and it runs only on the target
# SPDX-License-Identifier: GPL-2.0-only

SUMMARY = "The back ends of cells' virtio disks, shares, consoles and balloons"

require cellblock.inc

# A module's recipe has no C library, so this program has a recipe of its own.
EXTRA_OEMAKE += "CC='${CC}'"

do_configure() {
    oe_runmake clean
}

do_compile() {
    oe_runmake device
}

do_install() {
    oe_runmake device_install
}

FILES:${PN} += "${libexecdir}/jailhouse"

RRECOMMENDS:${PN} += "kernel-module-tun kernel-module-vhost-net kernel-module-vhost-vsock"
