// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU has two events that share a ring. The tracker reports forks and execs, and is always
 * on. The sampler is switched on and off: unlike a new period, that reaches inherited events.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "fail.h"
#include "sampling/events.h"
#include "sys/clock.h"
#include "sys/threads.h"

/* Rings are locked memory, and a machine may have an agent for each CPU. */
#define RING_BYTES		(32 * KIB)
/* Looks for threads that were made by ones that had no events yet. */
#define MAX_ROUNDS		4
/* What samples take of each millisecond of a CPU, in a virtual machine. */
#define SAMPLING_NS_PER_MS	10000

static int open_event(struct perf_event_attr attr, pid_t tid, int cpu)
{
	int fd;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.size = sizeof(attr);
	attr.inherit = 1;
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_BOOTTIME;
	fd = syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int connect_to_ring(struct cpu_events *cpu, int fd)
{
	void *memory;

	if (cpu->ring.control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->owner) ? -errno : 0;
	memory = mmap(NULL, base_page() + cpu->ring.size, PROT_READ | PROT_WRITE, MAP_SHARED,
		      fd, 0);
	if (memory == MAP_FAILED)
		return errno == EPERM ? -ENOBUFS : -errno;
	cpu->ring.control = memory;
	cpu->ring.data = (char *)memory + base_page();
	cpu->owner = fd;
	return 0;
}

static int open_pair(struct events *events, struct cpu_events *cpu, pid_t tid)
{
	static const struct perf_event_attr tracking = {
		.config = PERF_COUNT_SW_DUMMY,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.sample_id_all = 1,
		.sample_type = RING_TRAILER_TYPE,
	}, sampling = {
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SAMPLE_PERIOD_NS,
		.sample_type = RING_SAMPLE_TYPE,
		.sample_regs_user = PERF_REGISTERS,
	};
	int tracker = open_event(tracking, tid, cpu->cpu), sampler, error;
	struct epoll_event interest = { .events = EPOLLIN, .data.fd = tracker };

	error = tracker < 0 ? tracker : connect_to_ring(cpu, tracker);
	if (error)
		return error;
	if (epoll_ctl(events->poller, EPOLL_CTL_ADD, tracker, &interest))
		return -errno;
	events->nr_alive++;
	sampler = open_event(sampling, tid, cpu->cpu);
	cpu->samplers[events->nr_threads] = sampler;
	return sampler < 0 ? sampler : connect_to_ring(cpu, sampler);
}

static int add_thread(struct events *events, pid_t tid)
{
	int error = 0;

	for (size_t i = 0; i < events->nr_cpus; i++) {
		struct cpu_events *cpu = &events->cpus[i];

		cpu->samplers = grow(cpu->samplers, events->nr_threads, sizeof(*cpu->samplers));
		cpu->samplers[events->nr_threads] = -1;
		error = error ?: open_pair(events, cpu, tid);
	}
	events->nr_threads++;
	return error == -ESRCH ? 0 : error;
}

static void list_cpus(struct events *events, const struct topology *topology,
		      const struct thread *threads, size_t count)
{
	struct cpus usual = {};

	for (size_t i = 0; i < count; i++)
		CPU_OR_S(sizeof(usual), usual.set, usual.set, threads[i].affinity.set);
	for_each_node(node, topology->cpu_nodes) {
		for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
			size_t bytes = cpus_have(&usual, cpu) ? RING_BYTES : 0;

			if (!cpus_have(&topology->cpus[node], cpu))
				continue;
			events->cpus = grow(events->cpus, events->nr_cpus, sizeof(*events->cpus));
			events->cpus[events->nr_cpus++] = (struct cpu_events){
				.cpu = cpu,
				.ring = { .size = max_u64(bytes, base_page()), .node = node },
			};
		}
	}
}

static bool is_among(pid_t tid, const pid_t *tids, size_t count)
{
	while (count--)
		if (tids[count] == tid)
			return true;
	return false;
}

/* Returns 0 or a negative errno. Only the caller's exit closes the events. */
int events_open(struct events *events, pid_t pid, const struct topology *topology)
{
	size_t before = -1;
	pid_t *tids = NULL;
	int error = 0;

	*events = (struct events){ .poller = epoll_create1(EPOLL_CLOEXEC) };
	if (events->poller < 0)
		return -errno;
	for (int round = 0; round < MAX_ROUNDS && before != events->nr_threads; round++) {
		struct thread *threads;
		size_t count = threads_read(pid, &threads);

		if (!round)
			list_cpus(events, topology, threads, count);
		before = events->nr_threads;
		for (size_t i = 0; i < count && !error; i++) {
			if (is_among(threads[i].tid, tids, before))
				continue;
			tids = grow(tids, events->nr_threads, sizeof(*tids));
			tids[events->nr_threads] = threads[i].tid;
			error = add_thread(events, threads[i].tid);
		}
		free(threads);
	}
	free(tids);
	return error ?: events->nr_alive ? 0 : -ESRCH;
}

/* An event hangs up once its thread, and all that inherited from it, have gone. */
static void note_hang_ups(struct events *events)
{
	struct epoll_event ready[64];
	int count;

	do {
		count = epoll_wait(events->poller, ready, ARRAY_SIZE(ready), 0);
		for (int i = 0; i < count; i++) {
			if (!(ready[i].events & (EPOLLHUP | EPOLLERR)))
				continue;
			epoll_ctl(events->poller, EPOLL_CTL_DEL, ready[i].data.fd, NULL);
			events->nr_alive--;
		}
	} while (count == ARRAY_SIZE(ready));
}

static void keep_record(const struct record *record, void *context)
{
	struct events *events = context;

	events->waiting = grow(events->waiting, events->nr_waiting, sizeof(*record));
	events->waiting[events->nr_waiting++] = *record;
}

static void empty_rings(struct events *events)
{
	for (size_t i = 0; i < events->nr_cpus; i++) {
		struct cpu_events *cpu = &events->cpus[i];

		if (cpu->ring.control && ring_drain(&cpu->ring, keep_record, events))
			cpu->used = true;
	}
}

static int compare_times(const void *a, const void *b)
{
	const struct record *first = a, *second = b;

	return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

/*
 * In the order of their times, up to the call at least. What led to a record may have gone into a
 * ring that had just been emptied: a second round fetches that, and what is newer waits.
 */
void events_drain(struct events *events, record_fn visit, void *context)
{
	__u64 latest = 0;
	size_t done = 0;

	note_hang_ups(events);
	empty_rings(events);
	if (!events->nr_waiting)
		return;
	for (size_t i = 0; i < events->nr_waiting; i++)
		latest = max_u64(latest, events->waiting[i].time_ns);
	empty_rings(events);
	qsort(events->waiting, events->nr_waiting, sizeof(*events->waiting), compare_times);
	while (done < events->nr_waiting && events->waiting[done].time_ns <= latest)
		visit(&events->waiting[done++], context);
	events->nr_waiting -= done;
	memmove(events->waiting, events->waiting + done,
		events->nr_waiting * sizeof(*events->waiting));
}

static void switch_samplers(const struct events *events, struct cpu_events *cpu, bool paused)
{
	if (cpu->paused == paused)
		return;
	for (size_t i = 0; i < events->nr_threads; i++)
		ioctl(cpu->samplers[i], paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
	cpu->paused = paused;
}

/* Each switch interrupts every thread, so it is spared on the CPUs that the job does not use. */
void events_pause(struct events *events)
{
	__u64 before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (size_t i = 0; i < events->nr_cpus; i++)
		if (events->cpus[i].used)
			switch_samplers(events, &events->cpus[i], true);
	if (!events->paused)
		events->pausing_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
	events->paused = true;
}

/* Would samples for @ms cost more than to pause and resume? That grows with threads times CPUs. */
bool events_pause_pays(const struct events *events, __u64 ms)
{
	__u64 cpus = 0;

	for (size_t i = 0; i < events->nr_cpus; i++)
		cpus += events->cpus[i].used;
	return !cpus || cpus * ms * SAMPLING_NS_PER_MS >= 2 * events->pausing_ns;
}

void events_resume(struct events *events)
{
	for (size_t i = 0; i < events->nr_cpus; i++) {
		switch_samplers(events, &events->cpus[i], false);
		events->cpus[i].used = false;
	}
	events->paused = false;
}
