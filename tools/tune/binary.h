/* SPDX-License-Identifier: GPL-2.0 */
/* What the tool needs to know of a program's or library's ELF file. */
#ifndef TUNE_BINARY_H
#define TUNE_BINARY_H

#include <gelf.h>

#include "util.h"

struct binary {
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	/* The full table, or the dynamic one of a stripped file. */
	Elf_Data *symbols;
	size_t strings;
};

/* Fails for a file that is not ELF, or not readable. */
bool binary_open(struct binary *binary, const char *path);
void binary_close(struct binary *binary);

/* NULL for a static program. Strings last until the file is closed. */
const char *binary_interpreter(const struct binary *binary);
/* The name of the symbol at @index, or NULL past the last. */
const char *binary_symbol(const struct binary *binary, int index, GElf_Sym *symbol);
/* The nearest instruction before @address that takes that address, or 0. */
__u64 binary_reference_before(const struct binary *binary, __u64 address);

#endif
