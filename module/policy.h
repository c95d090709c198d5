/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who uses a page, and where it should go. These functions take numbers and return
 * a decision; they take no lock and know nothing of the running kernel.
 *
 * A history is one byte for each page or region and each node. It has a bit for each
 * of the last eight windows in which any node touched that memory, the latest in bit
 * 0. Windows in which nobody did are left out, so rarely used memory is judged on as
 * much evidence as busy memory, only later.
 */
#ifndef NUMAHOME_POLICY_H
#define NUMAHOME_POLICY_H

#include <linux/numa.h>

#include "nodes.h"

#define NH_REGION_PAGES	NUMAHOME_REGION_PAGES
#define NH_CHUNK_PAGES	32
#define NH_CHUNKS	(NH_REGION_PAGES / NH_CHUNK_PAGES)
#define NH_HISTORY	8

/* A verdict is the owner's node ID, or one of these. */
#define NH_UNSEEN	(-1)
#define NH_UNSURE	(-2)
#define NH_SHARED	(-3)
#define NH_SPLIT	(-4)	/* a huge page whose parts have different owners */

/* One byte for each page records what has been done about it. */
#define NH_MARK_MOVES		0x07
#define NH_MARK_SHARED		0x08
#define NH_MARK_SPREAD		0x10
#define NH_MARK_REFUSED		0x20	/* the last attempt to move it failed */
#define NH_MARK_COUNTED		0x40	/* in a skipped counter */
#define NH_MARK_COPY_COUNTED	0x80	/* in a copy_skipped counter */

struct nh_rules {
	unsigned int hot_windows;
	unsigned int owner_lead_percent;
};

struct nh_evidence {
	unsigned int nr_users;
	u8 nodes[NUMAHOME_MAX_NODES];
	const u8 *histories[NUMAHOME_MAX_NODES];
	const u8 *marks;		/* NULL if all are zero */
};

struct nh_judgement {
	s8 verdicts[NH_REGION_PAGES];
	u64 sharers[NH_CHUNKS];		/* of each chunk that is shared, else 0 */
};

typedef int (*nh_distance_fn)(int from, int to);

unsigned int nh_policy_windows_needed(const struct nh_rules *rules, u8 mark);
unsigned int nh_policy_persistence_ms(u8 mark);
unsigned int nh_policy_streak(const struct nh_evidence *evidence, unsigned int index, int *node);
bool nh_policy_contested(const struct nh_evidence *evidence, unsigned int windows);
void nh_policy_judge(const struct nh_evidence *evidence, const struct nh_rules *rules,
		     struct nh_judgement *judgement);
int nh_policy_sum_up(const struct nh_judgement *judgement, u64 *sharers);
int nh_policy_nearest(nh_distance_fn distance, int user, u64 targets);
u64 nh_policy_farther(nh_distance_fn distance, int user, int nearest, u64 sources);
int nh_policy_spread(u64 candidates, int home, unsigned long slot, const u64 *load, u64 size);
unsigned int nh_policy_heat(unsigned int touched, unsigned int window_ms);

#endif /* NUMAHOME_POLICY_H */
