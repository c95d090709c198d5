/* SPDX-License-Identifier: GPL-2.0 */
/* How to get from the registers at one instruction to the addresses that are accessed near it. */
#ifndef SAMPLING_RECIPE_H
#define SAMPLING_RECIPE_H

#include "sampling/registers.h"

#define CODE_BYTES	256
#define CODE_BEFORE	(CODE_BYTES / 2)	/* the sampled instruction's place in the bytes */
#define MAX_ACCESSES	4

/* Only the bytes from @first up to @end could be read. */
struct code {
	unsigned char bytes[CODE_BYTES];
	int first, end;
};

/* Its operand is base + index * scale + constant. A register of -1 is none. */
struct recipe_step {
	__u8 operation;
	__s8 target, base, index;
	bool narrow;		/* the result has 32 bits */
	__s64 scale, constant;
};

struct recipe {
	int count;
	struct recipe_step steps[RECIPE_STEPS];
};

struct access {
	__u64 address;
	bool written;
};

void recipe_make(struct recipe *recipe, const struct code *code);
int recipe_follow(const struct recipe *recipe, const struct registers *registers,
		  struct access *accesses);

#endif
