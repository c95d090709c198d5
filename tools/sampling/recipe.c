// SPDX-License-Identifier: GPL-2.0
/* Following a recipe. Each architecture has its own recipe_make(). */
#include <string.h>

#include "sampling/draft.h"

/* Stack frames are in the cache. Large arrays on the stack lie further off. */
#define FRAME_BYTES		(16 * KIB)
#define USER_END		(1ULL << 56)

static __u64 result_of(const struct recipe_step *step, const __u64 *values)
{
	__u64 operand = step->constant, old = values[step->target];

	if (step->base != NONE)
		operand += values[step->base];
	if (step->index != NONE)
		operand += values[step->index] * step->scale;

	switch (step->operation) {
	case MULTIPLY:
		return old * operand;
	case AND:
		return old & operand;
	case OR:
		return old | operand;
	case XOR:
		return old ^ operand;
	case SHIFT_RIGHT:
		return (step->narrow ? (__u32)old : old) >> operand;
	case SHIFT_RIGHT_SIGNED:
		return (__s64)old >> operand;
	case EXTEND_SIGN:
		return (__s32)operand;
	default:
		return operand;
	}
}

/* Two accesses of one sample to one region would look like two independent witnesses. */
static int add_access(struct access *accesses, int count, struct access access)
{
	for (int i = 0; i < count; i++) {
		if (accesses[i].address / REGION_BYTES != access.address / REGION_BYTES)
			continue;
		if (access.written && !accesses[i].written)
			accesses[i] = access;
		return count;
	}
	accesses[count] = access;
	return count + 1;
}

/* Returns the number of @accesses, which has room for MAX_ACCESSES. */
int recipe_follow(const struct recipe *recipe, const struct registers *registers,
		  struct access *accesses)
{
	__u64 frame = untagged(registers->value[STACK_POINTER]) - FRAME_BYTES;
	__u64 values[NR_REGISTERS + NR_SCRATCH] = {};
	int count = 0;

	memcpy(values, registers->value, sizeof(registers->value));
	for (int i = 0; i < recipe->count; i++) {
		const struct recipe_step *step = &recipe->steps[i];
		__u64 result = result_of(step, values);

		if (step->narrow)
			result = (__u32)result;
		if (step->operation > WRITE) {
			values[step->target] = result;
			continue;
		}
		result = untagged(result);
		if (result - frame > 2 * FRAME_BYTES && result < USER_END)
			count = add_access(accesses, count,
					   (struct access){ result, step->operation == WRITE });
	}
	return count;
}
