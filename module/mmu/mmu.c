// SPDX-License-Identifier: GPL-2.0
/* Attaching the replicas to an mm, and starting and stopping them. */
#include <linux/slab.h>

#include "../base/charge.h"
#include "../base/worker.h"
#include "accessed.h"
#include "fallback.h"
#include "notifier.h"
#include "replica.h"
#include "spares.h"

/* The paths to the program, to its libraries and to a stack, and the spares. */
#define LEAST_TABLES	(NH_REGIONS_PER_TABLE == 1 ? 12 : 8)

/* Why this machine cannot have replicas, or NULL. */
const char *nh_mmu_obstacle(void)
{
	if (nh_numbering_omits_cpus())
		return "more than " __stringify(NH_MAX_NODES) " nodes have CPUs";
	return numahome_roots_unsupported();
}

/* False if out of memory. Even then, nh_mmu_destroy() must follow. */
bool nh_mmu_init(struct nh_mmu *mmu, struct nh_client *client, const struct nh_mmu_ops *ops)
{
	mmu->client = client;
	mmu->ops = ops;
	mmu->toll_limit = LONG_MAX;
	mmu->notifier.ops = &nh_notifier_ops;
	mmu->roots = kcalloc(nr_node_ids, sizeof(*mmu->roots), NH_GFP_RECORD);
	client->core.roots = mmu->roots;
	nh_gate_init(&mmu->gate);
	return mmu->roots;
}

/* If this succeeds, it has taken over a reference on the client, until after the detach. */
int nh_mmu_attach(struct nh_mmu *mmu)
{
	struct mm_struct *mm = nh_mmu_mm(mmu);

	mmap_assert_write_locked(mm);
	if (numahome_roots_forbidden(mm))
		return -EMEDIUMTYPE;
	return __mmu_notifier_register(&mmu->notifier, mm);
}

/* Have the core call the hooks and load the roots. False if the mm must be detached again. */
bool nh_mmu_publish(struct nh_mmu *mmu)
{
	struct mm_struct *mm = nh_mmu_mm(mmu);

	mmap_assert_write_locked(mm);
	rcu_assign_pointer(mm->numahome, &mmu->client->core);
	if (nh_mmu_is_running(mmu))
		numahome_reload_roots(mm);
	/* Pairs with numahome_forbid_roots(): it sees us, or we see it. */
	smp_mb();
	return !numahome_roots_forbidden(mm);
}

/* The replicas have stopped. The caller holds the mmap write lock, or the mm has no users. */
void nh_mmu_detach(struct nh_mmu *mmu)
{
	WARN_ON_ONCE(nh_mmu_is_running(mmu));
	RCU_INIT_POINTER(nh_mmu_mm(mmu)->numahome, NULL);
	nh_gate_abandon(&mmu->gate);
	mmu_notifier_put(&mmu->notifier);
}

static void set_running(struct nh_mmu *mmu, struct nh_nodes nodes)
{
	/* An invalidation either sees a new replica, or is seen by its first fill. */
	guard(raw_spinlock_irqsave)(&mmu->gate.lock);
	/* Pairs with nh_mmu_nodes(). */
	smp_store_release(&mmu->running, nodes);
}

static int memory_node_of(const struct nh_places *places, int node)
{
	return places->nearest[node] == NUMA_NO_NODE ? node : places->nearest[node];
}

static bool start_replica(struct nh_mmu *mmu, int node, int memory_node)
{
	pgd_t *root;

	if (!mmu->replicas[node]) {
		mmu->replicas[node] = nh_replica_create(mmu, node, memory_node);
		if (!mmu->replicas[node])
			return false;
		/* Pairs with nh_mmu_table_bytes(). */
		smp_store_release(&mmu->existing, nh_nodes_or(mmu->existing, nh_nodes_only(node)));
	}
	root = nh_replica_start(mmu->replicas[node]);
	if (!root)
		return false;

	set_running(mmu, nh_nodes_or(mmu->running, nh_nodes_only(node)));
	/* A CPU that loads the root finds the replica when it misses. */
	smp_store_release(&mmu->roots[nh_nid(node)], root);
	return true;
}

/* Run @nodes on replicas too, as far as memory allows, and tell all where their memory is. */
void nh_mmu_start(struct nh_mmu *mmu, struct nh_nodes nodes, const struct nh_places *places,
		  struct nh_nodes memory_nodes)
{
	struct nh_nodes before = mmu->running;

	WRITE_ONCE(mmu->memory_nodes, memory_nodes);
	nh_nodes_for_each(node, mmu->existing)
		WRITE_ONCE(mmu->replicas[node]->memory_node, memory_node_of(places, node));

	nh_nodes_for_each(node, nh_nodes_andnot(nh_nodes_and(nodes, nh_worker_nodes()), before)) {
		if (!start_replica(mmu, node, memory_node_of(places, node)))
			nh_count(mmu->client, NUMAHOME_ALLOC_FAILURES, 1);
	}
	if (!nh_nodes_equal(mmu->running, before) && rcu_access_pointer(nh_mmu_mm(mmu)->numahome))
		numahome_reload_roots(nh_mmu_mm(mmu));
}

/* Send every CPU back to the primary table, and free all tables. May sleep. */
void nh_mmu_stop(struct nh_mmu *mmu)
{
	struct mm_struct *mm = nh_mmu_mm(mmu);

	if (!nh_mmu_is_running(mmu))
		return;
	nh_nodes_for_each(node, mmu->running)
		WRITE_ONCE(mmu->roots[nh_nid(node)], NULL);
	numahome_reload_roots(mm);
	/*
	 * A CPU may have caught up with that generation through another's flush, on its old
	 * root, and left the mm before the interrupt was sent. Its ASID then looks current,
	 * and would be used as it is if the next root had the same address.
	 */
	numahome_flush_tlb(mm, false);

	/* Until here, the replicas had to see every invalidation. */
	nh_nodes_for_each(node, mmu->running) {
		if (atomic_read(&mm->mm_users))
			nh_accessed_hand_over(mmu->replicas[node], 0, nh_user_end(), NH_MAY_SLEEP);
		nh_replica_stop(mmu->replicas[node]);
	}
	set_running(mmu, nh_no_nodes());
	nodes_clear(mmu->table_nids);
	atomic_set(&mmu->new_regions, 0);
	atomic_set(&mmu->free_fills, 0);
}

void nh_mmu_destroy(struct nh_mmu *mmu)
{
	WARN_ON_ONCE(nh_mmu_is_running(mmu));
	nh_nodes_for_each(node, mmu->existing)
		kfree(mmu->replicas[node]);
	kfree(mmu->roots);
}

u64 nh_mmu_table_bytes(struct nh_mmu *mmu, struct nh_nodes nodes)
{
	u64 bytes = 0;

	/* Pairs with start_replica(). */
	nodes = nh_nodes_and(nodes, smp_load_acquire(&mmu->existing));
	nh_nodes_for_each(node, nodes)
		bytes += nh_replica_table_bytes(mmu->replicas[node]);
	return bytes;
}

/* What the replicas of @nodes need for a program that uses next to nothing. */
u64 nh_mmu_least_bytes(struct nh_nodes nodes)
{
	return nh_nodes_count(nodes) * (NH_ROOT_PAGES + LEAST_TABLES) * PAGE_SIZE;
}

/* Where @node, which is running, has its tables and reads its copies. */
int nh_mmu_memory_node(struct nh_mmu *mmu, int node)
{
	return mmu->replicas[node]->memory_node;
}

/* No process is left. */
void nh_mmu_exit(void)
{
	nh_fallback_exit();
	nh_spares_exit();
}
