// SPDX-License-Identifier: GPL-2.0
#include <linux/pagemap.h>
#include <linux/pid.h>
#include <linux/workqueue.h>

#include "../base/kernels.h"
#include "../base/trace.h"
#include "../mmu/arch/arch.h"
#include "../mmu/hold.h"
#include "../policy/claims.h"
#include "batch.h"

#define DRAIN_INTERVAL_MS	1000

/* A batch's outcomes go to the policy as they are. */
#define SAME(outcome, result)	((int)NUMAHOME_PAGE_##outcome == (int)NH_RESULT_##result)
static_assert(SAME(IGNORED, IGNORED) && SAME(DONE, DONE) && SAME(POLICY, POLICY) &&
	      SAME(PINNED, PINNED) && SAME(SHARED, MAPPED_BY_OTHERS) && SAME(NO_ROOM, NO_ROOM) &&
	      SAME(BUSY, BUSY) && SAME(UNSUITABLE, UNSUITABLE) && SAME(NOT_ANON, NOT_ANON) &&
	      SAME(CONTESTED, CONTESTED) && SAME(NOT_ASKED, NOT_ASKED));
static_assert(NH_REGION_PAGES == NUMAHOME_BATCH_PAGES);

static void drain(struct work_struct *work)
{
	numahome_drain_lru();
}

static DECLARE_WORK(drain_work, drain);

/*
 * Draining disturbs the CPUs that hold new pages, so do it only when it may help, and
 * rarely. It also waits for them, which a kthread that serves other jobs must not.
 */
static void drain_lru_caches(void)
{
	static unsigned long drained_at = INITIAL_JIFFIES;
	unsigned long last = READ_ONCE(drained_at);

	if (time_after(jiffies, last + msecs_to_jiffies(DRAIN_INTERVAL_MS)) &&
	    cmpxchg(&drained_at, last, jiffies) == last)
		queue_work(NH_UNBOUND_WQ, &drain_work);
}

void nh_movers_exit(void)
{
	cancel_work_sync(&drain_work);
}

static enum numahome_counter skipped_counter(enum nh_result result)
{
	switch (result) {
	case NH_RESULT_POLICY:
		return NUMAHOME_SKIPPED_POLICY_BYTES;
	case NH_RESULT_PINNED:
		return NUMAHOME_SKIPPED_PINNED_BYTES;
	case NH_RESULT_MAPPED_BY_OTHERS:
	case NH_RESULT_CONTESTED:
		return NUMAHOME_SKIPPED_SHARED_BYTES;
	case NH_RESULT_NO_ROOM:
		return NUMAHOME_SKIPPED_FULL_BYTES;
	case NH_RESULT_BUSY:
		return NUMAHOME_SKIPPED_BUSY_BYTES;
	default:
		return NUMAHOME_SKIPPED_UNMOVABLE_BYTES;
	}
}

static enum numahome_counter copy_skipped_counter(enum nh_result result)
{
	switch (result) {
	case NH_RESULT_NOT_ANON:
		return NUMAHOME_COPY_SKIPPED_FILE_BYTES;
	case NH_RESULT_PINNED:
		return NUMAHOME_COPY_SKIPPED_PINNED_BYTES;
	case NH_RESULT_NO_ROOM:
		return NUMAHOME_COPY_SKIPPED_FULL_BYTES;
	default:
		return NUMAHOME_COPY_SKIPPED_OTHER_BYTES;
	}
}

static void count_pages(struct nh_client *client, enum numahome_counter counter, unsigned int pages)
{
	if (pages)
		nh_count(client, counter, pages * PAGE_SIZE);
}

/* Tell the caller and the counters what became of @move. */
static struct nh_receipt report(struct nh_movers *movers, const struct nh_move *move,
				const struct numahome_batch *batch)
{
	const struct nh_action *action = &move->action;
	struct nh_client *client = movers->mmu->client;
	bool is_copy = action->kind == NH_ACTION_COPY;
	struct nh_receipt receipt;

	movers->ops->done(movers, move, batch->outcome, &receipt);
	count_pages(client, NUMAHOME_MOVED_BYTES, receipt.moved);
	count_pages(client, NUMAHOME_SPREAD_BYTES, receipt.spread);
	for (int result = 0; result < NH_NR_RESULTS; result++)
		count_pages(client,
			    is_copy ? copy_skipped_counter(result) : skipped_counter(result),
			    receipt.refused[result]);
	if (action->kind == NH_ACTION_MOVE ||
	    (action->kind == NH_ACTION_SPLIT && batch->outcome[0] != NUMAHOME_PAGE_DONE))
		trace_numahome_migrate(pid_nr(client->pid), move->start, nh_nid(action->node),
				       nh_pages_count(&action->pages), receipt.moved);
	return receipt;
}

static void report_all(struct nh_movers *movers, const struct nh_move *move,
		       struct numahome_batch *batch, enum numahome_outcome outcome)
{
	memset(batch->outcome, outcome, sizeof(batch->outcome));
	report(movers, move, batch);
}

/*
 * Holding the pages' fills off makes their accessors wait once for the whole batch. They
 * would otherwise follow it from page to page, and fault on each.
 */
static void migrate(struct nh_movers *movers, const struct nh_move *move,
		    struct numahome_batch *batch, const struct nh_round *round)
{
	bitmap_copy(batch->pages, round->pages.chunk, NH_REGION_PAGES);
	bitmap_copy(batch->claims, round->claims.chunk, NH_REGION_PAGES);
	bitmap_copy(batch->demands, round->demands.chunk, NH_REGION_PAGES);
	nh_hold_begin(movers->mmu, move->start, &round->pages);
	numahome_migrate(nh_mmu_mm(movers->mmu), batch, nh_nid(move->action.node));
	nh_hold_end();
}

/* Takes the mmap lock anew, and adds to the outcomes that @batch already has. */
static void migrate_more(struct nh_movers *movers, const struct nh_move *move,
			 struct numahome_batch *batch, const struct nh_round *round)
{
	u8 earlier[NH_REGION_PAGES];

	memcpy(earlier, batch->outcome, sizeof(earlier));
	if (mmap_read_trylock(nh_mmu_mm(movers->mmu)))
		migrate(movers, move, batch, round);
	else
		memset(batch->outcome, NUMAHOME_PAGE_BUSY, sizeof(batch->outcome));
	for (int page = 0; page < NH_REGION_PAGES; page++) {
		if (!nh_pages_has(&round->pages, page) &&
		    batch->outcome[page] != NUMAHOME_PAGE_DONE)
			batch->outcome[page] = earlier[page];
	}
}

static struct nh_chunks find_share(struct nh_movers *movers, const struct nh_move *move)
{
	struct nh_chunks share = {};

	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		unsigned long addr = move->start + chunk * NH_CHUNK_PAGES * PAGE_SIZE;
		struct vm_area_struct *vma;

		if (!nh_chunks_has(move->action.to_share, chunk))
			continue;
		vma = vma_lookup(nh_mmu_mm(movers->mmu), addr);
		if (vma && nh_claims_is_share(&move->action, linear_page_index(vma, addr)))
			nh_chunks_add(&share, chunk);
	}
	return share;
}

static unsigned int move_pages(struct nh_movers *movers, struct nh_move *move,
			       struct numahome_batch *batch, unsigned int *claimed)
{
	struct nh_receipt receipt;
	struct nh_round round;

	move->action.to_share = find_share(movers, move);
	nh_claims_open(&move->action, &round);
	migrate(movers, move, batch, &round);
	if (nh_claims_follow(&move->action, batch->outcome, &round))
		migrate_more(movers, move, batch, &round);
	receipt = report(movers, move, batch);
	*claimed = receipt.claimed;
	return receipt.moved;
}

static unsigned int copy_pages(struct nh_movers *movers, const struct nh_move *move,
			       struct numahome_batch *batch)
{
	unsigned int pages = nh_copy_make(movers->copies, &move->action, move->heat, batch);

	report(movers, move, batch);
	return pages;
}

static enum numahome_outcome split(struct nh_mmu *mmu, const struct nh_move *move)
{
	unsigned long start = move->start & HPAGE_PMD_MASK;
	struct nh_client *client = mmu->client;
	enum numahome_outcome outcome;

	/* Its accessors wait as for a move: they could not get at it on the primary either. */
	nh_gate_open(&mmu->gate, move, start, start + HPAGE_PMD_SIZE, NH_OWN_PATIENCE_MS);
	outcome = numahome_split(client->core.mm, move->start, nh_nid(move->action.node));
	nh_gate_close(&mmu->gate, move);
	if (outcome == NUMAHOME_PAGE_DONE) {
		WRITE_ONCE(client->core.has_split, true);
		nh_count(client, NUMAHOME_HUGE_SPLITS, 1);
	}
	return outcome;
}

static bool split_huge(struct nh_movers *movers, const struct nh_move *move,
		       struct numahome_batch *batch)
{
	enum numahome_outcome outcome = split(movers->mmu, move);

	mmap_read_unlock(nh_mmu_mm(movers->mmu));
	report_all(movers, move, batch, outcome);
	return outcome == NUMAHOME_PAGE_DONE;
}

/* numahome_freeze() has the last word. */
static bool may_be_copied(struct mm_struct *mm, const struct nh_move *move)
{
#ifdef CONFIG_NUMAHOME_COPIES
	struct vm_area_struct *vma = vma_lookup(mm, move->start);

	return vma && !(vma->vm_flags & (VM_NO_NODE_COPY | VM_MTE)) &&
	       (!move->action.advised_only || (vma->vm_flags & VM_NODE_COPY));
#else
	return false;
#endif
}

/*
 * No action speaks for all of a huge page of several regions, so that can only move or be copied
 * in pieces. A few pages are not worth that.
 */
static bool needs_split_first(struct mm_struct *mm, const struct nh_move *move)
{
	return NH_REGIONS_PER_TABLE > 1 && nh_pages_count(&move->action.pages) >= NH_CHUNK_PAGES &&
	       (move->action.kind == NH_ACTION_MOVE || may_be_copied(mm, move));
}

/* Takes the mmap lock, unless it returns false. */
static bool lock_and_prepare(struct nh_mmu *mmu, const struct nh_move *move)
{
	struct mm_struct *mm = nh_mmu_mm(mmu);

	if (!mmap_read_trylock(mm))
		return false;
	if (!needs_split_first(mm, move) || split(mmu, move) != NUMAHOME_PAGE_BUSY)
		return true;
	mmap_read_unlock(mm);
	return false;
}

/* The plan may be old by now. Do the job's cpuset and policies still allow it? */
static enum numahome_outcome check_bounds(struct nh_client *client, struct nh_action *action)
{
	struct nh_nodes nodes = nh_nodes_only(action->node);
	struct nh_bounds bounds;

	nh_bounds_read(client, &bounds);
	if (action->kind == NH_ACTION_MOVE && !nh_nodes_has(bounds.targets, action->node))
		return NUMAHOME_PAGE_IGNORED;
	if (action->kind == NH_ACTION_COPY) {
		nodes = action->copy_to;
		action->copy_to = nh_nodes_and(nodes, bounds.allowed);
	}
	nodes = nh_nodes_and(nodes, bounds.targets);
	if (nh_nodes_any(nodes) && !nh_nodes_any(nh_nodes_and(nodes, bounds.allowed)))
		return NUMAHOME_PAGE_POLICY;
	return NUMAHOME_PAGE_DONE;
}

/*
 * The kthread serves other jobs too, so it never waits for one's mmap lock: this returns
 * false if the move should be tried again. @done receives the pages moved, claimed, copied or
 * split.
 */
bool nh_batch_run(struct nh_movers *movers, struct nh_move *move, struct numahome_batch *batch,
		  bool last_attempt, unsigned int *done)
{
	struct nh_client *client = movers->mmu->client;
	enum numahome_outcome outcome = check_bounds(client, &move->action);
	unsigned long pages = 0;

	*done = 0;
	/* Another kthread may be moving other pages of the region, and nothing could be frozen. */
	if (move->action.kind == NH_ACTION_COPY && !last_attempt &&
	    !nh_gate_is_clear(&movers->mmu->gate, move->start, move->start + NH_REGION_SIZE))
		return false;
	if (outcome == NUMAHOME_PAGE_DONE && !lock_and_prepare(movers->mmu, move)) {
		if (!last_attempt)
			return false;
		outcome = NUMAHOME_PAGE_BUSY;
	}
	if (outcome != NUMAHOME_PAGE_DONE) {
		report_all(movers, move, batch, outcome);
		return true;
	}

	batch->start = move->start;
	bitmap_copy(batch->pages, move->action.pages.chunk, NH_REGION_PAGES);
	memset(batch->outcome, NUMAHOME_PAGE_IGNORED, sizeof(batch->outcome));

	/* Each of these drops the mmap lock. */
	if (move->action.kind == NH_ACTION_MOVE)
		pages = move_pages(movers, move, batch, done);
	else if (move->action.kind == NH_ACTION_COPY)
		pages = copy_pages(movers, move, batch);
	else if (split_huge(movers, move, batch))
		*done = NH_REGION_PAGES;
	*done += pages;

	nh_budget_spend(client->budget, NH_BANDWIDTH, pages * PAGE_SIZE);
	if (memchr(batch->outcome, NUMAHOME_PAGE_BUSY, NH_REGION_PAGES))
		drain_lru_caches();
	return true;
}
