// SPDX-License-Identifier: BSD-2-Clause
/* Has a PCI device copy within the cell; and then, with attack=ADDRESS, write to that address. */
#include "edu.h"

#define NO_LINE	    0xff
#define PATIENCE_US 30000000

static struct edu edu;
static volatile unsigned int interrupts;

static void handle(unsigned int irq)
{
	(void)irq;
	edu_acknowledge(&edu);
	interrupts++;
}

static void choose_interrupt(void)
{
	unsigned int irq = pci_messages()->first_irq;

	if (irq)
		pci_msi_set_vector(edu.bdf, irq);
	else if ((irq = pci_read_config(edu.bdf, PCI_CFG_INT_LINE, 1)) == NO_LINE)
		panic("The device has no interrupt\n");
	printk("Its interrupt is %u, by %s\n", irq, pci_messages()->first_irq ? "MSI" : "INTx");
	irq_init(handle);
	irq_enable(irq);
}

static void copy(u64 address, u64 size, u32 direction)
{
	unsigned int before = interrupts;

	edu_start(&edu, address, size, direction | EDU_THEN_IRQ);
	if (!wait_until(interrupts != before, PATIENCE_US))
		panic("The device's interrupt does not come\n");
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void inmate_main(void)
{
	static char original[] = "There and back again", copied[sizeof(original)];
	u64 victim = cmdline_parse_int("attack", 0);

	pci_init();
	if (!edu_open(&edu))
		panic("This cell has no edu device; run it with --device\n");
	choose_interrupt();

	copy((unsigned long)original, sizeof(original), 0);
	copy((unsigned long)copied, sizeof(copied), EDU_TO_MEMORY);
	if (strcmp(original, copied))
		panic("The copy has gone elsewhere: without an IOMMU, DMA takes physical addresses\n");
	printk("DMA has copied \"%s\"\n", copied);

	if (victim) {
		copy(victim, sizeof(original), EDU_TO_MEMORY);
		printk("The device has tried to write that to 0x%llx\n", victim);
	}
	printk("Done\n");
}
