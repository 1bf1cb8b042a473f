# nooelint: oelint.var.mandatoryvar.HOMEPAGE,oelint.var.suggestedvar.BUGTRACKER,oelint.var.bbclassextend - there is no public URL, and it runs only on the target
# SPDX-License-Identifier: GPL-2.0-only

SUMMARY = "OpenSBI with the monitor, for RISC-V harts without the H extension"

require cellblock.inc

SRC_URI += "file://opensbi;subdir=${BP}"

# The extension uses OpenSBI's internals, so it needs 1.6, whichever version the release has.
CELLBLOCK_OPENSBI_DIR ??= ""

EXTRA_OEMAKE += "CROSS_COMPILE=${TARGET_PREFIX} OPENSBI_DIR=${CELLBLOCK_OPENSBI_DIR}"

python () {
    if d.getVar('TARGET_ARCH') != 'riscv64' or not d.getVar('CELLBLOCK_OPENSBI_DIR'):
        raise bb.parse.SkipRecipe("it needs riscv64, and OpenSBI 1.6 in CELLBLOCK_OPENSBI_DIR")
}

do_configure() {
    oe_runmake clean
}

do_compile() {
    oe_runmake opensbi
}

do_install() {
    install -D -m 0644 -t ${D}${JH_DATADIR}/opensbi ${B}/opensbi/fw_*.bin
}

FILES:${PN} += "${JH_DATADIR}/opensbi"
