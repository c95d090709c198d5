// SPDX-License-Identifier: GPL-2.0
/* Which masks threads may get, on a made-up machine of two nodes with four CPUs each. */
#include <sys/mman.h>

#include "tests/unit/groups.h"
#include "threads/seats.h"

#define ALL	0xff

static struct crew *crew;
static struct seats seats;

static struct cpus cpus_of(unsigned int bits)
{
	struct cpus cpus = {};

	for (int cpu = 0; cpu < 8; cpu++)
		if (bits >> cpu & 1)
			CPU_SET_S(cpu, sizeof(cpus), cpus.set);
	return cpus;
}

static int place_of(unsigned int bits)
{
	struct cpus cpus = cpus_of(bits);

	return places_find(&crew->places, &cpus);
}

static int set_up(void **state)
{
	static struct topology topology = { .cpu_nodes = 1 << 1 | 1 << 5 };

	(void)state;
	topology.cpus[1] = cpus_of(0x0f);
	topology.cpus[5] = cpus_of(0xf0);
	crew = crew_create(&topology);
	crew->places.threads_per_core = 1;
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	seats_free(&seats);
	seats = (struct seats){};
	return munmap(crew, sizeof(*crew));
}

static struct hand *add(int count, unsigned int bits)
{
	while (count--) {
		crew->hands[crew->count] = (struct hand){
			.tid = crew->count + 1, .own = place_of(bits), .given = place_of(bits),
			.cpu = __builtin_ctz(bits), .managed = true, .busy = true, .load = 1,
		};
		crew->count++;
	}
	return &crew->hands[crew->count - 1];
}

static void assert_seats(int thread, int first, int second)
{
	int kind;

	seats_free(&seats);
	seats_find(&seats, crew);
	kind = seats.seating.kind[thread];
	assert_int_equal(kind == FIXED ? 0 : seats.seating.seats[kind][0], first);
	assert_int_equal(kind == FIXED ? 0 : seats.seating.seats[kind][1], second);
}

static void pinned_threads_only_swap_their_masks(void **)
{
	int place[3];

	add(1, 0x01);
	add(1, 0x02);
	add(1, 0x40);
	assert_seats(0, 2, 1);
	assert_true(seats_assign(&seats, crew, (int[]){ 0, 1, 0 }, place));
	assert_memory_equal(place, ((int[]){ place_of(0x01), place_of(0x40), place_of(0x02) }),
			    sizeof(place));
	assert_false(seats_assign(&seats, crew, (int[]){ 0, 0, 0 }, place));
}

static void a_swap_needs_a_willing_thread_with_a_like_mask(void **)
{
	add(1, 0x01);
	add(1, 0x30);
	add(1, 0x40)->cpuset = 1;
	add(1, 0x40)->insists = true;
	add(1, 0x40)->real_time = true;
	add(1, 0x80)->managed = false;
	add(1, 0x80)->busy = false;
	assert_seats(0, 1, 0);
}

static void unpinned_threads_get_the_free_cpus_of_their_own_mask(void **)
{
	int place[4];

	add(2, 0x7e);
	add(1, 0x02);
	add(1, 0x80);
	assert_seats(0, 2, 3);
	assert_true(seats_assign(&seats, crew, (int[]){ 0, 1, 0, 1 }, place));
	assert_int_equal(place[0], place_of(0x0e));
	assert_int_equal(place[1], place_of(0x70));
}

static void a_cpu_that_another_job_keeps_busy_is_no_seat(void **)
{
	static const double idle[MAX_CPUS] = { [3] = 1, [4] = 0.2, [5] = 1, [6] = 1, [7] = 1 };

	add(1, ALL)->cpu = 4;
	crew_note_strangers(crew, idle, 0.25);
	assert_seats(0, 4, 4);
	crew_note_strangers(crew, idle, 10);
	assert_seats(0, 1, 4);
}

static void a_thread_that_wanders_is_no_stranger(void **)
{
	static const double idle[MAX_CPUS] = { 0, 1, 1, 1, 1, 1, 1, 1 };

	add(1, ALL)->cpu = 4;
	crew_note_strangers(crew, idle, 10);
	assert_seats(0, 4, 4);
}

static void a_core_gets_a_second_thread_only_when_all_must(void **)
{
	crew->places.threads_per_core = 2;
	add(4, ALL);
	assert_seats(0, 2, 2);
	add(2, ALL);
	assert_seats(0, 3, 3);
}

static void more_threads_than_cpus_are_kept_only_if_all_get_the_same(void **)
{
	add(9, ALL);
	assert_seats(0, 0, 0);
	add(7, ALL);
	assert_seats(0, 8, 8);
	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++)
		hand->load = 0.3;
	assert_seats(0, 0, 0);
}

static void a_mapping_that_leaves_a_cpu_idle_is_noticed(void **)
{
	struct hand *late;

	add(1, 0x01)->given = place_of(0x10);
	add(1, 0x10)->given = place_of(0x01);
	add(3, ALL);
	for (int i = 2; i < 5; i++)
		crew->hands[i].given = place_of(0x0f);
	assert_false(seats_are_crowded(crew));
	late = add(1, ALL);
	assert_false(seats_are_crowded(crew));
	late->given = place_of(0x0f);
	assert_true(seats_are_crowded(crew));
	late->busy = false;
	assert_false(seats_are_crowded(crew));
	crew->hands[0].given = crew->hands[0].own;
	assert_true(seats_are_crowded(crew));
}

static void a_kept_thread_must_not_wait_beside_an_idle_cpu(void **)
{
	static double idle[MAX_CPUS] = { [7] = 1 };
	struct hand *hand = add(1, 0x7f);

	hand->given = place_of(0x0f);
	hand->waiting = 0.5;
	assert_false(seats_starve(crew, idle));
	idle[6] = 1;
	assert_true(seats_starve(crew, idle));
	hand->waiting = 0.05;
	assert_false(seats_starve(crew, idle));
}

#define TEST(name)	cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int test_seats(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(pinned_threads_only_swap_their_masks),
		TEST(a_swap_needs_a_willing_thread_with_a_like_mask),
		TEST(unpinned_threads_get_the_free_cpus_of_their_own_mask),
		TEST(a_cpu_that_another_job_keeps_busy_is_no_seat),
		TEST(a_thread_that_wanders_is_no_stranger),
		TEST(a_core_gets_a_second_thread_only_when_all_must),
		TEST(more_threads_than_cpus_are_kept_only_if_all_get_the_same),
		TEST(a_mapping_that_leaves_a_cpu_idle_is_noticed),
		TEST(a_kept_thread_must_not_wait_beside_an_idle_cpu),
	};

	return cmocka_run_group_tests_name("seats", tests, NULL, NULL);
}
