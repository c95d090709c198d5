/* SPDX-License-Identifier: GPL-2.0 */
/* All that is known of the memory of one process, from its samples to its orders. */
#ifndef SAMPLING_STUDY_H
#define SAMPLING_STUDY_H

#include "sampling/figures.h"

/* Zeroed but for the memory's IDs, it is ready. */
struct study {
	struct memory memory;
	__u64 resident_pages;		/* the caller keeps this up to date */
	struct touches fresh;		/* since the last pass, in the order of their samples */
	struct touches kept;		/* by page */
	struct placer placer;
	struct figures figures;
	int unsure_windows;		/* in a row */
	bool in_pass;
};

bool study_begin_pass(struct study *study, const struct terms *terms, size_t touch_limit,
		      __u64 moved_bytes, __u64 now_ms);
void study_end_pass(struct study *study, __u64 now_ms);
bool study_is_working(const struct study *study);
__u64 study_own_bytes(const struct study *study);
void study_free(struct study *study);

#endif
