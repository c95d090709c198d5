// SPDX-License-Identifier: GPL-2.0
/* pfn_to_node against what the rest of the kernel says about every page frame. */
#include "lib/harness.h"

#define TABLE		SYSFS "pfn_to_node"
#define BLOCKS		"/sys/devices/system/memory/"
#define NO_NODE		(-1)
#define PAGEMAP_PFN	((1ULL << 55) - 1)
#define OFFLINE_TRY_S	20

static int table_fd;
static size_t nr_frames, block_frames;

static FILE *open_text(const char *path)
{
	FILE *file = fopen(path, "r");

	if (!file)
		die("cannot open %s: %m", path);
	return file;
}

/* One past the last frame of any zone. */
static size_t end_of_zones(void)
{
	FILE *zoneinfo = open_text("/proc/zoneinfo");
	size_t end = 0, spanned = 0, start;
	char line[256];

	while (fgets(line, sizeof(line), zoneinfo)) {
		if (sscanf(line, " spanned %zu", &spanned) == 1)
			continue;
		if (sscanf(line, " start_pfn: %zu", &start) == 1 && start + spanned > end)
			end = start + spanned;
	}
	fclose(zoneinfo);
	return end;
}

/* For each frame, whether all of it is System RAM. */
static bool *find_ram(void)
{
	FILE *iomem = open_text("/proc/iomem");
	bool *ram = calloc(nr_frames, sizeof(*ram));
	size_t first, last;
	char line[256];

	while (fgets(line, sizeof(line), iomem)) {
		if (!strstr(line, " : System RAM") || sscanf(line, "%zx-%zx", &first, &last) != 2)
			continue;
		for (size_t pfn = (first + PAGE - 1) / PAGE; pfn < (last + 1) / PAGE; pfn++)
			if (pfn < nr_frames)
				ram[pfn] = true;
	}
	fclose(iomem);
	return ram;
}

/* None if the block is offline or absent; several if it straddles a boundary. */
static __u64 nodes_of_block(size_t block)
{
	__u64 mask = 0;

	if (!exists(text(BLOCKS "memory%zu", block)) ||
	    !read_number(text(BLOCKS "memory%zu/online", block)))
		return 0;
	for (int node = 0; node < NUMAHOME_MAX_NODES; node++)
		if (exists(text(BLOCKS "memory%zu/node%d", block, node)))
			mask |= NODE_BIT(node);
	return mask;
}

static int32_t *read_table(void)
{
	size_t bytes = nr_frames * sizeof(int32_t), done = 0;
	char *table = malloc(bytes);
	double start = now();

	while (done < bytes) {
		ssize_t got = MUST(pread(table_fd, table + done, bytes - done, done));

		if (!got)
			die("the table ends at frame %zu of %zu", done / 4, nr_frames);
		done += got;
	}
	note("read %zu frames in %.3f s", nr_frames, now() - start);
	return (int32_t *)table;
}

static bool is_one_of(int32_t node, __u64 mask)
{
	if (!mask)
		return node == NO_NODE;
	return node >= 0 && node < NUMAHOME_MAX_NODES && mask & NODE_BIT(node);
}

/* Returns how many frames have no node, after checking them all. */
static size_t check_every_frame(void)
{
	int32_t *table = read_table();
	size_t wrong = 0, holes = 0;
	bool *ram = find_ram();
	__u64 mask = 0;

	for (size_t pfn = 0; pfn < nr_frames; pfn++) {
		if (pfn % block_frames == 0)
			mask = nodes_of_block(pfn / block_frames);
		holes += table[pfn] == NO_NODE;
		if (!is_one_of(table[pfn], ram[pfn] ? mask : 0) && wrong++ < 5)
			note("frame %#zx reads %d; it is %s, in a block of the nodes %#llx",
			     pfn, table[pfn], ram[pfn] ? "RAM" : "not RAM", mask);
	}
	if (wrong)
		die("%zu frames are wrong", wrong);
	free(ram);
	free(table);
	return holes;
}

FIXTURE(table) {};

FIXTURE_SETUP(table)
{
	NEED_FEATURE("lookup");
	NEED_ROOT();
	NEED(exists(BLOCKS), "needs memory blocks in sysfs");
	table_fd = MUST(open(TABLE, O_RDONLY));
	nr_frames = end_of_zones();
	block_frames = strtoul(read_text(BLOCKS "block_size_bytes"), NULL, 16) / PAGE;
}

FIXTURE_TEARDOWN(table) {}

TEST_F(table, agrees_with_memory_blocks_and_holes)
{
	/* Every PC has a hole below 1 MiB. */
	EXPECT_GT(check_every_frame(), 0);
}

TEST_F(table, agrees_with_move_pages)
{
	struct parts parts = parts_at_home(nr_nodes * HUGE_PAGE, SMALL_PAGES);
	int pagemap = MUST(open("/proc/self/pagemap", O_RDONLY));
	int32_t *table = read_table();
	int *wanted;

	set_balancing(false);
	wanted = nodes_of(parts.start, parts.bytes);
	for (size_t page = 0; page < parts.bytes / PAGE; page++) {
		uint64_t entry;

		MUST(pread(pagemap, &entry, sizeof(entry),
			   ((uintptr_t)parts.start / PAGE + page) * sizeof(entry)));
		ASSERT_LT(entry & PAGEMAP_PFN, nr_frames);
		ASSERT_EQ(wanted[page], table[entry & PAGEMAP_PFN]);
	}
}

static void interrupt(int number __maybe_unused)
{
}

/* Returns the "online" file of the block. Offlining retries until a signal comes. */
static const char *take_a_block_offline(void)
{
	MUST(sigaction(SIGALRM, &(struct sigaction) { .sa_handler = interrupt }, NULL));
	for (size_t block = (nr_frames - 1) / block_frames; block > 0; block--) {
		char *online;
		int error;

		if (!nodes_of_block(block))
			continue;
		online = strdup(text(BLOCKS "memory%zu/online", block));
		alarm(OFFLINE_TRY_S);
		error = try_write(online, "0");
		alarm(0);
		if (!error) {
			undo_later(write_text, online, "1");
			return online;
		}
		free(online);
	}
	return NULL;
}

TEST_F(table, follows_memory_offline_and_online)
{
	size_t holes = check_every_frame();
	const char *online = take_a_block_offline();

	NEED(online, "needs a memory block that can go offline");
	EXPECT_EQ(holes + block_frames, check_every_frame());
	write_text(online, "1");
	EXPECT_EQ(holes, check_every_frame());
}

TEST_F(table, refuses_misaligned_reads)
{
	char buffer[8];

	for (int skew = 1; skew < 4; skew++) {
		EXPECT_EQ(EINVAL, ERRNO_OF(pread(table_fd, buffer, 4, skew)));
		EXPECT_EQ(EINVAL, ERRNO_OF(pread(table_fd, buffer, skew, 0)));
		EXPECT_EQ(EINVAL, ERRNO_OF(pread(table_fd, buffer, 4 + skew, 4)));
	}
}

TEST_F(table, ends_after_the_last_frame)
{
	off_t end = nr_frames * sizeof(int32_t);
	int32_t entries[4];

	EXPECT_EQ(sizeof(int32_t), pread(table_fd, entries, sizeof(entries), end - 4));
	EXPECT_GE(entries[0], 0);
	EXPECT_EQ(0, pread(table_fd, entries, sizeof(entries), end));
	EXPECT_EQ(0, pread(table_fd, entries, sizeof(entries), 1L << 62));
}

TEST_F(table, is_for_root_alone)
{
	become_nobody();
	EXPECT_EQ(EACCES, ERRNO_OF(open(TABLE, O_RDONLY)));
}

TEST_HARNESS_MAIN
