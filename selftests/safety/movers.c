// SPDX-License-Identifier: GPL-2.0
/* A node with many CPUs has several kthreads that move pages, and the caps grow to match. */
#include <numa.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "../lib/trace.h"
#include "lib/safety.h"

#define MOVES		"numahome/numahome_migrate"
#define CPUS_PER_MOVER	4
#define MAX_MOVERS	32
/* Enough regions for every kthread to get some. */
#define PART_BYTES	(16 * MIB)

static int wide_node;

static struct bitmask *cpus_of(int node)
{
	struct bitmask *cpus = numa_allocate_cpumask();

	MUST(numa_node_to_cpus(node, cpus));
	return cpus;
}

static int movers_of(int node)
{
	int by_cpus = numa_bitmask_weight(cpus_of(node)) / CPUS_PER_MOVER;

	return MAX(MIN(by_cpus, MAX_MOVERS / __builtin_popcountll(nodes_with("has_cpu"))), 1);
}

static const char *name_of(int node, int rank)
{
	return rank ? text("numahome/%d:%d", node, rank) : text("numahome/%d", node);
}

/* 0 if there is none. */
static pid_t pid_of(int node, int rank)
{
	return atoi(output_of(text("pgrep -x %s || true", name_of(node, rank))));
}

static int batches_by(int rank)
{
	return count_records(text("%s-", name_of(wide_node, rank)));
}

static struct job *start_job(void)
{
	return job_start((struct job) { .bytes = nr_nodes * PART_BYTES });
}

/* Whether it gets a batch is up to the scheduler, so keep the pages moving. */
static bool takes_part(struct job *job, int rank)
{
	if (!job_comes_home(job))
		die("the job does not come home");
	if (batches_by(rank))
		return true;
	job_shift(job);
	return false;
}

FIXTURE(movers) {};

FIXTURE_SETUP(movers)
{
	NEED_SCANNER();
	wide_node = nodes[nr_nodes - 1];
	NEED(movers_of(wide_node) > 1, "needs eight CPUs on the last node");
	NEED(have_tracepoint(MOVES), "needs tracefs");
	record_event(MOVES, NULL);
}

FIXTURE_TEARDOWN(movers) {}

TEST_F(movers, are_one_for_four_cpus_and_keep_to_their_node)
{
	struct bitmask *allowed = numa_allocate_cpumask();

	for (int index = 0; index < nr_nodes; index++) {
		int node = nodes[index];

		for (int rank = 0; rank < movers_of(node); rank++) {
			ASSERT_NE(0, pid_of(node, rank));
			MUST(numa_sched_getaffinity(pid_of(node, rank), allowed));
			EXPECT_TRUE(numa_bitmask_equal(cpus_of(node), allowed));
		}
		EXPECT_EQ(0, pid_of(node, movers_of(node)));
	}
}

TEST_F(movers, share_the_work)
{
	struct job *job = start_job();

	for (int rank = 0; rank < movers_of(wide_node); rank++)
		EXPECT_TRUE(EVENTUALLY(takes_part(job, rank)));
	job_finish(job);
}

static void pin_to_one_cpu(struct job *job __maybe_unused)
{
	pin_to_cpu(cpu_at(0));
}

static void write_on_one_cpu(struct worker *worker)
{
	if (!worker->rounds)
		pin_to_cpu(cpu_at(worker->index));
	write_own_part(worker);
}

/* Or the ranks of a node would all wait for the same one. */
TEST_F(movers, take_turns_at_a_job_with_few_cpus)
{
	struct job *job = job_start((struct job) {
		.bytes = nr_nodes * PART_BYTES, .prepare = pin_to_one_cpu, .work = write_on_one_cpu,
	});

	for (int rank = 0; rank < movers_of(wide_node); rank++)
		EXPECT_TRUE(EVENTUALLY(takes_part(job, rank)));
	job_finish(job);
}

TEST_F(movers, are_not_added_under_a_low_cap)
{
	struct job *job;

	set_tunable("migrate_mib_per_s", 19);
	job = start_job();
	ASSERT_TRUE(job_comes_home(job));
	EXPECT_GT(batches_by(0), 0);
	EXPECT_EQ(0, batches_by(1));
	job_finish(job);
}

TEST_F(movers, rest_while_their_cpus_are_offline)
{
	struct bitmask *cpus = cpus_of(wide_node);
	int extra = numa_bitmask_weight(cpus) - (2 * CPUS_PER_MOVER - 1);
	char online[extra][64];
	struct job *job;

	for (int cpu = cpus->size - 1, count = 0; count < extra; cpu--) {
		if (numa_bitmask_isbitset(cpus, cpu))
			sprintf(online[count++], "/sys/devices/system/cpu/cpu%d/online", cpu);
	}
	for (int i = 0; i < extra; i++)
		set_for_case(online[i], "0");
	job = start_job();
	ASSERT_TRUE(job_comes_home(job));
	EXPECT_GT(batches_by(0), 0);
	EXPECT_EQ(0, batches_by(1));

	for (int i = 0; i < extra; i++)
		write_text(online[i], "1");
	EXPECT_TRUE(EVENTUALLY(takes_part(job, 1)));
	job_finish(job);
}

/* The cap lets the extra kthreads work, and leaves most of the moves queued for a while. */
static struct job *start_slow_job(void)
{
	struct job *job;

	set_tunable("migrate_mib_per_s", 20);
	job = start_job();
	if (!EVENTUALLY(counter_of(job->pid, NUMAHOME_MOVED_BYTES) >= 2 * HUGE_PAGE))
		die("nothing moves");
	return job;
}

TEST_F(movers, all_stop_for_a_pause_and_go_on_afterwards)
{
	struct job *job = start_slow_job();
	long moved;

	set_tunable("run", 0);
	moved = pages_migrated();
	job_wait_rounds(job, 20);
	EXPECT_EQ(moved, pages_migrated());
	set_tunable("run", 1);
	EXPECT_TRUE(job_comes_home(job));
	job_finish(job);
}

TEST_F(movers, all_let_go_of_a_job_that_is_killed)
{
	struct job *job = start_slow_job();

	MUST(kill(job->pid, SIGKILL));
	MUST(waitpid(job->pid, NULL, 0));
	EXPECT_TRUE(EVENTUALLY(all_is_released()));
}

/* The last node uses an eighth of each region in the lower half of its part, and all the rest. */
static void use_unevenly(struct worker *worker)
{
	const struct parts *parts = worker->arg;

	for (size_t at = 0; worker->index == nr_nodes - 1 && at < parts->part_bytes; at += PAGE) {
		if (at >= parts->part_bytes / 2 || at % HUGE_PAGE < HUGE_PAGE / 8)
			READ_ONCE(part_of(parts, worker->index)[at]);
	}
}

/* The offset into the last node's part of the first batch that was in it. */
static size_t first_batch(const struct parts *parts)
{
	unsigned long start = (unsigned long)part_of(parts, nr_nodes - 1), address;
	FILE *records = open_records();
	char line[512];

	while (fgets(line, sizeof(line), records)) {
		const char *field = strstr(line, "address=");

		if (field && sscanf(field, "address=%lx", &address) == 1 &&
		    address - start < parts->part_bytes) {
			fclose(records);
			return address - start;
		}
	}
	die("no batch was recorded");
}

/* With one kthread on each node, and one pass that finds all there is to move. */
static struct job *start_in_one_pass(struct job wanted)
{
	struct job *job;

	set_tunable("migrate_mib_per_s", 19);
	set_tunable("scan_window_min_ms", 500);
	wanted.bytes = nr_nodes * PART_BYTES;
	wanted.unmanaged = true;
	job = job_start(wanted);
	set_tunable("run", 0);
	if (try_attach(job->pid, NUMAHOME_MANAGE))
		die("cannot attach to the job");
	job_wait_rounds(job, 2);
	set_tunable("run", 1);
	return job;
}

TEST_F(movers, take_the_hottest_region_first)
{
	struct job *job = start_in_one_pass((struct job) { .work = use_unevenly });

	ASSERT_TRUE(EVENTUALLY(job_part_percent_on(job, nr_nodes - 1, NODE_BIT(wide_node)) > 50));
	EXPECT_GE(first_batch(&job->parts), job->parts.part_bytes / 2);
	job_finish(job);
}

/* The last node uses all of the first one's part, and the first one region of the last one's. */
static void trade_unevenly(struct worker *worker)
{
	const struct parts *parts = worker->arg;
	int last = nr_nodes - 1;

	for (size_t at = 0; worker->index == last && at < parts->part_bytes; at += PAGE)
		READ_ONCE(part_of(parts, 0)[at]);
	for (size_t at = 0; worker->index == 0 && at < HUGE_PAGE; at += PAGE)
		READ_ONCE(part_of(parts, last)[at]);
}

TEST_F(movers, help_another_node_when_their_own_is_done)
{
	struct job *job = start_in_one_pass((struct job) {
		.work = trade_unevenly, .at_home = true,
	});

	ASSERT_TRUE(EVENTUALLY(job_part_percent_on(job, 0, NODE_BIT(wide_node)) > 90));
	EXPECT_GT(count_records(text("%s-", name_of(nodes[0], 0))),
		  count_records(text(" node=%d ", nodes[0])));
	job_finish(job);
}

TEST_F(movers, have_caps_that_follow_the_cpus_unless_they_are_given)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);

	NEED(module_file(), "needs the module's file in NUMAHOME_KO");
	ASSERT_EQ(0, try_unload_module());
	load_module("");
	EXPECT_EQ(MIN(512 * cpus, 65536), read_number(SYSFS "migrate_mib_per_s"));
	EXPECT_EQ(MIN(MAX(cpus, 25), 800), read_number(SYSFS "scan_cpu_percent"));

	ASSERT_EQ(0, try_unload_module());
	load_module("migrate_mib_per_s=4096 scan_cpu_percent=25");
	EXPECT_EQ(4096, read_number(SYSFS "migrate_mib_per_s"));
	EXPECT_EQ(25, read_number(SYSFS "scan_cpu_percent"));
	ASSERT_EQ(0, try_unload_module());
}

TEST_HARNESS_MAIN
