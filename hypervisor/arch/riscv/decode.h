/* SPDX-License-Identifier: GPL-2.0-only */
/* The loads and stores that can be made on emulated registers. */
#ifndef RISCV_DECODE_H
#define RISCV_DECODE_H

#include "model/base.h"

struct load_store {
	u8 size; /* 0 if the instruction is none of them */
	u8 reg;
	bool is_write;
	bool is_signed;
};

static inline struct load_store decode_standard(u32 instruction)
{
	u32 opcode = instruction & 0x7f, width = instruction >> 12 & 7;

	if (opcode == 0x03 && width != 7)
		return (struct load_store){ 1 << (width & 3), instruction >> 7 & 31, false,
					    width < 4 };
	if (opcode == 0x23 && width < 4)
		return (struct load_store){ 1 << width, instruction >> 20 & 31, true, false };
	return (struct load_store){ 0 };
}

/* Zcb's, for bytes and halves. */
static inline struct load_store decode_narrow(u16 instruction, u8 reg)
{
	bool is_half = instruction & BIT(10), is_write = instruction & BIT(11);
	bool is_signed = is_half && (instruction & BIT(6));

	if ((instruction & BIT(12)) || (is_signed && is_write))
		return (struct load_store){ 0 };
	return (struct load_store){ 1 + is_half, reg, is_write, is_signed };
}

static inline struct load_store decode_compressed(u16 instruction)
{
	u32 quadrant = instruction & 3, function = instruction >> 13;
	bool is_write = function & 4;
	u8 reg = 8 + (instruction >> 2 & 7);

	if (quadrant == 0 && function == 4)
		return decode_narrow(instruction, reg);
	if (quadrant == 2)
		reg = instruction >> (is_write ? 2 : 7) & 31;
	if (quadrant == 1 || !(function & 2) || (!reg && !is_write))
		return (struct load_store){ 0 };
	return (struct load_store){ 4 << (function & 1), reg, is_write, !is_write };
}

static inline struct load_store decode(u32 instruction)
{
	return (instruction & 3) == 3 ? decode_standard(instruction)
				      : decode_compressed(instruction);
}

#endif
