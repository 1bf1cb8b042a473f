// SPDX-License-Identifier: GPL-2.0-only
/* The messages of the devices of cells other than root. */
#include "arm64.h"
#include "core/pool.h"
#include "gic.h"

#define NUM_ROUTES (NUM_OWN_LPIS / JAILHOUSE_MAX_MSIS)

/* Less urgent than a kick, which a storm must not keep out. */
#define LPI_PRIORITY 0xd0
#define LPI_RES1     BIT(1)
#define LPI_ENABLED  BIT(0)

/* One device's way into one cell. Each has its own LPIs, since none may be mapped twice. */
struct msi_route {
	struct cell *cell; /* NULL if it is free */
	u32 device;
	bool is_connected;
	struct cpu *cpu;
	void *table;
};

static struct msi_route routes[NUM_ROUTES];

#define for_each_route(route) \
	for (struct msi_route *route = routes; route < routes + NUM_ROUTES; route++)

static u32 event_bits(const struct cell *cell)
{
	return 32 - __builtin_clz(cell->config.msi->first_irq + cell->config.msi->num_irqs - 1);
}

static u64 table_pages(const struct cell *cell)
{
	return pages_for((u64)its.entry_size << event_bits(cell));
}

static bool check_cell(const struct cell *cell, struct jailhouse_diag *why)
{
	const struct jailhouse_msi_record *record = cell->config.msi;
	u32 item = config_region_over(&cell->config, hypervisor.limits.doorbell.at.raw, PAGE_SIZE);

	if (record->first_irq + record->num_irqs > gic.num_irqs ||
	    event_bits(cell) > its.event_bits)
		return REFUSE(
			why, MSI_IRQS,
			.values = { record->first_irq, record->num_irqs, JAILHOUSE_MAX_MSIS });
	return item == NO_REGION ||
	       REFUSE(why, MSI_ON_REGION, .item = item, .values = { arch_msi_address() });
}

static bool check_device(const struct cell *cell, u32 device, struct jailhouse_diag *why)
{
	bool is_free = device < its.num_devices;

	for_each_route(route) if (route->cell && route->device == device) is_free &=
		configs_are_partners(&cell->config, &route->cell->config);
	return is_free || REFUSE(why, MSI_DEVICE_ID, .values = { device });
}

static struct cpu *first_fixed_cpu(const struct config *config)
{
	u32 id = 0;

	while (!bitmap_test(config->cpus, id) || config_is_spare(config, id))
		id++;
	return hypervisor.cpus[id];
}

struct msi_route *its_prepare(struct cell *cell, u32 device, struct jailhouse_diag *why)
{
	if (!check_cell(cell, why) || !check_device(cell, device, why))
		return NULL;
	for_each_route(route)
	{
		if (route->cell)
			continue;
		route->table = pool_alloc(table_pages(cell), MIN(table_pages(cell), 2), why);
		if (!route->table)
			return NULL;
		route->device = device;
		route->cpu = first_fixed_cpu(&cell->config);
		store_release(route->cell, cell);
		return route;
	}
	REFUSE(why, MSI_NO_ITS);
	return NULL;
}

static u32 first_lpi(const struct msi_route *route)
{
	return its.first_own_lpi + (route - routes) * JAILHOUSE_MAX_MSIS;
}

static void set_properties(const struct msi_route *route, u8 value)
{
	void *bytes = arch_window_open(PA(its.properties + first_lpi(route) - FIRST_LPI), false);

	memset(bytes, value | LPI_RES1, JAILHOUSE_MAX_MSIS);
	arch_flush_cache(bytes, JAILHOUSE_MAX_MSIS);
	arch_window_close();
}

static void send_for_each_event(const struct msi_route *route, u8 opcode, u64 third)
{
	const struct jailhouse_msi_record *record = route->cell->config.msi;

	for (u32 n = 0; n < record->num_irqs; n++)
		its_send(
			(struct its_command){ .opcode = opcode,
					      .device = route->device,
					      .event = record->first_irq + n,
					      .lpi = opcode == ITS_MAPTI ? first_lpi(route) + n : 0,
					      .third = third });
}

void its_connect(struct msi_route *route, bool is_connected)
{
	u32 collection = its.first_own_collection + route->cpu->id;
	u64 table_size = table_pages(route->cell) * PAGE_SIZE;

	route->is_connected = is_connected;
	/* Linux gets them back as it had them. */
	set_properties(route, is_connected ? LPI_PRIORITY | LPI_ENABLED : its.priority);
	if (!is_connected)
		send_for_each_event(route, ITS_DISCARD, 0);
	its_send((struct its_command){ .opcode = ITS_MAPD, .device = route->device });
	if (is_connected) {
		memset(route->table, 0, table_size);
		arch_flush_cache(route->table, table_size);
		its_send((struct its_command){ .opcode = ITS_MAPC,
					       .third = ITS_VALID | its_target(route->cpu) |
							collection });
		its_send((struct its_command){ .opcode = ITS_MAPD,
					       .device = route->device,
					       .event = event_bits(route->cell) - 1,
					       .third = ITS_VALID |
							arch_virt_to_phys(route->table).raw });
		send_for_each_event(route, ITS_MAPTI, collection);
	}
	its_send((struct its_command){ .opcode = ITS_INVALL, .third = collection });
	its_complete(route->cpu);
}

void its_free(struct msi_route *route)
{
	/* The ITS may have written past the caches. One that is stuck may still do so. */
	arch_flush_cache(route->table, table_pages(route->cell) * PAGE_SIZE);
	if (!its.is_stuck)
		pool_free(route->table, table_pages(route->cell));
	store_release(route->cell, NULL);
}

bool its_device_is_taken(u32 device)
{
	for_each_route(route) if (route->cell && route->is_connected &&
				  route->device == device) return true;
	return false;
}

void its_forward(struct cpu *self, u32 lpi)
{
	u32 index = lpi - its.first_own_lpi, n = index % JAILHOUSE_MAX_MSIS;
	const struct cell *cell = self->cell;

	if (index < NUM_OWN_LPIS && load_acquire(routes[index / JAILHOUSE_MAX_MSIS].cell) == cell &&
	    n < cell->config.msi->num_irqs && load_acquire(cell->state) == JAILHOUSE_CELL_RUNNING)
		arch_irq_raise(cell->config.msi->first_irq + n);
}
