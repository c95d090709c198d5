// SPDX-License-Identifier: GPL-2.0
/*
 * A set is dropped in the order unlist, zap, flush, free. A fill that has found the set
 * holds its replica's lock, so the zap comes after it and removes what it wrote.
 *
 * Whoever must be sure that no copy of a page is in use zaps that page itself, even if it
 * finds no set: somebody else may have unlisted the set and not got any further.
 */
#include <linux/slab.h>

#include "../mmu/zap.h"
#include "frames.h"
#include "loans.h"
#include "sets.h"

void nh_copies_init(struct nh_copies *copies, struct nh_mmu *mmu)
{
	copies->mmu = mmu;
	xa_init_flags(&copies->sets, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&copies->link);
	mutex_init(&copies->evicting);
	copies->pressed_at = jiffies - MAX_JIFFY_OFFSET / 2;
	for (int heat = 0; heat < NH_HEATS; heat++)
		INIT_LIST_HEAD(&copies->by_heat[heat]);
}

/* The copies on @node for the region of @addr, by page, or NULL. Call under a replica's lock. */
struct page **nh_copy_find(struct nh_copies *copies, int node, unsigned long addr)
{
	struct nh_copy_set *set = xa_load(&copies->sets, addr / NH_REGION_SIZE);

	lockdep_assert_irqs_disabled();
	/* Pairs with publish() in make.c. */
	if (!set || !smp_load_acquire(&set->ready))
		return NULL;
	return set->on[node].pages;
}

u64 nh_copy_bytes(struct nh_copies *copies, int node)
{
	return READ_ONCE(copies->pages[node]) * PAGE_SIZE;
}

bool nh_copy_has_any(struct nh_copies *copies, struct nh_nodes nodes)
{
	nh_nodes_for_each(node, nodes) {
		if (nh_copy_bytes(copies, node))
			return true;
	}
	return false;
}

/* Without those that another process has made, so that a job's add up. */
u64 nh_copy_own_bytes(struct nh_copies *copies, int node)
{
	guard(spinlock)(&copies->sets.xa_lock);
	return (copies->pages[node] - copies->borrowed[node]) * PAGE_SIZE;
}

static struct nh_copy_set *ready_set(struct nh_copies *copies, unsigned long start)
{
	struct nh_copy_set *set = xa_load(&copies->sets, start / NH_REGION_SIZE);

	lockdep_assert_held(&copies->sets.xa_lock);
	return set && set->ready ? set : NULL;
}

/* Which nodes have copies of the region at @start, and of which @pages. */
struct nh_nodes nh_copy_describe(struct nh_copies *copies, unsigned long start,
				 struct nh_pages *pages)
{
	struct nh_copy_set *set;

	nh_pages_clear(pages);
	guard(spinlock)(&copies->sets.xa_lock);
	set = ready_set(copies, start);
	if (!set)
		return nh_no_nodes();
	bitmap_copy(pages->chunk, set->pages, NH_REGION_PAGES);
	return set->nodes;
}

/* Record how hot the region at @start is now. False if it has no copies. */
bool nh_copy_reheat(struct nh_copies *copies, unsigned long start, unsigned int heat)
{
	struct nh_copy_set *set;

	guard(spinlock)(&copies->sets.xa_lock);
	set = ready_set(copies, start);
	if (set)
		list_move_tail(&set->link, &copies->by_heat[heat]);
	return set;
}

static unsigned int free_on_node(struct nh_copy_set *set, int node)
{
	unsigned int size = set->huge ? NH_REGION_PAGES : 1, freed = 0;
	struct page **pages = set->on[node].pages;

	for (int i = 0; pages && i < NH_REGION_PAGES; i += size) {
		if (pages[i] &&
		    (!test_bit(i, set->of_files) || nh_loan_return(pages[i], &set->dead))) {
			nh_frames_free(pages[i], set->huge);
			freed += size;
		}
	}
	nh_frames_unreserve(node, freed);
	kfree(pages);
	return freed;
}

/* No CPU can reach the copies. Returns the pages freed, which leaves out what others hold. */
unsigned long nh_copy_set_free(struct nh_copy_set *set)
{
	unsigned long freed = 0;

	for (int node = 0; node < nh_nr_nodes; node++)
		freed += free_on_node(set, node);
	kfree_rcu(set, rcu);
	return freed;
}

static void unlist(struct nh_copies *copies, struct nh_copy_set *set, struct list_head *doomed)
{
	lockdep_assert_held(&copies->sets.xa_lock);
	__xa_erase(&copies->sets, set->start / NH_REGION_SIZE);
	scoped_guard(spinlock, &set->reading)
		WRITE_ONCE(set->dead, true);
	if (!set->ready)
		return;
	list_move_tail(&set->link, doomed);
	nh_nodes_for_each(node, set->nodes) {
		WRITE_ONCE(copies->pages[node], copies->pages[node] - set->on[node].count);
		copies->borrowed[node] -= set->on[node].borrowed;
	}
}

/* Returns the number of pages freed. */
static unsigned long release(struct nh_zap *zap, struct list_head *doomed,
			     enum numahome_counter reason)
{
	struct nh_copy_set *set, *next;
	unsigned long pages = 0;

	list_for_each_entry(set, doomed, link) {
		nh_zap_range(zap, set->start, set->start + NH_REGION_SIZE);
		if (zap->may_sleep)
			cond_resched();
	}
	nh_zap_finish(zap);

	list_for_each_entry_safe(set, next, doomed, link) {
		pages += nh_copy_set_free(set);
		if (zap->may_sleep)
			cond_resched();
	}
	if (reason == NH_COPY_FREED)
		nh_counters_add(nh_totals, NUMAHOME_COPY_DROPPED_OTHER_BYTES, pages * PAGE_SIZE);
	else if (pages)
		nh_count(zap->mmu->client, reason, pages * PAGE_SIZE);
	return pages;
}

static bool overlaps(const struct nh_copy_set *set, unsigned long start, unsigned long end)
{
	unsigned long first = PHYS_PFN(max(start, set->start) - set->start);
	unsigned long last = PHYS_PFN(min(end, set->start + NH_REGION_SIZE) - set->start);

	return find_next_bit(set->pages, last, first) < last;
}

static void unlist_range(struct nh_copies *copies, unsigned long start, unsigned long end,
			 bool freezing, struct list_head *doomed)
{
	struct nh_copy_set *set;
	unsigned long index;

	guard(spinlock)(&copies->sets.xa_lock);
	xa_for_each_range(&copies->sets, index, set, start / NH_REGION_SIZE,
			  (end - 1) / NH_REGION_SIZE) {
		if (overlaps(set, start, end) && !(freezing && set->freezer == current))
			unlist(copies, set, doomed);
	}
}

/* For the MMU notifier, which has opened the range and zaps it afterwards. */
void nh_copy_invalidate(struct nh_copies *copies, unsigned long start, unsigned long end,
			const struct mmu_notifier_range *range)
{
	LIST_HEAD(doomed);
	struct nh_zap zap;

	if (!READ_ONCE(copies->used) || start >= end)
		return;
	unlist_range(copies, start, end, range->event == MMU_NOTIFY_PROTECTION_PAGE,
		     &doomed);
	if (list_empty(&doomed))
		return;
	nh_zap_begin(&zap, copies->mmu, mmu_notifier_range_blockable(range));
	release(&zap, &doomed, range->event == MMU_NOTIFY_UNMAP ?
		NH_COPY_FREED : NUMAHOME_COPY_DROPPED_OTHER_BYTES);
}

/* A drop for a write comes under the page-table lock; any other may sleep. True if any went. */
bool nh_copy_drop(struct nh_copies *copies, unsigned long start, unsigned long end,
		  enum numahome_counter reason)
{
	bool for_write = reason == NUMAHOME_COPY_DROPPED_WRITE_BYTES;
	LIST_HEAD(doomed);
	struct nh_zap zap;
	bool any;

	if (!READ_ONCE(copies->used))
		return false;
	unlist_range(copies, start, end, false, &doomed);
	any = !list_empty(&doomed);
	nh_zap_begin(&zap, copies->mmu, !for_write);
	nh_zap_range(&zap, start, end);
	release(&zap, &doomed, reason);
	return any;
}

void nh_copy_drop_region(struct nh_copies *copies, unsigned long start)
{
	if (xa_load(&copies->sets, start / NH_REGION_SIZE))
		nh_copy_drop(copies, start, start + NH_REGION_SIZE,
			     NUMAHOME_COPY_DROPPED_OTHER_BYTES);
}

/* Is @page, which may be anybody's, in a copy that several processes may hold? */
bool nh_copy_is_shared(struct page *page)
{
	return nh_frames_identify(page).shared;
}

/* For a page that is in no shared copy. False if it is in none at all. */
bool nh_copy_drop_poisoned(struct page *page)
{
	struct nh_copies *copies;
	struct nh_frame_tag tag;

	/* An owner outlives its copies by a grace period. */
	scoped_guard(rcu) {
		tag = nh_frames_identify(page);
		copies = tag.shared ? NULL : tag.owner;
		if (!copies || !nh_client_tryget(copies->mmu->client))
			return copies;
	}
	nh_copy_drop(copies, tag.label, tag.label + NH_REGION_SIZE,
		     NUMAHOME_COPY_DROPPED_OTHER_BYTES);
	nh_client_put(copies->mmu->client);
	return true;
}

/*
 * Drop the coldest sets below @below_heat that have copies on @nodes, until about @pages
 * are free there. Returns the pages freed on all nodes. May sleep.
 */
unsigned long nh_copy_evict(struct nh_copies *copies, struct nh_nodes nodes,
			    unsigned int below_heat, unsigned long pages)
{
	struct nh_copy_set *set, *next;
	unsigned long found = 0;
	LIST_HEAD(doomed);
	struct nh_zap zap;

	guard(mutex)(&copies->evicting);
	xa_lock(&copies->sets);
	for (int heat = 0; heat < below_heat && found < pages; heat++) {
		list_for_each_entry_safe(set, next, &copies->by_heat[heat], link) {
			if (!nh_nodes_any(nh_nodes_and(set->nodes, nodes)))
				continue;
			nh_nodes_for_each(node, nh_nodes_and(set->nodes, nodes))
				found += set->on[node].count;
			unlist(copies, set, &doomed);
			if (found >= pages)
				break;
		}
	}
	xa_unlock(&copies->sets);

	if (!found)
		return 0;
	nh_zap_begin(&zap, copies->mmu, true);
	return release(&zap, &doomed, NUMAHOME_COPY_DROPPED_PRESSURE_BYTES);
}
