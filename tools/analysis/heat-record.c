// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/heat.h"
#include "fail.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/look.h"
#include "sys/pages.h"
#include "sys/topology.h"

#define MAX_FRAMES	100
#define MIN_FRAME_MS	100
#define TARGET_ROWS	2048
/* The first pass of a look finds the replicas empty. */
#define PASSES_TO_FIND	2

struct recorder {
	struct heat *heat;
	int device, frame;
	__u64 start_ms, row_bytes;
	struct look look;
	struct page_reader reader;
	struct mappings mappings;	/* read again in a frame that needs them */
};

/* Coarser than a region for a large process, so that the record stays small. */
static __u64 choose_row_bytes(pid_t pid)
{
	struct path status = process_path(live_thread(pid), "status");
	__u64 kib = file_field_number(status, "VmRSS:", 10) +
		    file_field_number(status, "HugetlbPages:", 10);
	__u64 bytes = REGION_BYTES;

	while (kib * KIB / bytes > TARGET_ROWS)
		bytes *= 2;
	return bytes;
}

static void count_resident(const struct page_run *run, void *context)
{
	int node = node_index(run->kind.node);
	__u64 *resident = context;

	if (node >= 0)
		resident[node] += range_bytes(run->range);
}

static const struct mappings *current_mappings(struct recorder *recorder)
{
	if (!recorder->mappings.count)
		mappings_read(recorder->heat->pid, &recorder->mappings);
	return &recorder->mappings;
}

/* Once the process has exited, this finds nothing. */
static void locate(struct recorder *recorder, struct heat_row *row, enum moment moment)
{
	pages_walk(&recorder->reader, current_mappings(recorder), row->range, count_resident,
		   row->resident[moment]);
	for (int node = 0; node < MAX_NODES; node++)
		if (row->resident[moment][node])
			recorder->heat->memory_nodes |= node_bit(node);
}

static void insert_row(struct recorder *recorder, size_t index, __u64 start)
{
	struct range range = { start, start + recorder->row_bytes };
	const struct mapping *mapping = mappings_main_in(current_mappings(recorder), range);
	struct heat *heat = recorder->heat;
	struct heat_row *row;

	heat->rows = grow(heat->rows, heat->count, sizeof(*row));
	row = &heat->rows[index];
	memmove(row + 1, row, (heat->count++ - index) * sizeof(*row));
	*row = (struct heat_row){
		.range = range,
		.bytes = recorder->row_bytes,
		.mapping_start = mapping ? mapping->range.start : start,
		.name = format_string("%s", mapping ? mapping->name : "[unmapped since]"),
		.touched = allocate(heat->frames * heat->node_limit, sizeof(*row->touched)),
	};
	locate(recorder, row, BEFORE);
}

static void add_region(struct recorder *recorder, const struct numahome_region *region,
		       size_t *index)
{
	__u64 start = region->start & -recorder->row_bytes;
	struct heat *heat = recorder->heat;

	while (*index < heat->count && heat->rows[*index].range.start < start)
		++*index;
	for (int node = 0; node < heat->node_limit; node++) {
		if (!region->touched[node])
			continue;
		if (*index == heat->count || heat->rows[*index].range.start != start)
			insert_row(recorder, *index, start);
		heat->rows[*index].touched[recorder->frame * heat->node_limit + node] +=
			region->touched[node] * NOMINAL_PAGE;
		heat->cpu_nodes |= node_bit(node);
	}
}

/* A reading that comes late stands for the frames that it missed, so that the time axis holds. */
static int record_reading(struct recorder *recorder)
{
	struct heat *heat = recorder->heat;
	struct numahome_region *regions;
	int count = device_regions(recorder->device, heat->pid, &regions);
	__u64 due = (now_ms() - recorder->start_ms) / heat->frame_ms;

	while (count >= 0 && recorder->frame < (int)min_u64(due, heat->frames)) {
		size_t index = 0;

		for (int i = 0; i < count; i++)
			add_region(recorder, &regions[i], &index);
		recorder->frame++;
	}
	free(regions);
	mappings_free(&recorder->mappings);
	return count < 0 ? count : 0;
}

/* A frame can be longer than a request for a look lasts. */
static int await_frame(struct recorder *recorder)
{
	__u64 due = recorder->start_ms + (recorder->frame + 1) * recorder->heat->frame_ms;
	int error;

	do {
		sleep_until_ms(min_u64(due, now_ms() + LOOK_RENEW_MS));
		error = look_renew(&recorder->look);
	} while (!error && now_ms() < due);
	return error;
}

static void record_frames(struct recorder *recorder)
{
	struct heat *heat = recorder->heat;
	int error = 0;

	recorder->start_ms = now_ms();
	while (!error && recorder->frame < heat->frames)
		error = await_frame(recorder) ?: record_reading(recorder);
	if (error && !recorder->frame)
		look_fail(&recorder->look, error);
	if (error == -EAGAIN)
		warning("the map stops early, as process %d is no longer sampled: %s", heat->pid,
			recorder->look.obstacle);
	else if (error)
		warning("process %d ended or was detached; the map stops there", heat->pid);
	heat->frames = recorder->frame;
}

void heat_record(struct heat *heat, pid_t pid, __u64 duration_ms)
{
	struct recorder recorder = { .heat = heat, .device = managed_open(pid) };
	const struct managed *process = &recorder.look.process;

	look_begin(&recorder.look, recorder.device, pid, PASSES_TO_FIND);
	*heat = (struct heat){
		.pid = pid,
		.name = process->name,
		.cpu_nodes = process->status.cpu_nodes,
		.frames = min_u64(duration_ms / MIN_FRAME_MS, MAX_FRAMES),
		.node_limit = MAX_NODES - __builtin_clzll(topology_nodes("online") |
							  process->status.cpu_nodes),
	};
	heat->frame_ms = duration_ms / heat->frames;
	recorder.row_bytes = choose_row_bytes(pid);
	pages_open(&recorder.reader, pid);
	record_frames(&recorder);
	for (size_t i = 0; i < heat->count; i++)
		locate(&recorder, &heat->rows[i], AFTER);
	mappings_free(&recorder.mappings);
	pages_close(&recorder.reader);
	close(recorder.device);
}
