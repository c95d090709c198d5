/* SPDX-License-Identifier: GPL-2.0 */
/* What the plugin must know of a guest's architecture. */
#ifndef METER_ISA_H
#define METER_ISA_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct code {
	size_t size;
	__u8 bytes[16];
};

struct isa {
	const char *target;		/* as QEMU names it */
	const char *request;		/* the first instruction of a request */
	size_t request_size;
	int kernel_bit;			/* of an address */
	/* From a physical address, in a machine that has so much memory. */
	__u64 (*ram_offset)(__u64 address, __u64 total_bytes);
	bool (*waits)(struct code code);
	/* In the kernel's switch of mm: accesses an address that stands for the new one. */
	bool (*names_mm)(struct code code, bool in_first_block);
	bool has_cpu_mask;		/* that address has a bit for each CPU */
	bool (*pushes)(struct code code);
	/* Ends its block although it writes memory. */
	bool (*fills_memory)(struct code code);
	/* Does not, and is how the kernel writes to a process's memory. */
	bool (*stores_to_user)(struct code code);
};

/* NULL for a target that the meter cannot read. */
const struct isa *isa_of(const char *target);

#endif
