/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The vectors that the port installs when the scheduler starts. Tasks run on SP_EL0 and handlers on
 * SP_EL1. What is neither an interrupt nor a task's yield goes to the library, which reports it.
 */
#define VECTOR_TASK_SYNC	0
#define VECTOR_TASK_IRQ		1
#define VECTOR_HANDLER_IRQ	5
#define VECTOR_SIZE		128

#define ESR_EC_SHIFT	26
#define ESR_EC_WIDTH	6
#define ESR_EC_SVC	0x15

	.section .text.freertos_vectors, "ax"
	.balign	2048
	.globl	_freertos_vector_table
_freertos_vector_table:
	.irp	index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	.balign	VECTOR_SIZE
	.if	\index == VECTOR_TASK_IRQ || \index == VECTOR_HANDLER_IRQ
	b	FreeRTOS_IRQ_Handler
	.else
	.if	\index == VECTOR_TASK_SYNC
	str	x0, [sp, #-16]!
	mrs	x0, esr_el1
	ubfx	x0, x0, #ESR_EC_SHIFT, #ESR_EC_WIDTH
	cmp	x0, #ESR_EC_SVC
	ldr	x0, [sp], #16
	b.ne	1f
	b	FreeRTOS_SWI_Handler
1:
	.endif
	b	inmate_vectors + \index * VECTOR_SIZE
	.endif
	.endr
