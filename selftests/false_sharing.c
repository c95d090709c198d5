// SPDX-License-Identifier: GPL-2.0
/* A huge page whose parts different nodes use is split, and khugepaged does not put it back. */
#include "lib/harness.h"

#define ARRAY_BYTES	(16 * MIB)
#define STRIPE_BYTES	(256 * KIB)
#define KHUGEPAGED	"/sys/kernel/mm/transparent_hugepage/khugepaged/"

static void write_own_stripes(struct worker *worker)
{
	char *array = worker->arg;

	for (size_t offset = worker->index * STRIPE_BYTES; offset < ARRAY_BYTES;
	     offset += nr_nodes * STRIPE_BYTES)
		write_pages(array + offset, STRIPE_BYTES);
}

static bool stripes_are_home(char *array)
{
	size_t home = 0;

	for (size_t offset = 0; offset < ARRAY_BYTES; offset += STRIPE_BYTES)
		home += bytes_on_node(array + offset, STRIPE_BYTES, node_at(offset / STRIPE_BYTES));
	return home >= ARRAY_BYTES * 95 / 100;
}

/* The scan that is under way may have passed the array already. */
static bool khugepaged_sees_everything(void)
{
	long wanted = read_number(KHUGEPAGED "full_scans") + 2;

	return EVENTUALLY(read_number(KHUGEPAGED "full_scans") >= wanted);
}

TEST(a_split_huge_page_stays_split_while_managed)
{
	struct team *team;
	__u64 splits;
	char *array;

	NEED_NUMA("replicas");
	NEED_HUGE_PAGES();
	opt_in(0);
	array = map_filled(ARRAY_BYTES, HUGE_PAGES, nodes[0]);
	ASSERT_EQ(ARRAY_BYTES, huge_bytes(array, ARRAY_BYTES));

	team = team_start(write_own_stripes, array);
	ASSERT_TRUE(EVENTUALLY(stripes_are_home(array)));
	splits = COUNTER(HUGE_SPLITS);

	set_for_case(KHUGEPAGED "scan_sleep_millisecs", "10");
	ASSERT_TRUE(khugepaged_sees_everything());
	EXPECT_EQ(0, huge_bytes(array, ARRAY_BYTES));
	EXPECT_EQ(splits, COUNTER(HUGE_SPLITS));
	EXPECT_TRUE(stripes_are_home(array));

	/* Nothing but numahome was holding khugepaged back. */
	opt_out();
	EXPECT_TRUE(EVENTUALLY(huge_bytes(array, ARRAY_BYTES) > 0));

	team_stop(team);
	EXPECT_TRUE(holds(array, ARRAY_BYTES, 0));
}

TEST_HARNESS_MAIN
