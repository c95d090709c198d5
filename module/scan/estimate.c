// SPDX-License-Identifier: GPL-2.0
/* A window shows one loop of a program, so the estimate is a moving average over passes. */
#include <linux/math.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#include "estimate.h"

/* The first pass after a long rest does not stand for all of it. */
#define LONGEST_PASS_ONE_IN	3
/*
 * The margin allows for one kind of touch standing for so many times more than was guessed. The
 * guess for a table that all nodes read at random has been wrong by that much, in both directions.
 */
#define KIND_FACTOR		4
/* And for one user of a huge page, so many times more than the others. */
#define BLURRED_FACTOR		2
#define STANDARD_ERRORS		2

static u32 share(u64 part, u64 whole)
{
	return whole ? mul_u64_u64_div_u64(part, NH_WHOLE, whole) : 0;
}

static u32 scale(u32 value, u32 by)
{
	return (u64)value * by >> NH_SHARE_BITS;
}

static u32 blend(u32 old, u32 new, u32 new_share)
{
	return scale(old, NH_WHOLE - new_share) + scale(new, new_share);
}

static u32 hypotenuse(u64 a, u64 b)
{
	return int_sqrt(a * a + b * b);
}

static struct nh_touches sum_of_kinds(const struct nh_tally *tally)
{
	struct nh_touches sum = {};

	for (int kind = 0; kind < NH_NR_TOUCH_KINDS; kind++) {
		sum.accesses += tally->kinds[kind].accesses;
		sum.local += tally->kinds[kind].local;
	}
	return sum;
}

/* The local share if all guesses were wrong in the same direction. */
static u32 extreme(const struct nh_tally *tally, u32 mean, bool upper)
{
	u64 accesses = 0, local = 0;

	for (int kind = 0; kind < NH_NR_TOUCH_KINDS; kind++) {
		u64 all = tally->kinds[kind].accesses, near = tally->kinds[kind].local;

		if (kind == NH_TOUCH_BLURRED) {
			u64 more = (BLURRED_FACTOR - 1) * (upper ? near : all - near);

			all += more;
			near += upper ? more : 0;
		} else if ((share(near, all) > mean) == upper) {
			all *= KIND_FACTOR;
			near *= KIND_FACTOR;
		}
		accesses += all;
		local += near;
	}
	return share(local, accesses);
}

/* What it knows is out of date by @gone in @whole. */
void nh_estimate_fade(struct nh_estimate *estimate, u64 gone, u64 whole)
{
	if (gone)
		estimate->weight = gone < whole ?
				   mul_u64_u64_div_u64(estimate->weight, whole - gone, whole) : 0;
}

/*
 * The same, where pages have moved, but only if the pass shows a gain. Moves that answer a worse
 * phase do not make the better one before it untrue.
 */
void nh_estimate_fade_if_improved(struct nh_estimate *estimate, const struct nh_tally *tally,
				  u64 gone, u64 whole)
{
	struct nh_touches sum = sum_of_kinds(tally);

	if (share(sum.local, sum.accesses) > estimate->local)
		nh_estimate_fade(estimate, gone, whole);
}

/*
 * A pass has ended @ms after the one before, and those within about @memory_ms count. Returns the
 * weight that it was given.
 */
u64 nh_estimate_add(struct nh_estimate *estimate, const struct nh_tally *tally, u64 ms,
		    u64 memory_ms)
{
	struct nh_touches sum = sum_of_kinds(tally);
	u32 part, mean, doubt, surprise;
	u64 weight;

	if (!sum.accesses)
		return 0;
	ms = clamp(ms, 1, memory_ms / LONGEST_PASS_ONE_IN);
	weight = sum.accesses * ms;
	nh_estimate_fade(estimate, ms, memory_ms);
	estimate->weight += weight;
	part = share(weight, estimate->weight);

	mean = share(sum.local, sum.accesses);
	doubt = (abs_diff(extreme(tally, mean, true), mean) +
		 abs_diff(extreme(tally, mean, false), mean)) / 2;
	estimate->local = blend(estimate->local, mean, part);
	estimate->doubt = blend(estimate->doubt, doubt, part);
	surprise = scale(abs_diff(mean, estimate->local), part);
	estimate->noise = hypotenuse(scale(estimate->noise, NH_WHOLE - part), surprise);
	for (int cause = 0; cause < NUMAHOME_NR_CAUSES; cause++) {
		u32 remote = share(tally->remote_accesses[cause], sum.accesses);

		estimate->remote[cause] = blend(estimate->remote[cause], remote, part);
	}
	return weight;
}

u32 nh_estimate_margin(const struct nh_estimate *estimate)
{
	return hypotenuse(estimate->doubt, STANDARD_ERRORS * estimate->noise);
}
