// SPDX-License-Identifier: GPL-2.0
#include <linux/bitmap.h>
#include <linux/log2.h>
#include <linux/minmax.h>

#include "policy.h"

/* A lone page proves little: in sparse random traffic, short streaks come by chance. */
#define LONE_PAGE_EXTRA_WINDOWS	3
/* A lead over other users takes longer to show than their absence. */
#define LEAD_EXTRA_WINDOWS	2
/* Of the region; its pages must have been seen in half as many. */
#define SHARED_MIN_WINDOWS	5
#define SHARED_EXTRA_LEAD	20
#define FEW_PAGES		8
/* A huge page is worth so many stray small ones. */
#define MAX_STRAYS		(NH_REGION_PAGES / 16 - 1)
#define MATURE_WINDOWS		16

/* A move must pay for itself, so a page that has moved, or had no owner, needs more. */
unsigned int nh_policy_windows_needed(const struct nh_rules *rules, const struct nh_past *past,
				      unsigned int chunk)
{
	if (past->shared & BIT(chunk))
		return NH_HISTORY;
	return min(rules->hot_windows + past->moves[chunk], NH_HISTORY);
}

/*
 * How long a page must stay misplaced before it moves again. The time doubles from
 * the third move on, until it is longer than the phases that pull it to and fro.
 */
unsigned int nh_policy_persistence_ms(unsigned int moves)
{
	return moves < 2 ? 0 : 1000 << (moves - 2);
}

/* For how many of its latest windows has the region had one and the same user, @node? */
unsigned int nh_policy_streak(const struct nh_evidence *evidence, int *node)
{
	unsigned int any = 0, several = 0, latest = 0;

	*node = NH_UNSEEN;
	for (int user = 0; user < evidence->nr_users; user++) {
		unsigned int history = evidence->region_histories[user];

		several |= any & history;
		any |= history;
		if (history & 1) {
			latest = history;
			*node = evidence->nodes[user];
		}
	}
	return __ffs(~(latest & ~several));
}

/*
 * Does the region's history show more than one owner giving way to the next? That is
 * several users in each of the latest @windows, or users that take turns.
 */
bool nh_policy_contested(const struct nh_evidence *evidence, unsigned int windows)
{
	unsigned int any = 0, several = 0, wanted = BIT(windows) - 1;

	for (int user = 0; user < evidence->nr_users; user++) {
		unsigned int history = evidence->region_histories[user];

		if (hweight8((history ^ history >> 1) & 0x7f) >= 3)
			return true;
		several |= any & history;
		any |= history;
	}
	return (several & wanted) == wanted;
}

/* Add a window to the history of those pages that anybody touched in it. */
void nh_policy_record(struct nh_history *history, const unsigned long *touched,
		      const unsigned long *touched_by_any)
{
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		unsigned long *windows = history->windows[chunk], pages = touched_by_any[chunk];

		for (int age = NH_HISTORY - 1; age; age--)
			windows[age] = (windows[age] & ~pages) | (windows[age - 1] & pages);
		windows[0] = (windows[0] & ~pages) | touched[chunk];
	}
}

/* One chunk, over all its users. */
struct chunk {
	const struct nh_evidence *evidence;
	unsigned int index;
	unsigned long any[NH_HISTORY];
	unsigned long several[NH_HISTORY];
};

static const unsigned long *windows_of(const struct chunk *chunk, unsigned int user)
{
	return chunk->evidence->page_histories[user]->windows[chunk->index];
}

static void view_chunk(struct chunk *chunk, const struct nh_evidence *evidence, unsigned int index)
{
	*chunk = (struct chunk){ .evidence = evidence, .index = index };
	for (int user = 0; user < evidence->nr_users; user++) {
		const unsigned long *windows = windows_of(chunk, user);

		for (int age = 0; age < NH_HISTORY; age++) {
			chunk->several[age] |= chunk->any[age] & windows[age];
			chunk->any[age] |= windows[age];
		}
	}
}

/* The pages that @user touched in each of their latest @depth windows. */
static unsigned long always(const struct chunk *chunk, unsigned int user, unsigned int depth)
{
	const unsigned long *windows = windows_of(chunk, user);
	unsigned long pages = ~0UL;

	for (int age = 0; age < min(depth, NH_HISTORY); age++)
		pages &= windows[age];
	return pages;
}

/* The pages that had one user at a time in each of their latest @depth windows. */
static unsigned long unshared(const struct chunk *chunk, unsigned int depth)
{
	unsigned long pages = ~0UL;

	for (int age = 0; age < min(depth, NH_HISTORY); age++)
		pages &= ~chunk->several[age];
	return pages;
}

/* The pages that exactly one user touched in each of their latest @depth windows. */
static unsigned long one_regular(const struct chunk *chunk, unsigned int depth)
{
	unsigned long any = 0, several = 0;

	for (int user = 0; user < chunk->evidence->nr_users; user++) {
		unsigned long pages = always(chunk, user, depth);

		several |= any & pages;
		any |= pages;
	}
	return any & ~several;
}

struct tally {
	unsigned int observations;	/* of a page in a window, by anybody */
	unsigned int lead_percent;	/* of the main user over the next */
	unsigned int main_user;
	u64 sharers;			/* the nodes with at least half the main user's count */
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
	unsigned int nr_users = chunk->evidence->nr_users;
	u16 counts[NUMAHOME_MAX_NODES], best = 0, second = 0;

	for (int user = 0; user < nr_users; user++) {
		counts[user] = count_touches(windows_of(chunk, user), depth);
		second = max(second, min(best, counts[user]));
		if (counts[user] > best) {
			best = counts[user];
			tally.main_user = user;
		}
	}
	tally.lead_percent = 100 * (best - second) / tally.observations;
	for (int user = 0; user < nr_users; user++) {
		if (2 * counts[user] >= best)
			tally.sharers |= BIT_ULL(chunk->evidence->nodes[user]);
	}
	return tally;
}

/*
 * Neighbouring pages mostly have the same users, and together they tell much sooner.
 * Returns the owner's index among the users, NH_SHARED or NH_UNSURE.
 */
static int judge_together(const struct chunk *chunk, const struct nh_rules *rules,
			  unsigned int needed, u64 *sharers)
{
	unsigned int pages = hweight_long(chunk->any[0]), lead = rules->owner_lead_percent;
	unsigned int depth = min(needed + LEAD_EXTRA_WINDOWS, NH_HISTORY);
	struct tally tally;

	if (pages < FEW_PAGES)
		depth = NH_HISTORY;
	if (chunk->evidence->past.shared & BIT(chunk->index))
		lead = min(lead + SHARED_EXTRA_LEAD, 100);

	tally = tally_chunk(chunk, depth);
	if (tally.lead_percent >= lead && 8 * tally.observations >= 7 * depth * pages)
		return tally.main_user;

	/*
	 * Half a lead is no reason to take pages from their main user. While one owner gives
	 * way to the next, only the latest windows show a lead.
	 */
	tally = tally_chunk(chunk, NH_HISTORY);
	if (2 * tally.lead_percent >= lead || chunk->evidence->nr_windows < SHARED_MIN_WINDOWS ||
	    2 * tally.observations < SHARED_MIN_WINDOWS * pages ||
	    tally_chunk(chunk, 2).lead_percent >= lead)
		return NH_UNSURE;
	*sharers = tally.sharers;
	return NH_SHARED;
}

/* What nearly all pages of a region do is no accident, even on a short record. */
struct habits {
	bool private;		/* each keeps to one user */
	bool regular;		/* each has one user that never misses a window, and visitors */
};

static struct habits find_habits(const struct nh_evidence *evidence, const struct nh_rules *rules)
{
	unsigned int seen_twice = 0, private = 0, seen_often = 0, regular = 0;
	struct chunk chunk;

	for (int index = 0; index < NH_CHUNKS; index++) {
		view_chunk(&chunk, evidence, index);
		seen_twice += hweight_long(chunk.any[1]);
		private += hweight_long(one_regular(&chunk, 2) & unshared(&chunk, 2));
		seen_often += hweight_long(chunk.any[3]);
		regular += hweight_long(one_regular(&chunk, 4));
	}
	return (struct habits) {
		.private = seen_twice >= NH_CHUNK_PAGES / 2 && 8 * private >= 7 * seen_twice,
		/* So many pages pass only if the visitors miss about every other window. */
		.regular = seen_often >= NH_CHUNK_PAGES && 4 * regular >= 3 * seen_often &&
			   rules->owner_lead_percent <= 50,
	};
}

static void judge_chunk(const struct chunk *chunk, const struct nh_rules *rules,
			struct habits habits, struct nh_judgement *judgement)
{
	unsigned int index = chunk->index;
	unsigned int needed = nh_policy_windows_needed(rules, &chunk->evidence->past, index);
	unsigned int alone = needed + (habits.private ? 0 : LONE_PAGE_EXTRA_WINDOWS);
	unsigned int leading = needed + LEAD_EXTRA_WINDOWS;
	unsigned long private = unshared(chunk, alone), rest = chunk->any[0];
	unsigned long regular = habits.regular ? one_regular(chunk, leading) : 0;
	u64 sharers = 0;
	int together = rest ? judge_together(chunk, rules, needed, &sharers) : NH_UNSURE;

	for (int user = 0; user < chunk->evidence->nr_users; user++) {
		unsigned long owned = (always(chunk, user, alone) & private) |
				      (always(chunk, user, leading) & regular);

		judgement->owners[user].pages[index] = owned;
		rest &= ~owned;
		/* A page that is beginning to differ from its neighbours does not go with them. */
		if (together >= 0 && user != together)
			rest &= ~(always(chunk, user, 2) & unshared(chunk, 2));
	}

	if (together >= 0)
		judgement->owners[together].pages[index] |= rest;
	if (together != NH_SHARED || habits.private || habits.regular)
		rest = 0;
	judgement->seen[index] = chunk->any[0];
	judgement->shared[index] = rest;
	judgement->sharers[index] = rest ? sharers : 0;
}

static unsigned int count_visited(const struct nh_history *history)
{
	unsigned int count = 0;

	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		unsigned long pages = 0;

		for (int age = 0; age < NH_HISTORY; age++)
			pages |= history->windows[chunk][age];
		count += hweight_long(pages);
	}
	return count;
}

/* Give a verdict on each page of a region. */
void nh_policy_judge(const struct nh_evidence *evidence, const struct nh_rules *rules,
		     struct nh_judgement *judgement)
{
	struct habits habits = find_habits(evidence, rules);
	struct chunk chunk;

	judgement->nr_owners = evidence->nr_users;
	judgement->mature = evidence->nr_windows >= MATURE_WINDOWS;
	for (int user = 0; user < evidence->nr_users; user++) {
		judgement->owners[user].node = evidence->nodes[user];
		judgement->owners[user].visited = count_visited(evidence->page_histories[user]);
	}
	for (int index = 0; index < NH_CHUNKS; index++) {
		view_chunk(&chunk, evidence, index);
		judge_chunk(&chunk, rules, habits, judgement);
	}
}

unsigned int nh_policy_owned_pages(const struct nh_judgement *judgement)
{
	unsigned int owned = 0;

	for (int i = 0; i < judgement->nr_owners; i++)
		owned += bitmap_weight(judgement->owners[i].pages, NH_REGION_PAGES);
	return owned;
}

/* The verdict on a region as a whole, such as a huge page. */
int nh_policy_sum_up(const struct nh_judgement *judgement, u64 *sharers)
{
	unsigned int seen = bitmap_weight(judgement->seen, NH_REGION_PAGES);
	unsigned int shared = bitmap_weight(judgement->shared, NH_REGION_PAGES);
	unsigned int owned = nh_policy_owned_pages(judgement), most = 0, visited = 0;
	int owner = NH_UNSURE;

	for (int i = 0; i < judgement->nr_owners; i++) {
		unsigned int pages = bitmap_weight(judgement->owners[i].pages, NH_REGION_PAGES);

		if (pages > most) {
			most = pages;
			owner = judgement->owners[i].node;
			visited = judgement->owners[i].visited;
		}
	}
	*sharers = 0;
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		*sharers |= judgement->sharers[chunk];

	if (!seen || 4 * (owned + shared) < 3 * seen)
		return NH_UNSURE;
	if (owned - most > MAX_STRAYS && owned >= shared)
		return NH_SPLIT;
	if (owned <= shared)
		return NH_SHARED;
	/* The part that the owner keeps away from may be that of a slower thread. */
	return judgement->mature || NH_REGION_PAGES - visited <= MAX_STRAYS ? owner : NH_UNSURE;
}

/* The best of @targets for @user, or NUMA_NO_NODE if there is none. */
int nh_policy_nearest(nh_distance_fn distance, int user, u64 targets)
{
	int nearest = NUMA_NO_NODE;

	if (targets & BIT_ULL(user))
		return user;
	nh_for_each_node(node, targets) {
		if (nearest == NUMA_NO_NODE || distance(user, node) < distance(user, nearest))
			nearest = node;
	}
	return nearest;
}

/* Those of @sources from which @user would gain by a move to @nearest. */
u64 nh_policy_farther(nh_distance_fn distance, int user, int nearest, u64 sources)
{
	u64 farther = 0;

	if (nearest == NUMA_NO_NODE)
		return 0;
	nh_for_each_node(node, sources & ~BIT_ULL(nearest)) {
		if (nearest == user || distance(user, node) > distance(user, nearest))
			farther |= BIT_ULL(node);
	}
	return farther;
}

/*
 * Where an ownerless page of @size should go, or NUMA_NO_NODE. Consecutive @slots take
 * turns among the @candidates, but only to relieve a node: memory that is already
 * spread evenly, in whatever order, stays.
 */
int nh_policy_spread(u64 candidates, int home, unsigned long slot, const u64 *load, u64 size)
{
	int target;

	if (!candidates)
		return NUMA_NO_NODE;
	target = nh_node_in_turn(candidates, slot);
	if (!(candidates & BIT_ULL(home)))
		return target;
	return load[home] > load[target] + max(load[target] / 4, 2 * size) ? target : NUMA_NO_NODE;
}

/*
 * How hot a region is, 0 to 63, from the pages that a reader touched in a window. Two
 * steps are twice the rate. The odds of a touch, unlike its chance, go on rising when
 * nearly every page is touched.
 */
unsigned int nh_policy_heat(unsigned int touched, unsigned int window_ms)
{
	u64 rate = ((u64)touched << 20) / (NH_REGION_PAGES + 1 - touched) / window_ms;

	return rate ? ilog2(rate * rate) : 0;
}
