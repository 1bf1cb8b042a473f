// SPDX-License-Identifier: GPL-2.0-only
#include "memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "process.h"

static struct region {
	uint64_t address, size;
	char *mapping;
} *regions;
static size_t num_regions;

void memory_map(int fd, uint64_t address, uint64_t size)
{
	void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, address);

	regions = realloc(regions, (num_regions + 1) * sizeof(*regions));
	if (mapping == MAP_FAILED || !regions)
		fail("cannot map the memory at %#" PRIx64 ": %s", address, strerror(errno));
	regions[num_regions++] = (struct region){ address, size, mapping };
}

void *memory_at(uint64_t address, uint64_t size, const char *what)
{
	for (const struct region *region = regions; region < regions + num_regions; region++) {
		uint64_t offset = address - region->address;

		if (offset < region->size && size <= region->size - offset)
			return region->mapping + offset;
	}
	bad_driver("%s of %" PRIu64 " bytes at %#" PRIx64 " lies outside the shared memory", what,
		   size, address);
}
