/* SPDX-License-Identifier: GPL-2.0 */
/* Pages of a region that a kthread keeps fills away from, while it moves them. */
#ifndef NUMAHOME_MMU_HOLD_H
#define NUMAHOME_MMU_HOLD_H

#include "mmu.h"

struct nh_hold {
	struct nh_mmu *mmu;
	unsigned long start;
	struct nh_pages pages;
	struct nh_nodes occupied;	/* the other replicas have no entry for them */
};

void nh_hold_begin(struct nh_mmu *mmu, unsigned long start, const struct nh_pages *pages);
void nh_hold_end(void);
const struct nh_hold *nh_hold_around(struct nh_mmu *mmu, unsigned long start, unsigned long end);

#endif /* NUMAHOME_MMU_HOLD_H */
