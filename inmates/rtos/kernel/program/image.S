/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts the program in the file IMAGE into an inmate, as NAME. */
	.section .rodata.NAME, "a"
	.balign	8
	.globl	NAME
NAME:
	.incbin	IMAGE
