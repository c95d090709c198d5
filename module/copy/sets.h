/* SPDX-License-Identifier: GPL-2.0 */
/* The copies of one region: finding them, and dropping them. */
#ifndef NUMAHOME_COPY_SETS_H
#define NUMAHOME_COPY_SETS_H

#include "copy.h"

struct nh_copy_set {
	struct list_head link;		/* in by_heat, once ready */
	struct rcu_head rcu;
	unsigned long start;
	bool huge;
	bool executable;		/* some of it; a mapping that becomes so drops the set */
	bool ready;
	bool dead;			/* unlisted; unless it was ready, the builder frees it */
	spinlock_t reading;		/* held to read an original, and to unlist the set */
	struct task_struct *freezer;	/* the builder, while it freezes the originals */
	struct nh_nodes nodes;
	DECLARE_BITMAP(pages, NH_REGION_PAGES);
	DECLARE_BITMAP(of_files, NH_REGION_PAGES);	/* their copies are loans */
	struct nh_node_copies {
		struct page **pages;	/* NULL where the node reads the original */
		unsigned int count;
		unsigned int borrowed;	/* of those */
	} on[];				/* by node ID */
};

unsigned long nh_copy_set_free(struct nh_copy_set *set);
unsigned long nh_copy_evict(struct nh_copies *copies, struct nh_nodes nodes,
			    unsigned int below_heat, unsigned long pages);

#endif /* NUMAHOME_COPY_SETS_H */
