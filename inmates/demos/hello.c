// SPDX-License-Identifier: BSD-2-Clause
/* The smallest inmate. */
#include <inmate.h>

void inmate_main(void)
{
	printk("Hello from %s!\n", hypervisor_present ? "a cell" : "the bare board");
}
