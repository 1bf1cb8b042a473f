// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loading it gives the ITS the commands in "words", behind the back of Linux's driver. It then goes
 * once around the queue, so that the driver finds its place again.
 */
#include <linux/io.h>
#include <linux/irqchip/arm-gic-v3.h>
#include <linux/module.h>
#include <linux/stop_machine.h>

#define COMMAND_SIZE 32

static unsigned long address, words[32];
static unsigned int count;
module_param(address, ulong, 0);
module_param_array(words, ulong, &count, 0);

static void advance(void __iomem *its, u64 offset)
{
	dsb(sy);
	writeq(offset, its + GITS_CWRITER);
	while (readq(its + GITS_CREADR) != offset)
		cpu_relax();
}

static int send(void *argument)
{
	void __iomem *its = (void __iomem *)argument;
	u64 base = readq(its + GITS_CBASER), size = GITS_BASER_NR_PAGES(base) * SZ_4K;
	u64 start = readq(its + GITS_CWRITER), *queue = phys_to_virt(GITS_CBASER_ADDRESS(base));

	for (u64 n = 0; n < size / sizeof(u64); n++)
		queue[(start + n * sizeof(u64)) % size / sizeof(u64)] = n < count ? words[n]
									: n % 4	  ? 0
										  : GITS_CMD_SYNC;
	advance(its, (start + size - COMMAND_SIZE) % size);
	advance(its, start);
	return 0;
}

static int __init its_module_init(void)
{
	void __iomem *its = ioremap(address, SZ_4K);

	if (!its)
		return -ENOMEM;
	stop_machine(send, (void __force *)its, NULL);
	iounmap(its);
	return 0;
}

static void __exit its_module_exit(void)
{
}

module_init(its_module_init);
module_exit(its_module_exit);

MODULE_DESCRIPTION("Gives the ITS commands for the tests");
MODULE_LICENSE("GPL");
