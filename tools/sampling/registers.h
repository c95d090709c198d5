/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's registers at a sample. */
#ifndef SAMPLING_REGISTERS_H
#define SAMPLING_REGISTERS_H

#include "arch.h"
#include "util.h"

struct registers {
	__u64 value[NR_REGISTERS];	/* by their number in machine code */
	__u64 ip;
};

#endif
