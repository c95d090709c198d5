/* SPDX-License-Identifier: GPL-2.0 */
/* What the tool must know of arm64. ../x86/arch.h explains the names. */
#ifndef ARCH_H
#define ARCH_H

#include "util.h"

#define ARCH_NAME		"arm64"
#define ARCH_ELF_MACHINE	EM_AARCH64
#define ARCH_WITH_RAPL		false
#define ARCH_WITH_SMALL_HUGETLB	true

/* Machine code, DWARF and perf all count X0 to X30, and then SP. */
#define NR_REGISTERS		32
#define STACK_POINTER		31
/* An operand that is shifted or extended takes steps of its own. */
#define RECIPE_STEPS		48

#define DWARF_SP		STACK_POINTER
#define DWARF_FORGOTTEN		(-1)

#define PERF_REGISTERS		((2ULL << PERF_IP) - 1)
#define PERF_IP			32

static inline int perf_place(int number)
{
	return number;
}

static inline int perf_place_by_dwarf(int number)
{
	return number;
}

/* Linux has the MMU ignore the top byte in every process. */
static inline __u64 untagged(__u64 pointer)
{
	return pointer & ~0ULL >> 8;
}

__u64 without_signature(__u64 word);

#endif
