# SPDX-License-Identifier: GPL-2.0-only
#
# Until Cellblock is chosen, the layer changes nothing in a build.

CELLBLOCK_CHOSEN = "${@'1' if d.getVar('PREFERRED_PROVIDER_jailhouse') == 'cellblock' else ''}"

# They would compete with a vendor's recipe, and for a kernel that is not prepared.
CELLBLOCK_SKIP = "${@'' if d.getVar('CELLBLOCK_CHOSEN') else 'set PREFERRED_PROVIDER_jailhouse to cellblock'}"
SKIP_RECIPE[cellblock] ?= "${CELLBLOCK_SKIP}"
SKIP_RECIPE[cellblock-native] ?= "${CELLBLOCK_SKIP}"
SKIP_RECIPE[packagegroup-cellblock] ?= "${CELLBLOCK_SKIP}"

# A vendor's recipe makes module packages of the same names. Only if it is skipped does the build
# directory lose those that it made earlier, with which ours would collide.
CELLBLOCK_SKIP_VENDOR = "${@'cellblock replaces it' if d.getVar('CELLBLOCK_CHOSEN') and d.getVar('TARGET_ARCH') in ('aarch64', 'riscv64', 'x86_64') else ''}"
SKIP_RECIPE[jailhouse] ?= "${CELLBLOCK_SKIP_VENDOR}"
SKIP_RECIPE[jailhouse-imx] ?= "${CELLBLOCK_SKIP_VENDOR}"

require ${@'conf/distro/include/cellblock-boot.inc' if d.getVar('CELLBLOCK_CHOSEN') else ''}
