// SPDX-License-Identifier: GPL-2.0
/* To the rest of mm, a process's replicas are one secondary MMU. */
#include "../base/kernels.h"
#include "accessed.h"
#include "check.h"
#include "hold.h"
#include "notifier.h"
#include "replica.h"
#include "zap.h"

static struct nh_mmu *mmu_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct nh_mmu, notifier);
}

/* Succeeds without sleeping if it must, so the OOM reaper is never held up. */
static int range_start(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct nh_mmu *mmu = mmu_of(notifier);
	unsigned long start = min(range->start, nh_user_end()) & PAGE_MASK;
	unsigned long end = PAGE_ALIGN(min(range->end, nh_user_end()));
	const struct nh_hold *hold = nh_hold_around(mmu, range->start, range->end);
	struct nh_zap zap;

	if (!hold)
		nh_gate_open(&mmu->gate, range, start, end, NH_CORE_PATIENCE_MS);
	if (nh_check_loses_invalidation(mmu))
		return 0;
	/* Our own moves are paid for by what they gain. */
	if (!(current->flags & PF_KTHREAD) && nh_mmu_pay_toll(mmu, 1))
		nh_mmu_overdrawn(mmu);
	mmu->ops->invalidate(mmu, start, end, range);
	if (!nh_mmu_is_running(mmu))
		return 0;
	nh_count(mmu->client, NUMAHOME_INVALIDATIONS, 1);

	nh_zap_begin(&zap, mmu, mmu_notifier_range_blockable(range));
	nh_nodes_for_each(node, hold ? hold->occupied : nh_mmu_nodes(mmu))
		nh_zap_node(&zap, node, start, end);
	nh_zap_finish(&zap);
	return 0;
}

static void range_end(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	struct nh_mmu *mmu = mmu_of(notifier);

	if (!nh_hold_around(mmu, range->start, range->end))
		nh_gate_close(&mmu->gate, range);
}

static bool young(struct nh_mmu *mmu, unsigned long start, unsigned long end, bool clear)
{
	bool found = false;

	nh_nodes_for_each(node, nh_mmu_nodes(mmu))
		found |= nh_accessed_young(mmu->replicas[node], start, end, clear);
	return found;
}

/* Serves clear_flush_young too. An entry that stays in a TLB goes when the next window opens. */
static NH_YOUNG_RESULT clear_young(struct mmu_notifier *notifier, struct mm_struct *mm,
				   unsigned long start, unsigned long end)
{
	return young(mmu_of(notifier), start, end, true);
}

static NH_YOUNG_RESULT test_young(struct mmu_notifier *notifier, struct mm_struct *mm,
				  unsigned long addr)
{
	return young(mmu_of(notifier), addr, addr + 1, false);
}

static void free_notifier(struct mmu_notifier *notifier)
{
	nh_client_put(mmu_of(notifier)->client);
}

const struct mmu_notifier_ops nh_notifier_ops = {
	.invalidate_range_start = range_start,
	.invalidate_range_end = range_end,
	.clear_flush_young = clear_young,
	.clear_young = clear_young,
	.test_young = test_young,
	.free_notifier = free_notifier,
};
