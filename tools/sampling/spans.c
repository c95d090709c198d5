// SPDX-License-Identifier: GPL-2.0
/*
 * The address space is halved again and again, and a division stands only if it describes the
 * touches in fewer bits than the whole does: where they fall, and which nodes made them. So a
 * range stays whole until its samples disagree, however large it is, chance streaks divide
 * nothing, and memory that nobody touches is cut away from its busy neighbours.
 */
#include <math.h>
#include <stdlib.h>

#include "fail.h"
#include "sampling/spans.h"

#define ADDRESS_SHIFT		44
#define TABLE_SIZE		128
/* For an owner; one more for each doubling beyond a region. */
#define MIN_TOUCHES		4
/* For each node, before the lack of an owner means anything. */
#define SHARED_TOUCHES		8
#define SHARER_ONE_IN		4
/* So many fresh touches may overrule all earlier ones. */
#define OVERRULING_TOUCHES	8
/* A window sees only a part of a slow sweep, so overruling this share shows a new phase. */
#define NEW_PHASE_ONE_IN	8
/* Neighbours within this many pages that keep agreeing hint at owners that are yet to show. */
#define NEIGHBOUR_PAGES		64
#define NEIGHBOUR_PAIRS		8
#define WRITE_MEMORY		4	/* windows */
/* No larger than any core's cache, and this many times as hot as the mean. */
#define CACHED_PAGES		64
#define CACHED_HEAT		16
/* A touch vouches for this many of the usual gaps between a window's touches, to each side. */
#define REACH_GAPS		2

struct tally {
	__u64 nodes;
	__u32 total;
	__u32 counts[MAX_NODES];	/* valid for the nodes */
};

/* ln(a (a + 1) ... (a + n - 1)): the odds under a Dirichlet prior are ratios of these. */
struct rising {
	double a, table[TABLE_SIZE];
};

struct finder {
	const struct touch *touches;
	struct span_rules rules;
	int nr_nodes;
	struct rising node, half, whole;
	struct spans *spans;
	size_t capacity;
};

static void rising_init(struct rising *rising, double a)
{
	rising->a = a;
	rising->table[0] = 0;
	for (int n = 1; n < TABLE_SIZE; n++)
		rising->table[n] = rising->table[n - 1] + log(a + n - 1);
}

static double rising(const struct rising *rising, __u32 n)
{
	return n < TABLE_SIZE ? rising->table[n] : lgamma(rising->a + n) - lgamma(rising->a);
}

static void tally_add(struct tally *tally, int node, __u32 count)
{
	tally->counts[node] = count + (tally->nodes >> node & 1 ? tally->counts[node] : 0);
	tally->nodes |= node_bit(node);
	tally->total += count;
}

static void tally_touches(struct tally *tally, const struct touch *touches, size_t first,
			  size_t end)
{
	tally->nodes = 0;
	tally->total = 0;
	while (first < end)
		tally_add(tally, touches[first++].node, 1);
}

/* In nats, as are all costs here. */
static double cost_as_whole(const struct finder *finder, const struct tally *tally, int shift)
{
	double cost = M_LN2 * tally->total * shift + rising(&finder->whole, tally->total);

	for_each_node(node, tally->nodes)
		cost -= rising(&finder->node, tally->counts[node]);
	return cost;
}

static void add_span(struct finder *finder, struct span span)
{
	struct spans *spans = finder->spans;

	if (spans->count == finder->capacity) {
		finder->capacity = 2 * finder->capacity + 64;
		spans->list = need(reallocarray(spans->list, finder->capacity, sizeof(span)));
	}
	spans->list[spans->count++] = span;
}

static double divide(struct finder *finder, struct span span, int shift, struct tally *tally);

static double cost_in_halves(struct finder *finder, struct span span, int shift,
			     struct tally *tally)
{
	struct touches inside = { (struct touch *)finder->touches + span.first,
				  span.end - span.first, 0 };
	struct span low = span, high = span;
	struct tally other;
	double cost;

	high.pages.start += 1ULL << (shift - 1);
	high.first += touches_first_from(&inside, high.pages.start);
	low.pages.end = high.pages.start;
	low.end = high.first;
	cost = divide(finder, low, shift - 1, tally);
	cost += divide(finder, high, shift - 1, &other);
	cost += rising(&finder->whole, inside.count) - rising(&finder->half, tally->total) -
		rising(&finder->half, other.total);
	for_each_node(node, other.nodes)
		tally_add(tally, node, other.counts[node]);
	return cost;
}

/* Adds the best division of @span, of 1 << @shift pages, and returns its cost. */
static double divide(struct finder *finder, struct span span, int shift, struct tally *tally)
{
	size_t mark = finder->spans->count;
	double halves = INFINITY, whole;

	if (span.end - span.first > 1 && shift > (int)finder->rules.finest_shift)
		halves = cost_in_halves(finder, span, shift, tally);
	else
		tally_touches(tally, finder->touches, span.first, span.end);
	whole = cost_as_whole(finder, tally, shift);
	if (whole <= halves && tally->total) {
		finder->spans->count = mark;
		add_span(finder, span);
	}
	/* One bit says which it is. */
	return fmin(whole, halves) + M_LN2;
}

static enum span_use judge(const struct finder *finder, const struct tally *tally, __u64 *nodes)
{
	double best = 0, second = 0, margin;

	for_each_node(node, tally->nodes) {
		second = fmax(second, fmin(best, tally->counts[node]));
		if (tally->counts[node] > best)
			*nodes = node_bit(node);
		best = fmax(best, tally->counts[node]);
	}
	margin = best * (100 - finder->rules.owner_lead_percent) / 100 - second;
	/* The lead must exceed the noise of the counts. */
	if (best >= MIN_TOUCHES && (!second || margin >= sqrt(best + second)))
		return SPAN_OWNED;
	if (margin > 0 || (int)tally->total < SHARED_TOUCHES * finder->nr_nodes)
		return SPAN_UNSURE;
	for_each_node(node, tally->nodes)
		if (SHARER_ONE_IN * tally->counts[node] >= best)
			*nodes |= node_bit(node);
	return SPAN_SHARED;
}

/* Two sharers agree half of the time, and more of them less. */
static bool neighbours_agree(const struct touch *touches, const struct span *span)
{
	size_t pairs = 0, agreeing = 0;

	for (size_t i = span->first + 1; i < span->end; i++) {
		if (touches[i].page / NEIGHBOUR_PAGES != touches[i - 1].page / NEIGHBOUR_PAGES)
			continue;
		pairs++;
		agreeing += touches[i].node == touches[i - 1].node;
	}
	return pairs >= NEIGHBOUR_PAIRS && 4 * agreeing > 3 * pairs;
}

static bool has_no_main_user(const struct tally *tally)
{
	for_each_node(node, tally->nodes)
		if (3 * tally->counts[node] > 2 * tally->total)
			return false;
	return true;
}

static void judge_span(const struct finder *finder, struct span *span)
{
	__u64 pages = range_bytes(span->pages), regions = pages / NUMAHOME_REGION_PAGES;
	struct tally tally;

	tally_touches(&tally, finder->touches, span->first, span->end);
	span->seems_shared = has_no_main_user(&tally) && !neighbours_agree(finder->touches, span);
	if ((int)tally.total < MIN_TOUCHES + __builtin_ctzll(regions ?: 1) ||
	    pages / tally.total > finder->rules.widest_gap)
		return;
	span->use = judge(finder, &tally, &span->nodes);
	if (span->use == SPAN_SHARED && neighbours_agree(finder->touches, span))
		span->use = SPAN_UNSURE;
}

static void find_all(struct finder *finder, struct spans *spans, const struct touches *touches,
		     struct span_rules rules)
{
	struct span all = { .pages.end = 1ULL << ADDRESS_SHIFT, .end = touches->count };
	struct tally tally;

	*finder = (struct finder){ .touches = touches->list, .rules = rules, .spans = spans };
	tally_touches(&tally, touches->list, 0, touches->count);
	finder->nr_nodes = max_u64(count_nodes(tally.nodes), 2);
	rising_init(&finder->node, 1.0 / finder->nr_nodes);
	rising_init(&finder->half, 0.5);
	rising_init(&finder->whole, 1);
	spans->count = 0;
	divide(finder, all, ADDRESS_SHIFT, &tally);
	for (size_t i = 0; i < spans->count; i++)
		judge_span(finder, &spans->list[i]);
}

static double heat_of(const struct span *span)
{
	return (double)(span->end - span->first) / range_bytes(span->pages);
}

static void mark_cached(struct spans *spans)
{
	double pages = 0, touches = 0;

	for (const struct span *span = spans->list; span < spans->list + spans->count; span++) {
		if (span->use == SPAN_UNSURE || range_bytes(span->pages) <= CACHED_PAGES)
			continue;
		pages += range_bytes(span->pages);
		touches += span->end - span->first;
	}
	for (struct span *span = spans->list; pages && span < spans->list + spans->count; span++)
		if (range_bytes(span->pages) <= CACHED_PAGES &&
		    heat_of(span) >= CACHED_HEAT * touches / pages)
			span->use = SPAN_CACHED;
}

/* The age of the window in which a second node came to the span, or 0. */
static int age_of_sharing(const struct touch *touches, const struct span *span)
{
	const struct touch *oldest = &touches[span->first];
	int age = 0;

	for (size_t i = span->first; i < span->end; i++)
		oldest = touches[i].age > oldest->age ? &touches[i] : oldest;
	for (size_t i = span->first; i < span->end; i++)
		if (touches[i].node != oldest->node && touches[i].age > age)
			age = touches[i].age;
	return age;
}

/*
 * Older touches help to tell whose a span is, but not that it is in use now. Otherwise one slow
 * sweep would count in every window. Returns false if the latest has no touch in it.
 */
static bool narrow(const struct finder *finder, struct span *span)
{
	__u64 grain = 1ULL << finder->rules.finest_shift, ages = 0, reach;
	struct range seen = { ~0ULL, 0 }, users = seen, all = seen;
	/* Writes from before it was shared were only the filling of a table. */
	int write_memory = min_u64(age_of_sharing(finder->touches, span) ?: 1, WRITE_MEMORY);
	bool any = false;

	for (size_t i = span->first; i < span->end; i++) {
		const struct touch *touch = &finder->touches[i];
		struct range page = { touch->page, touch->page + 1 };

		ages |= 1ULL << touch->age;
		any |= !touch->age;
		span->written |= touch->written && touch->age < write_memory;
		all = range_hull(all, page);
		if (span->nodes & node_bit(touch->node))
			users = range_hull(users, page);
		if (span->nodes & node_bit(touch->node) && !touch->age)
			seen = range_hull(seen, page);
	}
	reach = REACH_GAPS * range_bytes(span->pages) * __builtin_popcountll(ages) /
		(span->end - span->first);
	if (range_bytes(seen))
		seen = (struct range){ seen.start - min_u64(seen.start, reach), seen.end + reach };
	/* A stranger at one end may be the next owner. */
	if (all.start < users.start)
		seen.start = max_u64(seen.start, users.start);
	if (all.end > users.end)
		seen.end = min_u64(seen.end, users.end);
	seen = (struct range){ seen.start & -grain, (seen.end + grain - 1) & -grain };
	span->pages = range_overlap(span->pages, seen);
	return any;
}

/* @touches are sorted. The caller frees the list, which can be used again. */
void spans_find(struct spans *spans, const struct touches *touches, struct span_rules rules)
{
	struct finder finder;
	size_t count = 0;

	find_all(&finder, spans, touches, rules);
	mark_cached(spans);
	for (size_t i = 0; i < spans->count; i++)
		if (narrow(&finder, &spans->list[i]))
			spans->list[count++] = spans->list[i];
	spans->count = count;
}

static bool overrules(const struct finder *finder, const struct span *fresh,
		      const struct tally *old)
{
	__u64 nodes = 0;

	if (fresh->use == SPAN_OWNED)
		return !(old->nodes & fresh->nodes) ||
		       2 * old->counts[next_node(fresh->nodes, 0)] < old->total;
	return judge(finder, old, &nodes) == SPAN_OWNED;
}

/* Where the latest window alone shows a new phase, the earlier ones only mislead. */
void spans_drop_outdated(struct touches *kept, const struct touches *fresh, struct span_rules rules)
{
	struct spans spans = {};
	struct finder finder;
	size_t dropped = 0;

	find_all(&finder, &spans, fresh, rules);
	for (size_t i = 0; i < spans.count; i++) {
		const struct span *span = &spans.list[i];
		size_t first = touches_first_from(kept, fresh->list[span->first].page);
		size_t end = touches_first_from(kept, fresh->list[span->end - 1].page + 1);
		struct tally old;

		if (span->end - span->first < OVERRULING_TOUCHES)
			continue;
		tally_touches(&old, kept->list, first, end);
		if (span->use == SPAN_UNSURE || !overrules(&finder, span, &old))
			continue;
		dropped += end - first;
		while (first < end)
			kept->list[first++].age = MAX_AGE;
	}
	/* Then the rest is outdated too, but lies where the window has too little to show that. */
	if (dropped > kept->count / NEW_PHASE_ONE_IN)
		kept->count = 0;
	free(spans.list);
}
