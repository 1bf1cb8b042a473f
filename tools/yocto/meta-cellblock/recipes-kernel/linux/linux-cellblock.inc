# SPDX-License-Identifier: GPL-2.0-only

FILESEXTRAPATHS:prepend := "${THISDIR}/files:"

SRC_URI:append:aarch64 = " file://cellblock.cfg"
SRC_URI:append:riscv64 = " file://cellblock.cfg"
SRC_URI:append:x86-64 = " file://cellblock.cfg"
