// SPDX-License-Identifier: GPL-2.0-only
/* Loading it makes an SMC with the registers in the parameter "x", and leaves the results there. */
#include <linux/arm-smccc.h>
#include <linux/module.h>

static unsigned long x[sizeof(struct arm_smccc_1_2_regs) / sizeof(long)];
module_param_array(x, ulong, NULL, 0444);

static int __init root_smc_init(void)
{
	arm_smccc_1_2_smc((void *)x, (void *)x);
	return 0;
}

static void __exit root_smc_exit(void)
{
}

module_init(root_smc_init);
module_exit(root_smc_exit);

MODULE_DESCRIPTION("Makes an SMC for the tests");
MODULE_LICENSE("GPL");
