// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "policy.h"

/* A lone page proves little: in sparse random traffic, short streaks come by chance. */
#define LONE_PAGE_EXTRA_WINDOWS	3
/* A lead over other users takes longer to show than their absence. */
#define LEAD_EXTRA_WINDOWS	2
#define SHARED_MIN_WINDOWS	5
#define SHARED_EXTRA_LEAD	20
#define FEW_PAGES		8

static u8 mark_of(const struct nh_evidence *evidence, unsigned int page)
{
	return evidence->marks ? evidence->marks[page] : 0;
}

/* A move must pay for itself, so a page that has moved, or had no owner, needs more. */
unsigned int nh_policy_windows_needed(const struct nh_rules *rules, u8 mark)
{
	if (mark & NH_MARK_SHARED)
		return NH_HISTORY;
	return min(rules->hot_windows + (mark & NH_MARK_MOVES), NH_HISTORY);
}

/*
 * How long a page must stay misplaced before it moves again. The time doubles from
 * the third move on, until it is longer than the phases that pull it to and fro.
 */
unsigned int nh_policy_persistence_ms(u8 mark)
{
	unsigned int moves = mark & NH_MARK_MOVES;

	return moves < 2 ? 0 : 1000 << (moves - 2);
}

/* For how many of its latest windows has entry @index had one and the same user, @node? */
unsigned int nh_policy_streak(const struct nh_evidence *evidence, unsigned int index, int *node)
{
	unsigned int any = 0, several = 0, latest = 0, user;

	*node = NH_UNSEEN;
	for (user = 0; user < evidence->nr_users; user++) {
		unsigned int history = evidence->histories[user][index];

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
 * Does a region's history, entry 0, show more than one owner giving way to the next?
 * That is several users in each of the latest @windows, or users that take turns.
 */
bool nh_policy_contested(const struct nh_evidence *evidence, unsigned int windows)
{
	unsigned int any = 0, several = 0, wanted = BIT(windows) - 1, user;

	for (user = 0; user < evidence->nr_users; user++) {
		unsigned int history = evidence->histories[user][0];

		if (hweight8((history ^ history >> 1) & 0x7f) >= 3)
			return true;
		several |= any & history;
		any |= history;
	}
	return (several & wanted) == wanted;
}

/* The use of one chunk over its pages' latest windows. */
struct tally {
	unsigned int observations;	/* of a page in a window, by anybody */
	unsigned int lead_percent;	/* of the main user over the next */
	int main_user;
	u64 sharers;			/* those with at least half the main user's count */
};

static u64 eight_histories(const u8 *histories, unsigned int depth)
{
	u64 word;

	memcpy(&word, histories, sizeof(word));
	return word & (0x0101010101010101ULL * (BIT(depth) - 1));
}

static struct tally tally_chunk(const struct nh_evidence *evidence, unsigned int first,
				unsigned int depth)
{
	unsigned int user, i, best = 0, second = 0;
	struct tally tally = { .main_user = NH_UNSEEN };
	u16 counts[NUMAHOME_MAX_NODES];
	u64 any[NH_CHUNK_PAGES / 8] = {};

	for (user = 0; user < evidence->nr_users; user++) {
		counts[user] = 0;
		for (i = 0; i < NH_CHUNK_PAGES / 8; i++) {
			u64 word = eight_histories(evidence->histories[user] + first + 8 * i, depth);

			counts[user] += hweight64(word);
			any[i] |= word;
		}
		second = max(second, min_t(unsigned int, best, counts[user]));
		if (counts[user] > best) {
			best = counts[user];
			tally.main_user = evidence->nodes[user];
		}
	}
	if (!best)
		return tally;

	for (i = 0; i < NH_CHUNK_PAGES / 8; i++)
		tally.observations += hweight64(any[i]);
	tally.lead_percent = 100 * (best - second) / tally.observations;
	for (user = 0; user < evidence->nr_users; user++) {
		if (2 * counts[user] >= best)
			tally.sharers |= BIT_ULL(evidence->nodes[user]);
	}
	return tally;
}

/* Neighbouring pages mostly have the same users, and together they tell much sooner. */
static int judge_chunk(const struct nh_evidence *evidence, const struct nh_rules *rules,
		       unsigned int first, u64 *sharers)
{
	unsigned int lead = rules->owner_lead_percent, depth = 0, pages, i;
	struct tally tally;
	u8 marks = 0;

	*sharers = 0;
	pages = tally_chunk(evidence, first, 1).observations;
	if (!pages)
		return NH_UNSEEN;

	for (i = first; i < first + NH_CHUNK_PAGES; i++) {
		marks |= mark_of(evidence, i);
		depth = max(depth, nh_policy_windows_needed(rules, mark_of(evidence, i)));
	}
	depth = pages < FEW_PAGES ? NH_HISTORY : min(depth + LEAD_EXTRA_WINDOWS, NH_HISTORY);
	if (marks & NH_MARK_SHARED)
		lead = min(lead + SHARED_EXTRA_LEAD, 100);

	tally = tally_chunk(evidence, first, depth);
	if (tally.lead_percent >= lead && 8 * tally.observations >= 7 * depth * pages)
		return tally.main_user;

	/* While one owner gives way to the next, only the latest windows show a lead. */
	tally = tally_chunk(evidence, first, NH_HISTORY);
	if (tally.lead_percent >= lead || tally.observations < SHARED_MIN_WINDOWS * pages ||
	    tally_chunk(evidence, first, 2).lead_percent >= lead)
		return NH_UNSURE;
	*sharers = tally.sharers;
	return NH_SHARED;
}

/* Do nearly all pages keep to one user each? Then even a short streak is no accident. */
static bool pages_are_private(const struct nh_evidence *evidence)
{
	unsigned int seen_twice = 0, kept = 0, page, user;
	int node;

	for (page = 0; page < NH_REGION_PAGES; page++) {
		u8 any = 0;

		for (user = 0; user < evidence->nr_users; user++)
			any |= evidence->histories[user][page];
		if (any & 2) {
			seen_twice++;
			kept += nh_policy_streak(evidence, page, &node) >= 2;
		}
	}
	return seen_twice >= NH_CHUNK_PAGES && 8 * kept >= 7 * seen_twice;
}

static int judge_page(const struct nh_evidence *evidence, const struct nh_rules *rules,
		      unsigned int page, int chunk_verdict, bool private)
{
	unsigned int needed = nh_policy_windows_needed(rules, mark_of(evidence, page));
	int node;
	unsigned int streak = nh_policy_streak(evidence, page, &node);

	if (node == NH_UNSEEN)
		return NH_UNSEEN;
	if (streak >= (private ? needed : min(needed + LONE_PAGE_EXTRA_WINDOWS, NH_HISTORY)))
		return node;
	if (chunk_verdict == NH_SHARED)
		return private ? NH_UNSURE : NH_SHARED;
	return streak >= 2 && node != chunk_verdict ? NH_UNSURE : chunk_verdict;
}

/* Give a verdict on each page of a region. */
void nh_policy_judge(const struct nh_evidence *evidence, const struct nh_rules *rules,
		     struct nh_judgement *judgement)
{
	bool private = pages_are_private(evidence);
	int chunk_verdict = NH_UNSEEN;
	unsigned int page;

	for (page = 0; page < NH_REGION_PAGES; page++) {
		u64 *sharers = &judgement->sharers[page / NH_CHUNK_PAGES];

		if (page % NH_CHUNK_PAGES == 0) {
			chunk_verdict = judge_chunk(evidence, rules, page, sharers);
			if (private)
				*sharers = 0;
		}
		judgement->verdicts[page] = chunk_verdict == NH_UNSEEN ? NH_UNSEEN :
			judge_page(evidence, rules, page, chunk_verdict, private);
	}
}

/* The verdict on a region as a whole, such as a huge page. */
int nh_policy_sum_up(const struct nh_judgement *judgement, u64 *sharers)
{
	unsigned int seen = 0, shared = 0, owned = 0, most = 0, i;
	u16 pages[NUMAHOME_MAX_NODES] = {};
	int owner = NH_UNSURE;

	for (i = 0; i < NH_REGION_PAGES; i++) {
		int verdict = judgement->verdicts[i];

		seen += verdict != NH_UNSEEN;
		shared += verdict == NH_SHARED;
		owned += verdict >= 0;
		if (verdict >= 0 && ++pages[verdict] > most) {
			most = pages[verdict];
			owner = verdict;
		}
	}
	*sharers = 0;
	for (i = 0; i < NH_CHUNKS; i++)
		*sharers |= judgement->sharers[i];

	if (!seen || 8 * (owned + shared) < 7 * seen)
		return NH_UNSURE;
	/* A huge page is worth a few stray small ones. */
	if (owned - most >= NH_CHUNK_PAGES && 8 * (owned - most) >= seen && owned >= shared)
		return NH_SPLIT;
	return owned > shared ? owner : NH_SHARED;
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
	unsigned int turn;
	u64 rest = candidates;
	int target;

	if (!candidates)
		return NUMA_NO_NODE;
	for (turn = slot % hweight64(candidates); turn; turn--)
		rest &= rest - 1;
	target = __ffs64(rest);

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
