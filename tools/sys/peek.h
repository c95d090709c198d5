/* SPDX-License-Identifier: GPL-2.0 */
/* Read another process's memory, and leave each page as it is. */
#ifndef SYS_PEEK_H
#define SYS_PEEK_H

#include <sys/types.h>

#include "util.h"

#define PEEK_PAGES	64

struct peek {
	pid_t pid;
	int pagemap, memory;
	struct peeked_page {
		__u64 start;
		bool readable;
		char data[NOMINAL_PAGE];
	} recent[PEEK_PAGES];

	/* An earlier copy of some memory, which is read in its place. */
	struct range copied;
	const char *copy;
};

struct peek *peek_open(pid_t pid);
bool peek_page(const struct peek *peek, __u64 start, char *data);
bool peek_word(struct peek *peek, __u64 address, __u64 *word);
void peek_close(struct peek *peek);

#endif
