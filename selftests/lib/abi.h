/* SPDX-License-Identifier: GPL-2.0 */
/* numahome's documented interface. A PID of 0 means the caller. */
#ifndef SELFTESTS_ABI_H
#define SELFTESTS_ABI_H

#include <linux/numahome.h>
#include <stdbool.h>
#include <sys/types.h>

#define SYSFS "/sys/kernel/numahome/"

/* NULL if the feature is there. */
const char *why_no_feature(const char *name);

/* These return 0 or an errno. try_ioctl() keeps no descriptor, so the module can be unloaded. */
int try_opt_in(unsigned long flags, __u64 node_mask);
int try_ioctl(unsigned long request, void *argument);
int try_attach(pid_t pid, __u32 flags);
int try_detach(pid_t pid);

/* Adds NUMAHOME_MANAGE to flags. */
void opt_in(unsigned long flags);
void opt_out(void);
/* What PR_GET_NUMAHOME returns. */
int own_flags(void);
bool is_managed(pid_t pid);

struct numahome_status status_of(pid_t pid);
__u64 counter_of(pid_t pid, enum numahome_counter counter);
/* The caller's counter: COUNTER(FILLS). */
#define COUNTER(name) counter_of(0, NUMAHOME_##name)
/* Summed over all nodes. */
__u64 table_bytes_of(pid_t pid);
__u64 copy_bytes_of(pid_t pid);

/* A file of stats/. */
long global_stat(const char *name);
/* Restored after the case. */
void set_tunable(const char *name, long value);

/* Returns when the process has been scanned that many more times. */
void wait_passes(pid_t pid, int passes);
/* Scans as often as allowed, for the rest of the case. */
void scan_eagerly(void);

/* Returns a descriptor that keeps the totals of the process's job, and the module loaded. */
int watch_job(pid_t pid);
struct numahome_job job_totals(int watch);
/* No process of the job lives, and all its replicas are freed. */
bool job_is_gone(int watch);

/* Fills happened, and under 1% of the misses fell back to the primary table. Logs why not. */
bool ran_on_replicas(pid_t pid);
bool job_ran_on_replicas(int watch);

#endif
