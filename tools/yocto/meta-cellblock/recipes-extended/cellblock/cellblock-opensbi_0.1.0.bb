# nooelint: oelint.var.mandatoryvar.HOMEPAGE,oelint.var.suggestedvar.BUGTRACKER,oelint.var.bbclassextend - there is no public URL, and it runs only on the target
# SPDX-License-Identifier: GPL-2.0-only

SUMMARY = "OpenSBI with the monitor, for RISC-V harts without the H extension"

require cellblock.inc

SRC_URI += "file://opensbi;subdir=${BP}"

# The extension uses OpenSBI's internals, so it needs 1.6, whichever version the release has.
CELLBLOCK_OPENSBI_DIR ??= ""

COMPATIBLE_HOST = "riscv64.*-linux"
EXCLUDE_FROM_WORLD = "1"

EXTRA_OEMAKE += "CROSS_COMPILE=${TARGET_PREFIX} OPENSBI_DIR=${CELLBLOCK_OPENSBI_DIR}"

do_configure() {
    [ -n "${CELLBLOCK_OPENSBI_DIR}" ] || bbfatal "set CELLBLOCK_OPENSBI_DIR to the source of OpenSBI 1.6"
    oe_runmake clean
}

do_compile() {
    oe_runmake opensbi
}

do_install() {
    install -D -m 0644 -t ${D}${JH_DATADIR}/opensbi ${B}/opensbi/fw_*.bin
}

FILES:${PN} += "${JH_DATADIR}/opensbi"
