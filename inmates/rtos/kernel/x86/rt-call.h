/* SPDX-License-Identifier: BSD-2-Clause */
/* A program's way into the kernel. The vector is above all of the library's interrupts. */
#define CALL_VECTOR 0xfc

static inline long call(u64 number, u64 a, u64 b, u64 c, u64 d)
{
	__asm__ volatile("int %5"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "c"(d), "i"(CALL_VECTOR)
			 : "memory");
	return number;
}
