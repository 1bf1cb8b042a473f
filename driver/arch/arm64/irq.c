// SPDX-License-Identifier: GPL-2.0-only
/* Linux interrupts for SPIs that neither the device tree nor ACPI mentions. */
#include <linux/acpi.h>
#include <linux/interrupt.h>
#include <linux/irqdomain.h>
#include <linux/of_irq.h>

#include "internal.h"

#define FIRST_SPI 32

unsigned int jh_arch_map_irq(u32 line)
{
	struct of_phandle_args spi = { .args_count = 3, .args = { 0, line, IRQ_TYPE_EDGE_RISING } };
	unsigned int irq;

#if IS_ENABLED(CONFIG_ACPI)
	if (!acpi_disabled)
		return max(acpi_register_gsi(NULL, FIRST_SPI + line, ACPI_EDGE_SENSITIVE,
					     ACPI_ACTIVE_HIGH),
			   0);
#endif
	/* The root node's interrupt parent may be a wake-up controller in front of the GIC. */
	spi.np = of_find_compatible_node(NULL, NULL, "arm,gic-v3");
	irq = spi.np ? irq_create_of_mapping(&spi) : 0;
	of_node_put(spi.np);
	return irq;
}

void jh_arch_unmap_irq(unsigned int irq)
{
	/* A config may have named an interrupt that some driver uses. */
	if (irq && !irq_has_action(irq))
		irq_dispose_mapping(irq);
}
