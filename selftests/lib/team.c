// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "team.h"
#include "util.h"

/* Too small for a huge page, which would show up in every count. */
#define STACK_BYTES (256 * KIB)

struct team {
	work_fn *work;
	bool stop;
	struct worker workers[NUMAHOME_MAX_NODES];
};

static void *run_worker(void *arg)
{
	struct worker *worker = arg;

	pin_to_node(worker->node);
	do {
		worker->team->work(worker);
		__atomic_fetch_add(&worker->rounds, 1, __ATOMIC_SEQ_CST);
	} while (!READ_ONCE(worker->team->stop));
	return NULL;
}

static struct team *create_team(work_fn *work, void *arg, bool once)
{
	struct team *team = aligned_alloc(__alignof__(*team), sizeof(*team));
	pthread_attr_t attr;

	if (!team)
		die("out of memory");
	team->work = work;
	team->stop = once;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	for (int index = 0; index < nr_nodes; index++) {
		struct worker *worker = &team->workers[index];
		int error;

		*worker = (struct worker) {
			.index = index,
			.node = nodes[index],
			.arg = arg,
			.random = 0x2545f4914f6cdd1d * (index + 1),
			.team = team,
		};
		error = pthread_create(&worker->thread, &attr, run_worker, worker);
		if (error)
			die("cannot start a thread: %s", strerror(error));
	}
	pthread_attr_destroy(&attr);
	return team;
}

struct team *team_start(work_fn *work, void *arg)
{
	return create_team(work, arg, false);
}

void team_wait_rounds(struct team *team, unsigned long rounds)
{
	unsigned long goals[NUMAHOME_MAX_NODES];

	/* The call under way may have begun before the caller's last store. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (int index = 0; index < nr_nodes; index++)
		goals[index] = READ_ONCE(team->workers[index].rounds) + rounds + 1;
	for (int index = 0; index < nr_nodes; index++)
		if (!EVENTUALLY(READ_ONCE(team->workers[index].rounds) >= goals[index]))
			die("the worker on node %d is stuck", nodes[index]);
}

void team_stop(struct team *team)
{
	WRITE_ONCE(team->stop, true);
	for (int index = 0; index < nr_nodes; index++)
		pthread_join(team->workers[index].thread, NULL);
	free(team);
}

void team_run(work_fn *work, void *arg)
{
	team_stop(create_team(work, arg, true));
}
