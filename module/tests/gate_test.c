// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/workqueue.h>

#include "../mmu/gate.c"

/* A test that waits this long has waited for the wrong thing. */
#define LONG_MS		20000
#define SHORT_MS	20

struct fixture {
	struct nh_gate gate;
	struct delayed_work work;
	char keys[NH_GATE_SLOTS + 1];
	unsigned long limit;
};

static int make_gate(struct kunit *test)
{
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	if (!fixture)
		return -ENOMEM;
	nh_gate_init(&fixture->gate);
	fixture->limit = jiffies + msecs_to_jiffies(LONG_MS);
	test->priv = fixture;
	return 0;
}

static bool waits_in_vain(struct fixture *fixture, unsigned long addr)
{
	return !nh_gate_wait(&fixture->gate, addr, fixture->limit) &&
	       time_before(jiffies, fixture->limit);
}

static void do_later(struct fixture *fixture, work_func_t function)
{
	INIT_DELAYED_WORK(&fixture->work, function);
	schedule_delayed_work(&fixture->work, msecs_to_jiffies(4 * SHORT_MS));
}

static void close_all(struct work_struct *work)
{
	struct fixture *fixture = container_of(work, struct fixture, work.work);

	while (fixture->gate.nr_open)
		nh_gate_close(&fixture->gate, &fixture->keys[fixture->gate.nr_open - 1]);
}

static void abandon(struct work_struct *work)
{
	nh_gate_abandon(&container_of(work, struct fixture, work.work)->gate);
}

static void a_long_invalidation_is_waited_for_once(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	nh_gate_open(&fixture->gate, &fixture->keys[0], 100, 200, SHORT_MS);
	nh_gate_open(&fixture->gate, &fixture->keys[1], 200, 300, LONG_MS);
	KUNIT_EXPECT_TRUE(test, waits_in_vain(fixture, 199));
	KUNIT_EXPECT_EQ(test, patience_left(&fixture->gate, 199), 0);
	KUNIT_EXPECT_TRUE(test, nh_gate_wait(&fixture->gate, 99, fixture->limit));
}

static void a_batch_of_moves_outlasts_the_ranges_inside_it(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	nh_gate_open(&fixture->gate, &fixture->keys[0], 0, 512, LONG_MS);
	nh_gate_open(&fixture->gate, &fixture->keys[1], 7, 8, SHORT_MS);
	do_later(fixture, close_all);
	KUNIT_EXPECT_TRUE(test, nh_gate_wait(&fixture->gate, 7, fixture->limit));
	flush_delayed_work(&fixture->work);
}

static void a_range_without_a_slot_holds_fills_off_too(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	for (int i = 0; i <= NH_GATE_SLOTS; i++)
		nh_gate_open(&fixture->gate, &fixture->keys[i], i, i + 1, SHORT_MS);
	KUNIT_EXPECT_TRUE(test, waits_in_vain(fixture, NH_GATE_SLOTS));
	nh_gate_close(&fixture->gate, &fixture->keys[NH_GATE_SLOTS]);
	KUNIT_EXPECT_TRUE(test, nh_gate_wait(&fixture->gate, NH_GATE_SLOTS, fixture->limit));
}

static struct nh_range clear_around(struct fixture *fixture, unsigned long addr)
{
	struct nh_range range = { 0, ULONG_MAX };

	guard(irqsave)();
	return nh_gate_clip(&fixture->gate, addr, &range, true) ? range : (struct nh_range){};
}

static void a_batch_holds_up_only_its_own_pages(struct kunit *test)
{
	const unsigned long start = NH_REGION_SIZE;
	struct fixture *fixture = test->priv;
	struct nh_pages pages = {};

	nh_pages_add(&pages, 3);
	nh_pages_add(&pages, 200);
	nh_gate_open_pages(&fixture->gate, start, &pages, SHORT_MS);
	for (unsigned long page = 0; page < NH_REGION_PAGES; page++) {
		struct nh_range found = clear_around(fixture, start + page * PAGE_SIZE + 8);
		struct nh_range expected = {};

		if (page < 3)
			expected = (struct nh_range){ 0, start + 3 * PAGE_SIZE };
		else if (page > 3 && page < 200)
			expected = (struct nh_range){ start + 4 * PAGE_SIZE,
						      start + 200 * PAGE_SIZE };
		else if (page > 200)
			expected = (struct nh_range){ start + 201 * PAGE_SIZE, ULONG_MAX };
		KUNIT_ASSERT_EQ(test, found.start, expected.start);
		KUNIT_ASSERT_EQ(test, found.end, expected.end);
	}
	KUNIT_EXPECT_TRUE(test, waits_in_vain(fixture, start + 3 * PAGE_SIZE));
	KUNIT_EXPECT_FALSE(test, nh_gate_is_clear(&fixture->gate, start, start + NH_REGION_SIZE));
	nh_gate_close(&fixture->gate, &pages);
	KUNIT_EXPECT_TRUE(test, nh_gate_is_clear(&fixture->gate, start, start + NH_REGION_SIZE));
}

static void a_range_between_the_pages_of_a_batch_wakes_its_waiters(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	struct nh_pages pages = { { 1 } };

	nh_gate_open_pages(&fixture->gate, 0, &pages, LONG_MS);
	nh_gate_open(&fixture->gate, &fixture->keys[0], PAGE_SIZE, 2 * PAGE_SIZE, LONG_MS);
	KUNIT_EXPECT_TRUE(test, remove_range(&fixture->gate, &fixture->keys[0]));
}

static void a_detach_ends_the_wait(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	nh_gate_open(&fixture->gate, &fixture->keys[0], 0, 512, LONG_MS);
	do_later(fixture, abandon);
	KUNIT_EXPECT_TRUE(test, waits_in_vain(fixture, 7));
	flush_delayed_work(&fixture->work);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_long_invalidation_is_waited_for_once),
	KUNIT_CASE(a_batch_of_moves_outlasts_the_ranges_inside_it),
	KUNIT_CASE(a_range_without_a_slot_holds_fills_off_too),
	KUNIT_CASE(a_batch_holds_up_only_its_own_pages),
	KUNIT_CASE(a_range_between_the_pages_of_a_batch_wakes_its_waiters),
	KUNIT_CASE(a_detach_ends_the_wait),
	{}
};

static struct kunit_suite gate_suite = {
	.name = "numahome-gate",
	.init = make_gate,
	.test_cases = cases,
};

kunit_test_suite(gate_suite);
