// SPDX-License-Identifier: GPL-2.0
/* Two words lie before a block: its padding if it has a mapping of its own, and its size. */
#include "analysis/blocks.h"

#define WORD		sizeof(__u64)
#define HEADER		(2 * WORD)
#define MAX_BYTES	(1ULL << 46)

/* In the low bits of the size. */
#define PREVIOUS_IN_USE	1
#define OWN_MAPPING	2
#define FLAGS		7

__u64 block_bytes(struct peek *peek, __u64 address)
{
	__u64 header = address - HEADER, padding, word, size, next;

	if (address % HEADER || !peek_word(peek, header + WORD, &word))
		return 0;
	size = word & ~FLAGS;
	if (size % HEADER || size <= HEADER || size > MAX_BYTES)
		return 0;
	if (word & OWN_MAPPING) {
		if ((word & FLAGS) != OWN_MAPPING || !peek_word(peek, header, &padding) ||
		    (header - padding) % base_page() || (header + size) % base_page())
			return 0;
		return size - HEADER;
	}
	if (!peek_word(peek, header + size + WORD, &next) ||
	    (next & (PREVIOUS_IN_USE | OWN_MAPPING | WORD)) != PREVIOUS_IN_USE || next < HEADER ||
	    next > MAX_BYTES)
		return 0;
	return size - WORD;
}
