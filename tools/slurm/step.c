// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "print/summary.h"
#include "step.h"
#include "sys/device.h"
#include "sys/topology.h"

#define INDENT "  "

static __u64 bound_nodes(pid_t pid)
{
	static struct topology topology;
	struct cpus cpus = {};

	if (!topology.nodes)
		topology_read(&topology);
	sched_getaffinity(pid, sizeof(cpus), cpus.set);
	return topology_nodes_of(&topology, &cpus);
}

/* Returns a descriptor that watches the task, or a negative errno. */
static int attach_and_watch(pid_t pid, __u32 flags)
{
	int fd = device_open(), error;

	if (fd < 0)
		return fd;
	error = device_attach(fd, pid, flags, 0) ?: device_watch_job(fd, pid);
	if (error)
		close(fd);
	return error ?: fd;
}

/* Returns 0, or a negative errno if the task runs unmanaged. */
int step_add_task(struct step *step, pid_t pid)
{
	struct task *tasks = reallocarray(step->tasks, step->managed + 1, sizeof(*tasks));
	int fd;

	step->started++;
	if (!tasks)
		return -ENOMEM;
	step->tasks = tasks;
	fd = attach_and_watch(pid, step->flags);
	if (fd < 0)
		return fd;
	tasks[step->managed++] = (struct task){ .watch = fd, .bound_nodes = bound_nodes(pid) };
	return 0;
}

static void add_figures(struct numahome_job *total, const struct numahome_job *job)
{
	total->start_local_bytes += job->start_local_bytes;
	total->start_touched_bytes += job->start_touched_bytes;
	total->end_local_bytes += job->end_local_bytes;
	total->end_touched_bytes += job->end_touched_bytes;
	total->peak_overhead_bytes += job->peak_overhead_bytes;
	total->peak_copy_bytes += job->peak_copy_bytes;
	for (int i = 0; i < NUMAHOME_NR_COUNTERS; i++)
		total->counters[i] += job->counters[i];
}

void step_print_summary(FILE *out, const struct step *step)
{
	struct numahome_job total = {}, job;
	unsigned int confined = 0;

	for (unsigned int i = 0; i < step->managed; i++) {
		if (device_job(step->tasks[i].watch, &job))
			continue;
		/* A task that is bound to one node may never be sampled. */
		job.cpu_nodes = job.cpu_nodes ?: step->tasks[i].bound_nodes;
		confined += summary_nothing_to_gain(&job);
		add_figures(&total, &job);
	}
	summary_print(out, INDENT, &total, step->flags);
	if (confined)
		summary_line(out, INDENT, "Nothing to gain", "%u of %u tasks kept to one node",
			     confined, step->managed);
}

void step_release(struct step *step)
{
	while (step->managed)
		close(step->tasks[--step->managed].watch);
	free(step->tasks);
	step->tasks = NULL;
}
