// SPDX-License-Identifier: GPL-2.0
/* Fixed amounts of work from which placement has nothing to gain, beside busy threads. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "busy.h"
#include "lib/process.h"
#include "scenario.h"
#include "stamp.h"

#define READ_WRITE		(PROT_READ | PROT_WRITE)
#define RECORD_BYTES		(16 * KIB)
#define DISTURB_SECONDS		2
#define MARK_DELAY_MS		50
#define READS_IN_A_STEP		256

/* What the workers of a scenario share. */
static char *common;

static size_t share_bytes(void)
{
	return settings.bytes / nr_nodes / PAGE * PAGE;
}

static char *map_private(size_t bytes)
{
	return (char *)MUST(mmap(NULL, bytes, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void free_lazily(struct worker *worker __maybe_unused)
{
	char *heap = map_anon(share_bytes(), settings.page_size);

	for (long round = 1; round <= settings.rounds; round++) {
		stamp(heap, share_bytes(), round);
		expect_stamp(heap, share_bytes(), round);
		MUST(madvise(heap, share_bytes(), MADV_FREE));
	}
}

static __thread size_t barrier_faults;

static void open_page(int number __maybe_unused, siginfo_t *info, void *context __maybe_unused)
{
	MUST(mprotect((void *)((uintptr_t)info->si_addr & -PAGE), PAGE, READ_WRITE));
	__atomic_fetch_add(&barrier_faults, 1, __ATOMIC_RELAXED);
}

static void write_through_barrier(struct worker *worker __maybe_unused)
{
	struct sigaction action = { .sa_sigaction = open_page, .sa_flags = SA_SIGINFO };
	char *heap = map_anon(share_bytes(), settings.page_size);

	MUST(sigaction(SIGSEGV, &action, NULL));
	stamp(heap, share_bytes(), 0);
	for (long round = 1; round <= settings.rounds; round++) {
		MUST(mprotect(heap, share_bytes(), PROT_READ));
		stamp(heap, share_bytes(), round);
		expect_stamp(heap, share_bytes(), round);
	}
	if (READ_ONCE(barrier_faults) != settings.rounds * share_bytes() / PAGE)
		die("WRONG DATA: the barrier saw %zu writes", barrier_faults);
}

static void toggle_one_page(struct worker *worker)
{
	char *heap;

	if (worker->index)
		return;
	heap = map_anon(settings.bytes, settings.page_size);
	stamp(heap, settings.bytes, 0);
	for (long round = 1; round <= settings.rounds; round++) {
		stamp(heap, PAGE, round);
		MUST(mprotect(heap, PAGE, PROT_READ));
		expect_stamp(heap, PAGE, round);
		MUST(mprotect(heap, PAGE, READ_WRITE));
	}
}

static void read_then_write(struct worker *worker __maybe_unused)
{
	for (long round = 1; round <= settings.rounds; round++) {
		char *segment = map_shared(share_bytes());

		expect_stamp(segment, share_bytes(), 0);
		stamp(segment, share_bytes(), round);
		MUST(munmap(segment, share_bytes()));
	}
}

static void append_or_follow(struct worker *worker)
{
	if (!worker->index)
		common = map_anon(settings.bytes, settings.page_size);
	for (size_t end = 0; end < settings.bytes; end += RECORD_BYTES) {
		if (!worker->index)
			stamp(common + end, RECORD_BYTES, end);
		busy_meet(worker);
		expect_stamp(common + end, RECORD_BYTES, end);
	}
}

static void fork_and_wait(bool exec)
{
	pid_t child = MUST(fork());
	int status;

	if (!child) {
		if (exec)
			MUST(execl("/bin/true", "true", NULL));
		_exit(0);
	}
	status = wait_child(child);
	if (status)
		die("a child ended with status %d", status);
}

static void fork_rounds(struct worker *worker, bool exec, bool rewrite)
{
	char *heap = map_anon(share_bytes(), settings.page_size);

	stamp(heap, share_bytes(), 0);
	for (long round = 1; round <= settings.rounds; round++) {
		busy_meet(worker);
		if (!worker->index)
			fork_and_wait(exec);
		busy_meet(worker);
		if (rewrite)
			stamp(heap, share_bytes(), round);
	}
	expect_stamp(heap, share_bytes(), rewrite ? settings.rounds : 0);
}

static void fork_only(struct worker *worker)
{
	fork_rounds(worker, false, false);
}

static void fork_and_exec(struct worker *worker)
{
	fork_rounds(worker, true, false);
}

static void fork_and_rewrite(struct worker *worker)
{
	fork_rounds(worker, false, true);
}

static void *wait_for_the_rest(void *all_started)
{
	pthread_barrier_wait(all_started);
	return NULL;
}

static void start_threads(struct worker *worker)
{
	pthread_barrier_t all_started;
	pthread_attr_t attributes;
	pthread_t *threads;

	if (worker->index)
		return;
	threads = allocate(settings.rounds, sizeof(*threads));
	pthread_barrier_init(&all_started, NULL, settings.rounds + 1);
	pthread_attr_init(&attributes);
	for (long i = 0; i < settings.rounds; i++) {
		cpu_set_t cpu;
		int error;

		CPU_ZERO(&cpu);
		CPU_SET(cpu_at(i), &cpu);
		pthread_attr_setaffinity_np(&attributes, sizeof(cpu), &cpu);
		error = pthread_create(&threads[i], &attributes, wait_for_the_rest, &all_started);
		if (error)
			die("cannot start thread %ld: %s", i, strerror(error));
	}
	pthread_barrier_wait(&all_started);
	for (long i = 0; i < settings.rounds; i++)
		pthread_join(threads[i], NULL);
}

static void touch_once(struct worker *worker __maybe_unused)
{
	char *heap = map_anon(share_bytes(), settings.page_size);

	stamp(heap, share_bytes(), 1);
	expect_stamp(heap, share_bytes(), 1);
}

static void map_and_discard(struct worker *worker __maybe_unused)
{
	for (long round = 1; round <= settings.rounds; round++) {
		char *buffer = map_private(share_bytes());

		stamp(buffer, share_bytes(), round);
		MUST(madvise(buffer, share_bytes(), MADV_DONTNEED));
		expect_stamp(buffer, PAGE, 0);
		stamp(buffer, share_bytes(), round);
		MUST(munmap(buffer, share_bytes()));
	}
}

/* Little of the block is touched, so that freeing it is most of the work. */
static void free_blocks(struct worker *worker)
{
	for (long round = 1; round <= settings.rounds; round++) {
		if (!worker->index) {
			common = map_private(settings.bytes);
			for (size_t offset = 0; offset < settings.bytes; offset += HUGE_PAGE)
				stamp(common + offset, PAGE, round);
		}
		busy_meet(worker);
		expect_stamp(common, PAGE, round);
		busy_meet(worker);
		if (!worker->index)
			MUST(munmap(common, settings.bytes));
	}
}

/* The table's stamps never change, so its readers need not stop for a write. */
static void rewrite_table(void)
{
	stamp(common, settings.bytes, 1);
}

/* A write drops the copies of the 2 MiB around it. */
static void write_single_words(void)
{
	for (size_t offset = 0; offset < settings.bytes; offset += HUGE_PAGE)
		stamp(common + offset, PAGE, 1);
}

static void fork_with_table(void)
{
	fork_and_wait(false);
}

static void read_table(struct worker *worker)
{
	for (int i = 0; i < READS_IN_A_STEP; i++) {
		size_t page = below(next_random(&worker->random), settings.bytes / PAGE);

		expect_stamp(common + page * PAGE, PAGE, 1);
	}
	cpu_relax();
}

/* The marks enclose whole periods: each disturbance, and all that it leads to. */
static void disturb_readers(void (*disturb)(void))
{
	long learning = (settings.seconds + DISTURB_SECONDS - 1) / DISTURB_SECONDS;
	struct team *readers;
	double start;

	pin_to_node(nodes[0]);
	common = map_anon(settings.bytes, settings.page_size);
	rewrite_table();
	readers = team_start(read_table, NULL);
	start = now();
	for (long period = 0; period < learning + settings.rounds; period++) {
		if (period == learning) {
			mark();
			/* Let the counting begin. */
			nap_ms(MARK_DELAY_MS);
		}
		if (period)
			disturb();
		sleep_until(start + (period + 1) * DISTURB_SECONDS);
	}
	mark();
	nap_ms(MARK_DELAY_MS);
	team_stop(readers);
}

static void copy_rewrite(void)
{
	disturb_readers(rewrite_table);
}

static void copy_word(void)
{
	disturb_readers(write_single_words);
}

static void copy_fork(void)
{
	disturb_readers(fork_with_table);
}

const struct scenario scenarios[] = {
	{ "madv-free", "each thread fills its memory and gives it MADV_FREE",
	  .work = free_lazily },
	{ "write-barrier", "each thread write-protects its memory, and opens pages on SIGSEGV",
	  .work = write_through_barrier },
	{ "toggle", "one thread makes one page read-only and writable again",
	  .work = toggle_one_page },
	{ "shared-rw", "each thread reads new shared memory, then writes it",
	  .work = read_then_write },
	{ "log", "one thread appends records of 16 KiB, and the others read each",
	  .work = append_or_follow },
	{ "fork", "one thread forks children that exit",
	  .work = fork_only },
	{ "fork-exec", "one thread forks children that run /bin/true",
	  .work = fork_and_exec },
	{ "fork-rewrite", "each thread rewrites its memory after every fork",
	  .work = fork_and_rewrite },
	{ "threads", "one thread starts a thread a round, and then joins them all",
	  .work = start_threads },
	{ "fault-in", "each thread touches its memory once",
	  .work = touch_once },
	{ "churn", "each thread maps, fills, discards, refills and unmaps a buffer",
	  .work = map_and_discard },
	{ "free", "one thread maps a block, all touch a little of it, and one unmaps it",
	  .work = free_blocks },
	{ "copy-rewrite", "all read a table, which is rewritten every 2 s",
	  .run = copy_rewrite },
	{ "copy-word", "all read a table, and one word in each 2 MiB is written every 2 s",
	  .run = copy_word },
	{ "copy-fork", "all read a table, and the process forks every 2 s",
	  .run = copy_fork },
	{}
};
