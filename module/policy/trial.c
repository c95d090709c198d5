// SPDX-License-Identifier: GPL-2.0
/*
 * A region is judged as cheaply as its history allows:
 *
 * - One accessor for long enough: it owns all that was touched. This needs no page
 *   history, and sees the time between windows too, so it is quick at any size.
 * - Contested: it is tracked page by page, a huge page by zooming into it; see sample.c.
 * - A verdict on the whole, once reached, stands until a retrial.
 */
#include "sample.h"
#include "trial.h"

/* For how many of its latest windows has the region had one and the same accessor, @node? */
static unsigned int find_streak(const struct nh_region *region, int *node)
{
	unsigned int any = 0, several = 0, latest = 0;

	*node = NUMA_NO_NODE;
	nh_for_each_accessor(accessor, region) {
		several |= any & accessor->history;
		any |= accessor->history;
		if (accessor->history & 1) {
			latest = accessor->history;
			*node = accessor->node;
		}
	}
	return __ffs(~(latest & ~several));
}

/*
 * Does the region's history show more than one owner giving way to the next? That is
 * several accessors in each of the latest @windows, or accessors that take turns.
 */
static bool is_contested(const struct nh_region *region, unsigned int windows)
{
	unsigned int any = 0, several = 0, wanted = BIT(windows) - 1;

	nh_for_each_accessor(accessor, region) {
		unsigned int history = accessor->history;
		unsigned int changes = (history ^ history >> 1) & (BIT(NH_HISTORY - 1) - 1);

		if (hweight8(changes) >= NH_TURN_TAKING_CHANGES)
			return true;
		several |= any & history;
		any |= history;
	}
	return (several & wanted) == wanted;
}

static void enter(struct nh_region *region, enum nh_region_state state)
{
	region->state = state;
	if (!nh_region_is_tracked(region))
		region->tracked_windows = 0;
}

static void judge_nothing(struct nh_judgement *judgement)
{
	judgement->nr_claims = 0;
	nh_pages_clear(&judgement->ownerless);
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		judgement->rivals[chunk] = nh_no_nodes();
}

static struct nh_pages *give_all(struct nh_judgement *judgement, int node)
{
	judgement->nr_claims = 1;
	judgement->claims[0].node = node;
	nh_pages_fill(&judgement->claims[0].owned);
	return &judgement->claims[0].owned;
}

static void judge_by_verdict(const struct nh_region *region, struct nh_judgement *judgement)
{
	judge_nothing(judgement);
	if (region->state == NH_REGION_OWNED)
		give_all(judgement, region->owner);
	if (region->state != NH_REGION_OWNERLESS)
		return;
	nh_pages_fill(&judgement->ownerless);
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		judgement->rivals[chunk] = region->rivals;
}

/* Give @node those chunks for which @streak is evidence enough. False if that is no use. */
static bool judge_by_streak(const struct nh_rules *rules, const struct nh_region *region, int node,
			    unsigned int streak, struct nh_judgement *judgement)
{
	struct nh_pages *owned = give_all(judgement, node);
	bool any = false, all = true;

	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		if (streak < nh_judge_windows_needed(rules, region, chunk)) {
			owned->chunk[chunk] = 0;
			all = false;
		} else if (region->recent.chunk[chunk]) {
			any = true;
		}
	}
	if (region->huge ? all : any)
		return true;
	judgement->nr_claims = 0;
	return false;
}

/* A huge page that has gone from hand to hand is dear to move, and short streaks come by chance. */
static bool is_fickle(const struct nh_region *region, unsigned int streak)
{
	return region->huge && !region->visit_windows && streak < NH_RESTLESS_WINDOWS &&
	       nh_nodes_count(nh_region_recent_users(region)) >= NH_FICKLE_USERS;
}

static bool verdict_stands(const struct nh_policy *policy, const struct nh_region *region)
{
	return nh_backoff_holds(&region->retrial, policy->now_ms) &&
	       (region->huge || region->state == NH_REGION_OWNERLESS);
}

static bool is_on_trial(const struct nh_region *region)
{
	return nh_region_is_tracked(region) || nh_region_is_zoomed(region);
}

static void note_streak(const struct nh_policy *policy, struct nh_region *region,
			unsigned int streak)
{
	if (streak <= 1)
		region->alone_for_a_rest = false;
	if (streak && !region->visit_windows &&
	    policy->pace.period_ms >= policy->rules.period_max_ms)
		region->alone_for_a_rest = true;
}

/* Has remote @node had it to itself for a whole long rest? The proof must not take several. */
static bool has_new_owner(const struct nh_policy *policy, const struct nh_region *region,
			  const struct nh_decision *decision, int node)
{
	return region->alone_for_a_rest &&
	       nh_nodes_any(nh_nodes_and(decision->homes.nodes, policy->places.farther[node]));
}

/* Judge by the region's own history, or else set decision->by_page. */
void nh_trial_review(struct nh_policy *policy, struct nh_region *region,
		     struct nh_decision *decision)
{
	struct nh_judgement *judgement = &decision->judgement;
	int node;
	unsigned int streak = find_streak(region, &node);

	note_streak(policy, region, streak);
	judge_nothing(judgement);
	decision->by_page = false;
	if (nh_region_is_quiet(region))
		enter(region, NH_REGION_WATCHED);
	else if (nh_region_has_verdict(region) && !verdict_stands(policy, region))
		enter(region, nh_region_is_tracked(region) ? NH_REGION_TRACKED : NH_REGION_WATCHED);

	if (streak && !nh_sample_doubts(policy, region) && !is_fickle(region, streak) &&
	    judge_by_streak(&policy->rules, region, node, streak, judgement)) {
		enter(region, NH_REGION_WATCHED);
		region->retrial.strikes = 0;
	} else if (nh_region_has_verdict(region)) {
		if (has_new_owner(policy, region, decision, node))
			policy->pass.pending += nh_pages_count(&region->recent);
		if (streak < NH_DOUBTING_STREAK)
			judge_by_verdict(region, judgement);
	} else if (nh_region_is_copied_for_turns(region) ||
		   (nh_region_is_zoomed(region) && nh_sample_dismiss(policy))) {
		enter(region, NH_REGION_WATCHED);
	} else if (nh_region_shows_pages(region)) {
		decision->by_page = is_on_trial(region) || is_contested(region, 1);
		if (decision->by_page)
			enter(region, region->huge ? NH_REGION_ZOOMED : NH_REGION_TRACKED);
	} else if (nh_nodes_any(decision->homes.nodes) && is_contested(region, NH_ZOOM_WINDOWS) &&
		   nh_sample_admit(policy, region)) {
		enter(region, NH_REGION_ZOOMING);
	}
}

static bool has_page_histories(const struct nh_region *region)
{
	nh_for_each_accessor(accessor, region) {
		if (!accessor->page_history)
			return false;
	}
	return true;
}

static void close_trial(const struct nh_policy *policy, struct nh_region *region,
			struct nh_decision *decision, struct nh_verdict verdict)
{
	enter(region, verdict.state);
	region->owner = verdict.owner;
	region->rivals = nh_nodes_any(verdict.rivals) ? verdict.rivals : decision->active;
	nh_backoff_strike(&region->retrial, policy->now_ms, NH_FIRST_RETRIAL_MS,
			  NH_LAST_RETRIAL_MS);
	judge_by_verdict(region, &decision->judgement);
}

/*
 * What changes hands unwritten is no heap, but is read under a dynamic schedule. That tends to
 * give each thread the same first task in every round. Copies would serve all tasks.
 */
static bool may_have_steady_pages(const struct nh_policy *policy, const struct nh_region *region)
{
	return !region->huge && !nh_chunks_any(nh_region_written_lately(region)) &&
	       (!policy->rules.copy_ownerless || region->copies.impossible);
}

static bool is_worth_tracking(const struct nh_region *region, const struct nh_judgement *judgement)
{
	return nh_judge_count_owned(judgement) >= NH_OWNED_WORTH_TRACKING ||
	       (region->tracked_windows < NH_MATURE_WINDOWS &&
		nh_judge_count_steady(region) >= NH_OWNED_WORTH_TRACKING);
}

void nh_trial_by_page(struct nh_policy *policy, struct nh_region *region,
		      struct nh_decision *decision)
{
	struct nh_judgement *judgement = &decision->judgement;
	struct nh_verdict verdict;

	if (!has_page_histories(region))
		return;
	/* A shorter window is coming, which will tell the accessors apart. */
	if (region->saturated && policy->window.shortening)
		return;

	if (nh_sample_note(policy, region) && !may_have_steady_pages(policy, region)) {
		verdict = (struct nh_verdict){ NH_REGION_OWNERLESS, .owner = NUMA_NO_NODE };
		verdict.rivals = nh_region_recent_users(region);
		close_trial(policy, region, decision, verdict);
		return;
	}

	nh_judge_record_window(region);
	nh_judge_pages(&policy->rules, region, judgement);
	verdict = nh_judge_whole(region, judgement);

	if (!region->huge) {
		if (verdict.state == NH_REGION_OWNERLESS && !is_worth_tracking(region, judgement))
			close_trial(policy, region, decision, verdict);
	} else if (verdict.state != NH_REGION_TRACKED) {
		close_trial(policy, region, decision, verdict);
	} else if (region->tracked_windows >= NH_MAX_ZOOM_WINDOWS) {
		verdict.state = NH_REGION_GIVEN_UP;
		close_trial(policy, region, decision, verdict);
	} else {
		judge_nothing(judgement);
	}
}

/*
 * The accessors of a region that will not find an owner soon, or else none. Its verdict may be
 * minutes away, and one node's bandwidth must not have to serve the whole job until then.
 */
struct nh_nodes nh_trial_taking_turns(const struct nh_policy *policy,
				      const struct nh_region *region)
{
	if (region->state != NH_REGION_GIVEN_UP && !nh_sample_doubts(policy, region) &&
	    hweight8(region->takeovers) < NH_UNSTEADY_TAKEOVERS)
		return nh_no_nodes();
	return nh_region_recent_users(region);
}
