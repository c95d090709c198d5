// SPDX-License-Identifier: GPL-2.0
/* This reads sysfs itself: libnuma cannot be pointed at another machine's tree. */
#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/nodes.h"
#include "sys/module.h"
#include "sys/topology.h"

#define NODE_DIRECTORY	"/sys/devices/system/node"
#define LIST_BYTES	32768

/* A list that the kernel wrote, such as 0-3,8. */
struct cpus topology_decode_cpus(const char *list)
{
	struct cpus members = {};

	while (isdigit(*list)) {
		char *end;
		unsigned long first = strtoul(list, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

		for (; first <= last && first < MAX_CPUS; first++)
			CPU_SET_S(first, sizeof(members), members.set);
		list = end + (*end == ',');
	}
	return members;
}

static struct cpus read_list(struct path path)
{
	char list[LIST_BYTES];

	file_read(path, list, sizeof(list));
	return topology_decode_cpus(list);
}

static __u64 node_bytes(int id, const char *field)
{
	char key[48];

	snprintf(key, sizeof(key), "Node %d %s:", id, field);
	return KIB * file_field_number(system_path(NODE_DIRECTORY "/node%d/meminfo", id), key, 10);
}

static pthread_once_t numbered = PTHREAD_ONCE_INIT;
static short ids[MAX_NODES], indices[MAX_NODE_IDS];

/* The module's choice if it is loaded, or else the one that it would make. */
static void choose_nodes(void)
{
	struct cpus loaded = read_list(module_path("node_ids"));
	struct cpus possible = read_list(system_path(NODE_DIRECTORY "/possible"));
	struct cpus with_cpus = read_list(system_path(NODE_DIRECTORY "/has_cpu"));
	u64 claims[MAX_NODE_IDS];
	int count = MAX_NODE_IDS;

	while (count > MAX_NODES && !cpus_have(&possible, count - 1) &&
	       !cpus_have(&loaded, count - 1))
		count--;
	for (int id = 0; id < count; id++) {
		if (count == MAX_NODES || cpus_count(&loaded))
			claims[id] = cpus_have(&loaded, id);
		else if (cpus_have(&with_cpus, id))
			claims[id] = NH_CLAIM_OF_CPUS;
		else
			claims[id] = node_bytes(id, "MemTotal");
	}
	nh_nodes_choose(claims, count, ids);

	memset(indices, -1, sizeof(indices));
	for (int node = 0; node < MAX_NODES; node++)
		indices[ids[node]] = node;
}

/* What the kernel and the user call @node. -1 for no node. */
int node_id(int node)
{
	pthread_once(&numbered, choose_nodes);
	return node_bit(node) ? ids[node] : -1;
}

/* -1 if @id is negative, or if its node is not among those that numahome uses. */
int node_index(int id)
{
	pthread_once(&numbered, choose_nodes);
	return id >= 0 && id < MAX_NODE_IDS ? indices[id] : -1;
}

/* How many of the nodes in @state have no index. */
int topology_omitted(const char *state)
{
	struct cpus members = read_list(system_path(NODE_DIRECTORY "/%s", state));
	int omitted = 0;

	for (int id = 0; id < MAX_NODE_IDS; id++)
		omitted += cpus_have(&members, id) && node_index(id) < 0;
	return omitted;
}

__u64 topology_decode_nodes(const char *list)
{
	struct cpus members = topology_decode_cpus(list);
	__u64 nodes = 0;

	for (int node = 0; node < MAX_NODES; node++)
		if (cpus_have(&members, node_id(node)))
			nodes |= node_bit(node);
	return nodes;
}

/* @state is online, has_cpu or has_memory. A kernel without NUMA has node 0 alone. */
__u64 topology_nodes(const char *state)
{
	char list[LIST_BYTES];

	file_read(system_path(NODE_DIRECTORY "/%s", state), list, sizeof(list));
	return topology_decode_nodes(list) ?: node_bit(0);
}

static void read_node(struct topology *topology, int node, const struct cpus *online)
{
	char text[LIST_BYTES], *next = text;
	int id = node_id(node);

	topology->cpus[node] = read_list(system_path(NODE_DIRECTORY "/node%d/cpulist", id));

	/* The file has one column for each online node, with none for the gaps. */
	file_read(system_path(NODE_DIRECTORY "/node%d/distance", id), text, sizeof(text));
	for (int other = 0; other < MAX_NODE_IDS; other++) {
		int distance = cpus_have(online, other) ? strtol(next, &next, 10) : 0;

		if (topology->nodes & node_bit(node_index(other)))
			topology->distance[node][node_index(other)] = distance ?: 10;
	}
}

void topology_read(struct topology *topology)
{
	struct cpus online = read_list(system_path(NODE_DIRECTORY "/online"));

	memset(topology, 0, sizeof(*topology));
	topology->nodes = topology_nodes("online");
	topology->cpu_nodes = topology_nodes("has_cpu");
	topology->memory_nodes = topology_nodes("has_memory");
	for_each_node(node, topology->nodes)
		read_node(topology, node, &online);
}

struct cpus topology_cpus_on(const struct topology *topology, int node, const struct cpus *among)
{
	struct cpus both;

	CPU_AND_S(sizeof(both), both.set, topology->cpus[node].set, among->set);
	return both;
}

__u64 topology_nodes_of(const struct topology *topology, const struct cpus *cpus)
{
	__u64 nodes = 0;

	for_each_node(node, topology->nodes) {
		struct cpus here = topology_cpus_on(topology, node, cpus);

		if (cpus_count(&here))
			nodes |= node_bit(node);
	}
	return nodes;
}

/* With @idle_cache, also the page cache that a move may drop. */
__u64 topology_free_bytes(int node, bool idle_cache)
{
	int id = node_id(node);

	return node_bytes(id, "MemFree") + (idle_cache ? node_bytes(id, "Inactive(file)") : 0);
}

/*
 * The free memory that the kernel wants on @node, and would reclaim for: each zone's high
 * watermark, and what it holds back for allocations that no higher zone can serve. All, if unknown.
 */
__u64 topology_reserved_bytes(int node)
{
	FILE *file = fopen(system_path("/proc/zoneinfo").text, "re");
	__u64 pages = 0, high = 0, managed = 0;
	bool found = false;
	char line[256];
	int at = -1, id = node_id(node);

	if (!file)
		return ~0ULL;
	while (at <= id && fgets(line, sizeof(line), file)) {
		if (sscanf(line, "Node %d,", &at) == 1 || at != id ||
		    sscanf(line, " high %llu", &high) == 1 ||
		    sscanf(line, " managed %llu", &managed) == 1 || !strstr(line, "protection: ("))
			continue;
		/* The last number is the largest, and holds for a job's pages. */
		pages += min_u64(high + strtoull(strrchr(line, ' '), NULL, 10), managed);
		found = true;
	}
	fclose(file);
	return found ? pages * base_page() : ~0ULL;
}

/* The nodes that have memory and are in the cpuset of @pid. */
__u64 allowed_memory_nodes(pid_t pid)
{
	char list[LIST_BYTES];

	file_read_field(process_path(live_thread(pid), "status"), "Mems_allowed_list:", list,
			sizeof(list));
	return topology_nodes("has_memory") & (*list ? topology_decode_nodes(list) : ~0ULL);
}

/* The setting's other bit only promotes pages from slower memory. */
bool balancing_is_on(void)
{
	__u64 mode;

	return !file_read_number(system_path("/proc/sys/kernel/numa_balancing"), &mode) && mode & 1;
}
