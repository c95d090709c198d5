// SPDX-License-Identifier: GPL-2.0
/*
 * Linux has no compare-and-swap for affinities, and does not say who set one. So a mask that is
 * not the given one is the program's word, and each change is preceded by a look at the mask.
 */
#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fail.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "threads/crew.h"
#include "threads/task.h"

#define NS_PER_MS	1000000ULL
/* A thread that was being created during a change of its creator's mask may have either. */
#define CREATION_NS	(200 * NS_PER_MS)
/* A census finds a thread whose birth was missed within this time. */
#define DISCOVERY_NS	(3000 * NS_PER_MS)
#define LOAD_SECONDS	0.5
#define BUSY_LOAD	0.15
#define IDLE_LOAD	0.05
/* Longer than a burst of page moves. */
#define STRANGER_SECONDS	2

struct crew *crew_create(const struct topology *topology)
{
	struct crew *crew = mmap(NULL, sizeof(*crew), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	__u64 smt = 0;

	need(crew == MAP_FAILED ? NULL : crew);
	file_read_number(system_path("/sys/devices/system/cpu/smt/active"), &smt);
	places_init(&crew->places, topology, smt ? 2 : 1);
	return crew;
}

static struct hand *first_from(struct crew *crew, pid_t tid)
{
	size_t low = 0, high = crew->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (crew->hands[middle].tid < tid)
			low = middle + 1;
		else
			high = middle;
	}
	return &crew->hands[low];
}

struct hand *crew_find(struct crew *crew, pid_t tid)
{
	struct hand *hand = first_from(crew, tid);

	return hand < crew_end(crew) && hand->tid == tid ? hand : NULL;
}

/* It replaces any with its TID. Pointers to the others go stale. */
static void insert(struct crew *crew, const struct hand *new)
{
	struct hand *hand = first_from(crew, new->tid);

	if (!crew_find(crew, new->tid)) {
		if (crew->count == MAX_HANDS)
			return;
		memmove(hand + 1, hand, (crew->hands + crew->count++ - hand) * sizeof(*hand));
	}
	*hand = *new;
}

static void set_own(struct hand *hand, int place)
{
	hand->own = place;
	hand->given = place;
	hand->former = place;
	hand->before_trial = place;
}

static struct hand newborn(struct birth birth, int job)
{
	struct hand hand = {
		.pid = birth.pid, .tid = birth.tid, .job = job, .is_new = true, .birth = birth,
	};

	set_own(&hand, NO_PLACE);
	return hand;
}

/* A thread whose creator is not known, unless it is there already. */
void crew_add(struct crew *crew, pid_t pid, pid_t tid, int job)
{
	struct birth birth = { pid, tid, .time_ns = clock_ns(CLOCK_MONOTONIC) };
	struct hand hand;

	if (crew_find(crew, tid))
		return;
	hand = newborn(birth, job);
	insert(crew, &hand);
}

static void inherit(struct hand *heir, const struct hand *creator)
{
	bool in_change = heir->birth.time_ns < creator->changed_ns + CREATION_NS;

	heir->own = creator->own;
	heir->given = creator->given;
	heir->former = in_change ? creator->former : creator->given;
	heir->before_trial = creator->before_trial;
	heir->changed_ns = creator->changed_ns;
	heir->managed = creator->managed;
	heir->unbound = creator->unbound;
}

/*
 * Offspring inherits its creator's node, and may count its CPUs or even end before we can widen
 * its mask. A team that is started afresh for each step would never leave that node.
 */
static void let_creator_go(struct crew *crew, struct hand *creator)
{
	if (!hand_is_moved(creator) || crew->places.list[creator->own].node != NO_NODE)
		return;
	creator->insists = true;
	creator->before_trial = creator->own;
	crew_give(crew, creator, creator->own);
}

/* In the order of their times. */
void crew_note_birth(struct crew *crew, const struct birth *birth)
{
	struct hand *creator = crew_find(crew, birth->creator), heir;

	if (!creator)
		return;
	heir = newborn(*birth, creator->job);
	inherit(&heir, creator);
	let_creator_go(crew, creator);
	insert(crew, &heir);
}

/* Has its ID gone to a later thread? Before the first look, only the time of its birth can tell. */
static bool is_namesake(const struct hand *hand, const struct task *task)
{
	double started = (double)task->started / sysconf(_SC_CLK_TCK);
	double age = (clock_ns(CLOCK_MONOTONIC) - hand->birth.time_ns) / 1e9;

	if (hand->read_ns)
		return task->started != hand->started;
	return started > clock_ns(CLOCK_BOOTTIME) / 1e9 - age + DISCOVERY_NS / 1e9;
}

/* Returns false, for good, if the thread has gone. @place is its affinity. */
static bool look_at(struct crew *crew, struct hand *hand, struct task *task, int *place)
{
	hand->has_gone |= !task_read(hand->pid, hand->tid, task) || is_namesake(hand, task);
	if (!hand->has_gone)
		*place = places_find(&crew->places, &task->affinity);
	return !hand->has_gone;
}

static bool has_whole_cpuset(const struct crew *crew, const struct hand *hand)
{
	const struct place *own = &crew->places.list[hand->own];
	struct cpus all;

	if (own->node != NO_NODE)
		return false;
	all = task_cpuset_cpus(hand->pid, hand->tid);
	return !memcmp(&all, &own->cpus, sizeof(all));
}

static bool set_place(struct crew *crew, struct hand *hand, int place)
{
	const struct cpus *cpus = &crew->places.list[place].cpus;
	struct cpus asked = *cpus, got = {};

	if (!hand_is_moved(hand))
		hand->unbound = has_whole_cpuset(crew, hand);
	/* Linux remembers what was asked for, and would keep it from CPUs that its cpuset gains. */
	if (place == hand->own && hand->unbound)
		memset(&asked, 0xff, sizeof(asked));
	hand->former = hand->given;
	hand->given = place;
	if (sched_setaffinity(hand->tid, sizeof(asked), asked.set)) {
		hand->given = hand->former;
		hand->insists = true;
		return false;
	}
	hand->changed_ns = clock_ns(CLOCK_MONOTONIC);
	/* A cpuset clips the mask without an error. */
	sched_getaffinity(hand->tid, sizeof(got), got.set);
	return !memcmp(&got, cpus, sizeof(got));
}

static int size_of(const struct crew *crew, int place)
{
	return place == NO_PLACE ? 0 : crew->places.list[place].size;
}

static int *pins_of_creator(struct crew *crew, const struct hand *hand)
{
	struct hand *creator = crew_find(crew, hand->birth.creator);

	return creator ? &creator->pins[hand->pid == hand->tid] : NULL;
}

/* A thread that was there before us is taken for the work of its process's first. */
static void guess_pins(struct crew *crew, const struct hand *hand, int place)
{
	struct hand *first = crew_find(crew, hand->pid);

	if (first && first->own != NO_PLACE && first->own != place)
		first->pins[0] = size_of(crew, place);
}

static void take_word(struct crew *crew, struct hand *hand, int place)
{
	int *pins = pins_of_creator(crew, hand);

	if (pins && hand->own != NO_PLACE)
		*pins = size_of(crew, place);
	else if (hand->own == NO_PLACE)
		guess_pins(crew, hand, place);
	set_own(hand, place);
}

/* Then the kernel has changed the mask, and not the program. */
static bool is_clipped(struct crew *crew, const struct hand *hand, int place)
{
	struct cpus all = task_cpuset_cpus(hand->pid, hand->tid), left;

	CPU_AND_S(sizeof(left), left.set, all.set, crew->places.list[hand->given].cpus.set);
	return places_find(&crew->places, cpus_count(&left) ? &left : &all) == place;
}

/* The thread was found on a @place that it was not given. */
static void note_change(struct crew *crew, struct hand *hand, int place)
{
	if (hand_is_moved(hand) && is_clipped(crew, hand, place)) {
		set_place(crew, hand, hand->own);
		if (hand_is_moved(hand))
			set_own(hand, place);
		return;
	}
	if (hand_is_moved(hand)) {
		hand->insists = true;
		crew->overruled++;
	}
	take_word(crew, hand, place);
}

/* Returns whether the thread is now on @place. It is left alone if its mask has changed. */
bool crew_give(struct crew *crew, struct hand *hand, int place)
{
	struct task task;
	int found;

	if (hand->is_new || !look_at(crew, hand, &task, &found))
		return false;
	if (found != hand->given)
		note_change(crew, hand, found);
	else if (found != place)
		return set_place(crew, hand, place);
	return found == place;
}

void crew_restore(struct crew *crew)
{
	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++) {
		if (hand_is_moved(hand))
			crew_give(crew, hand, hand->own);
		hand->seated = false;
	}
}

bool crew_is_moved(struct crew *crew)
{
	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++)
		if (hand_is_moved(hand) || (hand->is_new && hand->former != hand->own))
			return true;
	return false;
}

static bool may_have_bequeathed(const struct hand *hand, const struct hand *heir, int place)
{
	return place != hand->own &&
	       (place == hand->given ||
		(place == hand->former && heir->birth.time_ns < hand->changed_ns + DISCOVERY_NS));
}

/* The record of its birth was lost. */
static void guess_creator(struct crew *crew, struct hand *heir, int place, pid_t parent)
{
	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++) {
		if (hand->pid != (heir->pid == heir->tid ? parent : heir->pid) ||
		    !may_have_bequeathed(hand, heir, place))
			continue;
		inherit(heir, hand);
		heir->former = place;
		heir->birth.creator = hand->tid;
		return;
	}
}

/* The mask may be the one that its creator was given. */
static void take_inheritance(struct crew *crew, struct hand *heir, int place)
{
	const struct place *own = &crew->places.list[heir->own];
	int *pins = pins_of_creator(crew, heir);

	if (pins && *pins == size_of(crew, place)) {
		set_own(heir, place);
		return;
	}
	/* A pinned thread's offspring stays beside it. */
	if (place == heir->given && own->node != NO_NODE)
		return;
	heir->given = place;
	set_place(crew, heir, heir->own);
	heir->before_trial = heir->given;
}

/* With @doubtful, also those whose mask may have been inherited from a moved thread. */
static void examine(struct crew *crew, struct hand *hand, bool doubtful)
{
	struct task task;
	bool inherited;
	int place;

	if (!look_at(crew, hand, &task, &place))
		return;
	if (hand->own == NO_PLACE)
		guess_creator(crew, hand, place, task.parent);
	inherited = place == hand->given ||
		    (place == hand->former &&
		     (place != hand->own || hand->birth.time_ns <= hand->changed_ns));
	if (inherited && place != hand->own && !doubtful)
		return;
	hand->is_new = false;
	hand->started = task.started;
	hand->ticks = task.ticks;
	hand->cpu = task.cpu;
	hand->read_ns = clock_ns(CLOCK_MONOTONIC);
	if (!inherited)
		take_word(crew, hand, place);
	else if (place == hand->own)
		set_own(hand, place);
	else
		take_inheritance(crew, hand, place);
}

static void drop_gone(struct crew *crew)
{
	size_t count = 0;

	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++)
		if (!hand->has_gone)
			crew->hands[count++] = *hand;
	crew->count = count;
}

/* Those with masks of their own go first, since they show that their creator pins its threads. */
void crew_examine_new(struct crew *crew)
{
	__u64 now = clock_ns(CLOCK_MONOTONIC);

	for (int doubtful = 0; doubtful <= 1; doubtful++)
		for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++)
			if (hand->is_new && hand->birth.time_ns + NEWBORN_MS * NS_PER_MS <= now)
				examine(crew, hand, doubtful);
}

static void update_load(struct hand *hand, const struct task *task)
{
	__u64 now = clock_ns(CLOCK_MONOTONIC);
	__u64 waited_ns = hand_is_moved(hand) ? task_waited_ns(hand->pid, hand->tid) : 0;
	double seconds = (now - hand->read_ns) / 1e9, weight = 1 - exp(-seconds / LOAD_SECONDS);
	double ran = (task->ticks - hand->ticks) / (double)sysconf(_SC_CLK_TCK);

	hand->load += weight * (ran / seconds - hand->load);
	hand->busy = hand->load >= (hand->busy ? IDLE_LOAD : BUSY_LOAD);
	hand->waiting = waited_ns && hand->waited_ns ?
			(waited_ns - hand->waited_ns) / 1e9 / seconds : 0;
	hand->waited_ns = waited_ns;
	hand->ticks = task->ticks;
	hand->cpu = task->cpu;
	hand->real_time = task->real_time;
	hand->read_ns = now;
}

static void add_threads_of(struct crew *crew, pid_t pid, int job)
{
	DIR *directory = opendir(process_path(pid, "task").text);
	struct dirent *entry;

	while (directory && (entry = readdir(directory)))
		if (atoi(entry->d_name))
			crew_add(crew, pid, atoi(entry->d_name), job);
	if (directory)
		closedir(directory);
}

/* Brings every thread up to date, and finds those whose birth was missed. */
void crew_take_census(struct crew *crew)
{
	struct { pid_t pid; int job; } *processes = allocate(crew->count, sizeof(*processes));
	size_t count = 0;

	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++) {
		struct task task;
		int place;

		if (hand->is_new || !look_at(crew, hand, &task, &place))
			continue;
		if (place != hand->given)
			note_change(crew, hand, place);
		update_load(hand, &task);
		if (count && processes[count - 1].pid == hand->pid)
			continue;
		processes[count].pid = hand->pid;
		processes[count++].job = hand->job;
	}
	drop_gone(crew);
	while (count--)
		add_threads_of(crew, processes[count].pid, processes[count].job);
	free(processes);
}

/* After a census. A thread counts on its latest CPU, so only sums over several are sound. */
void crew_note_strangers(struct crew *crew, const double *idle_shares, double seconds)
{
	double weight = 1 - exp(-seconds / STRANGER_SECONDS);

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		crew->strangers[cpu] += weight * (1 - idle_shares[cpu] - crew->strangers[cpu]);
	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++)
		if (hand->cpu < MAX_CPUS)
			crew->strangers[hand->cpu] -= weight * hand->load;
}

void crew_read_cpusets(struct crew *crew)
{
	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++)
		if (hand->busy || hand->seated)
			hand->cpuset = task_cpuset_hash(hand->pid, hand->tid);
}

/* For another process, once the one that kept the crew has died at any point. */
void crew_abandon(struct crew *crew)
{
	if (!crew_is_moved(crew))
		return;
	crew_take_census(crew);
	sleep_until_ms(now_ms() + NEWBORN_MS + 1);
	crew_examine_new(crew);
	crew_restore(crew);
}
