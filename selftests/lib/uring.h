/* SPDX-License-Identifier: GPL-2.0 */
/* Long-term pins, by way of an io_uring fixed buffer. */
#ifndef SELFTESTS_URING_H
#define SELFTESTS_URING_H

#include <stdbool.h>
#include <stddef.h>

bool have_io_uring(void);

struct pin *pin_memory(void *start, size_t bytes);
/* Has the kernel store the data at an address in the pinned range, through the pin. */
void write_through_pin(struct pin *pin, void *address, const void *data, size_t bytes);
void unpin_memory(struct pin *pin);

#endif
