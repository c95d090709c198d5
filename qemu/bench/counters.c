// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "counters.h"
#include "lib/util.h"

#define LOCK_STAT_SWITCH "/proc/sys/kernel/lock_stat"

static FILE *open_or_exit(const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	return file;
}

static bool match_field(const char *line, const char *name, __u64 *value)
{
	if (strncmp(line, name, strlen(name)))
		return false;
	*value = strtoull(line + strlen(name), NULL, 10);
	return true;
}

struct vm_events read_vm_events(void)
{
	FILE *file = open_or_exit("/proc/vmstat");
	struct vm_events events = {};
	char line[128];

	while (fgets(line, sizeof(line), file)) {
		match_field(line, "pgmigrate_success ", &events.migrated);
		match_field(line, "thp_split_page ", &events.splits);
		match_field(line, "thp_collapse_alloc ", &events.collapses);
	}
	fclose(file);
	return events;
}

static __u64 sum_of_columns(char *columns)
{
	__u64 sum = 0;

	for (char *end;; columns = end) {
		sum += strtoull(columns, &end, 10);
		if (end == columns)
			return sum;
	}
}

struct interrupts read_interrupts(void)
{
	FILE *file = open_or_exit("/proc/interrupts");
	struct interrupts interrupts = {};
	char *line = NULL;
	size_t size;

	while (getline(&line, &size, file) > 0) {
		char *columns = line + strspn(line, " ");
		const char *name = strsep(&columns, ":");
		__u64 count = columns ? sum_of_columns(columns) : 0;

		/* A TLB shootdown is a function call, and counted as that too. */
		if (strcmp(name, "TLB"))
			interrupts.all += count;
		if (!strcmp(name, "LOC") || (columns && strstr(columns, "arch_timer")))
			interrupts.ticks += count;
		/* On arm64, the last two are the same as the first two. */
		if (!strcmp(name, "CAL") || !strcmp(name, "RES") ||
		    !strcmp(name, "IPI1") || !strcmp(name, "IPI0"))
			interrupts.between_cpus += count;
	}
	free(line);
	fclose(file);
	return interrupts;
}

/* Reading takes many locks itself, so the counting stops meanwhile. */
struct locking read_locking(void)
{
	struct locking sum = {};
	char line[512];
	FILE *file;

	write_text(LOCK_STAT_SWITCH, "0");
	file = open_or_exit(LOCK_STAT);
	while (fgets(line, sizeof(line), file)) {
		const char *columns = strrchr(line, ':');
		struct locking class;

		if (columns && sscanf(columns, ": %*u %llu %*f %*f %*f %*f %llu",
				      &class.contentions, &class.bounces) == 2) {
			sum.contentions += class.contentions;
			sum.bounces += class.bounces;
		}
	}
	fclose(file);
	write_text(LOCK_STAT_SWITCH, "1");
	return sum;
}

/* Return: NAN if the counter could not be opened. */
double read_trap_counter(int fd)
{
	__u64 count;

	return read(fd, &count, sizeof(count)) == sizeof(count) ? (double)count : NAN;
}
