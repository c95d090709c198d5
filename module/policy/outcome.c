// SPDX-License-Identifier: GPL-2.0
/* Learning from what became of an action. */
#include <linux/minmax.h>

#include "claims.h"
#include "policy.h"

static bool add_if_new(struct nh_pages *pages, unsigned int page)
{
	bool is_new = !nh_pages_has(pages, page);

	nh_pages_add(pages, page);
	return is_new;
}

static void note_refusal(struct nh_region *region, unsigned int page, enum nh_result result,
			 struct nh_receipt *receipt)
{
	bool is_first = add_if_new(&region->outcomes->refused, page);

	region->moves.retry.failed = true;
	/* A page that is busy just once has not been left alone. */
	if (result == NH_RESULT_IGNORED || (is_first && result == NH_RESULT_BUSY))
		return;
	region->moves.refusal[page / NH_CHUNK_PAGES] = result;
	receipt->refused[result] += add_if_new(&region->outcomes->reported, page);
	if (result == NH_RESULT_CONTESTED || result == NH_RESULT_MAPPED_BY_OTHERS ||
	    result == NH_RESULT_UNSUITABLE)
		nh_chunks_add(&region->copies.immobile, page / NH_CHUNK_PAGES);
}

/*
 * Every page with several mappers is contested when it is claimed, so that is no refusal. A claim
 * is pressed once; if it fails, the next attempt makes a new one.
 */
static void note_unmoved(struct nh_policy *policy, struct nh_region *region,
			 const struct nh_action *action, const u8 *results, int chunk,
			 struct nh_receipt *receipt)
{
	struct nh_page_outcomes *outcomes = region->outcomes;
	unsigned long *claimed = &outcomes->claimed.chunk[chunk], pressed = *claimed;
	int speaker = -1;

	for (unsigned long left = action->pages.chunk[chunk]; left; left &= left - 1) {
		int page = chunk * NH_CHUNK_PAGES + __ffs(left), asked = page;
		unsigned long bit;

		if (results[page] == NH_RESULT_DONE)
			continue;
		if (results[page] == NH_RESULT_NOT_ASKED) {
			if (speaker < 0)
				speaker = nh_claims_speaker(action, results, chunk);
			/* The second round may have moved it, as part of a large folio. */
			if (speaker < 0)
				continue;
			asked = speaker;
		}
		bit = BIT(asked % NH_CHUNK_PAGES);
		if (results[asked] == NH_RESULT_CONTESTED && !(pressed & bit)) {
			*claimed |= bit;
			region->moves.claimed_at_ms = policy->now_ms;
			receipt->claimed += add_if_new(&outcomes->refused, page);
		} else {
			*claimed &= ~bit;
			note_refusal(region, page, results[asked], receipt);
		}
	}
}

static void note_moved(struct nh_region *region, unsigned int chunk, unsigned long pages,
		       struct nh_chunks ownerless, struct nh_receipt *receipt)
{
	struct nh_page_outcomes *outcomes = region->outcomes;
	u8 *count = &region->moves.count[chunk];

	/* A count that was recalled comes without its pages, so any may have made those moves. */
	if (!*count || !outcomes->moved.chunk[chunk] || (outcomes->moved.chunk[chunk] & pages)) {
		*count += *count < NH_MAX_MOVES;
		outcomes->moved.chunk[chunk] = 0;
	}
	outcomes->moved.chunk[chunk] |= pages;
	outcomes->refused.chunk[chunk] &= ~pages;
	outcomes->claimed.chunk[chunk] &= ~pages;
	outcomes->reported.chunk[chunk] &= ~pages;
	outcomes->spread.chunk[chunk] &= ~pages;
	/* The others have let go, so the rest of the chunk is worth claiming afresh. */
	if (nh_chunks_has(region->copies.immobile, chunk))
		outcomes->refused.chunk[chunk] = 0;
	region->copies.immobile = nh_chunks_andnot(region->copies.immobile,
						   nh_chunks_range(chunk, 1));
	receipt->moved += hweight_long(pages);
	if (nh_chunks_has(ownerless, chunk)) {
		outcomes->spread.chunk[chunk] |= pages;
		receipt->spread += hweight_long(pages);
	}
}

/* Returns the number of pages done. A large folio may bring along pages not asked for. */
static unsigned int note_move_or_split(struct nh_policy *policy, struct nh_region *region,
				       const struct nh_action *action, const u8 *results,
				       struct nh_receipt *receipt)
{
	struct nh_pages done = {};

	for (int page = 0; page < NH_REGION_PAGES; page++) {
		if (results[page] == NH_RESULT_DONE)
			nh_pages_add(&done, page);
	}
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++) {
		if (action->pages.chunk[chunk] & ~done.chunk[chunk])
			note_unmoved(policy, region, action, results, chunk, receipt);
		if (done.chunk[chunk] && action->kind == NH_ACTION_MOVE)
			note_moved(region, chunk, done.chunk[chunk],
				   nh_chunks_or(region->ownerless, action->to_share), receipt);
	}
	return nh_pages_count(&done);
}

static enum nh_copy_obstacle copy_obstacle(enum nh_result result)
{
	switch (result) {
	case NH_RESULT_NOT_ANON:
		return NH_COPY_NOT_ANON;
	case NH_RESULT_PINNED:
		return NH_COPY_PINNED;
	case NH_RESULT_NO_ROOM:
		return NH_COPY_NO_ROOM;
	default:
		return NH_COPY_OTHER;
	}
}

/* A page is reported once for each obstacle, so that a passing one hides no lasting one. */
static unsigned int note_copy(struct nh_region *region, const struct nh_action *action,
			      const u8 *results, struct nh_receipt *receipt)
{
	struct nh_pages *reported = region->outcomes->copy_reported;
	struct nh_pages *gaps = &region->outcomes->gaps;
	unsigned int done = 0;

	nh_pages_clear(gaps);
	for (int page = 0; page < NH_REGION_PAGES; page++) {
		enum nh_result result = results[page];

		if (!nh_pages_has(&action->pages, page))
			continue;
		done += result == NH_RESULT_DONE;
		region->copies.incomplete |= result == NH_RESULT_BUSY;
		/* One that is in use was mapped, so it has been left out on purpose. */
		if (result == NH_RESULT_IGNORED && !nh_pages_has(&region->recent, page))
			nh_pages_add(gaps, page);
		if (result != NH_RESULT_DONE && result != NH_RESULT_IGNORED)
			receipt->refused[result] +=
				add_if_new(&reported[copy_obstacle(result)], page);
	}
	region->copies.retry.failed |= !done;
	return done;
}

/* @results has an enum nh_result for each page of the region, which must have outcomes. */
void nh_outcome_note(struct nh_policy *policy, struct nh_region *region,
		     const struct nh_action *action, const u8 *results, struct nh_receipt *receipt)
{
	*receipt = (struct nh_receipt){};
	if (action->kind == NH_ACTION_COPY)
		policy->pass.acted += note_copy(region, action, results, receipt);
	else
		policy->pass.acted += note_move_or_split(policy, region, action, results, receipt);
	policy->pass.pending += receipt->claimed;
	if (receipt->refused[NH_RESULT_NO_ROOM] + receipt->refused[NH_RESULT_BUSY] +
	    receipt->refused[NH_RESULT_PINNED] >= NH_MATTERS_MIN_PAGES)
		policy->pace.hoping_until_ms = policy->now_ms + NH_HOPE_MS;
	if (receipt->moved)
		region->moves.last_ms = policy->now_ms;
}

/* The caller had no memory to queue @action. A copy is found missing at the next decision. */
void nh_outcome_not_tried(struct nh_policy *policy, const struct nh_action *action)
{
	unsigned int pages = nh_pages_count(&action->pages);

	if (action->kind == NH_ACTION_SPLIT) {
		policy->pass.planned -= NH_SPLIT_PAGES;
	} else if (action->kind == NH_ACTION_MOVE) {
		policy->pass.planned -= min(policy->pass.planned, pages);
		policy->pass.pending += pages;
	}
}

/* Did so little arrive that the next action should wait for the cap on CPU time? */
bool nh_outcome_was_wasteful(unsigned int asked, unsigned int done)
{
	return done * NH_ARRIVED_ONE_IN < asked;
}
