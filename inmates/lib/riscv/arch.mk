# SPDX-License-Identifier: BSD-2-Clause

# An image runs wherever it is loaded, since a cell behind PMP has no addresses of its own. All
# objects pass floating-point values in integer registers, so that both kinds link together.
arch_cflags := -march=rv64imafdc_zicsr_zifencei -mabi=lp64 -mcmodel=medany -msmall-data-limit=0
arch_ldflags := -melf64lriscv -pie --no-dynamic-linker -znotext

# Interrupts do not save the floating-point registers.
arch_no_fpu := -march=rv64imac_zicsr_zifencei

arch_bare_board := qemu-virt.c
