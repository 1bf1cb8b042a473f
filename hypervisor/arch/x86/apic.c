// SPDX-License-Identifier: GPL-2.0-only
/* The local APIC's hardware, in the mode that Linux has chosen. */
#include "apic.h"
#include "drivers/io.h"

#define NUM_VECTORS	 256
#define SEND_TIMEOUT_MS	 10
#define VERSION_EXTENDED BIT(31)
#define FLAT_MODEL	 0xffffffff
#define RESET_SVR	 0xff

bool apic_is_x2;
u8 cpus_by_apic_id[MAX_APIC_ID + 1];

static u8 *page;

bool apic_setup(struct platform *platform, struct jailhouse_diag *why)
{
	u32 asked = hypervisor.config->platform_info.x86.apic_mode;

	apic_is_x2 = read_msr(MSR_APIC_BASE) & APIC_BASE_X2APIC;

	u32 mode = apic_is_x2 ? JAILHOUSE_APIC_MODE_X2APIC : JAILHOUSE_APIC_MODE_XAPIC;

	if (asked != JAILHOUSE_APIC_MODE_AUTO && asked != mode)
		return REFUSE(why, APIC_MODE, .values = { asked, mode });
	/* Some chipsets take a CPU's write anywhere in there for a message. */
	platform->irqchips[0] = (struct range){ XAPIC_BASE, MESSAGE_RANGE };
	if (apic_is_x2)
		return true;
	hypervisor.limits.stand_in =
		(struct stand_in){ GPA(XAPIC_BASE), PA(XAPIC_BASE), PAGE_SIZE, true, 0 };
	page = mmu_map_device(PA(XAPIC_BASE), PAGE_SIZE, why);
	return page;
}

bool apic_cpu_setup(struct cpu *cpu, u64 id, struct jailhouse_diag *why)
{
	if (id > MAX_APIC_ID)
		return REFUSE(why, NO_APIC, .values = { cpu->id, MAX_APIC_ID });
	cpu->arch.apic_id = id;
	cpus_by_apic_id[id] = cpu->id;
	return true;
}

void apic_join(struct cpu *self)
{
	if (!apic_is_x2)
		self->arch.flat_id = apic_read(APIC_LDR) >> 24;
}

u32 apic_read(u32 reg)
{
	return apic_is_x2 ? read_msr(MSR_X2APIC + reg) : io_read32(page + reg * 16);
}

bool apic_write(u32 reg, u32 value)
{
	if (apic_is_x2)
		return try_write_msr(MSR_X2APIC + reg, value);
	io_write32(page + reg * 16, value);
	return true;
}

/* Not arch_relax(): a caller may be between its look at a cell's tables and their use. */
static __attribute__((noinline)) void await_sent(void)
{
	deadline_t deadline = deadline_in_ms(SEND_TIMEOUT_MS);

	while ((apic_read(APIC_ICR) & DELIVERY_BUSY) && !deadline_passed(deadline))
		__asm__ volatile("pause");
}

static __attribute__((noinline)) void send_by_page(u32 apic_id, u32 command)
{
	if (io_read32(page + APIC_ICR * 16) & DELIVERY_BUSY)
		await_sent();
	io_write32(page + APIC_ICR_HIGH * 16, apic_id << 24);
	io_write32(page + APIC_ICR * 16, command);
}

void apic_send(const struct cpu *to, u32 command)
{
	if (!apic_is_x2)
		return send_by_page(to->arch.apic_id, command);
	/* A write to this MSR does not wait for earlier stores. */
	__asm__ volatile("mfence; lfence" : : : "memory");
	write_msr(MSR_X2APIC + APIC_ICR, (u64)to->arch.apic_id << 32 | command);
}

static bool has_any(enum apic_register first)
{
	for (u32 n = 0; n < NUM_VECTORS / 32; n++)
		if (apic_read(first + n))
			return true;
	return false;
}

static void mask_sources(void)
{
	static const u8 lvts[] = { APIC_LVT_TIMER, APIC_LVT_LINT0,   APIC_LVT_LINT1, APIC_LVT_ERROR,
				   APIC_LVT_PMC,   APIC_LVT_THERMAL, APIC_LVT_CMCI };
	u32 version = apic_read(APIC_VERSION);

	for (u32 n = 0; n < MIN(bits(version, 23, 16) + 1, ARRAY_SIZE(lvts)); n++)
		apic_write(lvts[n], DELIVERY_MASKED);
	for (u32 n = 0;
	     (version & VERSION_EXTENDED) && n < bits(apic_read(APIC_FIRST_EXTENDED), 23, 16); n++)
		apic_write(APIC_EXTENDED_LVTS + n, DELIVERY_MASKED);
	apic_write(APIC_INITIAL_COUNT, 0);
	apic_write(APIC_DIVIDER, 0);
}

/* A device of the CPU's own cell may go on sending, hence the bound. */
void apic_erase(struct cpu *self)
{
	mask_sources();
	if (!apic_is_x2) {
		apic_write(APIC_DFR, FLAT_MODEL);
		apic_write(APIC_LDR, 0);
	}
	apic_write(APIC_TPR, 0);
	apic_write(APIC_SVR, APIC_SVR_ENABLED | RESET_SVR);
	for (u32 n = 0; n < 4 * NUM_VECTORS; n++) {
		if (has_any(APIC_ISR))
			apic_write(APIC_EOI, 0);
		else if (has_any(APIC_IRR))
			host_swallow_interrupt();
		else
			break;
	}
	/* The first write only moves the errors to where they can be read. */
	apic_write(APIC_ESR, 0);
	apic_write(APIC_ESR, 0);
	apic_write(APIC_SVR, RESET_SVR);
	self->arch.icr_high = 0;
}
