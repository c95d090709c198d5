/* SPDX-License-Identifier: GPL-2.0 */
/* A unit test is a function that TEST() registers. A failed check prints and carries on. */
#ifndef TESTS_UNIT_TEST_H
#define TESTS_UNIT_TEST_H

#include "util.h"

#define TEST(name) \
	static void test_##name(void); \
	[[gnu::constructor]] static void add_##name(void) { test_register(#name, test_##name); } \
	static void test_##name(void)

#define CHECK(condition)	check_number(__LINE__, #condition, !!(condition), 1)
#define CHECK_EQ(got, want)	check_number(__LINE__, #got, got, want)
#define CHECK_TEXT(got, want)	check_text(__LINE__, #got, got, want)

/* Shown with a failure, to say which row of a table it was. */
extern const char *test_input;

void test_register(const char *name, void (*run)(void));
void check_number(int line, const char *what, __u64 got, __u64 want);
void check_text(int line, const char *what, const char *got, const char *want);

/* Create a file in the made-up system tree. */
void put_file(const char *path, const char *contents);

#endif
