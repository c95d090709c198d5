// SPDX-License-Identifier: GPL-2.0
/* y = A x for a dense square matrix, each thread taking a block of rows. */
#include <math.h>

#include "program.h"

static double *matrix, *x, *y;
static size_t order;

void program_initialise(size_t bytes)
{
	order = sqrt(bytes / sizeof(double));
	matrix = program_array(order * order, sizeof(*matrix));
	x = program_array(order, sizeof(*x));
	y = program_array(order, sizeof(*y));
	for (size_t i = 0; i < order * order; i++)
		matrix[i] = (int)(i % 1021);
	for (size_t i = 0; i < order; i++) {
		x[i] = unit_random(i);
		y[i] = 0;
	}
}

__u64 program_round(void)
{
	__u64 checksum = 0;

	_Pragma("omp parallel for schedule(static) reduction(+ : checksum)")
	for (size_t row = 0; row < order; row++) {
		double sum = 0;

		for (size_t column = 0; column < order; column++)
			sum += matrix[row * order + column] * x[column];
		y[row] = sum;
		checksum += bits_of(sum);
	}
	return checksum;
}
