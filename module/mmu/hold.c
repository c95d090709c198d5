// SPDX-License-Identifier: GPL-2.0
/*
 * The core announces each page of a batch by itself. While those pages are open in the gate, a
 * replica that has none of them cannot get any. So the announcements need neither the gate's lock
 * nor that replica's, and a move costs no more on a machine with more nodes.
 */
#include "../base/worker.h"
#include "hold.h"
#include "replica.h"

/* Each is its own kthread's. Others read only the pages, under the gate's lock. */
static struct nh_hold holds[NH_MAX_WORKERS];

static bool is_occupied(struct nh_replica *replica, unsigned long start)
{
	guard(raw_spinlock_irqsave)(&replica->lock);
	return nh_present(nh_replica_walk(replica, start, NH_LEVEL_HUGE).entry);
}

/* For a kthread of ours. Who misses on one of @pages waits until nh_hold_end(). */
void nh_hold_begin(struct nh_mmu *mmu, unsigned long start, const struct nh_pages *pages)
{
	struct nh_hold *hold = &holds[nh_worker_current()];

	WARN_ON_ONCE(hold->mmu);
	*hold = (struct nh_hold){ .mmu = mmu, .start = start, .pages = *pages };
	nh_gate_open_pages(&mmu->gate, start, &hold->pages, NH_OWN_PATIENCE_MS);
	nh_nodes_for_each(node, nh_mmu_nodes(mmu)) {
		if (is_occupied(mmu->replicas[node], start))
			nh_nodes_add(&hold->occupied, node);
	}
}

void nh_hold_end(void)
{
	struct nh_hold *hold = &holds[nh_worker_current()];

	nh_gate_close(&hold->mmu->gate, &hold->pages);
	hold->mmu = NULL;
}

static bool has_all(const struct nh_hold *hold, unsigned long start, unsigned long end)
{
	unsigned long first = PFN_DOWN(start - hold->start), limit = PFN_UP(end - hold->start);

	return start >= hold->start && end <= hold->start + NH_REGION_SIZE &&
	       find_next_zero_bit(hold->pages.chunk, limit, first) >= limit;
}

/* The caller's own hold on all of the range, or NULL. A large folio can reach beyond it. */
const struct nh_hold *nh_hold_around(struct nh_mmu *mmu, unsigned long start, unsigned long end)
{
	int id = nh_worker_current();

	if (id < 0 || holds[id].mmu != mmu || !has_all(&holds[id], start, end))
		return NULL;
	return &holds[id];
}
