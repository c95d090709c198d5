// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <numaif.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "fail.h"
#include "sampling/work.h"
#include "sys/clock.h"

#define NS_PER_MS		1000000
/* A smaller process lives in the cache, or is soon over. */
#define MIN_RESIDENT_PAGES	(8 * MIB / NOMINAL_PAGE)
/* For the whole job, at 16 bytes each. */
#define MAX_TOUCHES		(256 * 1024)
/* A job's first windows have the shortest rests, whatever they show. */
#define EAGER_WINDOWS		8
/* Between windows, moves included, so that samples take half of what they would. */
#define MIN_GAP_MS		WINDOW_MS
#define WANTED_MS		3000
/* What the cap on CPU time has allowed in so long may be used later. */
#define CREDIT_MS		3000
/* These fault in the agent's code and fill its caches, and are spared the cap. */
#define COLD_PASSES		3
#define TERMS_LIFE_MS		1000
/* Queries wait for a step of moves, so it is sized to last about this long. */
#define ROUND_MS		250
#define MIN_ROUND_PAGES		(32 * MIB / NOMINAL_PAGE)
#define MAX_ROUND_PAGES		(128 * MIB / NOMINAL_PAGE)

static void consider(struct work *work, struct process *process, pid_t tid)
{
	__u64 resident = memory_resident_pages(tid);

	process->window = work->window;
	if (!process->study && resident >= MIN_RESIDENT_PAGES) {
		process->study = allocate(1, sizeof(*process->study));
		process->study->memory.pid = process->pid;
	}
	if (process->study && resident)
		process->study->resident_pages = resident;
}

static void take_sample(struct work *work, struct process *process, const struct record *sample)
{
	struct access accesses[MAX_ACCESSES];
	int count;

	process->cpu_ms += (SAMPLE_PERIOD_NS + NS_PER_MS / 2) / NS_PER_MS;
	if (work->phase != SAMPLING)
		return;
	if (process->window != work->window)
		consider(work, process, sample->tid);
	if (!process->study || process->study->fresh.count >= MAX_TOUCHES / 2)
		return;
	count = decoder_find_accesses(&work->decoder, sample, accesses);
	for (int i = 0; i < count; i++)
		touches_add(&process->study->fresh, (struct touch){
			.page = accesses[i].address / NOMINAL_PAGE,
			.tid = sample->tid,
			.node = sample->node,
			.written = accesses[i].written,
		});
}

static void take_record(const struct record *record, void *context)
{
	struct work *work = context;
	struct process *process = members_follow(&work->members, record);

	if (!process || process->detached)
		return;
	if (record->kind == RECORD_SAMPLE) {
		take_sample(work, process, record);
	} else if (record->kind != RECORD_FORK) {
		members_end_study(&work->members, process);
		process->window = 0;
	}
}

/* Take in what has happened to the job. */
void work_catch_up(struct work *work)
{
	/* Those are let go whose last records are sure to be in the rings by now. */
	members_note_exits(&work->members);
	events_drain(&work->events, take_record, work);
	members_reap(&work->members);
}

/* Returns our CPU time since the last call. */
static __u64 charge(struct work *work, __u64 *counter)
{
	__u64 before = work->cpu_ns;

	work->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	*counter += work->cpu_ns - before;
	return work->cpu_ns - before;
}

static void charge_scanning(struct work *work, __u64 *counters)
{
	__u64 ns = charge(work, &counters[NUMAHOME_SCAN_NS]);

	if (work->passes > COLD_PASSES)
		work->paid_ms += ns * 100 / work->terms.cpu_percent / NS_PER_MS;
}

static void begin_window(struct work *work)
{
	work->phase = SAMPLING;
	work->window++;
	decoder_begin_window(&work->decoder);
	events_resume(&work->events);
	/* Passes cost more than samples do, so the cap makes windows longer rather than rests. */
	work->paid_ms = max_u64(work->paid_ms, now_ms() - min_u64(now_ms(), CREDIT_MS));
	work->due_ms = max_u64(now_ms() + WINDOW_MS, work->paid_ms);
}

bool work_is_hurrying(const struct work *work)
{
	return work->rest_ms <= work->terms.rules.period_min_ms;
}

static __u64 earliest_window(const struct work *work)
{
	return work->paid_ms - min_u64(work->paid_ms, CREDIT_MS);
}

static void begin_rest(struct work *work)
{
	const struct nh_rules *rules = &work->terms.rules;
	__u64 now = now_ms();
	bool hurry = work->window < EAGER_WINDOWS, is_wanted = now < work->wanted_until_ms;

	for (size_t i = 0; i < work->members.count; i++) {
		struct process *process = work->members.list[i];

		if (!process->study)
			continue;
		if (process->study->in_pass)
			study_end_pass(process->study, now);
		/* Too few samples for a pass are no reason to take fewer still. */
		hurry |= process->window == work->window && study_is_working(process->study);
	}
	work->rest_ms = hurry ? 0 : max_u64(2 * work->rest_ms, WINDOW_MS);
	work->rest_ms = min_u64(max_u64(work->rest_ms, rules->period_min_ms), rules->period_max_ms);
	work->phase = RESTING;
	work->due_ms = max_u64(now + (is_wanted ? 0 : work->rest_ms), earliest_window(work));
	if (!(hurry || is_wanted) || events_pause_pays(&work->events, work->due_ms - now))
		events_pause(&work->events);
	if (work->events.paused && !is_wanted)
		work->due_ms = max_u64(work->due_ms, work->window_end_ms + MIN_GAP_MS);
}

static void read_cpu_time(struct process *process)
{
	clockid_t clock;

	if (!clock_getcpuclockid(process->pid, &clock))
		process->cpu_ms = clock_ns(clock) / NS_PER_MS ?: process->cpu_ms;
}

static void decide(struct work *work)
{
	__u64 *peak = &work->members.past.job.peak_overhead_bytes, bytes = 0;
	size_t studies = 0;

	if (events_pause_pays(&work->events, MIN_GAP_MS))
		events_pause(&work->events);
	work->window_end_ms = now_ms();
	work->phase = MOVING;
	for (size_t i = 0; i < work->members.count; i++)
		studies += !!work->members.list[i]->study;
	for (size_t i = 0; i < work->members.count; i++) {
		struct process *process = work->members.list[i];

		if (process->window == work->window)
			read_cpu_time(process);
		if (!process->study)
			continue;
		if (study_begin_pass(process->study, &work->terms, MAX_TOUCHES / studies,
				     process->counters[NUMAHOME_MOVED_BYTES], now_ms())) {
			process->counters[NUMAHOME_SCAN_PASSES]++;
			work->passes++;
			charge_scanning(work, process->counters);
		}
		bytes += study_own_bytes(process->study);
	}
	charge_scanning(work, work->members.past.job.counters);
	*peak = max_u64(*peak, bytes);
}

static void size_round(struct work *work, __u64 ms)
{
	if (ms > 2 * ROUND_MS)
		work->round_pages = max_u64(work->round_pages / 2, MIN_ROUND_PAGES);
	else if (ms < ROUND_MS / 2)
		work->round_pages = min_u64(work->round_pages * 2, MAX_ROUND_PAGES);
}

static void move_some(struct work *work, struct process *process)
{
	__u64 per_second = work->terms.mib_per_second * MIB / NOMINAL_PAGE;
	__u64 start = now_ms(), moved = 0;
	__u64 share = per_second * ROUND_MS / 1000 / count_nodes(work->terms.topology.memory_nodes);
	struct study *study = process->study;
	struct move *moves;
	size_t count = placer_take_moves(&study->placer, min_u64(work->round_pages, share ?: 1),
					 &moves);

	/* Samples from many rounds would crowd the forks out of the rings. */
	if (study->placer.nr_orders)
		events_pause(&work->events);
	/* The thread may have ended, and the cpuset changed. */
	memory_close(&study->memory);
	memory_open(&study->memory, study->memory.tid);
	moves_carry_out(moves, count, &study->memory, process->pidfd, &work->terms);
	placer_note_moves(&study->placer, moves, count, process->counters, now_ms());
	for (size_t i = 0; i < count; i++)
		moved += moves[i].moved_pages;
	free(moves);
	charge(work, &process->counters[NUMAHOME_MIGRATE_NS]);
	if (study->placer.nr_orders)
		size_round(work, now_ms() - start);
	work->due_ms = start + moved * 1000 / per_second;
}

static void move_or_rest(struct work *work)
{
	for (size_t i = 0; i < work->members.count; i++) {
		struct process *process = work->members.list[i];

		if (process->study && process->study->placer.nr_orders &&
		    work->terms.run == RUN_WORKING) {
			move_some(work, process);
			return;
		}
	}
	begin_rest(work);
}

static void stand_by(struct work *work)
{
	events_pause(&work->events);
	work->due_ms = now_ms() + TERMS_LIFE_MS;
}

/* The caller has caught up, and the time is work->due_ms or later. */
void work_step(struct work *work)
{
	if (now_ms() >= work->terms_read_ms + TERMS_LIFE_MS) {
		terms_refresh(&work->terms);
		work->terms_read_ms = now_ms();
	}
	if (work->phase == SAMPLING)
		decide(work);
	else if (work->phase == MOVING)
		move_or_rest(work);
	else if (work->terms.run == RUN_WORKING)
		begin_window(work);
	else
		stand_by(work);
}

/* No rests for a while, as far as the cap allows. */
void work_look_closely(struct work *work)
{
	work->wanted_until_ms = now_ms() + WANTED_MS;
	if (work->phase == RESTING)
		work->due_ms = earliest_window(work);
}

bool work_is_over(const struct work *work)
{
	if (!work->events.nr_alive || work->terms.run == RUN_STOPPED)
		return true;
	for (size_t i = 0; i < work->members.count; i++)
		if (!work->members.list[i]->detached)
			return false;
	/* Unless they were detached, a child that is not known yet may be all that is left. */
	return work->members.count;
}

/* Returns 0 or a negative errno. */
int work_start(struct work *work, pid_t pid, __u32 flags, __u64 nodes)
{
	int error;

	if (topology_omitted("has_cpu"))
		return -E2BIG;
	terms_init(&work->terms, flags, nodes);
	if (work->terms.run == RUN_STOPPED)
		return -ESHUTDOWN;
	work->round_pages = MIN_ROUND_PAGES;
	work->members.poller = epoll_create1(EPOLL_CLOEXEC);
	if (!members_add(&work->members, pid, 0))
		return errno == EINVAL || errno == ENOENT ? -ESRCH : -errno;
	error = events_open(&work->events, pid, &work->terms.topology);
	if (error)
		return error;
	/* A sandbox may forbid this, or kill for it. Better now than in the job. */
	if (move_pages(live_thread(pid), 0, NULL, NULL, NULL, 0))
		return errno == EINVAL ? -ESRCH : -errno;
	begin_window(work);
	return 0;
}
