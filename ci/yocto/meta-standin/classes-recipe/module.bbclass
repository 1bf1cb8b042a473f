# SPDX-License-Identifier: GPL-2.0-only

inherit pkgconfig

export ARCH = "arm64"
ARCH:riscv64 = "riscv"
ARCH:x86-64 = "x86"
export CROSS_COMPILE = "${TARGET_PREFIX}"
export KBUILD_OUTPUT = "${STAGING_KERNEL_BUILDDIR}"

KERNEL_CC = "${TARGET_PREFIX}gcc  -fuse-ld=bfd ${DEBUG_PREFIX_MAP} \
    -ffile-prefix-map=${STAGING_KERNEL_BUILDDIR}=/usr/src/kernel"
MODULES_INSTALL_TARGET ?= "modules_install"
MODULES_MODULE_SYMVERS_LOCATION ?= ""
KBUILD_ARGUMENTS = 'O=${STAGING_KERNEL_BUILDDIR} CC="${KERNEL_CC}" LD="${TARGET_PREFIX}ld.bfd " \
    OBJCOPY="${TARGET_PREFIX}objcopy " STRIP=${TARGET_PREFIX}strip KBUILD_EXTRA_SYMBOLS='

module_do_compile() {
    unset CFLAGS LDFLAGS
    oe_runmake ${KBUILD_ARGUMENTS} AR="${TARGET_PREFIX}ar " KERNEL_VERSION=${KERNEL_VERSION}
}

# Debian's kernel would also have the modules signed, with a key that it does not publish.
module_do_install() {
    unset CFLAGS LDFLAGS
    oe_runmake ${KBUILD_ARGUMENTS} DEPMOD=echo CONFIG_MODULE_SIG_ALL= CONFIG_MODULE_COMPRESS_ALL= \
        MODLIB=${D}${nonarch_base_libdir}/modules/${KERNEL_VERSION} ${MODULES_INSTALL_TARGET}
    install -D -m 644 -t ${D}${includedir}/${BPN} ${B}/${MODULES_MODULE_SYMVERS_LOCATION}/Module.symvers
}

EXPORT_FUNCTIONS do_compile do_install

FILES:${PN} = ""
SPLITS_MODULES = "1"
