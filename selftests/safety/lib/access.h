/* SPDX-License-Identifier: GPL-2.0 */
/* Accesses that may fault, by every route. Each returns false if it did. */
#ifndef SAFETY_ACCESS_H
#define SAFETY_ACCESS_H

#include "model.h"

/* FUTEX_WAKE_OP can store no more. */
#define FUTEX_VALUE_MASK 0x7ff

extern const char * const route_names[NR_ROUTES];

void catch_faults(void);
/* A futex can only compare, so *value comes in as the value expected. */
bool try_load(uint32_t *address, uint32_t *value, enum route route);
bool try_store(uint32_t *address, uint32_t value, enum route route);

#endif
