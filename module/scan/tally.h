/* SPDX-License-Identifier: GPL-2.0 */
/* What the touches of one pass stand for, and why the remote ones are remote. */
#ifndef NUMAHOME_SCAN_TALLY_H
#define NUMAHOME_SCAN_TALLY_H

#include <linux/numahome.h>

#include "../policy/state.h"

/* Touches of one kind stand for about equally many accesses. How kinds compare is a guess. */
enum nh_touch_kind {
	NH_TOUCH_PRIVATE,	/* one node was in the region */
	NH_TOUCH_SHARED,	/* several were */
	NH_TOUCH_BLURRED,	/* several were in a huge page, and nothing says who used it most */
	NH_TOUCH_COPIED,	/* it has copies, and so is other data than what has none */
	NH_NR_TOUCH_KINDS
};

/* Accesses have no unit; only their ratios mean anything. */
struct nh_touches {
	u64 accesses, local;
};

struct nh_tally {
	struct nh_touches kinds[NH_NR_TOUCH_KINDS];
	u64 remote_accesses[NUMAHOME_NR_CAUSES];
	u64 remote_pages[NUMAHOME_NR_CAUSES];	/* as in the matrix */
	u32 in_region;				/* the accesses to the one in hand */
};

/* One node's pages in a region. */
struct nh_use {
	struct nh_pages pages;		/* as in the matrix */
	struct nh_pages known;		/* those whose home is known, and the copied ones */
	struct nh_pages local;
	struct nh_pages nearest;	/* no memory that the job may use is nearer */
};

void nh_tally_note_window(const struct nh_region *region, struct nh_accessor *accessor,
			  const struct nh_pages *pages);
void nh_tally_use(struct nh_tally *tally, const struct nh_policy *policy, struct nh_region *region,
		  const struct nh_accessor *accessor, const struct nh_use *use);
void nh_tally_end_region(struct nh_tally *tally, struct nh_region *region);
void nh_tally_skimmed(struct nh_tally *tally, const struct nh_region *region,
		      const struct nh_accessor *accessor);

#endif /* NUMAHOME_SCAN_TALLY_H */
