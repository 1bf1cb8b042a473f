# SPDX-License-Identifier: GPL-2.0-only

# The first two leave EL2 free. The third keeps Linux off the GIC's ITS, if it has one.
CELLBLOCK_PARAMETERS_ARM64 = "kvm-arm.mode=none id_aa64mmfr1.vh=0 irqchip.gicv3_nolpi=1"
# Linux remaps interrupts with either vendor's IOMMU, and translates no DMA.
CELLBLOCK_PARAMETERS_X86 = "intel_iommu=off iommu=pt"
# KVM would take the H extension. This keeps it out only if it is a module.
CELLBLOCK_PARAMETERS_RISCV = "modprobe.blacklist=kvm"
CELLBLOCK_PORT = "${@{'riscv64': 'RISCV', 'x86_64': 'X86'}.get(d.getVar('TARGET_ARCH'), 'ARM64')}"
CELLBLOCK_KERNEL_PARAMETERS ??= "${@d.getVar('CELLBLOCK_PARAMETERS_' + d.getVar('CELLBLOCK_PORT'))}"

APPEND:append:aarch64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
APPEND:append:riscv64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
APPEND:append:x86-64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
QB_KERNEL_CMDLINE_APPEND:append:aarch64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
QB_KERNEL_CMDLINE_APPEND:append:riscv64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
QB_KERNEL_CMDLINE_APPEND:append:x86-64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
UBOOT_EXTLINUX_KERNEL_ARGS:append:aarch64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
UBOOT_EXTLINUX_KERNEL_ARGS:append:riscv64 = " ${CELLBLOCK_KERNEL_PARAMETERS}"
