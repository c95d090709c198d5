/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of a job, and their affinities. Only this file sets one. */
#ifndef THREADS_CREW_H
#define THREADS_CREW_H

#include "threads/places.h"

#define MAX_HANDS	(64 * 1024)
/* A new thread is left alone so long, while its creator may be about to pin it. */
#define NEWBORN_MS	20

struct birth {
	pid_t pid, tid, creator;
	__u64 time_ns;		/* monotonic */
};

/* A thread. */
struct hand {
	pid_t pid, tid;
	__u64 started;		/* tells it from a later thread with its ID */
	int job;		/* the caller's; new threads inherit it */
	__u64 cpuset;		/* a hash of its name, as of crew_read_cpusets() */

	/* Places. All are NO_PLACE if its own is not known. */
	int own;		/* the program's word */
	int given;		/* differs while it is moved */
	int former;		/* the given one before the change at changed_ns */
	int before_trial;
	__u64 changed_ns;
	bool insists;		/* it is not moved again */
	bool unbound;		/* its own place was all of its cpuset when it was moved */

	bool is_new, has_gone;
	struct birth birth;
	int pins[2];		/* CPUs in the masks that it gives new threads, and new processes */

	bool managed;		/* the caller keeps this up to date */
	bool seated;		/* it is a part of the present mapping */
	bool busy, real_time;
	double load, waiting;	/* the shares of the time in which it ran, and waited for a CPU */
	__u64 ticks, waited_ns, read_ns;
	int cpu;
};

/* It holds no pointer, so that another process can restore the masks if this one is killed. */
struct crew {
	struct places places;
	__u64 overruled;	/* moved threads whose program set their affinity again */
	double strangers[MAX_CPUS];	/* the share of each CPU that others have used of late */
	size_t count;
	struct hand hands[MAX_HANDS];	/* by TID */
};

static inline bool hand_is_moved(const struct hand *hand)
{
	return hand->given != hand->own;
}

static inline struct hand *crew_end(struct crew *crew)
{
	return crew->hands + crew->count;
}

struct crew *crew_create(const struct topology *topology);
struct hand *crew_find(struct crew *crew, pid_t tid);
void crew_add(struct crew *crew, pid_t pid, pid_t tid, int job);
void crew_note_birth(struct crew *crew, const struct birth *birth);
void crew_examine_new(struct crew *crew);
void crew_take_census(struct crew *crew);
void crew_note_strangers(struct crew *crew, const double *idle_shares, double seconds);
void crew_read_cpusets(struct crew *crew);
bool crew_give(struct crew *crew, struct hand *hand, int place);
void crew_restore(struct crew *crew);
void crew_abandon(struct crew *crew);
bool crew_is_moved(struct crew *crew);

#endif
