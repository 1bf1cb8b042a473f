/* SPDX-License-Identifier: BSD-2-Clause */
/* Basic types for configs, inmates and the firmware. Needs no other header. */
#ifndef JAILHOUSE_TYPES_H
#define JAILHOUSE_TYPES_H

#ifdef __KERNEL__
#include <linux/types.h>
#else

typedef signed char s8, __s8;
typedef unsigned char u8, __u8;
typedef signed short s16, __s16;
typedef unsigned short u16, __u16;
typedef signed int s32, __s32;
typedef unsigned int u32, __u32;
typedef signed long long s64, __s64;
typedef unsigned long long u64, __u64;
typedef __SIZE_TYPE__ size_t;

#if !defined(__cplusplus) && !defined(bool) && __STDC_VERSION__ < 202311L
#define bool  _Bool
#define true  1
#define false 0
#endif

#ifndef NULL
#define NULL ((void *)0)
#endif

#ifndef BITS_PER_LONG
#define BITS_PER_LONG (__SIZEOF_LONG__ * 8)
#endif

#endif /* !__KERNEL__ */

/* A signature fills its array and leaves no room for a NUL. */
#if __has_attribute(__nonstring__)
#define JAILHOUSE_NONSTRING __attribute__((__nonstring__))
#else
#define JAILHOUSE_NONSTRING
#endif

#endif
