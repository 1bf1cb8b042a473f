// SPDX-License-Identifier: GPL-2.0-only
/* Times PSCI_VERSION, the one call that a board's firmware and every hypervisor answer. */
#include <linux/arm-smccc.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/timekeeping.h>
#include <uapi/linux/psci.h>

static unsigned int repeats = 1;
module_param(repeats, uint, 0);

/* Nanoseconds for all of them, less those of reading the clock. */
static unsigned long total;
module_param(total, ulong, 0444);

static u64 time_calls(bool use_hvc, unsigned int count)
{
	struct arm_smccc_res result;
	unsigned long flags;
	u64 time;

	local_irq_save(flags);
	time = ktime_get_ns();
	while (count--) {
		if (use_hvc)
			arm_smccc_1_1_hvc(PSCI_0_2_FN_PSCI_VERSION, &result);
		else
			arm_smccc_1_1_smc(PSCI_0_2_FN_PSCI_VERSION, &result);
	}
	time = ktime_get_ns() - time;
	local_irq_restore(flags);
	return time;
}

static int __init exit_bench_init(void)
{
	struct device_node *psci = of_find_node_by_path("/psci");
	bool use_hvc;

	if (!psci)
		return -ENODEV;
	use_hvc = of_property_match_string(psci, "method", "hvc") == 0;
	of_node_put(psci);

	total = time_calls(use_hvc, repeats) - time_calls(use_hvc, 0);
	return 0;
}
module_init(exit_bench_init);

static void __exit exit_bench_exit(void)
{
}
module_exit(exit_bench_exit);

MODULE_DESCRIPTION("Cost of a call to the firmware or the hypervisor");
MODULE_LICENSE("GPL");
