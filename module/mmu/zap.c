// SPDX-License-Identifier: GPL-2.0
/*
 * A TLB entry that mirrors the primary table, at the same size, needs no flush
 * from us: it stays right until the core changes the primary, and the core's
 * flush then removes it, as replicas share the mm's ASID. We flush only for
 * entries marked NH_OWN_FLUSH and for tables that we unlink.
 *
 *	CPU 0				CPU 1
 *	-----				-----
 *	zap an entry that maps a copy
 *					invalidate the page; find nothing to zap
 *					let a write to the original go ahead
 *	flush
 *
 * Until CPU 0 has flushed, CPU 2 can read the stale copy. So zaps that still owe
 * a flush are counted, and whoever finds the count above zero flushes too.
 */
#include "accessed.h"
#include "replica.h"
#include "zap.h"

#define STEPS_PER_LOCK	64

void nh_zap_begin(struct nh_zap *zap, struct nh_mmu *mmu, bool may_sleep)
{
	*zap = (struct nh_zap){ .mmu = mmu, .may_sleep = may_sleep };
	INIT_LIST_HEAD(&zap->tables);
}

/* Under a replica lock, this is counted before anybody can find the entry gone. */
void nh_zap_force_flush(struct nh_zap *zap)
{
	if (!zap->needs_flush)
		atomic_inc(&zap->mmu->unflushed_zaps);
	zap->needs_flush = true;
}

static void clear_leaf(struct nh_zap *zap, u64 *slot)
{
	u64 entry = READ_ONCE(*slot);

	if (!nh_present(entry))
		return;
	if (entry & NH_OWN_FLUSH)
		nh_zap_force_flush(zap);
	WRITE_ONCE(*slot, 0);
}

/* CPUs may walk the table until the flush, so its bookkeeping goes into its struct page. */
static void unlink_table(struct nh_zap *zap, struct nh_replica *replica, struct nh_cursor at)
{
	struct page *page = virt_to_page(nh_table_of(at.entry));

	lockdep_assert_held(&replica->lock);
	nh_zap_force_flush(zap);
	WRITE_ONCE(*at.slot, 0);
	set_page_private(page, (at.level - 1) * NH_MAX_NODES + replica->node);
	list_add(&page->lru, &zap->tables);
}

static bool covers(unsigned long addr, unsigned long end, int level)
{
	return IS_ALIGNED(addr, nh_level_size(level)) && end - addr >= nh_level_size(level);
}

static void note_lost_region(struct nh_zap *zap)
{
	if (current->flags & PF_KTHREAD)
		atomic_inc(&zap->mmu->free_fills);
}

/* The region at @start, in a table that maps several, has no entry left. */
static void forget_region(struct nh_zap *zap, struct nh_replica *replica, unsigned long start)
{
	struct nh_cursor at = nh_replica_walk(replica, start, NH_LEVEL_HUGE);
	u64 *table = nh_table_of(at.entry);
	unsigned long spans = nh_region_spans(table, start);

	if (spans)
		note_lost_region(zap);
	*nh_table_spans(table) &= ~spans;
	if (!*nh_table_spans(table))
		unlink_table(zap, replica, at);
}

/* From @slot on, which maps @start, and within its region. Returns where to go on. */
static unsigned long zap_pages(struct nh_zap *zap, struct nh_replica *replica, u64 *slot,
			       unsigned long start, unsigned long end)
{
	end = min(end, round_down(start, NH_REGION_SIZE) + NH_REGION_SIZE);
	for (unsigned long addr = start; addr < end; addr += PAGE_SIZE)
		clear_leaf(zap, slot++);
	if (NH_REGIONS_PER_TABLE > 1 && end - start == NH_REGION_SIZE)
		forget_region(zap, replica, start);
	return end;
}

/* Zap what one walk to @addr reaches, and return where to go on. */
static unsigned long zap_step(struct nh_zap *zap, struct nh_replica *replica, unsigned long addr,
			      unsigned long end)
{
	int level = nh_top_level() - 1;
	struct nh_cursor at;

	while (level > NH_LEVEL_PAGE && !covers(addr, end, level))
		level--;
	at = nh_replica_walk(replica, addr, level);

	if (at.level == NH_LEVEL_PAGE)
		return zap_pages(zap, replica, at.slot, addr, end);
	if (at.level == NH_LEVEL_HUGE && nh_present(at.entry))
		note_lost_region(zap);
	if (nh_is_table(at.entry, at.level))
		unlink_table(zap, replica, at);
	else
		clear_leaf(zap, at.slot);
	return nh_entry_end(at.level, addr);
}

/* A huge entry that overlaps the range goes whole. @end may be ULONG_MAX. */
void nh_zap_node(struct nh_zap *zap, int node, unsigned long start, unsigned long end)
{
	struct nh_replica *replica = zap->mmu->replicas[node];
	unsigned long flags;
	unsigned int steps;

	end = min(end, nh_user_end());
	nh_accessed_hand_over(replica, start, end, zap->may_sleep ? NH_MAY_SLEEP : 0);
	for (;;) {
		raw_spin_lock_irqsave(&replica->lock, flags);
		for (steps = 0; steps < STEPS_PER_LOCK && start < end; steps++)
			start = zap_step(zap, replica, start, end);
		raw_spin_unlock_irqrestore(&replica->lock, flags);
		if (start >= end)
			return;
		if (zap->may_sleep)
			cond_resched();
	}
}

void nh_zap_range(struct nh_zap *zap, unsigned long start, unsigned long end)
{
	struct nh_nodes nodes;

	/* A replica that is starting is either seen here, or its fills see what the caller did. */
	scoped_guard(raw_spinlock_irqsave, &zap->mmu->gate.lock)
		nodes = nh_mmu_nodes(zap->mmu);
	nh_nodes_for_each(node, nodes)
		nh_zap_node(zap, node, start, end);
}

static void flush(struct nh_zap *zap)
{
	struct nh_mmu *mmu = zap->mmu;

	/* Pairs with the decrement below: zero means that the others' flushes are complete. */
	if (!atomic_read_acquire(&mmu->unflushed_zaps))
		return;
	numahome_flush_tlb(nh_mmu_mm(mmu), !list_empty(&zap->tables));
	nh_count(mmu->client, NUMAHOME_TLB_FLUSHES, 1);
	if (zap->needs_flush)
		atomic_dec_return_release(&mmu->unflushed_zaps);
}

static void free_tables(struct nh_zap *zap)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &zap->tables, lru) {
		unsigned long tag = page_private(page);

		nh_replica_free_tree(zap->mmu->replicas[tag % NH_MAX_NODES],
				     page_address(page), tag / NH_MAX_NODES, zap->may_sleep);
	}
}

/* After this, no TLB holds anything for the zapped ranges but mirrors of the primary. */
void nh_zap_finish(struct nh_zap *zap)
{
	flush(zap);
	free_tables(zap);
}

/* While a zap owes a flush, every invalidation of the mm flushes, so a long one pays up early. */
void nh_zap_settle(struct nh_zap *zap)
{
	if (!zap->needs_flush)
		return;
	nh_zap_finish(zap);
	nh_zap_begin(zap, zap->mmu, zap->may_sleep);
}

/* Zap and flush with fills held off, so that they may use another page size. May sleep. */
void nh_zap_now(struct nh_mmu *mmu, unsigned long start, unsigned long end)
{
	struct nh_zap zap;

	might_sleep();
	nh_gate_open(&mmu->gate, &zap, start, end, NH_OWN_PATIENCE_MS);
	nh_zap_begin(&zap, mmu, true);
	nh_zap_range(&zap, start, end);
	flush(&zap);
	nh_gate_close(&mmu->gate, &zap);
	free_tables(&zap);
}
