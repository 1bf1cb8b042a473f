# SPDX-License-Identifier: BSD-2-Clause

# Start-up code runs with the MMU off, where an unaligned access faults. x18 is the register that
# irq_stamp_entries() overwrites.
arch_cflags := -mstrict-align -ffixed-x18

# Interrupts do not save the FP/SIMD registers.
arch_no_fpu := -mgeneral-regs-only

arch_bare_board := qemu-virt.c
