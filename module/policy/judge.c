// SPDX-License-Identifier: GPL-2.0
#include <linux/limits.h>
#include <linux/minmax.h>

#include "judge.h"

static unsigned int windows_to_pay(const struct nh_rules *rules, const struct nh_region *region,
				   unsigned int chunk)
{
	unsigned int takeovers = hweight8(region->takeovers);
	unsigned int extra = takeovers ? (takeovers - 1) * NH_TAKEOVER_EXTRA_WINDOWS : 0;

	return min(rules->hot_windows + region->moves.count[chunk] + extra, NH_HISTORY);
}

/* A move must pay for itself, so a page that has moved, or had no steady owner, needs more. */
unsigned int nh_judge_windows_needed(const struct nh_rules *rules, const struct nh_region *region,
				     unsigned int chunk)
{
	if (nh_chunks_has(region->ownerless, chunk))
		return NH_HISTORY;
	return windows_to_pay(rules, region, chunk);
}

static void record_accessor(struct nh_accessor *accessor, const struct nh_pages *touched_by_any)
{
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		unsigned long *windows = accessor->page_history->windows[chunk];
		unsigned long pages = touched_by_any->chunk[chunk];

		if (!pages)
			continue;
#pragma GCC unroll 8
		for (int age = NH_HISTORY - 1; age; age--)
			windows[age] = (windows[age] & ~pages) | (windows[age - 1] & pages);
		windows[0] = (windows[0] & ~pages) | accessor->touched.chunk[chunk];
	}
}

/* Add the last window to the history of those pages that anybody touched in it. */
void nh_judge_record_window(struct nh_region *region)
{
	struct nh_pages any = {};

	nh_for_each_accessor(accessor, region)
		nh_pages_or(&any, &accessor->touched);
	nh_for_each_accessor(accessor, region)
		record_accessor(accessor, &any);
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		if (any.chunk[chunk])
			nh_chunks_add(&region->in_histories, chunk);
	}
	region->tracked_windows += region->tracked_windows < U8_MAX;
}

/* One chunk, over all its accessors. */
struct chunk {
	const struct nh_region *region;
	unsigned int index;
	unsigned long any[NH_HISTORY];
	unsigned long several[NH_HISTORY];
};

static const unsigned long *windows_of(const struct chunk *chunk,
				       const struct nh_accessor *accessor)
{
	return accessor->page_history->windows[chunk->index];
}

static void view_chunk(struct chunk *chunk, const struct nh_region *region, unsigned int index)
{
	*chunk = (struct chunk){ .region = region, .index = index };
	if (!nh_chunks_has(region->in_histories, index))
		return;
	nh_for_each_accessor(accessor, region) {
		const unsigned long *windows = windows_of(chunk, accessor);

#pragma GCC unroll 8
		for (int age = 0; age < NH_HISTORY; age++) {
			chunk->several[age] |= chunk->any[age] & windows[age];
			chunk->any[age] |= windows[age];
		}
	}
}

/* The pages that @accessor touched in each of their latest @depth windows. */
static unsigned long always(const struct chunk *chunk, const struct nh_accessor *accessor,
			    unsigned int depth)
{
	const unsigned long *windows = windows_of(chunk, accessor);
	unsigned long pages = ~0UL;

	for (int age = 0; age < min(depth, NH_HISTORY); age++)
		pages &= windows[age];
	return pages;
}

/* The pages that had one accessor at a time in each of their latest @depth windows. */
static unsigned long one_at_a_time(const struct chunk *chunk, unsigned int depth)
{
	unsigned long pages = ~0UL;

	for (int age = 0; age < min(depth, NH_HISTORY); age++)
		pages &= ~chunk->several[age];
	return pages;
}

/* The pages that exactly one accessor touched in each of their latest @depth windows. */
static unsigned long one_regular(const struct chunk *chunk, unsigned int depth)
{
	unsigned long any = 0, several = 0;

	nh_for_each_accessor(accessor, chunk->region) {
		unsigned long pages = always(chunk, accessor, depth);

		several |= any & pages;
		any |= pages;
	}
	return any & ~several;
}

/* The pages that one and the same accessor had to itself in their latest @depth windows. */
static unsigned long kept_to_one(const struct chunk *chunk, unsigned int depth)
{
	return one_regular(chunk, depth) & one_at_a_time(chunk, depth);
}

struct tally {
	unsigned int observations;	/* of a page in a window, by anybody */
	unsigned int lead_percent;	/* of the main accessor over the next */
	int main_node;
	struct nh_nodes rivals;
};

static unsigned int count_touches(const unsigned long *windows, unsigned int depth)
{
	unsigned int count = 0;

	for (int age = 0; age < depth; age++)
		count += hweight_long(windows[age]);
	return count;
}

/* The chunk has been seen, so there is at least one observation. */
static struct tally tally_chunk(const struct chunk *chunk, unsigned int depth)
{
	struct tally tally = { .observations = count_touches(chunk->any, depth) };
	u16 counts[NH_MAX_NODES], best = 0, second = 0;

	nh_for_each_accessor(accessor, chunk->region) {
		u16 count = count_touches(windows_of(chunk, accessor), depth);

		counts[accessor->node] = count;
		second = max(second, min(best, count));
		if (count > best) {
			best = count;
			tally.main_node = accessor->node;
		}
	}
	tally.lead_percent = 100 * (best - second) / tally.observations;
	nh_for_each_accessor(accessor, chunk->region) {
		if (NH_RIVAL_ONE_IN * counts[accessor->node] >= best)
			nh_nodes_add(&tally.rivals, accessor->node);
	}
	return tally;
}

/* Neighbouring pages mostly have the same accessors, and together they tell much sooner. */
static struct nh_verdict judge_together(const struct chunk *chunk, const struct nh_rules *rules,
					unsigned int needed)
{
	unsigned int pages = hweight_long(chunk->any[0]), lead = rules->owner_lead_percent;
	unsigned int depth = min(needed + NH_LEAD_EXTRA_WINDOWS, NH_HISTORY);
	const struct nh_verdict unsure = { NH_REGION_TRACKED };
	struct tally tally;

	if (!pages)
		return unsure;
	if (pages < NH_FEW_PAGES)
		depth = NH_HISTORY;
	if (nh_chunks_has(chunk->region->ownerless, chunk->index))
		lead = min(lead + NH_OWNERLESS_EXTRA_LEAD, 100);

	tally = tally_chunk(chunk, depth);
	if (tally.lead_percent >= lead &&
	    8 * tally.observations >= NH_LEAD_SEEN_EIGHTHS * depth * pages)
		return (struct nh_verdict){ NH_REGION_OWNED, .owner = tally.main_node };

	tally = tally_chunk(chunk, NH_HISTORY);
	if (NH_WEAK_LEAD_ONE_IN * tally.lead_percent >= lead ||
	    chunk->region->tracked_windows < NH_OWNERLESS_MIN_WINDOWS ||
	    2 * tally.observations < NH_OWNERLESS_MIN_WINDOWS * pages ||
	    tally_chunk(chunk, NH_HANDOVER_WINDOWS).lead_percent >= lead)
		return unsure;
	return (struct nh_verdict){ NH_REGION_OWNERLESS, .rivals = tally.rivals };
}

/* What nearly all pages of a region do is no accident, even on a short record. */
struct most_pages {
	bool private;		/* each keeps to one accessor */
	bool regular;		/* each has one accessor that never misses a window, and visitors */
};

static struct most_pages survey(const struct nh_region *region, const struct nh_rules *rules)
{
	unsigned int seen_twice = 0, private = 0, seen_often = 0, regular = 0;
	struct chunk chunk;

	for (int index = 0; index < NH_CHUNKS; index++) {
		if (!nh_chunks_has(region->in_histories, index))
			continue;
		view_chunk(&chunk, region, index);
		seen_twice += hweight_long(chunk.any[NH_PRIVATE_WINDOWS - 1]);
		private += hweight_long(kept_to_one(&chunk, NH_PRIVATE_WINDOWS));
		seen_often += hweight_long(chunk.any[NH_REGULAR_WINDOWS - 1]);
		regular += hweight_long(one_regular(&chunk, NH_REGULAR_WINDOWS));
	}
	return (struct most_pages) {
		.private = seen_twice >= NH_PRIVATE_MIN_PAGES &&
			   8 * private >= NH_PRIVATE_EIGHTHS * seen_twice,
		.regular = seen_often >= NH_REGULAR_MIN_PAGES &&
			   8 * regular >= NH_REGULAR_EIGHTHS * seen_often &&
			   rules->owner_lead_percent <= NH_REGULAR_MAX_LEAD,
	};
}

static void judge_chunk(const struct chunk *chunk, const struct nh_rules *rules,
			struct most_pages most, struct nh_judgement *judgement)
{
	unsigned int index = chunk->index;
	unsigned int needed = nh_judge_windows_needed(rules, chunk->region, index);
	/* That its neighbours have no owner does not speak against a lone page a second time. */
	unsigned int alone = most.private ? needed : windows_to_pay(rules, chunk->region, index) +
						     NH_LONE_PAGE_EXTRA_WINDOWS;
	unsigned int leading = needed + NH_LEAD_EXTRA_WINDOWS;
	unsigned long private = one_at_a_time(chunk, alone), rest = chunk->any[0];
	unsigned long regular = most.regular ? one_regular(chunk, leading) : 0;
	struct nh_verdict together = judge_together(chunk, rules, needed);
	struct nh_claim *claim = judgement->claims, *main_claim = NULL;

	nh_for_each_accessor(accessor, chunk->region) {
		unsigned long owned = (always(chunk, accessor, alone) & private) |
				      (always(chunk, accessor, leading) & regular);

		claim->owned.chunk[index] = owned;
		rest &= ~owned;
		/* A page that is beginning to differ from its neighbours does not go with them. */
		if (together.state == NH_REGION_OWNED && accessor->node != together.owner)
			rest &= ~(always(chunk, accessor, NH_PRIVATE_WINDOWS) &
				  one_at_a_time(chunk, NH_PRIVATE_WINDOWS));
		else if (together.state == NH_REGION_OWNED)
			main_claim = claim;
		claim++;
	}

	if (main_claim)
		main_claim->owned.chunk[index] |= rest;
	if (together.state != NH_REGION_OWNERLESS || most.private || most.regular)
		rest = 0;
	judgement->seen.chunk[index] = chunk->any[0];
	judgement->ownerless.chunk[index] = rest;
	judgement->rivals[index] = rest ? together.rivals : nh_no_nodes();
}

static unsigned int count_visited(const struct nh_page_history *history)
{
	unsigned int count = 0;

	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		unsigned long pages = 0;

#pragma GCC unroll 8
		for (int age = 0; age < NH_HISTORY; age++)
			pages |= history->windows[chunk][age];
		count += hweight_long(pages);
	}
	return count;
}

void nh_judge_pages(const struct nh_rules *rules, const struct nh_region *region,
		    struct nh_judgement *judgement)
{
	struct most_pages most = survey(region, rules);
	struct chunk chunk;

	judgement->nr_claims = 0;
	nh_for_each_accessor(accessor, region) {
		struct nh_claim *claim = &judgement->claims[judgement->nr_claims++];

		claim->node = accessor->node;
		claim->visited = count_visited(accessor->page_history);
	}
	for (int index = 0; index < NH_CHUNKS; index++) {
		view_chunk(&chunk, region, index);
		judge_chunk(&chunk, rules, most, judgement);
	}
}

unsigned int nh_judge_count_owned(const struct nh_judgement *judgement)
{
	unsigned int owned = 0;

	for (int i = 0; i < judgement->nr_claims; i++)
		owned += nh_pages_count(&judgement->claims[i].owned);
	return owned;
}

/* The pages that have kept to one accessor of late, if not yet for long enough to be its own. */
unsigned int nh_judge_count_steady(const struct nh_region *region)
{
	unsigned int steady = 0;
	struct chunk chunk;

	for (int index = 0; index < NH_CHUNKS; index++) {
		if (!nh_chunks_has(region->in_histories, index))
			continue;
		view_chunk(&chunk, region, index);
		steady += hweight_long(kept_to_one(&chunk, NH_STEADY_WINDOWS));
	}
	return steady;
}

struct nh_verdict nh_judge_whole(const struct nh_region *region,
				 const struct nh_judgement *judgement)
{
	unsigned int seen = nh_pages_count(&judgement->seen);
	unsigned int ownerless = nh_pages_count(&judgement->ownerless);
	unsigned int owned = nh_judge_count_owned(judgement), most = 0, visited = 0;
	struct nh_verdict verdict = { NH_REGION_TRACKED, .owner = NUMA_NO_NODE };

	for (int i = 0; i < judgement->nr_claims; i++) {
		unsigned int pages = nh_pages_count(&judgement->claims[i].owned);

		if (pages > most) {
			most = pages;
			verdict.owner = judgement->claims[i].node;
			visited = judgement->claims[i].visited;
		}
	}
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		verdict.rivals = nh_nodes_or(verdict.rivals, judgement->rivals[chunk]);

	if (!seen || 8 * (owned + ownerless) < NH_JUDGED_EIGHTHS * seen)
		return verdict;
	if (owned - most > NH_MAX_STRAYS && owned >= ownerless)
		verdict.state = NH_REGION_MIXED;
	else if (owned <= ownerless)
		verdict.state = NH_REGION_OWNERLESS;
	/* The part that the owner keeps away from may be that of a slower thread. */
	else if (region->tracked_windows >= NH_MATURE_WINDOWS ||
		 NH_REGION_PAGES - visited <= NH_MAX_STRAYS)
		verdict.state = NH_REGION_OWNED;
	return verdict;
}
