// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>

/* Built in, so that the tests run on any kernel and the module exports nothing. */
#include "../policy.c"

#define NR_USERS	4
#define TRIALS		40

/* Node IDs with gaps: nothing may be indexed by position. */
static const u8 ids[NR_USERS] = { 0, 3, 27, 63 };
static const struct nh_rules rules = { .hot_windows = 2, .owner_lead_percent = 40 };

struct region {
	struct nh_history histories[NR_USERS];
	struct nh_evidence evidence;
	struct nh_judgement judgement;
	struct rnd_state random;
};

/* The chance, in percent, that @user touches @page in one window. */
typedef unsigned int (*pattern_fn)(unsigned int user, unsigned int page);

static int make_region(struct kunit *test)
{
	struct region *region = kunit_kzalloc(test, sizeof(*region), GFP_KERNEL);

	if (!region)
		return -ENOMEM;
	region->evidence.nr_users = NR_USERS;
	for (int user = 0; user < NR_USERS; user++) {
		region->evidence.nodes[user] = ids[user];
		region->evidence.page_histories[user] = &region->histories[user];
	}
	prandom_seed_state(&region->random, 1);
	test->priv = region;
	return 0;
}

static void watch(struct region *region, pattern_fn pattern, unsigned int windows)
{
	region->evidence.nr_windows += windows;
	while (windows--) {
		unsigned long touched[NR_USERS][NH_CHUNKS] = {}, any[NH_CHUNKS] = {};

		for (int user = 0; user < NR_USERS; user++) {
			for (int page = 0; page < NH_REGION_PAGES; page++) {
				if (prandom_u32_state(&region->random) % 100 < pattern(user, page))
					__set_bit(page, touched[user]);
			}
			bitmap_or(any, any, touched[user], NH_REGION_PAGES);
		}
		for (int user = 0; user < NR_USERS; user++)
			nh_policy_record(&region->histories[user], touched[user], any);
	}
	nh_policy_judge(&region->evidence, &rules, &region->judgement);
}

static int verdict_on(const struct region *region, unsigned int page)
{
	const struct nh_judgement *judgement = &region->judgement;

	for (int i = 0; i < judgement->nr_owners; i++) {
		if (test_bit(page, judgement->owners[i].pages))
			return judgement->owners[i].node;
	}
	if (test_bit(page, judgement->shared))
		return NH_SHARED;
	return test_bit(page, judgement->seen) ? NH_UNSURE : NH_UNSEEN;
}

static unsigned int count(const struct region *region, int verdict)
{
	unsigned int pages = 0;

	for (int page = 0; page < NH_REGION_PAGES; page++)
		pages += verdict_on(region, page) == verdict;
	return pages;
}

static int whole(const struct region *region)
{
	u64 sharers;

	return nh_policy_sum_up(&region->judgement, &sharers);
}

static unsigned int nobody(unsigned int user, unsigned int page)
{
	return 0;
}

static unsigned int third_alone(unsigned int user, unsigned int page)
{
	return user == 2 ? 100 : 0;
}

static unsigned int last_alone(unsigned int user, unsigned int page)
{
	return user == 3 ? 100 : 0;
}

static unsigned int skewed(unsigned int user, unsigned int page)
{
	return user == 2 ? 100 : 30;
}

static unsigned int busy_with_a_favourite(unsigned int user, unsigned int page)
{
	return user == 2 ? 100 : 70;
}

static unsigned int page_by_page(unsigned int user, unsigned int page)
{
	return page % NR_USERS == user ? 100 : 0;
}

static unsigned int page_by_page_with_visitors(unsigned int user, unsigned int page)
{
	return page_by_page(user, page) ?: 20;
}

static unsigned int few_strays(unsigned int user, unsigned int page)
{
	return user == (page < 16 ? 1 : 2) ? 100 : 0;
}

static unsigned int most_by_one(unsigned int user, unsigned int page)
{
	return user == 2 && page >= 100 ? 100 : 0;
}

static unsigned int the_rest_by_another(unsigned int user, unsigned int page)
{
	return user == 1 && page < 100 ? 100 : 0;
}

static unsigned int all_often(unsigned int user, unsigned int page)
{
	return 60;
}

static unsigned int all_rarely(unsigned int user, unsigned int page)
{
	return 10;
}

static unsigned int two_often(unsigned int user, unsigned int page)
{
	return user % 2 ? 70 : 0;
}

static void cold_pages_get_no_verdict(struct kunit *test)
{
	watch(test->priv, nobody, NH_HISTORY);
	KUNIT_EXPECT_EQ(test, count(test->priv, NH_UNSEEN), NH_REGION_PAGES);
	KUNIT_EXPECT_EQ(test, whole(test->priv), NH_UNSURE);
}

static void one_window_is_no_evidence(struct kunit *test)
{
	watch(test->priv, third_alone, 1);
	KUNIT_EXPECT_EQ(test, count(test->priv, NH_UNSURE), NH_REGION_PAGES);
	watch(test->priv, third_alone, 1);
	KUNIT_EXPECT_EQ(test, count(test->priv, 27), NH_REGION_PAGES);
}

static void a_page_that_has_moved_needs_more(struct kunit *test)
{
	struct region *region = test->priv;

	memset(region->evidence.past.moves, 2, NH_CHUNKS);
	watch(region, third_alone, 3);
	KUNIT_EXPECT_EQ(test, nh_policy_owned_pages(&region->judgement), 0);
	watch(region, third_alone, 1);
	KUNIT_EXPECT_EQ(test, count(region, 27), NH_REGION_PAGES);

	KUNIT_EXPECT_EQ(test, nh_policy_persistence_ms(1), 0);
	KUNIT_EXPECT_EQ(test, nh_policy_persistence_ms(2), 1000);
	KUNIT_EXPECT_EQ(test, nh_policy_persistence_ms(4), 4000);
}

static void a_change_of_owner_never_looks_shared(struct kunit *test)
{
	struct region *region = test->priv;

	memset(region->evidence.past.moves, 1, NH_CHUNKS);
	watch(region, third_alone, NH_HISTORY);
	for (int window = 0; window < NH_HISTORY; window++) {
		watch(region, last_alone, 1);
		KUNIT_EXPECT_EQ(test, count(region, NH_SHARED), 0);
	}
	KUNIT_EXPECT_EQ(test, count(region, 63), NH_REGION_PAGES);
}

static void a_skewed_huge_page_goes_whole_to_its_main_user(struct kunit *test)
{
	struct region *region = test->priv;

	for (int trial = 0; trial < TRIALS; trial++) {
		memset(region->histories, 0, sizeof(region->histories));
		watch(region, skewed, 4);
		KUNIT_ASSERT_EQ(test, whole(region), 27);
	}
}

static void half_a_lead_is_not_shared(struct kunit *test)
{
	watch(test->priv, busy_with_a_favourite, NH_HISTORY);
	KUNIT_EXPECT_EQ(test, count(test->priv, NH_SHARED), 0);
}

static void interleaved_owners_split_a_huge_page(struct kunit *test)
{
	struct region *region = test->priv;

	watch(region, page_by_page, 2);
	for (int page = 0; page < NH_REGION_PAGES; page++)
		KUNIT_ASSERT_EQ(test, verdict_on(region, page), ids[page % NR_USERS]);
	KUNIT_EXPECT_EQ(test, whole(region), NH_SPLIT);
}

static void visitors_do_not_hide_interleaved_owners(struct kunit *test)
{
	struct region *region = test->priv;

	watch(region, page_by_page_with_visitors, 4);
	for (int user = 0; user < NR_USERS; user++)
		KUNIT_EXPECT_GE(test, count(region, ids[user]), NH_REGION_PAGES / NR_USERS - 4);
	KUNIT_EXPECT_EQ(test, whole(region), NH_SPLIT);
}

static void a_few_strays_split_nothing(struct kunit *test)
{
	watch(test->priv, few_strays, NH_HISTORY);
	KUNIT_EXPECT_EQ(test, count(test->priv, 3), 16);
	KUNIT_EXPECT_EQ(test, whole(test->priv), 27);
}

static void a_huge_page_waits_for_its_slower_user(struct kunit *test)
{
	watch(test->priv, most_by_one, 4);
	KUNIT_EXPECT_EQ(test, whole(test->priv), NH_UNSURE);
	watch(test->priv, the_rest_by_another, 1);
	KUNIT_EXPECT_EQ(test, whole(test->priv), NH_UNSURE);
	watch(test->priv, the_rest_by_another, 1);
	KUNIT_EXPECT_EQ(test, whole(test->priv), NH_SPLIT);
}

static void an_unused_part_holds_a_huge_page_back_only_for_a_while(struct kunit *test)
{
	watch(test->priv, most_by_one, MATURE_WINDOWS);
	KUNIT_EXPECT_EQ(test, whole(test->priv), 27);
}

static void expect_shared(struct kunit *test, pattern_fn pattern, u64 users)
{
	struct region *region = test->priv;
	unsigned int owned = 0;
	u64 sharers;

	for (int window = 0; window < TRIALS; window++) {
		watch(region, pattern, 1);
		owned += nh_policy_owned_pages(&region->judgement);
		KUNIT_ASSERT_LT(test, whole(region), 0);
		KUNIT_ASSERT_NE(test, whole(region), NH_SPLIT);
	}
	KUNIT_EXPECT_LT(test, owned, TRIALS * NH_REGION_PAGES / 100);
	KUNIT_EXPECT_EQ(test, nh_policy_sum_up(&region->judgement, &sharers), NH_SHARED);
	KUNIT_EXPECT_EQ(test, sharers, users);
}

static void dense_random_traffic_has_no_owner(struct kunit *test)
{
	expect_shared(test, all_often, BIT_ULL(0) | BIT_ULL(3) | BIT_ULL(27) | BIT_ULL(63));
}

static void sparse_random_traffic_has_no_owner(struct kunit *test)
{
	expect_shared(test, all_rarely, BIT_ULL(0) | BIT_ULL(3) | BIT_ULL(27) | BIT_ULL(63));
}

static void only_users_are_sharers(struct kunit *test)
{
	expect_shared(test, two_often, BIT_ULL(3) | BIT_ULL(63));
}

static bool contested(struct region *region, u8 first, u8 second)
{
	region->evidence.region_histories[0] = first;
	region->evidence.region_histories[1] = second;
	return nh_policy_contested(&region->evidence, 2);
}

static void a_handover_is_no_contest(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, contested(test->priv, 0xff, 0x00));
	KUNIT_EXPECT_FALSE(test, contested(test->priv, 0xfc, 0x03));
	KUNIT_EXPECT_FALSE(test, contested(test->priv, 0x0e, 0x03));
	KUNIT_EXPECT_TRUE(test, contested(test->priv, 0x03, 0x03));
	KUNIT_EXPECT_TRUE(test, contested(test->priv, 0x0a, 0x05));
}

/* Nodes 0 and 3 share a socket, as do 27 and 63. */
static int two_sockets(int from, int to)
{
	if (from == to)
		return 10;
	return (from < 27) == (to < 27) ? 16 : 32;
}

static void pages_go_to_the_nearest_allowed_memory(struct kunit *test)
{
	const u64 all = BIT_ULL(0) | BIT_ULL(3) | BIT_ULL(27) | BIT_ULL(63);

	KUNIT_EXPECT_EQ(test, nh_policy_nearest(two_sockets, 63, all), 63);
	KUNIT_EXPECT_EQ(test, nh_policy_nearest(two_sockets, 63, all & ~BIT_ULL(63)), 27);
	KUNIT_EXPECT_EQ(test, nh_policy_nearest(two_sockets, 63, 0), NUMA_NO_NODE);

	KUNIT_EXPECT_EQ(test, nh_policy_farther(two_sockets, 63, 63, all), all & ~BIT_ULL(63));
	KUNIT_EXPECT_EQ(test, nh_policy_farther(two_sockets, 63, 27, all), BIT_ULL(0) | BIT_ULL(3));
	/* Node 3 is no worse than node 0, so nothing moves between them. */
	KUNIT_EXPECT_EQ(test, nh_policy_farther(two_sockets, 63, 0, all), 0);
}

static void spreading_relieves_one_node_and_then_stops(struct kunit *test)
{
	const u64 users = BIT_ULL(0) | BIT_ULL(3) | BIT_ULL(27) | BIT_ULL(63);
	u64 load[NUMAHOME_MAX_NODES] = { 1000 };
	unsigned int moves = 0;

	for (int slot = 0; slot < 1000; slot++) {
		int target = nh_policy_spread(users, 0, slot, load, 1);

		if (target != NUMA_NO_NODE) {
			load[0]--;
			load[target]++;
			moves++;
		}
	}
	KUNIT_EXPECT_LE(test, moves, 750);
	nh_for_each_node(home, users) {
		KUNIT_EXPECT_LE(test, load[home], 300);
		for (int slot = 0; slot < NR_USERS; slot++)
			KUNIT_EXPECT_EQ(test, nh_policy_spread(users, home, slot, load, 1),
					NUMA_NO_NODE);
	}
	KUNIT_EXPECT_EQ(test, nh_policy_spread(BIT_ULL(3) | BIT_ULL(27), 0, 1, load, 1), 27);
}

static void heat_follows_the_rate_and_fits_its_range(struct kunit *test)
{
	KUNIT_EXPECT_GE(test, nh_policy_heat(200, 32), nh_policy_heat(50, 32) + 4);
	KUNIT_EXPECT_EQ(test, nh_policy_heat(100, 8), nh_policy_heat(100, 16) + 2);
	KUNIT_EXPECT_LT(test, nh_policy_heat(NH_REGION_PAGES, 1), 64);
	KUNIT_EXPECT_EQ(test, nh_policy_heat(1, 60000), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(cold_pages_get_no_verdict),
	KUNIT_CASE(one_window_is_no_evidence),
	KUNIT_CASE(a_page_that_has_moved_needs_more),
	KUNIT_CASE(a_change_of_owner_never_looks_shared),
	KUNIT_CASE(a_skewed_huge_page_goes_whole_to_its_main_user),
	KUNIT_CASE(half_a_lead_is_not_shared),
	KUNIT_CASE(interleaved_owners_split_a_huge_page),
	KUNIT_CASE(visitors_do_not_hide_interleaved_owners),
	KUNIT_CASE(a_few_strays_split_nothing),
	KUNIT_CASE(a_huge_page_waits_for_its_slower_user),
	KUNIT_CASE(an_unused_part_holds_a_huge_page_back_only_for_a_while),
	KUNIT_CASE(dense_random_traffic_has_no_owner),
	KUNIT_CASE(sparse_random_traffic_has_no_owner),
	KUNIT_CASE(only_users_are_sharers),
	KUNIT_CASE(a_handover_is_no_contest),
	KUNIT_CASE(pages_go_to_the_nearest_allowed_memory),
	KUNIT_CASE(spreading_relieves_one_node_and_then_stops),
	KUNIT_CASE(heat_follows_the_rate_and_fits_its_range),
	{}
};

static struct kunit_suite policy_suite = {
	.name = "numahome-policy",
	.init = make_region,
	.test_cases = cases,
};

kunit_test_suite(policy_suite);

MODULE_DESCRIPTION("KUnit tests for numahome");
MODULE_LICENSE("GPL");
