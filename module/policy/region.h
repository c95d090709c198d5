/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The evidence on one region. The caller owns the memory, hands it over zeroed, and finds
 * it again by a key that means nothing here, except that neighbours have consecutive keys.
 *
 * A history covers the last NH_HISTORY windows in which any node touched that page or
 * region. Windows in which nobody did are left out, so rarely used memory is judged on as
 * much evidence as busy memory, only later.
 */
#ifndef NUMAHOME_POLICY_REGION_H
#define NUMAHOME_POLICY_REGION_H

#include "../base/geometry.h"
#include "../base/nodes.h"
#include "backoff.h"
#include "params.h"

/*
 *   SKIMMED <-> QUIET <-> WATCHED -- small pages --> TRACKED --> OWNERLESS
 *                            |
 *                            +-- a huge page --> ZOOMING --> ZOOMED --> OWNED, OWNERLESS,
 *                                                                       MIXED or GIVEN_UP
 *
 * The last four are verdicts, and stand until a retrial. One accessor that is alone for
 * long enough leads back to WATCHED from anywhere.
 */
enum nh_region_state {
	NH_REGION_WATCHED,	/* judged as a whole, by which nodes access it */
	NH_REGION_QUIET,	/* one accessor, with nothing to gain */
	NH_REGION_SKIMMED,	/* quiet, and its pages are not read in this window */
	NH_REGION_TRACKED,	/* contested, so judged page by page */
	NH_REGION_ZOOMING,	/* a contested huge page, whose small pages are to be looked at */
	NH_REGION_ZOOMED,	/* the same, once they are being judged */
	NH_REGION_OWNED,	/* a huge page with one owner, and visitors */
	NH_REGION_OWNERLESS,	/* several nodes use it alike */
	NH_REGION_MIXED,	/* a huge page whose parts have different owners */
	NH_REGION_GIVEN_UP,	/* a huge page of which zooming told nothing */
};

/* The pages that one node touched in each window, the latest first. */
struct nh_page_history {
	unsigned long windows[NH_CHUNKS][NH_HISTORY];
};

/* A node that has accessed the region lately. */
struct nh_accessor {
	struct nh_accessor *next;
	u64 seen_at_ms;
	s16 node;
	bool pruned : 1;		/* it has no table here, and is not looked at */
	bool active : 1;		/* since the last trusted window */
	bool in_window : 1;		/* in the last window itself */
	bool visits_table : 1;		/* the caller's, for reports */
	u8 history;			/* the latest window, and the time before it, in bit 0 */
	u16 nr_touched;
	u16 visit_accesses;		/* the caller's, for reports */
	struct nh_pages touched;	/* in the last window, or all of a visit to it */
	struct nh_page_history *page_history;	/* while nh_region_is_tracked() */
};

#define nh_for_each_accessor(accessor, region) \
	for (struct nh_accessor *accessor = (region)->accessors; accessor; \
	     accessor = (accessor)->next)

enum nh_copy_obstacle {
	NH_COPY_NOT_ANON,
	NH_COPY_PINNED,
	NH_COPY_NO_ROOM,
	NH_COPY_OTHER,
	NH_NR_COPY_OBSTACLES
};

/* What became of the actions on each page. */
struct nh_page_outcomes {
	struct nh_pages moved;		/* as often as the chunk's count of moves says */
	struct nh_pages spread;
	struct nh_pages refused;	/* at the last attempt to move it */
	struct nh_pages claimed;	/* then, so that the next attempt may win it */
	struct nh_pages reported;	/* in a receipt, as refused */
	struct nh_pages copy_reported[NH_NR_COPY_OBSTACLES];
	struct nh_pages gaps;		/* unused and left out, when the others were copied */
};

struct nh_move_record {
	u8 count[NH_CHUNKS];		/* the moves of each chunk's most travelled page */
	u8 refusal[NH_CHUNKS];		/* the last enum nh_result that was reported */
	u64 last_ms;
	u64 claimed_at_ms;
	u64 misplaced_since_ms;		/* 0 unless a page waits to move again */
	struct nh_backoff retry;
};

struct nh_copy_record {
	struct nh_nodes nodes;		/* where copies were last asked for, */
	u64 asked_at_ms;		/* when, */
	struct nh_chunks chunks;	/* and of what */
	u64 alive_at_ms;		/* when they were last known to be there */
	bool for_turns;			/* its readers come in no fixed order */
	bool on_account;		/* the program had not named them */
	bool paid;			/* they have lasted long enough */
	bool promising;			/* the last ones did, or writes are far enough apart */
	u8 losses;			/* in a row */
	bool lost;			/* they were made, and have gone */
	bool impossible;		/* none could be made */
	bool incomplete;		/* some pages were busy */
	struct nh_chunks immobile;	/* others hold them in place, so only a copy can help */
	struct nh_backoff retry;
};

struct nh_region {
	unsigned long key;
	struct nh_accessor *accessors;
	enum nh_region_state state;
	bool huge;
	u8 heat;			/* below NH_HEATS; two steps are twice the rate */
	u8 heat_when_seen;		/* in the windows that saw it at all */
	u8 absences;			/* a history of those that did not */
	u8 tracked_windows;		/* that went into the page histories */
	struct nh_chunks in_histories;	/* those of the others are empty */
	bool well_used;			/* enough to keep its evidence while it sleeps */
	s8 held_on[NH_CHUNKS];		/* where each counts in nh_policy.held, if anywhere */
	struct nh_chunks ownerless;	/* when they were last judged */
	struct nh_chunks write_history[NH_WRITE_HISTORY];	/* the latest window first */
	u64 written_at_ms;		/* when a write was last seen, or the region first */
	u64 recorded_at_ms;		/* when its history last grew */

	/* A visit is use after a silence, for as long as it goes on from window to window. */
	u8 visit_windows;		/* that it may yet last; 0 if there is none */
	bool visit_recorded;		/* it is the latest entry in the accessors' histories */
	unsigned int sweep_ms;		/* the silence before the last one */
	s16 taken_by;			/* the last node to touch most of it alone, if any */
	u8 takeovers;			/* a history of when that changed */

	/* What the last decision found, for reports. */
	bool misplaced;			/* some pages' owner is remote */
	bool mostly_owned, mostly_ownerless;
	bool falsely_shared;
	u32 zoomed_accesses;		/* the caller's: the most in one window */

	/* This window. */
	bool saturated;			/* too long to tell the accessors apart */
	struct nh_chunks written;
	struct nh_pages recent;		/* touched since they were last decided on */

	/* QUIET and SKIMMED: what the last look at its pages showed. */
	struct {
		s16 accessor;
		s16 home;
		u16 pages;
		u16 accesses;		/* the caller's, for reports */
	} quiet;

	/* The verdict. */
	s16 owner;			/* OWNED */
	struct nh_nodes rivals;		/* OWNERLESS: the nodes that use it alike */
	struct nh_backoff retrial;
	bool alone_for_a_rest;		/* its latest streak includes a long rest */

	struct nh_move_record moves;
	struct nh_copy_record copies;
	struct nh_page_outcomes *outcomes;	/* from before its first action is carried out */
};

static inline bool nh_region_is_quiet(const struct nh_region *region)
{
	return region->state == NH_REGION_QUIET || region->state == NH_REGION_SKIMMED;
}

/* If not, it sleeps: the caller leaves it out of passes until a node accesses it again. */
static inline bool nh_region_is_in_use(const struct nh_region *region)
{
	nh_for_each_accessor(accessor, region) {
		if (!accessor->pruned)
			return true;
	}
	return false;
}

/* Must the caller show a huge page here as small ones? */
static inline bool nh_region_is_zoomed(const struct nh_region *region)
{
	return region->state == NH_REGION_ZOOMING || region->state == NH_REGION_ZOOMED;
}

/* Must each accessor have a page history? After a split, the same ones send the parts home. */
static inline bool nh_region_is_tracked(const struct nh_region *region)
{
	return region->state == NH_REGION_TRACKED || region->state == NH_REGION_ZOOMED ||
	       region->state == NH_REGION_MIXED;
}

static inline bool nh_region_has_verdict(const struct nh_region *region)
{
	return region->state >= NH_REGION_OWNED;
}

/* Does a sighting tell its pages apart? */
static inline bool nh_region_shows_pages(const struct nh_region *region)
{
	return !region->huge || nh_region_is_zoomed(region);
}

static inline bool nh_region_is_copied_for_turns(const struct nh_region *region)
{
	return region->copies.for_turns && nh_chunks_any(region->copies.chunks);
}

static inline struct nh_chunks nh_region_written_lately(const struct nh_region *region)
{
	struct nh_chunks chunks = {};

	for (int age = 0; age < NH_WRITE_HISTORY; age++)
		chunks = nh_chunks_or(chunks, region->write_history[age]);
	return chunks;
}

static inline struct nh_nodes nh_region_active_nodes(const struct nh_region *region)
{
	struct nh_nodes nodes = {};

	nh_for_each_accessor(accessor, region) {
		if (accessor->active)
			nh_nodes_add(&nodes, accessor->node);
	}
	return nodes;
}

static inline struct nh_nodes nh_region_recent_users(const struct nh_region *region)
{
	struct nh_nodes nodes = {};

	nh_for_each_accessor(accessor, region) {
		if (accessor->history)
			nh_nodes_add(&nodes, accessor->node);
	}
	return nodes;
}

static inline struct nh_accessor *nh_region_accessor(const struct nh_region *region, int node)
{
	nh_for_each_accessor(accessor, region) {
		if (accessor->node == node)
			return accessor;
	}
	return NULL;
}

#endif /* NUMAHOME_POLICY_REGION_H */
