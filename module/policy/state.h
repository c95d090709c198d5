/* SPDX-License-Identifier: GPL-2.0 */
/* What the policy keeps beyond single regions. All sizes are in pages. */
#ifndef NUMAHOME_POLICY_STATE_H
#define NUMAHOME_POLICY_STATE_H

#include "../base/load.h"
#include "params.h"
#include "places.h"
#include "region.h"
#include "rules.h"

/* What one window showed. */
struct nh_window {
	u64 touched;
	u64 saturated;		/* undecided, and touched by several nodes alike */
	u64 wanted;		/* in use, where a window should see them */
	u64 missed;		/* the part of those that it did not see */
	u64 by_node[NH_MAX_NODES];
	struct nh_nodes visitors;	/* at work, although the window itself may miss them */
	bool trusted;		/* no busy node fell silent in it */
	bool shortening;	/* the next will tell saturated regions' accessors apart */
};

/* What one pass over all regions came to. */
struct nh_pass {
	u64 touched;
	u64 misplaced;
	u64 planned;		/* to be moved */
	u64 pending;		/* what more evidence might move */
	u64 load[NH_MAX_NODES];	/* in use on each node */
	u64 acted;		/* moved, split or copied */
	u64 decided_at_ms;	/* when its moves began */
	unsigned int nr_zoomed;
	bool after_growth;	/* nodes had turned to other memory when it began */
	bool trusted;		/* all of its windows were */
};

/* The thread that has run the longest, and the others. Zeroed if unknown. */
struct nh_crew {
	struct nh_nodes busiest_nodes;	/* where it is, and where it will return to */
	u64 others_ms;			/* of CPU time, with those that have exited */
};

struct nh_activity {
	u64 others_ms;			/* at the last trusted window */
	u32 pages[NH_MAX_NODES];	/* in a window, of late; 0 if not busy */
	struct nh_nodes silent;		/* the busy nodes that have fallen silent */
	u64 silent_since_ms[NH_MAX_NODES];
};

struct nh_pace {
	unsigned int window_ms;
	unsigned int period_ms;		/* the rest between passes */
	unsigned int patience;
	bool working;			/* pages move, or may soon */
	unsigned long nr_passes;
	unsigned int nr_arrivals;	/* accessors that are new or back, since the last pass */
	bool refilling;			/* the last growth was only the refills after a zap */
	u64 last_pending;
	u64 most_pending;
	u64 finishing_until_ms;		/* even a few misplaced pages are moved until then */
	u64 spreading_until_ms;		/* and even a small imbalance is mended */
	u64 refused_until_ms;		/* a pass that misses the misplaced pages proves nothing */
	u64 hoping_until_ms;		/* that what refused a move will pass */
};

struct nh_pruning {
	unsigned int idle_ms;			/* after which an accessor is pruned */
	unsigned int nr_returned;		/* of the sample */
	unsigned long sample[NH_PRUNED_SAMPLE];	/* of the pruned */
	bool any_returned;			/* so even a new region may be a sweep's */
	u64 tidied_at_ms;
};

/* The moves of forgotten regions. */
struct nh_old_moves {
	u64 last_ms;
	u8 count;
};

/* Copies that went before they had paid. */
struct nh_copy_account {
	u8 losses;		/* in a row */
	bool by_write;		/* the last one */
	u64 lost_at_ms;
	unsigned long lost_key;	/* its region, until that has been seen again */
	u64 tried_at_ms;	/* when one region was last copied on trial */
};

/* The nodes that take turns on data that is worth copying. */
struct nh_turns {
	struct nh_nodes takers, earlier;
	u64 since_ms;
};

struct nh_turnover {
	u64 retouched;
	u64 handed_over;	/* the part of those that went to another node in bulk */
	u64 kept;		/* and the part that one node had to itself both times */
};

/* What the tracked regions say about the other contested ones. */
struct nh_sample {
	struct nh_turnover turnover;
	bool cautious;		/* a sample goes first */
	u64 restless_until_ms;	/* pages keep changing hands, as in a collected heap */
};

struct nh_policy {
	/* The caller keeps these up to date. */
	u64 now_ms;			/* never 0, and never going back */
	struct nh_rules rules;
	struct nh_places places;
	struct nh_load company;		/* of all that may share its memory; zeroed if unknown */
	struct nh_crew crew;

	/* It may read the rest. */
	struct nh_pace pace;
	struct nh_activity activity;
	struct nh_pruning pruning;
	struct nh_old_moves old_moves[NH_OLD_MOVES_SLOTS];
	struct nh_copy_account copying;
	struct nh_turns turns;
	struct nh_sample sample;
	u64 load[NH_MAX_NODES];		/* by the last trusted pass, and the moves since */
	u64 held[NH_MAX_NODES];		/* in all regions, including those that sleep */
	struct nh_pass pass;
	struct nh_window window;
};

static inline void nh_hold_chunk(struct nh_policy *policy, struct nh_region *region,
				 unsigned int chunk, int node)
{
	if (region->held_on[chunk] != NUMA_NO_NODE)
		policy->held[region->held_on[chunk]] -= NH_CHUNK_PAGES;
	if (node != NUMA_NO_NODE)
		policy->held[node] += NH_CHUNK_PAGES;
	region->held_on[chunk] = node;
}

/* Are @pages worth any effort, out of the @touched? */
static inline bool nh_pages_matter(u64 pages, u64 touched)
{
	return pages >= NH_MATTERS_MIN_PAGES && pages >= touched / NH_MATTERS_ONE_IN;
}

#endif /* NUMAHOME_POLICY_STATE_H */
