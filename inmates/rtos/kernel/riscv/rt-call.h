/* SPDX-License-Identifier: BSD-2-Clause */
/* A program's way into the kernel. */
static inline long call(u64 number, u64 a, u64 b, u64 c, u64 d)
{
	register u64 a0 __asm__("a0") = a, a1 __asm__("a1") = b, a2 __asm__("a2") = c;
	register u64 a3 __asm__("a3") = d, a7 __asm__("a7") = number;

	__asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a3), "r"(a7) : "memory");
	return a0;
}
