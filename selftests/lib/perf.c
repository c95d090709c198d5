// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perf.h"
#include "util.h"

bool have_tracepoint(const char *name)
{
	return exists(text(TRACEFS "events/%s/id", name));
}

int count_tracepoint(const char *name)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = read_number(text(TRACEFS "events/%s/id", name)),
		.inherit = 1,
	};

	return MUST(syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

long count_so_far(int counter)
{
	uint64_t count;

	MUST(read(counter, &count, sizeof(count)));
	return count;
}
