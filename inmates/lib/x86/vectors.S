/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the IDT's gates lead: rows of stubs, one for each vector. */
#include "stub.inc"

.macro stubs name, first, end, stub
	.section .text.\name, "ax"
	.balign	STUB_SIZE
	.globl	\name
\name:
	.set	vector, \first
	.rept	\end - \first
	\stub
	.set	vector, vector + 1
	.org	\name + (vector - \first) * STUB_SIZE, 0xcc
	.endr
.endm

.macro exception_stub
	push_vector
	jmp	exception_entry
.endm

.macro end_interrupt
	/* Or a stream of interrupts would pile frames on top of this one. */
	cli
	mov	$X2APIC_EOI, %ecx
	xor	%eax, %eax
	xor	%edx, %edx
	wrmsr
.endm

#ifdef __x86_64__

#define IRET iretq

.macro irq_stub
	push	%rax
	push	%rdx
	push	%rdi
	mov	$vector, %edi
	jmp	irq_entry
.endm

.macro stamping_stub
	push	%rax
	push	%rdx
	rdtsc
	push	%rdi
	mov	$vector, %edi
	jmp	stamping_entry
.endm

	stubs	stamping_stubs, FIRST_VECTOR, SPURIOUS_VECTOR, stamping_stub

	/* The CPU has aligned the stack, and with nine registers it is aligned again. */
	.section .text.irq_entry, "ax"
stamping_entry:
	shl	$32, %rdx
	lea	(%rax, %rdx), %r15
irq_entry:
	.irp	register, rcx, rsi, r8, r9, r10, r11
	push	%\register
	.endr
	cld
	call	*irq_program_handler(%rip)
	end_interrupt
	.irp	register, r11, r10, r9, r8, rsi, rcx, rdi, rdx, rax
	pop	%\register
	.endr
	iretq

	.section .text.exception_entry, "ax"
exception_entry:
	.irp	register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp
	push	%\register
	.endr
	push	(11 + 5) * 8(%rsp)	/* the interrupted code's */
	.irp	register, rbx, rdx, rcx, rax
	push	%\register
	.endr
	mov	%rsp, %rdi
	push	%rax			/* aligns the stack */
	cld
	call	exception_dispatch
	/* What stands for RSP goes to RBP for a moment. */
	.irp	register, rax, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	pop	%\register
	.endr
	add	$2 * 8, %rsp
	iretq

#else

#define IRET iret

.macro irq_stub
	pusha
	mov	$vector, %eax
	jmp	irq_entry
.endm

/* Calls with EAX as the argument, on an aligned stack. */
.macro call_c function
	mov	%esp, %ebx
	sub	$4, %esp
	and	$-16, %esp
	mov	%eax, (%esp)
	cld
	call	\function
	mov	%ebx, %esp
.endm

	.section .text.irq_entry, "ax"
irq_entry:
	call_c	*irq_program_handler
	end_interrupt
	popa
	iret

	.section .text.exception_entry, "ax"
exception_entry:
	.irp	register, edi, esi, ebp
	push	%\register
	.endr
	lea	(3 + 5) * 4(%esp), %ebp	/* the interrupted code's ESP */
	.irp	register, ebp, ebx, edx, ecx, eax
	push	%\register
	.endr
	mov	%esp, %eax
	call_c	exception_dispatch
	.irp	register, eax, ecx, edx, ebx, ebp, ebp, esi, edi
	pop	%\register
	.endr
	add	$2 * 4, %esp
	iret

#endif

	stubs	exception_stubs, 0, NUM_EXCEPTIONS, exception_stub
	stubs	irq_stubs, FIRST_VECTOR, SPURIOUS_VECTOR, irq_stub
	stubs	library_stubs, VIRTIO_VECTOR, SPURIOUS_VECTOR, exception_stub

	.text
	.globl	spurious_entry
spurious_entry:
	IRET
