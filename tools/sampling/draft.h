/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A recipe in the making, for each architecture's recipe_make().
 *
 * A timer interrupt tends to land just after the load that stalled, so the instruction before the
 * sample comes first. Then the code is followed ahead, for as long as addresses depend only on
 * the sampled registers. A wrong guess costs one stray sample.
 */
#ifndef SAMPLING_DRAFT_H
#define SAMPLING_DRAFT_H

#include "sampling/recipe.h"

#define MAX_INSTRUCTIONS	40
#define MAX_BRANCHES		4

/* In place of a register. */
#define NONE			(-1)
#define UNKNOWN			(-2)
/* Further registers, for an instruction that takes several steps. */
#define SCRATCH			NR_REGISTERS
#define NR_SCRATCH		2

enum operation {
	READ, WRITE, SET, MULTIPLY, AND, OR, XOR, SHIFT_RIGHT, SHIFT_RIGHT_SIGNED, EXTEND_SIGN
};

struct draft {
	struct recipe *recipe;
	unsigned int unknown;	/* a bit for each register */
	int steps, accesses;	/* the recipe itself ends at its last access */
};

/* The register @number, or UNKNOWN if its value does not follow from the sample. */
static inline int draft_source(const struct draft *draft, int number)
{
	return draft->unknown >> number & 1 ? UNKNOWN : number;
}

bool draft_add_step(struct draft *draft, struct recipe_step step);
void draft_add_access(struct draft *draft, struct recipe_step step);

#endif
