// SPDX-License-Identifier: GPL-2.0
#include "sampling/draft.h"

/* Returns false if the step depends on what is unknown, or there is no room for it. */
bool draft_add_step(struct draft *draft, struct recipe_step step)
{
	if (step.base == UNKNOWN || step.index == UNKNOWN || draft->steps == RECIPE_STEPS)
		return false;
	draft->recipe->steps[draft->steps++] = step;
	return true;
}

/* Fields of one structure are one access. */
static bool repeats_access(struct draft *draft, struct recipe_step step)
{
	for (int i = draft->steps - 1; i >= 0; i--) {
		struct recipe_step *other = &draft->recipe->steps[i];

		if (other->operation > WRITE)
			break;
		if (other->base != step.base || other->index != step.index ||
		    (__u64)other->constant - step.constant + NOMINAL_PAGE >= 2 * NOMINAL_PAGE)
			continue;
		if (step.operation == WRITE)
			other->operation = WRITE;
		return true;
	}
	return false;
}

void draft_add_access(struct draft *draft, struct recipe_step step)
{
	if (draft->accesses == MAX_ACCESSES || repeats_access(draft, step) ||
	    !draft_add_step(draft, step))
		return;
	draft->accesses++;
	draft->recipe->count = draft->steps;
}
