/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel tells root about page frames. */
#ifndef SELFTESTS_FRAMES_H
#define SELFTESTS_FRAMES_H

#include <linux/kernel-page-flags.h>
#include <sys/types.h>

#include "memory.h"

#define IDLE_BITMAP "/sys/kernel/mm/page_idle/bitmap"

uint64_t frame_of(const void *address);
/* The flag is a KPF_ number. */
bool frame_has_flag(uint64_t frame, int flag);
bool frame_is_charged_to(uint64_t frame, const char *cgroup);

int soft_dirty_pages(const void *start, size_t bytes);

/* Idle page tracking, on a sample of the range. Both return how much of that is idle now. */
int mark_idle(pid_t pid, const void *start, size_t bytes, enum pages pages);
int percent_idle(pid_t pid, const void *start, size_t bytes, enum pages pages);

#endif
