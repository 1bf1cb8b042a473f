// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each CPU is in a class of service, and each L3 cache has a mask and a throttle for every class.
 * Only the CPUs at that cache reach those, so whichever of them next enters a guest writes them
 * all. A new cell's CPUs do so before they run, and no other cell's have to be stopped for it.
 */
#include "core/hypervisor.h"
#include "processor.h"
#include "rdt.h"

#define LEAF_FEATURES	       7
#define LEAF_ALLOCATION	       0x10
#define LEAF_EXTENDED_FEATURES 0x80000008
#define LEAF_AMD_BANDWIDTH     0x80000020

#define EBX_HAS_ALLOCATION    BIT(15)
#define EBX_HAS_AMD_BANDWIDTH BIT(6)
#define ECX_HAS_CDP	      BIT(2)
#define ECX_HAS_SPARSE_MASKS  BIT(3)
#define ECX_IS_LINEAR	      BIT(2)

/* Subleaves. Subleaf 0 has a bit for each. */
#define RESOURCE_L3		 1
#define RESOURCE_L2		 2
#define RESOURCE_MBA		 3
#define RESOURCE_AMD_BANDWIDTH	 1
#define RESOURCE_AMD_SLOW_MEMORY 2

#define MSR_L3_QOS_CFG	    0xc81
#define MSR_L2_QOS_CFG	    0xc82
#define MSR_PQR_ASSOC	    0xc8f
#define MSR_L3_MASKS	    0xc90
#define MSR_L2_MASKS	    0xd10
#define MSR_MBA_DELAYS	    0xd50
#define MSR_AMD_BANDWIDTH   0xc0000200
#define MSR_AMD_SLOW_MEMORY 0xc0000280

#define QOS_CFG_CDP BIT(0)

static const struct limits *const offered = &hypervisor.limits;
static bool has_sparse_masks;
static u32 throttle_msrs; /* the first, or 0 */
static u32 no_throttle;
/* A class also selects an L2 mask, or on AMD a limit for CXL memory. Each gets that of class 0. */
static u32 undivided_msrs;

static struct {
	struct lock lock;
	u32 version;
	bool is_in_use; /* otherwise the settings stay as Linux, or the PC's firmware, had them */
	struct rdt_settings settings;
	u8 classes[JAILHOUSE_MAX_CELLS];
} wanted;

static bool has_resource(u32 resource)
{
	return has_leaf(LEAF_ALLOCATION) && (cpuid(LEAF_FEATURES, 0).ebx & EBX_HAS_ALLOCATION) &&
	       (cpuid(LEAF_ALLOCATION, 0).ebx & BIT(resource));
}

static bool has_amd_resource(u32 resource)
{
	return has_leaf(LEAF_AMD_BANDWIDTH) &&
	       (cpuid(LEAF_EXTENDED_FEATURES, 0).ebx & EBX_HAS_AMD_BANDWIDTH) &&
	       (cpuid(LEAF_AMD_BANDWIDTH, 0).ebx & BIT(resource));
}

/* A class counts only if every resource has it. */
static struct cpuid describe(u32 leaf, u32 resource, u32 *num_classes)
{
	struct cpuid answer = cpuid(leaf, resource);

	*num_classes = MIN(*num_classes, bits(answer.edx, 15, 0) + 1);
	return answer;
}

void rdt_probe(struct limits *limits)
{
	u32 num_classes = MAX_CLASSES;

	if (has_resource(RESOURCE_L3)) {
		struct cpuid l3 = describe(LEAF_ALLOCATION, RESOURCE_L3, &num_classes);

		limits->num_ways = bits(l3.eax, 4, 0) + 1;
		has_sparse_masks =
			(l3.ecx & ECX_HAS_SPARSE_MASKS) || has_amd_resource(RESOURCE_AMD_BANDWIDTH);
	}
	if (has_resource(RESOURCE_L2)) {
		describe(LEAF_ALLOCATION, RESOURCE_L2, &num_classes);
		undivided_msrs = MSR_L2_MASKS;
	} else if (has_amd_resource(RESOURCE_AMD_SLOW_MEMORY)) {
		describe(LEAF_AMD_BANDWIDTH, RESOURCE_AMD_SLOW_MEMORY, &num_classes);
		undivided_msrs = MSR_AMD_SLOW_MEMORY;
	}
	if (has_resource(RESOURCE_MBA)) {
		struct cpuid mba = describe(LEAF_ALLOCATION, RESOURCE_MBA, &num_classes);
		u32 max_delay = bits(mba.eax, 11, 0) + 1;

		if ((mba.ecx & ECX_IS_LINEAR) && max_delay < 100) {
			limits->min_percent = 100 - max_delay;
			throttle_msrs = MSR_MBA_DELAYS;
		}
	} else if (has_amd_resource(RESOURCE_AMD_BANDWIDTH)) {
		u32 width = describe(LEAF_AMD_BANDWIDTH, RESOURCE_AMD_BANDWIDTH, &num_classes).eax;

		if (width && width < 25) {
			no_throttle = BIT(width);
			limits->max_mb_per_s = (no_throttle - 1) * JAILHOUSE_BANDWIDTH_STEP_MB;
			throttle_msrs = MSR_AMD_BANDWIDTH;
		}
	}
	limits->num_classes = limits->num_ways || throttle_msrs ? num_classes : 0;
}

static bool is_split(u32 resource, u32 msr)
{
	u64 value;

	return has_resource(resource) && (cpuid(LEAF_ALLOCATION, resource).ecx & ECX_HAS_CDP) &&
	       try_read_msr(msr, &value) && (value & QOS_CFG_CDP);
}

/* With CDP, a class has two masks, and there are half as many. */
bool rdt_setup(struct jailhouse_diag *why)
{
	return !offered->num_classes ||
	       !(is_split(RESOURCE_L3, MSR_L3_QOS_CFG) || is_split(RESOURCE_L2, MSR_L2_QOS_CFG)) ||
	       REFUSE(why, CACHE_SPLIT);
}

static u32 longest_run(u64 mask)
{
	u64 longest = 0;

	while (mask) {
		u64 rest = mask & (mask + (mask & -mask)), run = mask - rest;

		if (!longest || run >> __builtin_ctzll(run) >= longest >> __builtin_ctzll(longest))
			longest = run;
		mask = rest;
	}
	return longest;
}

/* Intel's is a delay, in steps that are as large as the least share. */
static u32 throttle_for(const struct jailhouse_bandwidth_record *limit)
{
	if (!limit)
		return no_throttle;
	if (!offered->min_percent)
		return limit->mb_per_s / JAILHOUSE_BANDWIDTH_STEP_MB;
	return (100 - limit->percent) / offered->min_percent * offered->min_percent;
}

void rdt_update(void)
{
	const struct ledger *ledger = ledger_now();
	struct rdt_settings settings = { 0 };
	bool is_in_use = false;

	if (!offered->num_classes)
		return;

	u64 left = plan_ways_of(ledger, OWNER_ROOT);
	u32 roots = has_sparse_masks ? left : longest_run(left);

	for (u32 class = 0; class < offered->num_classes; class ++) {
		settings.masks[class] = roots;
		settings.throttles[class] = no_throttle;
	}
	lock_take(&wanted.lock);
	for_each_cell(cell) {
		u32 class = wanted.classes[cell->id] = plan_class_of(ledger, cell->id);

		if (!class && !cell_is_root(cell))
			continue;
		if (class && cell->config.ways)
			settings.masks[class] = plan_ways_of(ledger, cell->id);
		settings.throttles[class] = throttle_for(cell->config.bandwidth);
		is_in_use |= cell->config.ways || cell->config.bandwidth;
	}
	if (is_in_use != wanted.is_in_use ||
	    memcmp(&settings, &wanted.settings, sizeof(settings))) {
		wanted.is_in_use = is_in_use;
		wanted.settings = settings;
		store_release(wanted.version, wanted.version + 1);
	}
	lock_give(&wanted.lock);
}

static u64 read_or_zero(u32 msr)
{
	u64 value;

	return try_read_msr(msr, &value) ? value : 0;
}

/* With only L2 masks, a CPU would otherwise stay in the class of the task that it last ran. */
static bool has_classes(void)
{
	return offered->num_classes || undivided_msrs;
}

void rdt_join(struct rdt_cpu *self)
{
	if (!has_classes())
		return;
	for (u32 class = 0; class < offered->num_classes; class ++) {
		if (offered->num_ways)
			self->linux_settings.masks[class] = read_or_zero(MSR_L3_MASKS + class);
		if (throttle_msrs)
			self->linux_settings.throttles[class] = read_or_zero(throttle_msrs + class);
		if (undivided_msrs)
			self->linux_undivided[class] = read_or_zero(undivided_msrs + class);
	}
	self->linux_association = read_or_zero(MSR_PQR_ASSOC);
	try_write_msr(MSR_PQR_ASSOC, 0);
}

/* A write to one of these can take a long time. */
static void set(u32 msr, u32 value)
{
	if (read_or_zero(msr) != value)
		try_write_msr(msr, value);
}

static void write_domain(struct rdt_cpu *self)
{
	lock_take(&wanted.lock);

	const struct rdt_settings *settings =
		wanted.is_in_use ? &wanted.settings : &self->linux_settings;

	for (u32 class = 0; class < offered->num_classes; class ++) {
		if (offered->num_ways)
			set(MSR_L3_MASKS + class, settings->masks[class]);
		if (throttle_msrs)
			set(throttle_msrs + class, settings->throttles[class]);
		if (undivided_msrs)
			set(undivided_msrs + class,
			    self->linux_undivided[wanted.is_in_use ? 0 : class]);
	}
	self->version = wanted.version;
	lock_give(&wanted.lock);
}

void rdt_follow(struct rdt_cpu *self, u32 cell_id)
{
	u32 class = cell_id < JAILHOUSE_MAX_CELLS ? wanted.classes[cell_id] : 0;

	if (self->version != load_acquire(wanted.version))
		write_domain(self);
	if (self->class != class)
		try_write_msr(MSR_PQR_ASSOC, (u64) class << 32);
	self->class = class;
}

/* Linux writes it only when a task's class differs from what it has written last. */
void rdt_remember(struct rdt_cpu *self, u32 msr, u64 value)
{
	if (msr == MSR_PQR_ASSOC)
		self->linux_association = value;
}

void rdt_leave(struct rdt_cpu *self)
{
	if (!has_classes())
		return;
	store_release(wanted.is_in_use, false);
	write_domain(self);
	try_write_msr(MSR_PQR_ASSOC, self->linux_association);
}
