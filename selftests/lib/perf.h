/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints, and counting a program's traps: its page faults and the misses in its replicas. */
#ifndef SELFTESTS_PERF_H
#define SELFTESTS_PERF_H

#include <stdbool.h>
#include <sys/types.h>

#define TRACEFS		"/sys/kernel/tracing/"

/* Named as in tracefs: "sched/sched_switch". */
bool have_tracepoint(const char *name);

bool can_count_traps(void);
/* getrusage() leaves out the misses. Returns -1 if tracefs or perf events are closed to us. */
int open_trap_counter(pid_t thread, bool with_children);
/* Counts in the calling thread, and in the threads and processes that it starts from now on. */
int count_traps(void);
long count_so_far(int counter);

#endif
