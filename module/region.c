// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "region.h"
#include "replica.h"
#include "zap.h"

/* In scan.regions, where a fill can read it without a lock. */
#define ZOOMED	XA_MARK_0

static void *allocate(struct nh_process *process, size_t size)
{
	void *memory = kzalloc(size, nh_gfp());

	if (memory)
		process->scan.history_bytes += kmalloc_size_roundup(size);
	else
		nh_count(process, NUMAHOME_ALLOC_FAILURES, 1);
	return memory;
}

static void release(struct nh_process *process, void *memory, size_t size)
{
	if (memory)
		process->scan.history_bytes -= kmalloc_size_roundup(size);
	kfree(memory);
}

static struct nh_region *create(struct nh_process *process, unsigned long start)
{
	struct nh_region *region = allocate(process, sizeof(*region));

	if (!region)
		return NULL;
	region->start = start;
	INIT_LIST_HEAD(&region->users);
	region->quiet_user = NUMA_NO_NODE;
	region->verdict = NH_UNSURE;

	if (!xa_insert(&process->scan.regions, start / NH_REGION_SIZE, region, nh_gfp()))
		return region;
	nh_count(process, NUMAHOME_ALLOC_FAILURES, 1);
	release(process, region, sizeof(*region));
	return NULL;
}

/* @node's replica has an entry for the region at @start. False if out of memory. */
bool nh_region_note(struct nh_process *process, unsigned long start, int node, bool *is_new)
{
	struct nh_region *region = xa_load(&process->scan.regions, start / NH_REGION_SIZE);
	struct nh_usage *usage;

	*is_new = false;
	region = region ?: create(process, start);
	if (!region)
		return false;
	list_for_each_entry(usage, &region->users, link) {
		if (usage->node == node)
			return true;
	}

	usage = allocate(process, sizeof(*usage));
	if (!usage)
		return false;
	usage->node = node;
	usage->used_at = jiffies;
	list_add(&usage->link, &region->users);
	region->quiet_user = NUMA_NO_NODE;
	*is_new = true;
	return true;
}

void nh_region_forget_user(struct nh_process *process, struct nh_usage *usage)
{
	list_del(&usage->link);
	release(process, usage->page_history, sizeof(*usage->page_history));
	release(process, usage, sizeof(*usage));
}

void nh_region_free(struct nh_process *process, struct nh_region *region)
{
	struct nh_usage *usage, *next;

	xa_erase(&process->scan.regions, region->start / NH_REGION_SIZE);
	list_for_each_entry_safe(usage, next, &region->users, link)
		nh_region_forget_user(process, usage);
	release(process, region->marks, sizeof(*region->marks));
	release(process, region, sizeof(*region));
}

bool nh_region_need_marks(struct nh_process *process, struct nh_region *region)
{
	region->marks = region->marks ?: allocate(process, sizeof(*region->marks));
	return region->marks;
}

/* Make sure that every user has page histories. */
bool nh_region_track(struct nh_process *process, struct nh_region *region)
{
	struct nh_usage *usage;

	region->tracked = true;
	list_for_each_entry(usage, &region->users, link) {
		if (!usage->page_history)
			usage->page_history = allocate(process, sizeof(*usage->page_history));
		if (!usage->page_history)
			return false;
	}
	return true;
}

void nh_region_untrack(struct nh_process *process, struct nh_region *region)
{
	struct nh_usage *usage;

	list_for_each_entry(usage, &region->users, link) {
		release(process, usage->page_history, sizeof(*usage->page_history));
		usage->page_history = NULL;
	}
	region->tracked = false;
	region->tracked_windows = 0;
}

/* Should a huge page here be mapped with 4 KiB entries? Safe in any context. */
bool nh_region_is_zoomed(struct nh_process *process, unsigned long addr)
{
	return xa_get_mark(&process->scan.regions, addr / NH_REGION_SIZE, ZOOMED);
}

/*
 * Zoom into or out of @regions, given in address order, as they want. No TLB may hold
 * both sizes for one address, so fills are held off from the zap until after the flush.
 */
void nh_regions_apply_zoom(struct nh_process *process, struct nh_region **regions,
			   unsigned int count)
{
	struct nh_zap zap;
	unsigned int i;

	if (!count)
		return;
	nh_gate_open(&process->gate, &zap, regions[0]->start,
		     regions[count - 1]->start + NH_REGION_SIZE, NH_OWN_PATIENCE_MS);
	nh_zap_begin(&zap, process, false);
	for (i = 0; i < count; i++) {
		struct nh_region *region = regions[i];
		unsigned long index = region->start / NH_REGION_SIZE;

		region->zoomed = region->wants_zoom;
		if (region->zoomed) {
			xa_set_mark(&process->scan.regions, index, ZOOMED);
			nh_count(process, NUMAHOME_HUGE_ZOOMS, 1);
		} else {
			xa_clear_mark(&process->scan.regions, index, ZOOMED);
		}
		nh_zap_range(&zap, region->start, region->start + NH_REGION_SIZE);
	}
	nh_zap_force_flush(&zap);
	nh_zap_finish(&zap);
	nh_gate_close(&process->gate, &zap);
}

void nh_backoff_strike(struct nh_backoff *backoff, unsigned int first_ms, unsigned int max_ms)
{
	unsigned int ms = min(first_ms << backoff->strikes, max_ms);

	backoff->until = jiffies + msecs_to_jiffies(ms);
	backoff->strikes += ms < max_ms;
	backoff->failed = false;
}

bool nh_backoff_holds(const struct nh_backoff *backoff)
{
	return backoff->strikes && time_before(jiffies, backoff->until);
}
