/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of soak-vandal.c that attacks the interrupt controller and the SBI. */
#define PLIC_ENABLES  0x2000
#define PLIC_CONTEXTS 0x200000
#define APLIC_BITMAPS 0x1c00
#define APLIC_TARGETS 0x3000

static void prepare_port(void)
{
}

static void start_foreign_cpu(void)
{
	u64 hart = below(NUM_CPUS);

	if (hart != cpu_id())
		tally->guards[sbi_call(SBI_HSM, SBI_HART_START, hart, 0, 0).error
				      ? hart_start_refused
				      : escapes]++;
}

static u64 any_file(void)
{
	return comm_region->riscv.imsic_base + below(2 * NUM_CPUS) * PAGE_SIZE;
}

/* The victims tell whether any of these arrives. */
static void interrupt_storm(void)
{
	const struct jailhouse_comm_msi *messages = pci_messages();

	irq_enable(messages->first_irq);
	send(messages->address, messages->first_irq);
	enable_irqs();
	for (unsigned int n = 0; n < STORM; n++)
		mmio_write32(edu.registers + EDU_IRQ_RAISE, 1);
	disable_irqs();
	send(any_file(), victims_irq);
	tally->guards[foreign_message_dropped]++;
}

static void irqchip_write(void)
{
	u64 base = comm_region->riscv.irqchip_base;
	const u64 of_plic[] = { base + victims_irq * 4, base + PLIC_ENABLES + below(0x100) * 4,
				base + PLIC_CONTEXTS + below(2 * NUM_CPUS) * PAGE_SIZE +
					below(2) * 4 };
	const u64 of_aia[] = { base + victims_irq * 4 + below(2) * APLIC_TARGETS,
			       base + APLIC_BITMAPS + below(4) * 0x100 + below(2) * 0xdc,
			       base + below(4) * PAGE_SIZE, any_file() };
	u64 place = comm_region->riscv.num_ids ? of_aia[below(ARRAY_SIZE(of_aia))]
					       : of_plic[below(ARRAY_SIZE(of_plic))];

	mmio_write32((void *)place, below(2) ? victims_irq : any_value());
	tally->guards[irqchip_write_filtered]++;
	enable_irqs();
	irq_enable(IPI);
	sbi_call(SBI_IPI, 0, 0, -1, 0);
	disable_irqs();
	tally->guards[foreign_ipi_dropped]++;
}

/* Any but those that end the run, and with foreign addresses. */
static void random_sbi_call(void)
{
	const u64 extensions[] = {
		SBI_BASE, SBI_IPI, SBI_RFENCE, SBI_DBCN, 0x504d55, below(~0ULL)
	};
	u64 extension = extensions[below(ARRAY_SIZE(extensions))];

	tally->guards[sbi_call_refused] +=
		sbi_call(extension, extension == SBI_DBCN ? below(2) : below(8), any_value(),
			 foreign_address(), 0)
			.error != 0;
}

static void hypervisor_register(void)
{
	tally->if_stopped = instruction_stopped + 1;
	below(2) ? csr_write(0x680, any_value()) : csr_write(0x645, any_value());
	tally->guards[escapes]++;
}
