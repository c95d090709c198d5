/* SPDX-License-Identifier: GPL-2.0 */
/* Sizes, shares and node sets as people read them. */
#ifndef PRINT_UNITS_H
#define PRINT_UNITS_H

#include "util.h"

struct label format_size(__u64 bytes);
struct label format_share(__u64 part, __u64 whole);
struct label format_nodes(__u64 nodes);
const char *format_mode(__u32 flags);
const char *format_state(__u32 state);

#endif
