// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "fail.h"
#include "sampling/discard.h"
#include "sys/clock.h"
#include "sys/module.h"
#include "sys/threads.h"
#include "threads/seats.h"
#include "threads/task.h"
#include "threads/usher.h"

/* Between looks at the rings, while samples come or a new thread could inherit a mask of ours. */
#define BRISK_MS		50
#define CENSUS_MS		250
#define MAX_CENSUS_MS		2000
#define ENGINES_MS		2000
#define UNMANAGED_ROUNDS	3
#define SAMPLE_WINDOW_MS	500
/* After a change, so many windows follow one another without a rest. */
#define EAGER_WINDOWS		16
#define MAX_REST_MS		8000
/* We take turns with the job's threads, so work is followed by so many times as much rest. */
#define EAGER_THRIFT		50
#define THRIFT			250
/* So much more that is remote is a new phase. */
#define REMOTE_JUMP		0.15
#define REMOTE_MEMORY		0.99
#define STARVING_MS		2000
/* No mapping is tried for so long after a setback, and twice as long after each further one. */
#define BAR_MS			15000
#define MAX_DOUBLINGS		8

void usher_init(struct usher *usher, int figures_file)
{
	topology_read(&usher->topology);
	usher->crew = crew_create(&usher->topology);
	usher->watch.crew = usher->crew;
	usher->watch.jobs = &usher->jobs;
	usher->figures_file = figures_file;
	usher->moved_ms = now_ms();
}

/* The managed job whose first process is @pid. Returns 0 or a negative errno. */
int usher_add_job(struct usher *usher, pid_t pid)
{
	int error = jobs_add(&usher->jobs, pid, &usher->topology);
	struct thread *threads;
	size_t count = threads_read(pid, &threads);

	for (size_t i = 0; i < count && !error; i++) {
		crew_add(usher->crew, pid, threads[i].tid, usher->jobs.count - 1);
		error = births_follow(&usher->births, &usher->crew->places, threads[i].tid);
	}
	free(threads);
	return error;
}

static void publish(struct usher *usher)
{
	usher->figures.count[USHER_OVERRULED] = usher->crew->overruled;
	if (pwrite(usher->figures_file, &usher->figures, sizeof(usher->figures), 0) < 0)
		usher->figures_file = -1;
}

static void note(struct usher *usher, enum usher_figure figure)
{
	usher->figures.count[figure]++;
	publish(usher);
}

/* What was seen so far no longer holds. */
static void start_afresh(struct usher *usher)
{
	history_clear(&usher->history);
	usher->rest_ms = 0;
	watch_open(&usher->watch);
	usher->window_due_ms = now_ms() + SAMPLE_WINDOW_MS;
}

static void note_setback(struct usher *usher, enum usher_figure figure)
{
	usher->barred_until_ms = now_ms() + (BAR_MS << min_u64(usher->setbacks++, MAX_DOUBLINGS));
	usher->on_trial = false;
	usher->starving_since_ms = 0;
	note(usher, figure);
	start_afresh(usher);
}

static void undo(struct usher *usher)
{
	for (struct hand *hand = usher->crew->hands; hand < crew_end(usher->crew); hand++)
		if (hand->given != hand->before_trial && hand->managed)
			crew_give(usher->crew, hand, hand->before_trial);
	if (!crew_is_moved(usher->crew))
		crew_restore(usher->crew);
	note_setback(usher, USHER_UNDONE);
}

static bool are_still_managed(struct usher *usher, const struct seats *seats)
{
	jobs_mark_managed(&usher->jobs, usher->crew);
	for (int i = 0; i < seats->seating.threads; i++)
		if (seats->seating.kind[i] != FIXED && !seats->hands[i]->managed)
			return false;
	return true;
}

/* All of it, or none. */
static void take_up(struct usher *usher, const struct seats *seats, const int *place)
{
	for (struct hand *hand = usher->crew->hands; hand < crew_end(usher->crew); hand++)
		hand->before_trial = hand->given;
	usher->figures.count[USHER_MAPPINGS]++;
	for (int i = 0; i < seats->seating.threads; i++) {
		struct hand *hand = seats->hands[i];

		hand->seated = seats->seating.kind[i] != FIXED;
		if (place[i] == hand->before_trial)
			continue;
		if (!crew_give(usher->crew, hand, place[i])) {
			undo(usher);
			return;
		}
		usher->figures.count[USHER_MOVES]++;
	}
	usher->on_trial = true;
	usher->moved_ms = now_ms();
	publish(usher);
	start_afresh(usher);
}

static void check(struct usher *usher, const struct seats *seats, const struct situation *situation,
		  int *node)
{
	const struct place *places = usher->crew->places.list;
	enum outcome outcome;

	for (int i = 0; i < seats->seating.threads; i++) {
		node[i] = places[seats->hands[i]->before_trial].node;
		node[i] = node[i] == NO_NODE ? seats->seating.node[i] : node[i];
	}
	outcome = choice_check(situation, node, &usher->trial, (now_ms() - usher->moved_ms) / 1e3);
	if (outcome == DID_NOT_HELP) {
		undo(usher);
	} else if (outcome == HELPED) {
		usher->on_trial = false;
		usher->most_remote = usher->watch.remote;
		note(usher, USHER_HELPED);
	}
}

static void consider(struct usher *usher)
{
	struct situation situation = {
		.distances = &usher->crew->places.distances,
		.history = &usher->history,
		.resident_bytes = usher->watch.resident_bytes,
		.age_seconds = (now_ms() - usher->moved_ms) / 1e3,
		.most_remote = usher->jobs.most_remote,
	};
	int *node = allocate(usher->crew->count, sizeof(*node));
	int *place = allocate(usher->crew->count, sizeof(*place));
	struct seats seats;

	crew_read_cpusets(usher->crew);
	seats_find(&seats, usher->crew);
	situation.seating = seats.seating;
	situation.tids = seats.tids;
	if (usher->on_trial)
		check(usher, &seats, &situation, node);
	else if (choice_make(&situation, node, &usher->trial) &&
		 seats_assign(&seats, usher->crew, node, place) && are_still_managed(usher, &seats))
		take_up(usher, &seats, place);
	seats_free(&seats);
	free(node);
	free(place);
}

static __u64 cpu_ms(void)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000000;
}

static bool remote_has_jumped(struct usher *usher)
{
	bool jumped = usher->watch.remote > usher->most_remote + REMOTE_JUMP;

	usher->most_remote = fmax(usher->most_remote * REMOTE_MEMORY, usher->watch.remote);
	return jumped;
}

static void end_window(struct usher *usher)
{
	__u64 before = cpu_ms(), rest;
	unsigned int windows = usher->history.end;
	bool eager;

	watch_close(&usher->watch, &usher->history);
	if (remote_has_jumped(usher) && !usher->on_trial) {
		start_afresh(usher);
		return;
	}
	eager = usher->history.end > windows && usher->history.end < EAGER_WINDOWS;
	if (usher->history.end >= MIN_WINDOWS && now_ms() >= usher->barred_until_ms &&
	    (usher->history.end % 2 == 0 || !eager))
		consider(usher);
	if (usher->on_trial)
		jobs_ask_for_look(&usher->jobs, usher->crew);
	usher->rest_ms = eager || usher->on_trial ? 0 :
			 min_u64(max_u64(2 * usher->rest_ms, SAMPLE_WINDOW_MS), MAX_REST_MS);
	rest = usher->rest_ms ? max_u64(usher->rest_ms, THRIFT * (cpu_ms() - before)) : 0;
	if (rest)
		watch_pause(&usher->watch);
	else
		watch_open(&usher->watch);
	usher->window_due_ms = now_ms() + (rest ?: SAMPLE_WINDOW_MS);
}

static void step_window(struct usher *usher)
{
	usher->window_due_ms = now_ms() + SAMPLE_WINDOW_MS;
	if (module_setting_is("run", RUN_PAUSED))
		watch_pause(&usher->watch);
	else if (usher->watch.is_open)
		end_window(usher);
	else
		watch_open(&usher->watch);
}

/* For each CPU, over the @seconds since the last call. The caller frees them. */
static double *read_idle_shares(struct usher *usher, double seconds)
{
	double *shares = allocate(MAX_CPUS, sizeof(*shares));

	cpus_read_idle_seconds(shares);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		double idle = shares[cpu] - usher->idle_seconds[cpu];

		usher->idle_seconds[cpu] = shares[cpu];
		shares[cpu] = idle / seconds;
	}
	return shares;
}

static bool has_starved(struct usher *usher, const double *idle_shares)
{
	if (!seats_starve(usher->crew, idle_shares))
		usher->starving_since_ms = 0;
	else if (!usher->starving_since_ms)
		usher->starving_since_ms = now_ms();
	return usher->starving_since_ms && now_ms() >= usher->starving_since_ms + STARVING_MS;
}

static void release(struct usher *usher)
{
	crew_restore(usher->crew);
	note_setback(usher, USHER_RELEASED);
}

/* As when a serial start is over. */
static bool team_has_grown(struct usher *usher)
{
	int busy = 0;

	for (struct hand *hand = usher->crew->hands; hand < crew_end(usher->crew); hand++)
		busy += hand->busy;
	if (busy <= usher->most_busy + usher->most_busy / 4)
		return false;
	usher->most_busy = busy;
	return true;
}

static void take_census(struct usher *usher)
{
	double seconds = (now_ms() - usher->census_ms) / 1e3;
	__u64 before = cpu_ms(), rest;
	double *idle_shares = read_idle_shares(usher, seconds);

	crew_take_census(usher->crew);
	if (usher->census_ms)
		crew_note_strangers(usher->crew, idle_shares, seconds);
	if (usher->crew->overruled != usher->figures.count[USHER_OVERRULED])
		publish(usher);
	if (crew_is_moved(usher->crew) &&
	    (seats_are_crowded(usher->crew) || has_starved(usher, idle_shares)))
		release(usher);
	free(idle_shares);
	if (team_has_grown(usher) && !usher->on_trial)
		start_afresh(usher);
	usher->census_ms = now_ms();
	rest = (usher->rest_ms ? THRIFT : EAGER_THRIFT) * (cpu_ms() - before);
	usher->census_due_ms = now_ms() + min_u64(max_u64(rest, CENSUS_MS), MAX_CENSUS_MS);
}

static void follow_births(struct usher *usher)
{
	births_drain(&usher->births, usher->crew);
	crew_examine_new(usher->crew);
}

static bool restore_detached(struct usher *usher)
{
	bool found = false;

	for (struct hand *hand = usher->crew->hands; hand < crew_end(usher->crew); hand++) {
		if (hand->managed)
			continue;
		hand->seated = false;
		hand->before_trial = hand->own;
		if (!hand_is_moved(hand))
			continue;
		crew_give(usher->crew, hand, hand->own);
		found = true;
	}
	return found;
}

/* A thread that is being created as its creator is restored may still inherit our mask. */
static void await_births(struct usher *usher)
{
	sleep_until_ms(now_ms() + NEWBORN_MS);
	births_drain(&usher->births, usher->crew);
	sleep_until_ms(now_ms() + NEWBORN_MS + 1);
	crew_examine_new(usher->crew);
}

static void ask_engines(struct usher *usher)
{
	bool any = jobs_mark_managed(&usher->jobs, usher->crew);

	if (restore_detached(usher)) {
		await_births(usher);
		restore_detached(usher);
		if (seats_are_crowded(usher->crew))
			release(usher);
	}
	/* A process may seem unmanaged while it execs, and its child may not be known yet. */
	usher->unmanaged_rounds = any ? 0 : usher->unmanaged_rounds + 1;
	usher->engines_due_ms = now_ms() + (any ? ENGINES_MS : CENSUS_MS);
}

/* A caller says nothing, and is told nothing. It can only make us ask the engines sooner. */
static int await_caller(struct usher *usher, int ms)
{
	struct pollfd *waits = allocate(usher->jobs.count, sizeof(*waits));
	int caller = -1;

	for (int i = 0; i < usher->jobs.count; i++)
		waits[i] = (struct pollfd){
			discard_has_room() ? usher->jobs.list[i].listener : -1, POLLIN, 0
		};
	poll(waits, usher->jobs.count, ms);
	for (int i = 0; i < usher->jobs.count && caller < 0; i++)
		if (waits[i].revents)
			caller = accept4(waits[i].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	free(waits);
	return caller;
}

/* Returns false when no process is managed any more. */
bool usher_step(struct usher *usher)
{
	bool brisk = usher->watch.is_open || crew_is_moved(usher->crew);
	int caller = await_caller(usher, brisk ? BRISK_MS : CENSUS_MS);

	/* A row of callers must not keep us busy. */
	if (caller >= 0)
		sleep_until_ms(now_ms() + BRISK_MS);
	follow_births(usher);
	watch_drain(&usher->watch);
	if (now_ms() >= usher->census_due_ms)
		take_census(usher);
	if (caller >= 0 || now_ms() >= usher->engines_due_ms)
		ask_engines(usher);
	if (caller >= 0)
		discard_socket(caller);
	if (now_ms() >= usher->window_due_ms)
		step_window(usher);
	return usher->unmanaged_rounds < UNMANAGED_ROUNDS && !jobs_have_ended(&usher->jobs);
}

void usher_end(struct usher *usher)
{
	follow_births(usher);
	if (!crew_is_moved(usher->crew))
		return;
	crew_restore(usher->crew);
	await_births(usher);
	crew_restore(usher->crew);
}
