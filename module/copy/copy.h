/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Per-node copies of read-mostly pages. The copies of one region form a set, which does not
 * change once it is ready and is dropped whole. The first write to a table thus costs one
 * flush for each region.
 */
#ifndef NUMAHOME_COPY_COPY_H
#define NUMAHOME_COPY_COPY_H

#include <linux/xarray.h>

#include "../base/bounds.h"
#include "../mmu/mmu.h"
#include "../policy/action.h"
#include "../policy/params.h"

/* In place of a copy_dropped counter: the job has no use for the memory, and has lost nothing. */
#define NH_COPY_FREED	NUMAHOME_NR_COUNTERS

struct nh_copies {
	struct nh_mmu *mmu;
	bool used;			/* some set has existed */
	struct list_head link;		/* on the shrinker's list, once used */
	struct mem_cgroup *memcg;	/* that is charged; the scanner's to change */
	unsigned long pressed_at;	/* when reclaim last took some */
	atomic_long_t promised;		/* pages that are reserved, and not yet charged */
	/* Held while evicted copies are on their way out, so that others can wait for the room. */
	struct mutex evicting;

	/* The xarray's lock protects these, and all sets. */
	struct xarray sets;		/* by address / NH_REGION_SIZE */
	struct list_head by_heat[NH_HEATS];
	unsigned long pages[NH_MAX_NODES];
	unsigned long borrowed[NH_MAX_NODES];	/* of those */
};

/* sets.c */
void nh_copies_init(struct nh_copies *copies, struct nh_mmu *mmu);
struct page **nh_copy_find(struct nh_copies *copies, int node, unsigned long addr);
u64 nh_copy_bytes(struct nh_copies *copies, int node);
bool nh_copy_has_any(struct nh_copies *copies, struct nh_nodes nodes);
u64 nh_copy_own_bytes(struct nh_copies *copies, int node);
struct nh_nodes nh_copy_describe(struct nh_copies *copies, unsigned long start,
				 struct nh_pages *pages);
bool nh_copy_reheat(struct nh_copies *copies, unsigned long start, unsigned int heat);
void nh_copy_invalidate(struct nh_copies *copies, unsigned long start, unsigned long end,
			const struct mmu_notifier_range *range);
bool nh_copy_drop(struct nh_copies *copies, unsigned long start, unsigned long end,
		  enum numahome_counter reason);
void nh_copy_drop_region(struct nh_copies *copies, unsigned long start);
bool nh_copy_is_shared(struct page *page);
bool nh_copy_drop_poisoned(struct page *page);

/* make.c */
extern bool nh_copy_everything;
bool nh_copies_everything(const struct nh_copies *copies);
unsigned long nh_copy_make(struct nh_copies *copies, const struct nh_action *action,
			   unsigned int heat, struct numahome_batch *batch);

/* room.c */
void nh_copy_yield(struct nh_copies *copies);
void nh_copy_trim(struct nh_copies *copies, const struct nh_bounds *bounds);
unsigned long nh_copy_give_way(struct nh_copies *copies, struct nh_nodes nodes,
			       unsigned long pages);
void nh_copies_destroy(struct nh_copies *copies);
int nh_copy_room_init(void);
void nh_copy_room_exit(void);

#endif /* NUMAHOME_COPY_COPY_H */
