// SPDX-License-Identifier: GPL-2.0-only
#include "core/comm.h"
#include "core/hypervisor.h"

/* msg_reply_timeout counts polls, as Jailhouse made them; 0 meant for ever. */
#define POLLS_PER_MS	 10000
#define DEFAULT_REPLY_MS 2000
#define MIN_REPLY_MS	 500
#define MAX_REPLY_MS	 10000

/* The cell may have its caches off, so every access here goes through to memory. */
static u32 read_word(const volatile u32 *word)
{
	arch_flush_cache(word, sizeof(*word));
	return *word;
}

static void write_word(volatile u32 *word, u32 value)
{
	arch_flush_cache(word, sizeof(*word));
	*word = value;
	arch_flush_cache(word, sizeof(*word));
}

static struct jailhouse_comm_recovery *recovery_part(const struct cell *cell)
{
	return (void *)((u8 *)cell->comm_region + JAILHOUSE_COMM_RECOVERY_OFFSET);
}

void comm_announce_takeover(struct cell *cell)
{
	write_word(&recovery_part(cell)->is_active, true);
}

void comm_reset(struct cell *cell)
{
	const struct config *config = &cell->config;
	struct jailhouse_comm_region *region = cell->comm_region;

	memset(region, 0, PAGE_SIZE);
	memcpy(region->signature, COMM_REGION_MAGIC, sizeof(region->signature));
	region->revision = COMM_REGION_ABI_REVISION;
	region->cell_state = JAILHOUSE_CELL_RUNNING;
	if (cell_may_putc(cell))
		region->flags |= JAILHOUSE_COMM_FLAG_DBG_PUTC_PERMITTED;
	if (cell_has_flag(cell, JAILHOUSE_CELL_VIRTUAL_CONSOLE_ACTIVE))
		region->flags |= JAILHOUSE_COMM_FLAG_DBG_PUTC_ACTIVE;
	region->console = cell->config.desc->console;
	region->pci_mmconfig_base = hypervisor.config->platform_info.pci_mmconfig_base;
	*(struct jailhouse_comm_window *)((u8 *)region + JAILHOUSE_COMM_WINDOW_OFFSET) =
		cell_window(cell);
	*recovery_part(cell) = (struct jailhouse_comm_recovery){
		.restarts = cell->recovery.since_start,
		.cause = cell->recovery.cause,
		.watchdog_ms = config->watchdog ? config->watchdog->timeout_ms : 0,
		.takeover_irq = config->partner_record ? config->partner_record->irq : 0,
		.is_active = !cell->stands_by,
	};
	if (HAS_PCI_DEVICES && config->msi)
		*(struct jailhouse_comm_msi *)((u8 *)region + JAILHOUSE_COMM_MSI_OFFSET) =
			(struct jailhouse_comm_msi){ arch_msi_address(), config->msi->first_irq,
						     config->msi->num_irqs };
	arch_cell_describe(cell, region);
	arch_flush_cache(region, PAGE_SIZE);

	store_release(cell->run, cell->run + 1);
}

u32 comm_state(const struct cell *cell)
{
	u32 state = load_acquire(cell->state);

	if (state == CELL_RESTARTING)
		return JAILHOUSE_CELL_RUNNING;
	return state == JAILHOUSE_CELL_RUNNING ? read_word(&cell->comm_region->cell_state) : state;
}

static bool takes_messages(const struct cell *cell)
{
	u32 state = comm_state(cell);

	return !cell_is_root(cell) && !cell_has_flag(cell, JAILHOUSE_CELL_PASSIVE_COMMREG) &&
	       load_acquire(cell->state) != CELL_RESTARTING && state != JAILHOUSE_CELL_SHUT_DOWN &&
	       state != JAILHOUSE_CELL_FAILED;
}

/* A restart takes no lock, and wipes the page. */
static u32 last_message(const struct cell *cell)
{
	return cell->message_run == load_acquire(cell->run) ? cell->message : JAILHOUSE_MSG_NONE;
}

static void post(struct cell *cell, u32 message)
{
	cell->message_run = load_acquire(cell->run);
	write_word(&cell->comm_region->reply_from_cell, JAILHOUSE_MSG_NONE);
	write_word(&cell->comm_region->msg_to_cell, message);
	cell->message = message;
}

static u64 reply_timeout_ms(const struct cell *cell)
{
	u64 polls = cell->config.desc->msg_reply_timeout;

	return polls ? MIN(MAX(polls / POLLS_PER_MS, MIN_REPLY_MS), MAX_REPLY_MS)
		     : DEFAULT_REPLY_MS;
}

static enum consent conclude(struct cell *cell, enum consent consent)
{
	cell->message = JAILHOUSE_MSG_NONE;
	cell->waiting = false;
	return consent;
}

enum consent comm_ask(struct cell *cell, u32 message, u32 *reply)
{
	if (!cell->waiting)
		cell->reply_by = deadline_in_ms(reply_timeout_ms(cell));
	cell->waiting = true;

	/* The clock is read first, so that a reply that came in time always counts. */
	bool late = deadline_passed(cell->reply_by);

	*reply = read_word(&cell->comm_region->reply_from_cell);
	u32 last = last_message(cell);

	/* An earlier message is answered first, or its reply would be taken for this one's. */
	if (last != JAILHOUSE_MSG_NONE && *reply == JAILHOUSE_MSG_NONE)
		return late ? conclude(cell, CONSENT_SILENT) : CONSENT_PENDING;
	if (last != message) {
		/* A cell that keeps restarting gets no more time for that. */
		if (cell->message != message)
			cell->reply_by = deadline_in_ms(reply_timeout_ms(cell));
		else if (late)
			return conclude(cell, CONSENT_SILENT);
		post(cell, message);
		return CONSENT_PENDING;
	}
	return conclude(cell,
			*reply == JAILHOUSE_MSG_REQUEST_APPROVED ? CONSENT_GIVEN : CONSENT_REFUSED);
}

enum consent comm_ask_consent(struct cell *cell, u32 *reply)
{
	return takes_messages(cell) ? comm_ask(cell, JAILHOUSE_MSG_SHUTDOWN_REQUEST, reply)
				    : conclude(cell, CONSENT_GIVEN);
}

/* With two messages under way, there would be no telling which a reply is for. */
static bool is_conversing(const struct cell *cell)
{
	return cell->waiting ||
	       (last_message(cell) != JAILHOUSE_MSG_NONE &&
		read_word(&cell->comm_region->reply_from_cell) == JAILHOUSE_MSG_NONE);
}

void comm_announce_reconfiguration(void)
{
	for_each_cell(cell)
		if (takes_messages(cell) && !is_conversing(cell))
			post(cell, JAILHOUSE_MSG_RECONFIG_COMPLETED);
}
