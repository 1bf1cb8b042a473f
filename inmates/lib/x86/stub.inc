/* SPDX-License-Identifier: BSD-2-Clause */
/* For the stubs of the library and of the real-time kernel. */
#include "port.h"

/* A bit for each exception that comes with an error code. */
#define HAVE_ERROR_CODE 0x60227d00

/* Leaves an error code and `vector` on the stack. */
.macro push_vector
	.if	vector >= NUM_EXCEPTIONS
	push	$0
	.elseif	!(HAVE_ERROR_CODE >> vector & 1)
	push	$0
	.endif
	push	$vector
.endm
