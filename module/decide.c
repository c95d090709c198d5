// SPDX-License-Identifier: GPL-2.0
/*
 * A region is judged as cheaply as its history allows:
 *
 * - One user for long enough: it owns all that was touched. This needs no page history,
 *   and sees the time between windows too, so it is quick at any size.
 * - Contested: it is tracked page by page, a huge page by zooming into it.
 * - A verdict on the whole, once reached, stands until a retrial.
 */
#include "accessed.h"
#include "decide.h"
#include "region.h"
#include "replica.h"
#include "tunables.h"

#define REGIONS_PER_STEP	256
#define ZOOMS_PER_FLUSH		64
#define MAX_ZOOM_WINDOWS	24
#define FIRST_RETRIAL_MS	16000
#define LAST_RETRIAL_MS		256000

/* Find the homes of the pages, and add the region to the matrix. */
static void locate(struct nh_case *c)
{
	struct nh_region *region = c->region;
	DECLARE_BITMAP(wanted, NH_REGION_PAGES);
	DECLARE_BITMAP(copied, NH_REGION_PAGES);
	struct nh_usage *usage;

	c->homes.nodes = 0;
	bitmap_zero(c->homes.known, NH_REGION_PAGES);
	list_for_each_entry(usage, &region->users, link) {
		struct nh_replica *replica = c->process->replicas[usage->node];
		u64 *row = c->process->scan.matrix + usage->node * nr_node_ids;
		/* A sole user's figure need not depend on how much it ran in the window itself. */
		unsigned long *used = hweight64(c->users) == 1 ? region->recent : usage->pages;

		if (!usage->active)
			continue;
		/* Without copies, all replicas tell the same. */
		bitmap_copy(wanted, region->recent, NH_REGION_PAGES);
		if (!region->copied_chunks)
			bitmap_andnot(wanted, wanted, c->homes.known, NH_REGION_PAGES);
		nh_accessed_locate(replica, region->start, wanted, &c->homes, copied);

		row[replica->memory_node] += bitmap_weight_and(used, copied, NH_REGION_PAGES);
		bitmap_andnot(wanted, used, copied, NH_REGION_PAGES);
		nh_for_each_node(home, c->homes.nodes)
			row[home] += bitmap_weight_and(wanted, c->homes.on[home], NH_REGION_PAGES);
	}
}

static void gather_evidence(struct nh_case *c)
{
	struct nh_evidence *evidence = &c->evidence;
	struct nh_usage *usage;

	evidence->nr_users = 0;
	evidence->nr_windows = c->region->tracked_windows;
	evidence->past = c->region->past;
	list_for_each_entry(usage, &c->region->users, link) {
		evidence->nodes[evidence->nr_users] = usage->node;
		evidence->region_histories[evidence->nr_users] = usage->history;
		evidence->page_histories[evidence->nr_users++] = usage->page_history;
	}
}

static void record_region(struct nh_region *region)
{
	struct nh_usage *usage;

	list_for_each_entry(usage, &region->users, link) {
		usage->history = usage->history << 1 | usage->active;
		usage->active = false;
	}
	if (region->skimmed)
		return;
	region->write_history = region->write_history << NH_CHUNKS | region->written_chunks;
	region->written_chunks = 0;
	region->flags &= ~NUMAHOME_REGION_WRITTEN;
	region->flags |= region->write_history ? NUMAHOME_REGION_WRITTEN : 0;
}

static void record_pages(struct nh_region *region)
{
	DECLARE_BITMAP(any, NH_REGION_PAGES) = {};
	struct nh_usage *usage;

	list_for_each_entry(usage, &region->users, link)
		bitmap_or(any, any, usage->pages, NH_REGION_PAGES);
	list_for_each_entry(usage, &region->users, link)
		nh_policy_record(usage->page_history, usage->pages, any);
	region->tracked_windows += region->tracked_windows < U8_MAX;
}

static void judge_whole(struct nh_case *c, int verdict)
{
	struct nh_judgement *judgement = &c->judgement;

	judgement->nr_owners = verdict >= 0;
	judgement->owners[0].node = verdict;
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		judgement->seen[chunk] = verdict == NH_UNSEEN ? 0 : ~0UL;
		judgement->shared[chunk] = verdict == NH_SHARED ? ~0UL : 0;
		judgement->sharers[chunk] = verdict == NH_SHARED ? c->region->sharers : 0;
		judgement->owners[0].pages[chunk] = ~0UL;
	}
}

/* Give @node those chunks for which @streak is evidence enough. False if there are none. */
static bool judge_sole_user(struct nh_case *c, int node, unsigned int streak)
{
	unsigned long *owned = c->judgement.owners[0].pages, any = 0;

	judge_whole(c, node);
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		if (streak < nh_policy_windows_needed(&c->rules, &c->region->past, chunk))
			owned[chunk] = 0;
		any |= owned[chunk] & c->region->recent[chunk];
	}
	return nh_region_is_huge(c->region) ? bitmap_full(owned, NH_REGION_PAGES) : any;
}

static void close_trial(struct nh_case *c, int verdict, u64 sharers)
{
	struct nh_region *region = c->region;

	region->verdict = verdict;
	region->sharers = sharers ?: c->users;
	region->wants_zoom = false;
	nh_backoff_strike(&region->retrial, FIRST_RETRIAL_MS, LAST_RETRIAL_MS);
	/* After a split, the same histories send the parts home. */
	if (verdict != NH_SPLIT)
		nh_region_untrack(c->process, region);
	judge_whole(c, verdict);
}

static void judge_tracked(struct nh_case *c)
{
	struct nh_region *region = c->region;
	u64 sharers;
	int verdict;

	judge_whole(c, NH_UNSURE);
	if (!nh_region_track(c->process, region))
		return;
	/* A shorter window is coming, which will tell the users apart. */
	if (region->saturated && c->process->scan.shortening)
		return;

	record_pages(region);
	gather_evidence(c);
	nh_policy_judge(&c->evidence, &c->rules, &c->judgement);
	verdict = nh_policy_sum_up(&c->judgement, &sharers);

	if (!nh_region_is_huge(region)) {
		if (verdict == NH_SHARED &&
		    nh_policy_owned_pages(&c->judgement) < NH_CHUNK_PAGES / 2)
			close_trial(c, verdict, sharers);
	} else if (verdict != NH_UNSURE) {
		close_trial(c, verdict, sharers);
	} else if (region->tracked_windows >= MAX_ZOOM_WINDOWS) {
		close_trial(c, NH_UNSEEN, 0);
	} else {
		judge_whole(c, NH_UNSURE);
	}
}

static void reopen_trial(struct nh_region *region)
{
	region->verdict = NH_UNSURE;
	region->retrial.strikes = 0;
}

static void judge(struct nh_case *c)
{
	struct nh_region *region = c->region;
	bool huge = nh_region_is_huge(region);
	unsigned int streak;
	int node;

	gather_evidence(c);
	streak = nh_policy_streak(&c->evidence, &node);
	region->wants_zoom &= huge;
	if (!nh_backoff_holds(&region->retrial) || (!huge && region->verdict != NH_SHARED))
		region->verdict = NH_UNSURE;

	if (streak && judge_sole_user(c, node, streak)) {
		region->wants_zoom = false;
		reopen_trial(region);
		nh_region_untrack(c->process, region);
	} else if (region->verdict != NH_UNSURE) {
		judge_whole(c, streak < 2 ? region->verdict : NH_UNSURE);
	} else if (nh_region_by_page(region) &&
		   (region->tracked || region->zoomed || nh_policy_contested(&c->evidence, 1))) {
		judge_tracked(c);
	} else {
		judge_whole(c, NH_UNSURE);
		if (huge && c->homes.nodes && nh_policy_contested(&c->evidence, 2)) {
			nh_region_untrack(c->process, region);
			region->wants_zoom = true;
		}
	}
}

/* Is there just one user, with nothing to gain? Then remember enough to skim the region. */
static void update_quiet(struct nh_case *c)
{
	struct nh_region *region = c->region;
	int user = __ffs64(c->users);

	region->quiet_user = NUMA_NO_NODE;
	if (hweight64(c->users) != 1 || hweight64(c->homes.nodes) != 1 ||
	    (c->process->scan.farther[user] & c->homes.nodes))
		return;
	if (region->tracked || region->zoomed || region->copied_chunks ||
	    region->verdict != NH_UNSURE)
		return;

	region->quiet_user = user;
	region->quiet_home = __ffs64(c->homes.nodes);
	region->quiet_pages = bitmap_weight(region->recent, NH_REGION_PAGES);
}

static void decide_skimmed(struct nh_case *c)
{
	struct nh_scan *scan = &c->process->scan;
	struct nh_region *region = c->region;

	nh_for_each_node(user, c->users)
		scan->matrix[user * nr_node_ids + region->quiet_home] += region->quiet_pages;
	scan->next_load[region->quiet_home] += region->quiet_pages;
	if (c->users != BIT_ULL(region->quiet_user)) {
		scan->pass.pending += region->quiet_pages;
		region->quiet_user = NUMA_NO_NODE;
	}
	if (scan->typical)
		record_region(region);
}

static void decide_region(struct nh_case *c)
{
	struct nh_scan *scan = &c->process->scan;
	struct nh_region *region = c->region;
	struct nh_usage *usage;

	c->users = 0;
	list_for_each_entry(usage, &region->users, link)
		c->users |= (u64)usage->active << usage->node;
	if (!c->users)
		return;
	if (region->skimmed) {
		decide_skimmed(c);
		return;
	}

	locate(c);
	if (scan->typical) {
		record_region(region);
		judge(c);
		nh_plan(c);
		update_quiet(c);
	} else if (!region->tracked && region->verdict == NH_UNSURE &&
		   !region->move_retry.strikes && c->homes.nodes && c->users != c->homes.nodes) {
		/* Nothing is learnt from this window, but it may be worth another soon. */
		scan->pass.pending += bitmap_weight(region->recent, NH_REGION_PAGES);
	}
}

/* Decide the next few regions of the slice. Returns true when the slice is done. */
bool nh_decide_some(struct nh_process *process, struct nh_case *c)
{
	struct nh_region *zooms[ZOOMS_PER_FLUSH], *region;
	unsigned int nr_zooms = 0, count = 0;
	struct nh_scan *scan = &process->scan;
	unsigned long index;

	c->process = process;
	c->rules.hot_windows = nh_tunable(NH_HOT_WINDOWS);
	c->rules.owner_lead_percent = nh_tunable(NH_OWNER_LEAD_PERCENT);

	xa_for_each_range(&scan->regions, index, region, scan->cursor, scan->last) {
		if (count++ == REGIONS_PER_STEP || nr_zooms == ZOOMS_PER_FLUSH)
			break;
		c->region = region;
		decide_region(c);
		if (region->wants_zoom != region->zoomed)
			zooms[nr_zooms++] = region;
		cond_resched();
	}
	nh_regions_apply_zoom(process, zooms, nr_zooms);
	scan->cursor = index;
	return !region;
}
