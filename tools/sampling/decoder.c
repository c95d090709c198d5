// SPDX-License-Identifier: GPL-2.0
/* Recipes are cached by address. Code can change, so each is checked once in a window. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fail.h"
#include "sampling/decoder.h"
#include "sys/file.h"

#define CACHE_BITS	12
/* A recipe costs as much as several samples. Code with no hot loop gets one for this many. */
#define RECIPE_PRICE	8
#define FIRST_CREDIT	(64 * RECIPE_PRICE)

struct decoded {
	pid_t pid;
	unsigned int window;
	__u64 ip;
	struct code code;
	struct recipe recipe;
};

/*
 * Yama keeps a user from reading processes that are not the reader's descendants, but their
 * programs are in files. The job chooses the name, so root never comes here.
 */
static bool read_file_behind(struct decoder *decoder, const struct record *sample, __u64 address,
			     const struct iovec *to)
{
	struct range range = { address, address + to->iov_len };
	const struct mapping *mapping;
	struct stat file;
	char *path;
	bool done;
	int fd;

	if (decoder->mapped_pid != sample->pid) {
		mappings_free(&decoder->mappings);
		mappings_read(sample->tid, &decoder->mappings);
		decoder->mapped_pid = sample->pid;
	}
	mapping = mappings_main_in(&decoder->mappings, range);
	if (!mapping || mapping->name[0] != '/')
		return false;
	path = format_string("%s%s", process_path(sample->tid, "root").text, mapping->name);
	fd = !stat(path, &file) && S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_NONBLOCK) : -1;
	free(path);
	if (fd < 0)
		return false;
	done = pread(fd, to->iov_base, to->iov_len,
		     mapping->offset + address - mapping->range.start) > 0;
	close(fd);
	return done;
}

/* The bytes lie in one page. */
static bool read_part(struct decoder *decoder, const struct record *sample, struct code *code,
		      int first, int end)
{
	__u64 address = sample->registers.ip - CODE_BEFORE + first;
	struct iovec to = { code->bytes + first, end - first };
	struct iovec from = { (void *)(uintptr_t)address, end - first };
	pid_t *denied = &decoder->denied[sample->pid % ARRAY_SIZE(decoder->denied)];

	if (first == end)
		return false;
	if (*denied != sample->pid) {
		if (process_vm_readv(sample->tid, &to, 1, &from, 1, 0) == end - first)
			return true;
		if (errno != EPERM || !geteuid())
			return false;
		*denied = sample->pid;
	}
	return read_file_behind(decoder, sample, address, &to);
}

static void read_code(struct decoder *decoder, const struct record *sample, struct code *code)
{
	__u64 start = sample->registers.ip - CODE_BEFORE;
	int edge = min_u64(NOMINAL_PAGE - start % NOMINAL_PAGE, CODE_BYTES);

	memset(code, 0, sizeof(*code));
	code->first = read_part(decoder, sample, code, 0, edge) ? 0 : edge;
	code->end = read_part(decoder, sample, code, edge, CODE_BYTES) ? CODE_BYTES : edge;
}

static bool refresh(struct decoder *decoder, const struct record *sample, struct decoded *entry,
		    bool is_known)
{
	struct code code;

	if (!is_known && decoder->credit < RECIPE_PRICE)
		return false;
	read_code(decoder, sample, &code);
	if (memcmp(&code, &entry->code, sizeof(code))) {
		decoder->credit -= min_u64(decoder->credit, RECIPE_PRICE);
		entry->code = code;
		recipe_make(&entry->recipe, &code);
	}
	entry->pid = sample->pid;
	entry->ip = sample->registers.ip;
	entry->window = decoder->window;
	return true;
}

/* Returns the number of @accesses, which has room for MAX_ACCESSES. */
int decoder_find_accesses(struct decoder *decoder, const struct record *sample,
			  struct access *accesses)
{
	__u64 ip = sample->registers.ip, key = ip ^ (__u64)sample->pid << 32;
	struct decoded *entry;
	bool is_known;

	if (!ip)
		return 0;
	if (!decoder->cache)
		decoder->cache = allocate(1 << CACHE_BITS, sizeof(*decoder->cache));
	entry = &decoder->cache[key * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];
	is_known = entry->pid == sample->pid && entry->ip == ip;
	decoder->credit++;
	if ((!is_known || entry->window != decoder->window) &&
	    !refresh(decoder, sample, entry, is_known))
		return 0;
	return recipe_follow(&entry->recipe, &sample->registers, accesses);
}

void decoder_begin_window(struct decoder *decoder)
{
	decoder->window++;
	decoder->credit = FIRST_CREDIT;
	decoder->mapped_pid = 0;
}

void decoder_free(struct decoder *decoder)
{
	free(decoder->cache);
	mappings_free(&decoder->mappings);
}
