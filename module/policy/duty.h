/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether to watch a process at all. Replicas put a toll on its faults and on changes to its
 * mappings, so a look is paid for out of an account, and is over when that is empty. The unit
 * is the toll of one page fault.
 */
#ifndef NUMAHOME_POLICY_DUTY_H
#define NUMAHOME_POLICY_DUTY_H

#include "backoff.h"
#include "state.h"

enum nh_duty {
	NH_DUTY_DOZE,		/* there is nothing to learn just now */
	NH_DUTY_WATCH,
	NH_DUTY_ASIDE,		/* it cannot be watched, so automatic balancing should have it */
};

/* What can be known of a process without watching it. Sizes are in pages. */
struct nh_vitals {
	/* Since it began. */
	u64 faults;
	u64 toll;		/* without replicas: that of its changes to mappings alone */
	u64 cpu_ms;
	u64 moved;
	u64 asked;		/* for its pages, by their other mappers */

	u64 resident;
	u64 watched;		/* in the regions that there is evidence on */
	u64 copies;
	u64 tables;		/* of the replicas, in regions that they can map */
	struct nh_nodes nodes;	/* where its threads are, or last were */
	bool tickless;		/* one of them is on a CPU that is meant to take no interrupts */
	bool fits;		/* the memory for watching is within its job's quota */
	bool wanted;		/* somebody is waiting for figures */
};

struct nh_account {
	enum nh_duty duty;
	unsigned int tick_ms;	/* until the next review, unless it is being watched */
	s64 credit;
	s64 idle_credit;	/* a lower limit, while the look has nothing to do */
	u64 for_tables;		/* what this look has been granted for the replicas of more nodes */
	u64 prepaid;		/* for the faults on frozen pages */
	bool settled;		/* the last look saw most of it, and found no more to do */

	u64 born_ms;
	u64 faulting_per_s;	/* fewer faults than this are no start-up */
	u64 growth_ahead;	/* of its faults, while it starts up */
	struct nh_vitals last;
	u64 last_ms;
	u64 calm_ms;		/* when it was last neither growing nor too busy to watch */
	struct nh_backoff pause;
	u64 largest_look;	/* the most that was resident when one began */
	bool overflowed;	/* the last look ended at the quota */

	/* When the look began or, if it left the process alone, ended. */
	struct nh_vitals mark;
	u64 mark_ms;
	bool alone;		/* on one node, or on tickless CPUs */
};

/* The toll that the look may still take. */
static inline s64 nh_duty_credit(const struct nh_account *account)
{
	return min(account->credit, account->idle_credit) + (s64)account->prepaid;
}

void nh_duty_init(struct nh_account *account, u64 now_ms, unsigned int idle_looks);
void nh_duty_review(struct nh_account *account, const struct nh_policy *policy,
		    const struct nh_vitals *now);

#endif /* NUMAHOME_POLICY_DUTY_H */
