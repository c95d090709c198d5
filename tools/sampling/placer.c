// SPDX-License-Identifier: GPL-2.0
/* One window is one pass. The calls of the policy stand in the order that policy.h asks for. */
#include <stdlib.h>
#include <string.h>

#include "fail.h"
#include "sampling/placer.h"

/* Records for a tract and each of its users come to about 1.5 KiB, and 0.6 KiB for each further. */
#define MAX_TRACTS		4096
#define MAX_ACCESSORS		(8 * MAX_TRACTS)
/* A tract has 1 << this chunks. */
#define CHUNKS_SHIFT		3
/* Chunks that lie on several nodes are looked up page by page, but only so many in a pass. */
#define MAX_MIXED_CHUNKS	512

struct pass {
	struct placer *placer;
	struct nh_policy *policy;
	const struct spans *spans;
	struct memory *memory;
	const struct terms *terms;
	size_t next_span;
	int mixed_chunks;
};

/* What the spans say of one tract. */
struct use {
	struct nh_homes by;	/* the units that each node touched */
	struct nh_chunks written;
	bool has_shared;
};

static const struct topology *machine;

static int distance(int from, int to)
{
	return machine->distance[from][to];
}

static bool is_telling(const struct span *span)
{
	return (span->use == SPAN_OWNED || span->use == SPAN_SHARED) && range_bytes(span->pages);
}

/* The keys of the tracts that @spans reach. Stops counting beyond @limit. */
static size_t list_keys(const struct spans *spans, __u64 tract_pages, unsigned long *keys,
			size_t limit)
{
	unsigned long key = 0;
	size_t count = 0;

	for (const struct span *span = spans->list; span < spans->list + spans->count; span++) {
		if (!is_telling(span))
			continue;
		for (key = max_u64(key, span->pages.start / tract_pages);
		     key * tract_pages < span->pages.end; key++) {
			if (count == limit)
				return count + 1;
			keys[count++] = key;
		}
	}
	return count;
}

/* Forget all verdicts, but not how often pages have moved. No order may be waiting. */
void placer_start_afresh(struct placer *placer)
{
	tracts_clear(&placer->tracts, &placer->policy);
	nh_pace_restart(&placer->policy);
}

static unsigned int shift_of(__u64 bytes)
{
	return __builtin_ctzll(bytes / NOMINAL_PAGE);
}

/* At this shift a tract is one huge page, as the policy expects. With 4 KiB pages it is 0. */
static unsigned int huge_tract_shift(void)
{
	return shift_of(huge_page() / NH_REGION_PAGES);
}

/* Beyond that, a chunk, which the policy may send anywhere, must hold whole huge pages. */
static unsigned int coarser(unsigned int shift)
{
	return shift + (shift == huge_tract_shift() ? CHUNKS_SHIFT : 1);
}

static bool meets_huge_page(struct pass *pass, unsigned long *keys, size_t limit)
{
	__u64 pages = huge_page() / NOMINAL_PAGE;
	size_t count = min_u64(list_keys(pass->spans, pages, keys, limit), limit);

	while (count--)
		if (memory_is_huge(pass->memory, keys[count] * pages, false))
			return true;
	return false;
}

static void add_tracts(struct pass *pass)
{
	size_t limit = min_u64(MAX_TRACTS, MAX_ACCESSORS / count_nodes(machine->cpu_nodes));
	unsigned long *keys = allocate(limit, sizeof(*keys));
	struct tracts *tracts = &pass->placer->tracts;

	/* A huge page moves whole, so tracts that divided it would pull it back and forth. */
	if (tracts->shift < huge_tract_shift() && meets_huge_page(pass, keys, limit)) {
		placer_start_afresh(pass->placer);
		tracts->shift = huge_tract_shift();
	}
	for (;;) {
		size_t count = list_keys(pass->spans, tracts_pages(tracts), keys, limit);

		if (count <= limit)
			tracts_add(tracts, pass->policy, keys, count);
		if (count <= limit && tracts->count <= limit)
			break;
		placer_start_afresh(pass->placer);
		tracts->shift = coarser(tracts->shift);
	}
	free(keys);
}

/* In tracts that are larger than a huge page none is looked for, so none may be divided. */
unsigned int placer_finest_shift(const struct placer *placer)
{
	unsigned int shift = placer->tracts.shift;

	return max_u64(shift, shift_of(shift > huge_tract_shift() ? huge_page() : base_page()));
}

static void add_units(struct use *use, const struct span *span, struct range units)
{
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		__u64 first = chunk * NH_CHUNK_PAGES;
		struct range part = range_overlap(units,
						  (struct range){ first, first + NH_CHUNK_PAGES });
		unsigned long bits;

		if (!range_bytes(part))
			continue;
		bits = ~0UL >> (NH_CHUNK_PAGES - range_bytes(part)) << (part.start - first);
		for_each_node(node, span->nodes)
			nh_homes_add(&use->by, node, chunk, bits);
		if (span->written)
			nh_chunks_add(&use->written, chunk);
	}
	use->has_shared |= span->use == SPAN_SHARED;
}

/* Tracts must be asked for in order. */
static void find_use(struct pass *pass, const struct tract *tract, struct use *use)
{
	const struct tracts *tracts = &pass->placer->tracts;
	__u64 first = tract_first_page(tracts, tract);
	struct range whole = { first, first + tracts_pages(tracts) };

	nh_homes_clear(&use->by);
	use->written = nh_no_chunks();
	use->has_shared = false;
	for (size_t i = pass->next_span; i < pass->spans->count; i++) {
		const struct span *span = &pass->spans->list[i];
		struct range part = range_overlap(span->pages, whole);

		if (!is_telling(span) || span->pages.end <= first) {
			pass->next_span += pass->next_span == i;
			continue;
		}
		if (span->pages.start >= whole.end)
			break;
		part.start = (part.start - first) >> tracts->shift;
		part.end = (part.end - first) >> tracts->shift;
		add_units(use, span, part);
	}
}

/* A huge page that cannot be split belongs to those who use most of it. */
static void keep_whole(struct tract *tract, struct use *use)
{
	struct nh_nodes users = use->by.nodes;
	unsigned int most = 0;

	tract->cannot_split = nh_nodes_count(users) > 1 && !use->has_shared;
	nh_nodes_for_each(node, users)
		most = max_u64(most, nh_pages_count(&use->by.on[node]));
	nh_nodes_for_each(node, users) {
		if (NH_RIVAL_ONE_IN * nh_pages_count(&use->by.on[node]) < most)
			nh_nodes_remove(&use->by.nodes, node);
		nh_pages_fill(&use->by.on[node]);
	}
}

static bool is_huge(struct pass *pass, const struct tract *tract, const struct use *use)
{
	const struct tracts *tracts = &pass->placer->tracts;

	if (!nh_nodes_any(use->by.nodes) || tract->region.state == NH_REGION_SKIMMED)
		return tract->region.huge;
	return tracts->shift == huge_tract_shift() &&
	       memory_is_huge(pass->memory, tract_first_page(tracts, tract), tract->was_split);
}

static void admit_users(struct nh_policy *policy, struct nh_region *region, struct nh_nodes users)
{
	nh_nodes_for_each(node, users) {
		struct nh_accessor *accessor = nh_region_accessor(region, node);

		if (!accessor)
			nh_pace_add_accessor(policy, region, allocate(1, sizeof(*accessor)), node);
		else if (accessor->pruned)
			nh_pace_readmit(policy, region, accessor);
	}
}

/* Nothing is sampled between windows, so the opening look shows nothing. */
static void open_region(struct nh_policy *policy, struct nh_region *region, struct nh_nodes users)
{
	static const struct nh_sighting nothing;

	nh_pace_open_region(policy, region);
	nh_for_each_accessor(accessor, region) {
		if (accessor->pruned)
			continue;
		nh_pace_note_opening(policy, region, accessor, &nothing);
		if (!nh_nodes_has(users, accessor->node) &&
		    nh_pace_is_idle(policy, region, accessor))
			nh_pace_prune(policy, region, accessor);
	}
}

static void read_tract(struct pass *pass, struct tract *tract)
{
	struct nh_region *region = &tract->region;
	struct use use;
	bool huge;

	find_use(pass, tract, &use);
	huge = is_huge(pass, tract, &use);
	tract->cannot_split = false;
	if (huge && !pass->terms->may_split && !pass->policy->rules.observe_only)
		keep_whole(tract, &use);
	admit_users(pass->policy, region, use.by.nodes);
	if (!nh_region_is_in_use(region))
		return;
	open_region(pass->policy, region, use.by.nodes);
	nh_for_each_accessor(accessor, region) {
		struct nh_sighting seen = { nh_nodes_has(use.by.nodes, accessor->node), huge,
					    use.written, {} };

		if (seen.accessed && huge && !nh_region_is_zoomed(region))
			nh_pages_fill(&seen.pages);
		else if (seen.accessed)
			seen.pages = use.by.on[accessor->node];
		if (!accessor->pruned)
			nh_pace_note_reading(pass->policy, region, accessor, &seen);
	}
	nh_pace_close_region(pass->policy, region);
}

/* Another page of the @unit in each pass, so that stragglers are found in time. */
static __u64 page_of(const struct pass *pass, const struct tract *tract, unsigned int unit)
{
	const struct tracts *tracts = &pass->placer->tracts;

	return tract_first_page(tracts, tract) + ((__u64)unit << tracts->shift) +
	       (random() & ((1UL << tracts->shift) - 1));
}

static unsigned int pick_unit(unsigned long units)
{
	return __builtin_ctzl((units & ~0UL << random() % NH_CHUNK_PAGES) ?: units);
}

static void locate_each(struct pass *pass, const struct tract *tract, int chunk,
			unsigned long units, struct nh_homes *homes)
{
	__u64 pages[NH_CHUNK_PAGES];
	int found[NH_CHUNK_PAGES];

	for (int i = 0; i < NH_CHUNK_PAGES; i++)
		pages[i] = page_of(pass, tract, chunk * NH_CHUNK_PAGES + i);
	memory_locate(pass->memory, NH_CHUNK_PAGES, pages, found);
	for (int i = 0; i < NH_CHUNK_PAGES; i++)
		nh_homes_add(homes, found[i], chunk, units & BIT(i));
}

/* Two pages stand for a chunk if they agree. A move looks at each page again. */
static void locate(struct pass *pass, const struct tract *tract, struct nh_homes *homes)
{
	struct nh_pages wanted = tract->region.recent;
	__u64 probes[2 * NH_CHUNKS];
	int found[2 * NH_CHUNKS];

	if (tract->region.huge && nh_pages_any(&wanted))
		nh_pages_fill(&wanted);
	for (int i = 0; i < 2 * NH_CHUNKS; i++)
		probes[i] = page_of(pass, tract, i / 2 * NH_CHUNK_PAGES +
						 pick_unit(wanted.chunk[i / 2] ?: 1));
	memory_locate(pass->memory, ARRAY_SIZE(probes), probes, found);
	nh_homes_clear(homes);
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		if (wanted.chunk[chunk] && found[2 * chunk] != found[2 * chunk + 1] &&
		    pass->mixed_chunks++ < MAX_MIXED_CHUNKS)
			locate_each(pass, tract, chunk, wanted.chunk[chunk], homes);
		else
			nh_homes_add(homes, found[2 * chunk], chunk, wanted.chunk[chunk]);
	}
}

static void decide(struct pass *pass, struct tract *tract)
{
	static struct nh_decision decision;
	struct nh_region *region = &tract->region;
	struct placer *placer = pass->placer;

	if (nh_decide_needs_homes(region))
		locate(pass, tract, &decision.homes);
	if (!nh_decide_review(pass->policy, region, &decision))
		return;
	tract_fit_histories(tract);
	nh_decide_actions(pass->policy, region, &decision);
	tract_fit_histories(tract);
	for (unsigned int i = 0; i < decision.nr_actions; i++) {
		placer->orders = grow(placer->orders, placer->nr_orders, sizeof(*placer->orders));
		placer->orders[placer->nr_orders++] = (struct order){ tract, decision.actions[i] };
	}
}

static void follow_terms(struct placer *placer, const struct memory *memory,
			 const struct terms *terms, __u64 now_ms)
{
	struct nh_policy *policy = &placer->policy;

	if (!policy->now_ms)
		nh_pace_init(policy);
	machine = &terms->topology;
	policy->now_ms = now_ms;
	policy->rules = terms->rules;
	placer->targets = (terms->nodes ?: machine->cpu_nodes) & memory->allowed_nodes;
	nh_places_set(&policy->places, distance, nh_nodes_from_mask(machine->cpu_nodes),
		      nh_nodes_from_mask(placer->targets), nh_nodes_from_mask(terms->sources));
}

/* Decide on a window. Its orders are then taken until there are none, and the pass is ended. */
void placer_begin_pass(struct placer *placer, const struct spans *spans, struct memory *memory,
		       const struct terms *terms, __u64 now_ms)
{
	struct pass pass = { placer, &placer->policy, spans, memory, terms, 0, 0 };
	struct tracts *tracts = &placer->tracts;

	follow_terms(placer, memory, terms, now_ms);
	tracts_tidy(tracts, pass.policy);
	add_tracts(&pass);
	nh_pace_begin_pass(pass.policy, 0);
	nh_pace_begin_window(pass.policy);
	for (size_t i = 0; i < tracts->count; i++)
		read_tract(&pass, tracts->list[i]);
	nh_pace_end_window(pass.policy, nh_nodes_from_mask(machine->cpu_nodes), true);
	for (size_t i = 0; i < tracts->count; i++)
		if (nh_region_is_in_use(&tracts->list[i]->region))
			decide(&pass, tracts->list[i]);
	if (!nh_pace_worth_moving(pass.policy, false))
		placer->nr_orders = 0;
}

/* At least one for each node that has any. Returns the number of @moves; the caller frees them. */
size_t placer_take_moves(struct placer *placer, __u64 pages_per_node, struct move **moves)
{
	const struct tracts *tracts = &placer->tracts;
	__u64 taken[MAX_NODES] = {};
	size_t count = 0, left = 0;

	*moves = NULL;
	for (size_t i = 0; i < placer->nr_orders; i++) {
		struct order order = placer->orders[i];

		if (taken[order.action.node] >= pages_per_node) {
			placer->orders[left++] = order;
			continue;
		}
		taken[order.action.node] += (__u64)nh_pages_count(&order.action.pages)
					    << tracts->shift;
		*moves = grow(*moves, count, sizeof(**moves));
		(*moves)[count++] = (struct move){
			.tract = order.tract,
			.action = order.action,
			.first_page = tract_first_page(tracts, order.tract),
			.shift = tracts->shift,
		};
	}
	placer->nr_orders = left;
	return count;
}

static void count_receipt(const struct move *move, const struct nh_receipt *receipt,
			  __u64 *counters)
{
	static const enum numahome_counter skipped[NH_NR_RESULTS] = {
		[NH_RESULT_POLICY] = NUMAHOME_SKIPPED_POLICY_BYTES,
		[NH_RESULT_MAPPED_BY_OTHERS] = NUMAHOME_SKIPPED_SHARED_BYTES,
		[NH_RESULT_NO_ROOM] = NUMAHOME_SKIPPED_FULL_BYTES,
		[NH_RESULT_BUSY] = NUMAHOME_SKIPPED_BUSY_BYTES,
		[NH_RESULT_UNSUITABLE] = NUMAHOME_SKIPPED_UNMOVABLE_BYTES,
	};
	__u64 unit = NOMINAL_PAGE << move->shift, moved = move->moved_pages * NOMINAL_PAGE;

	counters[NUMAHOME_MOVED_BYTES] += moved;
	counters[NUMAHOME_SPREAD_BYTES] += min_u64(receipt->spread * unit, moved);
	counters[NUMAHOME_HUGE_SPLITS] += move->action.kind == NH_ACTION_SPLIT &&
					  move->results[0] == NH_RESULT_DONE;
	for (int result = 0; result < NH_NR_RESULTS; result++)
		counters[skipped[result]] += receipt->refused[result] * unit;
}

void placer_note_moves(struct placer *placer, struct move *moves, size_t count, __u64 *counters,
		       __u64 now_ms)
{
	placer->policy.now_ms = now_ms;
	for (struct move *move = moves; move < moves + count; move++) {
		struct nh_region *region = &move->tract->region;
		struct nh_receipt receipt;

		region->outcomes = region->outcomes ?: allocate(1, sizeof(*region->outcomes));
		nh_outcome_note(&placer->policy, region, &move->action, move->results, &receipt);
		count_receipt(move, &receipt, counters);
	}
}

void placer_end_pass(struct placer *placer, __u64 now_ms)
{
	placer->nr_orders = 0;
	placer->policy.now_ms = now_ms;
	nh_pace_end_pass(&placer->policy);
}

void placer_free(struct placer *placer)
{
	tracts_clear(&placer->tracts, &placer->policy);
	free(placer->orders);
}
