// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../pace.c"

#define PAGES	65536
#define MIN_MS	10
#define MAX_MS	2000

static unsigned int next_window(unsigned int window_ms, u64 saturated, u64 wanted, u64 missed)
{
	struct nh_window_totals totals = { PAGES, saturated, wanted, missed };

	return nh_pace_window(window_ms, &totals, false, 4, 1000);
}

static void the_window_follows_what_it_shows(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, next_window(32, PAGES, PAGES, 0), 16);
	KUNIT_EXPECT_EQ(test, next_window(4, PAGES, PAGES, 0), 4);
	KUNIT_EXPECT_EQ(test, next_window(32, 0, PAGES, PAGES / 2), 64);
	KUNIT_EXPECT_EQ(test, next_window(800, 0, PAGES, PAGES / 2), 1000);
	KUNIT_EXPECT_EQ(test, next_window(200, 0, PAGES, 0), 200);
	KUNIT_EXPECT_LT(test, next_window(200, 0, 0, 0), 200);
	KUNIT_EXPECT_EQ(test, next_window(31, 0, 0, 0), NH_USUAL_WINDOW_MS);
}

static void a_serial_phase_is_believed_only_when_it_lasts(struct kunit *test)
{
	struct nh_window_totals *totals = kunit_kzalloc(test, sizeof(*totals), GFP_KERNEL);
	struct nh_activity *activity = kunit_kzalloc(test, sizeof(*activity), GFP_KERNEL);
	const u64 nodes = BIT_ULL(1) | BIT_ULL(33);
	/* The clock wraps on the way. */
	const u32 start = U32_MAX - 100;

	KUNIT_ASSERT_TRUE(test, totals && activity);
	totals->by_node[1] = PAGES;
	KUNIT_EXPECT_TRUE(test, nh_pace_is_typical(activity, totals, nodes, start - 50));
	totals->by_node[33] = PAGES;
	KUNIT_EXPECT_TRUE(test, nh_pace_is_typical(activity, totals, nodes, start));

	/* A thread that spins at a barrier still touches a few pages. */
	totals->by_node[33] = 5;
	KUNIT_EXPECT_FALSE(test, nh_pace_is_typical(activity, totals, nodes, start + 50));
	KUNIT_EXPECT_FALSE(test, nh_pace_is_typical(activity, totals, nodes, start + 1900));
	KUNIT_EXPECT_TRUE(test, nh_pace_is_typical(activity, totals, nodes, start + 2100));
}

static void a_silence_is_noticed_after_a_long_rest_or_a_weak_window(struct kunit *test)
{
	struct nh_window_totals *totals = kunit_kzalloc(test, sizeof(*totals), GFP_KERNEL);
	struct nh_activity *activity = kunit_kzalloc(test, sizeof(*activity), GFP_KERNEL);
	const u64 nodes = BIT_ULL(0) | BIT_ULL(1);

	KUNIT_ASSERT_TRUE(test, totals && activity);
	totals->by_node[0] = PAGES;
	totals->by_node[1] = PAGES;
	KUNIT_EXPECT_TRUE(test, nh_pace_is_typical(activity, totals, nodes, 0));
	totals->by_node[1] = 0;
	KUNIT_EXPECT_FALSE(test, nh_pace_is_typical(activity, totals, nodes, 60000));

	totals->by_node[1] = PAGES / 16;
	KUNIT_EXPECT_TRUE(test, nh_pace_is_typical(activity, totals, nodes, 60100));
	totals->by_node[1] = 0;
	KUNIT_EXPECT_FALSE(test, nh_pace_is_typical(activity, totals, nodes, 63000));
}

static unsigned int after(struct nh_pace *pace, unsigned int passes, u64 pending, bool acted)
{
	struct nh_pass_result pass = { PAGES, pending, acted, true };

	while (passes--)
		nh_pace_period(pace, &pass, MIN_MS, MAX_MS);
	return pace->period_ms;
}

static void a_settled_job_backs_off_and_a_new_phase_wakes_it(struct kunit *test)
{
	struct nh_pace pace;

	nh_pace_init(&pace);
	KUNIT_EXPECT_EQ(test, after(&pace, 100, 0, true), MIN_MS);
	KUNIT_EXPECT_EQ(test, after(&pace, 1, 0, false), 2 * MIN_MS);
	KUNIT_EXPECT_EQ(test, after(&pace, 10, PAGES / 1000, false), MAX_MS);
	KUNIT_EXPECT_FALSE(test, pace.working);
	KUNIT_EXPECT_EQ(test, after(&pace, 1, PAGES / 2, false), MIN_MS);
	KUNIT_EXPECT_TRUE(test, pace.working);
}

static void evidence_that_leads_nowhere_is_given_up(struct kunit *test)
{
	struct nh_pace pace;

	nh_pace_init(&pace);
	KUNIT_EXPECT_EQ(test, after(&pace, 20, PAGES / 16, false), MIN_MS);
	KUNIT_EXPECT_EQ(test, after(&pace, 20, PAGES / 16, false), MAX_MS);
	KUNIT_EXPECT_EQ(test, after(&pace, 1, PAGES, false), MIN_MS);
}

static void phases_that_come_and_go_wear_patience_out(struct kunit *test)
{
	struct nh_pace pace;

	nh_pace_init(&pace);
	for (int phase = 0; phase < 9; phase++) {
		after(&pace, 3, PAGES, false);
		after(&pace, 3, 0, false);
	}
	KUNIT_EXPECT_GT(test, after(&pace, 1, PAGES, false), MIN_MS);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_window_follows_what_it_shows),
	KUNIT_CASE(a_serial_phase_is_believed_only_when_it_lasts),
	KUNIT_CASE(a_silence_is_noticed_after_a_long_rest_or_a_weak_window),
	KUNIT_CASE(a_settled_job_backs_off_and_a_new_phase_wakes_it),
	KUNIT_CASE(evidence_that_leads_nowhere_is_given_up),
	KUNIT_CASE(phases_that_come_and_go_wear_patience_out),
	{}
};

static struct kunit_suite pace_suite = {
	.name = "numahome-pace",
	.test_cases = cases,
};

kunit_test_suite(pace_suite);
