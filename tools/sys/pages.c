// SPDX-License-Identifier: GPL-2.0
/*
 * PAGEMAP_SCAN finds the populated extents without visiting holes. Their nodes come from
 * pagemap joined with pfn_to_node where the caller may read both, else from move_pages(2).
 */
#include <errno.h>
#include <fcntl.h>
#include <numaif.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch.h"
#include "fail.h"
#include "sys/file.h"
#include "sys/managed.h"
#include "sys/optin.h"
#include "sys/pagemap.h"
#include "sys/pages.h"
#include "sys/topology.h"

#define BATCH_PAGES	512
#define BATCH_EXTENTS	256
#define MAX_RETRIES	200
#define RETRY_US	1000

/* Up to BATCH_PAGES neighbouring pages, or steps of a region through huge ones. */
struct batch {
	__u64 start, step;
	size_t count;
	__u64 entries[BATCH_PAGES];
	int nodes[BATCH_PAGES];		/* or an errno, as move_pages(2) gives it */
	enum page_state states[BATCH_PAGES];
};

static int open_pagemap(pid_t pid)
{
	int fd = open(process_path(live_thread(pid), "pagemap").text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		fail_process(pid, -errno);
	return fd;
}

/* Container runtimes filter it. A call about no pages of one's own fails for no other cause. */
static bool move_pages_is_blocked(void)
{
	return optin_filtered() && count_nodes(topology_nodes("online")) > 1 &&
	       move_pages(0, 0, NULL, NULL, NULL, 0);
}

void pages_open(struct page_reader *reader, pid_t pid)
{
	*reader = (struct page_reader){
		.pid = pid,
		.thread = live_thread(pid),
		.pagemap = open_pagemap(pid),
		.retries_left = MAX_RETRIES,
	};
	reader->maps = open(process_path(reader->thread, "maps").text, O_RDONLY | O_CLOEXEC);
	reader->knows_pfns = !frames_open(&reader->frames);
	if (!(reader->knows_pfns && is_administrator()) && move_pages_is_blocked())
		fail("a seccomp filter blocks move_pages(2); allow it, or %s",
		     "run as root with CAP_SYS_ADMIN and the module loaded");
}

/* Apart from the zero page. If the kernel cannot tell, there may be some. */
bool pages_any_present(pid_t pid, struct range range)
{
	struct page_region found;
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.start = range.start,
		.end = range.end,
		.vec = (uintptr_t)&found,
		.vec_len = 1,
		.max_pages = 1,
		.category_inverted = PAGE_IS_PFNZERO,
		.category_mask = PAGE_IS_PRESENT | PAGE_IS_PFNZERO,
		.return_mask = PAGE_IS_PRESENT,
	};
	int fd = open_pagemap(pid), count = ioctl(fd, PAGEMAP_SCAN, &scan);

	close(fd);
	return count;
}

void pages_close(struct page_reader *reader)
{
	frames_close(&reader->frames);
	close(reader->pagemap);
	close(reader->maps);
}

/* The order in which kinds are listed. */
int page_kind_compare(const void *a, const void *b)
{
	const struct page_kind *left = a, *right = b;

	return compare_u64((unsigned int)left->node, (unsigned int)right->node) ?:
	       compare_u64(left->state, right->state) ?:
	       compare_u64(left->page_size, right->page_size) ?:
	       compare_u64(left->copy_nodes, right->copy_nodes);
}

static void end_run(struct page_reader *reader)
{
	if (range_bytes(reader->run.range))
		reader->visit(&reader->run, reader->context);
	reader->run.range.start = reader->run.range.end;
}

/* The pages from where the walk stands up to @end are of @kind. */
static void advance(struct page_reader *reader, __u64 end, struct page_kind kind)
{
	if (end <= reader->run.range.end)
		return;
	if (page_kind_compare(&kind, &reader->run.kind))
		end_run(reader);
	reader->run.kind = kind;
	reader->run.range.end = end;
}

static void advance_without_node(struct page_reader *reader, __u64 end, enum page_state state)
{
	advance(reader, end, (struct page_kind){ .state = state, .node = NO_NODE });
}

static int compare_region(const void *address, const void *region)
{
	return compare_u64(*(const __u64 *)address & -REGION_BYTES,
			   ((const struct numahome_region *)region)->start);
}

/* The pages up to @end lie in one region. */
static void advance_resident(struct page_reader *reader, __u64 end, struct page_kind kind)
{
	__u64 address = reader->run.range.end;
	const struct numahome_region *region = NULL;

	if (reader->region_count)
		region = bsearch(&address, reader->regions, reader->region_count, sizeof(*region),
				 compare_region);
	for (; region && region->copy_nodes && address < end; address += NOMINAL_PAGE) {
		__u64 index = address % REGION_BYTES / NOMINAL_PAGE;
		bool copied = region->copied[index / 64] >> index % 64 & 1;

		kind.state = copied ? PAGE_COPIED : PAGE_RESIDENT;
		kind.copy_nodes = copied ? region->copy_nodes : 0;
		advance(reader, address + NOMINAL_PAGE, kind);
	}
	advance(reader, end, kind);
}

static int read_entries(const struct page_reader *reader, struct batch *batch)
{
	size_t together = batch->step == base_page() ? batch->count : 1;

	for (size_t i = 0; i < batch->count; i += together) {
		off_t offset = (batch->start + i * batch->step) / base_page() * sizeof(__u64);
		ssize_t bytes = pread(reader->pagemap, &batch->entries[i], together * sizeof(__u64),
				      offset);

		if (bytes != (ssize_t)(together * sizeof(__u64)))
			return bytes < 0 ? -errno : -ESRCH;
	}
	return 0;
}

static int ask_move_pages(struct page_reader *reader, struct batch *batch)
{
	void *addresses[BATCH_PAGES];
	int error;

	for (size_t i = 0; i < batch->count; i++)
		addresses[i] = (void *)(uintptr_t)(batch->start + i * batch->step);
	for (;;) {
		pid_t asked = reader->thread;

		if (!move_pages(asked, batch->count, addresses, NULL, batch->nodes, 0))
			return 0;
		error = errno;
		/* That thread may have exited, while others go on. */
		reader->thread = live_thread(reader->pid);
		if (reader->thread == asked)
			break;
	}
	/* A kernel without NUMA lacks the call, and needs none. */
	if (error != ESRCH && topology_nodes("online") == node_bit(0)) {
		memset(batch->nodes, 0, sizeof(batch->nodes));
		return 0;
	}
	return error == EINVAL ? -ESRCH : -error;
}

static int find_nodes(struct page_reader *reader, struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		__u64 pfn = batch->entries[i] & PAGEMAP_PFN;

		if (!(batch->entries[i] & PAGEMAP_PRESENT))
			continue;
		/* Without CAP_SYS_ADMIN, pagemap shows every frame as 0. */
		if (!reader->knows_pfns || !pfn)
			return ask_move_pages(reader, batch);
		frames_node(&reader->frames, pfn, &batch->nodes[i]);
	}
	return 0;
}

static enum page_state state_of(__u64 entry, int node, bool uses_swap)
{
	if (entry & PAGEMAP_PRESENT)
		return node >= 0 ? PAGE_RESIDENT : node == -EFAULT ? PAGE_ZERO : PAGE_SPECIAL;
	if (!(entry & PAGEMAP_SWAPPED))
		return PAGE_UNTOUCHED;
	/* A page in the middle of a migration looks swapped. */
	return uses_swap && (entry & PAGEMAP_SWAP_TYPE) < FIRST_PSEUDO_SWAP_TYPE ? PAGE_SWAPPED :
										   PAGE_MOVING;
}

/* Returns whether a second look may tell more. */
static bool find_states(const struct page_reader *reader, struct batch *batch)
{
	bool uses_swap = false, unsettled = false;
	__u64 all = 0;

	for (size_t i = 0; i < batch->count; i++)
		all |= batch->entries[i];
	if (all & PAGEMAP_SWAPPED)
		uses_swap = file_field_number(process_path(reader->thread, "status"),
					      "VmSwap:", 10);
	for (size_t i = 0; i < batch->count; i++) {
		batch->states[i] = state_of(batch->entries[i], batch->nodes[i], uses_swap);
		unsettled |= batch->states[i] == PAGE_MOVING ||
			     (batch->states[i] == PAGE_SPECIAL && batch->nodes[i] == -ENOENT);
	}
	return unsettled;
}

static int read_batch(struct page_reader *reader, struct batch *batch)
{
	for (;;) {
		int error = read_entries(reader, batch) ?: find_nodes(reader, batch);

		if (error || !find_states(reader, batch) || !reader->retries_left)
			return error;
		reader->retries_left--;
		usleep(RETRY_US);
	}
}

static int walk_extent(struct page_reader *reader, struct range range, __u64 page_size)
{
	struct batch batch = { .step = min_u64(page_size ?: base_page(), REGION_BYTES) };

	for (batch.start = range.start & -batch.step; batch.start < range.end;
	     batch.start += BATCH_PAGES * batch.step) {
		int error;

		batch.count = min_u64((range.end - batch.start - 1) / batch.step + 1, BATCH_PAGES);
		error = read_batch(reader, &batch);
		if (error)
			return error;
		for (size_t i = 0; i < batch.count; i++) {
			__u64 end = min_u64(batch.start + (i + 1) * batch.step, range.end);
			struct page_kind kind = { PAGE_RESIDENT, batch.nodes[i], page_size, 0 };

			if (batch.states[i] == PAGE_RESIDENT)
				advance_resident(reader, end, kind);
			else
				advance_without_node(reader, end, batch.states[i]);
		}
	}
	return 0;
}

/* A hugetlb mapping has its own size, which the kernel tells from Linux 6.11 on. */
static __u64 huge_page_size(const struct page_reader *reader, __u64 address)
{
	struct procmap_query query = { .size = sizeof(query), .query_addr = address };

	if (ioctl(reader->maps, PROCMAP_QUERY, &query) && ARCH_WITH_SMALL_HUGETLB &&
	    reader->run.mapping->has_file)
		return 0;
	return query.vma_page_size > base_page() ? query.vma_page_size : huge_page();
}

/* The kernel shows no pages in mappings of raw frames, whether touched or not. */
static enum page_state state_of_gaps(const struct mapping *mapping)
{
	struct stat file;

	if (!strncmp(mapping->name, "[vvar", strlen("[vvar")))
		return PAGE_SPECIAL;
	if (!strncmp(mapping->name, "/dev/", strlen("/dev/")) &&
	    strcmp(mapping->name, "/dev/zero") && !stat(mapping->name, &file) &&
	    S_ISCHR(file.st_mode))
		return PAGE_SPECIAL;
	return PAGE_UNTOUCHED;
}

static int walk_scanned(struct page_reader *reader, const struct page_region *extent)
{
	struct range range = { extent->start, extent->end };

	if (extent->categories & PAGE_IS_PFNZERO) {
		advance_without_node(reader, range.end, PAGE_ZERO);
		return 0;
	}
	return walk_extent(reader, range, extent->categories & PAGE_IS_HUGE ?
			   huge_page_size(reader, range.start) : base_page());
}

static int walk_mapping(struct page_reader *reader, struct range range)
{
	enum page_state gaps = state_of_gaps(reader->run.mapping);
	struct page_region extents[BATCH_EXTENTS];
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.end = range.end,
		.vec = (uintptr_t)extents,
		.vec_len = BATCH_EXTENTS,
		.category_anyof_mask = PAGE_IS_PRESENT | PAGE_IS_SWAPPED,
		.return_mask = PAGE_IS_PRESENT | PAGE_IS_PFNZERO | PAGE_IS_HUGE,
	};
	int error = 0;

	for (scan.start = range.start; !error && scan.start < range.end;
	     scan.start = max_u64(scan.walk_end, reader->run.range.end)) {
		int count = ioctl(reader->pagemap, PAGEMAP_SCAN, &scan);

		/* Before Linux 6.7: visit every page, and let move_pages(2) spot the zero page. */
		if (count < 0 && errno == ENOTTY) {
			reader->knows_pfns = false;
			return walk_extent(reader, range, 0);
		}
		if (count < 0)
			return -errno;
		for (int i = 0; i < count && !error; i++) {
			advance_without_node(reader, extents[i].start, gaps);
			error = walk_scanned(reader, &extents[i]);
		}
	}
	if (!error)
		advance_without_node(reader, range.end, gaps);
	return error;
}

static void enter_mapping(struct page_reader *reader, const struct mapping *mapping)
{
	end_run(reader);
	reader->run.mapping = mapping;
}

/* Visit runs that cover all of @range, in order. Returns 0 or a negative errno. */
int pages_walk(struct page_reader *reader, const struct mappings *mappings, struct range range,
	       page_run_fn visit, void *context)
{
	reader->visit = visit;
	reader->context = context;
	reader->run = (struct page_run){ .range = { range.start, range.start } };
	for (size_t i = mappings_first_after(mappings, range.start);
	     i < mappings->count && mappings->list[i].range.start < range.end; i++) {
		struct range part = range_overlap(mappings->list[i].range, range);
		int error = 0;

		advance_without_node(reader, part.start, PAGE_UNMAPPED);
		enter_mapping(reader, &mappings->list[i]);
		if ((__s64)part.start < 0)	/* [vsyscall], in the kernel's half */
			advance_without_node(reader, part.end, PAGE_SPECIAL);
		else
			error = walk_mapping(reader, part);
		if (error)
			return error;
		enter_mapping(reader, NULL);
	}
	advance_without_node(reader, range.end, PAGE_UNMAPPED);
	end_run(reader);
	return 0;
}
