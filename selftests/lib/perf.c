// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perf.h"
#include "util.h"

#define TRAP_TRACEPOINT TRACEFS "events/exceptions/page_fault_user/id"

bool have_tracepoint(const char *name)
{
	return exists(text(TRACEFS "events/%s/id", name));
}

/* arm64 has no such tracepoint, so there the event for page faults takes in the misses. */
static bool find_trap_event(struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){ .size = sizeof(*attr) };
#ifdef __x86_64__
	if (access(TRAP_TRACEPOINT, R_OK))
		return false;
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = read_number(TRAP_TRACEPOINT);
#else
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_PAGE_FAULTS;
	attr->exclude_kernel = 1;
#endif
	return true;
}

bool can_count_traps(void)
{
	struct perf_event_attr attr;

	return find_trap_event(&attr);
}

int open_trap_counter(pid_t thread, bool with_children)
{
	struct perf_event_attr attr;

	if (!find_trap_event(&attr))
		return -1;
	attr.inherit = with_children;
	return syscall(SYS_perf_event_open, &attr, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int count_traps(void)
{
	return MUST(open_trap_counter(0, true));
}

long count_so_far(int counter)
{
	uint64_t count;

	MUST(read(counter, &count, sizeof(count)));
	return count;
}
