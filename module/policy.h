/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who uses a page, and where it should go. These functions take numbers and return
 * a decision; they take no lock and know nothing of the running kernel.
 *
 * A history covers the last eight windows in which any node touched that page or region.
 * Windows in which nobody did are left out, so rarely used memory is judged on as much
 * evidence as busy memory, only later.
 *
 * Sets of pages are bitmaps. One word of them is a chunk, and is judged in one go.
 */
#ifndef NUMAHOME_POLICY_H
#define NUMAHOME_POLICY_H

#include <linux/numa.h>

#include "nodes.h"

#define NH_REGION_PAGES	NUMAHOME_REGION_PAGES
#define NH_CHUNK_PAGES	BITS_PER_LONG
#define NH_CHUNKS	(NH_REGION_PAGES / NH_CHUNK_PAGES)
#define NH_HISTORY	8
#define NH_MAX_MOVES	8

/* A verdict on a whole region is the owner's node ID, or one of these. */
#define NH_UNSEEN	(-1)
#define NH_UNSURE	(-2)
#define NH_SHARED	(-3)
#define NH_SPLIT	(-4)	/* its parts have different owners */

struct nh_rules {
	unsigned int hot_windows;
	unsigned int owner_lead_percent;
};

/* The pages that one node touched in each window, the latest first. */
struct nh_history {
	unsigned long windows[NH_CHUNKS][NH_HISTORY];
};

/* What has been done about each chunk before. */
struct nh_past {
	u8 moves[NH_CHUNKS];		/* of its most travelled page */
	u8 shared;			/* a bit for each chunk that was found to have no owner */
};

struct nh_evidence {
	unsigned int nr_users;
	u8 nodes[NUMAHOME_MAX_NODES];
	u8 region_histories[NUMAHOME_MAX_NODES];	/* the latest window in bit 0 */
	const struct nh_history *page_histories[NUMAHOME_MAX_NODES];
	unsigned int nr_windows;			/* that went into the page histories */
	struct nh_past past;
};

/* Pages that are seen, but neither owned nor shared, need more evidence. */
struct nh_judgement {
	unsigned long seen[NH_CHUNKS];
	unsigned long shared[NH_CHUNKS];
	u64 sharers[NH_CHUNKS];
	bool mature;		/* pages that nobody has been seen to use are taken to be unused */
	unsigned int nr_owners;
	struct {
		int node;
		unsigned int visited;	/* the number of pages that it touched at all */
		unsigned long pages[NH_CHUNKS];
	} owners[NUMAHOME_MAX_NODES];
};

typedef int (*nh_distance_fn)(int from, int to);

unsigned int nh_policy_windows_needed(const struct nh_rules *rules, const struct nh_past *past,
				      unsigned int chunk);
unsigned int nh_policy_persistence_ms(unsigned int moves);
unsigned int nh_policy_streak(const struct nh_evidence *evidence, int *node);
bool nh_policy_contested(const struct nh_evidence *evidence, unsigned int windows);
void nh_policy_record(struct nh_history *history, const unsigned long *touched,
		      const unsigned long *touched_by_any);
void nh_policy_judge(const struct nh_evidence *evidence, const struct nh_rules *rules,
		     struct nh_judgement *judgement);
unsigned int nh_policy_owned_pages(const struct nh_judgement *judgement);
int nh_policy_sum_up(const struct nh_judgement *judgement, u64 *sharers);
int nh_policy_nearest(nh_distance_fn distance, int user, u64 targets);
u64 nh_policy_farther(nh_distance_fn distance, int user, int nearest, u64 sources);
int nh_policy_spread(u64 candidates, int home, unsigned long slot, const u64 *load, u64 size);
unsigned int nh_policy_heat(unsigned int touched, unsigned int window_ms);

#endif /* NUMAHOME_POLICY_H */
