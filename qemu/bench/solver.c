// SPDX-License-Identifier: GPL-2.0
/*
 * Conjugate gradients on a sparse matrix in compressed rows: the 27-point
 * Laplacian of a cube. A round is a few iterations from x = 0.
 */
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "program.h"

#define STENCIL		27
#define ITERATIONS	3
#define VECTORS		4
#define ROW_BYTES	(STENCIL * (sizeof(double) + sizeof(int)) + sizeof(size_t) + \
			 VECTORS * sizeof(double))
/* Sums are formed block by block, so that they round alike with any number of threads. */
#define BLOCKS		1024

static int side;
static size_t rows, *row_start;
static int *columns;
static double *values, *x, *residual, *direction, *product;

static bool inside(int coordinate)
{
	return coordinate >= 0 && coordinate < side;
}

static size_t fill_row(int row, size_t entry)
{
	int i = row / side / side, j = row / side % side, k = row % side;

	for (int point = 0; point < STENCIL; point++) {
		int di = point / 9 - 1, dj = point / 3 % 3 - 1, dk = point % 3 - 1;

		if (!inside(i + di) || !inside(j + dj) || !inside(k + dk))
			continue;
		columns[entry] = row + (di * side + dj) * side + dk;
		values[entry] = columns[entry] == row ? STENCIL - 1 : -1;
		entry++;
	}
	return entry;
}

static double *new_vector(void)
{
	double *vector = program_array(rows, sizeof(*vector));

	for (size_t row = 0; row < rows; row++)
		vector[row] = 1;
	return vector;
}

void program_initialise(size_t bytes)
{
	size_t edge_points;

	side = cbrt(bytes / ROW_BYTES);
	rows = (size_t)side * side * side;
	if (rows > INT_MAX)
		errx(EXIT_USAGE, "--mib is too large for 32-bit column numbers");
	edge_points = 3 * side - 2;
	row_start = program_array(rows + 1, sizeof(*row_start));
	columns = program_array(edge_points * edge_points * edge_points, sizeof(*columns));
	values = program_array(edge_points * edge_points * edge_points, sizeof(*values));
	/* Reading it first would map the zero page, and cost the array a huge page. */
	row_start[0] = 0;
	for (size_t row = 0; row < rows; row++)
		row_start[row + 1] = fill_row(row, row_start[row]);
	x = new_vector();
	residual = new_vector();
	direction = new_vector();
	product = new_vector();
}

/* Apply @step to every row in parallel. Return: the sum of its results. */
static inline double sum_rows(double (*step)(size_t row, double factor), double factor)
{
	double sums[BLOCKS], total = 0;

	_Pragma("omp parallel for schedule(static)")
	for (size_t block = 0; block < BLOCKS; block++) {
		size_t end = rows * (block + 1) / BLOCKS;
		double sum = 0;

		for (size_t row = rows * block / BLOCKS; row < end; row++)
			sum += step(row, factor);
		sums[block] = sum;
	}
	for (size_t block = 0; block < BLOCKS; block++)
		total += sums[block];
	return total;
}

static double restart(size_t row, double guess)
{
	x[row] = guess;
	residual[row] = unit_random(row) - 0.5;
	direction[row] = residual[row];
	return residual[row] * residual[row];
}

static double multiply(size_t row, double sum)
{
	for (size_t entry = row_start[row]; entry < row_start[row + 1]; entry++)
		sum += values[entry] * direction[columns[entry]];
	product[row] = sum;
	return direction[row] * sum;
}

static double advance(size_t row, double alpha)
{
	x[row] += alpha * direction[row];
	residual[row] -= alpha * product[row];
	return residual[row] * residual[row];
}

static double turn(size_t row, double beta)
{
	direction[row] = residual[row] + beta * direction[row];
	return x[row];
}

__u64 program_round(void)
{
	double first_norm = sum_rows(restart, 0), norm = first_norm, solution_sum = 0;

	for (int i = 0; i < ITERATIONS; i++) {
		double new_norm = sum_rows(advance, norm / sum_rows(multiply, 0));

		solution_sum = sum_rows(turn, new_norm / norm);
		norm = new_norm;
	}
	if (!(norm < first_norm))
		errx(EXIT_FAILURE, "WRONG DATA: the residual did not fall");
	return bits_of(norm) ^ bits_of(solution_sum);
}
