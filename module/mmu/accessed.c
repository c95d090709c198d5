// SPDX-License-Identifier: GPL-2.0
#include "accessed.h"
#include "replica.h"

static bool leaf_young(u64 *slot, bool clear)
{
	u64 entry = READ_ONCE(*slot);

	if (!nh_present(entry) || !(entry & (NH_ACCESSED | NH_YOUNG)))
		return false;
	if (clear)
		WRITE_ONCE(*slot, entry & ~(NH_ACCESSED | NH_YOUNG));
	return true;
}

/* Has the range been accessed since reclaim last asked? */
bool nh_accessed_young(struct nh_replica *replica, unsigned long start, unsigned long end,
		       bool clear)
{
	bool young = false;

	end = min(end, nh_user_end());
	while (start < end) {
		struct nh_cursor at;
		unsigned int i;

		guard(raw_spinlock_irqsave)(&replica->lock);
		at = nh_replica_walk(replica, start, NH_LEVEL_PAGE);
		if (at.level == NH_LEVEL_PAGE && (at.entry & NH_ZOOMED)) {
			/* The core asks about a huge page by its first address. */
			at.slot -= nh_level_index(NH_LEVEL_PAGE, start);
			for (i = 0; i < NH_ENTRIES; i++)
				young |= leaf_young(at.slot + i, clear);
			at.level = NH_LEVEL_HUGE;
		} else {
			young |= leaf_young(at.slot, clear);
		}
		start = nh_entry_end(at.level, start);
	}
	return young;
}

/* For @count entries from @at, which map @addr onwards. */
static void hand_over_entries(struct nh_replica *replica, struct nh_cursor at, unsigned long addr,
			      unsigned int count, bool forget)
{
	unsigned int first = nh_level_index(at.level, addr);
	struct nh_cursor primary = {};
	u64 *table = at.slot - first;

	lockdep_assert_held(&replica->lock);
	nh_for_each_entry(i, table, first, first + count, NH_ACCESSED | NH_YOUNG) {
		u64 *slot, leaf;

		if (!leaf_young(table + i, forget))
			continue;
		if (!primary.slot)
			primary = nh_walk(nh_mmu_mm(replica->mmu)->pgd, addr, NH_LEVEL_PAGE);
		slot = primary.level == NH_LEVEL_PAGE ? primary.slot + i - first : primary.slot;
		leaf = READ_ONCE(*slot);
		if (nh_present(leaf))
			nh_primary_touch(slot, &leaf, 0);
		/* A huge page has only the one bit. */
		if (primary.level != NH_LEVEL_PAGE && !forget)
			return;
	}
}

/* Returns where to go on. */
static unsigned long hand_over_region(struct nh_replica *replica, unsigned long addr,
				      unsigned long end, bool forget)
{
	struct nh_cursor at;

	guard(raw_spinlock_irqsave)(&replica->lock);
	at = nh_replica_walk(replica, addr, NH_LEVEL_PAGE);
	if (at.level == NH_LEVEL_PAGE) {
		end = min(end, nh_entry_end(NH_LEVEL_HUGE, addr));
		hand_over_entries(replica, at, addr, PHYS_PFN(end - addr), forget);
		return end;
	}
	if (!nh_present(at.entry))
		return nh_skip_empty(at, addr, end);
	hand_over_entries(replica, at, addr, 1, forget);
	return nh_entry_end(at.level, addr);
}

/* Give the primary the accesses that it has not seen, before they are lost or looked for. */
void nh_accessed_hand_over(struct nh_replica *replica, unsigned long start, unsigned long end,
			   unsigned int flags)
{
	while (start < end) {
		start = hand_over_region(replica, start, end, flags & NH_FORGET);
		if ((flags & NH_MAY_SLEEP) && start < end)
			cond_resched();
	}
}

void nh_mmu_hand_over(struct nh_mmu *mmu, unsigned long start, unsigned long end, bool forget)
{
	nh_nodes_for_each(node, nh_mmu_nodes(mmu))
		nh_accessed_hand_over(mmu->replicas[node], start, end, forget ? NH_FORGET : 0);
}

/* Has a node whose memory is not @memory_node used the page since this was last asked? */
bool nh_mmu_used_elsewhere(struct nh_mmu *mmu, unsigned long addr, int memory_node)
{
	bool used = false;

	nh_nodes_for_each(node, nh_mmu_nodes(mmu)) {
		if (READ_ONCE(mmu->replicas[node]->memory_node) != memory_node)
			used |= nh_accessed_young(mmu->replicas[node], addr, addr + 1, true);
	}
	return used;
}
