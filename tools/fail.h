/* SPDX-License-Identifier: GPL-2.0 */
/* Messages, exit statuses, and allocation that cannot fail. */
#ifndef FAIL_H
#define FAIL_H

#include <stdnoreturn.h>

#include "util.h"

#define EXIT_USAGE	2

extern int failure_status, usage_status;
extern void (*before_failure)(void);	/* makes the terminal fit for the message */

__printf(1, 2) void warning(const char *format, ...);
__printf(1, 2) noreturn void fail(const char *format, ...);
__printf(1, 2) noreturn void usage_error(const char *format, ...);

void *need(void *allocation);
void *allocate(size_t count, size_t size);
void *grow(void *array, size_t count, size_t size);
__printf(1, 2) char *format_string(const char *format, ...);

#endif
