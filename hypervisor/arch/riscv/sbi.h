/* SPDX-License-Identifier: GPL-2.0-only */
/* The Supervisor Binary Interface, version 2.0: its numbers, and calls to the board's firmware. */
#ifndef RISCV_SBI_H
#define RISCV_SBI_H

#include "riscv.h"

#define SBI_PUTCHAR	 0x01
#define SBI_GETCHAR	 0x02
#define SBI_BASE	 0x10
#define SBI_TIME	 0x54494d45
#define SBI_IPI		 0x735049
#define SBI_RFENCE	 0x52464e43
#define SBI_HSM		 0x48534d
#define SBI_SRST	 0x53525354
#define SBI_PMU		 0x504d55
#define SBI_DBCN	 0x4442434e
#define SBI_CPPC	 0x43505043
#define SBI_FWFT	 0x46574654
#define SBI_FIRST_VENDOR 0x09000000
#define SBI_LAST_VENDOR	 0x09ffffff

#define BASE_VERSION 0
#define BASE_PROBE   3

#define PMU_CONFIGURE 2

/* As the SBI lists counters, and in mcountinhibit. */
#define COUNTER_CYCLE	BIT(0)
#define COUNTER_INSTRET BIT(2)

enum {
	RFENCE_I,
	RFENCE_VMA,
	RFENCE_VMA_ASID,
	RFENCE_GVMA_VMID,
	RFENCE_GVMA,
	RFENCE_VVMA_ASID,
	RFENCE_VVMA
};

#define SBI_FAILED	    (-1)
#define SBI_NOT_SUPPORTED   (-2)
#define SBI_INVALID_PARAM   (-3)
#define SBI_INVALID_ADDRESS (-5)
#define SBI_ALREADY_THERE   (-6)

/* No error of the SBI's: the guest's registers stay, and it makes the call again if it goes on. */
#define SBI_NO_RETURN 1

#define SBI_NUM_ARGS 6

struct sbi_result {
	long error;
	u64 value;
};

#define SBI_VALUE(result) ((struct sbi_result){ 0, result })
#define SBI_ERROR(code)	  ((struct sbi_result){ code, 0 })

static inline struct sbi_result board_call(u64 extension, u64 function, const u64 *args)
{
	register u64 a0 __asm__("a0") = args[0], a1 __asm__("a1") = args[1];
	register u64 a2 __asm__("a2") = args[2], a3 __asm__("a3") = args[3];
	register u64 a4 __asm__("a4") = args[4], a5 __asm__("a5") = args[5];
	register u64 a6 __asm__("a6") = function, a7 __asm__("a7") = extension;

	__asm__ volatile("ecall"
			 : "+r"(a0), "+r"(a1)
			 : "r"(a2), "r"(a3), "r"(a4), "r"(a5), "r"(a6), "r"(a7)
			 : "memory");
	return (struct sbi_result){ a0, a1 };
}

#define BOARD_CALL(extension, function, ...) \
	board_call(extension, function, (const u64[SBI_NUM_ARGS]){ __VA_ARGS__ })

static inline bool board_has(u64 extension)
{
	struct sbi_result found = BOARD_CALL(SBI_BASE, BASE_PROBE, extension);

	return !found.error && found.value;
}

#ifdef CONFIG_MONITOR
#include "monitor/mode.h"
#else
#include "hs.h"
#endif

/* Each serves an extension for the calling guest. */
typedef struct sbi_result sbi_handler_t(struct cpu *self, u64 function, const u64 *args);

sbi_handler_t sbi_console, sbi_harts, sbi_reset;

/* For a cell other than root. The second returns how many bytes it has read. */
void sbi_console_write(struct cell *cell, const u8 *bytes, u64 size);
u64 sbi_console_read(struct cell *cell, u8 *bytes, u64 size);

/* Has the board fence the cell's harts in a list of the SBI's. args are those of the call. */
long sbi_fence_harts(const struct cell *cell, u64 function, const u64 *args);

#endif
