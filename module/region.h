/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is known of each 2 MiB of address space that a process has used lately.
 *
 * All of it is under scan.mutex. Regions are freed only while no move is queued.
 */
#ifndef NUMAHOME_REGION_H
#define NUMAHOME_REGION_H

#include <linux/bitmap.h>
#include <linux/list.h>

#include "policy.h"

struct nh_process;

/* One node's use of a region. */
struct nh_usage {
	struct list_head link;
	unsigned long used_at;
	u8 node;
	bool active;			/* since the last window that was believed */
	bool in_window;			/* accessed in the last window itself */
	u8 history;			/* of the region; counts the time between windows too */
	u16 touched;			/* the number of pages */
	DECLARE_BITMAP(pages, NH_REGION_PAGES);		/* touched in the window */
	struct nh_history *page_history;	/* only while the region is tracked */
};

/* Doubles each time an attempt comes to nothing. */
struct nh_backoff {
	unsigned long until;
	u8 strikes;
	bool failed;			/* since the last strike */
};

#define NH_COPY_REFUSALS \
	(NUMAHOME_COPY_SKIPPED_OTHER_BYTES - NUMAHOME_COPY_SKIPPED_FILE_BYTES + 1)

/* What the movers have done to each page. */
struct nh_marks {
	DECLARE_BITMAP(moved, NH_REGION_PAGES);		/* as often as past.moves says */
	DECLARE_BITMAP(spread, NH_REGION_PAGES);
	DECLARE_BITMAP(refused, NH_REGION_PAGES);	/* at the last attempt to move it */
	DECLARE_BITMAP(counted, NH_REGION_PAGES);	/* in a skipped counter */
	/* In each copy_skipped counter. */
	unsigned long copy_counted[NH_COPY_REFUSALS][NH_CHUNKS];
};

struct nh_region {
	unsigned long start;
	struct list_head users;
	u32 flags;			/* NUMAHOME_REGION_* */
	bool zoomed;
	bool wants_zoom;

	/* This window. */
	bool skimmed;			/* its pages were not read */
	bool saturated;
	u8 written_chunks;
	DECLARE_BITMAP(recent, NH_REGION_PAGES);	/* touched since the last window opened */

	/* A quiet region has one user and is in the right place, so it is mostly skimmed. */
	s8 quiet_user;
	s8 quiet_home;
	u16 quiet_pages;

	/* A contested region is tracked, page by page, until there is a verdict on it. */
	u8 tracked_windows;
	bool tracked;
	s8 verdict;
	u64 sharers;
	struct nh_backoff retrial;

	struct nh_past past;
	struct nh_marks *marks;		/* NULL until a move is first planned */
	unsigned long moved_at;
	unsigned long misplaced_since;
	struct nh_backoff move_retry;

	u32 write_history;		/* written_chunks of the last four windows */
	u8 heat;
	u8 copied_chunks;		/* what was last asked to be copied, and to where */
	u64 copied_to;
	unsigned long copied_at;
	bool lost_copies;
	bool uncopyable;
	bool copies_incomplete;		/* some pages were busy */
	struct nh_backoff copy_retry;
};

bool nh_region_note(struct nh_process *process, unsigned long start, int node, bool *is_new);
void nh_region_forget_user(struct nh_process *process, struct nh_usage *usage);
void nh_region_free(struct nh_process *process, struct nh_region *region);
bool nh_region_need_marks(struct nh_process *process, struct nh_region *region);
bool nh_region_track(struct nh_process *process, struct nh_region *region);
void nh_region_untrack(struct nh_process *process, struct nh_region *region);
bool nh_region_is_zoomed(struct nh_process *process, unsigned long addr);
void nh_regions_apply_zoom(struct nh_process *process, struct nh_region **regions,
			   unsigned int count);
void nh_backoff_strike(struct nh_backoff *backoff, unsigned int first_ms, unsigned int max_ms);
bool nh_backoff_holds(const struct nh_backoff *backoff);

static inline bool nh_region_is_huge(const struct nh_region *region)
{
	return region->flags & NUMAHOME_REGION_HUGE;
}

/* Do the replicas have an accessed bit for each of its pages? */
static inline bool nh_region_by_page(const struct nh_region *region)
{
	return !nh_region_is_huge(region) || region->zoomed;
}

#endif /* NUMAHOME_REGION_H */
