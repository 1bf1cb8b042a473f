# SPDX-License-Identifier: GPL-2.0-only
#
# The tests add the rest of files/: configs from configs/, and what "jailhouse inmate new" makes.

SUMMARY = "A product's cells"
LICENSE = "CLOSED"

CONFIG_HEADER = "qemu-${JH_ARCH}-link.h"
CONFIG_HEADER:riscv64 = "qemu-riscv.h"

SRC_URI = "\
    file://board.c;subdir=${BP} \
    file://motor;subdir=${BP} \
    file://motor-cell.c;subdir=${BP} \
    file://product.toml;subdir=${BP} \
    file://${CONFIG_HEADER};subdir=${BP} \
"

inherit cellblock_cells

CELLBLOCK_SYSTEM = "board.c"
CELLBLOCK_CELLS = "motor-cell.c"
CELLBLOCK_INMATES = "motor/motor.elf"
CELLBLOCK_TOML = "product.toml"
