// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: vector-job neon|sve BYTES STRETCH
 *
 * For arm64. One thread fills an array on huge pages of node 0 and prints its address, which has a
 * tag. Then the threads take turns every STRETCH bytes, and count each word up for ever. It aborts
 * on a word that is wrong.
 */
#pragma GCC target("+nosve")
#include <arm_neon.h>
#include <numaif.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "util.h"

#define TAG	(0x5aULL << 56)

/* Each returns whether all words held @round. */
typedef bool (*count_fn)(uint64_t *words, size_t count, uint64_t round);

static bool count_by_neon(uint64_t *words, size_t count, uint64_t round)
{
	uint64x2_t wrong = vdupq_n_u64(0);

	for (uint64_t *end = words + count; words < end; words += 4) {
		uint64x2x2_t four = vld1q_u64_x2(words);

		wrong |= (four.val[0] ^ round) | (four.val[1] ^ round);
		four.val[0] += 1;
		four.val[1] += 1;
		vst1q_u64_x2(words, four);
	}
	return !(wrong[0] | wrong[1]);
}

#pragma GCC push_options
#pragma GCC target("+sve")
#include <arm_sve.h>

static bool count_by_sve(uint64_t *words, size_t count, uint64_t round)
{
	svuint64_t wrong = svdup_u64(0);

	for (size_t i = 0; i < count; i += svcntd()) {
		svbool_t lanes = svwhilelt_b64(i, count);
		svuint64_t some = svld1(lanes, words + i);

		wrong = svorr_m(lanes, wrong, sveor_x(lanes, some, round));
		svst1(lanes, words + i, svadd_x(lanes, some, 1));
	}
	return !svorv(svptrue_b64(), wrong);
}

#pragma GCC pop_options

/* Its array has no name here, so that one can be had only by unwinding to main(). */
[[gnu::noipa]] static void work(count_fn count, uintptr_t start, size_t bytes, size_t stretch)
{
	_Pragma("omp parallel")
	for (uint64_t round = 0;; round++) {
		for (size_t at = omp_get_thread_num() * stretch; at < bytes;
		     at += omp_get_num_threads() * stretch)
			if (!count((uint64_t *)(start + at), stretch / sizeof(uint64_t), round))
				abort();
	}
}

int main(int argc, char **argv)
{
	size_t bytes = argc == 4 ? atol(argv[2]) : 0;
	char *volatile counters = aligned_alloc(huge_page(), bytes);
	unsigned long first_node = 1;

	/* Linux takes a huge page from another node before it reclaims for one. */
	if (!bytes || !counters || madvise(counters, bytes, MADV_HUGEPAGE) ||
	    mbind(counters, bytes, MPOL_BIND, &first_node, 2, 0))
		return 2;
	memset(counters, 0, bytes);
	mbind(counters, bytes, MPOL_DEFAULT, NULL, 0, 0);
	/* Or khugepaged would join what has been split, and so move it. */
	madvise(counters, bytes, MADV_NOHUGEPAGE);
	counters += TAG;
	printf("%p\n", counters);
	fflush(stdout);
	work(strcmp(argv[1], "sve") ? count_by_neon : count_by_sve, (uintptr_t)counters, bytes,
	     atol(argv[3]));
	return !counters;
}
