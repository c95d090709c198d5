// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "fail.h"
#include "sys/file.h"
#include "sys/managed.h"
#include "sys/mappings.h"
#include "sys/topology.h"

/* The kernel writes a newline in a name as \012. */
static char *decode_name(const char *text)
{
	char *name = need(strndup(text, strcspn(text, "\n")));

	for (char *next = name; (next = strstr(next, "\\012")); next++) {
		*next = '\n';
		memmove(next + 1, next + 4, strlen(next + 4) + 1);
	}
	return name;
}

static bool decode_line(const char *line, struct mapping *mapping)
{
	unsigned int major, minor;
	int used;

	if (sscanf(line, "%llx-%llx %4s %llx %x:%x %llu %n", &mapping->range.start,
		   &mapping->range.end, mapping->permissions, &mapping->offset, &major, &minor,
		   &mapping->inode, &used) != 7 || !range_bytes(mapping->range))
		return false;
	mapping->device = makedev(major, minor);
	mapping->has_file = mapping->inode || line[used] == '/';
	mapping->name = decode_name(line[used] ? line + used : "[anonymous]");
	return true;
}

static void add_mapping(struct mappings *mappings, struct mapping mapping)
{
	/* The file is no snapshot: a mapping that grows while it is read can appear twice. */
	while (mappings->count &&
	       mappings->list[mappings->count - 1].range.end > mapping.range.start)
		free(mappings->list[--mappings->count].name);
	mappings->list = grow(mappings->list, mappings->count, sizeof(mapping));
	mappings->list[mappings->count++] = mapping;
}

/* From the text of a maps file. */
void mappings_decode(FILE *file, struct mappings *mappings)
{
	struct mapping mapping = {};
	size_t capacity = 0;
	char *line = NULL;

	while (getline(&line, &capacity, file) > 0)
		if (decode_line(line, &mapping))
			add_mapping(mappings, mapping);
	free(line);
}

/* Returns 0 or a negative errno. */
int mappings_read(pid_t pid, struct mappings *mappings)
{
	FILE *file = fopen(process_path(live_thread(pid), "maps").text, "re");

	memset(mappings, 0, sizeof(*mappings));
	if (!file)
		return -errno;
	mappings_decode(file, mappings);
	fclose(file);
	return mappings->count ? 0 : -ESRCH;
}

void mappings_require(pid_t pid, struct mappings *mappings)
{
	int error = mappings_read(pid, mappings);

	if (error)
		fail_process(pid, error);
}

/* @text begins with a policy, such as "default", "bind=static:0-1" or "prefer (many):2". */
static __u64 barred_by_policy(const char *text)
{
	if (!strncmp(text, "interleave", strlen("interleave")) ||
	    !strncmp(text, "weighted", strlen("weighted")))
		return ~0ULL;
	if (strncmp(text, "bind", strlen("bind")) && strncmp(text, "prefer", strlen("prefer")))
		return 0;
	return ~topology_decode_nodes(text + strcspn(text, "0123456789"));
}

/* The size is missing from the line of a mapping that has no pages yet. */
static bool has_unusual_huge_pages(const char *line)
{
	const char *field = strstr(line, " kernelpagesize_kB=");

	return field && strtoull(strchr(field, '=') + 1, NULL, 10) != huge_page() / KIB;
}

/* From the text of a numa_maps file, which escapes spaces and = in the names of files. */
void mappings_decode_limits(FILE *file, struct mappings *mappings)
{
	size_t capacity = 0;
	char *line = NULL;

	while (getline(&line, &capacity, file) > 0) {
		char *rest;
		__u64 start = strtoull(line, &rest, 16);
		size_t i = mappings_first_after(mappings, start);

		if (i == mappings->count || mappings->list[i].range.start != start)
			continue;
		mappings->list[i].has_limits = true;
		mappings->list[i].hugetlb = strstr(rest, " huge ");
		mappings->list[i].plain_hugetlb = mappings->list[i].hugetlb &&
						  mappings->list[i].permissions[3] == 'p' &&
						  !has_unusual_huge_pages(rest);
		mappings->list[i].mapped_twice = strstr(rest, " mapmax=");
		mappings->list[i].barred_nodes = barred_by_policy(rest + strspn(rest, " "));
	}
	free(line);
}

/* This makes the kernel walk all page tables. */
void mappings_read_limits(pid_t pid, struct mappings *mappings)
{
	FILE *file = fopen(process_path(live_thread(pid), "numa_maps").text, "re");

	if (!file)
		return;
	mappings_decode_limits(file, mappings);
	fclose(file);
}

void mappings_free(struct mappings *mappings)
{
	for (size_t i = 0; i < mappings->count; i++)
		free(mappings->list[i].name);
	free(mappings->list);
	memset(mappings, 0, sizeof(*mappings));
}

/* The index of the first mapping that ends above @address. */
size_t mappings_first_after(const struct mappings *mappings, __u64 address)
{
	size_t low = 0, high = mappings->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (mappings->list[middle].range.end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The accessible mapping that covers most of @range, or NULL. */
const struct mapping *mappings_main_in(const struct mappings *mappings, struct range range)
{
	const struct mapping *best = NULL;
	__u64 most = 0;

	for (size_t i = mappings_first_after(mappings, range.start);
	     i < mappings->count && mappings->list[i].range.start < range.end; i++) {
		const struct mapping *mapping = &mappings->list[i];
		__u64 bytes = range_bytes(range_overlap(mapping->range, range));

		if (bytes > most && strncmp(mapping->permissions, "---", 3)) {
			best = mapping;
			most = bytes;
		}
	}
	return best;
}
