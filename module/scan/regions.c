// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "../base/charge.h"
#include "../mmu/zap.h"
#include "regions.h"

/* In the xarray, where a fill can read it without a lock. */
#define ZOOMED	XA_MARK_0

void nh_regions_init(struct nh_regions *regions, struct nh_mmu *mmu, struct mutex *mutex)
{
	regions->mmu = mmu;
	regions->mutex = mutex;
	xa_init_flags(&regions->by_key, XA_FLAGS_ACCOUNT);
}

void nh_regions_destroy(struct nh_regions *regions)
{
	WARN_ON_ONCE(regions->bytes);
	xa_destroy(&regions->by_key);
}

static void *allocate(struct nh_regions *regions, size_t size)
{
	void *memory;

	lockdep_assert_held(regions->mutex);
	if (!nh_mmu_may_take(regions->mmu, kmalloc_size_roundup(size)))
		return NULL;
	memory = kzalloc(size, nh_gfp());
	if (memory)
		regions->bytes += kmalloc_size_roundup(size);
	else
		nh_count(regions->mmu->client, NUMAHOME_ALLOC_FAILURES, 1);
	return memory;
}

static void release(struct nh_regions *regions, void *memory, size_t size)
{
	lockdep_assert_held(regions->mutex);
	if (memory)
		regions->bytes -= kmalloc_size_roundup(size);
	kfree(memory);
}

static struct nh_region *create(struct nh_regions *regions, struct nh_policy *policy,
				unsigned long key)
{
	struct nh_region *region = allocate(regions, sizeof(*region));

	if (!region)
		return NULL;
	region->key = key;
	nh_recall_region(policy, region);
	if (!xa_insert(&regions->by_key, key, region, nh_gfp())) {
		regions->count++;
		return region;
	}
	nh_count(regions->mmu->client, NUMAHOME_ALLOC_FAILURES, 1);
	release(regions, region, sizeof(*region));
	return NULL;
}

/* @node's replica has an entry for the region at @start. False if out of memory. */
bool nh_regions_note(struct nh_regions *regions, struct nh_policy *policy, unsigned long start,
		     int node)
{
	struct nh_region *region = xa_load(&regions->by_key, start / NH_REGION_SIZE);
	struct nh_accessor *accessor;

	region = region ?: create(regions, policy, start / NH_REGION_SIZE);
	if (!region)
		return false;
	if (!nh_region_is_in_use(region))
		xa_set_mark(&regions->by_key, region->key, NH_IN_USE);

	accessor = nh_region_accessor(region, node);
	if (accessor && accessor->pruned)
		nh_pace_readmit(policy, region, accessor);
	if (accessor)
		return true;

	accessor = allocate(regions, sizeof(*accessor));
	if (accessor)
		nh_pace_add_accessor(policy, region, accessor, node);
	return accessor;
}

static void free_history(struct nh_regions *regions, struct nh_accessor *accessor)
{
	release(regions, accessor->page_history, sizeof(*accessor->page_history));
	accessor->page_history = NULL;
}

static void free_accessor(struct nh_regions *regions, struct nh_accessor *accessor)
{
	free_history(regions, accessor);
	release(regions, accessor, sizeof(*accessor));
}

static void free_region(struct nh_regions *regions, struct nh_policy *policy,
			struct nh_region *region)
{
	struct nh_accessor *accessor, *next;

	nh_recall_forget_region(policy, region);
	xa_erase(&regions->by_key, region->key);
	regions->count--;
	for (accessor = region->accessors; accessor; accessor = next) {
		next = accessor->next;
		free_accessor(regions, accessor);
	}
	release(regions, region->outcomes, sizeof(*region->outcomes));
	release(regions, region, sizeof(*region));
}

/* Free what the policy has forgotten of @region, which may be all of it, or let it sleep. */
void nh_regions_tidy(struct nh_regions *regions, struct nh_policy *policy,
		     struct nh_region *region)
{
	bool was_zoomed = nh_region_is_zoomed(region);
	struct nh_accessor *accessor;

	while ((accessor = nh_recall_forget_accessor(policy, region)))
		free_accessor(regions, accessor);
	if (!region->accessors) {
		nh_regions_apply_zoom(regions, &region, was_zoomed);
		free_region(regions, policy, region);
	} else if (!nh_region_is_in_use(region)) {
		nh_recall_sleep(policy, region);
		xa_clear_mark(&regions->by_key, region->key, NH_IN_USE);
	}
}

void nh_regions_tidy_sleeping(struct nh_regions *regions, struct nh_policy *policy)
{
	struct nh_region *region;
	unsigned long key;

	xa_for_each(&regions->by_key, key, region) {
		if (!xa_get_mark(&regions->by_key, key, NH_IN_USE))
			nh_regions_tidy(regions, policy, region);
		cond_resched();
	}
}

void nh_regions_free_all(struct nh_regions *regions, struct nh_policy *policy)
{
	struct nh_region *region;
	unsigned long key;

	xa_for_each(&regions->by_key, key, region) {
		free_region(regions, policy, region);
		cond_resched();
	}
}

bool nh_regions_need_outcomes(struct nh_regions *regions, struct nh_region *region)
{
	region->outcomes = region->outcomes ?: allocate(regions, sizeof(*region->outcomes));
	return region->outcomes;
}

/* Give page histories to a tracked region, as far as memory allows, and take them from others. */
void nh_regions_fit_histories(struct nh_regions *regions, struct nh_region *region)
{
	nh_for_each_accessor(accessor, region) {
		if (!accessor->page_history && nh_region_is_tracked(region)) {
			accessor->page_history = allocate(regions, sizeof(*accessor->page_history));
			if (!accessor->page_history)
				return;
		} else if (accessor->page_history && !nh_region_is_tracked(region)) {
			free_history(regions, accessor);
		}
	}
}

/* Should a huge page here be mapped with 4 KiB entries? Safe in any context. */
bool nh_regions_zoomed_at(struct nh_regions *regions, unsigned long addr)
{
	return xa_get_mark(&regions->by_key, addr / NH_REGION_SIZE, ZOOMED);
}

/*
 * Zoom into or out of @changed, given in address order, as their states say. No TLB may hold
 * both sizes for one address, so fills are held off from the zap until after the flush.
 */
void nh_regions_apply_zoom(struct nh_regions *regions, struct nh_region **changed,
			   unsigned int count)
{
	struct nh_zap zap;
	unsigned int i;

	if (!count)
		return;
	nh_gate_open(&regions->mmu->gate, &zap, nh_region_start(changed[0]),
		     nh_region_start(changed[count - 1]) + NH_REGION_SIZE, NH_OWN_PATIENCE_MS);
	nh_zap_begin(&zap, regions->mmu, false);
	for (i = 0; i < count; i++) {
		struct nh_region *region = changed[i];
		unsigned long start = nh_region_start(region);

		if (nh_region_is_zoomed(region)) {
			xa_set_mark(&regions->by_key, region->key, ZOOMED);
			nh_count(regions->mmu->client, NUMAHOME_HUGE_ZOOMS, 1);
		} else {
			xa_clear_mark(&regions->by_key, region->key, ZOOMED);
		}
		nh_zap_range(&zap, start, start + NH_REGION_SIZE);
	}
	nh_zap_force_flush(&zap);
	nh_zap_finish(&zap);
	nh_gate_close(&regions->mmu->gate, &zap);
}
