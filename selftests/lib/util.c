// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

#define POLL_MS		20
#define TEXT_BUFFERS	8

static __printf(1, 0) void print_comment(const char *fmt, va_list args)
{
	char line[1024];

	vsnprintf(line, sizeof(line), fmt, args);
	dprintf(STDERR_FILENO, "# %s\n", line);
}

void note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_comment(fmt, args);
	va_end(args);
}

void die(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_comment(fmt, args);
	va_end(args);
	_exit(EXIT_FAILURE);
}

long must(long result, const char *call, const char *file, int line)
{
	if (result < 0)
		die("%s:%d: %s: %m", file, line, call);
	return result;
}

const char *text(const char *fmt, ...)
{
	static __thread char buffers[TEXT_BUFFERS][512];
	static __thread unsigned int next;
	char *buffer = buffers[next++ % TEXT_BUFFERS];
	va_list args;

	va_start(args, fmt);
	if (vsnprintf(buffer, sizeof(buffers[0]), fmt, args) >= (int)sizeof(buffers[0]))
		die("too long: %s", buffer);
	va_end(args);
	return buffer;
}

int patience(void)
{
	const char *seconds = getenv("NUMAHOME_PATIENCE_S");

	return seconds ? atoi(seconds) : PATIENCE_S;
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

void nap_ms(unsigned int ms)
{
	struct timespec time = { ms / 1000, ms % 1000 * 1000000L };

	while (nanosleep(&time, &time) && errno == EINTR)
		;
}

bool nap_before(double deadline)
{
	if (now() >= deadline)
		return false;
	nap_ms(POLL_MS);
	return true;
}

bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

const char *read_text(const char *path)
{
	static __thread char buffer[16 * KIB];
	int fd = open(path, O_RDONLY);
	size_t length = 0;
	ssize_t got;

	if (fd < 0)
		die("cannot open %s: %m", path);
	while ((got = read(fd, buffer + length, sizeof(buffer) - 1 - length)) > 0)
		length += got;
	if (got < 0)
		die("cannot read %s: %m", path);
	close(fd);
	if (length && buffer[length - 1] == '\n')
		length--;
	buffer[length] = '\0';
	return buffer;
}

long read_number(const char *path)
{
	const char *value = read_text(path);
	char *end;
	long number = strtol(value, &end, 10);

	if (end == value || *end)
		die("%s holds '%s', not a number", path, value);
	return number;
}

long read_field(const char *path, const char *key)
{
	const char *all = read_text(path);
	size_t length = strlen(key);

	for (const char *at = strstr(all, key); at; at = strstr(at + 1, key)) {
		bool starts_word = at == all || at[-1] == '\n' || at[-1] == ' ';

		if (starts_word && (at[length] == ' ' || at[length] == ':'))
			return strtol(at + length + strspn(at + length, " \t:"), NULL, 10);
	}
	die("%s has no field %s", path, key);
}

int try_write(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);
	int error;

	if (fd < 0)
		return errno;
	error = ERRNO_OF(write(fd, value, strlen(value)));
	close(fd);
	return error;
}

void write_text(const char *path, const char *value)
{
	int error = try_write(path, value);

	if (error)
		die("cannot write '%s' to %s: %s", value, path, strerror(error));
}
