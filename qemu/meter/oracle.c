// SPDX-License-Identifier: GPL-2.0
/*
 * Misses are collected by address space and virtual page, which a migration
 * does not change. At the end, mappings that were last seen in one frame are
 * one page: that joins shared memory and files, at whatever addresses.
 *
 * The best placement is chosen with hindsight, and so gains from chance. One
 * that is chosen by the misses of a rehearsal, just before, cannot.
 *
 * The one lock covers adding a mapping. Lookups take none: a slot is set once,
 * when its mapping is ready.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "oracle.h"

#define HUGE_PAGE_FRAMES	512
#define MAPPINGS_FOR_A_FRAME	4
#define RECENT_MAPPINGS		256

/* The misses of a page, or of a huge page. */
struct demand {
	__u64 misses[MAX_NODES];
	bool written;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mapping *recent[MAX_CPUS][RECENT_MAPPINGS];

/* The host gives memory only to the parts that are used. */
static struct {
	char *mappings;
	__u32 *slots;	/* a hash table, twice the capacity, of 1 + a mapping's index */
	size_t mapping_size, count, capacity;
	bool overflowed, rehearsed;
	const __u64 *node_bytes;
	int nr_nodes;
} table;

static struct mapping *mapping_at(size_t index)
{
	return (struct mapping *)(table.mappings + index * table.mapping_size);
}

void oracle_start(const __u64 *node_bytes, int nr_nodes)
{
	size_t frames = 0;

	for (int node = 0; node < nr_nodes; node++)
		frames += node_bytes[node] / METER_PAGE_SIZE;
	for (table.capacity = 1; table.capacity < MAPPINGS_FOR_A_FRAME * frames;)
		table.capacity *= 2;
	table.node_bytes = node_bytes;
	table.nr_nodes = nr_nodes;
	table.mapping_size = sizeof(struct mapping) + 2 * nr_nodes * sizeof(__u64);
	table.mappings = calloc(table.capacity, table.mapping_size);
	table.slots = calloc(2 * table.capacity, sizeof(*table.slots));
	if (!table.mappings || !table.slots) {
		fputs("meter: no memory for the oracle\n", stderr);
		/* Not exit(), whose handlers would wait for the stopped CPUs. */
		_exit(EXIT_FAILURE);
	}
}

/* Return: NULL if there is no such mapping. @slot is then where it belongs. */
static struct mapping *look_up(__u64 space, __u64 page, __u32 **slot)
{
	for (size_t place = (space * 31 + page) * 0x9e3779b97f4a7c15ULL >> 32; ; place++) {
		__u32 entry;

		*slot = &table.slots[place & (2 * table.capacity - 1)];
		entry = __atomic_load_n(*slot, __ATOMIC_ACQUIRE);
		if (!entry)
			return NULL;
		if (mapping_at(entry - 1)->page == page && mapping_at(entry - 1)->space == space)
			return mapping_at(entry - 1);
	}
}

static struct mapping *add_mapping(__u64 space, __u64 page)
{
	struct mapping *mapping;
	__u32 *slot;

	pthread_mutex_lock(&lock);
	mapping = look_up(space, page, &slot);
	if (!mapping && table.count < table.capacity) {
		mapping = mapping_at(table.count++);
		mapping->space = space;
		mapping->page = page;
		__atomic_store_n(slot, table.count, __ATOMIC_RELEASE);
	}
	table.overflowed |= !mapping;
	pthread_mutex_unlock(&lock);
	return mapping;
}

struct mapping *oracle_find(unsigned int cpu, __u64 space, __u64 address)
{
	__u64 page = address / METER_PAGE_SIZE;
	struct mapping **last = &recent[cpu][page % RECENT_MAPPINGS];
	__u32 *slot;

	if (!*last || (*last)->page != page || (*last)->space != space)
		*last = look_up(space, page, &slot) ?: add_mapping(space, page);
	return *last;
}

void oracle_note_miss(struct mapping *mapping, __u64 frame, int node, bool local)
{
	__atomic_store_n(&mapping->frame, frame, __ATOMIC_RELAXED);
	__atomic_fetch_add(&mapping->misses[node], 1, __ATOMIC_RELAXED);
	if (local)
		__atomic_fetch_add(&mapping->local, 1, __ATOMIC_RELAXED);
}

void oracle_note_write(struct mapping *mapping, __u64 frame)
{
	__atomic_store_n(&mapping->frame, frame, __ATOMIC_RELAXED);
	__atomic_store_n(&mapping->written, true, __ATOMIC_RELAXED);
}

void oracle_end_rehearsal(void)
{
	size_t size = table.nr_nodes * sizeof(__u64);

	for (size_t index = 0; index < table.count; index++) {
		struct mapping *mapping = mapping_at(index);

		memcpy(mapping->misses + table.nr_nodes, mapping->misses, size);
		memset(mapping->misses, 0, size);
		mapping->written_in_rehearsal = mapping->written;
		mapping->written = false;
		mapping->local = 0;
	}
	table.rehearsed = true;
}

static int compare_frames(const void *a, const void *b)
{
	const struct mapping *first = a, *second = b;

	return (first->frame > second->frame) - (first->frame < second->frame);
}

static void add_misses(struct demand *demand, const __u64 *misses)
{
	for (int node = 0; node < table.nr_nodes; node++)
		demand->misses[node] += misses[node];
}

/* Return: -1 if no node with memory has missed. */
static int best_node(const struct demand *demand)
{
	__u64 most = 0;
	int best = -1;

	for (int node = 0; node < table.nr_nodes; node++) {
		if (table.node_bytes[node] && demand->misses[node] > most) {
			most = demand->misses[node];
			best = node;
		}
	}
	return best;
}

static __u64 local_on_best_node(const struct demand *demand)
{
	int node = best_node(demand);

	return node < 0 ? 0 : demand->misses[node];
}

static __u64 local_with_copies(const struct demand *demand)
{
	__u64 sum = 0;

	if (demand->written)
		return local_on_best_node(demand);
	for (int node = 0; node < table.nr_nodes; node++)
		sum += table.node_bytes[node] ? demand->misses[node] : 0;
	return sum;
}

/* Nothing is known of a page that the rehearsal did not miss on, so it stays where it was. */
static void foresee(struct meter_oracle *oracle, const struct demand *rehearsal,
		    const struct demand *demand, __u64 local)
{
	int node = best_node(rehearsal);
	bool copied = node >= 0 && !rehearsal->written && !demand->written;

	if (node >= 0)
		local = demand->misses[node];
	oracle->foreseen += local;
	oracle->foreseen_copied += copied ? local_with_copies(demand) : local;
}

/*
 * Judge the frame whose mappings start at @index, and return the index after them.
 * A frame of a huge page has the same offset in its 2 MiB as its address has.
 */
static size_t judge_frame(struct meter_oracle *oracle, size_t index, struct demand *huge_page)
{
	__u64 frame = mapping_at(index)->frame;
	struct demand demand = {}, rehearsal = {};
	bool huge = false;
	__u64 local = 0;

	for (; index < table.count && mapping_at(index)->frame == frame; index++) {
		const struct mapping *mapping = mapping_at(index);

		add_misses(&demand, mapping->misses);
		add_misses(&rehearsal, mapping->misses + table.nr_nodes);
		demand.written |= mapping->written;
		rehearsal.written |= mapping->written_in_rehearsal;
		huge |= (mapping->page - frame) % HUGE_PAGE_FRAMES == 0;
		local += mapping->local;
	}
	oracle->local += local;
	if (table.rehearsed)
		foresee(oracle, &rehearsal, &demand, local);
	for (int node = 0; node < table.nr_nodes; node++)
		oracle->misses += demand.misses[node];
	oracle->best += local_on_best_node(&demand);
	oracle->best_copied += local_with_copies(&demand);
	if (huge)
		add_misses(huge_page, demand.misses);
	else
		oracle->best_unsplit += local_on_best_node(&demand);
	return index;
}

struct meter_oracle oracle_stop(void)
{
	struct meter_oracle oracle = { .overflowed = table.overflowed };

	qsort(table.mappings, table.count, table.mapping_size, compare_frames);
	for (size_t index = 0; index < table.count;) {
		__u64 block = mapping_at(index)->frame / HUGE_PAGE_FRAMES;
		struct demand huge_page = {};

		while (index < table.count && mapping_at(index)->frame / HUGE_PAGE_FRAMES == block)
			index = judge_frame(&oracle, index, &huge_page);
		oracle.best_unsplit += local_on_best_node(&huge_page);
	}
	free(table.mappings);
	free(table.slots);
	memset(&table, 0, sizeof(table));
	memset(recent, 0, sizeof(recent));
	return oracle;
}
