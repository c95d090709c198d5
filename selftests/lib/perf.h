/* SPDX-License-Identifier: GPL-2.0 */
/* Counting tracepoints, which are named as in tracefs: "exceptions/page_fault_user". */
#ifndef SELFTESTS_PERF_H
#define SELFTESTS_PERF_H

#include <stdbool.h>

#define TRACEFS		"/sys/kernel/tracing/"
#define USER_TRAPS	"exceptions/page_fault_user"

bool have_tracepoint(const char *name);
/* Counts in the calling thread, and in the threads and processes that it starts from now on. */
int count_tracepoint(const char *name);
long count_so_far(int counter);

#endif
