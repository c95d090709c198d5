// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: yield COMMAND...   Prints the share of the samples that give an address with a page.
 *        yield --at FILE    The same for code that cannot run here: the share of the offsets on
 *                           standard input at which an address could be worked out.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"
#include "sampling/work.h"
#include "sys/clock.h"

static struct decoder decoder;
static __u64 samples, useful;

static void count(const struct record *record, void *)
{
	struct memory memory = { .tid = record->tid };
	struct access accesses[MAX_ACCESSES];
	int left, home = NOWHERE;

	if (record->kind != RECORD_SAMPLE)
		return;
	left = decoder_find_accesses(&decoder, record, accesses);
	while (left-- && home == NOWHERE)
		memory_locate(&memory, 1, &(__u64){ accesses[left].address / NOMINAL_PAGE }, &home);
	samples++;
	useful += home != NOWHERE;
}

static void read_offsets(const char *name)
{
	int fd = open(name, O_RDONLY);
	long offset;

	while (scanf("%ld", &offset) == 1) {
		struct recipe recipe;
		struct code code = {};

		code.end = pread(fd, code.bytes, CODE_BYTES, offset - CODE_BEFORE);
		recipe_make(&recipe, &code);
		samples++;
		useful += !!recipe.count;
	}
}

static void watch_command(char **command)
{
	static struct topology topology;
	struct events events;
	int error, status;
	pid_t child;

	child = fork();
	if (!child) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execvp(*command, command);
		fail("cannot run %s: %m", *command);
	}
	topology_read(&topology);
	error = events_open(&events, child, &topology);
	if (error)
		fail("cannot sample: %s", strerror(-error));
	for (__u64 window_end = 0; events.nr_alive; poll(NULL, 0, 10)) {
		if (now_ms() >= window_end) {
			decoder_begin_window(&decoder);
			window_end = now_ms() + WINDOW_MS;
		}
		events_drain(&events, count, NULL);
	}
	if (waitpid(child, &status, 0) < 0 || status)
		fail("%s failed", *command);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		usage_error("usage: yield COMMAND..., or yield --at FILE");
	if (argc == 3 && !strcmp(argv[1], "--at"))
		read_offsets(argv[2]);
	else
		watch_command(argv + 1);
	if (!samples)
		fail("nothing was measured");
	printf("%.0f%%\n", 100.0 * useful / samples);
	return EXIT_SUCCESS;
}
