// SPDX-License-Identifier: GPL-2.0
/* A badly placed job's pages come home, and a well-placed job is left alone. */
#include "lib/harness.h"

#define ARRAY_BYTES	(256 * MIB)
#define QUIET_MS	10000
#define MAX_QUIET_TRAPS	2000

FIXTURE(array) {};
FIXTURE_VARIANT(array) { enum pages pages; };
FIXTURE_VARIANT_ADD(array, small) { SMALL_PAGES };
FIXTURE_VARIANT_ADD(array, huge) { HUGE_PAGES };

FIXTURE_SETUP(array)
{
	NEED_NUMA("replicas");
	if (variant->pages == HUGE_PAGES)
		NEED_HUGE_PAGES();
}

FIXTURE_TEARDOWN(array) {}

TEST_F(array, comes_home_and_follows_new_owners)
{
	struct parts parts;
	struct team *team;
	size_t huge;

	opt_in(0);
	parts = parts_on_first_node(ARRAY_BYTES, variant->pages);
	huge = variant->pages == HUGE_PAGES ? parts.bytes : 0;
	ASSERT_LE(percent_home(&parts), 50);

	team = team_start(write_own_part, &parts);
	ASSERT_TRUE(comes_home(&parts));
	EXPECT_EQ(huge, huge_bytes(parts.start, parts.bytes));

	WRITE_ONCE(parts.shift, 1);
	ASSERT_TRUE(comes_home(&parts));
	EXPECT_EQ(huge, huge_bytes(parts.start, parts.bytes));

	team_stop(team);
	EXPECT_TRUE(holds(parts.start, parts.bytes, 0));
	EXPECT_TRUE(ran_on_replicas(0));
}

TEST_F(array, at_home_is_left_alone)
{
	long migrated, traps, passes;
	struct parts parts;
	struct team *team;
	int trap_counter;

	NEED(can_count_traps(), "needs tracefs");
	opt_in(0);
	parts = parts_at_home(ARRAY_BYTES, variant->pages);
	ASSERT_EQ(100, percent_home(&parts));

	migrated = pages_migrated();
	passes = COUNTER(SCAN_PASSES);
	trap_counter = count_traps();
	team = team_start(write_own_part, &parts);
	nap_ms(QUIET_MS);
	team_stop(team);
	traps = count_so_far(trap_counter);
	migrated = pages_migrated() - migrated;
	passes = COUNTER(SCAN_PASSES) - passes;

	note("%ld traps and %ld pages moved in %ld passes", traps, migrated, passes);
	EXPECT_GT(passes, 0);
	EXPECT_LT(traps, MAX_QUIET_TRAPS);
	EXPECT_LT(migrated * PAGE, parts.bytes / 100);
	EXPECT_GE(percent_home(&parts), 99);
	EXPECT_TRUE(ran_on_replicas(0));
}

TEST_F(array, moves_only_to_the_nodes_given)
{
	struct parts parts;
	struct team *team;
	size_t part_bytes;

	NEED_NODES(3);
	ASSERT_EQ(0, try_opt_in(NUMAHOME_MANAGE, NODE_BIT(nodes[0]) | NODE_BIT(nodes[1])));
	parts = parts_on_first_node(32 * MIB, variant->pages);
	part_bytes = parts.part_bytes;
	team = team_start(write_own_part, &parts);
	EXPECT_TRUE(EVENTUALLY(bytes_on_node(part_of(&parts, 1), part_bytes, nodes[1]) >=
			       part_bytes * 95 / 100));
	scan_eagerly();
	wait_passes(0, 5);
	for (int index = 2; index < nr_nodes; index++)
		EXPECT_EQ(0, bytes_on_node(parts.start, parts.bytes, nodes[index]));
	team_stop(team);
}

static void write_anywhere(struct worker *worker)
{
	struct parts *parts = worker->arg;
	size_t page = next_random(&worker->random) % (parts->bytes / PAGE);

	write_pages(parts->start + page * PAGE, PAGE);
}

static bool is_spread(const struct parts *parts)
{
	size_t most = parts->part_bytes * 3 / 2;

	for (int index = 0; index < nr_nodes; index++)
		if (bytes_on_node(parts->start, parts->bytes, nodes[index]) > most)
			return false;
	return true;
}

TEST(ownerless_memory_is_spread_again_after_a_collapse)
{
	struct parts parts;
	struct team *team;

	NEED_NUMA("replicas");
	NEED_HUGE_PAGES();
	/* Every node must run in each window, also on a busy host. */
	set_tunable("scan_window_min_ms", 250);
	opt_in(0);
	parts = parts_on_first_node(64 * MIB, SMALL_PAGES);
	/* A collapse breaks a tie towards the first node, so start from another. */
	move_to_node(parts.start, parts.bytes, nodes[nr_nodes - 1]);
	team = team_start(write_anywhere, &parts);
	ASSERT_TRUE(EVENTUALLY(is_spread(&parts)));
	wait_passes(0, 3);

	MUST(madvise(parts.start, parts.bytes, MADV_HUGEPAGE));
	collapse_huge_pages(parts.start, parts.bytes);
	EXPECT_TRUE(EVENTUALLY(is_spread(&parts)));
	EXPECT_EQ(parts.bytes, huge_bytes(parts.start, parts.bytes));
	team_stop(team);
	EXPECT_TRUE(holds(parts.start, parts.bytes, 0));
}

TEST_HARNESS_MAIN
