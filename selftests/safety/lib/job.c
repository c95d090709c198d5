// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../lib/abi.h"
#include "../../lib/cgroup.h"
#include "../../lib/process.h"
#include "../../lib/util.h"
#include "job.h"

#define HOME_PERCENT 95

static struct job *own_job;

void read_all_parts(struct worker *worker)
{
	struct worker other = *worker;

	for (other.index = 0; other.index < nr_nodes; other.index++)
		read_own_part(&other);
}

static void work(struct worker *worker)
{
	own_job->work(worker);
	__atomic_fetch_add(&own_job->rounds[worker->index], 1, __ATOMIC_SEQ_CST);
	/* With more virtual CPUs spinning than the host has, each IPI would take a time slice. */
	nap_ms(1);
}

static void become(uid_t uid)
{
	MUST(setresgid(uid, uid, uid));
	MUST(setresuid(uid, uid, uid));
	MUST(prctl(PR_SET_DUMPABLE, 1));
	MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
}

static __noreturn void run_job(struct job *job)
{
	unsigned int flags = NUMAHOME_MANAGE | job->flags | (job->copies ? NUMAHOME_COPY : 0);
	struct team *team;
	int error;

	own_job = job;
	if (job->cgroup)
		cgroup_enter(job->cgroup);
	if (job->uid)
		become(job->uid);
	job->parts = (job->at_home ? parts_at_home : parts_on_first_node)(job->bytes, job->pages);
	if (job->prepare)
		job->prepare(job);
	error = job->unmanaged ? 0 : try_opt_in(flags, job->node_mask);
	if (error)
		die("the job cannot opt in: %s", strerror(error));
	team = team_start(work, &job->parts);
	while (!READ_ONCE(job->stop))
		nap_ms(20);
	team_stop(team);
	_exit(!holds(job->parts.start, job->parts.bytes, 0));
}

struct job *job_start(struct job wanted)
{
	struct job *job = map_shared(sizeof(*job));
	pid_t pid;

	*job = wanted;
	if (!job->work)
		job->work = job->copies ? read_all_parts : write_own_part;
	pid = fork_child();
	if (!pid)
		run_job(job);
	job->pid = pid;
	job_wait_rounds(job, 0);
	return job;
}

static bool has_done(struct job *job, int index, unsigned long rounds)
{
	int status;

	if (waitpid(job->pid, &status, WNOHANG) > 0)
		die("the job has ended, with wait status %#x", status);
	return READ_ONCE(job->rounds[index]) > rounds;
}

void job_wait_rounds(struct job *job, unsigned long rounds)
{
	unsigned long goals[NUMAHOME_MAX_NODES];

	for (int index = 0; index < nr_nodes; index++)
		goals[index] = READ_ONCE(job->rounds[index]) + rounds;
	for (int index = 0; index < nr_nodes; index++)
		if (!EVENTUALLY(has_done(job, index, goals[index])))
			die("the job's thread on node %d has stalled:\n%s", nodes[index],
			    output_of(text("ps -Lo tid,psr,stat,wchan:30 -p %d | sed 's/^/# /'",
					   job->pid)));
}

void job_shift(struct job *job)
{
	WRITE_ONCE(job->parts.shift, job->parts.shift + 1);
}

void job_finish(struct job *job)
{
	int status;

	WRITE_ONCE(job->stop, true);
	status = wait_child(job->pid);
	if (status)
		die("the job ended with status %d", status);
}

int job_part_percent_on(struct job *job, int index, __u64 node_mask)
{
	size_t count = job->parts.part_bytes / PAGE, there = 0;
	void **pages = calloc(count, sizeof(*pages));
	int *found = calloc(count, sizeof(*found));

	if (!pages || !found)
		die("out of memory");
	for (size_t i = 0; i < count; i++)
		pages[i] = part_of(&job->parts, index) + i * PAGE;
	MUST(move_pages(job->pid, count, pages, NULL, found, 0));
	for (size_t i = 0; i < count; i++)
		there += found[i] >= 0 && node_mask & NODE_BIT(found[i]);
	free(found);
	free(pages);
	return there * 100 / count;
}

int job_percent_on(struct job *job, __u64 node_mask)
{
	int sum = 0;

	for (int index = 0; index < nr_nodes; index++)
		sum += job_part_percent_on(job, index, node_mask);
	return sum / nr_nodes;
}

bool job_part_arrives(struct job *job, int index, int node)
{
	if (EVENTUALLY(job_part_percent_on(job, index, NODE_BIT(node)) >= HOME_PERCENT))
		return true;
	note("%d%% of the part that node %d uses is on node %d",
	     job_part_percent_on(job, index, NODE_BIT(node)), nodes[index], node);
	return false;
}

bool job_comes_home(struct job *job)
{
	for (int index = 0; index < nr_nodes; index++)
		if (!job_part_arrives(job, index, nodes[index]))
			return false;
	return true;
}

static int nodes_with_copies(struct job *job)
{
	struct numahome_status status = status_of(job->pid);
	int count = 0;

	for (int node = 0; node < NUMAHOME_MAX_NODES; node++)
		count += status.copy_bytes[node] >= job->parts.bytes / 4;
	return count;
}

bool job_is_copied(struct job *job)
{
	return EVENTUALLY(nodes_with_copies(job) >= (nr_nodes > 2 ? 2 : 1));
}
