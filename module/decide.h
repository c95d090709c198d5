/* SPDX-License-Identifier: GPL-2.0 */
/* From what a window showed of a region to a verdict (decide.c) and to moves (plan.c). */
#ifndef NUMAHOME_DECIDE_H
#define NUMAHOME_DECIDE_H

#include <linux/numahome_hooks.h>

#include "accessed.h"
#include "policy.h"

struct nh_move;
struct nh_process;
struct nh_region;

/* The region that is being decided. */
struct nh_case {
	struct nh_process *process;
	struct nh_region *region;
	struct nh_rules rules;
	u64 users;			/* active since the last window */
	struct nh_homes homes;
	struct nh_evidence evidence;
	struct nh_judgement judgement;

	u64 destinations;
	struct nh_move *moves[NUMAHOME_MAX_NODES];	/* valid for the destinations */
};

bool nh_decide_some(struct nh_process *process, struct nh_case *c);
void nh_plan(struct nh_case *c);
u8 nh_plan_copies(struct nh_case *c, bool *expected);

#endif /* NUMAHOME_DECIDE_H */
