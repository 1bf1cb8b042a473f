# SPDX-License-Identifier: GPL-2.0-only

DEPENDS:prepend = "pkgconfig-native "
export PKG_CONFIG_LIBDIR = "${RECIPE_SYSROOT}${libdir}/pkgconfig"
export PKG_CONFIG_PATH = "${PKG_CONFIG_LIBDIR}:${RECIPE_SYSROOT}${datadir}/pkgconfig"
export PKG_CONFIG_SYSROOT_DIR = "${RECIPE_SYSROOT}"
