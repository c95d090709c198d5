/* SPDX-License-Identifier: GPL-2.0 */
/* Child processes. */
#ifndef SELFTESTS_PROCESS_H
#define SELFTESTS_PROCESS_H

#include <signal.h>
#include <stddef.h>
#include <sys/types.h>

#define NOBODY 65534

/* As fork(), but the child is killed when the calling thread ends. */
pid_t fork_child(void);
/* A child that does nothing but keep the caller's memory mapped. */
pid_t fork_sleeper(void);
/* The exit status, or 128 plus the signal. */
int wait_child(pid_t pid);
void kill_child(pid_t pid);

/* Zeroed memory that stays shared over fork. */
void *map_shared(size_t bytes);

/* Drops root for good. */
void become_nobody(void);

#endif
