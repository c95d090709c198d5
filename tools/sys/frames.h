/* SPDX-License-Identifier: GPL-2.0 */
/* The node of a page frame, from the module's pfn_to_node. */
#ifndef SYS_FRAMES_H
#define SYS_FRAMES_H

#include "util.h"

#define NO_NODE	(-1)

struct frames {
	int fd;
	struct frame_block *cache;
};

int frames_open(struct frames *frames);
void frames_close(struct frames *frames);
int frames_node(struct frames *frames, __u64 pfn, int *node);

#endif
