// SPDX-License-Identifier: GPL-2.0
/* What numahome takes from a job's CPUs once it has settled, and from its neighbours' before. */
#include <ctype.h>
#include <stddef.h>
#include <sys/param.h>

#include "../lib/trace.h"
#include "lib/safety.h"

#define MOVES		"numahome/numahome_migrate"
#define PASSES		"numahome/numahome_scan_pass"
#define TICKLESS_CPUS	"/sys/devices/system/cpu/nohz_full"
#define JOB_BYTES	(64 * MIB)
/* More regions than the 512 that any window takes. */
#define LARGE_JOB_BYTES	(1280 * MIB)
/* 64 batches go to each node. */
#define QUEUE_JOB_BYTES	(256 * MIB)
/* Of small pages, on the fastest machine. */
#define BATCHES_IN_TURN	8
#define WATCH_S		10
/* For the rests to reach their full length. */
#define SLOWING_MS	4000

/* The job's threads run on the first, but for the last thread, which runs on the second. */
static int first_cpu, last_cpu;

static void pin_main_thread(struct job *job __maybe_unused)
{
	pin_to_cpu(first_cpu);
}

/* An idle CPU is spared most interrupts, and a timer would be one, so the last one never rests. */
static void compute(struct worker *worker)
{
	struct job *job = worker->arg - offsetof(struct job, parts);
	bool last = worker->index == nr_nodes - 1;

	if (!worker->rounds)
		pin_to_cpu(last ? last_cpu : first_cpu);
	do
		write_own_part(worker);
	while (last && worker->rounds && !READ_ONCE(job->stop));
}

static struct job *start_job(int cpu_of_last)
{
	first_cpu = cpu_at(0);
	last_cpu = cpu_of_last;
	pin_to_cpu(first_cpu);
	return job_start((struct job) {
		.bytes = JOB_BYTES, .prepare = pin_main_thread, .work = compute,
	});
}

static bool settles(struct job *job)
{
	return job_comes_home(job) && EVENTUALLY(status_of(job->pid).period_ms ==
						 read_number(SYSFS "scan_period_max_ms"));
}

/* Those that other CPUs have sent. A shootdown counts as a function call too. */
static long interrupts_of(int cpu)
{
	static const char * const kinds[] = { "CAL:", "RES:", "IWI:" };
	FILE *file = fopen("/proc/interrupts", "re");
	char *line = NULL;
	long count = 0;
	size_t size;

	while (file && getline(&line, &size, file) > 0) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			char *column = strstr(line, kinds[i]);

			if (!column)
				continue;
			column += strlen(kinds[i]);
			for (int skipped = 0; skipped < cpu; skipped++)
				strtol(column, &column, 10);
			count += strtol(column, NULL, 10);
		}
	}
	free(line);
	if (!file || fclose(file))
		die("cannot read /proc/interrupts");
	return count;
}

static long kthread_wake_ups(int node)
{
	pid_t kthreads[NUMAHOME_MAX_NODES];

	find_kthreads(kthreads);
	return read_field(text("/proc/%d/status", kthreads[node]), "voluntary_ctxt_switches");
}

static long watch(long (*counter)(int of), int of, const char *what)
{
	long before = counter(of), count;

	nap_ms(WATCH_S * 1000);
	count = counter(of) - before;
	note("%ld %s in %d s", count, what, WATCH_S);
	return count;
}

FIXTURE(jitter) {};

FIXTURE_SETUP(jitter)
{
	NEED_NUMA_AT_DEFAULTS("replicas");
	NEED(nr_nodes == 2 && cpu_at(2) != cpu_at(0), "needs two nodes, and two CPUs on the first");
}

FIXTURE_TEARDOWN(jitter) {}

TEST_F(jitter, scanning_and_moving_keep_to_the_cpus_of_the_job)
{
	struct job *job;

	NEED(have_tracepoint(MOVES), "needs tracefs");
	job = start_job(cpu_at(1));
	ASSERT_TRUE(job_comes_home(job));
	wait_passes(job->pid, 1);
	record_event(MOVES, NULL);
	record_event(PASSES, NULL);
	job_shift(job);
	ASSERT_TRUE(job_comes_home(job));

	EXPECT_GT(count_records(text("[%03d]", first_cpu)), 0);
	EXPECT_EQ(0, count_records(text("[%03d]", cpu_at(2))));
	job_finish(job);
}

static void keep_busy(int cpu)
{
	if (fork_child())
		return;
	pin_to_cpu(cpu);
	for (;;)
		;
}

/* The most batches in a row that ran on one CPU. */
static int longest_stay(void)
{
	int longest = 0, stay = 0, previous = -1, cpu;
	FILE *records = open_records();
	char line[512];

	while (fgets(line, sizeof(line), records)) {
		if (sscanf(line, "%*s [%d]", &cpu) != 1)
			continue;
		stay = cpu == previous ? stay + 1 : 1;
		longest = MAX(longest, stay);
		previous = cpu;
	}
	fclose(records);
	return longest;
}

TEST_F(jitter, no_thread_waits_for_a_whole_queue_of_moves)
{
	int batches, in_a_row;
	struct job *job;

	NEED(have_tracepoint(MOVES), "needs tracefs");
	/* The second node may have a tickless CPU, which no kthread uses. */
	for (int index = 0; !index || cpu_at(index) != cpu_at(0); index += nr_nodes)
		keep_busy(cpu_at(index));
	record_event(MOVES, text("node == %d && moved_bytes == %zu", nodes[0], HUGE_PAGE));
	job = job_start((struct job) { .bytes = QUEUE_JOB_BYTES, .at_home = true });
	job_shift(job);
	ASSERT_TRUE(job_comes_home(job));

	batches = count_records("address=");
	in_a_row = longest_stay();
	note("%d batches, and at most %d in a row on one CPU", batches, in_a_row);
	EXPECT_GT(batches, 2 * BATCHES_IN_TURN);
	EXPECT_LE(in_a_row, BATCHES_IN_TURN);
	job_finish(job);
}

TEST_F(jitter, a_settled_job_takes_under_one_interrupt_a_second)
{
	struct job *job = start_job(cpu_at(1));

	ASSERT_TRUE(settles(job));
	EXPECT_LT(watch(interrupts_of, last_cpu, "interrupts"), WATCH_S);
	job_finish(job);
}

static void read_each_huge_page(struct worker *worker)
{
	struct job *job = worker->arg - offsetof(struct job, parts);

	pin_to_cpu(cpu_at(worker->index));
	while (worker->rounds && !READ_ONCE(job->stop)) {
		for (size_t at = 0; at < job->parts.part_bytes; at += HUGE_PAGE)
			READ_ONCE(part_of(&job->parts, worker->index)[at]);
	}
}

TEST_F(jitter, so_does_one_that_needs_several_windows)
{
	long passes, interrupts;
	struct job *job;

	NEED(node_meminfo(nodes[0], "MemTotal") > (long)(LARGE_JOB_BYTES * 2 / 3),
	     "needs nodes of 1 GiB");
	/* These leave no time for clearing more than the fewest regions. */
	set_tunable("scan_window_min_ms", 1);
	set_tunable("scan_window_max_ms", 1);
	job = job_start((struct job) {
		.bytes = LARGE_JOB_BYTES, .pages = HUGE_PAGES, .at_home = true,
		.work = read_each_huge_page,
	});
	ASSERT_TRUE(settles(job));
	passes = counter_of(job->pid, NUMAHOME_SCAN_PASSES);
	interrupts = watch(interrupts_of, cpu_at(1), "interrupts");
	passes = counter_of(job->pid, NUMAHOME_SCAN_PASSES) - passes;
	note("in %ld passes", passes);
	EXPECT_LT(interrupts, WATCH_S);
	EXPECT_GT(interrupts, passes);
	job_finish(job);
}

TEST_F(jitter, a_rank_on_one_node_wakes_a_kthread_under_once_a_second)
{
	struct job *job = start_job(cpu_at(2));

	ASSERT_TRUE(EVENTUALLY(status_of(job->pid).state == NUMAHOME_STATE_SETTLED &&
			       !status_of(job->pid).replica_nodes));
	nap_ms(SLOWING_MS);
	EXPECT_LT(watch(kthread_wake_ups, nodes[0], "wake-ups"), WATCH_S);
	job_finish(job);
}

TEST_F(jitter, a_tickless_cpu_takes_none_until_the_job_changes)
{
	struct job *job;

	NEED(exists(TICKLESS_CPUS) && isdigit(*read_text(TICKLESS_CPUS)),
	     "needs nohz_full= with a CPU of the second node");
	job = start_job(read_number(TICKLESS_CPUS));
	ASSERT_TRUE(settles(job));
	EXPECT_EQ(0, watch(interrupts_of, last_cpu, "interrupts"));
	job_shift(job);
	EXPECT_TRUE(job_comes_home(job));
	job_finish(job);
}

TEST_HARNESS_MAIN
