// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "copy_account.h"
#include "plan_copies.h"
#include "trial.h"

struct readers {
	unsigned int count;
	struct nh_nodes memory;
};

/* The nodes that have used the region in at least @windows windows. */
static struct readers find_readers(const struct nh_policy *policy, const struct nh_region *region,
				   unsigned int windows)
{
	struct readers readers = {};

	nh_for_each_accessor(accessor, region) {
		int nearest = policy->places.nearest[accessor->node];

		if (!accessor->pruned && hweight8(accessor->history) >= windows &&
		    nearest != NUMA_NO_NODE) {
			nh_nodes_add(&readers.memory, nearest);
			readers.count++;
		}
	}
	return readers;
}

/* Returns all the nodes that have taken turns on any region of late. */
static struct nh_nodes note_turns(struct nh_policy *policy, struct nh_nodes nodes)
{
	struct nh_turns *turns = &policy->turns;

	if (policy->now_ms >= turns->since_ms + NH_TURNS_MS)
		*turns = (struct nh_turns){ .earlier = turns->takers, .since_ms = policy->now_ms };
	turns->takers = nh_nodes_or(turns->takers, nodes);
	return nh_nodes_or(turns->takers, turns->earlier);
}

/*
 * The nodes that take turns on the region, if it is worth copying for them. Once there are
 * several, the next turn may be that of any node which takes turns elsewhere.
 */
static struct readers find_turn_takers(struct nh_policy *policy, const struct nh_region *region)
{
	struct nh_nodes nodes = nh_trial_taking_turns(policy, region), all;

	if (!policy->rules.copy_ownerless || !region->well_used || nh_nodes_count(nodes) < 2)
		return (struct readers){};
	/* A writer's turn may be many windows away, so only time shows that there is none. */
	if (policy->now_ms < region->written_at_ms + NH_COPY_BREAK_EVEN_MS)
		return (struct readers){};
	all = note_turns(policy, nodes);
	if (nh_nodes_count(nodes) >= NH_FICKLE_USERS)
		nodes = all;
	return (struct readers) {
		.count = nh_nodes_count(nodes),
		.memory = nh_places_memory_of(&policy->places, nodes),
	};
}

/* The memory whose copies are still of use. A node that waits for its next turn has not left. */
static struct nh_nodes memory_in_use(struct nh_policy *policy, const struct nh_region *region)
{
	struct nh_nodes users;

	if (!nh_region_is_copied_for_turns(region))
		return find_readers(policy, region, 1).memory;
	users = nh_region_recent_users(region);
	if (nh_nodes_count(users) > 1)
		users = note_turns(policy, users);
	return nh_places_memory_of(&policy->places, users);
}

static struct nh_chunks ownerless_chunks(const struct nh_judgement *judgement)
{
	struct nh_chunks chunks = {};

	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		if (nh_nodes_any(judgement->rivals[chunk]))
			nh_chunks_add(&chunks, chunk);
	}
	return chunks;
}

static struct nh_chunks written_chunks(const struct nh_region *region)
{
	struct nh_chunks chunks = nh_region_written_lately(region);

	return region->huge && nh_chunks_any(chunks) ? nh_all_chunks() : chunks;
}

/* A file that is still being read in gets copies of only what was mapped by then. */
static bool has_gaps_in_use(const struct nh_region *region, struct nh_chunks chunks)
{
	unsigned int pages = 0;

	for (int chunk = 0; region->outcomes && chunk < NH_CHUNKS; chunk++) {
		if (nh_chunks_has(chunks, chunk) && nh_chunks_has(region->copies.chunks, chunk))
			pages += hweight_long(region->recent.chunk[chunk] &
					      region->outcomes->gaps.chunk[chunk]);
	}
	return pages >= NH_COPY_GAP_PAGES;
}

static bool are_lacking(const struct nh_region *region, struct nh_chunks chunks,
			struct nh_nodes nodes)
{
	const struct nh_copy_record *copies = &region->copies;

	return nh_chunks_any(nh_chunks_andnot(chunks, copies->chunks)) ||
	       nh_nodes_any(nh_nodes_andnot(nodes, copies->nodes)) ||
	       (copies->incomplete && copies->retry.strikes < NH_MAX_COPY_COMPLETIONS) ||
	       has_gaps_in_use(region, chunks);
}

struct request {
	struct nh_chunks chunks;
	struct nh_nodes nodes;
	bool advised_only, for_turns;
};

static void ask(struct nh_policy *policy, struct nh_region *region, struct nh_decision *decision,
		struct request request)
{
	struct nh_copy_record *copies = &region->copies;
	struct nh_nodes away = request.nodes;
	struct nh_action *action;

	/* A node that holds every original needs no copy. */
	if (nh_nodes_count(decision->homes.nodes) == 1 && !policy->rules.copy_everything)
		away = nh_nodes_andnot(away, decision->homes.nodes);
	if (!nh_nodes_any(away))
		return;

	action = nh_decision_add(decision, NH_ACTION_COPY, nh_nodes_in_turn(away, region->key));
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		action->pages.chunk[chunk] = nh_chunks_has(request.chunks, chunk) ? ~0UL : 0;
	action->copy_to = away;
	action->advised_only = request.advised_only;
	policy->pass.misplaced += nh_chunks_count(request.chunks) * NH_CHUNK_PAGES;

	copies->incomplete |= has_gaps_in_use(region, request.chunks);
	copies->chunks = request.chunks;
	copies->nodes = request.nodes;
	copies->for_turns = request.for_turns;
	nh_copy_account_ask(policy, region,
			    !request.advised_only && !policy->rules.copy_everything);
	if (copies->incomplete)
		nh_copy_account_back_off(copies, policy->now_ms);
	copies->incomplete = false;
}

/* Returns true if copies are on their way. */
static bool plan_for_readers(struct nh_policy *policy, struct nh_region *region,
			     struct nh_decision *decision)
{
	const struct nh_rules *rules = &policy->rules;
	unsigned int windows = min(rules->hot_windows + NH_READER_EXTRA_WINDOWS, NH_HISTORY);
	struct readers readers = find_readers(policy, region, windows);
	struct readers turn_takers = find_turn_takers(policy, region);
	struct request request = { .nodes = nh_nodes_or(readers.memory, turn_takers.memory) };
	struct nh_copy_record *copies = &region->copies;
	bool expected, wary = false;

	/* The other readers of what will not move are in other processes. */
	if (!turn_takers.count && readers.count < (nh_chunks_any(copies->immobile) ? 1 : 2))
		return false;
	request.for_turns = turn_takers.count;
	if (request.for_turns)
		request.chunks = nh_all_chunks();
	else if (rules->copy_ownerless)
		request.chunks = nh_chunks_or(ownerless_chunks(&decision->judgement),
					      copies->immobile);
	if (nh_chunks_any(request.chunks) && nh_copy_account_is_wary(policy, region)) {
		wary = true;
		if (!nh_copy_account_allows(policy, region))
			request.chunks = nh_no_chunks();
	}
	request.advised_only = !nh_chunks_any(request.chunks);
	if (request.advised_only && !rules->copy_advised)
		return false;
	if (request.advised_only)
		request.chunks = nh_all_chunks();
	if (copies->lost && !(wary && copies->on_account))
		policy->pass.pending += nh_pages_count(&region->recent);

	expected = !copies->impossible &&
		   (copies->lost || !nh_chunks_any(region->write_history[0]));
	request.chunks = nh_chunks_andnot(request.chunks, written_chunks(region));
	if (nh_chunks_any(request.chunks) && are_lacking(region, request.chunks, request.nodes) &&
	    !nh_backoff_holds(&copies->retry, policy->now_ms) &&
	    (!nh_chunks_any(copies->chunks) ||
	     policy->now_ms > copies->asked_at_ms + NH_COPY_SETTLED_MS))
		ask(policy, region, decision, request);
	return expected;
}

/* Memory is known to be ownerless sooner than it is known to be worth copying. */
static bool may_soon_qualify(const struct nh_policy *policy, const struct nh_region *region)
{
	return policy->rules.copy_ownerless && !region->copies.impossible &&
	       !nh_chunks_any(region->write_history[0]) &&
	       policy->now_ms < region->written_at_ms + NH_COPY_BREAK_EVEN_MS;
}

struct nh_copy_plan nh_plan_copies(struct nh_policy *policy, struct nh_region *region,
				   struct nh_decision *decision)
{
	const struct nh_rules *rules = &policy->rules;
	struct nh_copy_record *copies = &region->copies;
	struct nh_copy_plan plan = {};
	struct nh_nodes in_use;

	if (rules->observe_only || !(rules->copy_ownerless || rules->copy_advised))
		return plan;

	nh_copy_account_review(policy, region);
	in_use = memory_in_use(policy, region);
	decision->drop_copies = nh_nodes_any(nh_nodes_andnot(copies->nodes, in_use));
	if (nh_chunks_any(copies->chunks) && (decision->drop_copies || !decision->has_copies))
		nh_copy_account_loss(policy, region, decision->has_copies);
	else if (nh_chunks_any(copies->chunks))
		nh_copy_account_alive(policy, region);

	if (!rules->copy_everything)
		plan.expected = plan_for_readers(policy, region, decision) ||
				may_soon_qualify(policy, region);
	else if (!nh_chunks_any(copies->chunks) &&
		 !nh_backoff_holds(&copies->retry, policy->now_ms))
		ask(policy, region, decision, (struct request){ nh_all_chunks(), in_use });
	/* Also those just asked for: the node that has the originals would be left with nothing. */
	plan.live = copies->chunks;
	return plan;
}
