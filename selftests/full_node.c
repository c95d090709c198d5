// SPDX-License-Identifier: GPL-2.0
/* A node that is full of idle page cache takes pages and copies all the same. */
#include "lib/copies.h"
#include "lib/harness.h"

/* Any new slab on a full node wakes kswapd. This is several times the room that it then makes. */
#define BYTES		(64 * MIB)
#define READAHEAD_BYTES	(128 * KIB)
#define REFRESHES	32
#define LRU_GEN		"/sys/kernel/mm/lru_gen/enabled"

static char *array;
static const char *input;
static long cached_bytes;

static void write_from_second_node(struct worker *worker)
{
	if (worker->index == 1)
		write_pages(array, BYTES);
	else
		nap_ms(100);
}

static bool is_on_second_node(void)
{
	return bytes_on_node(array, BYTES, nodes[1]) >= BYTES / 100 * 95;
}

/* Each CPU keeps free pages of its own, and hands an eighth of them back at a time. */
static long free_on(int node)
{
	for (int i = 0; i < REFRESHES; i++)
		write_text("/proc/sys/vm/stat_refresh", "1");
	return node_meminfo(node, "MemFree");
}

/* Holes are cached as any data is, and need no disk. It is full once the cache goes elsewhere. */
static void fill_with_cache(int node)
{
	int fd = MUST(open(input, O_RDWR | O_CREAT | O_CLOEXEC, 0600));
	long size = 2 * node_meminfo(node, "MemTotal"), room = free_on(node), offset = 0, before;

	pin_to_node(node);
	MUST(ftruncate(fd, size));
	do {
		for (long end = offset + room + BYTES / 4; offset < end; offset += READAHEAD_BYTES)
			MUST(readahead(fd, offset, READAHEAD_BYTES));
		before = room;
		room = free_on(node);
	} while (room < before - (long)MIB && offset < size);
	close(fd);
	cached_bytes = offset;
	/* What is left is the kernel's reserve. */
	if (node_meminfo(node, "MemFree") > node_meminfo(node, "MemTotal") / 8)
		die("the cache has left %ld KiB free", node_meminfo(node, "MemFree") / (long)KIB);
}

FIXTURE(cached) { const char *reader; };
FIXTURE_VARIANT(cached) { enum pages pages; const char *lru_gen; };
FIXTURE_VARIANT_ADD(cached, small) { SMALL_PAGES, "0" };
FIXTURE_VARIANT_ADD(cached, huge_with_generations) { HUGE_PAGES, "7" };

/* The cache is an earlier job's, in another cgroup. */
FIXTURE_SETUP(cached)
{
	NEED_NUMA("replicas");
	NEED_DISK();
	NEED_HUGE_PAGES();
	NEED(have_controller("memory") && exists(LRU_GEN), "needs memory cgroups and both LRUs");
	NEED(node_meminfo(nodes[1], "MemTotal") <= 1024 * (long)MIB,
	     "needs a node of at most 1 GiB");
	set_for_case(LRU_GEN, variant->lru_gen);
	/* Or kswapd drops cache by itself, against fragmentation. */
	set_for_case("/proc/sys/vm/watermark_boost_factor", "0");

	input = strdup(text("%s/input", mount_disk()));
	self->reader = cgroup_create();
	cgroup_enter(self->reader);
	fill_with_cache(nodes[1]);
	cgroup_enter(cgroup_create());
	array = map_filled(BYTES, variant->pages, nodes[0]);
}

FIXTURE_TEARDOWN(cached) {}

static long cached_but_for_kswapd(const char *reader)
{
	return cgroup_number(reader, "memory.current") + vm_event("pgsteal_kswapd") * (long)PAGE;
}

/* Leaves a new array. What has moved of the old one keeps filling the room that kswapd made. */
static void expect_refusal(struct __test_metadata *_metadata, const char *reader, enum pages pages)
{
	long cached = cached_but_for_kswapd(reader);
	struct team *team;

	opt_in(0);
	team = team_start(write_from_second_node, NULL);
	EXPECT_TRUE(EVENTUALLY(COUNTER(SKIPPED_FULL_BYTES) >= BYTES / 4));
	EXPECT_GT(cached_but_for_kswapd(reader), cached - (long)MIB);
	EXPECT_FALSE(is_on_second_node());
	team_stop(team);
	opt_out();
	array = map_filled(BYTES, pages, nodes[0]);
}

TEST_F(cached, takes_moves_unless_the_cache_is_protected)
{
	long before = cgroup_number(self->reader, "memory.current");
	struct team *team;

	set_tunable("evict_cache", 1);
	expect_refusal(_metadata, self->reader, variant->pages);
	set_tunable("evict_cache", 2);
	cgroup_set(self->reader, "memory.low", "max");
	expect_refusal(_metadata, self->reader, variant->pages);
	cgroup_set(self->reader, "memory.low", "0");

	opt_in(0);
	team = team_start(write_from_second_node, NULL);
	EXPECT_TRUE(EVENTUALLY(is_on_second_node()));
	team_stop(team);
	EXPECT_TRUE(holds(array, BYTES, 0));
	EXPECT_EQ(variant->pages == HUGE_PAGES ? BYTES : 0, huge_bytes(array, BYTES));
	EXPECT_GT(COUNTER(CACHE_EVICTED_BYTES), 0);
	EXPECT_GT(cgroup_number(self->reader, "memory.current"), before - 3 * (long)BYTES);
}

TEST_F(cached, keeps_what_has_been_read_twice)
{
	int fd = MUST(open(input, O_RDONLY | O_CLOEXEC));
	char byte;

	for (long offset = 0; offset < 2 * cached_bytes; offset += PAGE)
		MUST(pread(fd, &byte, 1, offset % cached_bytes));
	expect_refusal(_metadata, self->reader, variant->pages);
}

TEST_F(cached, takes_next_touches_and_copies)
{
	struct table table;

	MUST(madvise(array, BYTES, MADV_NEXT_TOUCH));
	pin_to_node(nodes[1]);
	EXPECT_TRUE(holds(array, BYTES, 0));
	EXPECT_TRUE(is_on_second_node());

	NEED_FEATURE("copies");
	table = make_table(BYTES / 4, variant->pages);
	advise_table(&table, MADV_NODE_COPY);
	opt_in(0);
	wait_for_copies(&table);
	stop_reading(&table);
	EXPECT_TRUE(every_node_holds(table.start, table.bytes, 0));
}

TEST_HARNESS_MAIN
