// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "print/causes.h"
#include "sys/module.h"

#define OWN_PARTS	"pin the threads, and give each the same part of the data in every step"
#define FIRST_TOUCH	"initialise each part in the thread that will work on it"
#define OWN_COPIES	"keep a copy for each node in the program, each filled by a thread on that node"

static const struct cause_info causes[NUMAHOME_NR_CAUSES] = {
	[NUMAHOME_CAUSE_NOT_MOVED] = {
		"not-moved", "has not been moved yet", "pin the threads, and " FIRST_TOUCH },
	[NUMAHOME_CAUSE_UNDECIDED] = {
		"undecided", "several nodes use, with no owner found so far", OWN_PARTS },
	[NUMAHOME_CAUSE_VISITED] = {
		"visited", "lies with another node, which uses it more",
		"divide the work so that threads use less of one another's data" },
	[NUMAHOME_CAUSE_CHANGING_HANDS] = {
		"changing-hands", "keeps passing from one node to another", OWN_PARTS },
	[NUMAHOME_CAUSE_SHARED_WRITTEN] = {
		"shared-written", "several nodes use alike and that is written",
		OWN_PARTS ", or run one process on each node" },
	[NUMAHOME_CAUSE_SHARED_READ] = {
		"shared-read", "several nodes read and that has no copies", "run it with --copy" },
	[NUMAHOME_CAUSE_SHARED_FILE] = {
		"shared-file", "several nodes read, but is shared memory or a writable file",
		"read it into private memory, which --copy can copy" },
	[NUMAHOME_CAUSE_NO_ROOM_FOR_COPIES] = {
		"no-room-for-copies", "several nodes read, with no room for copies",
		"give the job more memory, or have root raise copy_max_percent" },
	[NUMAHOME_CAUSE_FALSE_SHARING] = {
		"false-sharing", "is in huge pages whose parts have different owners",
		NULL },
	[NUMAHOME_CAUSE_SHARED_BY_PROCESSES] = {
		"shared-by-processes", "processes on several nodes use",
		"run the processes that use the same data on one node" },
	[NUMAHOME_CAUSE_MAPPED_BY_OTHERS] = {
		"mapped-by-others", "an unmanaged process or another user maps too",
		"have numahome manage all processes that map it, as one user" },
	[NUMAHOME_CAUSE_POLICY] = {
		"policy", "a memory policy holds in place",
		"drop the policy (mbind, numactl, srun --mem-bind)" },
	[NUMAHOME_CAUSE_PINNED] = {
		"pinned", "is pinned for I/O", FIRST_TOUCH ", before it is pinned" },
	[NUMAHOME_CAUSE_NO_ROOM] = {
		"no-room", "its user's node has no room for",
		"free memory on those nodes, or enlarge their hugetlb pools if it is hugetlb" },
	[NUMAHOME_CAUSE_BUSY] = { "busy", "was locked or under I/O at each attempt", FIRST_TOUCH },
	[NUMAHOME_CAUSE_UNMOVABLE] = {
		"unmovable", "is program text, device memory or an unsplittable huge page",
		"run the job on the node that holds it" },
	[NUMAHOME_CAUSE_NO_NEAR_MEMORY] = {
		"no-near-memory", "is as near as the job's memory nodes allow",
		"let the job use the memory of the nodes that it runs on (--nodes, the cpuset)" },
};

struct mode_words mode_words(__u32 flags)
{
	if (flags & JOB_OF_SLURM_PLUGIN)
		return (struct mode_words){
			"--numahome=observe", "--numahome=copy", "with --numahome=on",
		};
	return (struct mode_words){ "--observe", "--copy", "without --observe" };
}

__u32 engine_flags(enum engine engine)
{
	return engine == ENGINE_SAMPLING || !module_has("copies") ? JOB_CANNOT_COPY : 0;
}

static const char *remedy_for_table(__u32 flags)
{
	if (flags & JOB_CANNOT_COPY)
		return OWN_COPIES;
	if (flags & NUMAHOME_COPY)
		return "write it and fork less often, and give it no memory policy";
	if (flags & JOB_OF_SLURM_PLUGIN)
		return "run it with --numahome=copy";
	if (flags & NUMAHOME_OBSERVE)
		return "run it with --copy in place of --observe";
	return causes[NUMAHOME_CAUSE_SHARED_READ].remedy;
}

static const char *remedy_for_false_sharing(void)
{
	static __thread char text[80];

	snprintf(text, sizeof(text), "align each thread's part to %llu MiB, %s", huge_page() / MIB,
		 "or use small pages there");
	return text;
}

struct cause_info cause_info(enum numahome_cause cause, __u32 flags)
{
	bool slurm = flags & JOB_OF_SLURM_PLUGIN;
	struct cause_info info = causes[cause];

	if (cause == NUMAHOME_CAUSE_NOT_MOVED && flags & NUMAHOME_OBSERVE) {
		info.meaning = slurm ? "--numahome=observe leaves where it is" :
				       "--observe leaves where it is";
		info.remedy = slurm ? "run it with --numahome=on" : "run it without --observe";
	} else if (cause == NUMAHOME_CAUSE_FALSE_SHARING) {
		info.remedy = remedy_for_false_sharing();
	} else if (cause == NUMAHOME_CAUSE_SHARED_READ) {
		info.remedy = remedy_for_table(flags);
	} else if (cause == NUMAHOME_CAUSE_SHARED_FILE && flags & JOB_CANNOT_COPY) {
		info.remedy = OWN_COPIES;
	} else if (cause == NUMAHOME_CAUSE_SHARED_FILE && slurm) {
		info.remedy = "read it into private memory, which --numahome=copy can copy";
	} else if (cause == NUMAHOME_CAUSE_NO_NEAR_MEMORY && slurm) {
		info.remedy = "let the job use the memory of the nodes it runs on (its cpuset)";
	}
	return info;
}
