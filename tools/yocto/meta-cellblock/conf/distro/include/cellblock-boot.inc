# SPDX-License-Identifier: GPL-2.0-only

# The first two leave EL2 free. The third keeps Linux off the GIC's ITS, if it has one.
CELLBLOCK_KERNEL_PARAMETERS ??= "kvm-arm.mode=none id_aa64mmfr1.vh=0 irqchip.gicv3_nolpi=1"

APPEND:append:aarch64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
QB_KERNEL_CMDLINE_APPEND:append:aarch64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
UBOOT_EXTLINUX_KERNEL_ARGS:append:aarch64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
