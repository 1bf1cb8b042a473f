# SPDX-License-Identifier: GPL-2.0-only
#
# What the layer's recipes and a product's have in common.

COMPATIBLE_HOST:class-target = "(aarch64|riscv64|x86_64)-.*-linux"

# The names that vendors' Jailhouse recipes use.
JH_ARCH = "arm64"
JH_ARCH:riscv64 = "riscv"
JH_ARCH:x86-64 = "x86"
JH_DATADIR ?= "${datadir}/jailhouse"
CELL_DIR ?= "${JH_DATADIR}/cells"
INMATES_DIR ?= "${JH_DATADIR}/inmates"
