// SPDX-License-Identifier: GPL-2.0
/*
 * One region at the two ends of a window: how deeply to look, what that showed, and when to
 * prune an accessor. The work follows the regions in use: one that every node has left
 * costs nothing until it is touched again.
 */
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "policy.h"

/* Never 0, which is an empty place in the sample. */
static unsigned long accessor_id(const struct nh_region *region, int node)
{
	return region->key * NH_REGION_SIZE + node + 1;
}

static unsigned long *sample_slot(struct nh_pruning *pruning, unsigned long id)
{
	return &pruning->sample[hash_long(id, ilog2(NH_PRUNED_SAMPLE))];
}

static void note_return(struct nh_pruning *pruning, unsigned long id)
{
	if (*sample_slot(pruning, id) != id || ++pruning->nr_returned < NH_PRUNED_RETURNS)
		return;
	pruning->idle_ms = min(2 * pruning->idle_ms, NH_MAX_IDLE_MS);
	pruning->nr_returned = 0;
	memset(pruning->sample, 0, sizeof(pruning->sample));
}

/* @accessor, which was pruned, has accessed the region again. */
void nh_pace_readmit(struct nh_policy *policy, struct nh_region *region,
		     struct nh_accessor *accessor)
{
	policy->pruning.any_returned |= accessor->pruned;
	/* Threads come back to their stacks and arenas now and then, in any phase. */
	policy->pace.nr_arrivals += !accessor->pruned || region->well_used;
	accessor->pruned = false;
	accessor->seen_at_ms = policy->now_ms;
	if (nh_region_is_quiet(region))
		region->state = NH_REGION_WATCHED;
	note_return(&policy->pruning, accessor_id(region, accessor->node));
}

/* @node, which is not among the region's accessors, has accessed it. */
void nh_pace_add_accessor(struct nh_policy *policy, struct nh_region *region,
			  struct nh_accessor *accessor, int node)
{
	accessor->node = node;
	accessor->next = region->accessors;
	region->accessors = accessor;
	nh_pace_readmit(policy, region, accessor);
}

static void note_write(const struct nh_policy *policy, struct nh_region *region)
{
	/* If writes are what takes copies away, ones this far apart speak for trying again. */
	if (policy->copying.by_write && !nh_chunks_any(region->write_history[0]) &&
	    policy->now_ms >= region->written_at_ms + NH_UNWRITTEN_MS)
		region->copies.promising = true;
	region->written_at_ms = policy->now_ms;
}

static void note_sighting(const struct nh_policy *policy, struct nh_region *region,
			  struct nh_accessor *accessor, const struct nh_sighting *seen)
{
	if (seen->accessed) {
		accessor->active = true;
		accessor->seen_at_ms = policy->now_ms;
	}
	if (region->state == NH_REGION_SKIMMED || !nh_pages_any(&seen->pages))
		return;

	/* A collapse has gathered what was spread, so it may be spread once more. */
	if (seen->huge && !region->huge && region->outcomes)
		nh_pages_clear(&region->outcomes->spread);

	nh_pages_or(&region->recent, &seen->pages);
	region->huge = seen->huge;
	region->written = nh_chunks_or(region->written, seen->written);
	if (nh_chunks_any(seen->written))
		note_write(policy, region);
}

static bool has_been_silent(const struct nh_policy *policy, const struct nh_region *region)
{
	if (!region->recorded_at_ms)
		return policy->pruning.any_returned;
	return policy->now_ms >= region->recorded_at_ms + NH_VISIT_SILENCE_MS;
}

static void follow_visit(const struct nh_policy *policy, struct nh_region *region)
{
	bool goes_on = false;

	nh_for_each_accessor(accessor, region)
		goes_on |= accessor->in_window;
	if (!goes_on)
		region->visit_windows = has_been_silent(policy, region) ? NH_VISIT_WINDOWS : 0;
	else if (region->visit_windows)
		region->visit_windows--;
	region->visit_recorded &= goes_on && region->visit_windows;
}

/*
 * A sweep does not come again soon, so its pages are kept through windows that are not trusted,
 * and while they are too few to be moved.
 */
static bool has_undecided_pages(const struct nh_region *region)
{
	return nh_nodes_any(nh_region_active_nodes(region)) ||
	       (region->misplaced && region->state == NH_REGION_WATCHED);
}

/* Returns how deeply to look at each accessor that is not pruned, as the window opens. */
enum nh_depth nh_pace_open_region(const struct nh_policy *policy, struct nh_region *region)
{
	bool skim = (policy->pace.nr_passes + region->key) % NH_SKIM_RATIO &&
		    !policy->rules.observe_only;

	if (nh_region_is_quiet(region))
		region->state = skim ? NH_REGION_SKIMMED : NH_REGION_QUIET;
	follow_visit(policy, region);
	if (!has_undecided_pages(region))
		nh_pages_clear(&region->recent);
	return region->state == NH_REGION_SKIMMED ? NH_LOOK_AT_REGION : NH_CLEAR_PAGES;
}

/* What that look showed. */
void nh_pace_note_opening(struct nh_policy *policy, struct nh_region *region,
			  struct nh_accessor *accessor, const struct nh_sighting *seen)
{
	struct nh_pages fresh = {};

	/* A visit is mostly over before a window opens, so what came before stands in for it. */
	if (seen->accessed && (region->visit_windows || !region->recorded_at_ms)) {
		nh_nodes_add(&policy->window.visitors, accessor->node);
		fresh = seen->pages;
		if (accessor->in_window)
			nh_pages_andnot(&fresh, &accessor->touched);
	}
	accessor->touched = fresh;
	note_sighting(policy, region, accessor, seen);
}

/* Is it time to prune it? Between windows nothing is flushed, so use from the TLB is not seen. */
bool nh_pace_is_idle(const struct nh_policy *policy, const struct nh_region *region,
		     const struct nh_accessor *accessor)
{
	/* Its table tells where the pages lie, so it waits for a trusted window if it can. */
	unsigned int ms = accessor->active ? NH_MAX_IDLE_MS : policy->pruning.idle_ms;

	/* Copies go when the region falls asleep, and must last until a sweep is back. */
	if (nh_chunks_any(region->copies.chunks))
		ms = max(ms, NH_COPY_IDLE_SWEEPS * region->sweep_ms);
	return !accessor->in_window && policy->now_ms > accessor->seen_at_ms + ms;
}

/* The caller frees @accessor's table. Its history stays, until it is forgotten. */
void nh_pace_prune(struct nh_policy *policy, struct nh_region *region, struct nh_accessor *accessor)
{
	unsigned long id = accessor_id(region, accessor->node);

	accessor->pruned = true;
	accessor->active = false;
	accessor->nr_touched = 0;
	*sample_slot(&policy->pruning, id) = id;
	if (!nh_region_is_in_use(region))
		nh_pages_clear(&region->recent);
}

/* How deeply to look at each accessor when the window is over. */
enum nh_depth nh_pace_reading_depth(const struct nh_region *region)
{
	return region->state == NH_REGION_SKIMMED ? NH_LOOK_AT_REGION : NH_READ_PAGES;
}

/* What that look showed. */
void nh_pace_note_reading(struct nh_policy *policy, struct nh_region *region,
			  struct nh_accessor *accessor, const struct nh_sighting *seen)
{
	note_sighting(policy, region, accessor, seen);
	accessor->in_window = seen->accessed;
	if (region->visit_windows)
		nh_pages_or(&accessor->touched, &seen->pages);
	else if (seen->accessed || region->recorded_at_ms)
		accessor->touched = seen->pages;

	if (region->state == NH_REGION_SKIMMED) {
		accessor->nr_touched = seen->accessed ? region->quiet.pages : 0;
		policy->window.by_node[accessor->node] += accessor->nr_touched;
	} else {
		accessor->nr_touched = nh_pages_count(&accessor->touched);
		policy->window.by_node[accessor->node] += nh_pages_count(&seen->pages);
	}
}

/* How the accessors of one region compare in one window, in pages. */
struct contest {
	unsigned int any, several, most, second;
};

static struct contest compare_accessors(const struct nh_region *region)
{
	struct nh_pages any = {}, several = {};
	struct contest contest = {};

	nh_for_each_accessor(accessor, region) {
		contest.second = max(contest.second, min(contest.most, accessor->nr_touched));
		contest.most = max(contest.most, accessor->nr_touched);
	}
	contest.any = contest.most;
	if (!contest.second || region->state == NH_REGION_SKIMMED)
		return contest;

	nh_for_each_accessor(accessor, region) {
		for (int i = 0; i < NH_CHUNKS; i++)
			several.chunk[i] |= any.chunk[i] & accessor->touched.chunk[i];
		nh_pages_or(&any, &accessor->touched);
	}
	contest.any = nh_pages_count(&any);
	contest.several = nh_pages_count(&several);
	return contest;
}

static bool is_saturated(struct contest contest)
{
	return contest.any && 8 * contest.most >= NH_SATURATED_MAIN_EIGHTHS * contest.any &&
	       8 * contest.second >= NH_SATURATED_SECOND_EIGHTHS * contest.any;
}

static bool have_parted(struct contest contest)
{
	return contest.any >= NH_PARTED_MIN_PAGES && contest.second >= NH_PARTED_SECOND_PAGES &&
	       NH_PARTED_OVERLAP_ONE_IN * contest.several < contest.any;
}

/* The odds of a touch, unlike its chance, go on rising when nearly every page is touched. */
static unsigned int heat_of(unsigned int touched, unsigned int window_ms)
{
	u64 rate = ((u64)touched << 20) / (NH_REGION_PAGES + 1 - touched) / window_ms;

	return rate ? ilog2(rate * rate) : 0;
}

static void measure_heat(struct nh_region *region, struct contest contest, unsigned int window_ms)
{
	unsigned int heat = heat_of(contest.most, window_ms), seen, discount;

	if (nh_region_shows_pages(region) && contest.any && !region->visit_windows)
		region->heat_when_seen = max(heat, region->saturated ? region->heat_when_seen : 0U);

	/* A burst fills a window as steady use does, but only now and then. */
	region->absences = region->absences << 1 | (contest.any ? 0 : 1);
	seen = max(NH_HISTORY - hweight8(region->absences), 1U);
	discount = ilog2(NH_HISTORY * NH_HISTORY / (seen * seen));
	region->heat = region->heat_when_seen - min(discount, region->heat_when_seen);
}

/* All of the region's accessors have been read. */
void nh_pace_close_region(struct nh_policy *policy, struct nh_region *region)
{
	struct contest contest = compare_accessors(region);
	struct nh_window *window = &policy->window;
	unsigned int recent;

	window->touched += contest.any;
	policy->pass.nr_zoomed += nh_region_is_zoomed(region);
	if (region->state == NH_REGION_SKIMMED)
		return;

	region->saturated = nh_region_shows_pages(region) && !region->visit_windows &&
			    is_saturated(contest);
	if (region->saturated && !nh_region_has_verdict(region))
		window->saturated += contest.any;

	if (nh_region_is_tracked(region) || policy->rules.observe_only) {
		recent = nh_pages_count(&region->recent);
		window->wanted += recent;
		window->missed += recent - contest.any;
	}
	measure_heat(region, contest, policy->pace.window_ms);
	if (region->state == NH_REGION_OWNERLESS && nh_region_shows_pages(region) &&
	    have_parted(contest))
		region->retrial.until_ms = policy->now_ms;
}
