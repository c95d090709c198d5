/* SPDX-License-Identifier: GPL-2.0 */
/* A process's threads, in the order of their creation. */
#ifndef SYS_THREADS_H
#define SYS_THREADS_H

#include "sys/topology.h"

struct thread {
	pid_t tid;
	__u64 cpu_ticks;
	struct cpus affinity;
	bool busy;	/* left to the caller */
};

size_t threads_read(pid_t pid, struct thread **threads);

#endif
