// SPDX-License-Identifier: GPL-2.0
/* MADV_NEXT_TOUCH moves each page once, and the armed state survives changes to the mapping. */
#include "lib/harness.h"
#include "lib/touch.h"

#define BYTES	(2 * HUGE_PAGE)
#define HALF	(BYTES / 2)

/* Every case starts with this armed and on the node "home". */
static char *start;
static int home, away;

FIXTURE(armed) {};

FIXTURE_VARIANT(armed) {
	enum pages pages;
	bool replicas;
};

FIXTURE_VARIANT_ADD(armed, small) { SMALL_PAGES, false };
FIXTURE_VARIANT_ADD(armed, huge) { HUGE_PAGES, false };
FIXTURE_VARIANT_ADD(armed, small_on_replicas) { SMALL_PAGES, true };
FIXTURE_VARIANT_ADD(armed, huge_on_replicas) { HUGE_PAGES, true };

FIXTURE_SETUP(armed)
{
	NEED_NUMA("next-touch");
	if (variant->pages == HUGE_PAGES)
		NEED_HUGE_PAGES();
	if (variant->replicas) {
		NEED_FEATURE("replicas");
		/* Only observed, so that every move is next-touch's. */
		opt_in(NUMAHOME_OBSERVE);
	}
	home = nodes[0];
	away = nodes[1];
	start = map_filled(BYTES, variant->pages, home);
	/* Arming has to empty the other node's replica too. */
	read_from(away, start, BYTES);
	if (!all_on_node(start, BYTES, home))
		die("the pages did not start at home");
	arm(start, BYTES);
}

FIXTURE_TEARDOWN(armed) {}

static bool moves_on_reading(const char *from, size_t bytes, int node)
{
	read_from(node, from, bytes);
	return all_on_node(from, bytes, node);
}

static bool stays_on_writing(char *from, size_t bytes, int toucher, int node)
{
	write_from(toucher, from, bytes);
	return all_on_node(from, bytes, node);
}

TEST_F(armed, read_moves_once)
{
	long moved = global_stat("next_touch_moved_bytes");

	EXPECT_TRUE(all_on_node(start, BYTES, home));
	EXPECT_TRUE(moves_on_reading(start, BYTES, away));
	EXPECT_TRUE(stays_on_writing(start, BYTES, home, away));
	EXPECT_EQ(BYTES, global_stat("next_touch_moved_bytes") - moved);
	EXPECT_EQ(variant->pages == HUGE_PAGES ? BYTES : 0, huge_bytes(start, BYTES));
	EXPECT_TRUE(holds(start, BYTES, 0));
}

TEST_F(armed, write_moves_once)
{
	pin_to_node(away);
	fill(start, BYTES, 1);
	EXPECT_TRUE(all_on_node(start, BYTES, away));
	EXPECT_TRUE(stays_on_writing(start, BYTES, home, away));
	EXPECT_TRUE(holds(start, BYTES, 1));
}

TEST_F(armed, write_after_the_move_takes_no_fault)
{
	long faults;

	ASSERT_TRUE(moves_on_reading(start, BYTES, away));
	faults = faults_of_thread();
	write_pages(start, BYTES);
	/* Not 0: the count includes the first use of a page of code or stack. */
	EXPECT_LT(faults_of_thread() - faults, 20);
}

TEST_F(armed, local_touch_disarms_only_what_it_touches)
{
	long local = global_stat("next_touch_local_bytes");

	read_from(home, start, HALF);
	EXPECT_EQ(HALF, global_stat("next_touch_local_bytes") - local);
	EXPECT_TRUE(stays_on_writing(start, HALF, away, home));
	EXPECT_TRUE(all_on_node(start + HALF, HALF, home));
	EXPECT_TRUE(moves_on_reading(start + HALF, HALF, away));
}

TEST_F(armed, system_call_is_a_touch)
{
	int file = MUST(memfd_create("data", 0));

	pin_to_node(away);
	ASSERT_EQ(HALF, pwrite(file, start, HALF, 0));
	EXPECT_TRUE(all_on_node(start, HALF, away));
	ASSERT_EQ(HALF, pread(file, start + HALF, HALF, 0));
	EXPECT_TRUE(all_on_node(start + HALF, HALF, away));
	EXPECT_TRUE(holds(start + HALF, HALF, 0));
}

TEST_F(armed, can_be_disarmed_in_part)
{
	ASSERT_EQ(0, madvise(start, HALF, MADV_NO_NEXT_TOUCH));
	EXPECT_TRUE(stays_on_writing(start, HALF, away, home));
	EXPECT_TRUE(moves_on_reading(start + HALF, HALF, away));
}

TEST_F(armed, again_by_one_page)
{
	size_t unit = variant->pages == HUGE_PAGES ? HUGE_PAGE : PAGE;

	ASSERT_TRUE(moves_on_reading(start, BYTES, away));
	arm(start + HALF, PAGE);
	read_from(home, start, BYTES);
	EXPECT_TRUE(all_on_node(start + HALF, unit, home));
	EXPECT_EQ(unit, bytes_on_node(start, BYTES, home));
}

TEST_F(armed, survives_partial_munmap)
{
	size_t head = HUGE_PAGE / 2, tail = HUGE_PAGE + head;

	MUST(munmap(start + head, tail - head));
	EXPECT_TRUE(moves_on_reading(start, head, away));
	EXPECT_TRUE(moves_on_reading(start + tail, BYTES - tail, away));
	EXPECT_TRUE(holds(start + tail, BYTES - tail, seed_at(tail, 0)));
}

TEST_F(armed, does_not_outlive_its_mapping)
{
	MUST(mmap(start, BYTES, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	write_from(home, start, BYTES);
	EXPECT_TRUE(stays_on_writing(start, BYTES, away, home));
}

TEST_F(armed, survives_mremap)
{
	char *moved = reserve(BYTES);

	MUST(mremap(start, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, moved));
	EXPECT_TRUE(moves_on_reading(moved, BYTES, away));
	EXPECT_TRUE(holds(moved, BYTES, 0));
}

TEST_F(armed, survives_mprotect)
{
	uint64_t *word = (uint64_t *)(start + HALF), value;

	MUST(mprotect(start, HALF, PROT_READ));
	MUST(mprotect(start + HALF, HALF, PROT_NONE));
	EXPECT_TRUE(moves_on_reading(start, HALF, away));
	EXPECT_TRUE(store_faults((uint64_t *)start, 0));
	EXPECT_TRUE(load_faults(word, &value));
	MUST(mprotect(start, BYTES, PROT_READ | PROT_WRITE));
	EXPECT_TRUE(moves_on_reading(start + HALF, HALF, away));
}

TEST_F(armed, is_not_rearmed_by_mprotect_or_migration)
{
	ASSERT_TRUE(moves_on_reading(start, BYTES, away));
	MUST(mprotect(start, BYTES, PROT_NONE));
	MUST(mprotect(start, BYTES, PROT_READ | PROT_WRITE));
	EXPECT_TRUE(stays_on_writing(start, BYTES, home, away));
	move_to_node(start, BYTES, home);
	EXPECT_TRUE(stays_on_writing(start, BYTES, away, home));
}

TEST_F(armed, survives_fork_in_the_parent)
{
	kill_child(fork_sleeper());
	EXPECT_TRUE(moves_on_reading(start, HALF, away));
	EXPECT_TRUE(stays_on_writing(start + HALF, HALF, away, away));
	EXPECT_TRUE(holds(start, BYTES, 0));
}

TEST_F(armed, survives_fork_in_the_child)
{
	pid_t child = fork_child();

	if (!child) {
		raise(SIGSTOP);
		_exit(!moves_on_reading(start, BYTES, away) || !holds(start, BYTES, 0));
	}
	MUST(waitpid(child, NULL, WUNTRACED));
	MUST(munmap(start, BYTES));
	MUST(kill(child, SIGCONT));
	EXPECT_EQ(0, wait_child(child));
}

TEST_F(armed, survives_move_pages)
{
	move_to_node(start, BYTES, away);
	EXPECT_TRUE(moves_on_reading(start, BYTES, home));
	EXPECT_TRUE(holds(start, BYTES, 0));
}

/* From then on each small page goes its own way. */
TEST_F(armed, survives_a_split)
{
	split_huge_pages(start, BYTES);
	pin_to_node(away);
	for (size_t offset = 0; offset < BYTES; offset += 2 * PAGE)
		read_pages(start + offset, PAGE);
	read_from(home, start, BYTES);
	EXPECT_EQ(away, node_of(start));
	EXPECT_EQ(HALF, bytes_on_node(start, BYTES, away));
	EXPECT_TRUE(holds(start, BYTES, 0));
}

TEST_F(armed, works_with_balancing_on)
{
	long moved = global_stat("next_touch_moved_bytes");

	set_balancing(true);
	EXPECT_TRUE(moves_on_reading(start, BYTES, away));
	arm(start, BYTES);
	EXPECT_TRUE(moves_on_reading(start, BYTES, home));
	EXPECT_EQ(2 * BYTES, global_stat("next_touch_moved_bytes") - moved);
}

TEST_F(armed, needs_no_privilege)
{
	ASSERT_TRUE(moves_on_reading(start, BYTES, away));
	set_tunable("unprivileged", 0);
	become_nobody();
	arm(start, BYTES);
	EXPECT_TRUE(moves_on_reading(start, BYTES, home));
}

TEST_HARNESS_MAIN
