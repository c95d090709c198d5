// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "abi.h"
#include "topology.h"
#include "undo.h"
#include "util.h"

const char *why_no_feature(const char *name)
{
	if (!exists(SYSFS "features"))
		return "the numahome module is not loaded";
	if (!strstr(text(" %s ", read_text(SYSFS "features")), text(" %s ", name)))
		return text("this kernel lacks the feature '%s', which needs the patches", name);
	return NULL;
}

int try_opt_in(unsigned long flags, __u64 node_mask)
{
	return ERRNO_OF(prctl(PR_SET_NUMAHOME, flags, node_mask, 0UL, 0UL));
}

int try_ioctl(unsigned long request, void *argument)
{
	int fd = MUST(open(NUMAHOME_DEVICE, O_RDONLY | O_CLOEXEC));
	int error = ERRNO_OF(ioctl(fd, request, argument));

	close(fd);
	return error;
}

int try_attach(pid_t pid, __u32 flags)
{
	struct numahome_target target = { .pid = pid, .flags = flags };

	return try_ioctl(NUMAHOME_IOC_ATTACH, &target);
}

int try_detach(pid_t pid)
{
	struct numahome_target target = { .pid = pid };

	return try_ioctl(NUMAHOME_IOC_DETACH, &target);
}

void opt_in(unsigned long flags)
{
	int error = try_opt_in(NUMAHOME_MANAGE | flags, 0);

	if (error)
		die("cannot opt in: %s", strerror(error));
}

void opt_out(void)
{
	int error = try_opt_in(0, 0);

	if (error)
		die("cannot opt out: %s", strerror(error));
}

int own_flags(void)
{
	return MUST(prctl(PR_GET_NUMAHOME, 0UL, 0UL, 0UL, 0UL));
}

bool is_managed(pid_t pid)
{
	struct numahome_status status = { .pid = pid };

	return try_ioctl(NUMAHOME_IOC_STATUS, &status) == 0;
}

struct numahome_status status_of(pid_t pid)
{
	struct numahome_status status = { .pid = pid };
	int error = try_ioctl(NUMAHOME_IOC_STATUS, &status);

	if (error)
		die("no status for process %d: %s", pid, strerror(error));
	return status;
}

__u64 counter_of(pid_t pid, enum numahome_counter counter)
{
	return status_of(pid).counters[counter];
}

static __u64 sum_over_nodes(const __u64 *values)
{
	__u64 sum = 0;

	for (int node = 0; node < NUMAHOME_MAX_NODES; node++)
		sum += values[node];
	return sum;
}

__u64 table_bytes_of(pid_t pid)
{
	return sum_over_nodes(status_of(pid).table_bytes);
}

__u64 copy_bytes_of(pid_t pid)
{
	return sum_over_nodes(status_of(pid).copy_bytes);
}

long global_stat(const char *name)
{
	return read_number(text(SYSFS "stats/%s", name));
}

void set_tunable(const char *name, long value)
{
	set_for_case(text(SYSFS "%s", name), text("%ld", value));
}

void wait_passes(pid_t pid, int passes)
{
	__u64 goal = counter_of(pid, NUMAHOME_SCAN_PASSES) + passes;

	if (!EVENTUALLY(counter_of(pid, NUMAHOME_SCAN_PASSES) >= goal))
		die("process %d was not scanned %d times in %d s", pid, passes, patience());
}

void scan_eagerly(void)
{
	set_tunable("scan_period_max_ms", read_number(SYSFS "scan_period_min_ms"));
	set_tunable("scan_cpu_percent", 100);
}

int watch_job(pid_t pid)
{
	struct numahome_target target = { .pid = pid };
	int watch = MUST(open(NUMAHOME_DEVICE, O_RDONLY | O_CLOEXEC));

	MUST(ioctl(watch, NUMAHOME_IOC_WATCH_JOB, &target));
	return watch;
}

struct numahome_job job_totals(int watch)
{
	struct numahome_job job = {};

	MUST(ioctl(watch, NUMAHOME_IOC_JOB, &job));
	return job;
}

bool job_is_gone(int watch)
{
	struct numahome_job job = job_totals(watch);

	return !job.live_processes && job.counters[NUMAHOME_TABLE_FREED_BYTES] ==
				      job.counters[NUMAHOME_TABLE_ALLOCATED_BYTES];
}

static bool misses_were_served(const __u64 *counters)
{
	__u64 fallbacks = counters[NUMAHOME_FALLBACKS];
	__u64 misses = counters[NUMAHOME_MISSES];
	__u64 fills = counters[NUMAHOME_FILLS];

	/* If the host holds one CPU up, each other node falls back. A defect shows on all. */
	if (fills && (fallbacks < (__u64)nr_nodes || fallbacks * 100 < misses))
		return true;
	note("%llu fills, %llu misses, %llu fallbacks, %llu failed allocations", fills, misses,
	     fallbacks, counters[NUMAHOME_ALLOC_FAILURES]);
	return false;
}

bool ran_on_replicas(pid_t pid)
{
	return misses_were_served(status_of(pid).counters);
}

bool job_ran_on_replicas(int watch)
{
	return misses_were_served(job_totals(watch).counters);
}
