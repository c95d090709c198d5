// SPDX-License-Identifier: GPL-2.0
/* One thread fills an array, whose tasks then go to any node. That leaves balance, or copies. */
#include <stdio.h>

#include "check.h"
#include "job.h"
#include "policy/params.h"

#define NODES		4
#define LEARNING_MS	2000
#define LEARNING_SWEEPS	4
#define COPYING_MS	8000
#define COPYING_SWEEPS	8
#define STEADY_MS	45000
#define STEADY_SWEEPS	12

static const struct schedule {
	const char *name;
	unsigned int mib, task_pages, sweep_ms;
	bool huge;
	unsigned int loop_rounds;	/* if not 0, the first of so many never varies */
} schedules[] = {
	{ "64 KiB tasks, 20 ms sweeps, 4K", 128, 16, 20, false },
	{ "64 KiB tasks, 20 ms sweeps, huge", 128, 16, 20, true },
	{ "256 KiB tasks, 300 ms sweeps, 4K", 128, 64, 300, false },
	{ "256 KiB tasks, 300 ms sweeps, huge", 128, 64, 300, true },
	{ "256 KiB tasks, 2 s sweeps, 4K", 128, 64, 2000, false },
	{ "256 KiB tasks, 2 s sweeps, huge", 128, 64, 2000, true },
	{ "1 MiB tasks, 100 ms sweeps, 4K", 1024, 256, 100, false },
	{ "1 MiB tasks, 100 ms sweeps, huge", 1024, 256, 100, true },
	{ "8 MiB tasks, 500 ms sweeps, 4K", 1024, 2048, 500, false },
	{ "8 MiB tasks, 500 ms sweeps, huge", 1024, 2048, 500, true },
	{ "512 KiB tasks, 6 s sweeps, 4K", 2048, 128, 6000, false },
	{ "512 KiB tasks, 6 s sweeps, huge", 2048, 128, 6000, true },
	{ "8 MiB tasks, 6 s sweeps, 4K", 2048, 2048, 6000, false },
	{ "8 MiB tasks, 6 s sweeps, huge", 2048, 2048, 6000, true },
};

/* In each round, every node gets one of the next few tasks. */
static void sweep(struct job *job, const struct schedule *schedule, int nr_nodes)
{
	u64 rounds = job->pages / schedule->task_pages / NODES;
	u64 step = MIN(schedule->task_pages, NH_CHUNK_PAGES);
	s64 step_ns = schedule->sweep_ms * NSEC_PER_MSEC * step * NODES / job->pages;

	for (u64 round = 0; round < rounds; round++) {
		u64 first = FIRST_PAGE + round * NODES * schedule->task_pages;
		int nodes[NODES] = {};

		for (int node = 1; node < NODES; node++) {
			int task = g_rand_int_range(job->random, 0, node + 1);

			nodes[node] = nodes[task];
			nodes[task] = node;
		}
		if (schedule->loop_rounds && round % schedule->loop_rounds == 0) {
			for (int task = 0; task < NODES; task++)
				nodes[task] = task;
		}
		for (u64 done = 0; done < schedule->task_pages; done += step) {
			sim_advance(job->sim, sim_now_ns(job->sim) + step_ns);
			for (int task = 0; task < NODES; task++)
				sim_access(job->sim, nodes[task] % nr_nodes,
					   first + task * schedule->task_pages + done, step,
					   job->pattern.access != RANDOM_READ, 1);
		}
	}
}

/* Returns the busiest node's share of the accesses. */
static double run(struct job *job, const struct schedule *schedule, unsigned int sweeps)
{
	struct sim_counters before = sim_counters(job->sim);

	while (sweeps--)
		sweep(job, schedule, NODES);
	return sim_busiest_share(before, sim_counters(job->sim));
}

static void the_traffic_is_soon_even(void **state)
{
	const struct schedule *schedule = *state;
	unsigned int sweeps = MAX(LEARNING_MS / schedule->sweep_ms, LEARNING_SWEEPS);
	struct job job = job_in_guest(NODES, schedule->huge, schedule->mib, (struct pattern){});
	double next, later;

	job.machine.costs = sim_default_machine(NODES).costs;
	job_start(&job);
	run(&job, schedule, sweeps);
	next = run(&job, schedule, sweeps);
	later = run(&job, schedule, 3 * sweeps);
	printf("# the busiest node serves %.1f%%, later %.1f%%; %.2f moves\n", 100 * next,
	       100 * later, job_moves(&job));
	assert_between(next, 0.25, 1 / 3.0);
	assert_between(later, 0.25, 0.28);
	assert_between(job_moves(&job), 0.7, 0.9);
	assert_between(sim_counters(job.sim).splits, 0, job.pages / NH_REGION_PAGES / 32);
	job_end(&job);
}

static const struct schedule loops[] = {
	{ "20 ms sweeps", 128, 16, 20, .loop_rounds = 4 },
	{ "300 ms sweeps", 128, 16, 300, .loop_rounds = 4 },
	{ "3 s sweeps", 128, 16, 3000, .loop_rounds = 4 },
};

static void the_first_tasks_of_a_loop_come_home(void **state)
{
	const struct schedule *schedule = *state;
	struct job job = job_in_guest(NODES, false, schedule->mib, (struct pattern){ RANDOM_READ });
	double steady = 1.0 / schedule->loop_rounds, best = steady + (1 - steady) / NODES, local;
	struct sim_counters learnt;

	job.machine.costs = sim_default_machine(NODES).costs;
	job_start(&job);
	run(&job, schedule, MAX(STEADY_MS / schedule->sweep_ms, STEADY_SWEEPS));
	learnt = sim_counters(job.sim);
	run(&job, schedule, LEARNING_SWEEPS);
	local = sim_local_share(learnt, sim_counters(job.sim));
	printf("# %.1f%% local, of %.1f%%, with %.2f moves\n", 100 * local, 100 * best,
	       job_moves(&job));
	assert_between(local, 0.95 * best, 1);
	assert_between(job_moves(&job), 0, 1.25);
	job_end(&job);
}

static struct job job_with_copies(const struct schedule *schedule, enum access access)
{
	struct job job = job_in_guest(NODES, schedule->huge, schedule->mib,
				      (struct pattern){ access });

	job.machine.costs = sim_default_machine(NODES).costs;
	job.machine.rules.copy_ownerless = true;
	job_start(&job);
	return job;
}

static void what_is_only_read_is_copied(void **state)
{
	const struct schedule *schedule = *state;
	unsigned int sweeps = MAX(COPYING_MS / schedule->sweep_ms, COPYING_SWEEPS);
	struct job job = job_with_copies(schedule, RANDOM_READ);
	struct sim_counters learnt;
	double local, copies, spread;

	run(&job, schedule, sweeps);
	learnt = sim_counters(job.sim);
	run(&job, schedule, sweeps);
	local = sim_local_share(learnt, sim_counters(job.sim));
	copies = (double)sim_counters(job.sim).copied / job.pages;
	spread = (double)sim_counters(job.sim).spread / job.pages;
	printf("# %.1f%% local, with %.2f copies made of a page and %.2f spread\n", 100 * local,
	       copies, spread);
	assert_between(local, 0.95, 1);
	assert_between(copies, NODES - 1.2, 2 * NODES);
	/* Spreading the originals first would be wasted. */
	assert_between(spread, 0, 0.05);
	job_end(&job);
}

static void a_node_that_has_left_loses_its_copies(void **state)
{
	const struct schedule schedule = { .mib = 128, .task_pages = 256, .sweep_ms = 200 };
	struct job job = job_with_copies(&schedule, RANDOM_READ);
	struct sim_counters before;

	run(&job, &schedule, COPYING_MS / schedule.sweep_ms);
	for (int ms = 0; ms < 6 * NH_TURNS_MS; ms += schedule.sweep_ms)
		sweep(&job, &schedule, NODES - 1);
	before = sim_counters(job.sim);
	sweep(&job, &schedule, NODES - 1);
	assert_between(sim_local_share(before, sim_counters(job.sim)), 0.95, 1);

	before = sim_counters(job.sim);
	sim_access(job.sim, NODES - 1, FIRST_PAGE, job.pages, false, 1);
	assert_between(sim_local_share(before, sim_counters(job.sim)), 0, 0.3);
	job_end(&job);
}

static void what_is_written_is_not(void **state)
{
	const struct schedule *schedule = *state;
	struct job job = job_with_copies(schedule, SWEEP);

	run(&job, schedule, MAX(COPYING_MS / schedule->sweep_ms, LEARNING_SWEEPS));
	assert_int_equal(sim_counters(job.sim).copied, 0);
	job_end(&job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_node_that_has_left_loses_its_copies),
	};

	return run_table(the_traffic_is_soon_even, schedules) |
	       run_table(the_first_tasks_of_a_loop_come_home, loops) |
	       run_table(what_is_only_read_is_copied, schedules) |
	       run_table(what_is_written_is_not, schedules) |
	       cmocka_run_group_tests(tests, NULL, NULL);
}
