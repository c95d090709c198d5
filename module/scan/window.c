// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/clock.h>

#include "../mmu/zap.h"
#include "window.h"

#define REGIONS_PER_FLUSH	512
#define REGIONS_PER_CLOCK_READ	64

static void prune(struct nh_scan *scan, struct nh_zap *zap, struct nh_region *region,
		  struct nh_accessor *accessor)
{
	unsigned long start = nh_region_start(region);

	if (nh_bounds_is_locked(nh_mmu_mm(scan->mmu), start, NH_REGION_SIZE))
		return;
	nh_zap_node(zap, accessor->node, start, start + NH_REGION_SIZE);
	nh_pace_prune(&scan->policy, region, accessor);
	/* Have the next pass look for tables that this has left empty. */
	atomic_cmpxchg(&scan->mmu->new_regions, 0, 1);
}

static void open_region(struct nh_scan *scan, struct nh_zap *zap, struct nh_region *region)
{
	struct nh_policy *policy = &scan->policy;
	enum nh_depth depth = nh_pace_open_region(policy, region);
	unsigned long start = nh_region_start(region);
	struct nh_sighting seen;

	nh_for_each_accessor(accessor, region) {
		if (accessor->pruned)
			continue;
		nh_mmu_look(scan->mmu, accessor->node, start, depth, &seen);
		nh_pace_note_opening(policy, region, accessor, &seen);
		if (nh_pace_is_idle(policy, region, accessor))
			prune(scan, zap, region, accessor);
	}
	if (!nh_region_is_in_use(region))
		nh_copy_drop_region(scan->copies, start);
	nh_regions_tidy(&scan->regions, policy, region);
}

/* Choose the slice that starts at scan->first, and clear its accessed bits. */
void nh_window_open(struct nh_scan *scan)
{
	struct nh_regions *regions = &scan->regions;
	unsigned long index, count = 0;
	struct nh_region *region;
	struct nh_zap zap;
	u64 began;

	lockdep_assert_held(&scan->mutex);
	if (!scan->first && nh_recall_time_to_tidy(&scan->policy))
		nh_regions_tidy_sleeping(regions, &scan->policy);

	began = local_clock();
	nh_pace_begin_window(&scan->policy);
	scan->last = ULONG_MAX;
	nh_zap_begin(&zap, scan->mmu, true);
	for (index = scan->first; (region = nh_regions_next(regions, &index, ULONG_MAX)); index++) {
		if (++count % REGIONS_PER_CLOCK_READ == 0 &&
		    nh_pace_slice_is_full(&scan->policy, count, local_clock() - began)) {
			scan->last = index - 1;
			break;
		}
		open_region(scan, &zap, region);
		if (count % REGIONS_PER_FLUSH == 0)
			nh_zap_settle(&zap);
		cond_resched();
	}
	/* A CPU sets no accessed bit for a page that is in its TLB. */
	if (count)
		nh_zap_force_flush(&zap);
	nh_zap_finish(&zap);
}

static void harvest_region(struct nh_scan *scan, struct nh_region *region)
{
	enum nh_depth depth = nh_pace_reading_depth(region);
	struct nh_policy *policy = &scan->policy;
	struct nh_sighting seen;

	nh_for_each_accessor(accessor, region) {
		if (accessor->pruned)
			continue;
		nh_mmu_look(scan->mmu, accessor->node, nh_region_start(region), depth, &seen);
		nh_pace_note_reading(policy, region, accessor, &seen);
		nh_tally_note_window(region, accessor, &seen.pages);
	}
	nh_pace_close_region(policy, region);
}

/* Read the slice's accessed bits, as quickly as possible. */
void nh_window_harvest(struct nh_scan *scan)
{
	struct nh_regions *regions = &scan->regions;
	struct nh_region *region;
	unsigned long key;

	lockdep_assert_held(&scan->mutex);
	for (key = scan->first; (region = nh_regions_next(regions, &key, scan->last)); key++) {
		harvest_region(scan, region);
		cond_resched();
	}
	nh_pace_end_window(&scan->policy, nh_mmu_nodes(scan->mmu),
			   !scan->first && scan->last == ULONG_MAX);
	scan->cursor = scan->first;
}
