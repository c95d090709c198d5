// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../policy/pace.c"
#include "../policy/watch.c"

#define PAGES	65536
#define MIN_MS	10
#define MAX_MS	2000

static int make_policy(struct kunit *test)
{
	struct nh_policy *policy = kunit_kzalloc(test, sizeof(*policy), GFP_KERNEL);

	if (!policy)
		return -ENOMEM;
	policy->now_ms = 1;
	policy->rules = (struct nh_rules) {
		.window_min_ms = 4,
		.window_max_ms = 1000,
		.period_min_ms = MIN_MS,
		.period_max_ms = MAX_MS,
	};
	nh_pace_init(policy);
	test->priv = policy;
	return 0;
}

static unsigned int next_window(struct kunit *test, unsigned int window_ms, u64 saturated,
				u64 wanted, u64 missed)
{
	struct nh_policy *policy = test->priv;

	policy->pace.window_ms = window_ms;
	nh_pace_begin_window(policy);
	policy->window.touched = PAGES;
	policy->window.saturated = saturated;
	policy->window.wanted = wanted;
	policy->window.missed = missed;
	nh_pace_end_window(policy, nh_nodes_only(0), true);
	return policy->pace.window_ms;
}

static void the_window_follows_what_it_shows(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, next_window(test, 32, PAGES, PAGES, 0), 16);
	KUNIT_EXPECT_EQ(test, next_window(test, 4, PAGES, PAGES, 0), 4);
	KUNIT_EXPECT_EQ(test, next_window(test, 32, 0, PAGES, PAGES / 2), 64);
	KUNIT_EXPECT_EQ(test, next_window(test, 800, 0, PAGES, PAGES / 2), 1000);
	KUNIT_EXPECT_EQ(test, next_window(test, 200, 0, PAGES, 0), 200);
	KUNIT_EXPECT_LT(test, next_window(test, 200, 0, 0, 0), 200);
	KUNIT_EXPECT_EQ(test, next_window(test, 31, 0, 0, 0), NH_USUAL_WINDOW_MS);
}

/* Is a window trusted in which node 1 is busy, and node 33 touches @pages? */
static bool trusted(struct kunit *test, u64 now_ms, u64 pages)
{
	struct nh_policy *policy = test->priv;

	policy->now_ms = now_ms;
	nh_pace_begin_window(policy);
	policy->window.by_node[1] = PAGES;
	policy->window.by_node[33] = pages;
	nh_pace_end_window(policy, nh_nodes_or(nh_nodes_only(1), nh_nodes_only(33)), true);
	return policy->window.trusted;
}

static void a_serial_phase_is_trusted_only_when_it_lasts(struct kunit *test)
{
	/* The clock passes 32 bits on the way. */
	const u64 start = U32_MAX - 100;

	KUNIT_EXPECT_TRUE(test, trusted(test, start - 50, 0));
	KUNIT_EXPECT_TRUE(test, trusted(test, start, PAGES));

	/* A thread that spins at a barrier still touches a few pages. */
	KUNIT_EXPECT_FALSE(test, trusted(test, start + 50, 5));
	KUNIT_EXPECT_FALSE(test, trusted(test, start + 1900, 5));
	KUNIT_EXPECT_TRUE(test, trusted(test, start + 2100, 5));
}

static void a_silence_is_noticed_after_a_long_rest_or_a_weak_window(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, trusted(test, 1, PAGES));
	KUNIT_EXPECT_FALSE(test, trusted(test, 60000, 0));
	KUNIT_EXPECT_TRUE(test, trusted(test, 60100, PAGES / 16));
	KUNIT_EXPECT_FALSE(test, trusted(test, 63000, 0));
}

static void a_node_that_the_only_worker_has_left_is_not_waited_for(struct kunit *test)
{
	struct nh_crew *crew = &((struct nh_policy *)test->priv)->crew;

	crew->busiest_nodes = nh_nodes_from_mask(BIT_ULL(1) | BIT_ULL(33));
	KUNIT_EXPECT_TRUE(test, trusted(test, 1, PAGES));
	KUNIT_EXPECT_FALSE(test, trusted(test, 100, 0));
	crew->busiest_nodes = nh_nodes_only(1);
	KUNIT_EXPECT_TRUE(test, trusted(test, 200, 0));

	/* This time another thread was at work there. */
	KUNIT_EXPECT_TRUE(test, trusted(test, 300, PAGES));
	crew->others_ms += 30;
	KUNIT_EXPECT_FALSE(test, trusted(test, 400, 0));
	KUNIT_EXPECT_FALSE(test, trusted(test, 500, 0));
}

static unsigned int after(struct nh_policy *policy, unsigned int passes, u64 pending, bool acted)
{
	while (passes--) {
		nh_pace_begin_pass(policy, 0);
		policy->pass.touched = PAGES;
		policy->pass.pending = pending;
		policy->pass.acted = acted ? PAGES : 0;
		nh_pace_end_pass(policy);
	}
	return policy->pace.period_ms;
}

static void a_settled_job_backs_off_and_a_new_phase_wakes_it(struct kunit *test)
{
	struct nh_policy *policy = test->priv;

	KUNIT_EXPECT_EQ(test, after(policy, 100, 0, true), MIN_MS);
	KUNIT_EXPECT_EQ(test, after(policy, 1, 0, false), 2 * MIN_MS);
	KUNIT_EXPECT_EQ(test, after(policy, 10, PAGES / 1000, false), MAX_MS);
	KUNIT_EXPECT_FALSE(test, policy->pace.working);
	KUNIT_EXPECT_EQ(test, after(policy, 1, PAGES / 2, false), MIN_MS);
	KUNIT_EXPECT_TRUE(test, policy->pace.working);
}

static void evidence_that_leads_nowhere_is_given_up(struct kunit *test)
{
	struct nh_policy *policy = test->priv;

	KUNIT_EXPECT_EQ(test, after(policy, 20, PAGES / 16, false), MIN_MS);
	KUNIT_EXPECT_EQ(test, after(policy, 20, PAGES / 16, false), MAX_MS);
	KUNIT_EXPECT_EQ(test, after(policy, 1, PAGES, false), MIN_MS);
}

static void phases_that_come_and_go_wear_patience_out(struct kunit *test)
{
	struct nh_policy *policy = test->priv;

	for (int phase = 0; phase < 9; phase++) {
		after(policy, 3, PAGES, false);
		after(policy, 3, 0, false);
	}
	KUNIT_EXPECT_GT(test, after(policy, 1, PAGES, false), MIN_MS);
}

static void heat_follows_the_rate_and_fits_its_range(struct kunit *test)
{
	KUNIT_EXPECT_GE(test, heat_of(200, 32), heat_of(50, 32) + 4);
	KUNIT_EXPECT_EQ(test, heat_of(100, 8), heat_of(100, 16) + 2);
	KUNIT_EXPECT_LT(test, heat_of(NH_REGION_PAGES, 1), NH_HEATS);
	KUNIT_EXPECT_EQ(test, heat_of(1, 60000), 0);
}

static unsigned int heat_when_seen_every(unsigned int windows, bool huge)
{
	struct contest burst = { .any = NH_REGION_PAGES, .most = NH_REGION_PAGES }, nothing = {};
	struct nh_region region = { .saturated = true };

	measure_heat(&region, burst, 32);
	region.huge = huge;
	for (int window = 1; window <= 2 * NH_HISTORY; window++)
		measure_heat(&region, window % windows ? nothing : burst, 32);
	return region.heat;
}

static void bursts_are_cooler_than_steady_use(struct kunit *test)
{
	for (int huge = 0; huge < 2; huge++) {
		unsigned int steady = heat_when_seen_every(1, huge);

		KUNIT_EXPECT_EQ(test, steady, heat_of(NH_REGION_PAGES, 32));
		KUNIT_EXPECT_EQ(test, heat_when_seen_every(2, huge), steady - 2);
		KUNIT_EXPECT_EQ(test, heat_when_seen_every(8, huge), steady - 6);
	}
}

static bool is_put_off(struct nh_policy *policy, u64 planned, u64 pending)
{
	bool put_off;

	nh_pace_begin_pass(policy, 0);
	policy->pass.touched = PAGES;
	policy->pass.misplaced = planned;
	policy->pass.planned = planned;
	policy->pass.pending = pending;
	put_off = !nh_pace_worth_moving(policy, true) && policy->pass.pending > pending;
	nh_pace_end_pass(policy);
	return put_off;
}

static void the_first_moves_wait_once_for_the_rest(struct kunit *test)
{
	struct nh_policy *policy = test->priv;

	policy->rules.hot_windows = 2;
	policy->now_ms = 1000;
	KUNIT_EXPECT_FALSE(test, is_put_off(policy, 0, PAGES / 4));
	policy->pace.finishing_until_ms = 500;
	KUNIT_EXPECT_TRUE(test, is_put_off(policy, PAGES / 4, PAGES / 2));
	KUNIT_EXPECT_EQ(test, policy->pace.period_ms, MIN_MS);
	KUNIT_EXPECT_EQ(test, policy->pace.refused_until_ms, 0);
	KUNIT_EXPECT_EQ(test, policy->pace.finishing_until_ms, 500);
	KUNIT_EXPECT_FALSE(test, is_put_off(policy, PAGES / 4, PAGES / 2));

	nh_pace_restart(policy);
	for (int pass = 0; pass < 3; pass++)
		KUNIT_EXPECT_FALSE(test, is_put_off(policy, PAGES / 4, PAGES / 2));
}

static void the_first_moves_do_not_wait_for_a_few_more(struct kunit *test)
{
	struct nh_policy *policy = test->priv;

	policy->rules.hot_windows = 1;
	KUNIT_EXPECT_FALSE(test, is_put_off(policy, PAGES / 2, PAGES / 16));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_window_follows_what_it_shows),
	KUNIT_CASE(a_serial_phase_is_trusted_only_when_it_lasts),
	KUNIT_CASE(a_silence_is_noticed_after_a_long_rest_or_a_weak_window),
	KUNIT_CASE(a_node_that_the_only_worker_has_left_is_not_waited_for),
	KUNIT_CASE(a_settled_job_backs_off_and_a_new_phase_wakes_it),
	KUNIT_CASE(evidence_that_leads_nowhere_is_given_up),
	KUNIT_CASE(phases_that_come_and_go_wear_patience_out),
	KUNIT_CASE(the_first_moves_wait_once_for_the_rest),
	KUNIT_CASE(the_first_moves_do_not_wait_for_a_few_more),
	KUNIT_CASE(bursts_are_cooler_than_steady_use),
	KUNIT_CASE(heat_follows_the_rate_and_fits_its_range),
	{}
};

static struct kunit_suite pace_suite = {
	.name = "numahome-pace",
	.init = make_policy,
	.test_cases = cases,
};

kunit_test_suite(pace_suite);
