// SPDX-License-Identifier: GPL-2.0
/* SVE. Samples hold no vectors, so gathers and scatters give no address. Predicates are ignored. */
#include "a64.h"

#define PATTERN_ALL	31
/* A predicate has a bit for each byte of a vector. */
#define PREDICATE_SHIFT	3

enum group { UNSIZED, CONTIGUOUS_LOAD, GATHER, STORE };

/* Each is the logarithm of an element's bytes. */
struct sizes {
	int in_memory, in_vector;
};

/* The halves of a "dtype" field. Loads that extend the sign count down. */
static struct sizes sizes_of(int high, int low)
{
	return low >= high ? (struct sizes){ high, low } : (struct sizes){ 3 - high, 3 - low };
}

static bool by_register(struct transfer *transfer, __u32 word, int shift)
{
	transfer->index = register_or_zero(word, 16);
	transfer->shift = shift;
	return true;
}

static bool by_constant(struct transfer *transfer, __u32 word, int unit_bytes)
{
	transfer->offset = signed_field(word, 19, 16) * unit_bytes;
	return true;
}

/* LDR and STR, of a vector or a predicate. */
static bool describe_whole(__u32 word, int vector_bytes, struct transfer *transfer)
{
	if (field(word, 24, 22) != 6 || flag(word, 15) || flag(word, 13))
		return false;
	transfer->offset = (signed_field(word, 21, 16) * 8 + field(word, 12, 10)) *
			   (flag(word, 14) ? vector_bytes : vector_bytes >> PREDICATE_SHIFT);
	return true;
}

/* LD1R: one element for all lanes. */
static bool describe_broadcast(__u32 word, struct transfer *transfer)
{
	struct sizes sizes = sizes_of(field(word, 24, 23), field(word, 14, 13));

	transfer->offset = field(word, 21, 16) << sizes.in_memory;
	return flag(word, 22) && flag(word, 15);
}

static bool describe_load(__u32 word, int vector_bytes, struct transfer *transfer)
{
	int high = field(word, 24, 23), low = field(word, 22, 21);
	struct sizes sizes = sizes_of(high, low);

	switch (field(word, 15, 13)) {
	case 0:	/* LD1RQ and LD1RO */
	case 6:	/* LDNT1, and LD2 to LD4 */
		return by_register(transfer, word, high);
	case 1:
		return !flag(word, 20) && by_constant(transfer, word, 16 << low);
	case 7:
		return !flag(word, 20) && by_constant(transfer, word, (low + 1) * vector_bytes);
	case 2:	/* LD1 */
	case 3:	/* LDFF1 */
		return by_register(transfer, word, sizes.in_memory);
	case 5:	/* LD1 and LDNF1 */
		return by_constant(transfer, word,
				   vector_bytes >> (sizes.in_vector - sizes.in_memory));
	default:
		return false;
	}
}

static bool describe_store(__u32 word, int vector_bytes, struct transfer *transfer)
{
	int high = field(word, 24, 23), low = field(word, 22, 21);

	switch (field(word, 15, 13)) {
	case 2:	/* ST1 */
	case 3:	/* STNT1, and ST2 to ST4 */
		return by_register(transfer, word, high);
	case 7:
		if (flag(word, 20))
			return by_constant(transfer, word, (low + 1) * vector_bytes);
		return low >= high && by_constant(transfer, word, vector_bytes >> (low - high));
	default:
		return false;
	}
}

/* @transfer comes as a read at the base register alone. */
void describe_sve_transfer(__u32 word, int vector_bytes, struct transfer *transfer)
{
	enum group group = field(word, 30, 29);
	bool has_address = false;

	transfer->stores = group == STORE;
	if (group == UNSIZED)
		has_address = describe_whole(word, vector_bytes, transfer) ||
			      describe_broadcast(word, transfer);
	else if (group == CONTIGUOUS_LOAD)
		has_address = describe_load(word, vector_bytes, transfer);
	else if (group == STORE)
		has_address = describe_whole(word, vector_bytes, transfer) ||
			      describe_store(word, vector_bytes, transfer);
	if (!has_address)
		transfer->base = NONE;
}

/* ADDVL, ADDPL and RDVL. Those for SME's vectors, which have another length, set bit 11. */
static void follow_length(struct draft *draft, __u32 word, int vector_bytes)
{
	int unit = flag(word, 22) ? vector_bytes >> PREDICATE_SHIFT : vector_bytes;
	bool adds = !flag(word, 23);
	int base = adds ? source(draft, register_or_sp(word, 16)) : NONE;

	assign(draft, adds ? register_or_sp(word, 0) : register_or_zero(word, 0),
	       linear(flag(word, 11) ? UNKNOWN : base, NONE, 0, signed_field(word, 10, 5) * unit));
}

/* CNTB to CNTD, and the same for INC and DEC. */
static void follow_count(struct draft *draft, __u32 word, int vector_bytes)
{
	int count = (vector_bytes >> field(word, 23, 22)) * (field(word, 19, 16) + 1);
	int target = register_or_zero(word, 0);
	int base = flag(word, 20) ? source(draft, target) : NONE;

	assign(draft, target, linear(field(word, 9, 5) == PATTERN_ALL ? base : UNKNOWN, NONE, 0,
				     flag(word, 10) ? -count : count));
}

static bool writes_general_register(__u32 word)
{
	return (word & 0xff20f000) == 0x0420f000 ||	/* SQINCB and the like */
	       (word & 0xff3cc000) == 0x25208000 ||	/* CNTP */
	       (word & 0xff38f800) == 0x25288800 ||	/* INCP and the like */
	       (word & 0xff2ee000) == 0x0520a000;	/* LASTA to CLASTB */
}

void follow_sve_arithmetic(struct draft *draft, __u32 word, int vector_bytes)
{
	if ((word & 0xff20f000) == 0x04205000)
		follow_length(draft, word, vector_bytes);
	else if ((word & 0xff20f800) == 0x0420e000)
		follow_count(draft, word, vector_bytes);
	else if (writes_general_register(word))
		draft->unknown |= register_bit(register_or_zero(word, 0));
}
