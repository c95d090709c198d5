/* SPDX-License-Identifier: GPL-2.0 */
/* What every benchmark program needs. Failures end the program with a message. */
#ifndef BENCH_H
#define BENCH_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#include "lib/memory.h"
#include "lib/util.h"

#define MAX_MIB		(16L << 20)
#define MAX_SECONDS	86400
#define EXIT_USAGE	2

/* Names the descriptor on which `measure --marked` waits for mark(). */
#define MARK_FD_VARIABLE "MEASURE_FD"

void sleep_until(double deadline);
long parse_number(const char *name, const char *text, long min, long max);
enum pages parse_page_size(const char *text);
void *allocate(size_t count, size_t size);
char **join_words(char * const *first, char * const *second);
void mark(void);

static inline void cpu_relax(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#else
	asm volatile("yield" : : : "memory");
#endif
}

/* A fixed, well-mixed function of @x: the splitmix64 finaliser. */
static inline __u64 mix(__u64 x)
{
	x += 0x9e3779b97f4a7c15;
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

/* Scale a random word to [0, @limit) without a division. */
static inline __u64 below(__u64 random, __u64 limit)
{
	return (__uint128_t)random * limit >> 64;
}

#endif
