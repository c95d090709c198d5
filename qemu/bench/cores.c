// SPDX-License-Identifier: GPL-2.0
/*
 * One busy thread on each CPU, each with as much memory whatever their number. Prints what the
 * whole machine spent on each phase, for qemu/bench/many-cores.
 */
#include <fcntl.h>
#include <numa.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <linux/numahome.h>

#include "../meter/client.h"
#include "bench.h"
#include "counters.h"
#include "lib/team.h"
#include "output.h"

/* With half of this, a job with one CPU on each node is at the edge of its quota for tables. */
#define PART_BYTES	(8 * MIB)
#define BUFFER_BYTES	(256 * KIB)
#define POLL_S		0.1
#define LIMIT_S		60
#define LONGEST_REST	"/sys/kernel/numahome/scan_period_max_ms"
#define SETTLED_S	6

static int nr_threads;
static bool managed;
static char *array;
static struct json_object *results;

/* Spinning keeps the mm loaded, as in a real job. A pause hands the emulator to the next CPU. */
static void meet(void)
{
	static unsigned int arrivals;
	unsigned int mine = __atomic_fetch_add(&arrivals, 1, __ATOMIC_SEQ_CST);

	while (READ_ONCE(arrivals) / nr_threads == mine / nr_threads)
		cpu_relax();
}

static void measure(struct worker *worker, const char *name, work_fn *work)
{
	struct interrupts interrupts = {};
	struct meter_counts counts = {};
	struct json_object *phase;
	struct locking locking;
	double began = 0;

	meet();
	if (!worker->index) {
		if (exists(LOCK_STAT))
			write_text(LOCK_STAT, "0");
		interrupts = read_interrupts();
		counts = meter_read().counts;
		began = now();
	}
	meet();
	work(worker);
	meet();
	if (worker->index)
		return;
	phase = put_object(results, name);
	put_count(phase, "instructions", meter_counts_since(&counts).kernel);
	put_number(phase, "seconds", now() - began);
	put_count(phase, "interrupts", read_interrupts().between_cpus - interrupts.between_cpus);
	if (!exists(LOCK_STAT))
		return;
	locking = read_locking();
	put_count(phase, "contentions", locking.contentions);
	put_count(phase, "bounces", locking.bounces);
}

static char *part_at(int index)
{
	return array + index % nr_threads * PART_BYTES;
}

/* The next thread is on another node. */
static char *next_part(const struct worker *worker)
{
	return part_at(worker->index + 1);
}

static void touch(char *start, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += PAGE) {
		WRITE_ONCE(start[at], 1);
		cpu_relax();
	}
}

static void touch_first(struct worker *worker)
{
	touch(part_at(worker->index), PART_BYTES);
}

static void sweep(struct worker *worker, double seconds)
{
	double end = now() + seconds;

	while (now() < end)
		touch(next_part(worker), PART_BYTES);
}

/* Asking for every page would cost as much as the move. */
static bool seems_home(const struct worker *worker)
{
	for (size_t end = HUGE_PAGE; end <= PART_BYTES; end += HUGE_PAGE) {
		if (node_of(next_part(worker) + end - PAGE) != worker->node)
			return false;
	}
	return true;
}

static void move(struct worker *worker)
{
	static int arrived;
	double limit = now() + LIMIT_S;

	if (!managed)
		move_to_node(next_part(worker), PART_BYTES, worker->node);
	while (managed && !seems_home(worker)) {
		if (now() > limit)
			die("the pages are not home after %d s", LIMIT_S);
		sweep(worker, POLL_S);
	}
	__atomic_fetch_add(&arrived, 1, __ATOMIC_SEQ_CST);
	while (READ_ONCE(arrived) < nr_threads)
		touch(next_part(worker), PART_BYTES);
}

static bool rests_are_longest(void)
{
	int device = MUST(open(NUMAHOME_DEVICE, O_RDONLY | O_CLOEXEC));
	struct numahome_status status = {};

	MUST(ioctl(device, NUMAHOME_IOC_STATUS, &status));
	close(device);
	return status.period_ms == read_number(LONGEST_REST);
}

static void settle(struct worker *worker)
{
	static bool settled;
	double limit = now() + LIMIT_S;

	while (!READ_ONCE(settled)) {
		sweep(worker, POLL_S);
		if (now() > limit)
			die("the job has not settled after %d s", LIMIT_S);
		if (!worker->index && rests_are_longest())
			WRITE_ONCE(settled, true);
	}
}

static void stay(struct worker *worker)
{
	sweep(worker, SETTLED_S);
}

static void churn(struct worker *worker __maybe_unused)
{
	for (size_t done = 0; done < PART_BYTES; done += BUFFER_BYTES) {
		char *buffer = (char *)MUST(mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
						 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

		touch(buffer, BUFFER_BYTES);
		MUST(munmap(buffer, BUFFER_BYTES));
	}
}

static void run_phases(struct worker *worker)
{
	measure(worker, "first touch", touch_first);
	measure(worker, "move", move);
	if (managed)
		settle(worker);
	if (bytes_on_node(next_part(worker), PART_BYTES, worker->node) < 0.95 * PART_BYTES)
		die("the move has left pages behind");
	measure(worker, "settled", stay);
	measure(worker, "churn", churn);
}

int main(void)
{
	nr_threads = numa_num_task_cpus();
	managed = prctl(PR_GET_NUMAHOME, 0, 0, 0, 0) > 0;
	MUST(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	meter_require();
	array = map_anon(nr_threads * PART_BYTES, SMALL_PAGES);
	results = json_object_new_object();
	put_count(results, "cpus", nr_threads);
	put_count(results, "pages", nr_threads * PART_BYTES / PAGE);
	team_stop(team_launch(run_phases, NULL, nr_threads, PINNED_TO_CPUS));
	print_object(results);
	return 0;
}
