/* SPDX-License-Identifier: GPL-2.0 */
/* Reading and clearing what the MMU has recorded in a replica. */
#ifndef NUMAHOME_ACCESSED_H
#define NUMAHOME_ACCESSED_H

#include <linux/bitmap.h>

#include "policy.h"

struct nh_replica;

/* What one replica shows of one region. */
struct nh_sighting {
	bool present;
	bool accessed;
	bool huge;		/* the primary maps a huge page; known only if pages were seen */
	bool by_page;		/* the replica has 4 KiB entries */
	DECLARE_BITMAP(pages, NH_REGION_PAGES);
	DECLARE_BITMAP(written, NH_REGION_PAGES);
};

enum nh_depth {
	NH_LOOK_AT_REGION,
	NH_READ_PAGES,
	NH_CLEAR_PAGES,
};

void nh_accessed_collect(struct nh_replica *replica, unsigned long start, enum nh_depth depth,
			 struct nh_sighting *sighting);
void nh_accessed_locate(struct nh_replica *replica, unsigned long start, const unsigned long *pages,
			s8 *homes, unsigned int *pages_by_node, const unsigned long *counted);
bool nh_accessed_young(struct nh_replica *replica, unsigned long start, unsigned long end,
		       bool clear);
void nh_accessed_hand_over(struct nh_replica *replica, unsigned long start);
unsigned long nh_accessed_next_gigabyte(struct nh_replica *replica, unsigned long addr,
					unsigned long *regions);

#endif /* NUMAHOME_ACCESSED_H */
