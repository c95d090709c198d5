/* SPDX-License-Identifier: GPL-2.0 */
/* The local share of a process's accesses over its latest passes, and how far off that may be. */
#ifndef NUMAHOME_SCAN_ESTIMATE_H
#define NUMAHOME_SCAN_ESTIMATE_H

#include "tally.h"

#define NH_SHARE_BITS	16
#define NH_WHOLE	((u32)BIT(NH_SHARE_BITS))

/* All but the weight are shares of NH_WHOLE. Zeroed, it knows nothing. */
struct nh_estimate {
	u64 weight;		/* accesses, by the time that each pass stands for; it fades */
	u32 local;
	u32 doubt;		/* from how little an accessed bit says */
	u32 noise;		/* the standard error, from how passes differ */
	u32 remote[NUMAHOME_NR_CAUSES];
};

u64 nh_estimate_add(struct nh_estimate *estimate, const struct nh_tally *tally, u64 ms,
		    u64 memory_ms);
void nh_estimate_fade(struct nh_estimate *estimate, u64 gone, u64 whole);
void nh_estimate_fade_if_improved(struct nh_estimate *estimate, const struct nh_tally *tally,
				  u64 gone, u64 whole);
u32 nh_estimate_margin(const struct nh_estimate *estimate);

#endif /* NUMAHOME_SCAN_ESTIMATE_H */
