/* SPDX-License-Identifier: GPL-2.0 */
/* One node's page table, and its memory. fill.c puts entries in, and zap.c takes them out. */
#ifndef NUMAHOME_MMU_REPLICA_H
#define NUMAHOME_MMU_REPLICA_H

#include <linux/llist.h>

#include "mmu.h"
#include "walk.h"

/* A path from the root to a 4 KiB page takes four. */
#define NH_SPARE_TABLES	6

struct nh_replica {
	struct nh_mmu *mmu;
	int node;
	int memory_node;		/* the nearest that the process may use */
	atomic_long_t table_pages;

	raw_spinlock_t lock;		/* protects the root, the tables and the spares */
	int last_filler;		/* the CPU that filled last; under the lock too */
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

/*
 * A bit for each cache line of a table of pages that a fill may have written to. It spares the
 * scanner the rest. The replica's lock protects it, and unlinking the table ends it.
 */
static inline unsigned long *nh_table_lines(u64 *table)
{
	static_assert(NH_ENTRIES / NH_LINE_ENTRIES == BITS_PER_LONG);
	return &virt_to_page(table)->private;
}

struct nh_replica *nh_replica_create(struct nh_mmu *mmu, int node, int memory_node);
pgd_t *nh_replica_start(struct nh_replica *replica);
void nh_replica_stop(struct nh_replica *replica);
u64 nh_replica_table_bytes(struct nh_replica *replica);
bool nh_replica_is_bloated(struct nh_replica *replica);
u64 *nh_replica_alloc_table(struct nh_replica *replica, gfp_t gfp);
void nh_replica_free_tree(struct nh_replica *replica, u64 *table, int level, bool may_sleep);

#endif /* NUMAHOME_MMU_REPLICA_H */
