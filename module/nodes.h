/* SPDX-License-Identifier: GPL-2.0 */
/* Sets of nodes, as 64-bit masks of real node IDs. */
#ifndef NUMAHOME_NODES_H
#define NUMAHOME_NODES_H

#include <linux/bitops.h>
#include <linux/numahome.h>

static inline int nh_next_node(u64 nodes, int from)
{
	return from < NUMAHOME_MAX_NODES && nodes >> from ? from + __ffs64(nodes >> from) :
							    NUMAHOME_MAX_NODES;
}

/* The member of @nodes, which is not empty, whose turn @turn is. */
static inline int nh_node_in_turn(u64 nodes, unsigned long turn)
{
	for (turn %= hweight64(nodes); turn; turn--)
		nodes &= nodes - 1;
	return __ffs64(nodes);
}

/* @nodes is evaluated in each round. */
#define nh_for_each_node(node, nodes) \
	for (int node = 0; (node = nh_next_node(nodes, node)) < NUMAHOME_MAX_NODES; node++)

#endif /* NUMAHOME_NODES_H */
