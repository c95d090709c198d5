/* SPDX-License-Identifier: GPL-2.0 */
/* One node's page table, and its memory. fill.c puts entries in, and zap.c takes them out. */
#ifndef NUMAHOME_MMU_REPLICA_H
#define NUMAHOME_MMU_REPLICA_H

#include <linux/llist.h>

#include "mmu.h"
#include "walk.h"

/* A path from the root to a page takes up to four. */
#define NH_SPARE_TABLES	6

struct nh_replica {
	struct nh_mmu *mmu;
	int node;
	int memory_node;		/* the nearest that the process may use */
	atomic_long_t table_pages;

	raw_spinlock_t lock;		/* protects the root, the tables and the spares */
	int last_filler;		/* the CPU that filled last; under the lock too */
	unsigned int turns;		/* of real faults with the lock; also read without it */
	pgd_t *root;			/* an empty one, never written, while it is stopped */
	unsigned int nr_spares;
	u64 *spares[NH_SPARE_TABLES];

	atomic_t has_ordered;		/* more spares */
	struct llist_node order;
};

static inline bool nh_replica_is_stopped(const struct nh_replica *replica)
{
	lockdep_assert_held(&replica->lock);
	return replica->root == (pgd_t *)empty_zero_page;
}

static inline struct nh_cursor nh_replica_walk(const struct nh_replica *replica,
					       unsigned long addr, int level)
{
	lockdep_assert_held(&replica->lock);
	return nh_walk(replica->root, addr, level);
}

/* With 4 KiB pages, a span of a table is one cache line. */
#define NH_SPAN_ENTRIES	(NH_ENTRIES / BITS_PER_LONG)

/*
 * A bit for each span of a table of pages that a fill may have written to. It spares the scanner
 * the rest. The replica's lock protects it, and unlinking the table ends it.
 */
static inline unsigned long *nh_table_spans(const u64 *table)
{
	return &virt_to_page(table)->private;
}

/* The spans that the entries from @first up to @end lie in. */
static inline unsigned long nh_spans(unsigned int first, unsigned int end)
{
	return GENMASK((end - 1) / NH_SPAN_ENTRIES, first / NH_SPAN_ENTRIES);
}

/* Where the region of @addr begins in its table of pages. */
static inline unsigned int nh_region_index(unsigned long addr)
{
	return round_down(nh_level_index(NH_LEVEL_PAGE, addr), NH_REGION_PAGES);
}

/* Those spans of @table that belong to the region of @addr and have been filled. */
static inline unsigned long nh_region_spans(const u64 *table, unsigned long addr)
{
	unsigned int first = nh_region_index(addr);

	return *nh_table_spans(table) & nh_spans(first, first + NH_REGION_PAGES);
}

struct nh_replica *nh_replica_create(struct nh_mmu *mmu, int node, int memory_node);
pgd_t *nh_replica_start(struct nh_replica *replica);
void nh_replica_stop(struct nh_replica *replica);
u64 nh_replica_table_bytes(struct nh_replica *replica);
bool nh_replica_is_bloated(struct nh_replica *replica);
u64 *nh_replica_alloc_table(struct nh_replica *replica, gfp_t gfp);
void nh_replica_free_tree(struct nh_replica *replica, u64 *table, int level, bool may_sleep);

#endif /* NUMAHOME_MMU_REPLICA_H */
