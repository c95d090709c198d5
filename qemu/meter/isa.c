// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "isa.h"
#include "protocol.h"

#define X86_PAUSE	"\xf3\x90"
#define X86_REP		0xf3
#define X86_LOCK	0xf0
#define X86_BTS		"\x0f\xab"

/* A q35 machine with this much memory or more has a hole from 2 to 4 GiB. */
#define Q35_HOLE_FROM_BYTES	(2816ULL << 20)
#define Q35_HOLE_END		(4ULL << 30)
#define Q35_HOLE_BYTES		(2ULL << 30)

#define ARM_YIELD	0xd503203f
#define ARM_WFE		0xd503205f
#define ARM_BASE(n)	((n) << 5)
#define ARM_SP		31
#define VIRT_RAM_START	(1ULL << 30)

static __u64 q35_ram_offset(__u64 address, __u64 total_bytes)
{
	if (total_bytes >= Q35_HOLE_FROM_BYTES && address >= Q35_HOLE_END)
		return address - Q35_HOLE_BYTES;
	return address;
}

static bool x86_waits(struct code code)
{
	return code.size == 2 && !memcmp(code.bytes, X86_PAUSE, 2);
}

/* LOCK BTS of a register, with a REX prefix: the CPU sets its bit in the mm's mask. */
static bool x86_names_mm(struct code code, bool in_first_block)
{
	(void)in_first_block;
	return code.size > 4 && code.bytes[0] == X86_LOCK && !memcmp(code.bytes + 2, X86_BTS, 2);
}

static bool x86_pushes(struct code code)
{
	return code.size == 1 && (code.bytes[0] & 0xf8) == 0x50;
}

/* REP MOVS or REP STOS, of any width. */
static bool x86_fills_memory(struct code code)
{
	const __u8 *bytes = code.bytes;
	size_t size = code.size;
	__u8 opcode;

	if (size < 2 || size > 3 || bytes[0] != X86_REP || (size == 3 && (bytes[1] & 0xf0) != 0x40))
		return false;
	opcode = bytes[size - 1] & ~1;
	return opcode == 0xa4 || opcode == 0xaa;
}

static __u64 virt_ram_offset(__u64 address, __u64 total_bytes)
{
	(void)total_bytes;
	return address - VIRT_RAM_START;
}

static __u32 word_of(struct code code)
{
	__u32 word;

	memcpy(&word, code.bytes, sizeof(word));
	return word;
}

static bool arm_waits(struct code code)
{
	return word_of(code) == ARM_YIELD || word_of(code) == ARM_WFE;
}

/* LDR Xt, [X1, #offset]: the mm is the second argument, until X1 is used for something else. */
static bool arm_names_mm(struct code code, bool in_first_block)
{
	return in_first_block && (word_of(code) & 0xffc003e0) == (0xf9400000 | ARM_BASE(1));
}

/* STP of two X registers at the stack pointer, with or without writing it back. */
static bool arm_pushes(struct code code)
{
	return (word_of(code) & 0xff4003e0) == (0xa9000000 | ARM_BASE(ARM_SP));
}

/* STTR, of any width. */
static bool arm_stores_to_user(struct code code)
{
	return (word_of(code) & 0x3fe00c00) == 0x38000800;
}

static bool never(struct code code)
{
	(void)code;
	return false;
}

static const struct isa known[] = {
	{
		.target = "x86_64",
		.request = METER_X86_MARK,
		.request_size = sizeof(METER_X86_MARK) - 1,
		.kernel_bit = 63,
		.ram_offset = q35_ram_offset,
		.waits = x86_waits,
		.names_mm = x86_names_mm,
		.has_cpu_mask = true,
		.pushes = x86_pushes,
		.fills_memory = x86_fills_memory,
		.stores_to_user = never,
	}, {
		.target = "aarch64",
		.request = METER_ARM_MARK,
		.request_size = sizeof(METER_ARM_MARK) - 1,
		.kernel_bit = 55,
		.ram_offset = virt_ram_offset,
		.waits = arm_waits,
		.names_mm = arm_names_mm,
		.pushes = arm_pushes,
		.fills_memory = never,
		.stores_to_user = arm_stores_to_user,
	},
};

const struct isa *isa_of(const char *target)
{
	for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++)
		if (!strcmp(known[i].target, target))
			return &known[i];
	return NULL;
}
