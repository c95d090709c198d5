/* SPDX-License-Identifier: GPL-2.0 */
/* The records in one of perf's ring buffers. */
#ifndef SAMPLING_RING_H
#define SAMPLING_RING_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "sampling/registers.h"

/* What a sample must be asked to hold, with the PERF_REGISTERS. */
#define RING_SAMPLE_TYPE	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER)
/* What every other record must be asked to end with. */
#define RING_TRAILER_TYPE	PERF_SAMPLE_TIME

enum record_kind {
	RECORD_SAMPLE,
	RECORD_FORK,
	RECORD_EXEC,
	RECORD_EXIT,	/* or an exec that gains privilege */
};

struct record {
	enum record_kind kind;
	__u64 time_ns;			/* since boot, outside any time namespace */
	pid_t pid, tid;
	pid_t parent;			/* of a fork */
	int node;			/* of the CPU */
	struct registers registers;	/* of a sample; all 0 unless the code is 64-bit */
};

typedef void (*record_fn)(const struct record *record, void *context);

struct ring {
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size;		/* a power of two */
	int node;
};

size_t ring_drain(const struct ring *ring, record_fn visit, void *context);

#endif
