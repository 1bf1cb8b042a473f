# SPDX-License-Identifier: GPL-2.0-only
#
# Until Cellblock is chosen, the layer changes nothing in a build.

CELLBLOCK_CHOSEN = "${@'1' if d.getVar('PREFERRED_PROVIDER_jailhouse') == 'cellblock' else ''}"

# They would compete with a vendor's recipe, and for a kernel that is not prepared.
CELLBLOCK_SKIP = "${@'' if d.getVar('CELLBLOCK_CHOSEN') else 'set PREFERRED_PROVIDER_jailhouse to cellblock'}"
SKIP_RECIPE[cellblock] ?= "${CELLBLOCK_SKIP}"
SKIP_RECIPE[cellblock-native] ?= "${CELLBLOCK_SKIP}"
SKIP_RECIPE[packagegroup-cellblock] ?= "${CELLBLOCK_SKIP}"

require ${@'conf/distro/include/cellblock-boot.inc' if d.getVar('CELLBLOCK_CHOSEN') else ''}
