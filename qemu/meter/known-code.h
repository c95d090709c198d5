/* SPDX-License-Identifier: GPL-2.0 */
/* Guest code whose instructions the meter's tests must know. */
#ifndef METER_KNOWN_CODE_H
#define METER_KNOWN_CODE_H

#include <stddef.h>

#ifdef __x86_64__
#define COUNT_DOWN	"dec %0; jnz 1b"
#define WAIT		"pause"
#else
#define COUNT_DOWN	"subs %0, %0, #1; b.ne 1b"
#define WAIT		"yield"
#endif

/* Two instructions a round. */
static inline void loop(unsigned long rounds)
{
	asm volatile("1: " COUNT_DOWN : "+r" (rounds) : : "cc");
}

static inline void wait_in_loop(unsigned long rounds)
{
	asm volatile("1: " WAIT "; " COUNT_DOWN : "+r" (rounds) : : "cc");
}

/* As memset() does: by a string instruction, or by pairs of registers. */
static inline void fill_in_bulk(volatile void *start, size_t bytes)
{
#ifdef __x86_64__
	size_t words = bytes / sizeof(long);

	asm volatile("rep stosq" : "+D" (start), "+c" (words) : "a" (1L) : "memory");
#else
	size_t pairs = bytes / (2 * sizeof(long));

	asm volatile("1: stp %2, %2, [%1], #16; " COUNT_DOWN
		     : "+r" (pairs), "+r" (start) : "r" (1L) : "memory", "cc");
#endif
}

#endif
