// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../scan/tally.c"

struct scene {
	struct nh_policy policy;
	struct nh_region region;
	struct nh_accessor accessors[4];
	struct nh_use use;
	struct nh_tally tally;
};

/* So many nodes have touched all of a remote region. */
static struct scene *make_scene(struct kunit *test, int users)
{
	struct scene *scene = kunit_kzalloc(test, sizeof(*scene), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, scene);
	for (int node = 0; node < users; node++) {
		struct nh_accessor *accessor = &scene->accessors[node];

		*accessor = (struct nh_accessor) {
			.next = scene->region.accessors,
			.node = node,
			.active = true,
			.in_window = true,
		};
		nh_pages_fill(&accessor->touched);
		nh_nodes_add(&scene->region.rivals, node);
		scene->region.accessors = accessor;
	}
	nh_pages_fill(&scene->use.known);
	return scene;
}

static u64 tally_accesses(struct scene *scene)
{
	u64 accesses = 0;

	memset(&scene->tally, 0, sizeof(scene->tally));
	nh_for_each_accessor(accessor, &scene->region)
		nh_tally_use(&scene->tally, &scene->policy, &scene->region, accessor, &scene->use);
	nh_tally_end_region(&scene->tally, &scene->region);
	for (int kind = 0; kind < NH_NR_TOUCH_KINDS; kind++)
		accesses += scene->tally.kinds[kind].accesses;
	return accesses;
}

/* The kernel has refused to move the region for @result. */
static void expect_kind(struct kunit *test, enum nh_result result, enum nh_touch_kind kind)
{
	struct scene *scene = make_scene(test, 1);

	scene->region.moves.refusal[0] = result;
	nh_chunks_add(&scene->region.copies.immobile, 0);
	tally_accesses(scene);
	KUNIT_EXPECT_EQ(test, scene->tally.kinds[kind].accesses, ACCESSES_IN_A_SWEEP);
}

static void what_other_processes_use_is_shared(struct kunit *test)
{
	expect_kind(test, NH_RESULT_CONTESTED, NH_TOUCH_SHARED);
}

static void what_they_only_map_is_private(struct kunit *test)
{
	expect_kind(test, NH_RESULT_MAPPED_BY_OTHERS, NH_TOUCH_PRIVATE);
}

static void what_has_copies_is_weighed_apart(struct kunit *test)
{
	struct scene *scene = make_scene(test, 4);

	scene->region.copies.chunks = nh_all_chunks();
	tally_accesses(scene);
	KUNIT_EXPECT_EQ(test, scene->tally.kinds[NH_TOUCH_COPIED].accesses,
			4 * ACCESSES_IN_A_SWEEP);
}

static void look_up(struct nh_pages *touched, int count, u64 seed)
{
	struct rnd_state random;

	prandom_seed_state(&random, seed);
	nh_pages_clear(touched);
	while (count--) {
		u32 page = prandom_u32_state(&random) % NH_REGION_PAGES;

		touched->chunk[page / NH_CHUNK_PAGES] |= BIT(page % NH_CHUNK_PAGES);
	}
}

static void look_ups_are_counted_until_they_reach_nearly_every_page(struct kunit *test)
{
	struct scene *scene = make_scene(test, 1);

	for (int count = 16; count <= 3 * NH_REGION_PAGES; count += count / 4) {
		look_up(&scene->accessors[0].touched, count, count);
		KUNIT_EXPECT_GT(test, tally_accesses(scene), count / 2);
		KUNIT_EXPECT_LT(test, tally_accesses(scene), 2 * count);
	}
}

static void a_visit_counts_for_what_its_window_saw(struct kunit *test)
{
	struct scene *scene = make_scene(test, 1);
	struct nh_pages in_window;

	look_up(&in_window, 128, 1);
	scene->region.visit_windows = 1;
	scene->accessors[0].nr_touched = NH_REGION_PAGES;
	nh_tally_note_window(&scene->region, &scene->accessors[0], &in_window);
	KUNIT_EXPECT_GT(test, tally_accesses(scene), 64);
	KUNIT_EXPECT_LT(test, tally_accesses(scene), 256);
}

static void nodes_that_meet_in_a_huge_page_are_taken_to_divide_it(struct kunit *test)
{
	struct scene *scene = make_scene(test, 4);

	scene->region.huge = true;
	KUNIT_EXPECT_EQ(test, tally_accesses(scene), ACCESSES_IN_A_SWEEP);
}

/* The accessors' pages are those of a zoom. Returns the accesses of a window after its verdict. */
static u64 accesses_after_zoom(struct scene *scene)
{
	scene->region.huge = true;
	scene->region.state = NH_REGION_ZOOMED;
	tally_accesses(scene);
	scene->region.state = NH_REGION_OWNERLESS;
	nh_for_each_accessor(accessor, &scene->region)
		nh_pages_fill(&accessor->touched);
	return tally_accesses(scene);
}

static void a_huge_page_counts_for_the_part_that_a_zoom_saw_in_use(struct kunit *test)
{
	struct scene *scene = make_scene(test, 4);

	nh_for_each_accessor(accessor, &scene->region)
		accessor->touched = (struct nh_pages){ .chunk = { ~0UL } };
	KUNIT_EXPECT_EQ(test, accesses_after_zoom(scene), 4 * ACCESSES_IN_A_SWEEP / NH_CHUNKS);
}

static void a_table_in_a_huge_page_counts_for_more_than_a_zoom_saw(struct kunit *test)
{
	struct scene *scene = make_scene(test, 4);

	nh_for_each_accessor(accessor, &scene->region)
		look_up(&accessor->touched, NH_REGION_PAGES / 2, accessor->node);
	KUNIT_EXPECT_EQ(test, accesses_after_zoom(scene), 4 * ACCESSES_IN_A_TABLE);
}

static void so_it_does_if_the_zoom_saw_it_on_a_visit(struct kunit *test)
{
	struct scene *scene = make_scene(test, 4);
	struct nh_pages in_window;

	scene->region.visit_windows = 1;
	nh_for_each_accessor(accessor, &scene->region) {
		look_up(&in_window, NH_REGION_PAGES / 2, accessor->node);
		accessor->nr_touched = NH_REGION_PAGES;
		nh_tally_note_window(&scene->region, accessor, &in_window);
	}
	KUNIT_EXPECT_EQ(test, accesses_after_zoom(scene), 4 * ACCESSES_IN_A_TABLE);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(what_other_processes_use_is_shared),
	KUNIT_CASE(what_they_only_map_is_private),
	KUNIT_CASE(what_has_copies_is_weighed_apart),
	KUNIT_CASE(look_ups_are_counted_until_they_reach_nearly_every_page),
	KUNIT_CASE(a_visit_counts_for_what_its_window_saw),
	KUNIT_CASE(nodes_that_meet_in_a_huge_page_are_taken_to_divide_it),
	KUNIT_CASE(a_huge_page_counts_for_the_part_that_a_zoom_saw_in_use),
	KUNIT_CASE(a_table_in_a_huge_page_counts_for_more_than_a_zoom_saw),
	KUNIT_CASE(so_it_does_if_the_zoom_saw_it_on_a_visit),
	{}
};

static struct kunit_suite tally_suite = {
	.name = "numahome-tally",
	.test_cases = cases,
};

kunit_test_suite(tally_suite);
