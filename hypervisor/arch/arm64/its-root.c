// SPDX-License-Identifier: GPL-2.0-only
/* The ITS as root sees it. */
#include "arm64.h"
#include "core/management.h"
#include "gic.h"

#define GICR_INVLPIR 0xa0
#define GICR_INVALLR 0xb0
#define GICR_SYNCR   0xc0

#define TABLE_ADDRESS (BIT(52) - BIT(8))
#define BATCH	      16 /* commands for which a failover may have to wait */

/* The CPU that each of root's collections leads to, where that is not the one of its number. */
static struct cpu *redirected[JAILHOUSE_MAX_CPUS];

static u64 aside[BIT(JAILHOUSE_LPI_BITS) / 64];

static struct cpu *own_cpu(u64 field)
{
	for_each_cpu(cpu, root_cell())
		if (its_target(cpu) == (field & ITS_TARGET))
			return cpu;
	return NULL;
}

static bool is_own_lpi(u32 lpi)
{
	return lpi >= FIRST_LPI && lpi < (its.first_own_lpi ?: its.lpi_end);
}

/* The ITS writes there past the IOMMU. */
static bool is_own_table(const struct its_command *command)
{
	u64 size = (u64)its.entry_size << (command->event % 32 + 1);
	struct span span = span_of(JAILHOUSE_SPACE_MEMORY, command->third & TABLE_ADDRESS, size);

	ledger_for_each(entry, ledger_now(), span)
		if (entry->owner != OWNER_ROOT || !(entry->marks & MARK_LINUX) ||
		    !(entry->root_flags & JAILHOUSE_MEM_WRITE))
			return false;
	return true;
}

static bool is_allowed(const struct its_command *command)
{
	bool own_device = !its_device_is_taken(command->device);
	bool own_collection = (u16)command->third < its.first_own_collection;
	bool maps = command->third & ITS_VALID;

	switch (command->opcode) {
	case ITS_INT:
	case ITS_CLEAR:
	case ITS_INV:
	case ITS_DISCARD:
		return own_device;
	case ITS_MOVI:
		return own_device && own_collection;
	case ITS_MAPTI:
		return own_device && own_collection && is_own_lpi(command->lpi);
	case ITS_MAPI:
		return own_device && own_collection && is_own_lpi(command->event);
	case ITS_MAPD:
		return own_device && (!maps || is_own_table(command));
	case ITS_INVALL:
		return own_collection;
	case ITS_MAPC:
		return own_collection && (!maps || own_cpu(command->third));
	case ITS_SYNC:
		return own_cpu(command->third);
	case ITS_MOVALL:
		return own_cpu(command->third) && own_cpu(command->second_target);
	default:
		return false;
	}
}

static void pass_on_next(struct cpu *self)
{
	static bool has_warned;
	struct its_command command;
	const void *slot = arch_window_open(PA(boot_info.its.shadow + its.roots_next), false);

	memcpy(&command, slot, sizeof(command));
	arch_window_close();

	if (is_allowed(&command)) {
		its_send(command);
		if (command.opcode == ITS_MAPC && (command.third & ITS_VALID))
			redirected[(u16)command.third] = own_cpu(command.third);
	} else if (command.opcode != ITS_SYNC && !has_warned) {
		has_warned = true;
		log_event(self->cell,
			  "warning: ITS command %#llx reaches beyond the cell, and is dropped",
			  (u64)command.opcode);
	}
}

/* Linux waits for its commands anyway, so they are done when its write is. */
static int write_queue(struct cpu *self, u64 value)
{
	u32 end = value % its.queue_size & -sizeof(struct its_command), next;

	if (!management_try(FOR_ROOT))
		return MMIO_RETRY;
	for (u32 n = 0; n < BATCH && its.roots_next != end; n++) {
		pass_on_next(self);
		next = (its.roots_next + sizeof(struct its_command)) % its.queue_size;
		store_release(its.roots_next, next);
	}
	its_complete(self);
	next = its.roots_next;
	management_end();
	return next == end ? MMIO_DONE : MMIO_RETRY;
}

int its_access(struct cpu *self, struct mmio *access, u64 offset)
{
	if (access->size < 4)
		return JAILHOUSE_FAULT_WIDTH;
	if (access->is_write)
		return offset == GITS_CWRITER ? write_queue(self, access->value) : MMIO_DONE;
	if (offset == GITS_CWRITER || offset == GITS_CREADR)
		access->value = load_acquire(its.roots_next);
	else if (offset < GITS_CONTROL_SIZE)
		return mmio_forward(PA(boot_info.its.address + offset), access, true);
	return MMIO_DONE;
}

/* For a redistributor of root's. Where it has these registers, Linux uses them in place of INV. */
int its_redistributor_access(u8 *frame, struct mmio *access, u32 offset)
{
	if (offset == GICR_SYNCR)
		return show(access, io_read32(frame + offset));
	if ((offset == GICR_INVLPIR || offset == GICR_INVALLR) && access->is_write &&
	    access->size >= 4)
		io_write(frame + offset, access->size, (u32)access->value);
	return MMIO_DONE;
}

/* Linux leaves interrupts there that it has masked, and maps the collection anew with its CPU. */
void its_follow_root(struct cell *root)
{
	struct cpu *heir = root->first_cpu;

	for_each_cpu(cpu, root)
		if (heir->power != CPU_ON && cpu->power == CPU_ON)
			heir = cpu;
	for (u32 id = 0; id < its.first_own_collection; id++) {
		struct cpu *cpu = redirected[id] ?: hypervisor.cpus[id];

		if (!cpu || cpu->cell == root)
			continue;
		redirected[id] = heir;
		its_send((struct its_command){ .opcode = ITS_MAPC,
					       .third = ITS_VALID | its_target(heir) | id });
		its_complete(cpu);
		its_send((struct its_command){ .opcode = ITS_MOVALL,
					       .third = its_target(cpu),
					       .second_target = its_target(heir) });
		its_complete(cpu);
		its_send((struct its_command){ .opcode = ITS_INVALL, .third = id });
		its_complete(heir);
	}
}

void its_put_aside(u32 lpi)
{
	if (lpi >= its.lpi_end)
		return;
	__atomic_fetch_or(&aside[lpi / 64], BIT(lpi % 64), __ATOMIC_SEQ_CST);
	__atomic_store_n(&its.has_aside, true, __ATOMIC_SEQ_CST);
}

u32 its_take_aside(void)
{
	if (!__atomic_exchange_n(&its.has_aside, false, __ATOMIC_SEQ_CST))
		return 0;
	for (u32 word = FIRST_LPI / 64; word < its.lpi_end / 64; word++) {
		for (u64 left = load_acquire(aside[word]); left; left &= left - 1) {
			u64 bit = left & -left;

			if (!(__atomic_fetch_and(&aside[word], ~bit, __ATOMIC_SEQ_CST) & bit))
				continue;
			/* There may be more. */
			__atomic_store_n(&its.has_aside, true, __ATOMIC_SEQ_CST);
			return word * 64 + __builtin_ctzll(bit);
		}
	}
	return 0;
}

/* Not by the ring, which may be changing; and not on the way out, when an SGI would be Linux's. */
void its_call_for_help(const struct cpu *cpu)
{
	for (u32 id = 0; its_has_aside() && !hypervisor.leaving && id < its.first_own_collection;
	     id++) {
		struct cpu *helper = hypervisor.cpus[id];

		if (helper && helper != cpu && load_acquire(helper->cell) == root_cell() &&
		    load_acquire(helper->power) == CPU_ON)
			return arch_cpu_kick(helper);
	}
}

void its_report_aside(void)
{
	for (u64 done = 0; done < sizeof(aside); done += PAGE_SIZE) {
		memcpy(arch_window_open(PA(boot_info.its.shadow + done), false), (u8 *)aside + done,
		       PAGE_SIZE);
		arch_window_close();
	}
}
