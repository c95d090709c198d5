// SPDX-License-Identifier: GPL-2.0
/* Processes that each run on one node, and map the same file, share one copy on each node. */
#include "lib/copies.h"
#include "lib/harness.h"

#define BYTES		(2 * HUGE_PAGE)
#define RANKS_PER_NODE	2
#define MAX_RANKS	(4 * RANKS_PER_NODE)
#define NO_SEED		UINT64_MAX

static struct table table;
static struct rank *ranks[MAX_RANKS];
static int nr_ranks;
static char *path;

/* What the ranks must find in the file, unless it is being written. */
static uint64_t *seed;

static void check_table(struct worker *worker __maybe_unused)
{
	uint64_t before = READ_ONCE(*seed);

	for (size_t offset = 0; offset < BYTES; offset += PAGE) {
		uint64_t found = READ_ONCE(*(uint64_t *)(table.start + offset));

		if (found != word_for(offset, before) && before != NO_SEED &&
		    before == READ_ONCE(*seed))
			die("node %d reads an old word at %zu", worker->node, offset);
	}
}

static void wait_for_a_round(void)
{
	for (int i = 0; i < nr_ranks; i++) {
		unsigned long rounds = READ_ONCE(ranks[i]->worker.rounds);

		if (!EVENTUALLY(READ_ONCE(ranks[i]->worker.rounds) > rounds + 1))
			die("rank %d has stopped", i);
	}
}

static bool all_read_locally(void)
{
	for (int i = 0; i < nr_ranks; i++) {
		if (ranks[i]->worker.node != nodes[0] &&
		    copied_bytes_of(ranks[i]->pid, &table) != BYTES)
			return false;
	}
	return true;
}

static void describe(const struct rank *rank)
{
	struct numahome_status status = status_of(rank->pid);
	const __u64 *counters = status.counters;

	note("node %d: %zu bytes have copies after %lu rounds and %llu passes; state %u",
	     rank->worker.node, copied_bytes_of(rank->pid, &table), rank->worker.rounds,
	     counters[NUMAHOME_SCAN_PASSES], status.state);
	note("  %llu bytes were not moved as shared; %llu found no room, %llu another obstacle",
	     counters[NUMAHOME_SKIPPED_SHARED_BYTES], counters[NUMAHOME_COPY_SKIPPED_FULL_BYTES],
	     counters[NUMAHOME_COPY_SKIPPED_OTHER_BYTES]);
}

static bool come_to_read_locally(void)
{
	if (EVENTUALLY(all_read_locally()))
		return true;
	for (int i = 0; i < nr_ranks; i++)
		describe(ranks[i]);
	return false;
}

static __u64 copy_bytes_of_all(void)
{
	__u64 bytes = 0;

	for (int i = 0; i < nr_ranks; i++)
		bytes += copy_bytes_of(ranks[i]->pid);
	return bytes;
}

static const char *group;

/* The test's own process maps the file and is not managed, so the original stays where it is. */
static void opt_in_alone(void)
{
	opt_in(0);
}

/* As Slurm does. */
static void enter_own_group(void)
{
	cgroup_enter(cgroup_create_in(group));
	opt_in(0);
}

static void start_ranks(void (*prepare)(void))
{
	int used_nodes = nr_nodes < 4 ? nr_nodes : 4;

	for (nr_ranks = 0; nr_ranks < used_nodes * RANKS_PER_NODE; nr_ranks++)
		ranks[nr_ranks] = rank_start(nr_ranks % used_nodes, prepare, check_table, NULL);
}

static void stop_ranks(void)
{
	while (nr_ranks)
		rank_stop(ranks[--nr_ranks]);
}

static size_t one_copy_a_node(void)
{
	return (nr_ranks / RANKS_PER_NODE - 1) * BYTES;
}

FIXTURE(ranks) {};
FIXTURE_VARIANT(ranks) { const char *options; };
FIXTURE_VARIANT_ADD(ranks, small) { "huge=never" };
FIXTURE_VARIANT_ADD(ranks, huge) { "huge=always" };

FIXTURE_SETUP(ranks)
{
	NEED_NUMA("copies");
	NEED_HUGE_PAGES();
	scan_eagerly();
	path = strdup(text("%s/table", mount_new("tmpfs", "none", variant->options)));
	table = make_file_table(path, BYTES, MAP_SHARED);
	seed = map_shared(sizeof(*seed));
	read_pages(table.start, BYTES);
	advise_table(&table, MADV_NODE_COPY);
}

FIXTURE_TEARDOWN(ranks) {}

TEST_F(ranks, share_copies_and_all_see_a_write)
{
	long made = global_stat("copied_bytes");
	int writer;

	start_ranks(opt_in_alone);
	ASSERT_TRUE(come_to_read_locally());
	EXPECT_EQ(one_copy_a_node(), copy_bytes_of_all());
	EXPECT_EQ(one_copy_a_node(), global_stat("copied_bytes") - made);

	WRITE_ONCE(*seed, NO_SEED);
	writer = MUST(open(path, O_WRONLY));
	fill_file(writer, BYTES, 1);
	close(writer);
	WRITE_ONCE(*seed, 1);
	wait_for_a_round();

	/* Nobody may be lent a copy from before the write. */
	ASSERT_TRUE(come_to_read_locally());
	wait_for_a_round();
	stop_ranks();
}

TEST_F(ranks, in_groups_of_their_own_share_under_one_limit_and_give_way)
{
	long charged;

	NEED(have_controller("memory"), "needs the memory controller");
	group = cgroup_create();
	cgroup_set(group, "cgroup.subtree_control", "+memory");
	cgroup_set(group, "memory.max", "256M");
	start_ranks(enter_own_group);
	ASSERT_TRUE(come_to_read_locally());
	EXPECT_EQ(one_copy_a_node(), copy_bytes_of_all());

	charged = cgroup_number(group, "memory.current");
	cgroup_set(group, "memory.max", text("%zu", charged - one_copy_a_node() * 3 / 4));
	wait_for_a_round();
	EXPECT_EQ(0, cgroup_field(group, "memory.events", "oom"));
	stop_ranks();
}

TEST_HARNESS_MAIN
