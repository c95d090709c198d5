/* SPDX-License-Identifier: GPL-2.0 */
/* /proc/PID/pagemap. The ioctls are declared here because they are newer than many C libraries. */
#ifndef SYS_PAGEMAP_H
#define SYS_PAGEMAP_H

#include <linux/fs.h>

#include "util.h"

#define PAGEMAP_PRESENT		(1ULL << 63)
#define PAGEMAP_SWAPPED		(1ULL << 62)
#define PAGEMAP_PFN		((1ULL << 55) - 1)
#define PAGEMAP_SWAP_TYPE	0x1f
#define FIRST_PSEUDO_SWAP_TYPE	23	/* from here on: migration entries and the like */

#ifndef PAGEMAP_SCAN
#define PAGEMAP_SCAN		_IOWR('f', 16, struct pm_scan_arg)
#define PAGE_IS_PRESENT		(1 << 3)
#define PAGE_IS_SWAPPED		(1 << 4)
#define PAGE_IS_PFNZERO		(1 << 5)
#define PAGE_IS_HUGE		(1 << 6)

struct page_region {
	__u64 start, end, categories;
};

struct pm_scan_arg {
	__u64 size, flags, start, end, walk_end, vec, vec_len, max_pages;
	__u64 category_inverted, category_mask, category_anyof_mask, return_mask;
};
#endif

#ifndef PROCMAP_QUERY
#define PROCMAP_QUERY		_IOWR('f', 17, struct procmap_query)

struct procmap_query {
	__u64 size, query_flags, query_addr;
	__u64 vma_start, vma_end, vma_flags, vma_page_size, vma_offset, inode;
	__u32 dev_major, dev_minor, vma_name_size, build_id_size;
	__u64 vma_name_addr, build_id_addr;
};
#endif

#endif
