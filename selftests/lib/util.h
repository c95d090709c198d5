/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Failing, waiting and small files. No helper of this library returns an error
 * unless its comment says so: it ends the case as failed, from any thread.
 */
#ifndef SELFTESTS_UTIL_H
#define SELFTESTS_UTIL_H

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB		1024UL
#define MIB		(1024 * KIB)
#define PAGE		(4 * KIB)
#define HUGE_PAGE	(2 * MIB)

/* How long anything may take that must happen. Sized for KASAN on a busy emulator. */
#define PATIENCE_S	120
/* That, unless NUMAHOME_PATIENCE_S in the environment makes failures quicker. */
int patience(void);

/* Some versions of kselftest.h have these. */
#ifndef __printf
#define __printf(string, first)	__attribute__((format(printf, string, first)))
#endif
#ifndef __noreturn
#define __noreturn		__attribute__((noreturn))
#endif
#ifndef __maybe_unused
#define __maybe_unused		__attribute__((unused))
#endif

#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value)	__atomic_store_n(&(x), value, __ATOMIC_RELAXED)

__printf(1, 2) void note(const char *fmt, ...);
__printf(1, 2) __noreturn void die(const char *fmt, ...);

/* For calls that return a negative value and set errno. Passes the result on. */
#define MUST(call) must((long)(call), #call, __FILE__, __LINE__)
long must(long result, const char *call, const char *file, int line);

/* 0 if the call succeeds, else its errno. */
#define ERRNO_OF(call) ((long)(call) < 0 ? errno : 0)

/* Formats into one of a few per-thread buffers, which later calls reuse. */
__printf(1, 2) const char *text(const char *fmt, ...);

double now(void);
void nap_ms(unsigned int ms);

/* Polls until the condition holds, and yields whether it did in time. */
#define WAIT_FOR(condition, seconds) ({				\
	double __deadline = now() + (seconds);			\
	bool __held;						\
								\
	do {							\
		__held = (condition);				\
	} while (!__held && nap_before(__deadline));		\
	__held;							\
})
#define EVENTUALLY(condition) WAIT_FOR(condition, patience())
bool nap_before(double deadline);

bool exists(const char *path);
/* The file without its last newline, in a per-thread buffer that the next call reuses. */
const char *read_text(const char *path);
long read_number(const char *path);
/* The number after the word key in a file such as /proc/vmstat or /proc/meminfo. */
long read_field(const char *path, const char *key);
/* Returns 0 or an errno. */
int try_write(const char *path, const char *value);
void write_text(const char *path, const char *value);

/* A seeded generator; any state but 0 will do. */
static inline uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}

#endif
