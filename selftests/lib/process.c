// SPDX-License-Identifier: GPL-2.0
#include <grp.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process.h"
#include "util.h"

pid_t fork_child(void)
{
	pid_t parent = getpid();
	pid_t pid = MUST(fork());

	if (pid)
		return pid;
	MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	if (getppid() != parent)
		_exit(1);
	return 0;
}

pid_t fork_sleeper(void)
{
	pid_t pid = fork_child();

	while (!pid)
		pause();
	return pid;
}

int wait_child(pid_t pid)
{
	int status;

	MUST(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void kill_child(pid_t pid)
{
	int status;

	MUST(kill(pid, SIGKILL));
	status = wait_child(pid);
	if (status != 128 + SIGKILL)
		die("child %d had ended already, with status %d", pid, status);
}

const char *output_of(const char *command)
{
	static char output[16 * KIB];
	FILE *stream = popen(command, "r");
	size_t length;
	int status;

	if (!stream)
		die("cannot start a shell: %m");
	length = fread(output, 1, sizeof(output) - 1, stream);
	if (length && output[length - 1] == '\n')
		length--;
	output[length] = '\0';
	status = pclose(stream);
	if (status)
		die("wait status %#x from: %s\n%s", status, command, output);
	return output;
}

bool have_program(const char *name)
{
	return system(text("command -v %s >/dev/null", name)) == 0;
}

const char *beside_test(const char *name)
{
	char self[PATH_MAX] = {};

	MUST(readlink("/proc/self/exe", self, sizeof(self) - 1));
	return text("%s/%s", dirname(self), name);
}

void *map_shared(size_t bytes)
{
	return (void *)MUST(mmap(NULL, bytes, PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

void become_nobody(void)
{
	int death_signal;

	MUST(prctl(PR_GET_PDEATHSIG, &death_signal));
	MUST(setgroups(0, NULL));
	MUST(setresgid(NOBODY, NOBODY, NOBODY));
	MUST(setresuid(NOBODY, NOBODY, NOBODY));
	/* A change of user resets both. */
	MUST(prctl(PR_SET_DUMPABLE, 1));
	MUST(prctl(PR_SET_PDEATHSIG, death_signal));
}

long faults_of_thread(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_minflt;
}
