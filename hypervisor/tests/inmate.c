// SPDX-License-Identifier: GPL-2.0-only
#include "inmate.h"

struct power_request {
	u32 cpu;
	u64 entry;
	u64 context;
	enum cpu_power before;
};

u32 inmate_replies[JAILHOUSE_MAX_CELLS];

struct jailhouse_comm_region *comm_of(u32 id)
{
	return (void *)fake_page(arch_virt_to_phys(hypervisor.cells[id]->comm_region).raw)->behind;
}

void inmates_poll(void)
{
	for_each_cell(cell) {
		struct jailhouse_comm_region *region = comm_of(cell->id);
		u32 reply = inmate_replies[cell->id];

		if (cell->state != JAILHOUSE_CELL_RUNNING || !reply || !region->msg_to_cell)
			continue;
		if (region->msg_to_cell == JAILHOUSE_MSG_RECONFIG_COMPLETED)
			reply = JAILHOUSE_MSG_RECEIVED;
		jailhouse_send_reply_from_cell(region, reply);
	}
}

static bool job_power_on(struct cpu *self, void *argument)
{
	struct power_request *request = argument;
	struct cpu *cpu = hypervisor.cpus[request->cpu];

	EXPECT(cpu->cell == self->cell);
	request->before = cpu_power_on(cpu, GPA(request->entry), request->context);
	return true;
}

enum cpu_power power_on(u32 caller, u32 cpu, u64 entry, u64 context)
{
	struct power_request request = { cpu, entry, context, CPU_FAILED };

	fake_run(caller, job_power_on, &request);
	fake_settle();
	return request.before;
}
