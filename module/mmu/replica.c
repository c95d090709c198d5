// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "../base/bounds.h"
#include "../base/charge.h"
#include "replica.h"

static void account(struct nh_replica *replica, long pages)
{
	atomic_long_add(pages, &replica->table_pages);
	nh_count(replica->mmu->client,
		 pages > 0 ? NUMAHOME_TABLE_ALLOCATED_BYTES : NUMAHOME_TABLE_FREED_BYTES,
		 abs(pages) * PAGE_SIZE);
}

u64 nh_replica_table_bytes(struct nh_replica *replica)
{
	return atomic_long_read(&replica->table_pages) * PAGE_SIZE;
}

/* A node that is short of memory would soon ask for the tables back. */
static int table_nid(struct nh_replica *replica)
{
	return nh_charge_roomy_nid(READ_ONCE(replica->memory_node),
				   READ_ONCE(replica->mmu->memory_nodes));
}

static void note_allocation(struct nh_replica *replica, void *table, long pages)
{
	int nid = page_to_nid(virt_to_page(table));

	if (!node_isset(nid, replica->mmu->table_nids))
		node_set(nid, replica->mmu->table_nids);
	account(replica, pages);
}

static void free_table(struct nh_replica *replica, u64 *table)
{
	set_page_private(virt_to_page(table), 0);
	free_page((unsigned long)table);
	account(replica, -1);
}

static void free_children(struct nh_replica *replica, u64 *table, int level, unsigned int entries,
			  bool may_sleep)
{
	if (level == NH_LEVEL_PAGE)
		return;
	nh_for_each_entry(i, table, 0, entries, NH_PRESENT) {
		if (nh_is_table(table[i], level))
			nh_replica_free_tree(replica, nh_table_of(table[i]), level - 1, may_sleep);
	}
}

/* Free @table, whose entries are of @level, and all below it. No CPU can reach them. */
void nh_replica_free_tree(struct nh_replica *replica, u64 *table, int level, bool may_sleep)
{
	free_children(replica, table, level, NH_ENTRIES, may_sleep);
	if (may_sleep)
		cond_resched();
	free_table(replica, table);
}

/* A replica that is stopped. */
struct nh_replica *nh_replica_create(struct nh_mmu *mmu, int node, int memory_node)
{
	struct nh_replica *replica;

	replica = kzalloc_node(sizeof(*replica), NH_GFP_RECORD, nh_nid(memory_node));
	if (!replica)
		return NULL;
	replica->mmu = mmu;
	replica->root = (pgd_t *)empty_zero_page;
	replica->node = node;
	replica->memory_node = memory_node;
	raw_spin_lock_init(&replica->lock);
	return replica;
}

/* Returns the new root, or NULL. */
pgd_t *nh_replica_start(struct nh_replica *replica)
{
	pgd_t *root = NULL;

	if (nh_mmu_may_take(replica->mmu, NH_ROOT_PAGES * PAGE_SIZE))
		root = numahome_root_alloc(nh_mmu_mm(replica->mmu), table_nid(replica), nh_gfp());
	if (!root)
		return NULL;
	note_allocation(replica, root, NH_ROOT_PAGES);
	guard(raw_spinlock_irqsave)(&replica->lock);
	replica->root = root;
	return root;
}

/* No CPU has the root loaded. May sleep. */
void nh_replica_stop(struct nh_replica *replica)
{
	u64 *spares[NH_SPARE_TABLES];
	unsigned int nr_spares;
	pgd_t *root;

	scoped_guard(raw_spinlock_irqsave, &replica->lock) {
		root = replica->root;
		replica->root = (pgd_t *)empty_zero_page;
		nr_spares = replica->nr_spares;
		replica->nr_spares = 0;
		memcpy(spares, replica->spares, sizeof(spares));
	}
	free_children(replica, (u64 *)root, nh_top_level(), NH_USER_ROOT_ENTRIES, true);
	while (nr_spares)
		free_table(replica, spares[--nr_spares]);
	numahome_root_free(root);
	account(replica, -NH_ROOT_PAGES);
}

/*
 * A small munmap() leaves tables behind until the scanner finds them idle. They count
 * towards no OOM score, so a replica may not grow far beyond what it could need.
 */
bool nh_replica_is_bloated(struct nh_replica *replica)
{
	struct mm_struct *mm = nh_mmu_mm(replica->mmu);
	struct nh_resident resident = nh_bounds_resident(mm);
	u64 zoomable = resident.anon + resident.other;

	return nh_replica_table_bytes(replica) >
	       mm_pgtables_bytes(mm) + zoomable * sizeof(u64) + SZ_2M;
}

/* An empty table, which is not linked anywhere yet. May sleep. */
u64 *nh_replica_alloc_table(struct nh_replica *replica, gfp_t gfp)
{
	struct page *page;

	if (!nh_mmu_may_take(replica->mmu, PAGE_SIZE))
		return NULL;
	page = alloc_pages_node(table_nid(replica), gfp | __GFP_ZERO, 0);
	if (!page) {
		nh_count(replica->mmu->client, NUMAHOME_ALLOC_FAILURES, 1);
		return NULL;
	}
	note_allocation(replica, page_address(page), 1);
	return page_address(page);
}
