// SPDX-License-Identifier: GPL-2.0
/* Passes and windows: how long to look, which windows to trust, and how long to rest. */
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "policy.h"
#include "sample.h"

/* The caller has thrown all regions away, so there is everything to learn again. */
void nh_pace_restart(struct nh_policy *policy)
{
	struct nh_pace *pace = &policy->pace;

	pace->period_ms = 0;
	pace->patience = NH_PATIENCE;
	pace->working = true;
	pace->last_pending = 0;
	pace->most_pending = 0;
	policy->turns = (struct nh_turns){};
	/* A process that has been looked at before is in less of a hurry. */
	policy->sample.cautious = pace->nr_passes;
}

/* @policy is zeroed, but for what the caller keeps up to date. */
void nh_pace_init(struct nh_policy *policy)
{
	policy->pace.window_ms = NH_USUAL_WINDOW_MS;
	policy->pruning.idle_ms = NH_FIRST_IDLE_MS;
	nh_pace_restart(policy);
}

static unsigned int allowed_window(const struct nh_rules *rules, unsigned int window_ms)
{
	return min(max(window_ms, rules->window_min_ms), rules->window_max_ms);
}

/* @new_regions is as for nh_pace_growth_ends_rest(). The caller has added their accessors. */
void nh_pace_begin_pass(struct nh_policy *policy, unsigned int new_regions)
{
	bool grown = policy->pace.nr_arrivals >= NH_GROWTH_REGIONS;

	policy->pace.refilling = new_regions >= NH_GROWTH_REGIONS && !grown;
	policy->pace.nr_arrivals = 0;
	policy->pace.window_ms = allowed_window(&policy->rules, policy->pace.window_ms);
	memset(&policy->pass, 0, sizeof(policy->pass));
	policy->pass.after_growth = grown;
	policy->pass.trusted = true;
}

void nh_pace_begin_window(struct nh_policy *policy)
{
	memset(&policy->window, 0, sizeof(policy->window));
}

/* Should the rest wait for another window, now that so many @regions have taken so long? */
bool nh_pace_slice_is_full(const struct nh_policy *policy, unsigned long regions, u64 clearing_ns)
{
	u64 allowed_ms = min(policy->pace.window_ms / NH_CLEAR_ONE_IN, NH_MAX_CLEAR_MS);

	return regions > NH_MIN_SLICE_REGIONS && clearing_ns > allowed_ms * NSEC_PER_MSEC;
}

/* Counted from the first silent window: the rest before it may have been longer than that. */
static bool silence_has_lasted(struct nh_activity *activity, int node, u64 now_ms)
{
	if (!nh_nodes_has(activity->silent, node))
		activity->silent_since_ms[node] = now_ms;
	nh_nodes_add(&activity->silent, node);
	return now_ms - activity->silent_since_ms[node] >= NH_SILENCE_MS;
}

/* A process in which one thread does all the work, as in an MPI rank, has no serial phases. */
static bool only_worker_has_left(const struct nh_policy *policy, int node)
{
	const struct nh_crew *crew = &policy->crew;

	return nh_nodes_any(crew->busiest_nodes) && !nh_nodes_has(crew->busiest_nodes, node) &&
	       crew->others_ms == policy->activity.others_ms;
}

/*
 * A window in which a busy node fell silent shows a serial phase or a descheduled CPU,
 * and would make that node's pages look like somebody else's. It is not trusted until
 * the silence has lasted.
 */
static bool can_trust_window(struct nh_policy *policy, struct nh_nodes nodes)
{
	struct nh_activity *activity = &policy->activity;
	u64 total = 0, busy;
	bool trusted = true;

	nh_nodes_for_each(node, nodes)
		total += policy->window.by_node[node];
	busy = max(total / (NH_BUSY_ONE_IN * nh_nodes_count(nodes)), NH_BUSY_MIN_PAGES);

	nh_nodes_for_each(node, nodes) {
		u64 pages = policy->window.by_node[node], level = activity->pages[node];

		if (pages >= level / NH_SILENT_ONE_IN ||
		    nh_nodes_has(policy->window.visitors, node)) {
			/* One weak window does not make a node's silence normal. */
			level = max(pages, level / 2);
		} else if (!only_worker_has_left(policy, node) &&
			   !silence_has_lasted(activity, node, policy->now_ms)) {
			trusted = false;
			continue;
		} else {
			level = pages;
		}
		activity->pages[node] = level >= busy ? min(level, U32_MAX) : 0;
		nh_nodes_remove(&activity->silent, node);
	}
	if (trusted)
		activity->others_ms = policy->crew.others_ms;
	return trusted;
}

/*
 * Short enough that the accessors of a page differ, and long enough to see most pages; nearly
 * all, when the figures are all that is wanted.
 */
static unsigned int next_window_ms(const struct nh_policy *policy)
{
	const struct nh_window *window = &policy->window;
	unsigned int ms = policy->pace.window_ms;
	u64 may_miss = window->wanted / (policy->rules.observe_only ? NH_OBSERVE_MISSED_ONE_IN :
								      NH_LENGTHEN_MISSED_ONE_IN);

	if (window->saturated > window->touched / NH_SHORTEN_SATURATED_ONE_IN)
		ms /= 2;
	else if (window->missed > may_miss && nh_pages_matter(window->missed, window->touched) &&
		 window->saturated <= window->touched / NH_LENGTHEN_SATURATED_ONE_IN)
		ms *= 2;
	else if (!nh_pages_matter(window->wanted, window->touched))
		ms = (ms + NH_USUAL_WINDOW_MS + (ms < NH_USUAL_WINDOW_MS)) / 2;
	return allowed_window(&policy->rules, ms);
}

/* The slice has been read for @nodes, which is not empty. */
void nh_pace_end_window(struct nh_policy *policy, struct nh_nodes nodes, bool covered_all)
{
	struct nh_window *window = &policy->window;
	unsigned int window_ms = policy->pace.window_ms;

	/* In one slice of several, it means nothing that a node is silent. */
	window->trusted = !covered_all || can_trust_window(policy, nodes);
	if (window->trusted)
		policy->pace.window_ms = next_window_ms(policy);
	window->shortening = policy->pace.window_ms < window_ms && window->saturated;
	policy->pass.trusted &= window->trusted;
	policy->pass.touched += window->touched;
}

/*
 * Pass quickly while pages move or may soon, and back off otherwise. Evidence that
 * never comes to anything wears patience out. Only a new phase restores it: one with
 * much more to decide than any of late.
 */
static void set_period(struct nh_pace *pace, const struct nh_pass *pass,
		       const struct nh_rules *rules, bool restless)
{
	u64 least = restless ? pass->touched / NH_RESTLESS_HURRY_ONE_IN : 0;
	u64 pending = pass->trusted ? pass->pending : max(pass->pending, pace->last_pending);
	unsigned int rest_ms;
	bool waiting, acted;

	least = max(least, pace->working ? 1ULL : NH_HURRY_PAGES);
	waiting = pending >= least && nh_pages_matter(pending, pass->touched);
	acted = pass->acted >= least;

	if (pace->period_ms >= rules->period_max_ms)
		pace->most_pending -= pace->most_pending / NH_PHASE_FADE_ONE_IN;
	if (acted || (waiting && pending > NH_NEW_PHASE_FACTOR * pace->most_pending)) {
		pace->patience = NH_PATIENCE;
		pace->most_pending = pending;
	} else if (waiting) {
		pace->patience -= min(pace->patience, pass->trusted ? NH_PASS_COST : 1);
	}

	pace->most_pending = max(pace->most_pending, pending);
	pace->last_pending = pending;
	pace->working = acted || (waiting && pace->patience);
	rest_ms = pace->working ? 0 : max(2 * pace->period_ms, restless ? NH_RESTLESS_REST_MS : 0U);
	pace->period_ms = min(max(rest_ms, rules->period_min_ms), rules->period_max_ms);
}

/*
 * Between two slices. Each window interrupts all of the job's CPUs, so a settled job gets one in a
 * period, whatever its size. The pass hurries on if it has found work, or is likely to.
 */
unsigned int nh_pace_rest_in_pass(const struct nh_policy *policy)
{
	const struct nh_pace *pace = &policy->pace;
	const struct nh_pass *pass = &policy->pass;
	u64 work = pass->planned;

	if (pace->patience || pass->pending > NH_NEW_PHASE_FACTOR * pace->most_pending)
		work += pass->pending;
	if (pace->working || pass->after_growth || policy->rules.observe_only ||
	    (work >= NH_HURRY_PAGES && nh_pages_matter(work, pass->touched)))
		return 0;
	return pace->period_ms;
}

/*
 * The first window sees only a part of a sweep, so the first verdicts cover only that part. Nothing
 * is scanned while pages move. If the whole pass is one window, it is quicker to wait for the next
 * and move all at once. That happens once in a process's life, or one with little credit might end
 * each look before its first move.
 */
static bool put_moves_off(struct nh_policy *policy)
{
	struct nh_pass *pass = &policy->pass;

	if (policy->pace.nr_passes + 1 != policy->rules.hot_windows || !pass->planned ||
	    pass->pending <= pass->planned / NH_PUT_OFF_PENDING_ONE_IN ||
	    !nh_pages_matter(pass->pending, pass->touched))
		return false;
	/* The loads have been changed as planned, and the next pass would spread too little. */
	if (policy->now_ms < policy->pace.spreading_until_ms)
		return false;
	pass->pending += pass->planned;
	pass->misplaced -= min(pass->misplaced, pass->planned);
	pass->planned = 0;
	return true;
}

/*
 * Once the last slice is decided: should the moves and splits be made? Copies always are.
 * They @may_wait if another pass takes only one short window.
 */
bool nh_pace_worth_moving(struct nh_policy *policy, bool may_wait)
{
	/* In restless memory, a few pages have found a new owner in every pass. */
	u64 least = nh_sample_is_restless(policy) ? NH_REGION_PAGES : 0;

	policy->pass.decided_at_ms = policy->now_ms;
	if (may_wait && put_moves_off(policy))
		return false;
	if (policy->pass.planned >= least &&
	    nh_pages_matter(policy->pass.planned, policy->pass.touched))
		policy->pace.finishing_until_ms = policy->now_ms + NH_FINISHING_MS;
	return policy->now_ms < policy->pace.finishing_until_ms;
}

/* Moving a large job takes longer than the time that is meant for what it leaves behind. */
static void leave_moves_out(const struct nh_policy *policy, u64 *until_ms)
{
	if (*until_ms > policy->pass.decided_at_ms)
		*until_ms += policy->now_ms - policy->pass.decided_at_ms;
}

/* The last slice's actions are over. The caller then rests for pace.period_ms. */
void nh_pace_end_pass(struct nh_policy *policy)
{
	policy->pace.refilling &= policy->pass.trusted;
	if (policy->pass.trusted)
		memcpy(policy->load, policy->pass.load, sizeof(policy->load));
	if (!policy->pass.acted && nh_pages_matter(policy->pass.misplaced, policy->pass.touched))
		policy->pace.refused_until_ms = policy->now_ms + NH_REFUSED_MS;
	leave_moves_out(policy, &policy->pace.finishing_until_ms);
	leave_moves_out(policy, &policy->pace.spreading_until_ms);
	nh_sample_conclude(policy);
	set_period(&policy->pace, &policy->pass, &policy->rules, nh_sample_is_restless(policy));
	policy->pace.nr_passes++;
}

/* Is there so little to do that no pass is needed until more @new_regions are used? */
bool nh_pace_may_suspend(const struct nh_policy *policy, unsigned int new_regions)
{
	return !policy->rules.observe_only && new_regions < NH_GROWTH_REGIONS &&
	       policy->pace.period_ms >= policy->rules.period_max_ms &&
	       policy->now_ms >= policy->pace.hoping_until_ms;
}

/* How short growth, or a write to copied data, may cut a rest. */
unsigned int nh_pace_shortest_rest(unsigned int rest_ms)
{
	return min(rest_ms, NH_MIN_REST_MS);
}

/*
 * @new_regions counts each node's first access to a region since the pass began. After a fork
 * all regions look new, and one pass is enough to tell. A stale answer only shifts a pass, so
 * this call need not be serialised.
 */
bool nh_pace_growth_ends_rest(const struct nh_policy *policy, unsigned int new_regions)
{
	return !policy->pace.refilling && new_regions >= NH_GROWTH_REGIONS;
}
