// SPDX-License-Identifier: GPL-2.0
/* The memory of replicas. fill.c puts entries into them, and zap.c takes them out. */
#include <linux/slab.h>

#include "migrate.h"
#include "replica.h"
#include "worker.h"

#define ROOT_PAGES	(IS_ENABLED(CONFIG_MITIGATION_PAGE_TABLE_ISOLATION) ? 2 : 1)

static void account(struct nh_replica *replica, long pages)
{
	atomic_long_add(pages, &replica->table_pages);
	nh_count(replica->process,
		 pages > 0 ? NUMAHOME_TABLE_ALLOCATED_BYTES : NUMAHOME_TABLE_FREED_BYTES,
		 abs(pages) * PAGE_SIZE);
}

u64 nh_replica_table_bytes(struct nh_replica *replica)
{
	return atomic_long_read(&replica->table_pages) * PAGE_SIZE;
}

static struct nh_replica *create(struct nh_process *process, int node)
{
	int memory_node = nh_scan_memory_node(process, node);
	struct nh_replica *replica = kzalloc_node(sizeof(*replica), nh_gfp(), memory_node);

	if (!replica)
		return NULL;
	replica->root = numahome_root_alloc(process->state.mm, memory_node, nh_gfp());
	if (!replica->root) {
		kfree(replica);
		return NULL;
	}
	replica->process = process;
	replica->node = node;
	replica->memory_node = memory_node;
	raw_spin_lock_init(&replica->lock);
	kthread_init_delayed_work(&replica->scan_work, nh_scan_work);
	kthread_init_delayed_work(&replica->move_work, nh_migrate_work);
	INIT_LIST_HEAD(&replica->moves);
	account(replica, ROOT_PAGES);
	return replica;
}

/*
 * Give those of @nodes that have none a replica. Called before the process is
 * attached, and then by its scanner; numahome_reload_roots() makes CPUs use them.
 * Returns true if any was added.
 */
bool nh_replicas_add(struct nh_process *process, u64 nodes)
{
	u64 before = process->replica_nodes;

	nh_for_each_node(node, nodes & nh_worker_nodes() & ~before) {
		struct nh_replica *replica = create(process, node);

		if (!replica) {
			nh_count(process, NUMAHOME_ALLOC_FAILURES, 1);
			continue;
		}
		process->replicas[node] = replica;

		/* An invalidation either sees this replica, or is seen by its first fill. */
		scoped_guard(raw_spinlock_irqsave, &process->gate.lock) {
			/* Pairs with nh_replica_nodes(). */
			smp_store_release(&process->replica_nodes,
					  process->replica_nodes | BIT_ULL(node));
		}
		/* A CPU that loads the root finds the replica when it misses. */
		smp_store_release(&process->roots[node], replica->root);
	}
	return process->replica_nodes != before;
}

/* Send every CPU back to the primary table. The scanner has stopped. */
void nh_replicas_withdraw(struct nh_process *process)
{
	nh_for_each_node(node, process->replica_nodes)
		WRITE_ONCE(process->roots[node], NULL);
	numahome_reload_roots(process->state.mm);
}

static void free_table(struct nh_replica *replica, u64 *table)
{
	free_page((unsigned long)table);
	account(replica, -1);
}

static void free_children(struct nh_replica *replica, u64 *table, int level, unsigned int entries,
			  bool may_sleep)
{
	unsigned int i;

	for (i = 0; level > NH_LEVEL_PAGE && i < entries; i++) {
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

void nh_replicas_destroy(struct nh_process *process)
{
	nh_for_each_node(node, process->replica_nodes) {
		struct nh_replica *replica = process->replicas[node];

		free_children(replica, (u64 *)replica->root, nh_top_level(), NH_ENTRIES / 2, true);
		while (replica->nr_spares)
			free_table(replica, replica->spares[--replica->nr_spares]);
		numahome_root_free(replica->root);
		account(replica, -ROOT_PAGES);
		kfree(replica);
	}
}

/*
 * A small munmap() leaves tables behind until the scanner finds them idle. They count
 * towards no OOM score, so a replica may not grow far beyond what it could need.
 */
bool nh_replica_is_bloated(struct nh_replica *replica)
{
	struct mm_struct *mm = replica->process->state.mm;
	unsigned long zoomable = get_mm_rss(mm);

#ifdef CONFIG_HUGETLB_PAGE
	zoomable += atomic_long_read(&mm->hugetlb_usage);
#endif
	return nh_replica_table_bytes(replica) >
	       mm_pgtables_bytes(mm) + zoomable * sizeof(u64) + SZ_2M;
}

/* An empty table, which is not linked anywhere yet. May sleep. */
u64 *nh_replica_alloc_table(struct nh_replica *replica)
{
	struct page *page = alloc_pages_node(READ_ONCE(replica->memory_node),
					     nh_gfp() | __GFP_ZERO, 0);

	if (!page) {
		nh_count(replica->process, NUMAHOME_ALLOC_FAILURES, 1);
		return NULL;
	}
	account(replica, 1);
	return page_address(page);
}
