/* SPDX-License-Identifier: GPL-2.0 */
/* The nodes that tests run on. A "node" is always a real ID, an "index" a place in nodes[]. */
#ifndef SELFTESTS_TOPOLOGY_H
#define SELFTESTS_TOPOLOGY_H

#include <linux/numahome.h>

#define NODE_BIT(node) (1ULL << (node))
/* The size of a mask for mbind(2) and its kin, which ignore the last bit they are told of. */
#define MASK_BITS (NUMAHOME_MAX_NODES + 1)
/* Its numa_preferred_nid is the usual node of the calling thread. */
#define SCHED_FILE "/proc/thread-self/sched"

/* The nodes in which the program may use both CPUs and memory, in order. */
extern int nodes[NUMAHOME_MAX_NODES];
extern int nr_nodes;

/* nodes[index], wrapping around. */
int node_at(int index);
/* Deals the CPUs from each node in turn, also from nodes without memory, wrapping around. */
int cpu_at(int index);
__u64 all_nodes_mask(void);

/* These are about the calling thread. */
void pin_to_node(int node);
void pin_to_cpu(int cpu);
int current_node(void);
/* Pins it to the node, and keeps a CPU there busy. */
void spin_on_node(int node, double seconds);

/* In bytes; key is a field of the node's meminfo, such as "MemFree". */
long node_meminfo(int node, const char *key);

#endif
