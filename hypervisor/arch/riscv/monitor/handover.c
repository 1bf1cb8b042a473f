// SPDX-License-Identifier: GPL-2.0-only
/* Taking the harts over from OpenSBI, and giving them back. Root is not trusted with M-mode. */
#include <jailhouse/monitor.h>

#include "irq.h"
#include "sbi.h"

#define PMP_LOCKED	0x80
#define PLIC_CONTEXTS	0x200000
#define PLIC_MOST_BYTES 0x4000000

_Static_assert(__builtin_offsetof(struct jailhouse_image, entry_offset) == IMAGE_ENTRY_FIELD, "");

extern u8 image_start[];

const struct monitor_services *services;

static struct range firmware[MAX_FIRMWARE_RANGES];

bool is_firmwares(struct range range)
{
	for (u32 i = 0; i < services->num_ranges; i++)
		if (range.start - firmware[i].start < firmware[i].size ||
		    firmware[i].start - range.start < range.size)
			return true;
	return false;
}

static bool is_supervisors(struct range range)
{
	u64 end = BIT(boot_info.address_bits);

	return !page_offset(range.start | range.size) && range.start < end &&
	       range.size <= end - range.start && !is_firmwares(range);
}

static bool copy(void *to, const void *from, u64 size)
{
	guard_begin();
	memcpy(to, from, size);
	return guard_end();
}

static bool has_locked_entry(void)
{
	struct fence native;
	u8 all = 0;

	pmp_read(&native);
	for (u32 i = 0; i < MAX_FENCE_ENTRIES; i++)
		all |= native.kinds[i];
	return all & PMP_LOCKED;
}

static bool plic_is_sound(struct range plic_range)
{
	bool is_sound = is_supervisors(plic_range) && plic_range.size <= PLIC_MOST_BYTES &&
			boot_info.riscv.num_sources < MAX_IRQS;

	for (u32 id = 0; id < JAILHOUSE_MAX_CPUS; id++)
		is_sound &=
			PLIC_CONTEXTS + boot_info.riscv.indexes[id] * PAGE_SIZE < plic_range.size;
	return is_sound;
}

bool mode_setup(struct platform *platform, struct jailhouse_diag *why)
{
	u32 wanted = hypervisor.config->platform_info.riscv.pmp_entries;

	if (wanted < 2 || wanted > services->pmp_entries)
		return REFUSE(why, PMP_ENTRIES, .values = { wanted, services->pmp_entries });
	if (has_locked_entry())
		return REFUSE(why, PMP_LOCKED);
	if (boot_info.riscv.num_ids || platform->irqchips[1].size)
		return REFUSE(why, MONITOR_AIA);
	if (!plic_is_sound(platform->irqchips[0]))
		return REFUSE(why, MONITOR_PLIC, .values = { platform->irqchips[0].start });
	platform->mailbox = (struct range){ boot_info.memory_start, boot_info.memory_size };
	platform->firmware = firmware;
	platform->num_firmware = services->num_ranges;
	return true;
}

bool mode_cpu_setup(struct cpu *cpu, struct jailhouse_diag *why)
{
	cpu->arch.board_index = services->index_of(cpu->arch.hart);
	return cpu->arch.board_index != ~0ULL || REFUSE(why, HART_UNWIRED, .values = { cpu->id });
}

/* Root has said how wide its addresses are, and a hart with H need not translate those. */
bool mode_cell_init(const struct cell *cell, struct jailhouse_diag *why)
{
	if (config_is_fenced(&cell->config))
		return true;
	if (!has_h())
		return REFUSE(why, G_STAGE_WITHOUT_H);

	u64 before = csr_read(HGATP), wanted = hgatp_for(arch_virt_to_phys(cell->page_table));

	csr_write(HGATP, wanted);

	bool translates = csr_read(HGATP) == wanted;

	csr_write(HGATP, before);
	hfence_gvma();
	return translates || REFUSE(why, NO_G_STAGE,
				    .values = { this_cpu()->id, hypervisor.limits.address_bits });
}

static bool fetch_and_set_up(struct range mailbox, const struct jailhouse_boot *theirs)
{
	struct jailhouse_diag *why = &boot_info.diag;
	u32 bits = MIN(services->pmp_address_bits, SV48X4_BITS);

	boot_info.address_bits = bits;
	if (!is_supervisors(mailbox) || !copy(&boot_info, theirs, sizeof(boot_info)))
		return REFUSE(why, HYPERVISOR_RANGE, .values = { mailbox.start, mailbox.size });
	boot_info.address_bits =
		MIN(bits, boot_info.address_bits > SV39X4_BITS ? bits : SV39X4_BITS);
	boot_info.num_colors = 1;
	boot_info.flags = JAILHOUSE_BOOT_MONITOR | (services->has_sstc ? JAILHOUSE_BOOT_SSTC : 0);
	boot_info.memory_start = mailbox.start;
	mailbox.size = boot_info.memory_size;
	if (boot_info.config_size > JAILHOUSE_CONFIG_MAX_SIZE)
		return REFUSE(why, OVERSIZED,
			      .values = { boot_info.config_size, JAILHOUSE_CONFIG_MAX_SIZE });
	if (mailbox.size < JAILHOUSE_MONITOR_MAILBOX || !is_supervisors(mailbox) ||
	    !copy(&boot_info + 1, theirs + 1, boot_info.config_size))
		return REFUSE(why, HYPERVISOR_RANGE, .values = { mailbox.start, mailbox.size });
	return set_up((u64)image_start + services->memory_size);
}

long monitor_setup(const struct monitor_services *given, u64 address)
{
	struct range mailbox = { address, JAILHOUSE_MONITOR_MAILBOX };
	struct jailhouse_boot *theirs = (void *)(address + JAILHOUSE_MONITOR_BOOT);

	services = given;
	for (u32 i = 0; i < services->num_ranges; i++)
		firmware[i] = (struct range){ services->ranges[i][0], services->ranges[i][1] };
	if (fetch_and_set_up(mailbox, theirs))
		return 0;
	if (is_supervisors(mailbox))
		copy(&theirs->diag, &boot_info.diag, sizeof(boot_info.diag));
	return diag_error(&boot_info.diag);
}

static __attribute__((noreturn)) void join(struct cpu *self)
{
	struct arch_cpu *arch = &self->arch;

	arch->board_scratch = csr_read(mscratch);
	arch->board_vector = csr_read(mtvec);
	arch->native.exceptions = csr_read(medeleg);
	arch->native.irqs = csr_read(mideleg);
	pmp_read(&arch->native.fence);
	guard_begin();
	arch->native.envcfg = csr_read_or_0(MENVCFG);
	arch->native.counters = csr_read_or_0(mcounteren);
	guard_end();
	store_release(arch->has_joined, true);
	fence(rw, rw);
	pmp_install(self);
	arch->alarm = arch->guest_deadline = NEVER;
	/* OpenSBI does not tell its deadline. Linux sets it again after an early interrupt. */
	if (!has_sstc())
		arch->guest_deadline = 0;
	hart_set_timer(arch->guest_deadline);
	csr_set(mie, IRQ_MACHINE_TIMER);
	irq_join(self);
	arch->x[A0] = arch->x[A1] = 0;
	arch->pc += 4;
	/* For whatever a wait has acknowledged meanwhile. */
	hart_interrupt(self);
	resume_guest(self);
}

/* Returns only to refuse. */
long monitor_join(const u64 *context, u64 id)
{
	struct cpu *self = id < JAILHOUSE_MAX_CPUS ? hypervisor.cpus[id] : NULL;

	if (!self || self->arch.hart != csr_read(mhartid) || self->arch.has_joined ||
	    hypervisor.leaving)
		return -ERR_EINVAL;
	memcpy(self->arch.x, context, CONTEXT_FIRST_INFO * sizeof(*context));
	self->arch.x[0] = 0;
	services->joined();
	__asm__ volatile("mv sp, %0; mv tp, %0; mv a0, %0; jr %1"
			 :
			 : "r"(self), "r"(join)
			 : "a0", "memory");
	__builtin_unreachable();
}

/* Linux makes its call again, which tells the extension that this code is no longer in use. */
static void leave(struct cpu *self)
{
	irq_leave(self);
	guest_lower(IRQ_EXTERNAL);
	guest_raise(csr_read(sie) & IRQ_SOFTWARE);
	arch_cpu_set_alarm(self, 0);
	pmp_write(&self->arch.native.fence);
	copy((void *)(boot_info.memory_start + JAILHOUSE_MONITOR_LOG), &shared_log,
	     sizeof(shared_log));
	self->arch.pc -= 4;
	resume_natively(self);
}

void arch_cpu_leave(struct cpu *self)
{
	self->arch.after = leave;
}
