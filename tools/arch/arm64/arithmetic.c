// SPDX-License-Identifier: GPL-2.0
/* The data-processing classes: what compilers compute addresses with. The rest gives UNKNOWN. */
#include "a64.h"

enum { LSL, LSR, ASR };

static const struct recipe_step unknown = { .base = UNKNOWN };

static int width_of(__u32 word)
{
	return flag(word, 31) ? 64 : 32;
}

/* @target may be NONE. */
void assign(struct draft *draft, int target, struct recipe_step value)
{
	value.target = target;
	if (target != NONE && draft_add_step(draft, value))
		draft->unknown &= ~register_bit(target);
	else
		draft->unknown |= register_bit(target);
}

/* Returns @scratch, which then holds @first after @operation with @second, or UNKNOWN. */
static int combined(struct draft *draft, int scratch, struct recipe_step first,
		    enum operation operation, struct recipe_step second)
{
	first.target = scratch;
	second.target = scratch;
	second.operation = operation;
	return draft_add_step(draft, first) && draft_add_step(draft, second) ? scratch : UNKNOWN;
}

static struct recipe_step constant(__u64 value)
{
	return linear(NONE, NONE, 0, value);
}

static struct recipe_step copy_of(int from)
{
	return linear(from, NONE, 0, 0);
}

/* Returns a source that holds the bits @high to @low of the register @number. */
static int bits_of(struct draft *draft, int number, int high, int low, bool is_signed, int scratch)
{
	int from = source(draft, number);

	if (from < 0 || high - low == 63)
		return from;
	return combined(draft, scratch, linear(NONE, from, 1ULL << (63 - high), 0),
			is_signed ? SHIFT_RIGHT_SIGNED : SHIFT_RIGHT, constant(63 - high + low));
}

/* The same for an operand with UXTB to SXTX. */
int extended(struct draft *draft, int number, int option, int scratch)
{
	return bits_of(draft, number, (8 << (option & 3)) - 1, 0, option & 4, scratch);
}

/* Its base is NONE. */
static struct recipe_step shifted_operand(struct draft *draft, __u32 word)
{
	int number = register_or_zero(word, 16), amount = field(word, 15, 10), from = UNKNOWN;
	int kind = field(word, 23, 22), high = width_of(word) - 1;

	if (kind == LSL)
		return linear(NONE, source(draft, number), 1ULL << amount, 0);
	if ((kind == LSR || kind == ASR) && amount <= high)
		from = bits_of(draft, number, high, amount, kind == ASR, SCRATCH);
	return linear(NONE, from, 1, 0);
}

/* @operand has no base. */
static struct recipe_step add_or_subtract(int first, struct recipe_step operand, bool subtracts)
{
	__u64 sign = subtracts ? -1 : 1;

	return linear(first, operand.index, sign * operand.scale, sign * operand.constant);
}

static struct recipe_step logical(struct draft *draft, __u32 word, struct recipe_step operand)
{
	static const enum operation operations[] = { AND, OR, XOR, AND };
	enum operation operation = operations[field(word, 30, 29)];
	int first = source(draft, register_or_zero(word, 5));

	/* MOV */
	if (first == NONE && operation == OR)
		return operand;
	return copy_of(combined(draft, SCRATCH, operand, operation, copy_of(first)));
}

/* A run of ones, rotated within an element that is repeated. */
static struct recipe_step bit_mask(__u32 word)
{
	unsigned int imms = field(word, 15, 10), sizes = flag(word, 22) << 6 | (~imms & 0x3f);
	int size = 1 << (31 - __builtin_clz(sizes | 1)), rotation = field(word, 21, 16) % size;
	__u64 element = ~0ULL >> (63 - imms % size), mask = 0;

	for (int at = 0; at < 64; at += size)
		mask |= element << at;
	return constant(mask >> rotation | mask << (-rotation & 63));
}

static struct recipe_step move_wide(struct draft *draft, __u32 word)
{
	enum { MOVN = 0, MOVK = 3 };
	int shift = 16 * field(word, 22, 21), kind = field(word, 30, 29), kept;
	__u64 value = (__u64)field(word, 20, 5) << shift;

	if (kind != MOVK)
		return constant(kind == MOVN ? ~value : value);
	kept = combined(draft, SCRATCH, copy_of(source(draft, register_or_zero(word, 0))), AND,
			constant(~(0xffffULL << shift)));
	return linear(kept, NONE, 0, value);
}

/* SBFM and UBFM, which are also the shifts by a constant and the extensions. */
static struct recipe_step bitfield(struct draft *draft, __u32 word)
{
	int immr = field(word, 21, 16), imms = field(word, 15, 10), width = width_of(word), from;
	bool extracts = imms >= immr;

	if (flag(word, 29) || immr >= width)
		return unknown;
	from = bits_of(draft, register_or_zero(word, 5), imms, extracts ? immr : 0, !flag(word, 30),
		       SCRATCH);
	return linear(NONE, from, extracts ? 1 : 1ULL << (width - immr), 0);
}

/* MADD and MSUB, also with long operands. */
static struct recipe_step multiply(struct draft *draft, __u32 word)
{
	enum { PLAIN = 0, SIGNED_LONG = 1, UNSIGNED_LONG = 5, UXTW = 2, SXTW = 6 };
	int kind = field(word, 23, 21), first, second, product;
	int option = kind == PLAIN ? EXTEND_UXTX : kind == SIGNED_LONG ? SXTW : UXTW;

	if (kind != PLAIN && kind != SIGNED_LONG && kind != UNSIGNED_LONG)
		return unknown;
	first = extended(draft, register_or_zero(word, 5), option, SCRATCH);
	second = extended(draft, register_or_zero(word, 16), option, SCRATCH + 1);
	product = combined(draft, SCRATCH, copy_of(first), MULTIPLY, copy_of(second));
	return linear(source(draft, register_or_zero(word, 10)), product, flag(word, 15) ? -1 : 1,
		      0);
}

static void assign_result(struct draft *draft, __u32 word, bool may_be_sp, struct recipe_step value)
{
	value.narrow = width_of(word) == 32;
	assign(draft, may_be_sp ? register_or_sp(word, 0) : register_or_zero(word, 0), value);
}

void follow_immediate_arithmetic(struct draft *draft, __u32 word)
{
	enum { ADD = 2, ADD_WITH_TAGS, LOGICAL, MOVE_WIDE, BITFIELD };
	struct recipe_step value = unknown;
	bool may_be_sp = false;

	switch (field(word, 25, 23)) {
	case ADD:
		value = constant(field(word, 21, 10) << 12 * flag(word, 22));
		value = add_or_subtract(source(draft, register_or_sp(word, 5)), value,
					flag(word, 30));
		may_be_sp = !flag(word, 29);
		break;
	case ADD_WITH_TAGS:
		may_be_sp = !flag(word, 22);
		break;
	case LOGICAL:
		value = logical(draft, word, bit_mask(word));
		may_be_sp = field(word, 30, 29) != 3;
		break;
	case MOVE_WIDE:
		value = move_wide(draft, word);
		break;
	case BITFIELD:
		value = bitfield(draft, word);
		break;
	}
	assign_result(draft, word, may_be_sp, value);
}

void follow_register_arithmetic(struct draft *draft, __u32 word)
{
	enum { CONDITIONAL_COMPARE = 2 };
	struct recipe_step value = unknown;
	bool may_be_sp = false;

	if (flag(word, 28)) {
		if (field(word, 24, 21) == CONDITIONAL_COMPARE)
			return;
		if (flag(word, 24))
			value = multiply(draft, word);
		/* IRG */
		may_be_sp = (word & 0xffe0fc00) == 0x9ac01000;
	} else if (!flag(word, 24)) {
		value = shifted_operand(draft, word);
		/* BIC, ORN and EON: ~x is -x - 1. */
		if (flag(word, 21))
			value = linear(NONE, value.index, -(__u64)value.scale, -1);
		value = logical(draft, word, value);
	} else if (!flag(word, 21)) {
		value = add_or_subtract(source(draft, register_or_zero(word, 5)),
					shifted_operand(draft, word), flag(word, 30));
	} else {
		int index = extended(draft, register_or_zero(word, 16), field(word, 15, 13),
				     SCRATCH);

		value = add_or_subtract(source(draft, register_or_sp(word, 5)),
					linear(NONE, index, 1 << field(word, 12, 10), 0),
					flag(word, 30));
		may_be_sp = !flag(word, 29);
	}
	assign_result(draft, word, may_be_sp, value);
}

/* Only conversions to integers, FMOV, SMOV and UMOV write a general register. */
void follow_simd_arithmetic(struct draft *draft, __u32 word)
{
	enum { SCVTF = 2, UCVTF = 3, FMOV_TO_VECTOR = 7 };
	bool converts = (word & 0x5f000000) == 0x1e000000 &&
			(!flag(word, 21) || !field(word, 15, 10));
	int opcode = field(word, 18, 16);

	if ((converts && opcode != SCVTF && opcode != UCVTF && opcode != FMOV_TO_VECTOR) ||
	    (word & 0xbfe0ec00) == 0x0e002c00)
		draft->unknown |= register_bit(register_or_zero(word, 0));
}
