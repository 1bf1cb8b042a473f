# SPDX-License-Identifier: GPL-2.0-only

CLASSOVERRIDE = "class-native"
TARGET_ARCH = "x86_64"
TARGET_PREFIX = ""
CC = "gcc"
PACKAGES = ""
base_prefix = "${STAGING_DIR_NATIVE}"
prefix = "${STAGING_DIR_NATIVE}/usr"
