// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/types.h>

#include "tune/reference.h"

/* "lea ADDRESS(%rip), %reg" or, in code at a fixed address, "mov $ADDRESS, %reg". */
static bool loads_address(const __u8 *operand, __u64 position, __u64 address)
{
	__s32 value;

	memcpy(&value, operand, sizeof(value));
	return (operand[-2] == 0x8d && position + sizeof(value) + value == address) ||
	       ((operand[-1] & 0xf8) == 0xb8 && (__u32)value == address);
}

__u64 last_reference(const __u8 *code, size_t size, __u64 address)
{
	for (ssize_t at = size - sizeof(__s32); at >= 2; at--)
		if (loads_address(code + at, address - size + at, address))
			return address - size + at;
	return 0;
}
