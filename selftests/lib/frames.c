// SPDX-License-Identifier: GPL-2.0
#include <numaif.h>
#include <sys/stat.h>
#include <unistd.h>

#include "frames.h"
#include "util.h"

#define PAGEMAP_FRAME ((1ULL << 55) - 1)
#define PAGEMAP_SOFT_DIRTY (1ULL << 55)

static uint64_t word_at(int fd, uint64_t index)
{
	uint64_t word;

	if (MUST(pread(fd, &word, sizeof(word), index * sizeof(word))) != sizeof(word))
		die("there is no entry %#lx", index);
	return word;
}

static uint64_t word_in_file(const char *path, uint64_t index)
{
	int fd = MUST(open(path, O_RDONLY));
	uint64_t word = word_at(fd, index);

	close(fd);
	return word;
}

uint64_t frame_of(const void *address)
{
	uint64_t page = (uintptr_t)address / getpagesize();

	return word_in_file("/proc/self/pagemap", page) & PAGEMAP_FRAME;
}

bool frame_has_flag(uint64_t frame, int flag)
{
	return word_in_file("/proc/kpageflags", frame) >> flag & 1;
}

bool frame_is_charged_to(uint64_t frame, const char *cgroup)
{
	struct stat directory;

	MUST(stat(cgroup, &directory));
	return word_in_file("/proc/kpagecgroup", frame) == directory.st_ino;
}

int soft_dirty_pages(const void *start, size_t bytes)
{
	int pagemap = MUST(open("/proc/self/pagemap", O_RDONLY)), dirty = 0;
	uint64_t first = (uintptr_t)start / PAGE;

	for (uint64_t page = first; page < first + bytes / PAGE; page++)
		dirty += !!(word_at(pagemap, page) & PAGEMAP_SOFT_DIRTY);
	close(pagemap);
	return dirty;
}

static int track_idle(pid_t pid, const void *start, size_t bytes, enum pages pages, bool mark)
{
	int pagemap = MUST(open(text("/proc/%d/pagemap", pid), O_RDONLY));
	int bitmap = MUST(open(IDLE_BITMAP, O_RDWR));
	size_t step = pages == HUGE_PAGES ? HUGE_PAGE : 16 * PAGE, idle = 0;

	for (size_t offset = 0; offset < bytes; offset += step) {
		uint64_t entry = word_at(pagemap, (uintptr_t)(start + offset) / PAGE);
		uint64_t frame = entry & PAGEMAP_FRAME;
		uint64_t bit = 1ULL << frame % 64;

		if (mark)
			MUST(pwrite(bitmap, &bit, sizeof(bit), frame / 64 * sizeof(bit)));
		idle += !!(word_at(bitmap, frame / 64) & bit);
	}
	close(bitmap);
	close(pagemap);
	return idle * 100 / (bytes / step);
}

int mark_idle(pid_t pid, const void *start, size_t bytes, enum pages pages)
{
	/* A new page waits in its CPU's LRU batch and cannot be marked. Any move drains those. */
	MUST(move_pages(0, 0, NULL, &(int){ 0 }, NULL, 0));
	return track_idle(pid, start, bytes, pages, true);
}

int percent_idle(pid_t pid, const void *start, size_t bytes, enum pages pages)
{
	return track_idle(pid, start, bytes, pages, false);
}
