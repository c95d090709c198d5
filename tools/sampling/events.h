/* SPDX-License-Identifier: GPL-2.0 */
/* The perf events on a job. Its new threads and children inherit them. */
#ifndef SAMPLING_EVENTS_H
#define SAMPLING_EVENTS_H

#include "sampling/ring.h"
#include "sys/topology.h"

/* Of a thread's CPU time. A prime number of microseconds keeps out of step with loops. */
#define SAMPLE_PERIOD_NS	2999000

struct cpu_events {
	int cpu;
	struct ring ring;
	int owner;		/* the event that has the ring */
	int *samplers;		/* one for each thread that there was at the start */
	bool used;		/* it has had samples since they were last switched on */
	bool paused;
};

struct events {
	struct cpu_events *cpus;
	size_t nr_cpus, nr_threads;
	int poller;		/* readable if a ring fills up, or a thread's offspring is gone */
	size_t nr_alive;	/* the job has ended when this is 0 */
	struct record *waiting;	/* taken from the rings, and not yet handed on */
	size_t nr_waiting;
	bool paused;
	__u64 pausing_ns;	/* our CPU time for the latest pause */
};

int events_open(struct events *events, pid_t pid, const struct topology *topology);
void events_drain(struct events *events, record_fn visit, void *context);
void events_pause(struct events *events);
bool events_pause_pays(const struct events *events, __u64 ms);
void events_resume(struct events *events);

#endif
