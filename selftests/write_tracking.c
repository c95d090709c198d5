// SPDX-License-Identifier: GPL-2.0
/* PAGEMAP_SCAN reports exactly the pages that were written, even while they move. */
#include <linux/fs.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/harness.h"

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

#define TRACKED_PAGES	64
#define TRACKED_BYTES	(TRACKED_PAGES * PAGE)
#define ROUNDS		200

FIXTURE(tracking) {};

FIXTURE_VARIANT(tracking) {
	bool managed;
};

FIXTURE_VARIANT_ADD(tracking, unmanaged) { .managed = false };
FIXTURE_VARIANT_ADD(tracking, managed) { .managed = true };

FIXTURE_SETUP(tracking)
{
	NEED_NUMA("replicas");
}

FIXTURE_TEARDOWN(tracking) {}

/* Returns false if the kernel cannot. */
static bool track_writes(char *start)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_WP_ASYNC };
	struct uffdio_register area = {
		.range = { (uintptr_t)start, TRACKED_BYTES },
		.mode = UFFDIO_REGISTER_MODE_WP,
	};
	int fd = syscall(SYS_userfaultfd, O_CLOEXEC);

	if (fd < 0 || ioctl(fd, UFFDIO_API, &api))
		return false;
	MUST(ioctl(fd, UFFDIO_REGISTER, &area));
	return true;
}

/* Counts the pages written since the last call. */
static int collect_writes(int pagemap, char *start)
{
	struct page_region regions[TRACKED_PAGES];
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.flags = PM_SCAN_WP_MATCHING,
		.start = (uintptr_t)start,
		.end = (uintptr_t)start + TRACKED_BYTES,
		.vec = (uintptr_t)regions,
		.vec_len = TRACKED_PAGES,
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
	if (worker->index == 1)
		move_to_node(worker->arg, TRACKED_BYTES, nodes[worker->rounds % 2]);
	else
		nap_ms(10);
}

TEST_F(tracking, survives_migration)
{
	char *start = map_filled(TRACKED_BYTES, SMALL_PAGES, nodes[0]);
	int pagemap = MUST(open("/proc/self/pagemap", O_RDONLY));
	int missed = 0, invented = 0;
	struct team *team;

	NEED(track_writes(start), "needs asynchronous userfaultfd write protection");
	if (variant->managed)
		opt_in(0);
	team = team_start(move_back_and_forth, start);
	team_wait_rounds(team, 1);
	for (int round = 0; round < ROUNDS; round++) {
		write_pages(start, TRACKED_BYTES);
		/* The writes waited for one migration; let the next begin. */
		nap_ms(1);
		missed += TRACKED_PAGES - collect_writes(pagemap, start);
		/* Reading waits for it to end. */
		read_pages(start, TRACKED_BYTES);
		invented += collect_writes(pagemap, start);
	}
	team_stop(team);
	EXPECT_EQ(0, missed);
	EXPECT_EQ(0, invented);
	EXPECT_TRUE(holds(start, TRACKED_BYTES, 0));
	if (variant->managed)
		EXPECT_GT(COUNTER(FILLS), 0);
}

TEST_HARNESS_MAIN
