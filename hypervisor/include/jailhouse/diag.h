/* SPDX-License-Identifier: BSD-2-Clause */
/* Why an operation was refused. diag-codes.h has the codes and their messages. */
#ifndef JAILHOUSE_DIAG_H
#define JAILHOUSE_DIAG_H

#include <jailhouse/types.h>

enum jailhouse_diag_code {
	JAILHOUSE_DIAG_NONE,
#define JAILHOUSE_DIAG(number, name, error, message, fix) JAILHOUSE_DIAG_##name = number,
#include <jailhouse/diag-codes.h>
#undef JAILHOUSE_DIAG
};

struct jailhouse_diag {
	__u32 code;
	__u32 item;	  /* index into the array that the message names */
	__u32 other_cell; /* ID of the cell that the message names */
	__u32 reserved;
	__u64 values[4];
	char other_name[32]; /* that cell's name, NUL-terminated; any other bytes may occur */
};

#endif
