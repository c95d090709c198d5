// SPDX-License-Identifier: GPL-2.0
/* The class "loads and stores". Each function returns false for what it does not know. */
#include "a64.h"

/* A field of two bits has these values in single transfers and in pairs alike. */
enum { POST_INDEX = 1, PRE_INDEX = 3 };

static bool is_vector(__u32 word)
{
	return flag(word, 26);
}

/* The operand whose number starts at bit @low gets a new value. */
static void load_into(struct transfer *transfer, __u32 word, int low)
{
	if (!is_vector(word))
		transfer->loaded |= register_bit(register_or_zero(word, low));
}

static void set_offset(struct transfer *transfer, __s64 offset, int indexing)
{
	transfer->offset = indexing == POST_INDEX ? 0 : offset;
	transfer->advance = indexing == POST_INDEX || indexing == PRE_INDEX ? offset : 0;
}

static int structure_bytes(__u32 word)
{
	static const int registers[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	int elements = (flag(word, 13) << 1 | flag(word, 21)) + 1, scale = field(word, 15, 14);

	if (!flag(word, 24))
		return registers[field(word, 15, 12)] * (flag(word, 30) ? 16 : 8);
	/* One lane, or one element for all lanes. */
	if (scale == 3)
		return elements << field(word, 11, 10);
	return elements << (scale == 2 ? scale + flag(word, 10) : scale);
}

/* NEON's LD1 to LD4 and ST1 to ST4. */
static bool describe_structures(__u32 word, struct transfer *transfer)
{
	transfer->stores = !flag(word, 22);
	if (flag(word, 23)) {
		transfer->advance_by = register_or_zero(word, 16);
		transfer->advance = transfer->advance_by == NONE ? structure_bytes(word) : 0;
	}
	return !flag(word, 31);
}

/* Exclusives, acquire and release, and compare-and-swap. */
static bool describe_ordered(__u32 word, struct transfer *transfer)
{
	bool is_exclusive = !flag(word, 23), is_pair = is_exclusive && flag(word, 21);

	transfer->stores = !flag(word, 22);
	if (flag(word, 21) && !(is_exclusive && flag(word, 31))) {
		/* CAS, and CASP, which names the even register of two. */
		transfer->stores = true;
		load_into(transfer, word, 16);
		load_into(transfer, word | is_pair << 16, 16);
	} else if (!transfer->stores) {
		load_into(transfer, word, 0);
		load_into(transfer, word, is_pair ? 10 : 0);
	} else if (is_exclusive) {
		load_into(transfer, word, 16);
	}
	return !flag(word, 24);
}

/* Constants beside the code are few and hot. */
static bool describe_literal(__u32 word, struct transfer *transfer)
{
	transfer->base = NONE;
	if (field(word, 31, 30) != 3)
		load_into(transfer, word, 0);
	return true;
}

/* LDAPUR and STLUR. Their neighbours set tags, or copy memory in ways that the CPU chooses. */
static bool describe_ordered_with_offset(__u32 word, struct transfer *transfer)
{
	transfer->offset = signed_field(word, 20, 12);
	transfer->stores = !field(word, 23, 22);
	if (!transfer->stores)
		load_into(transfer, word, 0);
	return !is_vector(word) && !flag(word, 21) && !field(word, 11, 10);
}

static bool describe_pair(__u32 word, struct transfer *transfer)
{
	int opc = field(word, 31, 30), scale = 2 + (is_vector(word) ? opc : opc / 2);

	transfer->stores = !flag(word, 22);
	/* STGP counts in granules of tags. */
	if (!is_vector(word) && opc == 1 && transfer->stores)
		scale = 4;
	set_offset(transfer, signed_field(word, 21, 15) * (1 << scale), field(word, 24, 23));
	if (!transfer->stores) {
		load_into(transfer, word, 0);
		load_into(transfer, word, 10);
	}
	return opc != 3;
}

static bool describe_atomic(__u32 word, struct transfer *transfer)
{
	enum { SWP = 8, LDAPR = 12 };
	int operation = field(word, 15, 12);

	transfer->stores = operation != LDAPR;
	load_into(transfer, word, 0);
	return !is_vector(word) && (operation <= SWP || operation == LDAPR);
}

static bool describe_single(__u32 word, struct transfer *transfer)
{
	int size = field(word, 31, 30), opc = field(word, 23, 22), form = field(word, 11, 10);
	int scale = is_vector(word) && opc >= 2 ? 4 : size;

	if (flag(word, 24)) {
		transfer->offset = field(word, 21, 10) << scale;
	} else if (!flag(word, 21)) {
		set_offset(transfer, signed_field(word, 20, 12), form);
	} else if (form == 2) {
		transfer->index = register_or_zero(word, 16);
		transfer->extension = field(word, 15, 13);
		transfer->shift = flag(word, 12) ? scale : 0;
	} else {
		return !form && describe_atomic(word, transfer);
	}
	/* A prefetch may reach beyond the thread's own data. */
	if (!is_vector(word) && size == 3 && opc == 2) {
		*transfer = (struct transfer){ .base = NONE, .index = NONE, .advance_by = NONE };
		return true;
	}
	transfer->stores = is_vector(word) ? !(opc & 1) : !opc;
	if (!transfer->stores)
		load_into(transfer, word, 0);
	return true;
}

/* @transfer comes as a read at the base register alone. */
bool describe_transfer(__u32 word, struct transfer *transfer)
{
	switch (field(word, 29, 28)) {
	case 0:
		return is_vector(word) ? describe_structures(word, transfer) :
					 describe_ordered(word, transfer);
	case 1:
		return flag(word, 24) ? describe_ordered_with_offset(word, transfer) :
					describe_literal(word, transfer);
	case 2:
		return describe_pair(word, transfer);
	default:
		return describe_single(word, transfer);
	}
}
