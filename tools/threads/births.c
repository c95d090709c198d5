// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fail.h"
#include "threads/births.h"

#define RING_BYTES	max_u64(8 * KIB, base_page())

/* That of an exit looks the same. Any other says how many were lost. */
union fork_record {
	struct {
		struct perf_event_header header;
		__s32 pid, parent, tid, creator;
		__u64 time_ns;
	};
	__u64 words[4];
};

static int follow_on(struct births *births, pid_t tid, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.task = 1,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	void *ring;

	if (fd < 0)
		return -errno;
	if (births->cpus[cpu].ring)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, births->cpus[cpu].owner) ? -errno : 0;
	ring = mmap(NULL, base_page() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return errno == EPERM ? -ENOBUFS : -errno;
	births->cpus[cpu].ring = ring;
	births->cpus[cpu].owner = fd;
	births->end = max_u64(births->end, cpu + 1);
	return 0;
}

/* The thread, unless it has gone, and all its future offspring. Returns 0 or a negative errno. */
int births_follow(struct births *births, const struct places *places, pid_t tid)
{
	int error = 0;

	for (int cpu = 0; cpu < MAX_CPUS && !error; cpu++)
		if (places_node_of_cpu(places, cpu) != NO_NODE)
			error = follow_on(births, tid, cpu);
	return error == -ESRCH ? 0 : error;
}

static void drain_ring(struct perf_event_mmap_page *ring, struct birth **list, size_t *count)
{
	__u64 head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	const __u64 *words = (const __u64 *)((char *)ring + base_page());
	union fork_record record;

	for (__u64 tail = ring->data_tail; tail < head; tail += record.header.size ?: RING_BYTES) {
		for (size_t i = 0; i < ARRAY_SIZE(record.words); i++)
			record.words[i] = words[(tail / sizeof(*words) + i) %
						(RING_BYTES / sizeof(*words))];
		if (record.header.type != PERF_RECORD_FORK || record.pid <= 0 || record.tid <= 0)
			continue;
		*list = grow(*list, *count, sizeof(**list));
		(*list)[(*count)++] =
			(struct birth){ record.pid, record.tid, record.creator, record.time_ns };
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_births(const void *a, const void *b)
{
	return compare_u64(((const struct birth *)a)->time_ns, ((const struct birth *)b)->time_ns);
}

void births_drain(struct births *births, struct crew *crew)
{
	struct birth *list = NULL;
	size_t count = 0;

	for (int cpu = 0; cpu < births->end; cpu++)
		if (births->cpus[cpu].ring)
			drain_ring(births->cpus[cpu].ring, &list, &count);
	if (count)
		qsort(list, count, sizeof(*list), compare_births);
	for (size_t i = 0; i < count; i++)
		crew_note_birth(crew, &list[i]);
	free(list);
}
