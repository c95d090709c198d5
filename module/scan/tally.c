// SPDX-License-Identifier: GPL-2.0
/*
 * An accessed bit says that a page was touched, not how often. But a sweep leaves runs of
 * touched pages and reads most lines of each, while a look-up, a visit or a stack leaves
 * single pages and misses the cache once, if at all. So the pages of a run count for more.
 */
#include <linux/math.h>

#include "../policy/action.h"
#include "../policy/sample.h"
#include "tally.h"

#define RUN_PAGES		8
#define ACCESSES_IN_A_RUN	16
#define ACCESSES_IN_A_SWEEP	(NH_REGION_PAGES * ACCESSES_IN_A_RUN)
/* A visitor to a huge page is taken to touch one in four of its small ones. */
#define ACCESSES_IN_A_VISIT	(NH_REGION_PAGES / 4)
/* A sweep has a beginning and an end, and may wrap around; look-ups leave more gaps. */
#define MAX_RUNS_OF_A_SWEEP	3
/*
 * So many scattered pages show a table, which a longer window would see more of. It is taken to be
 * midway between one access to each page and a sweep.
 */
#define MIN_TABLE_PAGES		(NH_REGION_PAGES / 8)
#define ACCESSES_IN_A_TABLE	(ACCESSES_IN_A_SWEEP / 4U)
/* Users who came in this many of the latest windows, and not only the last, take turns. */
#define RECENT_WINDOWS		4

struct users {
	unsigned int in_window, recent;
};

static struct users count_users(const struct nh_region *region)
{
	struct users users = {};

	nh_for_each_accessor(accessor, region) {
		users.in_window += accessor->in_window && !accessor->pruned;
		users.recent += accessor->active || (accessor->history & (BIT(RECENT_WINDOWS) - 1));
	}
	return users;
}

static unsigned int count_runs(const struct nh_pages *pages)
{
	unsigned long carry = 0;
	unsigned int runs = 0;

	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		runs += hweight_long(pages->chunk[chunk] & ~(pages->chunk[chunk] << 1 | carry));
		carry = pages->chunk[chunk] >> (NH_CHUNK_PAGES - 1);
	}
	return runs;
}

/* Dense look-ups leave long runs too, but at least half as many gaps as chance would. */
static bool is_scattered(const struct nh_pages *pages, unsigned int count)
{
	unsigned int runs;

	if (count <= MAX_RUNS_OF_A_SWEEP || NH_REGION_PAGES - count < MAX_RUNS_OF_A_SWEEP)
		return false;
	runs = count_runs(pages);
	return runs > MAX_RUNS_OF_A_SWEEP &&
	       2 * runs * NH_REGION_PAGES >= count * (NH_REGION_PAGES - count);
}

/* What a region's worth of a node's touches would stand for, if all were of one sort. */
struct scale {
	unsigned int lone, in_run;
	bool is_table;
};

static struct scale even_scale(unsigned int accesses)
{
	return (struct scale){ accesses, accesses };
}

static struct scale scale_of_small_pages(const struct nh_pages *touched)
{
	unsigned int count = nh_pages_count(touched), repeats;

	if (!is_scattered(touched, count))
		return (struct scale){ NH_REGION_PAGES, ACCESSES_IN_A_SWEEP };
	/* The fewer pages random look-ups have spared, the more often they hit the rest. */
	repeats = int_sqrt(NH_REGION_PAGES / (NH_REGION_PAGES - count));
	return (struct scale){ NH_REGION_PAGES * repeats, NH_REGION_PAGES * repeats,
			       .is_table = count >= MIN_TABLE_PAGES };
}

static bool only_visits(const struct nh_region *region, int node)
{
	if (region->state == NH_REGION_OWNED)
		return node != region->owner;
	return region->state == NH_REGION_OWNERLESS && !nh_nodes_has(region->rivals, node);
}

/* A huge page shows as touched all over, by its users and its visitors alike. */
static struct scale scale_of_huge_page(const struct nh_region *region, int node, struct users users)
{
	if (only_visits(region, node))
		return even_scale(ACCESSES_IN_A_VISIT);
	if (region->state == NH_REGION_OWNED || users.recent < 2)
		return even_scale(ACCESSES_IN_A_SWEEP);
	/* Its users divide what a zoom has seen them do or, failing that, one sweep. */
	return even_scale((region->zoomed_accesses ?: ACCESSES_IN_A_SWEEP) /
			  max(users.in_window, 1U));
}

static unsigned long in_runs(unsigned long pages)
{
	for (int shift = 1; shift < RUN_PAGES; shift *= 2)
		pages &= pages >> shift;
	for (int shift = 1; shift < RUN_PAGES; shift *= 2)
		pages |= pages << shift;
	return pages;
}

static unsigned int weigh(struct scale scale, unsigned long pages, unsigned long swept)
{
	return DIV_ROUND_UP(scale.lone * hweight_long(pages & ~swept) +
			    scale.in_run * hweight_long(pages & swept), NH_REGION_PAGES);
}

static bool changes_hands(const struct nh_policy *policy, const struct nh_region *region)
{
	return hweight8(region->takeovers) > 1 || nh_sample_doubts(policy, region);
}

/* Their accessed bits are not in this process's replicas. */
static bool is_used_by_other_processes(const struct nh_region *region)
{
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		if (nh_chunks_has(region->copies.immobile, chunk) &&
		    region->moves.refusal[chunk] == NH_RESULT_CONTESTED)
			return true;
	}
	return false;
}

/* Where no owner lasts, the node that holds a page is no likelier to use it than the others. */
static enum nh_touch_kind kind_of(const struct nh_policy *policy, const struct nh_region *region,
				  struct users users)
{
	if (nh_chunks_any(region->copies.chunks))
		return NH_TOUCH_COPIED;
	if (users.in_window < 2)
		return is_used_by_other_processes(region) ? NH_TOUCH_SHARED : NH_TOUCH_PRIVATE;
	if (nh_region_shows_pages(region) || region->state == NH_REGION_OWNED ||
	    region->state == NH_REGION_OWNERLESS || changes_hands(policy, region))
		return NH_TOUCH_SHARED;
	return NH_TOUCH_BLURRED;
}

static enum numahome_cause why_not_copied(const struct nh_region *region, int chunk)
{
	static const enum numahome_cause causes[NH_NR_COPY_OBSTACLES] = {
		[NH_COPY_NOT_ANON] = NUMAHOME_CAUSE_SHARED_FILE,
		[NH_COPY_PINNED] = NUMAHOME_CAUSE_PINNED,
		[NH_COPY_NO_ROOM] = NUMAHOME_CAUSE_NO_ROOM_FOR_COPIES,
		[NH_COPY_OTHER] = NUMAHOME_CAUSE_SHARED_READ,
	};

	for (int obstacle = 0; region->outcomes && obstacle < NH_NR_COPY_OBSTACLES; obstacle++) {
		if (region->outcomes->copy_reported[obstacle].chunk[chunk])
			return causes[obstacle];
	}
	return NUMAHOME_CAUSE_SHARED_READ;
}

static enum numahome_cause why_refused(enum nh_result result)
{
	switch (result) {
	case NH_RESULT_POLICY:
		return NUMAHOME_CAUSE_POLICY;
	case NH_RESULT_PINNED:
		return NUMAHOME_CAUSE_PINNED;
	case NH_RESULT_MAPPED_BY_OTHERS:
		return NUMAHOME_CAUSE_MAPPED_BY_OTHERS;
	case NH_RESULT_CONTESTED:
		return NUMAHOME_CAUSE_SHARED_BY_PROCESSES;
	case NH_RESULT_NO_ROOM:
		return NUMAHOME_CAUSE_NO_ROOM;
	case NH_RESULT_BUSY:
		return NUMAHOME_CAUSE_BUSY;
	default:
		return NUMAHOME_CAUSE_UNMOVABLE;
	}
}

/* As the last decision left it. Who uses a page comes before whether it could be moved. */
static enum numahome_cause why_remote(const struct nh_policy *policy,
				      const struct nh_region *region, int chunk, struct users users)
{
	if (region->state == NH_REGION_MIXED)
		return NUMAHOME_CAUSE_FALSE_SHARING;
	if (users.recent > 1 && nh_chunks_has(region->ownerless, chunk))
		return nh_chunks_has(nh_region_written_lately(region), chunk) ?
		       NUMAHOME_CAUSE_SHARED_WRITTEN : why_not_copied(region, chunk);
	if (region->outcomes && region->outcomes->reported.chunk[chunk])
		return why_refused(region->moves.refusal[chunk]);
	if (region->moves.misplaced_since_ms || changes_hands(policy, region))
		return NUMAHOME_CAUSE_CHANGING_HANDS;
	if (region->misplaced || users.recent == 1)
		return NUMAHOME_CAUSE_NOT_MOVED;
	return region->mostly_owned ? NUMAHOME_CAUSE_VISITED : NUMAHOME_CAUSE_UNDECIDED;
}

static void add_remote(struct nh_tally *tally, enum numahome_cause cause, unsigned int pages,
		       unsigned int accesses)
{
	tally->remote_pages[cause] += pages;
	tally->remote_accesses[cause] += accesses;
}

static bool is_on_a_visit(const struct nh_region *region, const struct nh_accessor *accessor)
{
	return region->visit_windows && accessor->in_window && accessor->nr_touched;
}

/* The touches of a visit include those before its window, in which only @pages were seen. */
void nh_tally_note_window(const struct nh_region *region, struct nh_accessor *accessor,
			  const struct nh_pages *pages)
{
	struct scale scale;

	if (!is_on_a_visit(region, accessor) || !nh_region_shows_pages(region))
		return;
	scale = scale_of_small_pages(pages);
	accessor->visits_table = scale.is_table;
	accessor->visit_accesses = 0;
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		accessor->visit_accesses += weigh(scale, pages->chunk[chunk],
						  in_runs(pages->chunk[chunk]));
}

static struct scale scale_of_visit(const struct nh_accessor *accessor)
{
	unsigned int accesses = accessor->visit_accesses * NH_REGION_PAGES / accessor->nr_touched;

	return (struct scale){ accesses, accesses, .is_table = accessor->visits_table };
}

static struct scale scale_of(const struct nh_region *region, const struct nh_accessor *accessor,
			     struct users users)
{
	if (!nh_region_shows_pages(region))
		return scale_of_huge_page(region, accessor->node, users);
	if (is_on_a_visit(region, accessor))
		return scale_of_visit(accessor);
	return scale_of_small_pages(&accessor->touched);
}

/* Only the window counts for accesses: in the time before it, rare ones reach every page too. */
void nh_tally_use(struct nh_tally *tally, const struct nh_policy *policy, struct nh_region *region,
		  const struct nh_accessor *accessor, const struct nh_use *use)
{
	struct users users = count_users(region);
	enum nh_touch_kind kind = kind_of(policy, region, users);
	struct scale scale = scale_of(region, accessor, users);
	unsigned int all = 0, local = 0;

	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		unsigned long known = use->known.chunk[chunk];
		unsigned long touched = accessor->touched.chunk[chunk] & known;
		unsigned long pages = use->pages.chunk[chunk] & known;
		unsigned long swept = in_runs(touched);
		unsigned long far = ~use->nearest.chunk[chunk];
		unsigned long near = ~far & ~use->local.chunk[chunk];

		if (!(pages | touched))
			continue;
		all += weigh(scale, touched, swept);
		if (!accessor->in_window)
			touched = 0;
		local += weigh(scale, touched & use->local.chunk[chunk], swept);
		if ((pages | touched) & near)
			add_remote(tally, NUMAHOME_CAUSE_NO_NEAR_MEMORY, hweight_long(pages & near),
				   weigh(scale, touched & near, swept));
		if ((pages | touched) & far)
			add_remote(tally, why_remote(policy, region, chunk, users),
				   hweight_long(pages & far), weigh(scale, touched & far, swept));
	}
	tally->in_region += scale.is_table ? max(all, ACCESSES_IN_A_TABLE) : all;
	region->quiet.accesses = all ?: region->quiet.accesses;
	tally->kinds[kind].accesses += accessor->in_window ? all : 0;
	tally->kinds[kind].local += local;
}

/* All of its accessors have been tallied. */
void nh_tally_end_region(struct nh_tally *tally, struct nh_region *region)
{
	if (region->huge && nh_region_is_zoomed(region))
		region->zoomed_accesses = max(region->zoomed_accesses, tally->in_region);
	tally->in_region = 0;
}

/* Its pages were not read, so they are taken to be used as when they last were. */
void nh_tally_skimmed(struct nh_tally *tally, const struct nh_region *region,
		      const struct nh_accessor *accessor)
{
	bool is_user = accessor->node == region->quiet.accessor;
	unsigned int accesses = is_user && accessor->in_window ? region->quiet.accesses : 0;

	tally->kinds[NH_TOUCH_PRIVATE].accesses += accesses;
	if (accessor->node == region->quiet.home)
		tally->kinds[NH_TOUCH_PRIVATE].local += accesses;
	else if (is_user)
		add_remote(tally, NUMAHOME_CAUSE_NO_NEAR_MEMORY, region->quiet.pages, accesses);
	else
		add_remote(tally, NUMAHOME_CAUSE_UNDECIDED, region->quiet.pages, 0);
}
