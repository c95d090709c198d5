// SPDX-License-Identifier: GPL-2.0
#include "analysis/placement.h"

/* An entry competes with the largest one if it reaches this share of it. */
#define RIVAL_SHARE	0.75

struct placing {
	struct placed_thread *threads;
	size_t count;
	const struct topology *topology;
	__u64 open_nodes;	/* those with a free CPU */
	int free_cpus[MAX_NODES];
	double load[MAX_NODES];
};

struct entry {
	struct placed_thread *thread;
	int node;
};

/* Local accesses, plus remote ones weighted by distance. */
static double cost_of(const struct topology *topology, struct entry entry)
{
	const int *distance = topology->distance[entry.node];
	double cost = 0;

	for_each_node(memory, topology->nodes)
		cost += (double)entry.thread->accesses[memory] * distance[memory];
	return cost / distance[entry.node];
}

static __u64 accesses_of(struct entry entry)
{
	return entry.thread->accesses[entry.node];
}

static double load_with(const struct placing *placing, struct entry entry)
{
	return placing->load[entry.node] + cost_of(placing->topology, entry);
}

static struct entry largest_entry(const struct placing *placing)
{
	struct entry best = {};

	for (size_t i = 0; i < placing->count; i++) {
		if (placing->threads[i].node != UNPLACED)
			continue;
		for_each_node(node, placing->open_nodes) {
			struct entry entry = { &placing->threads[i], node };

			if (!best.thread || accesses_of(entry) > accesses_of(best))
				best = entry;
		}
	}
	return best;
}

/* Of the largest entry and its rivals on other nodes, the one that leaves its node least loaded. */
static struct entry next_entry(const struct placing *placing)
{
	struct entry top = largest_entry(placing), best = top;
	double least = load_with(placing, top);

	for (size_t i = 0; i < placing->count; i++) {
		if (placing->threads[i].node != UNPLACED)
			continue;
		for_each_node(node, placing->open_nodes & ~node_bit(top.node)) {
			struct entry rival = { &placing->threads[i], node };

			if (accesses_of(rival) >= RIVAL_SHARE * accesses_of(top) &&
			    load_with(placing, rival) < least) {
				best = rival;
				least = load_with(placing, rival);
			}
		}
	}
	return best;
}

/* With more threads than CPUs, every CPU takes one before any takes another. */
static void open_all_nodes(struct placing *placing, const int *cpus_on_node)
{
	for_each_node(node, placing->topology->nodes) {
		placing->free_cpus[node] = cpus_on_node[node];
		if (cpus_on_node[node])
			placing->open_nodes |= node_bit(node);
	}
}

/* Threads stay UNPLACED only if no node has a CPU. */
void place_threads(struct placed_thread *threads, size_t count, const struct topology *topology,
		   const int *cpus_on_node)
{
	struct placing placing = { .threads = threads, .count = count, .topology = topology };

	for (size_t i = 0; i < count; i++)
		threads[i].node = UNPLACED;
	for (size_t order = 0; order < count; order++) {
		struct entry entry;

		if (!placing.open_nodes)
			open_all_nodes(&placing, cpus_on_node);
		if (!placing.open_nodes)
			return;
		entry = next_entry(&placing);
		entry.thread->node = entry.node;
		entry.thread->order = order;
		entry.thread->cost = cost_of(topology, entry);
		placing.load[entry.node] += entry.thread->cost;
		if (!--placing.free_cpus[entry.node])
			placing.open_nodes &= ~node_bit(entry.node);
	}
}
