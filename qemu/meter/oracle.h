/* SPDX-License-Identifier: GPL-2.0 */
/* Collects misses by page and node, and finds the best fixed placement for them. */
#ifndef METER_ORACLE_H
#define METER_ORACLE_H

#include <stdbool.h>

#include "protocol.h"

/* One page of one address space. Any CPU may change it, by atomic operations. */
struct mapping {
	__u64 space, page;
	__u64 frame;	/* where it was last seen */
	bool written, written_in_rehearsal;
	__u64 local;
	__u64 misses[];	/* by the node of the CPU; then the same for the rehearsal */
};

/* Every CPU must be stopped for these three. @node_bytes is each node's memory. */
void oracle_start(const __u64 *node_bytes, int nr_nodes);
void oracle_end_rehearsal(void);
struct meter_oracle oracle_stop(void);

/* Called by the CPU's own thread. Return: NULL if the table is full. */
struct mapping *oracle_find(unsigned int cpu, __u64 space, __u64 address);
void oracle_note_miss(struct mapping *mapping, __u64 frame, int node, bool local);
void oracle_note_write(struct mapping *mapping, __u64 frame);

#endif
