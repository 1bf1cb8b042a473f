// SPDX-License-Identifier: BSD-2-Clause
/* Has the edu device copy, as soon as the cell has it. With "fail", the first run then ends. */
#include "../../demos/edu.h"

static struct edu edu;
static volatile bool is_done;

static void handle(unsigned int irq)
{
	if (irq != pci_messages()->first_irq)
		return;
	edu_acknowledge(&edu);
	is_done = true;
}

static void copy(volatile u64 *word, u32 direction)
{
	is_done = false;
	edu_start(&edu, (unsigned long)word, sizeof(*word), direction | EDU_THEN_IRQ);
	while (!is_done)
		cpu_relax();
}

void inmate_main(void)
{
	static volatile u64 original, copied;
	const struct jailhouse_comm_recovery *status = recovery_status();

	pci_init();
	irq_init(handle);
	if (!status->is_active)
		printk("run %u: standing by\n", status->restarts);
	while (!status->is_active)
		cpu_relax();
	if (!edu_open(&edu))
		panic("there is no device\n");
	pci_msi_set_vector(edu.bdf, pci_messages()->first_irq);
	irq_enable(pci_messages()->first_irq);

	original = timer_get_ticks();
	copy(&original, 0);
	copy(&copied, EDU_TO_MEMORY);
	printk("run %u: %s\n", status->restarts, copied == original ? "copied" : "lost");
	if (cmdline_parse_bool("fail", false) && !status->restarts)
		panic("as told\n");
}
