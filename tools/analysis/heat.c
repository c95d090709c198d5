// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/heat.h"
#include "fail.h"

/* A node with this share of the touches in a cell gives it its colour. */
#define OWNER_SHARE	0.6
/* A mapping with less than this share of the touches of the hottest gets no row. */
#define COLD_SHARE	0.01

static void free_row(struct heat_row *row)
{
	free(row->name);
	free(row->touched);
}

void heat_free(struct heat *heat)
{
	for (size_t i = 0; i < heat->count; i++)
		free_row(&heat->rows[i]);
	free(heat->rows);
}

bool heat_starts_mapping(const struct heat *heat, size_t row)
{
	return !row || heat->rows[row].mapping_start != heat->rows[row - 1].mapping_start;
}

static __u64 row_total(const struct heat *heat, const struct heat_row *row)
{
	return sum(row->touched, heat->frames * heat->node_limit);
}

/* The rows of one mapping. */
struct group {
	size_t first, count;
	__u64 touched;
	bool kept;
};

static int hottest_first(const void *a, const void *b)
{
	return compare_u64(((const struct group *)b)->touched, ((const struct group *)a)->touched);
}

static int lowest_first(const void *a, const void *b)
{
	return compare_u64(((const struct group *)a)->first, ((const struct group *)b)->first);
}

/* In address order, with up to @keep of the hottest marked. */
static size_t find_groups(const struct heat *heat, size_t keep, struct group *groups)
{
	size_t count = 0;

	for (size_t i = 0; i < heat->count; i++) {
		if (heat_starts_mapping(heat, i))
			groups[count++].first = i;
		groups[count - 1].count++;
		groups[count - 1].touched += row_total(heat, &heat->rows[i]);
	}
	qsort(groups, count, sizeof(*groups), hottest_first);
	for (size_t i = 0; i < count && i < keep; i++)
		groups[i].kept = groups[i].touched >= COLD_SHARE * groups[0].touched;
	qsort(groups, count, sizeof(*groups), lowest_first);
	return count;
}

static size_t rows_needed(const struct group *groups, size_t count, size_t merged)
{
	size_t rows = 0;

	for (size_t i = 0; i < count; i++)
		if (groups[i].kept)
			rows += (groups[i].count + merged - 1) / merged;
	return rows;
}

static void absorb(const struct heat *heat, struct heat_row *row, struct heat_row *next)
{
	row->range.end = next->range.end;
	row->bytes += next->bytes;
	for (int i = 0; i < heat->frames * heat->node_limit; i++)
		row->touched[i] += next->touched[i];
	for (int moment = 0; moment < NR_MOMENTS; moment++)
		for (int node = 0; node < MAX_NODES; node++)
			row->resident[moment][node] += next->resident[moment][node];
	free_row(next);
}

/* Merge rows within each mapping, and leave out the coldest mappings, until the map fits. */
void heat_condense(struct heat *heat, size_t max_rows)
{
	struct group *groups = allocate(heat->count, sizeof(*groups));
	size_t count = find_groups(heat, max_rows / 3 ?: 1, groups), merged = 1;

	while (rows_needed(groups, count, merged) > max_rows)
		merged *= 2;
	heat->count = 0;
	for (const struct group *group = groups; group < groups + count; group++) {
		heat->omitted += !group->kept;
		for (size_t i = 0; i < group->count; i++) {
			struct heat_row *row = &heat->rows[group->first + i];

			if (!group->kept)
				free_row(row);
			else if (i % merged)
				absorb(heat, &heat->rows[heat->count - 1], row);
			else
				heat->rows[heat->count++] = *row;
		}
	}
	free(groups);
}

static __u64 node_total(const struct heat *heat, const struct heat_row *row, int node,
			int first, int end)
{
	__u64 total = 0;

	for (int frame = first; frame < end; frame++)
		total += row->touched[frame * heat->node_limit + node];
	return total;
}

/* The frames from @first up to @end. */
struct heat_cell heat_cell(const struct heat *heat, const struct heat_row *row, int first, int end)
{
	__u64 touched[MAX_NODES] = {}, total;
	int top;

	for (int node = 0; node < heat->node_limit; node++)
		touched[node] = node_total(heat, row, node, first, end);
	total = sum(touched, MAX_NODES);
	top = largest(touched, MAX_NODES);
	if (!total)
		return (struct heat_cell){ .user = HEAT_IDLE };
	return (struct heat_cell){
		.user = touched[top] >= OWNER_SHARE * total ? top : HEAT_SHARED,
		.density = (double)touched[top] / row->bytes / (end - first),
	};
}

/* Of all touches in the row. */
double heat_node_share(const struct heat *heat, const struct heat_row *row, int node)
{
	return (double)node_total(heat, row, node, 0, heat->frames) / (row_total(heat, row) ?: 1);
}

/* What the hottest row averages. The kernel's window varies, so there is no absolute scale. */
double heat_peak_density(const struct heat *heat)
{
	double peak = 0;

	for (size_t i = 0; i < heat->count; i++) {
		double density = heat_cell(heat, &heat->rows[i], 0, heat->frames).density;

		peak = density > peak ? density : peak;
	}
	return peak ?: 1;
}
