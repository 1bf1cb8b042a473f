/* SPDX-License-Identifier: GPL-2.0-only */
/* Macros for the assembly files. */
#include "layout.h"
#include "offsets.h"

.macro function name
	.global \name
	.type \name, %function
\name:
.endm

/* PC-relative, so right with the MMU off too. */
.macro adr_far reg, symbol
	adrp	\reg, \symbol
	add	\reg, \reg, :lo12:\symbol
.endm

/* Some cores speculate past an ERET. */
.macro exception_return
	eret
	dsb	nsh
	isb
.endm

/* Stores or loads the guest registers that C may change, from x4 up. It leaves x18 alone. */
.macro scratch_registers pair, single
	\pair	x4, x5, [sp, #32]
	\pair	x6, x7, [sp, #48]
	\pair	x8, x9, [sp, #64]
	\pair	x10, x11, [sp, #80]
	\pair	x12, x13, [sp, #96]
	\pair	x14, x15, [sp, #112]
	\pair	x16, x17, [sp, #128]
	\single	x30, [sp, #240]
.endm

.macro preserved_registers pair
	\pair	x18, x19, [sp, #144]
	\pair	x20, x21, [sp, #160]
	\pair	x22, x23, [sp, #176]
	\pair	x24, x25, [sp, #192]
	\pair	x26, x27, [sp, #208]
	\pair	x28, x29, [sp, #224]
.endm

.macro count counter, temp
	ldr	\temp, [sp, #\counter]
	add	\temp, \temp, #1
	str	\temp, [sp, #\counter]
.endm
