/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the core asks of a port. A port never decides who owns what.
 *
 * A port calls back through hypervisor_setup(), hypercall(), mmio_access(), mmio_explain(),
 * cpu_fault(), cpu_handle_events(), recovery_begin(), and the power and sibling functions in cpu.h.
 */
#ifndef CORE_ARCH_H
#define CORE_ARCH_H

#include <jailhouse/hypercall.h>
#include <jailhouse/recovery.h>

#include "model/plan.h"
#include "model/view.h"

/*
 * The port's own header defines struct arch_cpu, struct arch_cell and the following, usually
 * inline:
 *
 *   ARCH_NUM_STATS			the number of exit counters
 *   ARCH_CPU_STACK_PAGES		allocated right below each struct cpu
 *   void arch_relax(void)		one turn of a wait loop
 *   u64 arch_ticks(void)		a clock that all CPUs share
 *   u64 arch_ticks_per_ms(void)
 *   bool arch_has_console(console)	whether it is of a kind that drivers/ does not have
 *   void arch_console_write(console, text, size)
 *
 * and the formats of a cell's page tables, for its CPUs and for its DMA. An entry of 0 maps
 * nothing. shift is the binary logarithm of what an entry covers.
 *
 *   u32 arch_max_leaf_shift(bool for_dma)
 *   u32 arch_table_bits(u32 address_bits)	what the CPUs' tables span, which may be more
 *   u32 arch_top_shift(u32 address_bits, bool for_dma)
 *   u64 arch_pte_leaf(pa_t, u64 flags, u32 shift, bool for_dma)
 *   u64 arch_pte_table(pa_t, u32 shift, bool for_dma)
 *   bool arch_pte_is_table(u64 pte, u32 shift, bool for_dma)
 *   pa_t arch_pte_address(u64 pte)
 *   void arch_clean_dma_table(start, size)	lets an IOMMU that misses the caches see that
 */
#include <port.h>

struct cell;
struct cpu;

/* Setup, on one CPU, while Linux is still native. Neither may change the hardware's state. */

/* The system config has not been checked yet, but its header can be read. */
struct limits arch_limits(const struct jailhouse_system *config);
bool arch_setup(struct platform *platform, struct jailhouse_diag *why);
bool arch_cpu_setup(struct cpu *cpu, u64 hardware_id, struct jailhouse_diag *why);

/* Memory */

/* For the hypervisor's own memory. Only these two know how it is backed. */
pa_t arch_virt_to_phys(const void *virt);
void *arch_phys_to_virt(pa_t phys);

/*
 * Maps the page around any physical address for the calling CPU, one at a time. If the bus refuses
 * an access, it has no effect and closing returns false.
 */
void *arch_window_open(pa_t address, bool device);
bool arch_window_close(void);

/* Through the caches, and not while a window is open. A bus error is ignored. */
void arch_copy_page(pa_t to, pa_t from);

/* Writes back and drops cached copies, for observers that have their caches off. */
void arch_flush_cache(const volatile void *start, u64 size);
/* Completes earlier writes to the cell's page tables; then no CPU uses a former entry. */
void arch_flush_tlb(const struct cell *cell);

/* Only with CONFIG_FENCE. It takes effect as a change of the tables would; see model/fence.h. */
void arch_fence_set(struct cell *cell, const struct view *view);

/* CPUs. The first three are called from anywhere, the next seven on the CPU itself. */

/* Makes the CPU call cpu_handle_events() soon, whatever its guest does. */
void arch_cpu_kick(struct cpu *cpu);
/* Comes again and again until a kicked CPU is held, for a port whose kicks can get lost. */
void arch_cpu_urge(struct cpu *cpu);
/* Begins or ends a time in which kicks reach that cell's running CPUs. Such times may overlap. */
void arch_cell_recall(struct cell *cell, bool begin);
/* Puts the CPU's interrupt state where another CPU can work on it, and takes it back. */
void arch_cpu_suspend(struct cpu *cpu);
void arch_cpu_resume(struct cpu *cpu);
/* Calls cpu_handle_events(), now or on the way out, with the guest's registers kept for a dump. */
void arch_cpu_park(struct cpu *cpu);

/* Works as a kick from those ticks on; 0 is never. On a direct cell's CPU, only while it idles. */
void arch_cpu_set_alarm(struct cpu *cpu, u64 ticks);

/* While suspended: sleeps until kicked, or less. */
void arch_cpu_idle(struct cpu *cpu);
/* While suspended: erases all that a guest left, and enters cpu->cell on the way out. */
void arch_cpu_reset(struct cpu *cpu, gpa_t entry, u64 context);
/* On the way out, Linux goes on natively. */
void arch_cpu_leave(struct cpu *cpu);

/* Interrupts that an emulated device drives, from any CPU. */

/* Whether it exists, is the cell's, and is one that a device can raise. */
bool arch_cell_has_irq(const struct cell *cell, u32 irq);
/*
 * What to raise for a message of the cell's emulated PCI function, or 0 if that is aimed at another
 * cell. It may be no interrupt's number.
 */
u32 arch_irq_of_message(const struct cell *cell, u16 bdf, u64 address, u32 data);
/* Makes it pending, after the calling CPU's earlier stores. */
void arch_irq_raise(u32 irq);
/* Takes that back, unless a CPU has it by now. */
void arch_irq_lower(u32 irq);

/*
 * Messages from a cell's PCI devices. They raise the interrupts of its JAILHOUSE_MSI(); or, with
 * limits.filters_messages, a route has a slot for each message that the device may send.
 */

#define MAX_MESSAGE_SLOTS 512

struct msi_route;

/* These need hypervisor.lock. Partners may prepare the same device, and only one connects it. */
struct msi_route *arch_msi_prepare(struct cell *cell, u32 device_id, u32 num_slots,
				   struct jailhouse_diag *why);
void arch_msi_connect(struct msi_route *route, bool is_connected);
void arch_msi_free(struct msi_route *route);
u64 arch_msi_address(void);
/*
 * Turns what the cell has written into what its device has to send. If that is no interrupt of the
 * cell's, the slot raises nothing and this returns false. Slots that follow the first can also be
 * reached by adding to its data.
 */
bool arch_msi_translate(struct msi_route *route, u32 slot, u64 *address, u32 *data);

/* The rest are called while all CPUs concerned are suspended. */

/* Where its guest was when it last came to cpu_handle_events(). */
u64 arch_cpu_pc(const struct cpu *cpu);
void arch_cpu_describe(const struct cpu *cpu, struct jailhouse_registers *registers);

/* Returns the CPU's private interrupts to their entry state, and lets go of shared ones. */
void arch_cpu_stop(struct cpu *cpu);
/* Gives an interrupt to another cell: masked, or to root as it had it. NULL stands for nobody. */
void arch_irq_move(u32 irq, struct cell *from, struct cell *to);

/* Registers the emulated devices. The cell has no CPUs yet. */
bool arch_cell_init(struct cell *cell, struct jailhouse_diag *why);
/* Adapts to the CPUs and interrupts that the cell has now. */
void arch_cell_update(struct cell *cell);
/* Returns the cell's shared interrupts to their entry state. */
void arch_cell_stop(struct cell *cell);
/* Fills in the port's part of a comm region. */
void arch_cell_describe(const struct cell *cell, struct jailhouse_comm_region *region);

#endif
