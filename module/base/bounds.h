/* SPDX-License-Identifier: GPL-2.0 */
/* Where a process may run and keep memory, as its threads stand at this moment. */
#ifndef NUMAHOME_BASE_BOUNDS_H
#define NUMAHOME_BASE_BOUNDS_H

#include "client.h"

struct nh_bounds {
	struct nh_nodes cpu_nodes;	/* where some thread may run */
	struct nh_nodes targets;	/* where pages may be put */
	struct nh_nodes sources;	/* where they may be taken from */
	struct nh_nodes allowed;	/* those targets that the threads' policies allow */

	struct nh_nodes thread_nodes;	/* where the threads are, or last were */
	bool tickless;			/* one of them is on a nohz_full CPU */
	u64 faults;			/* of all threads, living or not */
	u64 cpu_ns;
	u64 busiest_ns;			/* the part of the thread that has run the longest */
	struct nh_nodes busiest_nodes;	/* where that one is, and where it will return to */
};

/* In pages. */
struct nh_resident {
	u64 anon;
	u64 other;
};

struct nh_nodes nh_bounds_of_task(struct task_struct *task);
void nh_bounds_read(const struct nh_client *client, struct nh_bounds *bounds);
void nh_bounds_read_cpus(const struct nh_client *client, struct cpumask *cpus);
struct nh_resident nh_bounds_resident(struct mm_struct *mm);
bool nh_bounds_is_locked(struct mm_struct *mm, unsigned long start, unsigned long size);

#endif /* NUMAHOME_BASE_BOUNDS_H */
