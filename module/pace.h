/* SPDX-License-Identifier: GPL-2.0 */
/* How long to look, and how often. Pure functions, as those in policy.h. */
#ifndef NUMAHOME_PACE_H
#define NUMAHOME_PACE_H

#include "nodes.h"

#define NH_USUAL_WINDOW_MS	32

/* What one window showed, in pages. */
struct nh_window_totals {
	u64 touched;
	u64 saturated;		/* undecided, and touched by several nodes alike */
	u64 wanted;		/* in use, where a window should see them */
	u64 missed;		/* the part of those that it did not see */
	u64 by_node[NUMAHOME_MAX_NODES];
};

struct nh_activity {
	u32 pages[NUMAHOME_MAX_NODES];		/* in a window, of late; 0 if not busy */
	u64 silent;				/* the busy nodes that have fallen silent */
	u32 silent_since_ms[NUMAHOME_MAX_NODES];
};

struct nh_pace {
	unsigned int period_ms;
	unsigned int patience;
	u64 last_pending;
	u64 most_pending;
	bool working;
};

/* What one pass came to. */
struct nh_pass_result {
	u64 touched;
	u64 pending;		/* pages that more evidence might move */
	bool acted;
	bool typical;
};

bool nh_pace_matters(u64 pages, u64 touched);
bool nh_pace_is_typical(struct nh_activity *activity, const struct nh_window_totals *totals,
			u64 nodes, u32 now_ms);
unsigned int nh_pace_window(unsigned int window_ms, const struct nh_window_totals *totals,
			    bool thorough, unsigned int min_ms, unsigned int max_ms);
void nh_pace_init(struct nh_pace *pace);
void nh_pace_period(struct nh_pace *pace, const struct nh_pass_result *pass, unsigned int min_ms,
		    unsigned int max_ms);

#endif /* NUMAHOME_PACE_H */
