// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "claims.h"
#include "plan.h"
#include "plan_copies.h"
#include "sample.h"
#include "trial.h"

struct plan {
	struct nh_policy *policy;
	struct nh_region *region;
	struct nh_decision *decision;
	struct nh_copy_plan copies;
	struct nh_nodes improvable;	/* homes that are not the best for some accessor */
	struct nh_nodes taking_turns;	/* its accessors, if no owner is to be expected */
	bool promising;			/* more evidence may well move its undecided pages */
	unsigned int load_percent;	/* what each page that was seen stands for */
	unsigned int nr_chunks;		/* that move as one: all those of a huge page */

	unsigned int chunk;
	unsigned long refused;		/* in this chunk, and not due for another try */

	bool waits;			/* some page must prove that it stays misplaced */
	unsigned int nr_owned, nr_ownerless;
};

static void forgive_moves(struct nh_move_record *moves, u64 now_ms)
{
	u64 forgiven = (now_ms - moves->last_ms) / NH_FORGIVE_MS;

	if (!forgiven)
		return;
	moves->last_ms = now_ms;
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		moves->count[chunk] -= min(moves->count[chunk], forgiven);
}

static unsigned long refused_pages(const struct plan *plan)
{
	const struct nh_region *region = plan->region;

	return nh_backoff_holds(&region->moves.retry, plan->policy->now_ms) ?
	       region->outcomes->refused.chunk[plan->chunk] : 0;
}

static unsigned int size_of(const struct plan *plan, unsigned long pages)
{
	return hweight_long(pages) * plan->nr_chunks;
}

/* How long a page that has made so many @moves must stay misplaced before the next. */
static unsigned int persistence_ms(unsigned int moves)
{
	return moves < NH_FREE_MOVES ? 0 : NH_FIRST_PERSISTENCE_MS << (moves - NH_FREE_MOVES);
}

static bool has_persisted(struct plan *plan)
{
	struct nh_move_record *moves = &plan->region->moves;
	unsigned int ms = persistence_ms(moves->count[plan->chunk]);
	u64 now_ms = plan->policy->now_ms;

	if (!ms)
		return true;
	plan->waits = true;
	moves->misplaced_since_ms = moves->misplaced_since_ms ?: now_ms;
	return now_ms > moves->misplaced_since_ms + ms;
}

static struct nh_action *move_to(struct nh_decision *decision, int node)
{
	for (int i = 0; i < decision->nr_actions; i++) {
		struct nh_action *action = &decision->actions[i];

		if (action->kind == NH_ACTION_MOVE && action->node == node)
			return action;
	}
	return nh_decision_add(decision, NH_ACTION_MOVE, node);
}

static void shift_load(u64 *load, int from, int to, unsigned int size)
{
	load[from] -= min(load[from], size);
	load[to] += size;
}

static void hold(struct plan *plan, int node)
{
	for (int i = 0; i < plan->nr_chunks; i++)
		nh_hold_chunk(plan->policy, plan->region, plan->chunk + i, node);
}

/* The judgement sends @pages from @home to @target. */
static void send(struct plan *plan, unsigned long pages, int home, int target)
{
	struct nh_policy *policy = plan->policy;
	struct nh_action *action;
	unsigned int size;

	if (target == NUMA_NO_NODE || nh_chunks_has(plan->copies.live, plan->chunk))
		return;
	policy->pass.misplaced += size_of(plan, pages);
	pages &= ~plan->refused;
	size = size_of(plan, pages);
	if (policy->rules.observe_only || !size)
		return;
	if (!has_persisted(plan)) {
		policy->pass.pending += size;
		return;
	}
	if (nh_claims_must_stand(policy, plan->region)) {
		if (!nh_chunks_has(plan->region->copies.immobile, plan->chunk))
			policy->pass.pending += size;
		return;
	}

	action = move_to(plan->decision, target);
	for (int i = 0; i < plan->nr_chunks; i++)
		action->pages.chunk[plan->chunk + i] |= pages;
	policy->pass.planned += size;
	if (!plan->copies.expected &&
	    nh_claims_worth_sharing(policy, plan->region, plan->chunk, home, target)) {
		nh_chunks_add(&action->to_share, plan->chunk);
		action->sharers = nh_nodes_or(policy->company.runs_on, nh_nodes_only(target));
		/* One in so many is taken, and counts so many times. */
		shift_load(policy->company.pages, home, target, size);
	}
	/* What others hold in place is likely to stay. */
	if (nh_chunks_has(plan->region->copies.immobile, plan->chunk))
		return;
	shift_load(policy->load, home, target, size);
	shift_load(policy->pass.load, home, target, size);
	hold(plan, target);
}

/* Unless @rivals are @certain to be all that use the pages, these leave only a busier node. */
static void spread(struct plan *plan, unsigned long pages, int home, struct nh_nodes rivals,
		   bool certain)
{
	struct nh_policy *policy = plan->policy;
	struct nh_spread request = {
		.slot = (plan->region->key * NH_CHUNKS + plan->chunk) / plan->nr_chunks,
		.size = plan->nr_chunks * NH_CHUNK_PAGES,
		.load = policy->load,
		.gap_one_in = certain ? NH_IMBALANCE_ONE_IN : NH_GROSS_IMBALANCE_ONE_IN,
	};
	u64 planned = policy->pass.planned;

	if (plan->region->outcomes)
		pages &= ~plan->region->outcomes->spread.chunk[plan->chunk];
	if (!pages || plan->copies.expected || !nh_nodes_has(policy->places.sources, home))
		return;
	if (policy->now_ms < policy->pace.spreading_until_ms)
		request.gap_one_in = NH_EVEN_ONE_IN;
	request.candidates = nh_places_memory_of(&policy->places, rivals);
	/* One pass shows only where a sweep is now, and a few visits only some of its nodes. */
	if ((plan->region->visit_windows || !certain || nh_sample_is_restless(policy)) &&
	    nh_nodes_any(request.candidates)) {
		request.load = policy->held;
		nh_nodes_add(&request.candidates, home);
	}
	send(plan, pages, home, nh_places_spread(&request, home));
	if (policy->pass.planned > planned)
		policy->pace.spreading_until_ms = policy->now_ms + NH_FINISHING_MS;
}

/* Plan for those pages in use of the chunk that lie on @home. Returns the owned ones. */
static unsigned long plan_pages(struct plan *plan, int home)
{
	const struct nh_judgement *judgement = &plan->decision->judgement;
	unsigned long pages = plan->decision->homes.on[home].chunk[plan->chunk], owned = 0;
	unsigned long ownerless = judgement->ownerless.chunk[plan->chunk];
	struct nh_policy *policy = plan->policy;

	if (!pages)
		return 0;
	hold(plan, home);
	policy->pass.load[home] += size_of(plan, pages) * plan->load_percent / 100;
	for (int i = 0; i < judgement->nr_claims; i++) {
		unsigned long theirs = pages & judgement->claims[i].owned.chunk[plan->chunk];
		int owner = judgement->claims[i].node;

		owned |= theirs;
		if (theirs && nh_nodes_has(policy->places.farther[owner], home)) {
			plan->region->misplaced = true;
			send(plan, theirs, home, policy->places.nearest[owner]);
		}
	}
	spread(plan, pages & ownerless, home, judgement->rivals[plan->chunk], true);

	pages &= ~(owned | ownerless);
	if (!plan->region->moves.count[plan->chunk] && nh_nodes_has(plan->improvable, home))
		spread(plan, pages, home, plan->taking_turns, false);
	pages &= ~plan->refused;
	if (nh_nodes_has(plan->improvable, home) && plan->promising)
		policy->pass.pending += size_of(plan, pages);
	return owned;
}

static void plan_chunk(struct plan *plan)
{
	unsigned long ownerless = plan->decision->judgement.ownerless.chunk[plan->chunk], owned = 0;
	struct nh_chunks chunks = nh_chunks_range(plan->chunk, plan->nr_chunks);
	struct nh_region *region = plan->region;

	plan->refused = refused_pages(plan);
	nh_nodes_for_each(home, plan->decision->homes.nodes)
		owned |= plan_pages(plan, home);

	plan->nr_owned += hweight_long(owned);
	plan->nr_ownerless += hweight_long(ownerless);
	if (ownerless)
		region->ownerless = nh_chunks_or(region->ownerless, chunks);
	else if (owned)
		region->ownerless = nh_chunks_andnot(region->ownerless, chunks);
}

static void plan_split(struct plan *plan)
{
	int node = nh_nodes_in_turn(plan->decision->active, plan->region->key);

	plan->policy->pass.misplaced += NH_SPLIT_PAGES;
	if (plan->policy->rules.observe_only || refused_pages(plan))
		return;
	nh_pages_fill(&nh_decision_add(plan->decision, NH_ACTION_SPLIT, node)->pages);
	plan->policy->pass.planned += NH_SPLIT_PAGES;
}

static unsigned int load_percent(const struct nh_homes *homes)
{
	return 100 * NH_REGION_PAGES / max(nh_pages_count(&homes->known), NH_WHOLE_LOAD_PAGES);
}

void nh_plan(struct nh_policy *policy, struct nh_region *region, struct nh_decision *decision)
{
	struct plan plan = {
		.policy = policy,
		.region = region,
		.decision = decision,
		.promising = region->state != NH_REGION_GIVEN_UP &&
			     !nh_sample_doubts(policy, region),
		.taking_turns = nh_trial_taking_turns(policy, region),
		.load_percent = load_percent(&decision->homes),
		.nr_chunks = region->huge ? NH_CHUNKS : 1,
	};

	if (region->moves.retry.failed)
		nh_backoff_strike(&region->moves.retry, policy->now_ms, NH_FIRST_MOVE_RETRY_MS,
				  NH_LAST_MOVE_RETRY_MS);
	forgive_moves(&region->moves, policy->now_ms);
	nh_nodes_for_each(node, decision->active)
		plan.improvable = nh_nodes_or(plan.improvable, policy->places.farther[node]);
	decision->drop_copies = false;
	decision->nr_actions = 0;
	region->misplaced = false;
	region->falsely_shared = region->state == NH_REGION_MIXED;

	plan.copies = nh_plan_copies(policy, region, decision);
	if (region->state == NH_REGION_MIXED) {
		plan_split(&plan);
	} else {
		for (; plan.chunk < NH_CHUNKS; plan.chunk += plan.nr_chunks)
			plan_chunk(&plan);
	}
	for (int i = 0; i < decision->nr_actions; i++) {
		if (decision->actions[i].kind == NH_ACTION_MOVE)
			nh_claims_choose_probes(policy, region, &decision->actions[i]);
	}

	region->mostly_owned = 2 * plan.nr_owned * plan.nr_chunks >
			       nh_pages_count(&decision->homes.known);
	region->mostly_ownerless = plan.nr_ownerless > plan.nr_owned;
	if (!plan.waits)
		region->moves.misplaced_since_ms = 0;
}
