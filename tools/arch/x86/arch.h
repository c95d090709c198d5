/* SPDX-License-Identifier: GPL-2.0 */
/* What the tool must know of x86-64. Each folder beside this one defines the same names. */
#ifndef ARCH_H
#define ARCH_H

#include "util.h"

#define ARCH_NAME		"x86-64"
#define ARCH_ELF_MACHINE	EM_X86_64
#define ARCH_WITH_RAPL		true
/* Whether a hugetlb page can be smaller than a huge_page(). */
#define ARCH_WITH_SMALL_HUGETLB	false

/* The general registers, by their number in machine code. */
#define NR_REGISTERS		16
#define STACK_POINTER		4
#define RECIPE_STEPS		24

#define DWARF_SP		7
/* libdw forgets that a function which does not save RBX leaves it alone. */
#define DWARF_FORGOTTEN		3

/* A sample has AX, BX, CX, DX, SI, DI, BP, SP, IP, and then R8 to R15. */
#define PERF_REGISTERS		0xff01ff
#define PERF_IP			8

static inline int perf_place(int number)
{
	static const int places[] = { 0, 2, 3, 1, 7, 6, 4, 5 };

	return number < PERF_IP ? places[number] : number + 1;
}

static inline int perf_place_by_dwarf(int number)
{
	static const int places[] = { 0, 3, 2, 1, 4, 5, 6, 7 };

	return number < PERF_IP ? places[number] : number + 1;
}

/* A pointer to data, without the bits that the MMU ignores. */
static inline __u64 untagged(__u64 pointer)
{
	return pointer;
}

/* A word from a stack, as an unwinder can use it. */
static inline __u64 without_signature(__u64 word)
{
	return word;
}

#endif
