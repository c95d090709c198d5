// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sys/file.h"
#include "threads/task.h"

/* As proc(5) numbers them. */
enum {
	STATE = 3, PARENT = 4, USER_TIME = 14, SYSTEM_TIME = 15, START_TIME = 22, PROCESSOR = 39,
	POLICY = 41
};

/* Under its process, where a thread of another one that has taken the ID is not found. */
static void read_file_of(pid_t pid, pid_t tid, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "task/%d/%s", tid, name);
	file_read(process_path(pid, path), text, size);
}

/* Returns false if the thread has exited. */
bool task_read(pid_t pid, pid_t tid, struct task *task)
{
	__u64 fields[POLICY + 1];
	char stat[1024], *next;

	read_file_of(pid, tid, "stat", stat, sizeof(stat));
	/* The name, in parentheses, may hold anything. */
	next = strrchr(stat, ')');
	if (!next || strlen(next) < strlen(") R") || strchr("ZX", next[2]))
		return false;
	next += strlen(") R");
	for (int field = STATE + 1; field <= POLICY; field++)
		fields[field] = strtoull(next, &next, 10);
	*task = (struct task){
		.parent = fields[PARENT],
		.ticks = fields[USER_TIME] + fields[SYSTEM_TIME],
		.started = fields[START_TIME],
		.cpu = fields[PROCESSOR],
		.real_time = fields[POLICY] == SCHED_FIFO || fields[POLICY] == SCHED_RR ||
			     fields[POLICY] == SCHED_DEADLINE,
	};
	return !sched_getaffinity(tid, sizeof(task->affinity), task->affinity.set);
}

/* On a run queue. 0 without CONFIG_SCHED_INFO. */
__u64 task_waited_ns(pid_t pid, pid_t tid)
{
	char times[96];

	read_file_of(pid, tid, "schedstat", times, sizeof(times));
	return strtoull(times + strcspn(times, " "), NULL, 10);
}

__u64 task_cpuset_hash(pid_t pid, pid_t tid)
{
	struct path name;
	__u64 hash = 0;

	read_file_of(pid, tid, "cpuset", name.text, sizeof(name.text));
	for (const char *letter = name.text; *letter; letter++)
		hash = (hash ^ *letter) * 0x100000001b3;
	return hash;
}

/* The online CPUs of its cpuset; none if that is out of sight. */
struct cpus task_cpuset_cpus(pid_t pid, pid_t tid)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	static char list[32 * KIB];
	struct mntent *mount;
	struct path name;

	list[0] = '\0';
	read_file_of(pid, tid, "cpuset", name.text, sizeof(name.text));
	while (mounts && !list[0] && (mount = getmntent(mounts))) {
		const char *file = strcmp(mount->mnt_type, "cgroup2") ? "effective_cpus" :
									"cpus.effective";

		if (!strncmp(mount->mnt_type, "cgroup", strlen("cgroup")))
			file_read(system_path("%s%s/cpuset.%s", mount->mnt_dir, name.text, file),
				  list, sizeof(list));
	}
	if (mounts)
		endmntent(mounts);
	return topology_decode_cpus(list);
}

/* Since boot. @seconds has room for MAX_CPUS. */
void cpus_read_idle_seconds(double *seconds)
{
	FILE *file = fopen("/proc/stat", "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file) && !strncmp(line, "cpu", strlen("cpu"))) {
		unsigned int cpu;
		double idle, iowait;

		if (isdigit(line[strlen("cpu")]) &&
		    sscanf(line, "cpu%u %*s %*s %*s %lf %lf", &cpu, &idle, &iowait) == 3 &&
		    cpu < MAX_CPUS)
			seconds[cpu] = (idle + iowait) / sysconf(_SC_CLK_TCK);
	}
	if (file)
		fclose(file);
}
