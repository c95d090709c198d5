/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the guest talks to the meter. It calls a request in a page of its own:
 * an instruction that carries a magic number and does nothing on a real CPU.
 * The plugin sees it run and writes a reading into the same page, behind
 * the back of the guest's MMU. This takes no device, file or system call, so
 * that reading the counters hardly moves them.
 */
#ifndef METER_PROTOCOL_H
#define METER_PROTOCOL_H

#include <linux/types.h>

#define METER_PAGE_SIZE	4096
#define METER_X86_MARK	"\x0f\x1f\x84\x00NHM!"	/* nopl disp32(%rax,%rax) */
#define METER_X86_RET	"\xc3"
#define METER_ARM_MARK	"\x1f\xc9\xe9\xf2"	/* movk xzr, #0x4e48, lsl #48 */
#define METER_ARM_RET	"\xc0\x03\x5f\xd6"

#define MAX_CPUS	256
#define MAX_NODES	128

/* Up to METER_ORACLE, each mode counts what the one before it does, and slows the guest further. */
enum meter_mode {
	METER_ABSENT,	/* in a reading: nothing answered; as a request: only read */
	METER_OFF,
	METER_INSTRUCTIONS,
	METER_MISSES,
	METER_ORACLE,	/* see oracle.c */
	METER_RECORDING,	/* counts nothing; see recorder.c */
	METER_REHEARSAL,	/* gives foresight to a METER_ORACLE that follows at once */
	METER_MODES
};

/* The mark and a return. Its place in the page says which mode it asks for. */
struct meter_request {
	char code[12];
};

/* Summed over all CPUs and processes. They only grow. */
struct meter_counts {
	__u64 user;	/* instructions */
	__u64 kernel;
	__u64 spin;	/* instructions in wait loops, which are in neither of the above */
	__u64 local;	/* cache misses of user code */
	__u64 remote;
	__u64 accessed_bits;	/* that numahome's scanner cleared; needs the probes */
	__u64 served[MAX_NODES];	/* misses, by the node of the memory */
};

/* The misses of the last spell of METER_ORACLE that has ended. */
struct meter_oracle {
	__u64 misses;
	__u64 local;
	__u64 best;		/* those that the best fixed placement of 4K pages makes local */
	__u64 best_unsplit;	/* the same, if huge pages stay whole */
	__u64 best_copied;	/* as best, if every page that nobody wrote is copied */
	/* As best and best_copied, for the placement that the rehearsal suggests; else 0. */
	__u64 foreseen;
	__u64 foreseen_copied;
	__u64 overflowed;	/* there were too many pages, and the rest means nothing */
};

struct meter_function {
	__u64 start, end;
};

/* Kernel functions for the plugin to watch. A change of mode passes them on. */
struct meter_probes {
	struct meter_function switch_mm;
	struct meter_function scanner;
};

struct meter_reading {
	__u64 mode;
	struct meter_counts counts;
	struct meter_oracle oracle;
};

struct meter_page {
	struct meter_request requests[METER_MODES];
	struct meter_reading reading;
	struct meter_probes probes;
};

#endif
