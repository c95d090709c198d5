// SPDX-License-Identifier: GPL-2.0
/* One region's way from the window that has just been read to its actions. */
#include "plan.h"
#include "policy.h"
#include "sample.h"
#include "trial.h"

/* Lying still is to a page's credit only while it is of use there. */
static void discount_pause(struct nh_region *region, u64 now_ms)
{
	nh_for_each_accessor(accessor, region) {
		if (accessor->active && (accessor->history & 1))
			return;
	}
	region->moves.last_ms = min(region->moves.last_ms + now_ms - region->recorded_at_ms,
				    now_ms);
}

static void record_takeover(struct nh_region *region, struct nh_nodes active)
{
	int node = nh_nodes_first(active);

	if (nh_nodes_count(active) != 1 ||
	    8 * nh_pages_count(&region->recent) < NH_TAKEOVER_EIGHTHS * NH_REGION_PAGES)
		return;
	region->takeovers |= region->taken_by != NUMA_NO_NODE && region->taken_by != node;
	region->taken_by = node;
}

/* All the windows of one visit make one entry in the histories. */
static void record_accesses(struct nh_region *region, struct nh_nodes active, u64 now_ms)
{
	unsigned int shift = !region->visit_recorded;

	if (shift && region->visit_windows && region->recorded_at_ms) {
		region->sweep_ms = min(now_ms - region->recorded_at_ms, (u64)NH_MAX_IDLE_MS);
		discount_pause(region, now_ms);
	}
	region->recorded_at_ms = now_ms;
	region->visit_recorded = region->visit_windows;
	region->well_used |= nh_pages_count(&region->recent) >= NH_WELL_USED_PAGES;

	region->takeovers <<= shift;
	record_takeover(region, active);
	nh_for_each_accessor(accessor, region) {
		accessor->history = accessor->history << shift | accessor->active;
		accessor->active = false;
	}
}

static void record_writes(struct nh_region *region)
{
	for (int age = NH_WRITE_HISTORY - 1; age; age--)
		region->write_history[age] = region->write_history[age - 1];
	region->write_history[0] = region->written;
	region->written = nh_no_chunks();
}

static void review_skimmed(struct nh_policy *policy, struct nh_region *region,
			   struct nh_nodes active)
{
	policy->pass.load[region->quiet.home] += region->quiet.pages;
	if (!nh_nodes_equal(active, nh_nodes_only(region->quiet.accessor))) {
		policy->pass.pending += region->quiet.pages;
		region->state = NH_REGION_WATCHED;
	}
	if (policy->window.trusted)
		record_accesses(region, active, policy->now_ms);
}

/* Nothing is learnt from this window, but it may be worth another soon. */
static void review_untrusted(struct nh_policy *policy, const struct nh_region *region,
			     const struct nh_decision *decision)
{
	struct nh_nodes homes = decision->homes.nodes;

	if (nh_region_is_tracked(region) || nh_region_has_verdict(region) ||
	    region->moves.retry.strikes || nh_sample_doubts(policy, region))
		return;
	if (nh_nodes_any(homes) && !nh_nodes_equal(homes, decision->active))
		policy->pass.pending += nh_pages_count(&region->recent);
}

/* Must decision->homes be filled in for nh_decide_review()? */
bool nh_decide_needs_homes(const struct nh_region *region)
{
	return region->state != NH_REGION_SKIMMED && nh_nodes_any(nh_region_active_nodes(region));
}

/*
 * Add the window to the region's history. If this returns true, the caller gives the region
 * page histories if it is now tracked, sets decision->has_copies, and asks for the actions.
 */
bool nh_decide_review(struct nh_policy *policy, struct nh_region *region,
		      struct nh_decision *decision)
{
	decision->active = nh_region_active_nodes(region);
	if (!nh_nodes_any(decision->active))
		return false;
	if (region->state == NH_REGION_SKIMMED) {
		review_skimmed(policy, region, decision->active);
		return false;
	}
	if (!policy->window.trusted) {
		review_untrusted(policy, region, decision);
		return false;
	}

	decision->was_zoomed = nh_region_is_zoomed(region);
	record_accesses(region, decision->active, policy->now_ms);
	record_writes(region);
	nh_trial_review(policy, region, decision);
	return true;
}

/* Is there just one accessor, with nothing to gain? Then remember enough to skim the region. */
static void check_quiet(const struct nh_policy *policy, struct nh_region *region,
			const struct nh_decision *decision)
{
	int accessor = nh_nodes_first(decision->active);
	int home = nh_nodes_first(decision->homes.nodes);

	if (region->state != NH_REGION_WATCHED || decision->was_zoomed ||
	    nh_chunks_any(region->copies.chunks))
		return;
	if (nh_nodes_count(decision->active) != 1 || nh_nodes_count(decision->homes.nodes) != 1 ||
	    nh_nodes_has(policy->places.farther[accessor], home))
		return;

	region->state = NH_REGION_QUIET;
	region->quiet.accessor = accessor;
	region->quiet.home = home;
	region->quiet.pages = nh_pages_count(&region->recent);
}

/*
 * Fill in the decision's actions. Afterwards the caller takes the page histories back unless
 * the region is still tracked, and zooms in or out if nh_region_is_zoomed() has changed.
 */
void nh_decide_actions(struct nh_policy *policy, struct nh_region *region,
		       struct nh_decision *decision)
{
	if (decision->by_page)
		nh_trial_by_page(policy, region, decision);
	nh_plan(policy, region, decision);
	check_quiet(policy, region, decision);
}
