/* SPDX-License-Identifier: GPL-2.0 */
/* Steps that the next-touch tests share. The touching functions leave the caller on the node. */
#ifndef SELFTESTS_TOUCH_H
#define SELFTESTS_TOUCH_H

#include <stdbool.h>
#include <stddef.h>

void arm(void *start, size_t bytes);
void read_from(int node, const void *start, size_t bytes);
void write_from(int node, void *start, size_t bytes);

/* Logs where the pages are if not. */
bool all_on_node(const void *start, size_t bytes, int node);

#endif
