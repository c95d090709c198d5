// SPDX-License-Identifier: GPL-2.0
/* Finding the regions that each node has begun to use, and freeing tables that are left empty. */
#include "replica.h"
#include "zap.h"

/*
 * Find the first gigabyte from @addr on that has a table, and set in @regions the
 * entries that are present in it. Returns its address, or ULONG_MAX.
 */
static unsigned long next_gigabyte(struct nh_replica *replica, unsigned long addr,
				   unsigned long *regions)
{
	while (addr < nh_user_end()) {
		struct nh_cursor at;

		guard(raw_spinlock_irqsave)(&replica->lock);
		at = nh_replica_walk(replica, addr, NH_LEVEL_GIGABYTE);
		if (nh_is_table(at.entry, at.level)) {
			bitmap_zero(regions, NH_ENTRIES);
			nh_for_each_entry(i, nh_table_of(at.entry), 0, NH_ENTRIES, NH_PRESENT)
				__set_bit(i, regions);
			return addr;
		}
		addr = nh_skip_empty(at, addr, nh_user_end());
	}
	return ULONG_MAX;
}

static void unlink_empty_tables(struct nh_replica *replica, struct nh_zap *zap)
{
	const unsigned long gigabyte = nh_level_size(NH_LEVEL_GIGABYTE);
	DECLARE_BITMAP(present, NH_ENTRIES);
	unsigned long addr = 0;

	while ((addr = next_gigabyte(replica, addr, present)) != ULONG_MAX) {
		if (bitmap_empty(present, NH_ENTRIES))
			nh_zap_node(zap, replica->node, addr, addr + gigabyte);
		addr += gigabyte;
		cond_resched();
	}
}

static bool note_regions(struct nh_replica *replica,
			 bool (*note)(void *arg, unsigned long start, int node), void *arg)
{
	DECLARE_BITMAP(present, NH_ENTRIES);
	unsigned long addr = 0;
	unsigned int i;

	while ((addr = next_gigabyte(replica, addr, present)) != ULONG_MAX) {
		for_each_set_bit(i, present, NH_ENTRIES) {
			if (!note(arg, addr + i * NH_REGION_SIZE, replica->node))
				return false;
		}
		addr += nh_level_size(NH_LEVEL_GIGABYTE);
		cond_resched();
	}
	return true;
}

/* If any are new, call @note for each node's regions. If it fails, they stay new. May sleep. */
void nh_mmu_discover(struct nh_mmu *mmu, bool (*note)(void *arg, unsigned long start, int node),
		     void *arg)
{
	struct nh_zap zap;

	if (!atomic_xchg(&mmu->new_regions, 0))
		return;
	/* One flush serves all nodes. It comes before @note, as invalidations flush until then. */
	nh_zap_begin(&zap, mmu, true);
	nh_nodes_for_each(node, nh_mmu_nodes(mmu))
		unlink_empty_tables(mmu->replicas[node], &zap);
	nh_zap_finish(&zap);

	nh_nodes_for_each(node, nh_mmu_nodes(mmu)) {
		if (!note_regions(mmu->replicas[node], note, arg))
			atomic_inc(&mmu->new_regions);
	}
}
