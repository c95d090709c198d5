/* SPDX-License-Identifier: GPL-2.0 */
/* The evidence on one process: which thread touched which page lately, and from which node. */
#ifndef SAMPLING_TOUCHES_H
#define SAMPLING_TOUCHES_H

#include <sys/types.h>

#include "util.h"

#define MAX_AGE		32

struct touch {
	__u64 page;	/* the address, in nominal pages */
	pid_t tid;
	__u8 node;
	__s8 home;	/* where the page lay as its window ended */
	__u8 age;	/* in windows; 0 is the latest */
	bool written;
};

/* Zeroed, it is empty. */
struct touches {
	struct touch *list;
	size_t count, capacity;
};

void touches_add(struct touches *touches, struct touch touch);
void touches_sort(struct touches *touches);
size_t touches_first_from(const struct touches *touches, __u64 page);
void touches_merge(struct touches *kept, struct touches *fresh, size_t limit);
void touches_free(struct touches *touches);

#endif
