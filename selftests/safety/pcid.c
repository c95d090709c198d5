// SPDX-License-Identifier: GPL-2.0
/* Changes of root while TLBs hold the process's entries. This needs qemu/run --tagged-tlb. */
#include <sched.h>

#include "../lib/copies.h"
#include "../lib/frames.h"
#include "lib/safety.h"

#define ROUNDS		10
#define FEW_PAGES	(64 * PAGE)

/* While the process sleeps, these have its CPUs, so no flush reaches its entries by interrupt. */
static void start_neighbours(void)
{
	for (int index = 0; index < nr_nodes; index++) {
		if (fork_child())
			continue;
		pin_to_node(nodes[index]);
		for (;;)
			sched_yield();
	}
}

FIXTURE(pcid) {};

FIXTURE_SETUP(pcid)
{
	NEED_SCANNER();
	start_neighbours();
}

FIXTURE_TEARDOWN(pcid) {}

/* Marking a page idle flushes nothing, so only a TLB that has lost the page shows its next use. */
static bool is_used_unseen(const char *memory)
{
	read_pages(memory, FEW_PAGES);
	if (mark_idle(getpid(), memory, FEW_PAGES, SMALL_PAGES) != 100)
		die("the pages cannot be marked idle");
	nap_ms(10);
	read_pages(memory, FEW_PAGES);
	return percent_idle(getpid(), memory, FEW_PAGES, SMALL_PAGES) == 100;
}

/* Not every time: under PTI and without INVPCID, a flush of one page takes all of them. */
TEST_F(pcid, the_tlb_can_outlast_a_switch_of_process)
{
	char *memory = map_filled(FEW_PAGES, SMALL_PAGES, nodes[0]);

	EXPECT_TRUE(EVENTUALLY(is_used_unseen(memory)));
}

/* One thread visits the nodes in turn, and so leaves entries behind on each. */
static bool holds_on_every_node(const struct table *table, uint64_t seed)
{
	bool right = true;

	for (int index = 0; index < nr_nodes; index++) {
		pin_to_node(nodes[index]);
		right &= holds(table->start, table->bytes, seed);
	}
	return right;
}

/* The emulator stops at an entry from another root, so it is what judges these two. */
TEST_F(pcid, entries_of_the_primary_do_not_reach_the_replicas)
{
	struct table table = make_table(4 * HUGE_PAGE, HUGE_PAGES);

	for (int round = 0; round < ROUNDS; round++) {
		ASSERT_TRUE(holds_on_every_node(&table, 0));
		opt_in(NUMAHOME_OBSERVE);
		for (int pass = 0; pass < 3; pass++) {
			ASSERT_TRUE(holds_on_every_node(&table, 0));
			wait_passes(0, 1);
		}
		ASSERT_GE(COUNTER(FILLS), nr_nodes * table.bytes / HUGE_PAGE);
		opt_out();
	}
}

TEST_F(pcid, entries_of_copies_do_not_outlast_the_replicas)
{
	struct table table = make_table(4 * HUGE_PAGE, HUGE_PAGES);

	for (int round = 0; round < ROUNDS / 2; round++) {
		opt_in(0);
		advise_table(&table, MADV_NODE_COPY);
		wait_for_copies(&table);
		stop_reading(&table);
		ASSERT_TRUE(holds_on_every_node(&table, round));
		opt_out();
		fill(table.start, table.bytes, round + 1);
		ASSERT_TRUE(holds_on_every_node(&table, round + 1));
	}
}

TEST_HARNESS_MAIN
