// SPDX-License-Identifier: GPL-2.0
/* PAGEMAP_SCAN and soft-dirty bits report the pages that were written, even while they move. */
#include <linux/fs.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/frames.h"
#include "lib/harness.h"
#include "lib/touch.h"

/* From Linux 6.7, which is newer than some distributions' headers. */
#ifndef PAGEMAP_SCAN
struct page_region {
	__u64 start, end, categories;
};

struct pm_scan_arg {
	__u64 size, flags, start, end, walk_end, vec, vec_len, max_pages;
	__u64 category_inverted, category_mask, category_anyof_mask, return_mask;
};

#define PAGEMAP_SCAN		_IOWR('f', 16, struct pm_scan_arg)
#define PAGE_IS_WRITTEN		(1 << 1)
#define PM_SCAN_WP_MATCHING	(1 << 0)
#define UFFD_FEATURE_WP_ASYNC	(1 << 15)
#endif

#define ROUNDS	200

struct area {
	char *start;
	size_t bytes;
};

FIXTURE(tracking) {};

FIXTURE_VARIANT(tracking) {
	bool managed;
	enum pages pages;
};

FIXTURE_VARIANT_ADD(tracking, unmanaged) { false, SMALL_PAGES };
FIXTURE_VARIANT_ADD(tracking, managed) { true, SMALL_PAGES };
FIXTURE_VARIANT_ADD(tracking, managed_huge) { true, HUGE_PAGES };

FIXTURE_SETUP(tracking)
{
	NEED_NUMA("replicas");
	if (variant->pages == HUGE_PAGES)
		NEED_HUGE_PAGES();
}

FIXTURE_TEARDOWN(tracking) {}

/* Returns the userfaultfd, or -1 if the kernel cannot. */
static int track_writes(const struct area *area)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_WP_ASYNC };
	struct uffdio_register request = {
		.range = { (uintptr_t)area->start, area->bytes },
		.mode = UFFDIO_REGISTER_MODE_WP,
	};
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	if (fd < 0 || ioctl(fd, UFFDIO_API, &api))
		return -1;
	MUST(ioctl(fd, UFFDIO_REGISTER, &request));
	return fd;
}

static void unprotect(int tracker, const struct area *area)
{
	struct uffdio_writeprotect request = { .range = { (uintptr_t)area->start, area->bytes } };

	MUST(ioctl(tracker, UFFDIO_WRITEPROTECT, &request));
}

/* Counts the pages written since the last call. */
static int collect_writes(int pagemap, const struct area *area)
{
	struct page_region regions[HUGE_PAGE / PAGE];
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.flags = PM_SCAN_WP_MATCHING,
		.start = (uintptr_t)area->start,
		.end = (uintptr_t)area->start + area->bytes,
		.vec = (uintptr_t)regions,
		.vec_len = ARRAY_SIZE(regions),
		.category_mask = PAGE_IS_WRITTEN,
		.return_mask = PAGE_IS_WRITTEN,
	};
	int count = MUST(ioctl(pagemap, PAGEMAP_SCAN, &scan)), pages = 0;

	for (int index = 0; index < count; index++)
		pages += (regions[index].end - regions[index].start) / PAGE;
	return pages;
}

static void move_back_and_forth(struct worker *worker)
{
	const struct area *area = worker->arg;

	if (worker->index == 1)
		move_to_node(area->start, area->bytes, nodes[worker->rounds % 2]);
	else
		nap_ms(10);
}

TEST_F(tracking, survives_migration)
{
	bool huge = variant->pages == HUGE_PAGES;
	size_t bytes = huge ? HUGE_PAGE : 64 * PAGE;
	struct area area = { map_filled(bytes, variant->pages, nodes[0]), bytes };
	int tracker = track_writes(&area);
	int pagemap = MUST(open("/proc/self/pagemap", O_RDONLY));
	int missed = 0, invented = 0;
	struct team *team;

	NEED(tracker >= 0, "needs asynchronous userfaultfd write protection");
	if (variant->managed)
		opt_in(0);
	team = team_start(move_back_and_forth, &area);
	team_wait_rounds(team, 1);
	for (int round = 0; round < ROUNDS; round++) {
		/* Writing to a protected huge page would split its mapping. */
		if (huge)
			unprotect(tracker, &area);
		write_pages(area.start, bytes);
		/* The writes waited for one migration; let the next begin. */
		nap_ms(1);
		missed += bytes / PAGE - collect_writes(pagemap, &area);
		/* Reading waits for it to end. */
		read_pages(area.start, bytes);
		invented += collect_writes(pagemap, &area);
	}
	team_stop(team);
	EXPECT_EQ(0, missed);
	EXPECT_EQ(0, invented);
	EXPECT_TRUE(holds(area.start, bytes, 0));
	if (huge)
		EXPECT_EQ(bytes, huge_bytes(area.start, bytes));
	if (variant->managed)
		EXPECT_GT(COUNTER(FILLS), 0);
}

TEST_F(tracking, by_soft_dirty_bits_survives_migration)
{
	size_t bytes = variant->pages == HUGE_PAGES ? HUGE_PAGE : 64 * PAGE;
	struct area area = { map_filled(bytes, variant->pages, nodes[0]), bytes };
	struct team *team;
	int missed = 0;

	NEED(soft_dirty_pages(area.start, bytes), "needs CONFIG_MEM_SOFT_DIRTY");
	if (variant->managed)
		opt_in(0);
	team = team_start(move_back_and_forth, &area);
	team_wait_rounds(team, 1);
	for (int round = 0; round < ROUNDS; round++) {
		/* The last writes waited for one migration; let the next begin. */
		nap_ms(1);
		write_text("/proc/self/clear_refs", "4");
		write_pages(area.start, bytes);
		missed += bytes / PAGE - soft_dirty_pages(area.start, bytes);
	}
	team_stop(team);
	EXPECT_EQ(0, missed);
}

TEST_F(tracking, survives_next_touch)
{
	struct area area = { map_filled(HUGE_PAGE, variant->pages, nodes[0]), HUGE_PAGE };
	int tracker = track_writes(&area);
	int pagemap = MUST(open("/proc/self/pagemap", O_RDONLY));

	NEED(tracker >= 0, "needs asynchronous userfaultfd write protection");
	NEED_FEATURE("next-touch");
	if (variant->managed)
		opt_in(NUMAHOME_OBSERVE);
	collect_writes(pagemap, &area);
	arm(area.start, area.bytes);
	read_from(nodes[1], area.start, area.bytes);
	ASSERT_TRUE(all_on_node(area.start, area.bytes, nodes[1]));
	EXPECT_EQ(0, collect_writes(pagemap, &area));

	arm(area.start, area.bytes);
	write_from(nodes[0], area.start, area.bytes);
	EXPECT_EQ(area.bytes / PAGE, collect_writes(pagemap, &area));
}

TEST_HARNESS_MAIN
