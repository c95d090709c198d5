/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job in a child process: a thread on each of nodes[] that keeps checking its
 * part of an array. Being apart, it can be confined, starved or killed while
 * the test looks on.
 */
#ifndef SAFETY_JOB_H
#define SAFETY_JOB_H

#include <sys/types.h>

#include "../../lib/parts.h"

struct job {
	/* All optional. By default 2 MiB a node, in small pages on nodes[0], managed. */
	size_t bytes;
	enum pages pages;
	bool at_home;
	bool unmanaged;
	/* Adds NUMAHOME_COPY, and makes every thread read the whole array instead. */
	bool copies;
	unsigned int flags;
	__u64 node_mask;
	const char *cgroup;
	uid_t uid;
	/* Both run in the child. The first follows the filling and precedes the opt-in. */
	void (*prepare)(struct job *job);
	work_fn *work;		/* its argument is &parts */

	pid_t pid;
	struct parts parts;
	unsigned long rounds[NUMAHOME_MAX_NODES];
	bool stop;
};

/* The work of a job with copies. */
void read_all_parts(struct worker *worker);

/* Returns when each thread has been over its part. The result is shared with the child. */
struct job *job_start(struct job wanted);
/* Fails the case if the job has ended or stalls. */
void job_wait_rounds(struct job *job, unsigned long rounds);
/* Hands each part to the next node. */
void job_shift(struct job *job);
/* Has the job check every word and exit, and fails the case unless it does. */
void job_finish(struct job *job);

/* These judge by move_pages(2). */
int job_part_percent_on(struct job *job, int index, __u64 node_mask);
int job_percent_on(struct job *job, __u64 node_mask);
bool job_part_arrives(struct job *job, int index, int node);
bool job_comes_home(struct job *job);

/* Waits until the nodes hold copies of a good part of the array. */
bool job_is_copied(struct job *job);

#endif
