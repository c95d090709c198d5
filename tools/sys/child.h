/* SPDX-License-Identifier: GPL-2.0 */
/* Stand between a job and its launcher without either noticing. */
#ifndef SYS_CHILD_H
#define SYS_CHILD_H

#include <signal.h>
#include <stdnoreturn.h>

#include "util.h"

pid_t child_fork(void);
bool child_wait(pid_t child, int seconds, int *status);
noreturn void child_exit_like(int status);
bool child_dies_of_optin(void);

#endif
