/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the A64 decoder. Fields and classes have the names of Arm's reference manual. */
#ifndef ARCH_A64_H
#define ARCH_A64_H

#include "sampling/draft.h"

#define WORD_BYTES	4
/* This number is the stack pointer in some operands, and the zero register in the others. */
#define SP_OR_ZERO	31
/* The value of an "option" field that takes a register as it is. */
#define EXTEND_UXTX	3

/* A load or store at base + (index << shift) + offset. */
struct transfer {
	int base;		/* NONE if the registers give no address */
	int index;		/* or NONE */
	int extension, shift;
	__s64 offset;
	bool stores;

	/* What is then added to the base: a constant, or a register. */
	__s64 advance;
	int advance_by;
	unsigned int loaded;	/* a bit for each general register that gets a new value */
};

static inline unsigned int field(__u32 word, int high, int low)
{
	return word << (31 - high) >> (31 - high + low);
}

static inline __s64 signed_field(__u32 word, int high, int low)
{
	return (__s32)(word << (31 - high)) >> (31 - high + low);
}

static inline bool flag(__u32 word, int bit)
{
	return word >> bit & 1;
}

/* The register whose number starts at bit @low, where 31 is the stack pointer. */
static inline int register_or_sp(__u32 word, int low)
{
	return field(word, low + 4, low);
}

/* The same where 31 is the zero register, which is NONE. */
static inline int register_or_zero(__u32 word, int low)
{
	return register_or_sp(word, low) == SP_OR_ZERO ? NONE : register_or_sp(word, low);
}

static inline unsigned int register_bit(int number)
{
	return number == NONE ? 0 : 1U << number;
}

static inline int source(const struct draft *draft, int number)
{
	return number == NONE ? NONE : draft_source(draft, number);
}

/* base + index * scale + constant */
static inline struct recipe_step linear(int base, int index, __u64 scale, __u64 constant)
{
	return (struct recipe_step){
		.operation = SET, .base = base, .index = index, .scale = scale, .constant = constant
	};
}

void assign(struct draft *draft, int target, struct recipe_step value);
int extended(struct draft *draft, int number, int option, int scratch);
void follow_immediate_arithmetic(struct draft *draft, __u32 word);
void follow_register_arithmetic(struct draft *draft, __u32 word);
void follow_simd_arithmetic(struct draft *draft, __u32 word);

bool describe_transfer(__u32 word, struct transfer *transfer);

int sve_vector_bytes(void);
void describe_sve_transfer(__u32 word, int vector_bytes, struct transfer *transfer);
void follow_sve_arithmetic(struct draft *draft, __u32 word, int vector_bytes);

#endif
