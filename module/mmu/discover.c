// SPDX-License-Identifier: GPL-2.0
/* Finding the regions that each node has begun to use, and freeing tables that are left empty. */
#include "replica.h"
#include "zap.h"

/*
 * Find the first table of huge entries from @addr on, and set in @present the
 * entries that it has. Returns the address where it begins, or ULONG_MAX.
 */
static unsigned long next_directory(struct nh_replica *replica, unsigned long addr,
				    unsigned long *present)
{
	while (addr < nh_user_end()) {
		struct nh_cursor at;

		guard(raw_spinlock_irqsave)(&replica->lock);
		at = nh_replica_walk(replica, addr, NH_LEVEL_DIRECTORY);
		if (nh_is_table(at.entry, at.level)) {
			bitmap_zero(present, NH_ENTRIES);
			nh_for_each_entry(i, nh_table_of(at.entry), 0, NH_ENTRIES, NH_PRESENT)
				__set_bit(i, present);
			return addr;
		}
		addr = nh_skip_empty(at, addr, nh_user_end());
	}
	return ULONG_MAX;
}

static void unlink_empty_tables(struct nh_replica *replica, struct nh_zap *zap)
{
	const unsigned long size = nh_level_size(NH_LEVEL_DIRECTORY);
	DECLARE_BITMAP(present, NH_ENTRIES);
	unsigned long addr = 0;

	while ((addr = next_directory(replica, addr, present)) != ULONG_MAX) {
		if (bitmap_empty(present, NH_ENTRIES))
			nh_zap_node(zap, replica->node, addr, addr + size);
		addr += size;
		cond_resched();
	}
}

/* For the region at @start, whose huge entry was present a moment ago. */
static bool is_filled(struct nh_replica *replica, unsigned long start)
{
	struct nh_cursor at;

	if (NH_REGIONS_PER_TABLE == 1)
		return true;
	guard(raw_spinlock_irqsave)(&replica->lock);
	at = nh_replica_walk(replica, start, NH_LEVEL_HUGE);
	return nh_is_table(at.entry, at.level) && nh_region_spans(nh_table_of(at.entry), start);
}

static bool note_regions(struct nh_replica *replica,
			 bool (*note)(void *arg, unsigned long start, int node), void *arg)
{
	DECLARE_BITMAP(present, NH_ENTRIES);
	unsigned long addr = 0;
	unsigned int i;

	while ((addr = next_directory(replica, addr, present)) != ULONG_MAX) {
		for_each_set_bit(i, present, NH_ENTRIES) {
			unsigned long start = addr + i * nh_level_size(NH_LEVEL_HUGE);

			for (int left = NH_REGIONS_PER_TABLE; left--; start += NH_REGION_SIZE) {
				if (is_filled(replica, start) && !note(arg, start, replica->node))
					return false;
			}
		}
		addr += nh_level_size(NH_LEVEL_DIRECTORY);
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
