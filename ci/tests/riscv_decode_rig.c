// SPDX-License-Identifier: GPL-2.0-only
/* Answers each word on standard input with what the firmware's RISC-V decoder makes of it. */
#include <stdio.h>

#include "arch/riscv/decode.h"

int main(void)
{
	u32 instruction;

	while (fread(&instruction, sizeof(instruction), 1, stdin)) {
		struct load_store answer = decode(instruction);

		fwrite(&answer, sizeof(answer), 1, stdout);
	}
	return 0;
}
