/* SPDX-License-Identifier: GPL-2.0 */
/* Which parts of a region to copy, to which nodes, and when to try again. */
#ifndef NUMAHOME_POLICY_PLAN_COPIES_H
#define NUMAHOME_POLICY_PLAN_COPIES_H

#include "decision.h"
#include "state.h"

struct nh_copy_plan {
	struct nh_chunks live;	/* these have or get copies, and must not be moved */
	bool expected;		/* copies are likely to come, so spreading would be wasted */
};

struct nh_copy_plan nh_plan_copies(struct nh_policy *policy, struct nh_region *region,
				   struct nh_decision *decision);

#endif /* NUMAHOME_POLICY_PLAN_COPIES_H */
