# SPDX-License-Identifier: GPL-2.0-only

bbfatal() {
    echo "ERROR: $*"
    exit 1
}

oe_runmake() {
    make ${EXTRA_OEMAKE} "$@" || bbfatal "make failed"
}

python () {
    import re

    if reason := d.getVarFlag("SKIP_RECIPE", d.getVar("PN")):
        raise bb.parse.SkipRecipe(reason)
    if not re.match(d.getVar("COMPATIBLE_HOST") or "", d.expand("${TARGET_ARCH}-oe-linux")):
        raise bb.parse.SkipRecipe("incompatible host")
}

python do_unpack() {
    if d.getVar("UNPACKDIR") and "${WORKDIR}" in d.getVar("S", False):
        bb.fatal("S must begin at UNPACKDIR")
    fetcher = bb.fetch2.Fetch(d.getVar("SRC_URI").split(), d)
    fetcher.download()
    fetcher.unpack(d.getVar("STANDIN_UNPACKDIR"))
}
do_unpack[dirs] = "${STANDIN_UNPACKDIR}"
do_unpack[cleandirs] = "${S}"

base_do_configure() {
    :
}

base_do_compile() {
    if [ -e Makefile ]; then oe_runmake; fi
}

base_do_install() {
    :
}

EXPORT_FUNCTIONS do_configure do_compile do_install

do_configure[dirs] = "${B}"
do_compile[dirs] = "${B}"
do_install[dirs] = "${B}"
do_install[cleandirs] = "${D}"

addtask unpack
addtask configure after do_unpack
addtask compile after do_configure
addtask install after do_compile
