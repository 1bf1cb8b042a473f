/* SPDX-License-Identifier: BSD-2-Clause */
/* From a hart's start to C. a0 is its ID, and a2 the address of the comm region. */
#include <asm/csr.h>

#include "port.h"

#define RELOCATION_SIZE 24

.macro hart_setup
	csrw	sie, zero
	lla	t0, inmate_vector
	csrw	stvec, t0
	li	t0, SSTATUS_FS
	csrw	sstatus, t0
	li	s0, 0
.endm

	.section .boot, "ax"
	.globl	inmate_entry
inmate_entry:
	hart_setup
	/* Once, or a second start would undo what the first has stored over pointers. */
	lla	t2, inmate_entry
	lla	t0, relocated_to
	ld	t1, (t0)
	beq	t1, t2, 3f
	sd	t2, (t0)
	lla	t0, relocations
	lla	t1, relocations_end
1:	bgeu	t0, t1, 3f
	ld	t3, 0(t0)
	ld	t4, 16(t0)
	beqz	t3, 2f
	add	t3, t3, t2
	add	t4, t4, t2
	sd	t4, (t3)
2:	addi	t0, t0, RELOCATION_SIZE
	j	1b

3:	lla	t0, bss_start
	lla	t1, bss_end
4:	sd	zero, 0(t0)
	sd	zero, 8(t0)
	addi	t0, t0, 16
	bltu	t0, t1, 4b

	lla	sp, stack_top
	lla	tp, boot_cpu
	mv	s1, a0
	mv	a0, a2
	call	platform_find
	mv	a0, s1
	tail	boot_start

/* a1 is a struct cpu. */
	.balign	4
	.globl	secondary_entry
secondary_entry:
	hart_setup
	mv	sp, a1
	mv	tp, a1
	mv	a0, a1
	tail	secondary_start

	.data
	.balign	8
relocated_to:
	.quad	-1

	.section .stack, "aw", %nobits
	.balign	16
	.space	CONFIG_INMATE_STACK_SIZE
