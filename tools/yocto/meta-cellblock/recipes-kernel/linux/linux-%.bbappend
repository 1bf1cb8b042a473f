# SPDX-License-Identifier: GPL-2.0-only

# The name also matches linux-firmware, and kernels that take no fragments.
require ${@'linux-cellblock.inc' if d.getVar('CELLBLOCK_CHOSEN') and bb.data.inherits_class('kernel-yocto', d) else ''}
