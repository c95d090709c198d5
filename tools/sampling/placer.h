/* SPDX-License-Identifier: GPL-2.0 */
/* The module's policy, fed with spans where the module has accessed bits. */
#ifndef SAMPLING_PLACER_H
#define SAMPLING_PLACER_H

#include "sampling/move.h"
#include "sampling/spans.h"

struct order {
	struct tract *tract;
	struct nh_action action;
};

/* Zeroed, it is ready. */
struct placer {
	struct nh_policy policy;
	struct tracts tracts;
	__u64 targets;
	struct order *orders;		/* of this pass, and not yet carried out */
	size_t nr_orders;
};

unsigned int placer_finest_shift(const struct placer *placer);
void placer_begin_pass(struct placer *placer, const struct spans *spans, struct memory *memory,
		       const struct terms *terms, __u64 now_ms);
size_t placer_take_moves(struct placer *placer, __u64 pages_per_node, struct move **moves);
void placer_note_moves(struct placer *placer, struct move *moves, size_t count, __u64 *counters,
		       __u64 now_ms);
void placer_end_pass(struct placer *placer, __u64 now_ms);
void placer_start_afresh(struct placer *placer);
void placer_free(struct placer *placer);

#endif
