/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel tells of a process's memory. A page is an address over NOMINAL_PAGE. */
#ifndef SAMPLING_MEMORY_H
#define SAMPLING_MEMORY_H

#include "sys/mappings.h"
#include "sys/topology.h"

#define NOWHERE	(-1)

/* Zeroed but for the IDs, it is ready. */
struct memory {
	pid_t pid;
	pid_t tid;		/* a busy thread; its policy and cpuset stand for the process's */
	__u64 allowed_nodes;

	int pagemap;		/* between memory_open() and memory_close() */
	bool guesses_huge, has_huge_pages;
	__u64 huge_until_ms;
	struct mappings limits;
	__u64 limits_until_ms;
};

__u64 memory_resident_pages(pid_t tid);
void memory_open(struct memory *memory, pid_t tid);
void memory_close(struct memory *memory);
void memory_locate(const struct memory *memory, size_t count, const __u64 *pages, int *homes);
bool memory_is_huge(struct memory *memory, __u64 page, bool was_split);
const struct mappings *memory_limits(struct memory *memory);
void memory_forget(struct memory *memory);
int memory_node_of_thread(const struct topology *topology, pid_t tid);

#endif
