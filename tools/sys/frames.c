// SPDX-License-Identifier: GPL-2.0
/* Functions that return an int return 0 or a negative errno. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "fail.h"
#include "sys/frames.h"
#include "sys/module.h"

#define BLOCK_FRAMES	1024	/* what one read returns */
#define CACHE_BLOCKS	4096
#define MAX_PFN		(1ULL << 52)

struct frame_block {
	__u64 first, count;
	__s32 nodes[BLOCK_FRAMES];
};

int frames_open(struct frames *frames)
{
	frames->cache = NULL;
	frames->fd = open(module_path("pfn_to_node").text, O_RDONLY | O_CLOEXEC);
	if (frames->fd < 0)
		return -errno;
	frames->cache = allocate(CACHE_BLOCKS, sizeof(*frames->cache));
	return 0;
}

void frames_close(struct frames *frames)
{
	if (frames->fd >= 0)
		close(frames->fd);
	free(frames->cache);
}

/* A hole has NO_NODE; a frame past the last is -ERANGE. */
int frames_node(struct frames *frames, __u64 pfn, int *node)
{
	struct frame_block *block = &frames->cache[pfn / BLOCK_FRAMES % CACHE_BLOCKS];
	__u64 first = pfn - pfn % BLOCK_FRAMES;

	*node = NO_NODE;
	if (pfn >= MAX_PFN)
		return -ERANGE;
	if (!block->count || block->first != first) {
		ssize_t bytes = pread(frames->fd, block->nodes, sizeof(block->nodes),
				      first * sizeof(*block->nodes));

		if (bytes < 0)
			return -errno;
		block->first = first;
		block->count = bytes / sizeof(*block->nodes);
	}
	if (pfn - first >= block->count)
		return -ERANGE;
	*node = block->nodes[pfn - first];
	return 0;
}
