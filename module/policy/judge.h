/* SPDX-License-Identifier: GPL-2.0 */
/* Who owns each page of a tracked region, by its accessors' page histories. */
#ifndef NUMAHOME_POLICY_JUDGE_H
#define NUMAHOME_POLICY_JUDGE_H

#include "region.h"
#include "rules.h"

/* Pages that are seen, but neither owned nor ownerless, need more evidence. */
struct nh_judgement {
	struct nh_pages seen;
	struct nh_pages ownerless;
	struct nh_nodes rivals[NH_CHUNKS];	/* the nodes that use the ownerless pages alike */
	unsigned int nr_claims;
	struct nh_claim {
		int node;
		unsigned int visited;		/* the number of pages that it touched at all */
		struct nh_pages owned;
	} claims[NH_MAX_NODES];
};

/* The same for a region as a whole, such as a huge page. */
struct nh_verdict {
	enum nh_region_state state;		/* TRACKED if there is none yet */
	int owner;				/* if OWNED */
	struct nh_nodes rivals;
};

unsigned int nh_judge_windows_needed(const struct nh_rules *rules, const struct nh_region *region,
				     unsigned int chunk);
void nh_judge_record_window(struct nh_region *region);
void nh_judge_pages(const struct nh_rules *rules, const struct nh_region *region,
		    struct nh_judgement *judgement);
unsigned int nh_judge_count_owned(const struct nh_judgement *judgement);
unsigned int nh_judge_count_steady(const struct nh_region *region);
struct nh_verdict nh_judge_whole(const struct nh_region *region,
				 const struct nh_judgement *judgement);

#endif /* NUMAHOME_POLICY_JUDGE_H */
