/* SPDX-License-Identifier: GPL-2.0 */
/* Child processes. */
#ifndef SELFTESTS_PROCESS_H
#define SELFTESTS_PROCESS_H

#include <signal.h>
#include <stdbool.h>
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

/* Runs a shell command. Returns its output without the last newline, valid until the next call. */
const char *output_of(const char *command);
bool have_program(const char *name);
/* The path of a file that is installed beside the test program. */
const char *beside_test(const char *name);

/* Zeroed memory that stays shared over fork. */
void *map_shared(size_t bytes);

/* Drops root for good. */
void become_nobody(void);

/* The minor faults of the caller. Misses in replicas do not count. */
long faults_of_thread(void);

#endif
