# SPDX-License-Identifier: GPL-2.0-only
#
# Builds, checks and installs a product's cells. Each variable lists paths from ${S}.
#
#   CELLBLOCK_SYSTEM   the system config's C file
#   CELLBLOCK_CELLS    the C files of the cells' configs, which must fit side by side
#   CELLBLOCK_INMATES  what the cells load; a Makefile beside one is run to make it
#   CELLBLOCK_TOML     descriptions for /etc/jailhouse, which give all of those by bare name

inherit cellblock_base pkgconfig python3native

DEPENDS:append = " cellblock cellblock-native"

CELLBLOCK_SYSTEM ?= ""
CELLBLOCK_CELLS ?= ""
CELLBLOCK_INMATES ?= ""
CELLBLOCK_TOML ?= ""
CELLBLOCK_CONFIG_FLAGS ?= ""

# Not CELL_DIR, where a config would collide with the example that it began as.
CELLBLOCK_PRODUCT_DIR ?= "${JH_DATADIR}/${BPN}"

PACKAGE_ARCH = "${MACHINE_ARCH}"

cellblock_cells_do_compile[doc] = "Compiles and checks the configs, and makes the inmates"
cellblock_cells_do_compile() {
    if [ -n "${CELLBLOCK_CELLS}" ] && [ -z "${CELLBLOCK_SYSTEM}" ]; then
        bbfatal "CELLBLOCK_CELLS cannot be checked without a system config; set CELLBLOCK_SYSTEM"
    fi

    cd ${S}
    set --
    for source in ${CELLBLOCK_SYSTEM} ${CELLBLOCK_CELLS}; do
        config=${WORKDIR}/cellblock-configs/$(basename $source .c).cell
        jailhouse config build $source -o $config ${CELLBLOCK_CONFIG_FLAGS}
        set -- "$@" $config
    done
    if [ $# -gt 0 ]; then
        jailhouse config check "$@"
    fi

    # Make cannot tell that the SDK has changed, or that an object came with the source.
    for inmate in ${CELLBLOCK_INMATES}; do
        if [ -e $(dirname $inmate)/Makefile ]; then
            oe_runmake --always-make -C $(dirname $inmate) $(basename $inmate)
        fi
    done
}
do_compile[cleandirs] += "${WORKDIR}/cellblock-configs"

cellblock_cells_do_install[doc] = "Installs them, and checks the descriptions against them"
cellblock_cells_do_install() {
    cd ${S}
    install -d ${D}${CELLBLOCK_PRODUCT_DIR}

    # Packaging strips only what is executable, so a fault still shows its function and line.
    for file in $(find ${WORKDIR}/cellblock-configs -type f) ${CELLBLOCK_INMATES}; do
        if [ -e ${D}${CELLBLOCK_PRODUCT_DIR}/$(basename $file) ]; then
            bbfatal "two files are named $(basename $file); rename one"
        fi
        install -m 0644 $file ${D}${CELLBLOCK_PRODUCT_DIR}
    done

    if [ -n "${CELLBLOCK_TOML}" ]; then
        install -D -m 0644 -t ${D}${sysconfdir}/jailhouse ${CELLBLOCK_TOML}
        find ${D}${CELLBLOCK_PRODUCT_DIR} -type f -exec ln -sr {} ${D}${sysconfdir}/jailhouse \;
        jailhouse apply --check ${D}${sysconfdir}/jailhouse
    fi
}

EXPORT_FUNCTIONS do_compile do_install

FILES:${PN} += "${CELLBLOCK_PRODUCT_DIR}"
CONFFILES:${PN} += "${sysconfdir}/jailhouse/*.toml"
RDEPENDS:${PN} += "cellblock"
