/* SPDX-License-Identifier: GPL-2.0 */
/* What is simulated, and what is counted. */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include <linux/time64.h>

#include "policy/action.h"
#include "policy/rules.h"

struct sim_costs {
	unsigned int look_ns;		/* at one node's entry for a region */
	unsigned int page_ns;		/* to read, clear or locate one page */
	unsigned int decide_ns;		/* on one region */
	unsigned int small_move_ns;	/* to move or copy 4 KiB of small pages */
	unsigned int huge_move_ns;	/* and of a huge page */
	unsigned int node_mib_per_s;	/* what moves can take out of one node, or bring in */
};

/* All nodes have CPUs and room, and are equally distant. Pages are numbered by address. */
struct sim_machine {
	int nr_nodes;
	unsigned int movers_per_node;
	bool huge;			/* a first touch brings a huge page */
	struct nh_rules rules;
	unsigned int scan_cpu_percent;
	unsigned int migrate_mib_per_s;
	struct sim_costs costs;

	/* Optional. What becomes of an attempt on @page; for a huge page, its first. */
	enum nh_result (*attempt)(void *context, enum nh_action_kind kind, u64 page, int node);
	/* Optional. @page now lies on @to. At its first touch, @from is NUMA_NO_NODE. */
	void (*placed)(void *context, u64 page, int from, int to);
	void *context;
};

struct sim_counters {
	u64 local, remote;		/* accesses */
	u64 served[NH_MAX_NODES];	/* the same, by the node whose memory they reached */
	u64 pages;			/* that have been touched */
	u64 moved, copied;		/* pages */
	u64 spread;			/* those of the moved ones that had no owner */
	u64 refused;			/* pages, as the module would report them */
	u64 attempts;			/* actions, whatever became of them */
	u64 splits, zooms, passes, windows;
	u64 scan_ns;
};

#endif /* SIM_MACHINE_H */
