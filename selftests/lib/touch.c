// SPDX-License-Identifier: GPL-2.0
#include "memory.h"
#include "topology.h"
#include "touch.h"
#include "util.h"

void arm(void *start, size_t bytes)
{
	MUST(madvise(start, bytes, MADV_NEXT_TOUCH));
}

void read_from(int node, const void *start, size_t bytes)
{
	pin_to_node(node);
	read_pages(start, bytes);
}

void write_from(int node, void *start, size_t bytes)
{
	pin_to_node(node);
	write_pages(start, bytes);
}

bool all_on_node(const void *start, size_t bytes, int node)
{
	if (bytes_on_node(start, bytes, node) == bytes)
		return true;
	for (int index = 0; index < nr_nodes; index++)
		note("%zu of %zu pages are on node %d",
		     bytes_on_node(start, bytes, nodes[index]) / PAGE, bytes / PAGE, nodes[index]);
	return false;
}
