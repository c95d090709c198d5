// SPDX-License-Identifier: GPL-2.0
/* Unpinned threads keep to their nodes, and real load still moves them. */
#include <numa.h>
#include <sched.h>

#include "lib/harness.h"

#define ARRAY_BYTES	(128 * MIB)
#define PHASES		3
#define PHASE_MS	1500
#define HOG_TRIALS	7
#define ERRANDS		3
#define NAPS_TO_RETURN	200
#define BIRTHS		15

static long hops;
static int whereabouts[NUMAHOME_MAX_NODES];

FIXTURE(unpinned) {};

FIXTURE_SETUP(unpinned)
{
	NEED_NUMA("replicas");
	opt_in(0);
}

FIXTURE_TEARDOWN(unpinned) {}

static bool released;

/* Until all threads have reached their nodes, the load is uneven in earnest. */
static void count_hops(struct worker *worker)
{
	static __thread bool unpinned;
	int node = current_node();

	if (!unpinned && READ_ONCE(released)) {
		MUST(numa_run_on_node(-1));
		unpinned = true;
	}
	if (node != worker->node)
		__atomic_fetch_add(&hops, 1, __ATOMIC_RELAXED);
	worker->node = node;
}

static void work_and_count_hops(struct worker *worker)
{
	count_hops(worker);
	write_own_part(worker);
}

/* Each node has two threads, so that the balancer always finds one that is queued. */
static void expect_threads_to_stay(struct __test_metadata *_metadata, work_fn *second_work)
{
	struct parts parts = parts_on_first_node(ARRAY_BYTES, SMALL_PAGES);
	size_t misplaced = parts.bytes - parts.part_bytes;
	struct team *teams[] = {
		team_start(work_and_count_hops, &parts), team_start(second_work, &parts),
	};

	for (size_t i = 0; i < ARRAY_SIZE(teams); i++)
		team_wait_rounds(teams[i], 0);
	WRITE_ONCE(released, true);
	for (int phase = 0; phase < PHASES; phase++) {
		nap_ms(PHASE_MS);
		WRITE_ONCE(parts.shift, parts.shift + 1);
	}
	while (COUNTER(MOVED_BYTES) < misplaced * 2 / 3)
		nap_ms(PHASE_MS);
	note("%ld changes of node, %llu MiB moved", READ_ONCE(hops), COUNTER(MOVED_BYTES) / MIB);
	/* Whenever it wakes, this thread is real load: one thread may leave, and one return. */
	EXPECT_LE(READ_ONCE(hops), 2 * (PHASES + 1));
	for (size_t i = 0; i < ARRAY_SIZE(teams); i++)
		team_stop(teams[i]);
}

/* The kthreads' load must push no thread away. */
TEST_F(unpinned, threads_stay_on_their_nodes_while_pages_move)
{
	expect_threads_to_stay(_metadata, count_hops);
}

/* Nor must a CPU pull one because all of its own threads wait for a batch of moves. */
TEST_F(unpinned, threads_stay_on_their_nodes_while_others_wait_for_a_move)
{
	expect_threads_to_stay(_metadata, work_and_count_hops);
}

TEST_F(unpinned, threads_stay_on_their_nodes_at_the_default_settings)
{
	opt_out();
	set_tunable("always_watch", 0);
	opt_in(0);
	expect_threads_to_stay(_metadata, work_and_count_hops);
}

static void spin_from_the_first_cpu(struct worker *worker)
{
	if (!worker->rounds) {
		cpu_set_t first = {};

		CPU_SET(*(int *)worker->arg, &first);
		MUST(sched_setaffinity(0, sizeof(first), &first));
		MUST(numa_run_on_node(-1));
	}
	WRITE_ONCE(whereabouts[worker->index], sched_getcpu() + 1);
}

static bool each_has_its_own_cpu(void)
{
	for (int i = 0; i < nr_nodes; i++)
		for (int j = 0; j < nr_nodes; j++)
			if (!READ_ONCE(whereabouts[i]) ||
			    (i != j && READ_ONCE(whereabouts[i]) == READ_ONCE(whereabouts[j])))
				return false;
	return true;
}

TEST_F(unpinned, threads_that_start_on_one_cpu_spread_out)
{
	int cpu = sched_getcpu();
	struct team *team = team_start(spin_from_the_first_cpu, &cpu);

	EXPECT_TRUE(EVENTUALLY(each_has_its_own_cpu()));
	team_stop(team);
}

static int hogged_cpu = -1;
static int escaped;

/* Notes whether its first turn after the hog's arrival is on another CPU. */
static void spin_and_watch_for_the_hog(struct worker *worker)
{
	int hogged = READ_ONCE(hogged_cpu), cpu = sched_getcpu();

	if (!worker->rounds)
		MUST(numa_run_on_node(-1));
	if (worker->index)
		return nap_ms(10);
	WRITE_ONCE(whereabouts[0], cpu);
	if (hogged >= 0 && !READ_ONCE(escaped))
		WRITE_ONCE(escaped, cpu == hogged ? -1 : 1);
}

static bool escapes_from_a_hog(void)
{
	struct sched_param priority = { .sched_priority = 1 }, none = {};
	struct team *team = team_start(spin_and_watch_for_the_hog, NULL);
	cpu_set_t victims = {};

	team_wait_rounds(team, 2);
	MUST(sched_setscheduler(0, SCHED_FIFO, &priority));
	CPU_SET(READ_ONCE(whereabouts[0]), &victims);
	MUST(sched_setaffinity(0, sizeof(victims), &victims));
	WRITE_ONCE(escaped, 0);
	WRITE_ONCE(hogged_cpu, sched_getcpu());
	for (double end = now() + 2; !READ_ONCE(escaped) && now() < end;)
		;
	WRITE_ONCE(hogged_cpu, -1);
	MUST(sched_setscheduler(0, SCHED_OTHER, &none));
	team_stop(team);
	return escaped > 0;
}

TEST_F(unpinned, a_thread_escapes_from_a_real_time_task)
{
	int escapes = 0;

	for (int i = 0; i < HOG_TRIALS; i++)
		escapes += escapes_from_a_hog();
	EXPECT_GT(escapes, HOG_TRIALS / 2);
}

static void work_on(int node, double seconds)
{
	spin_on_node(node, seconds);
	MUST(numa_run_on_node(-1));
}

static bool wakes_up_on(int node)
{
	for (int i = 0; i < NAPS_TO_RETURN && current_node() != node; i++)
		nap_ms(1);
	return current_node() == node;
}

/* The second round shows that a long stay makes another node the usual one. */
TEST_F(unpinned, a_displaced_thread_wakes_up_on_its_usual_node)
{
	int usual = nodes[0], other = nodes[1];

	for (int move = 0; move < 2; move++) {
		work_on(usual, move ? 3 : 0.5);
		for (int i = 0; i < ERRANDS; i++) {
			work_on(usual, 0.5);
			work_on(other, 0);
			ASSERT_TRUE(wakes_up_on(usual));
		}
		usual = nodes[1];
		other = nodes[0];
	}
}

static bool runs_back_to(int node)
{
	for (double end = now() + 1; current_node() != node && now() < end;)
		;
	return current_node() == node;
}

TEST_F(unpinned, a_displaced_thread_returns_without_sleeping)
{
	work_on(nodes[0], 3);
	work_on(nodes[1], 0);
	EXPECT_TRUE(runs_back_to(nodes[0]));
}

static int nr_displaced;

/* Each keeps the other's CPU busy until both are free to go. */
static void trade_places(struct worker *worker)
{
	int usual = nodes[worker->index];

	work_on(usual, 4);
	pin_to_node(nodes[!worker->index]);
	__atomic_fetch_add(&nr_displaced, 1, __ATOMIC_RELAXED);
	while (READ_ONCE(nr_displaced) < 2)
		;
	MUST(numa_run_on_node(-1));
	WRITE_ONCE(whereabouts[worker->index], runs_back_to(usual) ? 1 : -1);
}

TEST_F(unpinned, two_busy_threads_that_have_traded_nodes_swap_back)
{
	struct team *team = team_launch(trade_places, NULL, 2, UNPINNED);

	while (!READ_ONCE(whereabouts[0]) || !READ_ONCE(whereabouts[1]))
		nap_ms(1000);
	team_stop(team);
	EXPECT_EQ(1, whereabouts[0]);
	EXPECT_EQ(1, whereabouts[1]);
}

static void read_preferred_node(struct worker *worker)
{
	*(long *)worker->arg = read_field(SCHED_FILE, "numa_preferred_nid");
}

/* The scheduler would keep all threads on that node. One that meets a tick has chosen its own. */
TEST_F(unpinned, a_new_thread_does_not_inherit_the_usual_node)
{
	int without = 0;

	NEED(exists(SCHED_FILE), "needs CONFIG_SCHED_DEBUG");
	work_on(nodes[0], 0.5);
	for (int i = 0; i < BIRTHS; i++) {
		long node;

		work_on(nodes[0], 0.05);
		team_stop(team_launch(read_preferred_node, &node, 1, UNPINNED));
		without += node < 0;
	}
	EXPECT_GT(without, 0);
}

TEST_HARNESS_MAIN
