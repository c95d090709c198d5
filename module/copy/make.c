// SPDX-License-Identifier: GPL-2.0
/*
 * A set is listed before its originals are frozen, so that any write or invalidation
 * from then on finds it and marks it dead. The builder holds no reference on an
 * original. It reads one only under the set's own lock, which such an event takes, and only
 * while the set is alive: until then the frame is still mapped and still frozen. The kthreads
 * thus copy different regions at once.
 */
#include <linux/highmem.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "../base/charge.h"
#include "../mmu/arch/arch.h"
#include "../mmu/zap.h"
#include "frames.h"
#include "loans.h"
#include "room.h"
#include "sets.h"

/* Set in debugfs. */
bool nh_copy_everything;

/*
 * Most tests that others wrote have one thread, and would never meet a copy. With this
 * on, a job that allows copies reads one of every page, even on the original's node.
 */
bool nh_copies_everything(const struct nh_copies *copies)
{
	return IS_ENABLED(CONFIG_NUMAHOME_DEBUG) && READ_ONCE(nh_copy_everything) &&
	       (copies->mmu->client->flags & NUMAHOME_COPY);
}

static void fail_all(struct numahome_batch *batch, enum numahome_outcome outcome)
{
	for (int page = 0; page < NH_REGION_PAGES; page++) {
		if (batch->outcome[page] == NUMAHOME_PAGE_DONE)
			batch->outcome[page] = outcome;
	}
}

static struct nh_copy_set *list_new_set(struct nh_copies *copies,
					const struct numahome_batch *batch)
{
	struct nh_copy_set *set = kzalloc(struct_size(set, on, nh_nr_nodes), nh_gfp());

	if (!set)
		return NULL;
	set->start = batch->start;
	spin_lock_init(&set->reading);
	set->freezer = current;
	bitmap_copy(set->pages, batch->pages, NH_REGION_PAGES);

	WRITE_ONCE(copies->used, true);
	if (!xa_insert(&copies->sets, set->start / NH_REGION_SIZE, set, nh_gfp()))
		return set;
	kfree(set);
	return NULL;
}

static bool has_code(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	VMA_ITERATOR(vmi, mm, start);
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, end) {
		if (vma->vm_flags & VM_EXEC)
			return true;
	}
	return false;
}

/* Returns false if there is nothing to copy yet. Drops the mmap lock. */
static bool freeze(struct nh_copies *copies, bool advised_only, struct nh_copy_set *set,
		   struct numahome_batch *batch)
{
	struct mm_struct *mm = nh_mmu_mm(copies->mmu);
	unsigned long end = set->start + NH_REGION_SIZE;
	struct nh_gate *gate = &copies->mmu->gate;

	mmap_assert_locked(mm);
	set->executable = has_code(mm, set->start, end);
	/* An invalidation that began before the set was listed knows nothing of it. */
	if (nh_gate_is_clear(gate, set->start, end)) {
		nh_gate_open(gate, set, set->start, end, NH_OWN_PATIENCE_MS);
		set->huge = numahome_freeze(mm, batch, advised_only);
		nh_gate_close(gate, set);
	}
	mmap_read_unlock(mm);

	guard(spinlock)(&copies->sets.xa_lock);
	set->freezer = NULL;
	for (int page = 0; page < NH_REGION_PAGES; page++) {
		bool frozen = batch->outcome[page] == NUMAHOME_PAGE_DONE;

		__assign_bit(page, set->pages, frozen);
		if (frozen && !set->dead && !PageAnon(pfn_to_page(batch->pfns[page])))
			__set_bit(page, set->of_files);
	}
	/* A set with gaps is made again, and its borrowers would then keep a second copy. */
	if (!bitmap_empty(set->of_files, NH_REGION_PAGES) &&
	    memchr(batch->outcome, NUMAHOME_PAGE_BUSY, NH_REGION_PAGES))
		return false;
	return !bitmap_empty(set->pages, NH_REGION_PAGES);
}

/* The copies that one node is to get. */
struct order {
	struct nh_copies *copies;
	struct nh_copy_set *set;
	struct mem_cgroup *payer;		/* for the copies of files */
	const unsigned long *originals;
	int node;
	unsigned int size;			/* of each copy, in pages */
	DECLARE_BITMAP(lacking, NH_REGION_PAGES);	/* the first page of each */
};

/* False if the set is dead. */
static bool find_remote(struct order *order)
{
	bool all = nh_copies_everything(order->copies);

	guard(spinlock)(&order->copies->sets.xa_lock);
	if (order->set->dead)
		return false;
	for (int page = 0; page < NH_REGION_PAGES; page += order->size) {
		if (test_bit(page, order->set->pages) &&
		    (all || pfn_to_nid(order->originals[page]) != nh_nid(order->node)))
			__set_bit(page, order->lacking);
	}
	return true;
}

static struct nh_loan loan_of(const struct order *order, unsigned int page)
{
	return (struct nh_loan) {
		.payer = order->payer,
		.original = order->originals[page],
		.node = order->node,
		.huge = order->set->huge,
	};
}

static void deliver(struct order *order, unsigned int page, struct page *copy)
{
	struct nh_node_copies *here = &order->set->on[order->node];

	for (int i = 0; i < order->size; i++)
		here->pages[page + i] = copy + i;
	here->count += order->size;
	__clear_bit(page, order->lacking);
}

static void borrow(struct order *order)
{
	unsigned int page;

	for_each_and_bit(page, order->lacking, order->set->of_files, NH_REGION_PAGES) {
		struct nh_loan loan = loan_of(order, page);
		struct page *copy = nh_loan_borrow(&loan);

		if (!copy)
			continue;
		deliver(order, page, copy);
		order->set->on[order->node].borrowed += order->size;
		/* Its maker may have it as data. */
		for (int i = 0; order->set->executable && i < order->size; i++) {
			nh_sync_code(copy + i);
			cond_resched();
		}
	}
}

static struct page *allocate_copy(const struct order *order, unsigned int page)
{
	struct nh_frame_tag tag = { order->copies, order->set->start };
	struct nh_loan loan = loan_of(order, page);

	if (test_bit(page, order->set->of_files))
		return nh_loan_allocate(&loan, &order->set->dead);
	return nh_frames_alloc(tag, order->node, order->set->huge);
}

/*
 * A program that has written code cleans the caches by its address, which from now on may reach
 * only the copy. If that is not executable yet, the kernel cleans the original when it becomes so.
 */
static void keep_code_coherent(struct nh_copy_set *set, struct page *copy, struct page *original)
{
	lockdep_assert_held(&set->reading);
	if (set->executable) {
		nh_sync_code(copy);
		nh_sync_code(original);
	} else if (PageAnon(original)) {
		flush_dcache_page(original);
	}
}

/* Fails if the set is dead, or if the original has a memory error. */
static bool copy_contents(const struct order *order, unsigned int first, struct page *copy)
{
	for (int i = 0; i < order->size; i++) {
		struct page *original = pfn_to_page(order->originals[first + i]);

		scoped_guard(spinlock, &order->set->reading) {
			if (order->set->dead || copy_mc_highpage(copy + i, original))
				return false;
			keep_code_coherent(order->set, copy + i, original);
		}
		cond_resched();
	}
	return true;
}

/* Makes what is still lacking, as far as there is room. False if the set must end. */
static bool make_the_rest(struct order *order, unsigned int heat)
{
	unsigned int reserved = bitmap_weight(order->lacking, NH_REGION_PAGES) * order->size, page;
	bool intact = true;

	if (!reserved || !nh_copy_reserve(order->copies, order->node, reserved, heat))
		return true;
	for_each_set_bit(page, order->lacking, NH_REGION_PAGES) {
		struct page *copy = allocate_copy(order, page);

		if (!copy)
			break;
		deliver(order, page, copy);
		reserved -= order->size;
		nh_copy_take_up(order->copies, order->size);
		intact = copy_contents(order, page, copy);
		if (!intact)
			break;
		if (test_bit(page, order->set->of_files))
			nh_loan_offer(copy);
	}
	nh_copy_unreserve(order->copies, order->node, reserved);
	return intact;
}

/* A node without room goes without, or with fewer pages; any other failure ends the set. */
static enum numahome_outcome copy_to_node(struct nh_copies *copies, struct nh_copy_set *set,
					  const struct numahome_batch *batch, int node,
					  unsigned int heat)
{
	struct nh_node_copies *here = &set->on[node];
	struct order order = {
		.copies = copies,
		.set = set,
		.payer = nh_loan_payer(copies->memcg),
		.originals = batch->pfns,
		.node = node,
		.size = set->huge ? NH_REGION_PAGES : 1,
	};

	if (!find_remote(&order))
		return NUMAHOME_PAGE_BUSY;
	if (bitmap_empty(order.lacking, NH_REGION_PAGES))
		return NUMAHOME_PAGE_IGNORED;
	here->pages = kcalloc(NH_REGION_PAGES, sizeof(*here->pages), nh_gfp());
	if (!here->pages)
		return NUMAHOME_PAGE_NO_ROOM;

	borrow(&order);
	if (!make_the_rest(&order, heat))
		return NUMAHOME_PAGE_BUSY;
	if (!here->count) {
		kfree(here->pages);
		here->pages = NULL;
		return NUMAHOME_PAGE_NO_ROOM;
	}
	nh_nodes_add(&set->nodes, node);
	return NUMAHOME_PAGE_DONE;
}

static enum numahome_outcome copy_to_nodes(struct nh_copies *copies, struct nh_nodes nodes,
					   unsigned int heat, struct nh_copy_set *set,
					   const struct numahome_batch *batch)
{
	enum numahome_outcome worst = NUMAHOME_PAGE_IGNORED;

	nh_nodes_for_each(node, nodes) {
		enum numahome_outcome outcome = copy_to_node(copies, set, batch, node, heat);

		if (outcome == NUMAHOME_PAGE_BUSY)
			return outcome;
		if (outcome == NUMAHOME_PAGE_NO_ROOM)
			worst = outcome;
	}
	return nh_nodes_any(set->nodes) ? NUMAHOME_PAGE_DONE : worst;
}

/* Make the set ready if it is @complete and alive, or else unlist it. @made gets its new pages. */
static bool publish(struct nh_copies *copies, struct nh_copy_set *set, bool complete,
		    unsigned int heat, unsigned long *made)
{
	guard(spinlock)(&copies->sets.xa_lock);
	if (set->dead)
		return false;
	if (!complete) {
		__xa_erase(&copies->sets, set->start / NH_REGION_SIZE);
		WRITE_ONCE(set->dead, true);
		return false;
	}

	nh_nodes_for_each(node, set->nodes) {
		WRITE_ONCE(copies->pages[node], copies->pages[node] + set->on[node].count);
		copies->borrowed[node] += set->on[node].borrowed;
		*made += set->on[node].count - set->on[node].borrowed;
	}
	list_add_tail(&set->link, &copies->by_heat[heat]);
	/* Pairs with nh_copy_find(): the contents are in place before anybody maps them. */
	smp_store_release(&set->ready, true);
	return true;
}

/* Freezing costs the job a fault on its next write. A file has no such cost, and may be lent. */
static bool is_worth_freezing(struct nh_copies *copies, const struct nh_action *action,
			      unsigned int heat, const struct numahome_batch *batch)
{
	unsigned long addr = batch->start + PFN_PHYS(find_first_bit(batch->pages, NH_REGION_PAGES));
	struct vm_area_struct *vma = vma_lookup(nh_mmu_mm(copies->mmu), addr);

	if (vma && vma->vm_file && !READ_ONCE(vma->anon_vma))
		return !nh_copy_is_under_pressure(copies);
	return nh_copy_may_fit(copies, action->copy_to, heat);
}

static bool make(struct nh_copies *copies, const struct nh_action *action, unsigned int heat,
		 struct numahome_batch *batch, unsigned long *made)
{
	enum numahome_outcome outcome = NUMAHOME_PAGE_IGNORED;
	struct nh_copy_set *set;

	if (!is_worth_freezing(copies, action, heat, batch)) {
		memset(batch->outcome, NUMAHOME_PAGE_NO_ROOM, sizeof(batch->outcome));
		mmap_read_unlock(nh_mmu_mm(copies->mmu));
		return false;
	}
	nh_copy_drop_region(copies, batch->start);
	set = list_new_set(copies, batch);
	if (!set) {
		nh_count(copies->mmu->client, NUMAHOME_ALLOC_FAILURES, 1);
		mmap_read_unlock(nh_mmu_mm(copies->mmu));
		return false;
	}

	if (freeze(copies, action->advised_only, set, batch))
		outcome = copy_to_nodes(copies, action->copy_to, heat, set, batch);
	if (publish(copies, set, outcome == NUMAHOME_PAGE_DONE, heat, made))
		return true;
	fail_all(batch, outcome == NUMAHOME_PAGE_NO_ROOM ? outcome : NUMAHOME_PAGE_IGNORED);
	nh_copy_set_free(set);
	return false;
}

/* Called with the mmap lock held for reading, and drops it. Returns the pages made. */
unsigned long nh_copy_make(struct nh_copies *copies, const struct nh_action *action,
			   unsigned int heat, struct numahome_batch *batch)
{
	struct mem_cgroup *previous = set_active_memcg(copies->memcg);
	unsigned long made = 0;
	bool ready = make(copies, action, heat, batch, &made);

	set_active_memcg(previous);
	if (ready) {
		nh_count(copies->mmu->client, NUMAHOME_COPIED_BYTES, made * PAGE_SIZE);
		nh_copy_announce(copies, action->copy_to);
		nh_zap_now(copies->mmu, batch->start, batch->start + NH_REGION_SIZE);
	}
	return made;
}
