// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arch.h"
#include "fail.h"
#include "tune/binary.h"
#include "tune/reference.h"

/* More than the code of any one source file. */
#define REFERENCE_REACH	(4 * MIB)

static void find_symbols(struct binary *binary)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(binary->elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_SYMTAB ||
		    (header.sh_type == SHT_DYNSYM && !binary->symbols)) {
			binary->symbols = elf_getdata(section, NULL);
			binary->strings = header.sh_link;
		}
	}
}

bool binary_open(struct binary *binary, const char *path)
{
	*binary = (struct binary){ .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) };
	if (binary->fd < 0)
		return false;
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(binary->elf, &binary->header)) {
		binary_close(binary);
		return false;
	}
	find_symbols(binary);
	return true;
}

void binary_close(struct binary *binary)
{
	elf_end(binary->elf);
	close(binary->fd);
}

static const void *bytes_at(const struct binary *binary, __u64 offset, size_t size)
{
	Elf_Data *data = elf_getdata_rawchunk(binary->elf, offset, size, ELF_T_BYTE);

	return data ? data->d_buf : NULL;
}

const char *binary_interpreter(const struct binary *binary)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		const char *name;

		if (segment.p_type != PT_INTERP)
			continue;
		name = bytes_at(binary, segment.p_offset, segment.p_filesz);
		return name && memchr(name, '\0', segment.p_filesz) ? name : "";
	}
	return NULL;
}

const char *binary_symbol(const struct binary *binary, int index, GElf_Sym *symbol)
{
	if (!gelf_getsym(binary->symbols, index, symbol))
		return NULL;
	return elf_strptr(binary->elf, binary->strings, symbol->st_name) ?: "";
}

__u64 binary_reference_before(const struct binary *binary, __u64 address)
{
	__u8 *code = allocate(REFERENCE_REACH, 1);
	__u64 found = 0;
	GElf_Phdr segment;

	for (int i = 0; !found && gelf_getphdr(binary->elf, i, &segment); i++) {
		__u64 into = address - segment.p_vaddr;
		ssize_t size = min_u64(into, REFERENCE_REACH);

		if (binary->header.e_machine != ARCH_ELF_MACHINE || segment.p_type != PT_LOAD ||
		    into >= segment.p_filesz ||
		    pread(binary->fd, code, size, segment.p_offset + into - size) != size)
			continue;
		found = last_reference(code, size, address);
	}
	free(code);
	return found;
}
