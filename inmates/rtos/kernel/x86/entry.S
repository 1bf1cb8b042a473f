/* SPDX-License-Identifier: BSD-2-Clause */
/* A stub for each vector, and switches. */
#include "../../../lib/x86/stub.inc"

.macro function name
	.globl	\name
	.type	\name, @function
\name:
.endm

	.text
	.balign	STUB_SIZE
function rt_stubs
	.set	vector, 0
	.rept	NUM_VECTORS
	push_vector
	jmp	entry
	.set	vector, vector + 1
	.org	rt_stubs + vector * STUB_SIZE, 0xcc
	.endr

entry:
	.irp	register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbp, rbx, rdx, rcx, rax
	push	%\register
	.endr
	mov	%rsp, %rdi
	push	%rax			/* aligns the stack */
	cld
	call	port_trap
	lea	8(%rsp), %rdi
function port_enter_program
	mov	%rdi, %rsp
	.irp	register, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	pop	%\register
	.endr
	add	$2 * 8, %rsp
	iretq

function port_switch
	.irp	register, rbx, rbp, r12, r13, r14
	push	%\register
	.endr
	mov	%rsp, (%rdi)
	mov	%rsi, %rsp
	.irp	register, r14, r13, r12, rbp, rbx
	pop	%\register
	.endr
	ret

function port_fpu_save
	fxsave64 (%rdi)
	ret

function port_fpu_load
	fxrstor64 (%rdi)
	ret
