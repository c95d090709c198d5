/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What both architectures' kernels have. Each of x86.pml and arm64.pml adds tlbstate[], a
 * scheduler for each CPU, numahome_reload_roots(), and the flushes: begin_flush(), within one
 * step, and then flush_mm() or flush_page().
 */
#define LOADED_OTHER		0
#define LOADED_MM		1
#define LOADED_SWITCHING	2

byte published;			/* the nodes that have an entry in roots[] */

#define IS_PUBLISHED(c)	((published & BIT(NODE_OF(c))) != 0)

/* The variables of a process that sends interrupts. */
#define SENDER byte ipis, next

hidden byte target;

#define CAN_TAKE_IPI(c) (c < CPUS && (ipis & BIT(c)) && !tlbstate[c % CPUS].irqs_off)

/* Interrupts are taken in any order. */
inline take_ipi()
{
	if
	:: CAN_TAKE_IPI(0) -> target = 0
	:: CAN_TAKE_IPI(1) -> target = 1
	:: CAN_TAKE_IPI(2) -> target = 2
	fi;
	ipis = ipis & ~BIT(target)
}

#ifdef ARM64
#include "arm64.pml"
#else
#include "x86.pml"
#endif
