/* SPDX-License-Identifier: GPL-2.0 */
/* Where machine code takes the address of a function. Each architecture has its own search. */
#ifndef TUNE_REFERENCE_H
#define TUNE_REFERENCE_H

#include "util.h"

/* @code ends at @address. Returns an address within the last instruction that takes it, or 0. */
__u64 last_reference(const __u8 *code, size_t size, __u64 address);

#endif
