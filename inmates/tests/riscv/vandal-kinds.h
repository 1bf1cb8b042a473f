/* SPDX-License-Identifier: BSD-2-Clause */
/* For soak-vandal.c: the virt board, and the names of what vandal.h does there. */
#define HYPERVISOR ((u64)ORIGIN >> 31 ? 0x80000000UL : 0xbfc00000UL) /* the monitor, or with H */
#define IOMMU	   0x03010000UL
#define IOMMU_SIZE 0x1000

/* clang-format off */
#define PORT_KINDS(X) X(irqchip_write) X(random_sbi_call) X(hypervisor_register)
#define PORT_GUARDS(X) \
	X(irqchip_write_filtered) X(foreign_ipi_dropped) X(hart_start_refused) X(sbi_call_refused) \
	X(instruction_stopped)
/* clang-format on */
