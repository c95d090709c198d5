// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "pace.h"

#define SILENCE_MS	2000
#define MIN_BUSY_PAGES	256

/* Quick passes that may go by without result. One that is not typical costs less. */
#define PASS_COST	4
#define PATIENCE	(24 * PASS_COST)

/* Stacks, locks and the C library are always a little misplaced, and sit in the cache. */
bool nh_pace_matters(u64 pages, u64 touched)
{
	return pages >= 32 && pages >= touched / 256;
}

/* Counted from the first silent window: the rest before it may have been longer than that. */
static bool silence_has_lasted(struct nh_activity *activity, int node, u32 now_ms)
{
	if (!(activity->silent & BIT_ULL(node)))
		activity->silent_since_ms[node] = now_ms;
	activity->silent |= BIT_ULL(node);
	return now_ms - activity->silent_since_ms[node] >= SILENCE_MS;
}

/*
 * A window in which a busy node fell silent shows a serial phase or a descheduled CPU,
 * and would make that node's pages look like somebody else's. It is not believed until
 * the silence has lasted.
 */
bool nh_pace_is_typical(struct nh_activity *activity, const struct nh_window_totals *totals,
			u64 nodes, u32 now_ms)
{
	u64 total = 0, busy;
	bool typical = true;

	nh_for_each_node(node, nodes)
		total += totals->by_node[node];
	busy = max(total / (8 * hweight64(nodes)), MIN_BUSY_PAGES);

	nh_for_each_node(node, nodes) {
		u64 pages = totals->by_node[node], level = activity->pages[node];

		if (pages >= level / 16) {
			/* One weak window does not make a node's silence normal. */
			level = max(pages, level / 2);
		} else if (!silence_has_lasted(activity, node, now_ms)) {
			typical = false;
			continue;
		} else {
			level = pages;
		}
		activity->pages[node] = level >= busy ? min(level, U32_MAX) : 0;
		activity->silent &= ~BIT_ULL(node);
	}
	return typical;
}

/*
 * Short enough that the users of a page differ, and long enough to see most pages. When
 * the figures are all that is wanted, it is @thorough and sees nearly all.
 */
unsigned int nh_pace_window(unsigned int window_ms, const struct nh_window_totals *totals,
			    bool thorough, unsigned int min_ms, unsigned int max_ms)
{
	if (totals->saturated > totals->touched / 4)
		window_ms /= 2;
	else if (totals->missed > totals->wanted / (thorough ? 16 : 3) &&
		 totals->saturated <= totals->touched / 16 &&
		 nh_pace_matters(totals->missed, totals->touched))
		window_ms *= 2;
	else if (!nh_pace_matters(totals->wanted, totals->touched))
		window_ms = (window_ms + NH_USUAL_WINDOW_MS + (window_ms < NH_USUAL_WINDOW_MS)) / 2;
	return min(max(window_ms, min_ms), max_ms);
}

void nh_pace_init(struct nh_pace *pace)
{
	*pace = (struct nh_pace){ .patience = PATIENCE, .working = true };
}

/*
 * Pass quickly while pages move or may soon, and back off otherwise. Evidence that
 * never comes to anything wears patience out. Only a new phase restores it: one with
 * much more to decide than any of late.
 */
void nh_pace_period(struct nh_pace *pace, const struct nh_pass_result *pass, unsigned int min_ms,
		    unsigned int max_ms)
{
	u64 pending = pass->typical ? pass->pending : max(pass->pending, pace->last_pending);
	bool waiting = nh_pace_matters(pending, pass->touched);

	if (pace->period_ms >= max_ms)
		pace->most_pending -= pace->most_pending / 4;
	if (pass->acted || (waiting && pending > 2 * pace->most_pending)) {
		pace->patience = PATIENCE;
		pace->most_pending = pending;
	} else if (waiting) {
		pace->patience -= min(pace->patience, pass->typical ? PASS_COST : 1);
	}

	pace->most_pending = max(pace->most_pending, pending);
	pace->last_pending = pending;
	pace->working = pass->acted || (waiting && pace->patience);
	pace->period_ms = min(max(pace->working ? 0 : 2 * pace->period_ms, min_ms), max_ms);
}
