# SPDX-License-Identifier: GPL-2.0-only

DEPENDS:append = " python3-native"
PYTHON_SITEPACKAGES_DIR = "${libdir}/${PYTHON_DIR_OF_RELEASE}/site-packages"
export PYTHON = "${STAGING_DIR_NATIVE}/usr/bin/python3-native/python3"
PATH:prepend = "${STAGING_DIR_NATIVE}/usr/bin/python3-native:"
