// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "fail.h"
#include "sampling/study.h"

/* For each node at work. Fewer cannot show a new phase, and wait for the next window's. */
#define MIN_TOUCHES		16
/* A span needs at least one touch for each such share of the resident memory. */
#define WIDEST_GAP_ONE_IN	32
/* While so much is remote and not understood, more samples may well help. */
#define UNSURE_SHARE		0.1
#define UNSURE_PATIENCE		(2 * MAX_AGE)
/* When threads with this share of the touches change node, the policy's history is void. */
#define MOVED_ONE_IN		8

struct seat {
	pid_t tid;
	int node;
};

static bool are_enough(const struct touches *touches)
{
	__u64 nodes = 0;

	for (size_t i = 0; i < touches->count; i++)
		nodes |= node_bit(touches->list[i].node);
	return touches->count >= MIN_TOUCHES * max_u64(count_nodes(nodes), 2);
}

/* One that has most of the touches, if any has. */
static pid_t busiest_thread(const struct touches *touches)
{
	size_t lead = 0;
	pid_t tid = 0;

	for (size_t i = 0; i < touches->count; i++) {
		if (!lead)
			tid = touches->list[i].tid;
		lead += touches->list[i].tid == tid ? 1 : -1;
	}
	return tid;
}

/* A wrongly guessed address mostly has no page, and is dropped here. */
static void find_homes(struct touches *touches, const struct memory *memory)
{
	__u64 *pages = allocate(touches->count, sizeof(*pages));
	int *homes = allocate(touches->count, sizeof(*homes));
	size_t count = 0;

	for (size_t i = 0; i < touches->count; i++)
		pages[i] = touches->list[i].page;
	memory_locate(memory, touches->count, pages, homes);
	for (size_t i = 0; i < touches->count; i++) {
		touches->list[i].home = homes[i];
		if (homes[i] != NOWHERE)
			touches->list[count++] = touches->list[i];
	}
	touches->count = count;
	free(pages);
	free(homes);
}

static int compare_seats(const void *a, const void *b)
{
	return compare_u64(((const struct seat *)a)->tid, ((const struct seat *)b)->tid);
}

/* The threads that made @touches, by ID. The caller frees them. */
static size_t find_seats(const struct touches *touches, const struct topology *topology,
			 struct seat **seats)
{
	struct seat *list = allocate(touches->count, sizeof(*list));
	size_t count = 0;

	for (size_t i = 0; i < touches->count; i++)
		list[i].tid = touches->list[i].tid;
	qsort(list, touches->count, sizeof(*list), compare_seats);
	for (size_t i = 0; i < touches->count; i++) {
		pid_t tid = list[i].tid;

		if (!count || list[count - 1].tid != tid)
			list[count++] = (struct seat){ tid, memory_node_of_thread(topology, tid) };
	}
	*seats = list;
	return count;
}

/* A thread that has been bound to another node takes its evidence along. */
static void follow_threads(struct study *study, const struct topology *topology)
{
	struct seat *seats;
	size_t count = find_seats(&study->fresh, topology, &seats), moved = 0;

	for (size_t i = 0; i < study->kept.count; i++) {
		struct touch *touch = &study->kept.list[i];
		const struct seat *seat = bsearch(&(struct seat){ .tid = touch->tid }, seats, count,
						  sizeof(*seats), compare_seats);

		if (seat && seat->node != NOWHERE && seat->node != touch->node) {
			touch->node = seat->node;
			moved++;
		}
	}
	free(seats);
	if (moved > study->kept.count / MOVED_ONE_IN)
		placer_start_afresh(&study->placer);
}

/* Returns false if there is too little to go by. Otherwise the memory is open until the end. */
bool study_begin_pass(struct study *study, const struct terms *terms, size_t touch_limit,
		      __u64 moved_bytes, __u64 now_ms)
{
	struct span_rules rules = {
		.finest_shift = placer_finest_shift(&study->placer),
		.owner_lead_percent = terms->rules.owner_lead_percent,
		.widest_gap = study->resident_pages / WIDEST_GAP_ONE_IN,
	};
	struct spans spans = {};
	double unsure = 1;

	if (!are_enough(&study->fresh))
		return false;
	memory_open(&study->memory, busiest_thread(&study->fresh));
	follow_threads(study, &terms->topology);
	touches_sort(&study->fresh);
	find_homes(&study->fresh, &study->memory);
	spans_drop_outdated(&study->kept, &study->fresh, rules);
	touches_merge(&study->kept, &study->fresh, touch_limit);
	spans_find(&spans, &study->kept, rules);
	placer_begin_pass(&study->placer, &spans, &study->memory, terms, now_ms);
	if (study->placer.policy.window.trusted) {
		unsure = figures_add(&study->figures, &study->kept, &spans, &study->placer,
				     moved_bytes);
		study->unsure_windows = unsure > UNSURE_SHARE ? study->unsure_windows + 1 : 0;
	}
	free(spans.list);
	study->in_pass = true;
	return true;
}

void study_end_pass(struct study *study, __u64 now_ms)
{
	placer_end_pass(&study->placer, now_ms);
	memory_close(&study->memory);
	study->in_pass = false;
}

bool study_is_working(const struct study *study)
{
	return study->placer.policy.pace.working ||
	       (study->unsure_windows && study->unsure_windows < UNSURE_PATIENCE);
}

__u64 study_own_bytes(const struct study *study)
{
	return sizeof(*study) + tracts_own_bytes(&study->placer.tracts) +
	       (study->fresh.capacity + study->kept.capacity) * sizeof(struct touch);
}

void study_free(struct study *study)
{
	if (study->in_pass)
		memory_close(&study->memory);
	memory_forget(&study->memory);
	touches_free(&study->fresh);
	touches_free(&study->kept);
	placer_free(&study->placer);
}
