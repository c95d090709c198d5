// SPDX-License-Identifier: GPL-2.0
/* NUMAHOME_OBSERVE: the matrix of accessing node by memory node is right, and nothing moves. */
#include "lib/harness.h"

#define PART_BYTES	(8 * MIB)
/* Stacks, libraries and the test's own variables. */
#define NOISE_BYTES	(2 * MIB)

static __u64 wanted[NUMAHOME_MAX_NODES][NUMAHOME_MAX_NODES];
static __u64 found[NUMAHOME_MAX_NODES][NUMAHOME_MAX_NODES];

FIXTURE(observed) {};
FIXTURE_VARIANT(observed) { enum pages pages; };
FIXTURE_VARIANT_ADD(observed, small) { SMALL_PAGES };
FIXTURE_VARIANT_ADD(observed, huge) { HUGE_PAGES };

FIXTURE_SETUP(observed)
{
	NEED_NUMA("replicas");
	if (variant->pages == HUGE_PAGES)
		NEED_HUGE_PAGES();
	scan_eagerly();
	/* A window has to span a whole sweep of every thread. */
	set_tunable("scan_window_min_ms", 200);
	opt_in(NUMAHOME_OBSERVE);
}

FIXTURE_TEARDOWN(observed)
{
	for (int row = 0; row < nr_nodes && !__test_passed(_metadata); row++)
		for (int column = 0; column < nr_nodes; column++)
			note("node %d on node %d: %llu bytes, expected %llu", nodes[row],
			     nodes[column], found[nodes[row]][nodes[column]],
			     wanted[nodes[row]][nodes[column]]);
}

static bool matrix_is_right(void)
{
	struct numahome_status status = { .matrix = (uintptr_t)found };

	if (try_ioctl(NUMAHOME_IOC_STATUS, &status))
		die("cannot read the matrix");
	for (int row = 0; row < NUMAHOME_MAX_NODES; row++) {
		for (int column = 0; column < NUMAHOME_MAX_NODES; column++) {
			if (found[row][column] < wanted[row][column] * 95 / 100 ||
			    found[row][column] > wanted[row][column] + NOISE_BYTES)
				return false;
		}
	}
	return true;
}

TEST_F(observed, each_node_uses_its_neighbours_memory)
{
	struct parts parts = parts_at_home(nr_nodes * PART_BYTES, variant->pages);
	struct team *team;

	for (int index = 0; index < nr_nodes; index++)
		wanted[node_at(index + 1)][nodes[index]] = PART_BYTES;
	parts.shift = 1;
	team = team_start(write_own_part, &parts);
	EXPECT_TRUE(EVENTUALLY(matrix_is_right()));
	/* More evidence than a move would take. */
	wait_passes(0, 3 * read_number(SYSFS "hot_windows"));
	team_stop(team);

	parts.shift = 0;
	EXPECT_EQ(100, percent_home(&parts));
	EXPECT_EQ(0, COUNTER(MOVED_BYTES));
	EXPECT_TRUE(ran_on_replicas(0));
}

static bool matrix_is_right_after_reading(const char *start)
{
	read_pages(start, PART_BYTES);
	return matrix_is_right();
}

TEST_F(observed, thread_changes_node_and_leaves_cold_memory_out)
{
	char *start = map_filled(2 * PART_BYTES, variant->pages, nodes[0]);

	/* Once around, so that the last node is one that the thread has been on before. */
	for (int index = 0; index <= nr_nodes; index++) {
		memset(wanted, 0, sizeof(wanted));
		wanted[node_at(index)][nodes[0]] = PART_BYTES;
		pin_to_node(node_at(index));
		ASSERT_TRUE(EVENTUALLY(matrix_is_right_after_reading(start)));
	}
	EXPECT_EQ(2 * PART_BYTES, bytes_on_node(start, 2 * PART_BYTES, nodes[0]));
}

TEST_HARNESS_MAIN
