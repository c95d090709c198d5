// SPDX-License-Identifier: GPL-2.0
/*
 * Cross-section look-ups, as in Monte Carlo particle transport. Each one finds
 * a random energy in a shared grid by binary search, follows the grid's index
 * into the shared tables of a material's nuclides, and adds to private tallies.
 */
#include "program.h"

#define NUCLIDES		16
#define MATERIAL_NUCLIDES	6
#define REACTIONS		4
#define POINTS_PER_LOOKUP	4	/* so that a round covers the tables at any size */
#define ENERGY_BITS		20	/* of an energy, below its grid point's number */

struct table_row {
	__u64 sections[REACTIONS];
};

static size_t grid_points, table_rows;
static __u64 *grid;
static __u32 (*grid_index)[NUCLIDES];
static struct table_row *tables;

void program_initialise(size_t bytes)
{
	grid_points = bytes / 2 / (sizeof(*grid) + sizeof(*grid_index));
	table_rows = bytes / 2 / NUCLIDES / sizeof(*tables);
	grid = program_array(grid_points, sizeof(*grid));
	grid_index = program_array(grid_points, sizeof(*grid_index));
	tables = program_array(NUCLIDES * table_rows, sizeof(*tables));

	for (size_t point = 0; point < grid_points; point++) {
		size_t row = (__uint128_t)point * (table_rows - NUCLIDES) / grid_points;

		grid[point] = point << ENERGY_BITS | mix(point) >> (64 - ENERGY_BITS);
		for (int nuclide = 0; nuclide < NUCLIDES; nuclide++)
			grid_index[point][nuclide] = row + nuclide;
	}
	for (size_t row = 0; row < NUCLIDES * table_rows; row++)
		for (int reaction = 0; reaction < REACTIONS; reaction++)
			tables[row].sections[reaction] = mix(row) >> (32 + reaction);
}

static size_t search_grid(__u64 energy)
{
	size_t low = 0, high = grid_points;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (grid[middle] <= energy)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static void look_up(__u64 random, __u64 *tallies)
{
	__u64 energy = below(random, grid_points << ENERGY_BITS);
	const __u32 *rows = grid_index[search_grid(energy)];
	__u64 weight = energy % 256;

	for (int i = 0; i < MATERIAL_NUCLIDES; i++) {
		int nuclide = (random + 3 * i) % NUCLIDES;
		const struct table_row *row = &tables[nuclide * table_rows + rows[nuclide]];

		for (int reaction = 0; reaction < REACTIONS; reaction++)
			tallies[reaction] += (256 - weight) * row[0].sections[reaction] +
					     weight * row[1].sections[reaction];
	}
}

__u64 program_round(void)
{
	__u64 tallies[REACTIONS] = {}, checksum = 0;

	_Pragma("omp parallel for schedule(static) reduction(+ : tallies)")
	for (size_t lookup = 0; lookup < grid_points / POINTS_PER_LOOKUP; lookup++)
		look_up(mix(lookup), tallies);
	for (int reaction = 0; reaction < REACTIONS; reaction++)
		checksum = mix(checksum + tallies[reaction]);
	return checksum;
}
