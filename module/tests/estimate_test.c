// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../scan/estimate.c"

#define PASS_MS		1000
#define MEMORY_MS	(10 * PASS_MS)
#define PASSES		100

static struct nh_tally pass_with(u64 local_percent)
{
	return (struct nh_tally){ .kinds[NH_TOUCH_PRIVATE] = { 100, local_percent } };
}

/* A long phase, the moves that outdate it, and one more pass. All shares are percentages. */
static u32 share_after_moves(u64 before, u64 after)
{
	struct nh_tally tally = pass_with(before);
	struct nh_estimate estimate = {};

	for (int pass = 0; pass < PASSES; pass++)
		nh_estimate_add(&estimate, &tally, PASS_MS, MEMORY_MS);
	tally = pass_with(after);
	nh_estimate_fade_if_improved(&estimate, &tally, 1, 1);
	nh_estimate_add(&estimate, &tally, PASS_MS, MEMORY_MS);
	return DIV_ROUND_CLOSEST(100 * estimate.local, NH_WHOLE);
}

static void what_moves_have_mended_is_forgotten(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, share_after_moves(25, 95), 95);
}

static void a_good_phase_still_counts_after_moves_in_a_bad_one(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, share_after_moves(95, 55), 91);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(what_moves_have_mended_is_forgotten),
	KUNIT_CASE(a_good_phase_still_counts_after_moves_in_a_bad_one),
	{}
};

static struct kunit_suite estimate_suite = {
	.name = "numahome-estimate",
	.test_cases = cases,
};

kunit_test_suite(estimate_suite);
