// SPDX-License-Identifier: GPL-2.0
/* Whatever happens to a mapping that has copies, the program cannot tell that it had them. */
#include <elf.h>
#include <sys/resource.h>

#include "lib/copies.h"
#include "lib/harness.h"

#define BYTES	(2 * HUGE_PAGE)
#define KSM	"/sys/kernel/mm/ksm/"

static struct table table;

static void copy_new_table(enum pages pages)
{
	opt_in(0);
	table = make_table(BYTES, pages);
	advise_table(&table, MADV_NODE_COPY);
	wait_for_copies(&table);
}

FIXTURE(copied) {};
FIXTURE_VARIANT(copied) { enum pages pages; };
FIXTURE_VARIANT_ADD(copied, small) { SMALL_PAGES };
FIXTURE_VARIANT_ADD(copied, huge) { HUGE_PAGES };

FIXTURE_SETUP(copied)
{
	NEED_NUMA("copies");
	if (variant->pages == HUGE_PAGES)
		NEED_HUGE_PAGES();
}

FIXTURE_TEARDOWN(copied) {}

static bool rewrite_is_seen(char *start, uint64_t seed)
{
	pin_to_node(nodes[1]);
	fill(start, BYTES, seed);
	return every_node_holds(start, BYTES, seed);
}

static bool every_node_reads_zeroes(const char *start)
{
	return every_node_reads(start, map_anon(BYTES, SMALL_PAGES), BYTES);
}

TEST_F(copied, fork)
{
	pid_t child;

	copy_new_table(variant->pages);
	child = fork_child();
	if (!child) {
		raise(SIGSTOP);
		_exit(!every_node_holds(table.start, BYTES, 0) || !rewrite_is_seen(table.start, 2));
	}
	MUST(waitpid(child, NULL, WUNTRACED));
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));
	MUST(kill(child, SIGCONT));
	EXPECT_EQ(0, wait_child(child));
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 1));
}

TEST_F(copied, mremap)
{
	char *moved = reserve(BYTES);

	copy_new_table(variant->pages);
	/* The readers go on at the old address, which becomes empty. */
	MUST(mremap(table.start, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
		    moved));
	EXPECT_TRUE(every_node_reads_zeroes(table.start));
	EXPECT_TRUE(every_node_holds(moved, BYTES, 0));
	stop_reading(&table);

	table.start = moved;
	wait_for_copies(&table);
	EXPECT_TRUE(rewrite_is_seen(moved, 1));
}

static void expect_no_access(struct worker *worker)
{
	uint64_t value;

	for (size_t offset = 0; offset < BYTES; offset += BYTES / 16)
		if (!load_faults((uint64_t *)(table.start + offset), &value))
			die("node %d can still read %p", worker->node, table.start + offset);
}

TEST_F(copied, mprotect)
{
	copy_new_table(variant->pages);
	MUST(mprotect(table.start, BYTES, PROT_READ));
	wait_for_copies(&table);
	EXPECT_TRUE(store_faults((uint64_t *)table.start, 0));
	/* This may make the entries writable with no fault. */
	MUST(mprotect(table.start, BYTES, PROT_READ | PROT_WRITE));
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));

	wait_for_copies(&table);
	stop_reading(&table);
	MUST(mprotect(table.start, BYTES, PROT_NONE));
	team_run(expect_no_access, NULL);
}

TEST_F(copied, munmap)
{
	copy_new_table(variant->pages);
	MUST(mmap(table.start, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	EXPECT_TRUE(every_node_reads_zeroes(table.start));
	EXPECT_TRUE(EVENTUALLY(copy_bytes_of(0) == 0));
}

TEST_F(copied, madv_dontneed)
{
	copy_new_table(variant->pages);
	advise_table(&table, MADV_DONTNEED);
	EXPECT_TRUE(every_node_reads_zeroes(table.start));
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));
}

static bool is_paged_out(void)
{
	advise_table(&table, MADV_PAGEOUT);
	return smaps_bytes(table.start, BYTES, "Rss") == 0;
}

TEST_F(copied, madv_free_then_reclaim)
{
	copy_new_table(variant->pages);
	stop_reading(&table);
	advise_table(&table, MADV_FREE);
	ASSERT_TRUE(EVENTUALLY(is_paged_out()));
	EXPECT_TRUE(every_node_reads_zeroes(table.start));
}

TEST_F(copied, madv_free_then_write)
{
	copy_new_table(variant->pages);
	advise_table(&table, MADV_FREE);
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));
	advise_table(&table, MADV_PAGEOUT);
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 1));
}

TEST_F(copied, swap)
{
	NEED_DISK();
	swap_on_disk();
	copy_new_table(variant->pages);
	stop_reading(&table);
	ASSERT_TRUE(EVENTUALLY(is_paged_out()));
	EXPECT_EQ(BYTES, smaps_bytes(table.start, BYTES, "Swap"));
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 0));
	/* The pages are in the swap cache now, where a write may reuse them. */
	start_reading(&table);
	wait_passes(0, 5);
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));
}

TEST_F(copied, madv_collapse)
{
	NEED_HUGE_PAGES();
	copy_new_table(variant->pages);
	advise_table(&table, MADV_HUGEPAGE);
	collapse_huge_pages(table.start, BYTES);
	EXPECT_EQ(BYTES, huge_bytes(table.start, BYTES));
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 0));
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));
}

TEST_F(copied, compaction)
{
	NEED(exists("/proc/sys/vm/compact_memory"), "needs compaction");
	copy_new_table(variant->pages);
	write_text("/proc/sys/vm/compact_memory", "1");
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 0));
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));
}

TEST_F(copied, move_pages)
{
	copy_new_table(variant->pages);
	move_to_node(table.start, BYTES, nodes[1]);
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 0));
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));
}

TEST_F(copied, ksm)
{
	/* Small, since each merge interrupts every reader. */
	size_t twin_bytes = 32 * PAGE;
	long scans;
	char *twin;

	NEED(exists(KSM), "needs KSM");
	copy_new_table(variant->pages);
	twin = map_filled(twin_bytes, SMALL_PAGES, nodes[0]);
	MUST(madvise(twin, twin_bytes, MADV_MERGEABLE));
	advise_table(&table, MADV_MERGEABLE);
	set_for_case(KSM "pages_to_scan", "10000");
	set_for_case(KSM "run", "1");
	scans = read_number(KSM "full_scans");
	ASSERT_TRUE(EVENTUALLY(read_number(KSM "full_scans") >= scans + 3));
	note("%zu KiB of the table were merged", smaps_bytes(table.start, BYTES, "KSM") / KIB);

	EXPECT_TRUE(every_node_holds(table.start, BYTES, 0));
	EXPECT_TRUE(rewrite_is_seen(table.start, 1));
	EXPECT_TRUE(every_node_holds(twin, twin_bytes, 0));
}

/* The dumped contents of the mapping at that address. */
static const char *find_in_core(int core, uintptr_t address)
{
	size_t bytes = MUST(lseek(core, 0, SEEK_END));
	const char *image = (char *)MUST(mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, core, 0));
	const Elf64_Ehdr *header = (const void *)image;
	const Elf64_Phdr *segments = (const void *)(image + header->e_phoff);

	for (int i = 0; i < header->e_phnum; i++)
		if (segments[i].p_vaddr == address && segments[i].p_filesz == BYTES)
			return image + segments[i].p_offset;
	die("the core dump lacks the table");
}

/* Dies with half of the table rewritten, and the other half still copied. */
static __noreturn void dump_core(enum pages pages, uintptr_t *address)
{
	struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };

	MUST(setrlimit(RLIMIT_CORE, &unlimited));
	copy_new_table(pages);
	*address = (uintptr_t)table.start;
	fill(table.start, BYTES / 2, 1);
	abort();
}

TEST_F(copied, core_dump)
{
	uintptr_t *address = map_shared(sizeof(*address));
	const char *dumped, *path;
	pid_t child;
	int core;

	set_for_case("/proc/sys/kernel/core_pattern", "/tmp/numahome-test-core.%p");
	child = fork_child();
	if (!child)
		dump_core(variant->pages, address);
	ASSERT_EQ(128 + SIGABRT, wait_child(child));
	path = text("/tmp/numahome-test-core.%d", child);
	core = MUST(open(path, O_RDONLY));
	MUST(unlink(path));
	dumped = find_in_core(core, *address);
	EXPECT_TRUE(holds(dumped, BYTES / 2, 1));
	EXPECT_TRUE(holds(dumped + BYTES / 2, BYTES / 2, seed_at(BYTES / 2, 0)));
}

TEST_HARNESS_MAIN
