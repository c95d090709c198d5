// SPDX-License-Identifier: GPL-2.0
/*
 * A made-up kernel for the host tests; /sys and /dev lie under $MOCK_ROOT. The process $MOCK_PID is
 * managed. Each node with CPUs touches 2 MiB of it, in turn from address $MOCK_ARRAY, and all of
 * that lies on the first node. The second has a copy of the first 8 pages. $MOCK_SIBLING is a
 * second process of the same job, just like it but less busy.
 */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "sys/clock.h"
#include "sys/file.h"
#include "sys/topology.h"
#include "tests/mock.h"

#define COPIED_PAGES	8
#define JOB_ID		7
/* The watched job belongs to the open file, as its offset does. */
#define WATCHING	1

[[gnu::constructor]] static void choose_root(void)
{
	system_root = getenv("MOCK_ROOT") ?: "";
}

static __u64 setting(const char *name)
{
	return strtoull(getenv(name) ?: "0", NULL, 0);
}

static int result(int error)
{
	errno = error;
	return error ? -1 : 0;
}

/* Each counter is its index in MiB, except that 1 MiB moves every millisecond. */
static void fill_counters(__u64 *counters)
{
	for (int i = 0; i < NUMAHOME_NR_COUNTERS; i++)
		counters[i] = i * MIB;
	counters[NUMAHOME_MOVED_BYTES] = now_ms() * MIB;
}

/* From the status query numbered $MOCK_NO_ROOM on. */
static bool short_of_memory(void)
{
	static __u64 queries;

	return setting("MOCK_NO_ROOM") && ++queries >= setting("MOCK_NO_ROOM");
}

/*
 * With $MOCK_RESTING, the process is in that state and has no replicas, until its regions are read.
 * $MOCK_TOO_SPARSE keeps it so. $MOCK_UNWATCHED says that it has had no look before.
 */
static __u64 region_queries;

static bool is_resting(void)
{
	return getenv("MOCK_RESTING") && (!region_queries || setting("MOCK_TOO_SPARSE"));
}

static void fill_status(struct numahome_status *status, __u64 nodes)
{
	__u64 (*matrix)[MAX_NODES] = (void *)(uintptr_t)status->matrix;
	int home = next_node(nodes, 0);

	status->flags = NUMAHOME_MANAGE |
			(setting("MOCK_OBSERVE") ? NUMAHOME_OBSERVE : NUMAHOME_COPY);
	status->job_id = JOB_ID;
	status->cpu_nodes = nodes;
	status->memory_nodes = nodes;
	status->copy_bytes[next_node(nodes, home + 1)] = COPIED_PAGES * NOMINAL_PAGE;
	fill_counters(status->counters);
	if (short_of_memory()) {
		status->state = NUMAHOME_STATE_NO_ROOM;
		return;
	}
	if (is_resting()) {
		status->state = setting("MOCK_RESTING");
	} else {
		status->replica_nodes = nodes;
		status->counters[NUMAHOME_SCAN_PASSES] += region_queries;
	}
	if (is_resting() && setting("MOCK_UNWATCHED")) {
		memset(status->counters, 0, sizeof(status->counters));
		return;
	}
	for_each_node(node, matrix ? nodes : 0)
		matrix[node][home] = REGION_BYTES;
}

static void fill_regions(struct numahome_regions *query, __u64 nodes)
{
	struct numahome_region *regions = (void *)(uintptr_t)query->regions;
	__u32 capacity = is_resting() ? 0 : query->count;

	region_queries++;
	query->count = 0;
	for_each_node(node, query->start ? 0 : nodes) {
		struct numahome_region *region = &regions[query->count];

		if (query->count == capacity)
			break;
		memset(region, 0, sizeof(*region));
		region->start = setting("MOCK_ARRAY") + query->count * REGION_BYTES;
		region->touched[node] = NUMAHOME_REGION_PAGES;
		region->flags = query->count++ ? NUMAHOME_REGION_MISPLACED : 0;
		query->start = region->start + REGION_BYTES;
	}
	if (query->count) {
		regions->copy_nodes = node_bit(next_node(nodes, next_node(nodes, 0) + 1));
		regions->copied[0] = (1 << COPIED_PAGES) - 1;
	}
}

static void fill_sample(struct numahome_sample *sample, __u64 nodes)
{
	struct numahome_fault *faults = (void *)(uintptr_t)sample->faults;
	int home = next_node(nodes, 0), away = next_node(nodes, home + 1);

	sample->count = 100;
	for (__u32 i = 0; i < sample->count; i++)
		faults[i] = (struct numahome_fault){ sample->pid, away, home };
}

/* That many jobs, of those that are asked for. */
static __u64 job_queries;

static bool job_is_unwatched(void)
{
	return job_queries <= setting("MOCK_UNWATCHED");
}

/* The margin is $MOCK_MARGIN points. With $MOCK_TABLE, a table that all read keeps it remote. */
static void fill_locality(struct numahome_locality *locality)
{
	int cause = setting("MOCK_TABLE") ? NUMAHOME_CAUSE_SHARED_READ : NUMAHOME_CAUSE_PINNED;
	bool of_job = locality->flags;

	if (of_job ? job_is_unwatched() : is_resting() && setting("MOCK_UNWATCHED"))
		return;
	locality->accesses = 100;
	locality->start_local_accesses = 25;
	locality->local_accesses = of_job && !setting("MOCK_TABLE") ? 98 : 25;
	locality->margin_accesses = setting("MOCK_MARGIN");
	locality->remote_accesses[cause] = 100 - locality->local_accesses;
	locality->remote_bytes[cause] = of_job ? 2 * MIB : 6 * MIB;
	locality->cpu_ms = locality->pid == (__s32)setting("MOCK_PID") ? 2000 : 1000;
}

static void fill_job(struct numahome_job *job, __u64 nodes)
{
	*job = (struct numahome_job){
		.job_id = JOB_ID,
		.cpu_nodes = nodes,
		.start_local_bytes = 25 * MIB,
		.start_touched_bytes = 100 * MIB,
		.end_local_bytes = 98 * MIB,
		.end_touched_bytes = 100 * MIB,
	};
	job->counters[NUMAHOME_SCAN_PASSES] = 1;
	if (!setting("MOCK_NOTHING_MOVED"))
		fill_counters(job->counters);
	job_queries++;
	if (job_is_unwatched())
		*job = (struct numahome_job){
			.counters[NUMAHOME_STOOD_ASIDE] = setting("MOCK_STOOD_ASIDE"),
		};
}

static int about_process(unsigned long command, void *argument, __u64 nodes)
{
	__s32 pid = *(__s32 *)argument;

	if (pid != (__s32)setting("MOCK_PID") && (!pid || pid != (__s32)setting("MOCK_SIBLING")))
		return result(ENODATA);
	if (command == NUMAHOME_IOC_STATUS)
		fill_status(argument, nodes);
	else if (command == NUMAHOME_IOC_REGIONS)
		fill_regions(argument, nodes);
	else if (command == NUMAHOME_IOC_SAMPLE)
		fill_sample(argument, nodes);
	return 0;
}

int __wrap_ioctl(int fd, unsigned long command, void *argument)
{
	struct numahome_list *list = argument;

	if (_IOC_TYPE(command) == 'f' && setting("MOCK_OLD_KERNEL"))
		return result(ENOTTY);
	if (_IOC_TYPE(command) != NUMAHOME_IOC)
		return __real_ioctl(fd, command, argument);

	switch (command) {
	case NUMAHOME_IOC_LIST:
		list->count = 1 + !!setting("MOCK_SIBLING");
		((__s32 *)(uintptr_t)list->pids)[0] = setting("MOCK_PID");
		((__s32 *)(uintptr_t)list->pids)[1] = setting("MOCK_SIBLING");
		return 0;
	case NUMAHOME_IOC_LOCALITY:
		if (setting("MOCK_NO_LOCALITY"))
			return result(ENOTTY);
		fill_locality(argument);
		return 0;
	case NUMAHOME_IOC_JOB:
		if (lseek(fd, 0, SEEK_CUR) != WATCHING || setting("MOCK_NO_FIGURES"))
			return result(ENODATA);
		fill_job(argument, topology_nodes("has_cpu"));
		return 0;
	case NUMAHOME_IOC_WATCH_JOB:
		return result(lseek(fd, WATCHING, SEEK_CUR) == WATCHING ? 0 : EBUSY);
	default:
		return about_process(command, argument, topology_nodes("has_cpu"));
	}
}

/* The opt-in fails with errno $MOCK_ERROR, and never reaches the host's kernel. */
int __wrap_prctl(int option, unsigned long argument, ...)
{
	static unsigned long flags;

	if (option == PR_GET_NUMAHOME)
		return flags;
	if (option != PR_SET_NUMAHOME)
		return __real_prctl(option, argument, 0UL, 0UL, 0UL);
	flags = setting("MOCK_ERROR") ? 0 : argument;
	return result(setting("MOCK_ERROR"));
}
