// SPDX-License-Identifier: BSD-2-Clause
/* Tells of programs that fail. It runs in the background, so a slow console delays no restart. */
#include "process.h"

#define MAX_REPORTS 8

struct report {
	char name[RT_MAX_NAME + 1];
	struct rt_fault fault;
	unsigned int number;
	bool is_last;
};

static rt_handle reports;

static long tell(long unused)
{
	for (struct report it; !rt_queue_receive(reports, &it, sizeof(it), RT_FOREVER);) {
		char cause[64] = "its watchdog has expired";

		if (it.fault.is_exception)
			snprintf(cause, sizeof(cause), "exception 0x%llx, address 0x%llx",
				 it.fault.cause, it.fault.address);
		printk("rt: failure %u of \"%s\", at PC 0x%llx: %s; it %s\n", it.number, it.name,
		       it.fault.pc, cause, it.is_last ? "has ended" : "starts afresh");
	}
	return unused;
}

void reporter_start(rt_handle vcpu)
{
	reports = rt_must(rt_queue_create(sizeof(struct report), MAX_REPORTS));
	rt_must(rt_thread_create(&(struct rt_thread_config){
		.name = "reporter", .vcpu = vcpu, .priority = 1, .function = tell }));
}

/* If there is no room, a gap in the numbers shows that. */
void report_failure(const struct process *process, bool is_last)
{
	struct report report = { "", process->fault, process->failures, is_last };

	memcpy(report.name, process->thread->name, sizeof(report.name));
	rt_queue_send(reports, &report, sizeof(report), 0);
}
