/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's own counts of what a job cost. */
#ifndef BENCH_COUNTERS_H
#define BENCH_COUNTERS_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

#include "lib/perf.h"

/* From /proc/vmstat, so for the whole system. */
struct vm_events {
	__u64 migrated;	/* in 4K pages */
	__u64 splits;
	__u64 collapses;
};

/* From /proc/interrupts, summed over the CPUs. */
struct interrupts {
	__u64 all;
	__u64 ticks;		/* of the local timers */
	__u64 between_cpus;
};

#define LOCK_STAT	"/proc/lock_stat"

/* Summed over all classes of lock, since 0 was written to that file. */
struct locking {
	__u64 contentions;
	__u64 bounces;		/* acquisitions on another CPU than the last */
};

struct locking read_locking(void);
struct interrupts read_interrupts(void);
struct vm_events read_vm_events(void);
double read_trap_counter(int fd);

#endif
