/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What root can order. An exception in one of these makes it return minus the cause. An access that
 * is meant to fault is its first instruction.
 */
#include "../../puppet/puppet.h"

#define OTHERS 1,3,5,6,7,8,9,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28,29,30,31

#define HYPERCALLS   0x084a4843
#define SPP_AND_SPIE 0x120

/* The image must say where each is, before it has been relocated. */
.purgem export
.macro export name
	.pushsection .rodata.actions, "aR"
	.quad	\name - image_start
	.asciz	"action \name"
	.popsection
.endm

	.text
	.irp	name, answer_with, messages_answered, start_cpu, map_page, spin, flip, hammer_hvc
	export	\name
	.endr
	.irp	name, hvc, sbi_error, sbi_value, hart_id, irqs_seen, listen, acknowledge_at, suspend
	export	\name
	.endr
	.irp	name, sleep_masked, keep_interrupt_active, exception_loop, examine
	export	\name
	.endr
	.irp	name, hammer_sbi, use_table, file_word
	export	\name
	.endr

.macro single name, instructions:vararg
action \name
	\instructions
	ret
.endm

function first_action
	.option	push
	.option	norvc
	single	echo, nop

	single	load8, lbu a0, (a0)
	single	load16, lhu a0, (a0)
	single	load32, lwu a0, (a0)
	single	load64, ld a0, (a0)
	single	load8_signed64, lb a0, (a0)
	single	load16_signed64, lh a0, (a0)
	single	load32_signed64, lw a0, (a0)
	single	load_discard, ld zero, (a0)
	single	load_reserved, lr.d a0, (a0)
	single	load_float, .insn i 0x07, 3, x0, a0, 0
	single	load_as_guest, .insn r 0x73, 4, 0x36, a0, a0, x0

	single	store8, sb a1, (a0)
	single	store16, sh a1, (a0)
	single	store32, sw a1, (a0)
	single	store64, sd a1, (a0)
	single	store_zero, sd zero, (a0)
	single	store_float, .insn s 0x27, 3, x0, 0(a0)
	single	store_atomic, amoor.w zero, a1, (a0)
	single	zero_line, .insn i 0x0f, 2, x0, a0, 4

	single	read_hstatus, csrr a0, 0x600
	single	write_hgatp, csrw 0x680, a0
	single	write_hvip, csrw 0x645, a0
	single	fence_guests, .insn r 0x73, 0, 0x31, x0, x0, x0
	single	read_mstatus, csrr a0, mstatus
	single	read_seed, csrrw a0, 0x015, zero
	single	read_counter, csrr a0, hpmcounter3
	single	read_cycle, csrr a0, cycle
	single	read_instret, csrr a0, instret
	single	write_htimedelta, csrw 0x605, a0
	single	read_sip, csrr a0, sip
	single	mask, csrc sie, a0
	single	unmask, csrs sie, a0
	.option	pop

	single	load_compressed, c.lw a0, 0(a0)
	single	store_compressed, c.sw a1, 0(a0)
function last_action
function give_up
	ret

/* Has U-mode do the one at a1, which must cause an exception. */
action as_user
	csrw	sepc, a1
	li	t0, SPP_AND_SPIE
	csrc	sstatus, t0
	sret

/* Returns a bit for each of those registers that the instruction changed. */
.macro changed_by name, instruction:vararg
action \name
	addi	sp, sp, -256
	mv	a6, a0
	li	a7, HYPERCALLS
	.irp	n, OTHERS
	sd	x\n, 8 * \n(sp)
	li	x\n, -\n
	.endr
	\instruction
	li	a0, 0
	.irp	n, OTHERS
	addi	a1, x\n, \n
	snez	a1, a1
	slli	a1, a1, \n
	or	a0, a0, a1
	ld	x\n, 8 * \n(sp)
	.endr
	addi	sp, sp, 256
	ret
.endm

	changed_by changed_by_hvc, ecall
	changed_by changed_by_load_to_t0, lw t0, (a0)
	changed_by changed_by_load_to_s11, lw s11, (a0)
	changed_by changed_by_store_of_t2, sd t2, (a0)

/* An entry point, which marks the last word of the first 64 KiB as early as can be. */
action mark_entry
	li	t0, 0x10000
	sd	t0, -8(t0)
1:	wfi
	j	1b
