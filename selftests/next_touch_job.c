// SPDX-License-Identifier: GPL-2.0
/* Next-touch on a whole job: one sweep places it, whether it armed itself or was armed. */
#include "lib/harness.h"
#include "lib/touch.h"

FIXTURE(job) {};
FIXTURE_VARIANT(job) { enum pages pages; };
FIXTURE_VARIANT_ADD(job, small) { SMALL_PAGES };
FIXTURE_VARIANT_ADD(job, huge) { HUGE_PAGES };

FIXTURE_SETUP(job)
{
	NEED_NUMA("next-touch");
	if (variant->pages == HUGE_PAGES)
		NEED_HUGE_PAGES();
}

FIXTURE_TEARDOWN(job) {}

/*
 * Returns the pages that the kernel migrated, in percent of the array's. The
 * nodes take turns: each move interrupts every CPU that runs the job, and an
 * emulator with fewer cores than nodes needs milliseconds for that.
 */
static int sweep(struct parts *parts)
{
	long migrated = pages_migrated();

	for (int index = 0; index < nr_nodes; index++)
		write_from(nodes[index], part_of(parts, index), parts->part_bytes);
	migrated = pages_migrated() - migrated;
	return (migrated * PAGE * 100 + parts->bytes / 2) / parts->bytes;
}

TEST_F(job, is_home_after_one_sweep_in_each_phase)
{
	struct parts parts = parts_on_first_node(256 * MIB, variant->pages);

	for (int phase = 0; phase < 2; phase++) {
		int misplaced, moved;

		parts.shift = phase;
		misplaced = 100 - percent_home(&parts);
		/* Half on two nodes, less the huge pages that a fault took from the second. */
		ASSERT_GE(misplaced, 40);
		arm(parts.start, parts.bytes);
		moved = sweep(&parts);
		note("%d%% misplaced, %d%% moved, %d%% home", misplaced, moved,
		     percent_home(&parts));
		EXPECT_GE(percent_home(&parts), 99);
		EXPECT_LE(abs(moved - misplaced), 1);

		parts.shift = phase + 1;
		EXPECT_EQ(0, sweep(&parts));
	}
	EXPECT_EQ(variant->pages == HUGE_PAGES ? parts.bytes : 0,
		  huge_bytes(parts.start, parts.bytes));
	EXPECT_TRUE(holds(parts.start, parts.bytes, 0));
}

TEST_F(job, moves_no_page_twice_when_all_nodes_race)
{
	struct parts parts = parts_on_first_node(nr_nodes * HUGE_PAGE, variant->pages);
	struct team *team = team_start(read_every_part, &parts);
	size_t bytes = variant->pages == HUGE_PAGES ? parts.bytes : 128 * PAGE;

	for (int round = 0; round < 4; round++) {
		long moved = global_stat("next_touch_moved_bytes");

		arm(parts.start, bytes);
		team_wait_rounds(team, 2);
		EXPECT_LE(global_stat("next_touch_moved_bytes") - moved, (long)bytes);
	}
	team_stop(team);
	EXPECT_TRUE(holds(parts.start, parts.bytes, 0));
}

/* Forks before the job has memory, since the pages would otherwise be shared. */
static pid_t fork_armer(struct numahome_next_touch *request, bool as_nobody)
{
	pid_t child;

	request->pid = getpid();
	child = fork_child();
	if (!child) {
		if (as_nobody)
			become_nobody();
		raise(SIGSTOP);
		_exit(try_ioctl(NUMAHOME_IOC_NEXT_TOUCH, request));
	}
	MUST(waitpid(child, NULL, WUNTRACED));
	return child;
}

static int let_arm(pid_t armer)
{
	MUST(kill(armer, SIGCONT));
	return wait_child(armer);
}

TEST_F(job, is_armed_from_outside_in_a_range)
{
	struct numahome_next_touch *request = map_shared(sizeof(*request));
	pid_t armer = fork_armer(request, false);
	char *start = map_filled(2 * HUGE_PAGE, variant->pages, nodes[0]);

	request->start = (uintptr_t)start;
	request->length = HUGE_PAGE;
	ASSERT_EQ(0, let_arm(armer));
	read_from(nodes[1], start, 2 * HUGE_PAGE);
	EXPECT_TRUE(all_on_node(start, HUGE_PAGE, nodes[1]));
	EXPECT_TRUE(all_on_node(start + HUGE_PAGE, HUGE_PAGE, nodes[0]));
}

TEST_F(job, is_armed_from_outside_as_a_whole)
{
	pid_t armer = fork_armer(&(struct numahome_next_touch) {}, false);
	struct parts parts = parts_on_first_node(16 * MIB, variant->pages);

	ASSERT_EQ(0, let_arm(armer));
	sweep(&parts);
	EXPECT_GE(percent_home(&parts), 99);
}

TEST_F(job, is_not_armed_by_another_user)
{
	pid_t armer = fork_armer(&(struct numahome_next_touch) {}, true);
	char *start = map_filled(HUGE_PAGE, variant->pages, nodes[0]);

	EXPECT_EQ(EACCES, let_arm(armer));
	read_from(nodes[1], start, HUGE_PAGE);
	EXPECT_TRUE(all_on_node(start, HUGE_PAGE, nodes[0]));
}

TEST_HARNESS_MAIN
