// SPDX-License-Identifier: GPL-2.0
/* An address is taken by ADR, or by an ADD to the 4 KiB that an earlier ADRP has found. */
#include <string.h>
#include <sys/types.h>

#include "a64.h"
#include "tune/reference.h"

#define ADR_MASK	0x9f000000
#define ADR		0x10000000
#define ADRP		0x90000000
#define ADD_MASK	0xffc00000
#define ADD		0x91000000
#define ADRP_BYTES	4096
/* Compilers move the two apart, but not far. */
#define ADRP_REACH	(256 * WORD_BYTES)

static __u32 word_at(const __u8 *code, ssize_t at)
{
	__u32 word;

	memcpy(&word, code + at, sizeof(word));
	return word;
}

static __s64 distance_in(__u32 word)
{
	return signed_field(word, 23, 5) * 4 + field(word, 30, 29);
}

/* What the last ADRP before @end has put into the register @number, or 0. */
static __u64 last_adrp(const __u8 *code, __u64 start, ssize_t end, int number)
{
	for (ssize_t at = end - WORD_BYTES; at >= 0 && end - at <= ADRP_REACH; at -= WORD_BYTES) {
		__u32 word = word_at(code, at);

		if ((word & ADR_MASK) == ADRP && register_or_sp(word, 0) == number)
			return ((start + at) / ADRP_BYTES + distance_in(word)) * ADRP_BYTES;
	}
	return 0;
}

__u64 last_reference(const __u8 *code, size_t size, __u64 address)
{
	__u64 start = address - size, low = address % ADRP_BYTES;

	for (ssize_t at = size - WORD_BYTES; at >= 0; at -= WORD_BYTES) {
		__u32 word = word_at(code, at);

		if ((word & ADR_MASK) == ADR && start + at + distance_in(word) == address)
			return start + at;
		if ((word & ADD_MASK) == ADD && field(word, 21, 10) == low &&
		    last_adrp(code, start, at, register_or_sp(word, 5)) + low == address)
			return start + at;
	}
	return 0;
}
