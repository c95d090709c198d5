// SPDX-License-Identifier: GPL-2.0
/* a = b + s * c over three long vectors. */
#include "program.h"

#define SCALE 3.0

static double *a, *b, *c;
static size_t length;

void program_initialise(size_t bytes)
{
	length = bytes / (3 * sizeof(double));
	a = program_array(length, sizeof(*a));
	b = program_array(length, sizeof(*b));
	c = program_array(length, sizeof(*c));
	for (size_t i = 0; i < length; i++) {
		a[i] = 1;
		b[i] = (int)(i % 1021);
		c[i] = (int)(i % 1024);
	}
}

__u64 program_round(void)
{
	__u64 checksum = 0;

	_Pragma("omp parallel for schedule(static) reduction(+ : checksum)")
	for (size_t i = 0; i < length; i++) {
		a[i] = b[i] + SCALE * c[i];
		checksum += bits_of(a[i]) >> 20;
	}
	return checksum;
}
