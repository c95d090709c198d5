// SPDX-License-Identifier: GPL-2.0
/* Actions that fail, and caps that bind. */
#include "check.h"
#include "job.h"

#define NODES		4
#define ARRAY_MIB	64
#define REGIONS		(ARRAY_MIB * MIB / NH_REGION_PAGES)
#define MISPLACED	(ARRAY_MIB * MIB * (NODES - 1) / NODES)
/* From 50 ms, doubling, so many attempts take a minute. */
#define ATTEMPTS_IN_A_MINUTE	11

static enum nh_result refusal;

static enum nh_result refuse_all(void *context, enum nh_action_kind kind, u64 page, int node)
{
	return refusal;
}

static enum nh_result refuse_node_1(void *context, enum nh_action_kind kind, u64 page, int node)
{
	return node == 1 ? NH_RESULT_NO_ROOM : NH_RESULT_DONE;
}

static enum nh_result often_busy(void *context, enum nh_action_kind kind, u64 page, int node)
{
	struct job *job = context;

	return g_rand_int(job->random) % 4 ? NH_RESULT_DONE : NH_RESULT_BUSY;
}

static enum nh_result few_busy(void *context, enum nh_action_kind kind, u64 page, int node)
{
	struct job *job = context;

	return page % (4 * NH_REGION_PAGES) || sim_counters(job->sim).moved > 0.99 * MISPLACED ?
	       NH_RESULT_DONE : NH_RESULT_BUSY;
}

static enum nh_result refuse_copies(void *context, enum nh_action_kind kind, u64 page, int node)
{
	return kind == NH_ACTION_COPY ? NH_RESULT_NO_ROOM : NH_RESULT_DONE;
}

static const struct size {
	const char *name;
	bool huge;
} sizes[] = { { "4K", false }, { "huge", true } };

static struct job sized_job(void **state, struct pattern pattern)
{
	const struct size *size = *state;

	return job_in_guest(NODES, size->huge, ARRAY_MIB, pattern);
}

static void pinned_pages_are_tried_ever_less_and_move_once_free(void **state)
{
	struct job job = sized_job(state, (struct pattern){});

	refusal = NH_RESULT_PINNED;
	job.machine.attempt = refuse_all;
	job_start(&job);
	job_run(&job, 60000);
	assert_between(sim_counters(job.sim).attempts, REGIONS, REGIONS * ATTEMPTS_IN_A_MINUTE);
	assert_int_equal(sim_counters(job.sim).refused, MISPLACED);
	assert_between(job_moves(&job), 0, 0);

	refusal = NH_RESULT_DONE;
	assert_between(job_run_until_home(&job, 40000), 0, 35);
	job_end(&job);
}

static void a_full_node_holds_up_no_other(void **state)
{
	struct job job = sized_job(state, (struct pattern){});

	job.machine.attempt = refuse_node_1;
	job_start(&job);
	job_run(&job, 2000);
	assert_between(job_home(&job), 0.75, 0.75);
	assert_between(job_moves(&job), 0.5, 0.5);
	job_end(&job);
}

static void busy_pages_arrive_later_and_move_once(void **state)
{
	struct job job = sized_job(state, (struct pattern){});

	job.machine.attempt = often_busy;
	job_start(&job);
	job_run(&job, 10000);
	assert_between(job_home(&job), 0.99, 1);
	assert_between(job_moves(&job), 0.74, 0.75);
	assert_between(sim_counters(job.sim).attempts, REGIONS * 0.75 + 1, 8 * REGIONS);
	job_end(&job);
}

static void stragglers_follow_a_move_however_long_it_took(void **state)
{
	struct job job = job_in_guest(NODES, false, ARRAY_MIB, (struct pattern){});

	job.machine.attempt = few_busy;
	job.machine.migrate_mib_per_s = 8;
	job_start(&job);
	job_run(&job, 10000);
	assert_true(sim_counters(job.sim).attempts > REGIONS * 0.75);
	assert_int_equal(sim_counters(job.sim).moved, MISPLACED);
	job_end(&job);
}

static void a_split_that_fails_is_tried_ever_less(void **state)
{
	struct job job = job_in_guest(NODES, true, ARRAY_MIB, (struct pattern){ .cyclic = true });

	refusal = NH_RESULT_PINNED;
	job.machine.attempt = refuse_all;
	job_start(&job);
	job_run(&job, 60000);
	assert_between(sim_counters(job.sim).attempts, REGIONS, REGIONS * ATTEMPTS_IN_A_MINUTE);
	assert_int_equal(sim_counters(job.sim).splits, 0);
	job_end(&job);
}

static void a_table_that_cannot_be_copied_is_spread(void **state)
{
	struct job job = sized_job(state, (struct pattern){ RANDOM_READ });

	job.visits_per_ms /= 4;
	job.machine.rules.copy_ownerless = true;
	job.machine.attempt = refuse_copies;
	job_start(&job);
	job_run(&job, 5000);
	assert_between(job_fullest_node(&job), 0.25, 0.35);
	assert_int_equal(sim_counters(job.sim).copied, 0);
	job_end(&job);
}

static void observing_changes_nothing(void **state)
{
	struct job job = sized_job(state, (struct pattern){ .cyclic = true });

	job.machine.rules.observe_only = true;
	job_start(&job);
	job_run(&job, 5000);
	assert_int_equal(sim_counters(job.sim).attempts, 0);
	job_end(&job);
}

static void moves_keep_to_the_bandwidth_cap(void **state)
{
	struct job job = sized_job(state, (struct pattern){});

	job.machine.migrate_mib_per_s = 8;
	job_start(&job);
	job_run(&job, 4000);
	assert_between((double)sim_counters(job.sim).moved / MIB / 4, 7, 9);
	job_end(&job);
}

static void scanning_keeps_to_the_cpu_cap(void **state)
{
	struct job job = job_in_guest(NODES, false, 256, (struct pattern){ .parallel_init = true });

	job.machine.scan_cpu_percent = 1;
	job.machine.rules.period_max_ms = 20;
	job_start(&job);
	job_run(&job, 20000);
	assert_between(100.0 * sim_counters(job.sim).scan_ns / sim_now_ns(job.sim), 0.75, 1);
	job_end(&job);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stragglers_follow_a_move_however_long_it_took),
		cmocka_unit_test(a_split_that_fails_is_tried_ever_less),
		cmocka_unit_test(scanning_keeps_to_the_cpu_cap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL) |
	       run_table(pinned_pages_are_tried_ever_less_and_move_once_free, sizes) |
	       run_table(a_full_node_holds_up_no_other, sizes) |
	       run_table(busy_pages_arrive_later_and_move_once, sizes) |
	       run_table(a_table_that_cannot_be_copied_is_spread, sizes) |
	       run_table(observing_changes_nothing, sizes) |
	       run_table(moves_keep_to_the_bandwidth_cap, sizes);
}
