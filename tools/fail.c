// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"
#include "print/text.h"

int failure_status = EXIT_FAILURE, usage_status = EXIT_USAGE;
void (*before_failure)(void);

/* One write and one line, whatever the arguments hold: many ranks may share the stream. */
static void say(const char *format, va_list arguments)
{
	char raw[1024], *safe;

	vsnprintf(raw, sizeof(raw), format, arguments);
	safe = text_escape(raw);
	fflush(stdout);
	fprintf(stderr, "numahome: %s\n", safe);
	free(safe);
}

void warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

void fail(const char *format, ...)
{
	va_list arguments;

	if (before_failure)
		before_failure();
	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	exit(failure_status);
}

void usage_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	exit(usage_status);
}

void *need(void *allocation)
{
	if (!allocation) {
		fputs("numahome: out of memory\n", stderr);
		exit(failure_status);
	}
	return allocation;
}

void *allocate(size_t count, size_t size)
{
	return need(calloc(count ?: 1, size));
}

/* Add a zeroed element to an array of @count that only this function has allocated. */
void *grow(void *array, size_t count, size_t size)
{
	if (!(count & (count - 1)))
		array = need(reallocarray(array, count ? 2 * count : 1, size));
	memset((char *)array + count * size, 0, size);
	return array;
}

char *format_string(const char *format, ...)
{
	va_list arguments;
	char *string;

	va_start(arguments, format);
	if (vasprintf(&string, format, arguments) < 0)
		string = NULL;
	va_end(arguments);
	return need(string);
}
