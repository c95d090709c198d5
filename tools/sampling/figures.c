// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "sampling/figures.h"

#define KEPT_EACH_WINDOW	0.75
/* A cause was a verdict on the evidence of its time, so it fades faster. */
#define CAUSES_KEPT		0.5
/* Until this share of the memory in use has moved, the job is as it started. */
#define UNMOVED_ONE_IN		16
/* Samples follow time and not cache misses, and some accesses cannot be decoded. */
#define METHOD_MARGIN		0.03
#define STANDARD_ERRORS		2
#define ACCESSES_PER_TOUCH	1024

static enum numahome_cause why_not_moved(const struct tract *tract, unsigned int chunk)
{
	static const enum numahome_cause refusals[NH_NR_RESULTS] = {
		[NH_RESULT_POLICY] = NUMAHOME_CAUSE_POLICY,
		[NH_RESULT_MAPPED_BY_OTHERS] = NUMAHOME_CAUSE_MAPPED_BY_OTHERS,
		[NH_RESULT_NO_ROOM] = NUMAHOME_CAUSE_NO_ROOM,
		[NH_RESULT_BUSY] = NUMAHOME_CAUSE_BUSY,
		[NH_RESULT_UNSUITABLE] = NUMAHOME_CAUSE_UNMOVABLE,
	};
	const struct nh_region *region = &tract->region;

	if (region->falsely_shared || tract->cannot_split)
		return NUMAHOME_CAUSE_FALSE_SHARING;
	if (region->outcomes && region->outcomes->reported.chunk[chunk])
		return refusals[region->moves.refusal[chunk]];
	if (region->moves.misplaced_since_ms || hweight8(region->takeovers) > 1)
		return NUMAHOME_CAUSE_CHANGING_HANDS;
	return NUMAHOME_CAUSE_NOT_MOVED;
}

static enum numahome_cause why_remote(const struct touch *touch, const struct span *span,
				      const struct placer *placer)
{
	const struct tracts *tracts = &placer->tracts;
	const struct tract *tract;

	if (span->use == SPAN_SHARED || (span->use == SPAN_UNSURE && span->seems_shared))
		return span->written ? NUMAHOME_CAUSE_SHARED_WRITTEN : NUMAHOME_CAUSE_SHARED_READ;
	if (span->use == SPAN_UNSURE)
		return NUMAHOME_CAUSE_UNDECIDED;
	if (!(span->nodes & node_bit(touch->node)))
		return NUMAHOME_CAUSE_VISITED;
	if (!nh_nodes_has(placer->policy.places.farther[touch->node], touch->home))
		return NUMAHOME_CAUSE_NO_NEAR_MEMORY;
	tract = tracts_find(tracts, touch->page);
	if (!tract)
		return NUMAHOME_CAUSE_NOT_MOVED;
	return why_not_moved(tract, (touch->page >> tracts->shift) / NH_CHUNK_PAGES % NH_CHUNKS);
}

static void fade(struct figures *figures, double kept)
{
	figures->total *= kept;
	figures->local *= kept;
	for (int cause = 0; cause < NUMAHOME_NR_CAUSES; cause++)
		figures->causes[cause] *= fmin(kept, CAUSES_KEPT);
	for_each_node(node, figures->cpu_nodes) {
		for (int home = 0; home < MAX_NODES; home++)
			figures->matrix[node][home] *= kept;
	}
}

/* The remote touches that have @cause. */
static double remote_by(const struct figures *figures, enum numahome_cause cause)
{
	double all = 0;

	for (int other = 0; other < NUMAHOME_NR_CAUSES; other++)
		all += figures->causes[other];
	return all ? (figures->total - figures->local) * (figures->causes[cause] / all) : 0;
}

static double margin_of(const struct figures *figures)
{
	double share = (figures->local + 1) / (figures->total + 2);
	double noise = STANDARD_ERRORS * sqrt(share * (1 - share) / figures->total);

	return sqrt(METHOD_MARGIN * METHOD_MARGIN + noise * noise);
}

static void add_touch(struct figures *figures, const struct touch *touch, const struct span *span,
		      const struct placer *placer)
{
	figures->total++;
	figures->cpu_nodes |= node_bit(touch->node);
	figures->matrix[touch->node][touch->home]++;
	if (touch->home == touch->node)
		figures->local++;
	else
		figures->causes[why_remote(touch, span, placer)]++;
}

/* Add the latest window. Returns the share of touches that are remote, and not yet understood. */
double figures_add(struct figures *figures, const struct touches *touches,
		   const struct spans *spans, const struct placer *placer, __u64 moved_bytes)
{
	__u64 bytes = placer->policy.window.touched * NOMINAL_PAGE << placer->tracts.shift;
	bool outdated = moved_bytes - figures->moved_bytes > bytes / UNMOVED_ONE_IN / 4;
	bool is_first = !figures->total;

	if (!spans->count)
		return 0;
	fade(figures, outdated ? 0 : KEPT_EACH_WINDOW);
	for (const struct span *span = spans->list; span < spans->list + spans->count; span++) {
		for (size_t i = span->first; i < span->end && span->use != SPAN_CACHED; i++)
			if (!touches->list[i].age)
				add_touch(figures, &touches->list[i], span, placer);
	}
	figures->moved_bytes = moved_bytes;
	figures->touched_bytes = bytes;
	if (!figures->total)
		return 0;
	if (is_first || moved_bytes <= bytes / UNMOVED_ONE_IN) {
		figures->start_share = figures->local / figures->total;
		figures->start_margin = margin_of(figures);
	}
	return remote_by(figures, NUMAHOME_CAUSE_UNDECIDED) / figures->total;
}

/* The memory in use is shared out as the touches are. */
static __u64 in_bytes(const struct figures *figures, double touches)
{
	return figures->total ? llround(touches / figures->total * figures->touched_bytes) : 0;
}

void figures_read_matrix(const struct figures *figures, __u64 matrix[][MAX_NODES])
{
	for_each_node(node, figures->cpu_nodes) {
		for (int home = 0; home < MAX_NODES; home++)
			matrix[node][home] = in_bytes(figures, figures->matrix[node][home]);
	}
}

void figures_add_to_locality(const struct figures *figures, struct numahome_locality *locality)
{
	double all = ACCESSES_PER_TOUCH * figures->total;

	if (!all)
		return;
	locality->accesses += all;
	locality->local_accesses += ACCESSES_PER_TOUCH * figures->local;
	locality->margin_accesses += all * margin_of(figures);
	locality->start_local_accesses += all * figures->start_share;
	locality->start_margin_accesses += all * figures->start_margin;
	for (int cause = 0; cause < NUMAHOME_NR_CAUSES; cause++) {
		double touches = remote_by(figures, cause);

		locality->remote_accesses[cause] += ACCESSES_PER_TOUCH * touches;
		locality->remote_bytes[cause] += in_bytes(figures, touches);
	}
}

void figures_add_to_job(const struct figures *figures, struct numahome_job *job)
{
	job->cpu_nodes |= figures->cpu_nodes;
	job->start_local_bytes += figures->start_share * figures->touched_bytes;
	job->start_touched_bytes += figures->touched_bytes;
	job->end_local_bytes += in_bytes(figures, figures->local);
	job->end_touched_bytes += figures->touched_bytes;
}
