// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi.h"
#include "module.h"
#include "undo.h"
#include "util.h"

const char *module_file(void)
{
	return getenv("NUMAHOME_KO");
}

static void load_if_missing(const char *file, const char *parameters)
{
	int fd;

	if (exists(SYSFS))
		return;
	fd = MUST(open(file, O_RDONLY | O_CLOEXEC));
	MUST(syscall(SYS_finit_module, fd, parameters, 0));
	close(fd);
}

int try_unload_module(void)
{
	undo_later(load_if_missing, module_file(), "");
	return ERRNO_OF(syscall(SYS_delete_module, "numahome", O_NONBLOCK));
}

void load_module(const char *parameters)
{
	load_if_missing(module_file(), parameters);
}
