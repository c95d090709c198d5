/* SPDX-License-Identifier: GPL-2.0 */
/* A process's mappings, in address order. */
#ifndef SYS_MAPPINGS_H
#define SYS_MAPPINGS_H

#include <stdio.h>
#include <sys/types.h>

#include "util.h"

struct mapping {
	struct range range;
	char permissions[5];
	bool has_file;
	__u64 offset;	/* in the file */
	__u64 device, inode;
	char *name;	/* raw; "[anonymous]" if the kernel gives none */

	/* What limits moves; set by mappings_read_limits(). */
	bool has_limits;	/* not if it changed between the two readings */
	bool hugetlb;
	bool plain_hugetlb;	/* private and of huge_page()s, so it can be armed and copied */
	bool mapped_twice;	/* some page of it is */
	__u64 barred_nodes;	/* by its memory policy */
};

struct mappings {
	struct mapping *list;
	size_t count;
};

void mappings_decode(FILE *file, struct mappings *mappings);
void mappings_decode_limits(FILE *file, struct mappings *mappings);
int mappings_read(pid_t pid, struct mappings *mappings);
void mappings_require(pid_t pid, struct mappings *mappings);
void mappings_read_limits(pid_t pid, struct mappings *mappings);
void mappings_free(struct mappings *mappings);
size_t mappings_first_after(const struct mappings *mappings, __u64 address);
const struct mapping *mappings_main_in(const struct mappings *mappings, struct range range);

#endif
