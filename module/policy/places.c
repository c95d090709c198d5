// SPDX-License-Identifier: GPL-2.0
#include <linux/minmax.h>

#include "params.h"
#include "places.h"

static int nearest_target(nh_distance_fn distance, int accessor, struct nh_nodes targets)
{
	int nearest = NUMA_NO_NODE;

	if (nh_nodes_has(targets, accessor))
		return accessor;
	nh_nodes_for_each(node, targets) {
		if (nearest == NUMA_NO_NODE ||
		    distance(accessor, node) < distance(accessor, nearest))
			nearest = node;
	}
	return nearest;
}

/* Those of @sources from which @accessor would gain by a move to @nearest. */
static struct nh_nodes farther_sources(nh_distance_fn distance, int accessor, int nearest,
				       struct nh_nodes sources)
{
	struct nh_nodes farther = {};

	if (nearest == NUMA_NO_NODE)
		return farther;
	nh_nodes_remove(&sources, nearest);
	nh_nodes_for_each(node, sources) {
		if (nearest == accessor || distance(accessor, node) > distance(accessor, nearest))
			nh_nodes_add(&farther, node);
	}
	return farther;
}

/* Pages may be put on @targets and taken from @sources, for the sake of @accessors. */
void nh_places_set(struct nh_places *places, nh_distance_fn distance, struct nh_nodes accessors,
		   struct nh_nodes targets, struct nh_nodes sources)
{
	places->sources = sources;
	nh_nodes_for_each(node, accessors) {
		int nearest = nearest_target(distance, node, targets);

		places->nearest[node] = nearest;
		places->farther[node] = farther_sources(distance, node, nearest, sources);
	}
}

/*
 * Where ownerless pages should go from @home, or NUMA_NO_NODE. Consecutive slots take turns
 * among the candidates, but only to relieve a node: memory that is already spread
 * evenly, in whatever order, stays.
 */
int nh_places_spread(const struct nh_spread *spread, int home)
{
	const u64 *load = spread->load;
	int target;
	u64 margin;

	if (!nh_nodes_any(spread->candidates))
		return NUMA_NO_NODE;
	target = nh_nodes_in_turn(spread->candidates, spread->slot);
	if (!nh_nodes_has(spread->candidates, home))
		return target;
	margin = max(load[target] / spread->gap_one_in, NH_IMBALANCE_MIN_MOVES * spread->size);
	return load[home] > load[target] + margin ? target : NUMA_NO_NODE;
}

/* The memory that is nearest to any of @accessors. */
struct nh_nodes nh_places_memory_of(const struct nh_places *places, struct nh_nodes accessors)
{
	struct nh_nodes memory = {};

	nh_nodes_for_each(node, accessors) {
		if (places->nearest[node] != NUMA_NO_NODE)
			nh_nodes_add(&memory, places->nearest[node]);
	}
	return memory;
}
