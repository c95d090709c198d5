/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints, and counting a program's traps: its page faults and the misses in its replicas. */
#ifndef SELFTESTS_PERF_H
#define SELFTESTS_PERF_H

#include <linux/perf_event.h>
#include <stdbool.h>

#define TRACEFS		"/sys/kernel/tracing/"

/* Named as in tracefs: "sched/sched_switch". */
bool have_tracepoint(const char *name);

/* The event that counts them. False if this machine has none. */
bool find_trap_event(struct perf_event_attr *attr);
bool can_count_traps(void);
/* Counts in the calling thread, and in the threads and processes that it starts from now on. */
int count_traps(void);
long count_so_far(int counter);

#endif
