// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <numaif.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "arch.h"
#include "sampling/memory.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/pagemap.h"
#include "sys/topology.h"

#define BATCH_PAGES	512
/* Some files make the kernel walk all page tables. They are believed for so many times as long. */
#define LIMITS_LIFE	10
#define HUGE_LIFE	500

/* Without hugetlb pages, which are not moved. */
__u64 memory_resident_pages(pid_t tid)
{
	char sizes[128];

	file_read(process_path(tid, "statm"), sizes, sizeof(sizes));
	return strtoull(sizes + strcspn(sizes, " "), NULL, 10) * (base_page() / NOMINAL_PAGE);
}

/* @tid may have exited since it was sampled. */
void memory_open(struct memory *memory, pid_t tid)
{
	memory->tid = tgkill(memory->pid, tid, 0) ? live_thread(memory->pid) : tid;
	memory->allowed_nodes = allowed_memory_nodes(memory->tid);
	memory->pagemap = open(process_path(memory->tid, "pagemap").text, O_RDONLY | O_CLOEXEC);
}

void memory_close(struct memory *memory)
{
	close(memory->pagemap);
}

/* A page that is absent, or on a node that has no index, is NOWHERE. */
void memory_locate(const struct memory *memory, size_t count, const __u64 *pages, int *homes)
{
	for (size_t done = 0; done < count; done += BATCH_PAGES) {
		size_t size = min_u64(count - done, BATCH_PAGES);
		void *addresses[BATCH_PAGES];
		bool failed;

		for (size_t i = 0; i < size; i++)
			addresses[i] = (void *)(uintptr_t)(pages[done + i] * NOMINAL_PAGE);
		failed = move_pages(memory->tid, size, addresses, NULL, homes + done, 0);
		for (size_t i = done; i < done + size; i++)
			homes[i] = failed ? NOWHERE : node_index(homes[i]);
	}
}

static __u64 believe_until(__u64 cpu_ns_before, int life)
{
	return now_ms() + life * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns_before) / 1000000;
}

/* Small pages that are taken for a huge one only move together, until they are "split". */
static bool looks_huge(struct memory *memory, __u64 page)
{
	__u64 ends[] = { page, page + huge_page() / NOMINAL_PAGE - 1 };
	int homes[ARRAY_SIZE(ends)];

	if (now_ms() >= memory->huge_until_ms) {
		struct path totals = process_path(memory->tid, "smaps_rollup");
		__u64 before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		memory->has_huge_pages = file_field_number(totals, "AnonHugePages:", 10);
		memory->huge_until_ms = believe_until(before, HUGE_LIFE);
	}
	if (!memory->has_huge_pages)
		return false;
	memory_locate(memory, ARRAY_SIZE(ends), ends, homes);
	return homes[0] != NOWHERE && homes[0] == homes[1];
}

/* Returns 1 if @address is in a huge page, 0 if not, and -1 before Linux 6.7. */
static int scan_for_huge(const struct memory *memory, __u64 address)
{
	struct page_region found;
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.start = address,
		.end = address + base_page(),
		.vec = (uintptr_t)&found,
		.vec_len = 1,
		.category_mask = PAGE_IS_HUGE | PAGE_IS_PRESENT,
		.return_mask = PAGE_IS_HUGE,
	};

	return ioctl(memory->pagemap, PAGEMAP_SCAN, &scan);
}

/* Does a huge_page() start at @page? Before Linux 6.7 that is a guess. */
bool memory_is_huge(struct memory *memory, __u64 page, bool was_split)
{
	int count = scan_for_huge(memory, page * NOMINAL_PAGE);

	memory->guesses_huge = count < 0;
	if (count < 0)
		return !was_split && looks_huge(memory, page);
	/* A smaller hugetlb page at its start does not speak for the rest. */
	if (count && ARCH_WITH_SMALL_HUGETLB)
		count = scan_for_huge(memory, page * NOMINAL_PAGE + huge_page() - base_page());
	return count > 0;
}

const struct mappings *memory_limits(struct memory *memory)
{
	__u64 before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (now_ms() < memory->limits_until_ms)
		return &memory->limits;
	mappings_free(&memory->limits);
	mappings_read(memory->tid, &memory->limits);
	mappings_read_limits(memory->tid, &memory->limits);
	memory->limits_until_ms = believe_until(before, LIMITS_LIFE);
	return &memory->limits;
}

void memory_forget(struct memory *memory)
{
	mappings_free(&memory->limits);
	*memory = (struct memory){ .pid = memory->pid, .tid = memory->pid };
}

/* NOWHERE unless the thread's affinity keeps it to one node. */
int memory_node_of_thread(const struct topology *topology, pid_t tid)
{
	struct cpus cpus = {};
	__u64 nodes;

	if (sched_getaffinity(tid, sizeof(cpus), cpus.set))
		return NOWHERE;
	nodes = topology_nodes_of(topology, &cpus);
	return count_nodes(nodes) == 1 ? next_node(nodes, 0) : NOWHERE;
}
