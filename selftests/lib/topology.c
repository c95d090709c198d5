// SPDX-License-Identifier: GPL-2.0
#include <numa.h>
#include <sched.h>
#include <stdlib.h>

#include "topology.h"
#include "util.h"

int nodes[NUMAHOME_MAX_NODES];
int nr_nodes;

/* The CPUs that the program was started with, by node. NULL for a node that has none. */
static struct bitmask **node_cpus;

static void __attribute__((constructor)) find_nodes(void)
{
	if (numa_available() < 0)
		return;
	node_cpus = calloc(numa_num_possible_nodes(), sizeof(*node_cpus));
	if (!node_cpus)
		die("out of memory");
	for (int cpu = 0; cpu < numa_num_possible_cpus(); cpu++) {
		bool allowed = numa_bitmask_isbitset(numa_all_cpus_ptr, cpu);
		int node = allowed ? numa_node_of_cpu(cpu) : -1;

		if (node < 0)
			continue;
		if (!node_cpus[node])
			node_cpus[node] = numa_allocate_cpumask();
		numa_bitmask_setbit(node_cpus[node], cpu);
	}
	for (int node = 0; node <= numa_max_node() && node < NUMAHOME_MAX_NODES; node++)
		if (node_cpus[node] && numa_bitmask_isbitset(numa_all_nodes_ptr, node))
			nodes[nr_nodes++] = node;
}

int node_at(int index)
{
	return nodes[index % nr_nodes];
}

static int nth_cpu(const struct bitmask *cpus, int n)
{
	n %= numa_bitmask_weight(cpus);
	for (int cpu = 0;; cpu++)
		if (numa_bitmask_isbitset(cpus, cpu) && !n--)
			return cpu;
}

int cpu_at(int index)
{
	int with_cpus[numa_max_node() + 1], count = 0;

	for (int node = 0; node <= numa_max_node(); node++)
		if (node_cpus[node])
			with_cpus[count++] = node;
	return nth_cpu(node_cpus[with_cpus[index % count]], index / count);
}

__u64 all_nodes_mask(void)
{
	__u64 mask = 0;

	for (int index = 0; index < nr_nodes; index++)
		mask |= NODE_BIT(nodes[index]);
	return mask;
}

void pin_to_node(int node)
{
	if (!node_cpus || node < 0 || node > numa_max_node() || !node_cpus[node])
		die("the program may use no CPU of node %d", node);
	MUST(numa_sched_setaffinity(0, node_cpus[node]));
}

void pin_to_cpu(int cpu)
{
	struct bitmask *mask = numa_allocate_cpumask();

	MUST(numa_sched_setaffinity(0, numa_bitmask_setbit(mask, cpu)));
	numa_free_cpumask(mask);
}

void spin_on_node(int node, double seconds)
{
	pin_to_node(node);
	for (double end = now() + seconds; now() < end;)
		;
}

int current_node(void)
{
	unsigned int node;

	MUST(getcpu(NULL, &node));
	return node;
}

long node_meminfo(int node, const char *key)
{
	return read_field(text("/sys/devices/system/node/node%d/meminfo", node), key) * KIB;
}
