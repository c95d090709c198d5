/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's registers and the top of its stack at one moment. The thread is not stopped. */
#ifndef SYS_GLIMPSE_H
#define SYS_GLIMPSE_H

#include "arch.h"
#include "sys/peek.h"

#define GLIMPSE_BYTES	(16 * KIB)

struct frame {
	__u64 pc;
	__u64 registers[NR_REGISTERS];	/* in DWARF's numbering */
	__u64 known;			/* a bit for each register */
};

struct glimpse {
	struct frame frame;
	struct range range;		/* that @stack is a copy of */
	char stack[GLIMPSE_BYTES];
};

bool glimpse_take(struct glimpse *glimpse, const struct peek *peek, pid_t tid, __u64 deadline_ms);

#endif
