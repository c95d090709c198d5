// SPDX-License-Identifier: GPL-2.0
/* A smoothing filter in 128-bit vectors, which on arm64 are NEON's, from one array to another. */
#include "program.h"

typedef __u32 vector __attribute__((vector_size(16)));

static vector *from, *to;
static size_t length;

void program_initialise(size_t bytes)
{
	const vector odd = { 1, 3, 5, 7 };

	length = bytes / (2 * sizeof(vector));
	from = program_array(length, sizeof(*from));
	to = program_array(length, sizeof(*to));
	for (size_t i = 0; i < length; i++) {
		from[i] = (__u32)i * odd;
		to[i] = (vector){};
	}
}

__u64 program_round(void)
{
	__u64 checksum = 0;

	_Pragma("omp parallel for schedule(static) reduction(+ : checksum)")
	for (size_t i = 1; i < length - 1; i++) {
		to[i] = (from[i - 1] + 2 * from[i] + from[i + 1]) >> 2;
		checksum += to[i][0] ^ to[i][3];
	}
	return checksum;
}
