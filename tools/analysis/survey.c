// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "analysis/survey.h"
#include "fail.h"
#include "print/causes.h"
#include "sys/clock.h"
#include "sys/look.h"
#include "sys/module.h"
#include "sys/pages.h"
#include "sys/topology.h"

#define FREE_HUGETLB_PAGES \
	"/sys/devices/system/node/node%d/hugepages/hugepages-%llukB/free_hugepages"
#define HUGE_PAGE_MODE	"/sys/kernel/mm/transparent_hugepage/enabled"

#define READINGS	10
/* The kernel's verdicts on a region take about as many to form. */
#define PASSES_TO_LEARN	8
#define BUSY_SHARE	0.25	/* of the CPU time of the busiest thread */
/* A node uses a mapping if it makes this share of the touches of its main user. */
#define USER_SHARE	0.1
#define CONCENTRATED	0.8

__u64 users_of(const struct mapping_use *use)
{
	__u64 most = use->touched[largest(use->touched, MAX_NODES)], users = 0;

	for (int node = 0; node < MAX_NODES; node++)
		if (use->touched[node] && use->touched[node] >= USER_SHARE * most)
			users |= node_bit(node);
	return users;
}

bool lies_on_one_node(const struct mapping_use *use)
{
	return use->resident[largest(use->resident, MAX_NODES)] >= CONCENTRATED * use->hot;
}

struct surveyor {
	struct survey *survey;
	struct mapping_use **use_of;	/* by the index of the mapping; most have none */
	__u64 *active;			/* starts of the regions that any reading saw touched */
	size_t active_count;
	const struct numahome_region *region;
	struct page_reader reader;
};

static struct mapping_use *use_of(struct surveyor *surveyor, const struct mapping *mapping)
{
	struct mapping_use **use = &surveyor->use_of[mapping - surveyor->survey->mappings.list];

	if (!*use) {
		*use = allocate(1, sizeof(**use));
		(*use)->mapping = mapping;
	}
	return *use;
}

static struct range region_range(const struct numahome_region *region)
{
	return (struct range){ region->start, region->start + REGION_BYTES };
}

static void add_touches(struct surveyor *surveyor, const struct numahome_region *region)
{
	const struct mapping *mapping = mappings_main_in(&surveyor->survey->mappings,
							 region_range(region));
	bool touched = false;

	for (int node = 0; mapping && node < MAX_NODES; node++) {
		use_of(surveyor, mapping)->touched[node] += region->touched[node];
		touched |= !!region->touched[node];
	}
	if (!touched)
		return;
	surveyor->active = grow(surveyor->active, surveyor->active_count, sizeof(__u64));
	surveyor->active[surveyor->active_count++] = region->start;
}

static int compare_starts(const void *a, const void *b)
{
	return compare_u64(*(const __u64 *)a, *(const __u64 *)b);
}

static void add_run(const struct page_run *run, void *context)
{
	struct surveyor *surveyor = context;
	__u64 bytes = range_bytes(run->range);
	__u32 flags = surveyor->region->flags;
	int node = node_index(run->kind.node);
	struct mapping_use *use;

	if (node < 0)
		return;
	use = use_of(surveyor, run->mapping);
	use->hot += bytes;
	use->resident[node] += bytes;
	if (run->kind.page_size > base_page())
		use->huge += bytes;
	if (run->kind.state == PAGE_COPIED)
		return;
	if (flags & NUMAHOME_REGION_FALSELY_SHARED)
		use->falsely_shared += bytes;
	else if ((flags & NUMAHOME_REGION_SHARED) && (flags & NUMAHOME_REGION_WRITTEN))
		use->shared_written += bytes;
	else if (flags & NUMAHOME_REGION_SHARED)
		use->shared_read += bytes;
	else if (flags & NUMAHOME_REGION_MISPLACED)
		use->misplaced += bytes;
}

static void add_pages(struct surveyor *surveyor, const struct numahome_region *regions, int count)
{
	struct survey *survey = surveyor->survey;
	struct page_reader *reader = &surveyor->reader;
	int error = 0;

	if (!surveyor->active_count)
		return;
	qsort(surveyor->active, surveyor->active_count, sizeof(__u64), compare_starts);
	reader->regions = regions;
	reader->region_count = count;
	for (int i = 0; i < count && !error; i++) {
		/* The kernel remembers a region, and its last verdict, after it has gone cold. */
		if (!bsearch(&regions[i].start, surveyor->active, surveyor->active_count,
			     sizeof(__u64), compare_starts))
			continue;
		survey->spots = grow(survey->spots, survey->spot_count, sizeof(*survey->spots));
		survey->spots[survey->spot_count++] =
			(struct spot){ regions[i].start, regions[i].flags };
		surveyor->region = &regions[i];
		error = pages_walk(reader, &survey->mappings, region_range(&regions[i]), add_run,
				   surveyor);
	}
	if (error)
		fail_process(survey->pid, error);
}

/* One window can be too short to show every user, but the kernel's latest verdicts are its best. */
static void read_regions(struct surveyor *surveyor, int device, bool last)
{
	struct numahome_region *regions;
	int count;

	count = device_regions(device, surveyor->survey->pid, &regions);
	if (count < 0)
		fail_process(surveyor->survey->pid, count);
	for (int i = 0; i < count; i++)
		add_touches(surveyor, &regions[i]);
	if (last)
		add_pages(surveyor, regions, count);
	free(regions);
}

static void collect_uses(struct surveyor *surveyor)
{
	struct survey *survey = surveyor->survey;

	for (size_t i = 0; i < survey->mappings.count; i++) {
		if (!surveyor->use_of[i])
			continue;
		survey->uses = grow(survey->uses, survey->use_count, sizeof(*survey->uses));
		survey->uses[survey->use_count++] = *surveyor->use_of[i];
		free(surveyor->use_of[i]);
	}
	free(surveyor->use_of);
}

/* A helper thread that sleeps may run anywhere without harm. */
static void judge_threads(struct survey *survey, const struct thread *before, size_t count)
{
	__u64 *ticks = allocate(survey->thread_count, sizeof(*ticks)), most;

	for (size_t i = 0; i < survey->thread_count; i++) {
		ticks[i] = survey->threads[i].cpu_ticks;
		for (size_t old = 0; old < count; old++)
			if (before[old].tid == survey->threads[i].tid)
				ticks[i] -= min_u64(before[old].cpu_ticks, ticks[i]);
	}
	most = ticks[largest(ticks, survey->thread_count)];
	for (size_t i = 0; i < survey->thread_count; i++) {
		__u64 nodes = topology_nodes_of(&survey->topology, &survey->threads[i].affinity);

		if (!ticks[i] || ticks[i] < BUSY_SHARE * most)
			continue;
		survey->threads[i].busy = true;
		survey->busy_threads++;
		survey->unpinned_threads += count_nodes(nodes) > 1;
	}
	free(ticks);
}

/* A node that is full still shows its watermarks as free. */
static __u64 room_on(int node, bool idle_cache)
{
	__u64 bytes = topology_free_bytes(node, idle_cache), kept = topology_reserved_bytes(node);

	return kept == ~0ULL ? bytes : bytes - min_u64(bytes, kept);
}

/* What decides whether a remedy would work. */
static void read_circumstances(struct survey *survey)
{
	struct path status = process_path(live_thread(survey->pid), "status");
	struct label huge_pages;

	for_each_node(node, survey->topology.memory_nodes) {
		__u64 pages = 0;

		survey->free_bytes[node] = room_on(node, module_setting_is("evict_cache", 2));
		survey->unused_bytes[node] = room_on(node, false);
		file_read_number(system_path(FREE_HUGETLB_PAGES, node_id(node), huge_page() / KIB),
				 &pages);
		survey->free_hugetlb_bytes[node] = pages * huge_page();
	}
	survey->runtime = runtime_of(survey->pid, &survey->mappings);
	survey->resident_bytes = KIB * (file_field_number(status, "VmRSS:", 10) +
					file_field_number(status, "HugetlbPages:", 10));
	survey->pinned_bytes = KIB * file_field_number(status, "VmPin:", 10);
	survey->lacks_next_touch = !module_has("next-touch");
	survey->lacks_huge_pages = file_read_choice(system_path(HUGE_PAGE_MODE), &huge_pages) ||
				   !strcmp(huge_pages.text, "never");
}

void survey_take(struct survey *survey, int device, pid_t pid, __u64 duration_ms)
{
	struct surveyor surveyor = { .survey = survey };
	struct thread *before;
	size_t count_before;
	struct look look;
	__u64 start;

	look_begin(&look, device, pid, PASSES_TO_LEARN);
	survey->pid = pid;
	survey->was_aside = look.was_aside;
	topology_read(&survey->topology);
	count_before = threads_read(pid, &before);
	/* Mappings are read half-way, so that a program that has just started has made them. */
	start = now_ms() + duration_ms / 2;
	look_require_until(&look, start);
	mappings_require(pid, &survey->mappings);
	pages_open(&surveyor.reader, pid);
	surveyor.use_of = allocate(survey->mappings.count, sizeof(*surveyor.use_of));
	for (int i = 1; i <= READINGS; i++) {
		look_require_until(&look, start + duration_ms / 2 * i / READINGS);
		read_regions(&surveyor, device, i == READINGS);
	}
	pages_close(&surveyor.reader);
	free(surveyor.active);
	mappings_read_limits(pid, &survey->mappings);
	collect_uses(&surveyor);
	read_circumstances(survey);
	survey->thread_count = threads_read(pid, &survey->threads);
	judge_threads(survey, before, count_before);
	free(before);
	look_require(&look);
	survey->name = look.process.name;
	survey->status = look.process.status;
	survey->locality = look.process.locality;
	survey->is_sampled = look.process.engine == ENGINE_SAMPLING;
	survey->flags = survey->status.flags | engine_flags(look.process.engine);
	if (runtime_has_variable(pid, SLURM_PLUGIN_VARIABLE))
		survey->flags |= JOB_OF_SLURM_PLUGIN;
}

void survey_free(struct survey *survey)
{
	mappings_free(&survey->mappings);
	free(survey->uses);
	free(survey->spots);
	free(survey->threads);
}
