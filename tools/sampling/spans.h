/* SPDX-License-Identifier: GPL-2.0 */
/* From few touches to many pages: the stretches of memory that are used alike, and by whom. */
#ifndef SAMPLING_SPANS_H
#define SAMPLING_SPANS_H

#include "sampling/touches.h"

enum span_use {
	SPAN_UNSURE,
	SPAN_OWNED,
	SPAN_SHARED,
	SPAN_CACHED,	/* so small and hot that its place does not matter */
};

struct span {
	struct range pages;	/* those that the latest window vouches for */
	__u32 first, end;	/* its touches */
	__u64 nodes;		/* the owner, or the sharers */
	enum span_use use;
	bool seems_shared;	/* enough for a report, even if it is too unsure for a move */
	bool written;		/* lately */
};

struct spans {
	struct span *list;	/* in address order; each has a touch of the latest window */
	size_t count;
};

struct span_rules {
	unsigned int finest_shift;	/* a span is a multiple of 1 << this pages */
	unsigned int owner_lead_percent;
	__u64 widest_gap;		/* touches that lie further apart vouch for nothing */
};

void spans_find(struct spans *spans, const struct touches *touches, struct span_rules rules);
void spans_drop_outdated(struct touches *kept, const struct touches *fresh,
			 struct span_rules rules);

#endif
