// SPDX-License-Identifier: GPL-2.0
#include <numa.h>
#include <sched.h>

#include "topology.h"
#include "util.h"

int nodes[NUMAHOME_MAX_NODES];
int nr_nodes;

static cpu_set_t node_cpus[NUMAHOME_MAX_NODES];

static void __attribute__((constructor)) find_nodes(void)
{
	cpu_set_t allowed;

	if (numa_available() < 0)
		return;
	MUST(sched_getaffinity(0, sizeof(allowed), &allowed));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		int node = CPU_ISSET(cpu, &allowed) ? numa_node_of_cpu(cpu) : -1;

		if (node >= 0 && node < NUMAHOME_MAX_NODES)
			CPU_SET(cpu, &node_cpus[node]);
	}
	for (int node = 0; node < NUMAHOME_MAX_NODES; node++)
		if (CPU_COUNT(&node_cpus[node]) && numa_bitmask_isbitset(numa_all_nodes_ptr, node))
			nodes[nr_nodes++] = node;
}

int node_at(int index)
{
	return nodes[index % nr_nodes];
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
	MUST(sched_setaffinity(0, sizeof(node_cpus[node]), &node_cpus[node]));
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
