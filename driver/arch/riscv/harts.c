// SPDX-License-Identifier: GPL-2.0-only
/* Finding out whether the harts can run the hypervisor, and the ways into it and back. */
#include <linux/module.h>
#include <linux/of.h>
#include <linux/smp.h>

#include <asm/cacheflush.h>
#include <asm/cpufeature.h>
#include <asm/csr.h>
#include <asm/delay.h>
#include <asm/hwcap.h>

#include "arch/riscv/irq.h"
#include "arch/riscv/monitor.h"
#include "internal.h"

#define FIRMWARE_NAME "jailhouse.bin"

#define SV39X4_BITS 41
#define SV48X4_BITS 50

const u8 jh_arch_id = JAILHOUSE_RISCV;

MODULE_FIRMWARE(FIRMWARE_NAME);

/* From jh_arch_prepare() to jh_arch_finish(). */
static bool uses_monitor;

const char *jh_arch_firmware_name(void)
{
	return FIRMWARE_NAME;
}

/* Once translation is off, the next fetch traps to the entry; unless the hart has it already. */
static long enter_hs_mode(phys_addr_t entry, unsigned long step, unsigned long cpu)
{
	register unsigned long a0 asm("a0") = step;
	register unsigned long a1 asm("a1") = cpu;

	asm volatile("	csrr	a2, satp\n"
		     "	lla	a3, 1f\n"
		     "	csrrw	a4, stvec, %2\n"
		     "	fence.i\n"
		     "	csrw	satp, zero\n"
		     "	jr	%2\n"
		     "	.balign	4\n"
		     "1:	csrw	stvec, a4"
		     : "+r"(a0), "+r"(a1)
		     : "r"(entry)
		     : "a2", "a3", "a4", "t0", "t1", "memory");
	return a0;
}

long jh_arch_enter(phys_addr_t entry, unsigned long step, unsigned long cpu)
{
	return uses_monitor ? jh_monitor_enter(entry, step, cpu) : enter_hs_mode(entry, step, cpu);
}

long jh_arch_leave(void)
{
	register long a0 asm("a0"), a1 asm("a1");
	register unsigned long a6 asm("a6") = JAILHOUSE_HC_DISABLE;
	register unsigned long a7 asm("a7") = JAILHOUSE_SBI_EXTENSION;

	asm volatile("	csrr	a4, stvec\n"
		     "	.balign	4\n"
		     "	ecall\n"
		     "	csrw	stvec, a4"
		     : "=r"(a0), "=r"(a1)
		     : "r"(a6), "r"(a7)
		     : "a4", "t0", "t1", "memory");
	return a1;
}

void jh_arch_list_ram(void (*add)(void *context, u64 start, u64 size), void *context)
{
}

/* Linux still believes that it has H, and KVM's first use of it would be an oops. */
static int refuse_kvm(struct notifier_block *block, unsigned long event, void *module)
{
	if (event != MODULE_STATE_COMING || strcmp(((struct module *)module)->name, "kvm"))
		return NOTIFY_DONE;
	pr_err("KVM cannot start while the hypervisor is enabled\n");
	return notifier_from_errno(-EBUSY);
}

static struct notifier_block module_notifier = { .notifier_call = refuse_kvm };

int jh_arch_prepare(struct jailhouse_boot *boot)
{
	uses_monitor = boot->flags & JAILHOUSE_BOOT_MONITOR;
	return uses_monitor ? 0 : register_module_notifier(&module_notifier);
}

void jh_arch_finish(void)
{
	if (!uses_monitor)
		unregister_module_notifier(&module_notifier);
}

/* The narrower format has a level less to walk. */
static u32 address_bits(const struct jailhouse_system *config)
{
	const struct jailhouse_memory *region =
		(const void *)(config + 1) + config->root_cell.cpu_set_size;

	for (u32 n = config->root_cell.num_memory_regions; n--; region++)
		if (region->size && (region->phys_start + region->size - 1) >> SV39X4_BITS)
			return SV48X4_BITS;
	return SV39X4_BITS;
}

struct probe {
	const struct jailhouse_boot *boot;
	bool translates, has_file;
};

static void probe_hart(void *argument)
{
	struct probe *probe = argument;
	u32 num_ids = probe->boot->riscv.num_ids;
	unsigned long mode =
		probe->boot->address_bits == SV39X4_BITS ? HGATP_MODE_SV39X4 : HGATP_MODE_SV48X4;

	/* A table in RAM, should the hart walk it meanwhile. */
	csr_write(CSR_HGATP, mode << HGATP_MODE_SHIFT | (csr_read(CSR_SATP) & SATP_PPN & ~3UL));
	probe->translates = csr_swap(CSR_HGATP, 0) >> HGATP_MODE_SHIFT == mode;
	probe->has_file = !num_ids || jh_clear_guest_file(num_ids);
}

static int probe_cpu(unsigned int cpu, struct jailhouse_boot *boot, struct jailhouse_diag *why)
{
	struct device_node *node = of_cpu_device_node_get(cpu);
	struct probe probe = { boot };
	int length, err;
	const __be32 *reg = of_get_property(node, "reg", &length);

	boot->cpu_ids[cpu] = reg ? of_read_number(reg, length / sizeof(*reg)) : U64_MAX;
	of_node_put(node);
	if (boot->cpu_ids[cpu] > U32_MAX)
		return jh_refuse(why, HART_UNWIRED, cpu);
	if (boot->flags & JAILHOUSE_BOOT_MONITOR)
		return 0;
	err = smp_call_function_single(cpu, probe_hart, &probe, true);
	if (err)
		return err;
	if (!probe.translates)
		return jh_refuse(why, NO_G_STAGE, cpu, boot->address_bits);
	return probe.has_file ? 0 : jh_refuse(why, NO_GUEST_FILE, cpu, boot->riscv.num_ids);
}

/* A config without a signature asks whether either would do. */
static int choose_mode(const struct jailhouse_system *config, struct jailhouse_boot *boot,
		       struct jailhouse_diag *why)
{
	bool has_h = __riscv_isa_extension_available(NULL, 'h' - 'a');
	u32 entries = config->platform_info.riscv.pmp_entries;

	if (entries || (!has_h && !config->signature[0]))
		return jh_monitor_probe(entries, boot, why);
	if (!has_h)
		return jh_refuse(why, NO_H);
	if (!config->signature[0]) {
		struct jailhouse_diag ignored;

		/* It then tells of the monitor's entries, though that is not the choice. */
		jh_monitor_probe(0, boot, &ignored);
		boot->flags &= ~JAILHOUSE_BOOT_MONITOR;
	}
	return jh_misc_device_exists("kvm") ? jh_refuse(why, KVM_LOADED) : 0;
}

int jh_arch_probe(const struct jailhouse_system *config, struct jailhouse_boot *boot,
		  struct jailhouse_diag *why)
{
	unsigned int cpu;
	int err;

	err = choose_mode(config, boot, why);
	if (err)
		return err;
	boot->address_bits = address_bits(config);
	boot->riscv.ticks_per_s = riscv_timebase;
	if (riscv_isa_extension_available(NULL, SSTC))
		boot->flags |= JAILHOUSE_BOOT_SSTC;
	if (riscv_isa_extension_available(NULL, ZICBOM))
		boot->riscv.cache_block = riscv_cbom_block_size;
	err = jh_describe_irqchip(config, boot, why);
	for_each_online_cpu(cpu)
		err = err ?: probe_cpu(cpu, boot, why);
	return err;
}
