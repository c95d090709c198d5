/* SPDX-License-Identifier: GPL-2.0 */
/* Which memory is best for each node, and where ownerless pages should go. */
#ifndef NUMAHOME_POLICY_PLACES_H
#define NUMAHOME_POLICY_PLACES_H

#include "../base/nodes.h"

typedef int (*nh_distance_fn)(int from, int to);

struct nh_places {
	struct nh_nodes sources;		/* where pages may be taken from */
	s16 nearest[NH_MAX_NODES];		/* by accessor: its best memory, or NUMA_NO_NODE */
	struct nh_nodes farther[NH_MAX_NODES];	/* by accessor: the sources that are worse */
};

struct nh_spread {
	struct nh_nodes candidates;
	unsigned long slot;	/* neighbours have consecutive ones */
	u64 size;		/* in pages, as is the load */
	const u64 *load;	/* by node */
	unsigned int gap_one_in;	/* of the target's load, that is left as it is */
};

void nh_places_set(struct nh_places *places, nh_distance_fn distance, struct nh_nodes accessors,
		   struct nh_nodes targets, struct nh_nodes sources);
struct nh_nodes nh_places_memory_of(const struct nh_places *places, struct nh_nodes accessors);
int nh_places_spread(const struct nh_spread *spread, int home);

#endif /* NUMAHOME_POLICY_PLACES_H */
