// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fail.h"
#include "sys/child.h"
#include "sys/clock.h"
#include "sys/optin.h"

static void forbid_core_dump(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
}

/* The parent is left with all signals blocked; the child keeps the mask and handlers it had. */
pid_t child_fork(void)
{
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	sigset_t all, before;
	pid_t child;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	child = fork();
	if (child < 0)
		fail("cannot start the job: %m");
	if (!child) {
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, &before, NULL);
	}
	return child;
}

/* The terminal signals the whole process group, except that a hang-up goes to the leader. */
static bool child_has_it_too(pid_t child, const siginfo_t *info)
{
	if (info->si_code != SI_KERNEL)
		return info->si_pid == child || info->si_pid == getpid();
	if (info->si_signo == SIGHUP)
		return getsid(0) != getpid();
	return info->si_signo != SIGALRM && getpgid(child) == getpgrp();
}

static void pass_on(pid_t child, const siginfo_t *info)
{
	int number = info->si_signo;

	if (!child_has_it_too(child, info))
		kill(child, number);
	/* The shell waits for us, not for the job, to stop. */
	if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) {
		sigset_t stop;

		sigemptyset(&stop);
		sigaddset(&stop, number);
		raise(number);
		sigprocmask(SIG_UNBLOCK, &stop, NULL);
		sigprocmask(SIG_BLOCK, &stop, NULL);
	}
}

/* Pass signals on until @child ends, and return true, or for about @seconds. */
bool child_wait(pid_t child, int seconds, int *status)
{
	__u64 deadline = now_ms() + seconds * 1000ULL;
	struct timespec patience = { .tv_sec = seconds };
	siginfo_t info;
	sigset_t all;

	sigfillset(&all);
	while (waitpid(child, status, WNOHANG) != child) {
		if (now_ms() >= deadline)
			return false;
		if (sigtimedwait(&all, &info, &patience) > 0 && info.si_signo != SIGCHLD)
			pass_on(child, &info);
	}
	return true;
}

void child_exit_like(int status)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		exit(WEXITSTATUS(status));
	/* Our core would overwrite the job's. */
	forbid_core_dump();
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	signal(WTERMSIG(status), SIG_DFL);
	raise(WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	exit(128 + WTERMSIG(status));
}

/* A seccomp filter may kill for a prctl that it does not know. Let a child find out. */
bool child_dies_of_optin(void)
{
	sighandler_t on_child;
	int status = 0;
	pid_t child;

	if (!optin_filtered())
		return false;
	on_child = signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child) {
		forbid_core_dump();
		optin_self(0, 0);
		prctl(PR_GET_NUMAHOME, 0UL, 0UL, 0UL, 0UL);
		_exit(EXIT_SUCCESS);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	signal(SIGCHLD, on_child);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS;
}
