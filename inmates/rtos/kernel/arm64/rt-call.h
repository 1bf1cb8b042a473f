/* SPDX-License-Identifier: BSD-2-Clause */
/* A program's way into the kernel. */
static inline long call(u64 number, u64 a, u64 b, u64 c, u64 d)
{
	register u64 x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
	register u64 x3 __asm__("x3") = d, x8 __asm__("x8") = number;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
	return x0;
}
