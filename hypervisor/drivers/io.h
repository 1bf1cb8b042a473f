/* SPDX-License-Identifier: GPL-2.0-only */
/* Device registers. Each access is one instruction, and ordered only against the same device. */
#ifndef DRIVERS_IO_H
#define DRIVERS_IO_H

#include "model/base.h"

static inline u64 io_read(const volatile void *reg, u32 size)
{
	switch (size) {
	case 1:
		return *(const volatile u8 *)reg;
	case 2:
		return *(const volatile u16 *)reg;
	case 4:
		return *(const volatile u32 *)reg;
	default:
		return *(const volatile u64 *)reg;
	}
}

static inline void io_write(volatile void *reg, u32 size, u64 value)
{
	switch (size) {
	case 1:
		*(volatile u8 *)reg = value;
		break;
	case 2:
		*(volatile u16 *)reg = value;
		break;
	case 4:
		*(volatile u32 *)reg = value;
		break;
	default:
		*(volatile u64 *)reg = value;
	}
}

static inline u32 io_read32(const volatile void *reg)
{
	return io_read(reg, 4);
}

static inline void io_write32(volatile void *reg, u32 value)
{
	io_write(reg, 4, value);
}

#endif
