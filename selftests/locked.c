// SPDX-License-Identifier: GPL-2.0
/* mlock() promises that an access neither traps again and again, nor sleeps. */
#include "lib/harness.h"
#include "lib/trace.h"

#define BYTES		(8 * HUGE_PAGE)
#define SWITCHES	"sched/sched_switch"
/* How often the reader must have run into an open invalidation. */
#define MEETINGS	10

FIXTURE(memory) {};

FIXTURE_SETUP(memory)
{
	NEED_NUMA("replicas");
	scan_eagerly();
}

FIXTURE_TEARDOWN(memory) {}

static bool is_pruned(const char *start)
{
	struct numahome_region region;
	struct numahome_regions request = {
		.count = 1, .start = (uintptr_t)start, .regions = (uintptr_t)&region,
	};

	if (try_ioctl(NUMAHOME_IOC_REGIONS, &request))
		die("cannot list the regions");
	return !request.count || region.start >= (uintptr_t)start + BYTES;
}

static long traps_in_reading(int counter, const char *start)
{
	long before;

	/* The code that counts may have been pruned too. */
	count_so_far(counter);
	read_pages(&before, sizeof(before));
	before = count_so_far(counter);
	read_pages(start, BYTES);
	return count_so_far(counter) - before;
}

TEST_F(memory, keeps_its_tables_while_locked)
{
	char *early = map_filled(BYTES, SMALL_PAGES, nodes[0]);
	char *late = map_filled(BYTES, SMALL_PAGES, nodes[0]);
	char *huge = map_filled(BYTES, have_huge_pages() ? HUGE_PAGES : SMALL_PAGES, nodes[0]);
	char *unlocked_again = map_filled(BYTES, SMALL_PAGES, nodes[0]);
	char *never_locked = map_filled(BYTES, SMALL_PAGES, nodes[0]);
	void *all[] = { early, late, huge, unlocked_again, never_locked };
	int counter;

	NEED(can_count_traps(), "needs the page fault tracepoint");
	counter = count_traps();
	MUST(mlock(early, BYTES));
	MUST(mlock2(huge, BYTES, MLOCK_ONFAULT));
	MUST(mlock(unlocked_again, BYTES));
	opt_in(0);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		read_pages(all[i], BYTES);
	wait_passes(0, 3);
	MUST(mlock(late, BYTES));
	MUST(munlock(unlocked_again, BYTES));

	ASSERT_TRUE(EVENTUALLY(is_pruned(never_locked) && is_pruned(unlocked_again)));
	wait_passes(0, 3);
	set_tunable("run", 0);
	EXPECT_EQ(0, traps_in_reading(counter, early));
	EXPECT_EQ(0, traps_in_reading(counter, late));
	EXPECT_EQ(0, traps_in_reading(counter, huge));
	EXPECT_GE(traps_in_reading(counter, never_locked), (long)(BYTES / HUGE_PAGE));
}

static pid_t reader;

static void read_area(struct worker *worker)
{
	if (!worker->rounds)
		WRITE_ONCE(reader, gettid());
	read_pages(worker->arg, BYTES);
}

/* Real faults sleep too, managed or not, so it takes the stack to tell. */
static long sleeps_in_misses(void)
{
	return count_records("=> numahome_miss");
}

/* Clearing soft-dirty bits keeps all addresses under one invalidation, and unmaps nothing. */
static void invalidate_everything(void)
{
	write_text("/proc/self/clear_refs", "4");
}

/* A miss that meets an invalidation either sleeps or falls back. */
static long invalidate_and_count_meetings(void)
{
	invalidate_everything();
	return sleeps_in_misses() + COUNTER(FALLBACKS);
}

static long sleeps_under_invalidations(struct team *team)
{
	long goal;

	team_wait_rounds(team, 1);
	forget_records();
	goal = COUNTER(FALLBACKS) + MEETINGS;
	if (!EVENTUALLY(invalidate_and_count_meetings() >= goal))
		die("the reader has met too few invalidations");
	return sleeps_in_misses();
}

TEST_F(memory, is_read_without_waiting_for_an_invalidation_while_locked)
{
	char *area = map_filled(BYTES, SMALL_PAGES, nodes[0]);
	struct team *team;

	NEED(have_tracepoint(SWITCHES), "needs the scheduler's tracepoints");
	nr_nodes = 1;
	team = team_start(read_area, area);
	pin_to_node(nodes[1]);
	team_wait_rounds(team, 1);
	record_event_with_stacks(SWITCHES, text("prev_pid == %d && prev_state & 0xff", reader));
	opt_in(NUMAHOME_OBSERVE);
	EXPECT_GT(sleeps_under_invalidations(team), 0);
	/* The reader's code and stack too. */
	MUST(mlockall(MCL_CURRENT));
	EXPECT_EQ(0, sleeps_under_invalidations(team));
	team_stop(team);
}

TEST_HARNESS_MAIN
