/* A program: it runs unprivileged, in an address space of its own. */
#include <rt.h>

/* The first of its grants. */
#define DELAYS 0

long rt_program_main(long argument, unsigned int restarts)
{
	u64 delay;

	if (restarts)
		printk("@NAME@: the report starts afresh\n");
	for (unsigned int job = 1;; job++) {
		rt_must(rt_queue_receive(DELAYS, &delay, sizeof(delay), RT_FOREVER));
		printk("@NAME@: job %u began %llu ns late\n", job, delay);
	}
	return argument;
}
