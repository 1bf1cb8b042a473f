@ SPDX-License-Identifier: BSD-2-Clause
@ For test_aarch32.py: a cell of CPUs 1 and 2, on either version of the GIC. The first letter at
@ ORDER names a fault to commit. Without one it prints a verdict for each check, and then leaves
@ something in every register that it has found clear.
	.syntax unified
	.arch	armv8-a
	.fpu	neon-fp-armv8

	.equ	ORDER, 0x8000
	.equ	SHARED, 0x9000			@ the second CPU's context, and the SGI that it got
	.equ	COMM, 0x80000000
	.equ	GICD, 0x08000000
	.equ	GICC, 0x08010000
	.equ	GICR, 0x080a0000
	.equ	OWN_PRIORITIES, GICD + 0x400 + 128
	.equ	OUTSIDE, 0x7a000000

	.equ	FIQ, 0x11
	.equ	IRQ, 0x12
	.equ	SVC, 0x13
	.equ	ABT, 0x17
	.equ	UND, 0x1b
	.equ	SYS, 0x1f

@ Prints whether the flags say "equal". Changes r0 to r4.
.macro verdict name
	bl	report
	.asciz	"\name\n"
	.balign	4
.endm

@ r5 gathers what differs from the expected. Changes r4.
.macro expect reg, value
	ldr	r4, =\value
	eor	r4, r4, \reg
	orr	r5, r5, r4
.endm

.macro conclude name
	cmp	r5, #0
	mov	r5, #0
	verdict	\name
	b	.Lpast\@
	.ltorg
.Lpast\@:
.endm

@ A register of the CPU interface, through r0. r6 is the GIC's version. Changes r4 and the flags.
.macro interface v3, v2, crn, crm, op2, offset
	cmp	r6, #2
	ldr	r4, =GICC + \offset
	\v2\()eq r0, [r4]
	\v3\()ne p15, 0, r0, \crn, \crm, \op2
	isb
.endm

@ Sends that SGI to a list of CPUs. Changes r0, r1, lr and the flags.
.macro send sgi, list
	cmp	r6, #2
	ldreq	r0, =\list << 16 | \sgi
	ldreq	r1, =GICD + 0xf00
	streq	r0, [r1]
	ldrne	lr, =\sgi << 24 | \list
	movne	r1, #0
	mcrrne	p15, 0, lr, r1, c12
	isb
.endm

@ Acknowledges into r0.
.macro take
.Lagain\@:
	yield
	interface mrc, ldr, c12, c12, 0, 0x0c
	ldr	r4, =1023
	cmp	r0, r4
	beq	.Lagain\@
.endm

.macro each_mode action
	.irp	mode, FIQ, IRQ, ABT, UND, SYS, SVC
	cps	#\mode
	\action	\mode
	.endr
.endm

.macro gather_banked mode
	.irp	reg, r8, r9, r10, r11, r12, sp, lr
	orr	r5, r5, \reg
	.endr
	.if	\mode != SYS
	mrs	r4, spsr
	orr	r5, r5, r4
	.endif
.endm

.macro litter_banked mode
	.irp	reg, r8, r9, r10, r11, r12, sp, lr
	mov	\reg, r0
	.endr
	.if	\mode != SYS
	msr	spsr_fsxc, r0
	.endif
.endm

@ DACR, IFSR, DFSR, DFAR, IFAR, TTBCR, CONTEXTIDR and TPIDRPRW.
.macro each_cp15 action
	\action	c3, c0, 0
	\action	c5, c0, 1
	\action	c5, c0, 0
	\action	c6, c0, 0
	\action	c6, c0, 2
	\action	c2, c0, 2
	\action	c13, c0, 1
	\action	c13, c0, 4
.endm

.macro gather_cp15 crn, crm, op2
	mrc	p15, 0, r4, \crn, \crm, \op2
	orr	r5, r5, r4
.endm

.macro litter_cp15 crn, crm, op2
	mcr	p15, 0, r0, \crn, \crm, \op2
.endm

@ A trapped store from one banked register, and loads into others.
.macro copy_banked mode
	ldr	lr, =\mode * 0x08080808
	str	lr, [r7]
	ldr	sp, [r7]
	ldr	r9, [r7]
	expect	sp, \mode*0x08080808
	expect	r9, \mode*0x08080808
.endm

	.global	_start
_start:	b	main
	mov	r5, #1				@ an undefined instruction
	movs	pc, lr
	.org	0x18
	b	interrupt

	.org	0x100
	str	r0, [r7]			@ u
	ldm	r8, {r0, r1}			@ m
	mrc	p15, 0, r0, c1, c0, 1		@ a: ACTLR
	hvc	#0				@ h

main:	.irp	reg, r0, r1, r2, r3, r4, r6, r7
	orr	r5, r5, \reg
	.endr
	mrs	r0, cpsr
	expect	r0, 0x1d3
	each_mode gather_banked
	each_cp15 gather_cp15
	vmrs	r0, fpexc
	and	r0, r0, #1 << 30
	expect	r0, 0
	mrc	p15, 0, r0, c1, c0, 0
	expect	r0, 0x00c50838

	ldr	r7, =OUTSIDE
	ldr	r8, =GICD
	mov	r0, #ORDER
	ldrb	r0, [r0]
	mov	r1, #0x100
	.irp	letter, 117, 109, 97, 104
	cmp	r0, #\letter
	bxeq	r1
	add	r1, r1, #4
	.endr
	conclude entry

	mov	r0, #5				@ the number of cells
	mov	r1, #4
	mov	lr, #77
	hvc	#0x4a48
	expect	r0, 3
	expect	lr, 77
	mov	r0, #99
	hvc	#0x4a48
	expect	r0, -38
	conclude hypercalls

	ldr	r0, =0x84000000			@ PSCI_VERSION
	cmp	r0, r0
	smcne	#0
	expect	r0, 0x84000000
	smceq	#0
	expect	r0, 0x10001
	ldr	r0, =0xc4000004			@ AFFINITY_INFO, but for AArch64
	mov	r1, #1
	mov	r2, #0
	smc	#0
	expect	r0, -1
	ldr	r0, =0x82000001			@ a SiP call that the cell may make
	mov	r8, #88
	smc	#0
	expect	r0, -1
	expect	r8, 88
	conclude smcs

	mov	r0, #1
	mov	r1, #1
	mov	lr, #1
	mcr	p15, 0, r0, c15, c4, 0		@ RAMINDEX, which reads the shared cache
	mcrr	p15, 1, r0, r1, c15		@ CPUECTLR
	mrrc	p15, 1, r0, r1, c15
	mrc	p15, 1, lr, c15, c3, 0		@ CBAR
	.irp	reg, r0, r1, lr
	expect	\reg, 0
	.endr
	conclude c15

	ldr	r7, =OWN_PRIORITIES
	each_mode copy_banked
	ldrsb	r0, [r7]
	expect	r0, 0xffffff98
	conclude banked

	blx	thumb_block
	expect	r0, 0x98989898
	expect	r1, 0x98
	expect	r2, 2
	conclude thumb

	bl	start_gic
	mov	r7, #SHARED
	mov	r0, #0
	str	r0, [r7]
	str	r0, [r7, #4]
	ldr	r0, =0x84000003			@ CPU_ON
	mov	r1, #2
	ldr	r2, =second_cpu
	mov	r3, #42
	smc	#0
	expect	r0, 0
1:	yield
	ldr	r0, [r7]
	cmp	r0, #0
	beq	1b
	expect	r0, 42
	conclude cpu-on

	send	9, 0xff				@ names all CPUs of the board
	take
	mov	r1, r0
	interface mcr, str, c12, c12, 1, 0x10
	cmp	r6, #2
	subeq	r1, r1, #1 << 10		@ from this CPU
	expect	r1, 9
1:	yield
	ldr	r0, [r7, #4]
	cmp	r0, #0
	beq	1b
	cmp	r6, #2
	subeq	r0, r0, #1 << 10
	expect	r0, 9
	conclude sgis

	mov	r0, #1 << 27
	str	r0, [r8, #0x100]
	mov	r7, #0
	mcr	p15, 0, r7, c14, c3, 0		@ the virtual timer, now
	mov	r0, #1
	mcr	p15, 0, r0, c14, c3, 1
	cpsie	i
1:	yield
	cmp	r7, #0
	beq	1b
	cpsid	i
	expect	r7, 27
	conclude timer

	@ With six SGIs active, the hypervisor has to handle DIR.
	cmp	r6, #2
	ldreq	r0, =0x201
	movne	r0, #2
	interface mcr, str, c12, c12, 4, 0x00
	.irp	sgi, 0, 1, 2, 3, 4, 5
	send	\sgi, 2
	take
	interface mcr, str, c12, c12, 1, 0x10
	.endr
	interface mrc, ldr, c4, c6, 0, 0x04
	expect	r0, 0xf0
	.irp	sgi, 0, 2, 5
	cmp	r6, #2
	ldreq	r0, =1 << 10 | \sgi
	movne	r0, #\sgi
	interface mcr, str, c12, c11, 1, 0x1000
	.endr
	ldr	r0, [r8, #0x300]
	expect	r0, 0x1a
	conclude deactivate

	verdict	done
	mov	r0, #1 << 30
	vmsr	fpexc, r0
	mov	r0, #0x11
	each_cp15 litter_cp15
	each_mode litter_banked
	cps	#SYS				@ QEMU hides the current mode's SPSR from EL2
	ldr	r0, =0x84000008			@ SYSTEM_OFF
	smc	#0

@ Sets r6 to the GIC's version, and r8 to the registers of this CPU's SGIs and PPIs.
start_gic:
	mov	r6, #COMM
	ldrb	r6, [r6, #64]
	mrc	p15, 0, r0, c0, c0, 5
	and	r0, r0, #0xff
	ldr	r8, =GICR + 0x10000
	add	r8, r8, r0, lsl #17
	cmp	r6, #2
	ldreq	r8, =GICD
	mov	r0, #0xf0
	interface mcr, str, c4, c6, 0, 0x04
	mov	r0, #1
	interface mcr, str, c12, c12, 7, 0x00
	bx	lr

interrupt:
	take
	mov	r7, r0
	mov	r4, #0
	mcr	p15, 0, r4, c14, c3, 1
	isb
	interface mcr, str, c12, c12, 1, 0x10
	subs	pc, lr, #4

report:	adreq	r3, passed
	adrne	r3, failed
	mov	r4, #2
1:	ldrb	r1, [r3], #1
	cmp	r1, #0
	beq	2f
	mov	r0, #8
	hvc	#0x4a48
	b	1b
2:	subs	r4, r4, #1
	movne	r3, lr
	bne	1b
	add	r3, r3, #3
	bic	pc, r3, #3
passed:	.asciz	"ok "
	.balign	4
failed:	.asciz	"wrong "
	.balign	4

listen:	mov	r9, r0
	bl	start_gic
	mov	r7, #SHARED
	str	r9, [r7]
	take
	str	r0, [r7, #4]
	b	.
	.ltorg

	.thumb
	.thumb_func
second_cpu:
	blx	listen

@ Trapped instructions of both lengths, each followed by one whose condition fails.
	.thumb_func
thumb_block:
	movs	r2, #2
	cmp	r2, r2
	itete	eq
	ldreq.n	r0, [r7]
	movne	r2, #3
	ldrbeq.w r1, [r7]
	movne	r2, #4
	bx	lr
