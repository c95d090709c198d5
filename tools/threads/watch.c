// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "fail.h"
#include "sampling/memory.h"
#include "sys/file.h"
#include "threads/watch.h"

/* A smaller process lives in the cache. */
#define MIN_RESIDENT_BYTES	(8 * MIB)
/* One sample's accesses that are closer are one visit, or an unrolled loop would look private. */
#define SAME_VISIT_BYTES	(64 * KIB)
#define OBJECT_SPACE		(1ULL << 63)

/* If there are too many, each has the same chance to be kept. */
static void offer(struct watch *watch, struct visit visit)
{
	size_t slot = watch->offered++;

	if (watch->count < MAX_VISITS)
		watch->count++;
	else
		slot = nrand48(watch->seed) % watch->offered;
	if (slot < MAX_VISITS)
		watch->fresh[slot] = visit;
}

static bool repeats_a_visit(const struct access *accesses, int index)
{
	for (int i = 0; i < index; i++)
		if (accesses[i].address - accesses[index].address + SAME_VISIT_BYTES <
		    2 * SAME_VISIT_BYTES)
			return true;
	return false;
}

static void take_record(const struct record *record, void *context)
{
	struct watch *watch = context;
	int node = places_node_from(&watch->crew->places, record->node), count;
	struct access accesses[MAX_ACCESSES];

	if (record->kind != RECORD_SAMPLE)
		return;
	crew_add(watch->crew, record->pid, record->tid, watch->job);
	if (!watch->is_open || node == NO_NODE)
		return;
	count = decoder_find_accesses(&watch->decoder, record, accesses);
	for (int i = 0; i < count; i++)
		if (!repeats_a_visit(accesses, i))
			offer(watch, (struct visit){
				.space = record->pid,
				.page = accesses[i].address / NOMINAL_PAGE,
				.tid = record->tid,
				.node = node,
			});
}

void watch_drain(struct watch *watch)
{
	for (watch->job = 0; watch->job < watch->jobs->count; watch->job++)
		events_drain(&watch->jobs->list[watch->job].events, take_record, watch);
}

void watch_open(struct watch *watch)
{
	watch->is_open = false;
	watch_drain(watch);
	watch->is_open = true;
	watch->count = 0;
	watch->offered = 0;
	decoder_begin_window(&watch->decoder);
	for (int i = 0; i < watch->jobs->count; i++)
		events_resume(&watch->jobs->list[i].events);
}

void watch_pause(struct watch *watch)
{
	watch->is_open = false;
	for (int i = 0; i < watch->jobs->count; i++)
		events_pause(&watch->jobs->list[i].events);
}

/* Processes map shared memory, and files that they only read, at addresses of their own. */
static void name_object(struct visit *visit, const struct mappings *mappings)
{
	__u64 address = visit->page * NOMINAL_PAGE;
	const struct mapping *mapping = mappings_main_in(mappings,
							 (struct range){ address, address + 1 });

	if (!mapping || !mapping->has_file ||
	    (mapping->permissions[3] != 's' && mapping->permissions[1] == 'w'))
		return;
	visit->space = OBJECT_SPACE | (mapping->device * 0x9e3779b97f4a7c15 + mapping->inode);
	visit->page = (address - mapping->range.start + mapping->offset) / NOMINAL_PAGE;
}

/* The @visits are one process's. Those that have a page are kept, at the front of the list. */
static void locate(struct watch *watch, const struct visit *visits, size_t count, bool alone)
{
	struct memory memory = { .pid = visits->space, .tid = live_thread(visits->space) };
	__u64 resident = memory_resident_pages(memory.tid) * NOMINAL_PAGE +
			 KIB * file_field_number(process_path(memory.tid, "status"),
						 "HugetlbPages:", 10);
	struct mappings mappings = {};
	__u64 *pages;
	int *homes;

	if (resident < MIN_RESIDENT_BYTES)
		return;
	watch->resident_bytes += resident;
	pages = allocate(count, sizeof(*pages));
	homes = allocate(count, sizeof(*homes));
	for (size_t i = 0; i < count; i++)
		pages[i] = visits[i].page;
	memory_locate(&memory, count, pages, homes);
	if (!alone)
		mappings_read(memory.pid, &mappings);
	for (size_t i = 0; i < count; i++) {
		struct visit visit = visits[i];

		if (homes[i] == NOWHERE)
			continue;
		visit.home = places_node_from(&watch->crew->places, homes[i]);
		name_object(&visit, &mappings);
		watch->remote += visit.home != visit.node;
		watch->fresh[watch->count++] = visit;
	}
	mappings_free(&mappings);
	free(pages);
	free(homes);
}

static int compare_spaces(const void *a, const void *b)
{
	return compare_u64(((const struct visit *)a)->space, ((const struct visit *)b)->space);
}

/* Sampling goes on until watch_pause(). */
void watch_close(struct watch *watch, struct history *history)
{
	size_t all = watch->count;

	qsort(watch->fresh, all, sizeof(*watch->fresh), compare_spaces);
	watch->count = 0;
	watch->resident_bytes = 0;
	watch->remote = 0;
	for (size_t first = 0, end = 0; first < all; first = end) {
		while (end < all && watch->fresh[end].space == watch->fresh[first].space)
			end++;
		locate(watch, watch->fresh + first, end - first, end - first == all);
	}
	watch->remote /= watch->count ?: 1;
	if (watch->count)
		history_add(history, watch->fresh, watch->count);
}
