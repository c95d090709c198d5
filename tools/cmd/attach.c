// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "command.h"
#include "fail.h"
#include "sys/managed.h"
#include "sys/module.h"
#include "sys/optin.h"

static int attach(const struct arguments *arguments)
{
	pid_t pid = pid_argument(arguments->operands[0]);
	__u32 flags = flags_argument(arguments);
	__u64 nodes = nodes_argument(arguments, pid);
	int fd = require_device("replicas");
	int error = device_attach(fd, pid, flags, nodes);
	struct numahome_status status;

	if (error == -EALREADY)
		fail("process %d is managed already; detach it first to change its options", pid);
	if (error == -ESRCH || error == -EACCES)
		fail_process(pid, error);
	/* A seccomp filter can fake success. */
	if (!error && (device_status(fd, pid, &status, NULL) == -ENODATA || !status.flags) &&
	    optin_filtered())
		error = OPTIN_BLOCKED;
	if (error)
		fail("cannot manage process %d: %s", pid, optin_explain(error));
	if (module_setting_is("run", RUN_PAUSED))
		warning(PAUSED_WARNING);
	return EXIT_SUCCESS;
}

const struct command attach_command = {
	.name = "attach",
	.usage = "[--observe] [--copy] [--nodes LIST] PID",
	.summary = "Manage a process that is running already",
	.details = "Children that it starts from now on are managed too.\n",
	.options = TAKES(OBSERVE) | TAKES(COPY) | TAKES(NODES),
	.min_operands = 1,
	.max_operands = 1,
	.run = attach,
};
