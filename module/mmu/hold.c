// SPDX-License-Identifier: GPL-2.0
/*
 * The core announces each page of a batch by itself. While the whole region is open in the gate,
 * a replica that has nothing there cannot get anything. So those announcements need neither the
 * gate's lock nor that replica's, and a move costs no more on a machine with more nodes.
 */
#include "../base/worker.h"
#include "hold.h"
#include "replica.h"

/* Each is its own kthread's, and nobody else looks at it. */
static struct nh_hold holds[NH_MAX_WORKERS];

static bool is_occupied(struct nh_replica *replica, unsigned long start)
{
	guard(raw_spinlock_irqsave)(&replica->lock);
	return nh_present(nh_replica_walk(replica, start, NH_LEVEL_HUGE).entry);
}

/* For a kthread of ours. The region's accessors wait until nh_hold_end(). */
void nh_hold_begin(struct nh_mmu *mmu, unsigned long start)
{
	struct nh_hold *hold = &holds[nh_worker_current()];
	struct nh_nodes occupied = {};

	WARN_ON_ONCE(hold->mmu);
	nh_gate_open(&mmu->gate, hold, start, start + NH_REGION_SIZE, NH_OWN_PATIENCE_MS);
	nh_nodes_for_each(node, nh_mmu_nodes(mmu)) {
		if (is_occupied(mmu->replicas[node], start))
			nh_nodes_add(&occupied, node);
	}
	*hold = (struct nh_hold){ mmu, start, occupied };
}

void nh_hold_end(void)
{
	struct nh_hold *hold = &holds[nh_worker_current()];

	nh_gate_close(&hold->mmu->gate, hold);
	hold->mmu = NULL;
}

/* The caller's own hold on the range, or NULL. */
const struct nh_hold *nh_hold_around(struct nh_mmu *mmu, unsigned long start, unsigned long end)
{
	int id = nh_worker_current();
	const struct nh_hold *hold;

	if (id < 0)
		return NULL;
	hold = &holds[id];
	if (hold->mmu != mmu || start < hold->start || end > hold->start + NH_REGION_SIZE)
		return NULL;
	return hold;
}
