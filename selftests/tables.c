// SPDX-License-Identifier: GPL-2.0
/* What the replicas cost in memory, and that all of it comes back. */
#include "lib/harness.h"

/* A root, and the tables above the stacks, the heap and the libraries. */
#define FIXED_BYTES_PER_NODE (128 * KIB)
#define FEW_TABLES 32

FIXTURE(replicas) {};

FIXTURE_SETUP(replicas)
{
	NEED_NUMA("replicas");
}

FIXTURE_TEARDOWN(replicas) {}

/* Node by node: a bound on the sum alone would let the first node keep everything. */
static bool tables_are_lean(__u64 primary_bytes)
{
	struct numahome_status status = status_of(0);

	for (int index = 0; index < nr_nodes; index++)
		if (status.table_bytes[nodes[index]] >
		    primary_bytes * 3 / 2 / nr_nodes + FIXED_BYTES_PER_NODE)
			return false;
	return true;
}

TEST_F(replicas, shrink_to_what_each_node_uses)
{
	struct parts parts;
	struct team *team;
	__u64 primary;

	opt_in(0);
	parts = parts_on_first_node(256 * MIB, SMALL_PAGES);
	team_run(read_every_part, &parts);
	primary = read_field("/proc/self/status", "VmPTE") * KIB;
	ASSERT_GT(COUNTER(TABLE_ALLOCATED_BYTES), primary * nr_nodes * 3 / 4);

	team = team_start(write_own_part, &parts);
	ASSERT_TRUE(comes_home(&parts));
	EXPECT_TRUE(EVENTUALLY(tables_are_lean(primary)));
	note("replicas %llu KiB, primary table %llu KiB", table_bytes_of(0) / KIB, primary / KIB);
	EXPECT_EQ(all_nodes_mask(), status_of(0).replica_nodes & all_nodes_mask());
	team_stop(team);
}

/* One page in each table, and so few that they never leave the TLB. */
static void read_a_few_pages(struct worker *worker)
{
	for (int table = 0; table < FEW_TABLES; table++)
		read_pages((char *)worker->arg + table * (HUGE_PAGE + PAGE), PAGE);
}

TEST_F(replicas, keep_tables_that_are_used_only_through_the_tlb)
{
	char *area = map_filled(FEW_TABLES * HUGE_PAGE, SMALL_PAGES, nodes[0]);
	struct team *team;
	long misses;

	/* Longer than a table may lie idle. */
	set_tunable("scan_period_max_ms", 2200);
	pin_to_node(nodes[1]);
	opt_in(NUMAHOME_OBSERVE);
	nr_nodes = 1;
	team = team_start(read_a_few_pages, area);
	wait_passes(0, 1);
	team_wait_rounds(team, 1);
	set_tunable("scan_period_min_ms", 2200);
	misses = COUNTER(MISSES);
	wait_passes(0, 4);
	EXPECT_LT(COUNTER(MISSES) - misses, FEW_TABLES);
	team_stop(team);
}

TEST_F(replicas, free_the_tables_of_many_gigabytes_with_one_flush)
{
	const size_t gigabyte = 1024 * MIB;
	char *area = (char *)MUST(mmap(NULL, FEW_TABLES * gigabyte, PROT_READ,
				       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
	long flushes, passes;
	__u64 before;

	MUST(madvise(area, FEW_TABLES * gigabyte, MADV_NOHUGEPAGE));
	map_filled(64 * MIB, SMALL_PAGES, nodes[0]);
	pin_to_node(nodes[1]);
	opt_in(NUMAHOME_OBSERVE);
	wait_passes(0, 2);
	before = table_bytes_of(0);
	for (int i = 0; i < FEW_TABLES; i++)
		read_pages(area + i * gigabyte, PAGE);
	ASSERT_GE(table_bytes_of(0), before + FEW_TABLES * PAGE);

	passes = COUNTER(SCAN_PASSES);
	flushes = COUNTER(TLB_FLUSHES);
	ASSERT_TRUE(EVENTUALLY(table_bytes_of(0) < before + FEW_TABLES * PAGE / 4));
	flushes = COUNTER(TLB_FLUSHES) - flushes;
	passes = COUNTER(SCAN_PASSES) - passes;
	EXPECT_LT(flushes - passes, FEW_TABLES / 4);
}

static long table_bytes_in_use(void)
{
	long freed = global_stat("table_freed_bytes");

	return global_stat("table_allocated_bytes") - freed;
}

static void run_on_every_node(void)
{
	struct parts parts;

	opt_in(0);
	parts = parts_on_first_node(32 * MIB, SMALL_PAGES);
	team_run(read_every_part, &parts);
}

TEST_F(replicas, are_freed_at_exit)
{
	long before = table_bytes_in_use();
	pid_t child = fork_child();
	int watch;

	if (!child) {
		run_on_every_node();
		raise(SIGSTOP);
		_exit(0);
	}
	MUST(waitpid(child, NULL, WUNTRACED));
	watch = watch_job(child);
	EXPECT_GE(table_bytes_of(child), nr_nodes * PAGE);
	MUST(kill(child, SIGCONT));
	EXPECT_EQ(0, wait_child(child));
	EXPECT_TRUE(EVENTUALLY(job_is_gone(watch)));
	EXPECT_TRUE(EVENTUALLY(table_bytes_in_use() <= before));
}

TEST_F(replicas, are_freed_on_opting_out)
{
	int watch;

	run_on_every_node();
	watch = watch_job(0);
	EXPECT_FALSE(job_is_gone(watch));
	opt_out();
	EXPECT_TRUE(EVENTUALLY(job_is_gone(watch)));
}

TEST_HARNESS_MAIN
