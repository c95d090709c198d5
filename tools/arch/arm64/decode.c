// SPDX-License-Identifier: GPL-2.0
/* Recipes for A64 code. The trail ends at an instruction whose effect on registers is not known. */
#include <string.h>

#include "a64.h"

#define DC_ZVA	0xd50b7420

enum class { OTHER, SVE, SVE_TRANSFER, IMMEDIATE, CONTROL, TRANSFER, REGISTER, SIMD };

struct maker {
	const struct code *code;
	struct draft draft;
	int vector_bytes, branches;
};

static bool fetch(const struct code *code, int offset, __u32 *word)
{
	if (offset < code->first || offset + WORD_BYTES > code->end)
		return false;
	memcpy(word, code->bytes + offset, WORD_BYTES);
	return true;
}

static enum class class_of(__u32 word)
{
	static const enum class by_op1[] = {
		OTHER, OTHER, SVE, OTHER, TRANSFER, REGISTER, TRANSFER, SIMD,
		IMMEDIATE, IMMEDIATE, CONTROL, CONTROL, TRANSFER, REGISTER, TRANSFER, SIMD,
	};
	enum class class = by_op1[field(word, 28, 25)];

	return class == SVE && flag(word, 31) ? SVE_TRANSFER : class;
}

static bool is_transfer(const struct maker *maker, __u32 word, struct transfer *transfer)
{
	*transfer = (struct transfer){
		.base = register_or_sp(word, 5),
		.index = NONE,
		.extension = EXTEND_UXTX,
		.advance_by = NONE,
	};
	/* memset() clears whole cache lines with this. */
	if ((word & ~0x1f) == DC_ZVA) {
		transfer->base = register_or_zero(word, 0);
		transfer->stores = true;
		return true;
	}
	if (class_of(word) == SVE_TRANSFER) {
		describe_sve_transfer(word, maker->vector_bytes, transfer);
		return true;
	}
	return class_of(word) == TRANSFER && describe_transfer(word, transfer);
}

/* @is_past: the base has advanced already. */
static void add_access(struct draft *draft, const struct transfer *transfer, bool is_past)
{
	struct recipe_step step;

	if (transfer->base == NONE || (transfer->base == STACK_POINTER && transfer->index == NONE))
		return;
	step = linear(source(draft, transfer->base),
		      extended(draft, transfer->index, transfer->extension, SCRATCH),
		      1 << transfer->shift, transfer->offset - (is_past ? transfer->advance : 0));
	if (is_past && transfer->advance_by != NONE) {
		step.index = transfer->advance_by == transfer->base ? UNKNOWN :
								      transfer->advance_by;
		step.scale = -1;
	}
	step.operation = transfer->stores ? WRITE : READ;
	draft_add_access(draft, step);
}

static void follow_transfer(struct draft *draft, const struct transfer *transfer)
{
	add_access(draft, transfer, false);
	if (transfer->advance || transfer->advance_by != NONE)
		assign(draft, transfer->base,
		       linear(source(draft, transfer->base), source(draft, transfer->advance_by), 1,
			      transfer->advance));
	draft->unknown |= transfer->loaded;
}

static void look_back(struct maker *maker)
{
	struct transfer transfer;
	__u32 word;

	if (!fetch(maker->code, CODE_BEFORE - WORD_BYTES, &word) ||
	    !is_transfer(maker, word, &transfer))
		return;
	maker->draft.unknown = transfer.loaded;
	add_access(&maker->draft, &transfer, true);
	maker->draft.unknown = 0;
}

/* Loops are taken to go on, and other conditions to be false. */
static int branch(struct maker *maker, int offset, __s64 words, bool is_conditional)
{
	__s64 target = offset + words * WORD_BYTES;

	if (++maker->branches > MAX_BRANCHES)
		return -1;
	if (is_conditional && (target > offset || target < 0))
		return offset + WORD_BYTES;
	return target < CODE_BYTES ? target : -1;
}

static int follow_control(struct maker *maker, __u32 word, int offset)
{
	/* B */
	if (field(word, 31, 26) == 0x05)
		return branch(maker, offset, signed_field(word, 25, 0), false);
	/* B.cond, CBZ and CBNZ */
	if (field(word, 31, 24) == 0x54 || field(word, 30, 25) == 0x1a)
		return branch(maker, offset, signed_field(word, 23, 5), true);
	/* TBZ and TBNZ */
	if (field(word, 30, 25) == 0x1b)
		return branch(maker, offset, signed_field(word, 18, 5), true);
	/* Of the rest, only hints, barriers and system registers lead to the next instruction. */
	if (field(word, 31, 22) != 0x354)
		return -1;
	if (flag(word, 21))
		maker->draft.unknown |= register_bit(register_or_zero(word, 0));
	return offset + WORD_BYTES;
}

/* Returns the offset of the next instruction, which is negative where the trail ends. */
static int follow(struct maker *maker, __u32 word, int offset)
{
	struct draft *draft = &maker->draft;
	struct transfer transfer;

	if (is_transfer(maker, word, &transfer)) {
		follow_transfer(draft, &transfer);
		return offset + WORD_BYTES;
	}
	switch (class_of(word)) {
	case IMMEDIATE:
		follow_immediate_arithmetic(draft, word);
		break;
	case REGISTER:
		follow_register_arithmetic(draft, word);
		break;
	case SIMD:
		follow_simd_arithmetic(draft, word);
		break;
	case SVE:
		follow_sve_arithmetic(draft, word, maker->vector_bytes);
		break;
	case CONTROL:
		return follow_control(maker, word, offset);
	default:
		return -1;
	}
	return offset + WORD_BYTES;
}

void recipe_make(struct recipe *recipe, const struct code *code)
{
	struct maker maker = { code, { .recipe = recipe }, sve_vector_bytes(), 0 };
	int offset = CODE_BEFORE;
	__u32 word;

	recipe->count = 0;
	look_back(&maker);
	for (int i = 0; i < MAX_INSTRUCTIONS && fetch(code, offset, &word); i++) {
		offset = follow(&maker, word, offset);
		if (offset == CODE_BEFORE || maker.draft.accesses == MAX_ACCESSES)
			break;
	}
}
