// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arch.h"
#include "fail.h"
#include "sys/file.h"
#include "sys/pagemap.h"
#include "sys/peek.h"

/* If the process may not be read, every read fails. */
struct peek *peek_open(pid_t pid)
{
	struct peek *peek = allocate(1, sizeof(*peek));

	peek->pid = pid;
	peek->pagemap = open(process_path(pid, "pagemap").text, O_RDONLY | O_CLOEXEC);
	peek->memory = open(process_path(pid, "mem").text, O_RDONLY | O_CLOEXEC);
	return peek;
}

/*
 * A fault would take the first touch from the job, or wake its userfaultfd, so an absent page is
 * not read. The page map shows a device's registers as absent too. Not process_vm_readv(): it pins
 * the page, for which the kernel copies one that a fork left shared, and numahome drops its copies.
 */
bool peek_page(const struct peek *peek, __u64 start, char *data)
{
	__u64 entry = 0, offset = start / base_page() * sizeof(entry);

	return pread(peek->pagemap, &entry, sizeof(entry), offset) > 0 && entry & PAGEMAP_PRESENT &&
	       pread(peek->memory, data, NOMINAL_PAGE, start) == NOMINAL_PAGE;
}

/* Only aligned words. */
bool peek_word(struct peek *peek, __u64 address, __u64 *word)
{
	struct peeked_page *page = &peek->recent[address / NOMINAL_PAGE % PEEK_PAGES];

	address = untagged(address);
	if (address % sizeof(*word))
		return false;
	if (address >= peek->copied.start && address < peek->copied.end) {
		memcpy(word, peek->copy + (address - peek->copied.start), sizeof(*word));
		return true;
	}
	if (page->start != (address & -NOMINAL_PAGE)) {
		page->start = address & -NOMINAL_PAGE;
		page->readable = peek_page(peek, page->start, page->data);
	}
	memcpy(word, page->data + address % NOMINAL_PAGE, sizeof(*word));
	return page->readable;
}

void peek_close(struct peek *peek)
{
	if (peek->pagemap >= 0)
		close(peek->pagemap);
	if (peek->memory >= 0)
		close(peek->memory);
	free(peek);
}
