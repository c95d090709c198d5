// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../scan/tally.c"

/* One node touches all of a remote region, which the kernel has refused to move for @result. */
static void expect_kind(struct kunit *test, enum nh_result result, enum nh_touch_kind kind)
{
	struct {
		struct nh_policy policy;
		struct nh_region region;
		struct nh_accessor accessor;
		struct nh_use use;
		struct nh_tally tally;
	} *scene = kunit_kzalloc(test, sizeof(*scene), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, scene);
	scene->accessor.in_window = true;
	scene->region.accessors = &scene->accessor;
	scene->region.moves.refusal[0] = result;
	nh_chunks_add(&scene->region.copies.immobile, 0);
	nh_pages_fill(&scene->accessor.touched);
	nh_pages_fill(&scene->use.known);

	nh_tally_use(&scene->tally, &scene->policy, &scene->region, &scene->accessor, &scene->use);
	KUNIT_EXPECT_EQ(test, scene->tally.kinds[kind].accesses,
			NH_REGION_PAGES * ACCESSES_IN_A_RUN);
}

static void what_other_processes_use_is_shared(struct kunit *test)
{
	expect_kind(test, NH_RESULT_CONTESTED, NH_TOUCH_SHARED);
}

static void what_they_only_map_is_private(struct kunit *test)
{
	expect_kind(test, NH_RESULT_MAPPED_BY_OTHERS, NH_TOUCH_PRIVATE);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(what_other_processes_use_is_shared),
	KUNIT_CASE(what_they_only_map_is_private),
	{}
};

static struct kunit_suite tally_suite = {
	.name = "numahome-tally",
	.test_cases = cases,
};

kunit_test_suite(tally_suite);
