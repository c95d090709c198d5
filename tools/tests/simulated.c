// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: simulated [PATTERN]
 *
 * The sampling engine from touches to orders, on made-up jobs. This file stands in for
 * sampling/memory.c and for the kernel, and keeps the true home of each 256 KiB.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/defaults.h"
#include "fail.h"
#include "sampling/study.h"
#include "sys/file.h"
#include "tests/unit/groups.h"

#define CELL_PAGES	64
#define FIRST_PAGE	0x7e0012200ULL
#define GIB		(KIB * MIB)
#define WINDOW_MS	250
#define THREAD_TOUCHES	83	/* in a window */
#define TOUCH_LIMIT	(256 * KIB)

static struct {
	int nodes, threads, thread_touches;
	int *seats;		/* each thread's node, if they are bound */
	__u64 cells, moved_cells, now_ms;
	__s8 *homes;
	struct terms terms;
	struct study study;
	__u64 counters[NUMAHOME_NR_COUNTERS];
	int page_bytes;
	bool has_huge_pages;	/* and no others */
} job;

int getpagesize(void)
{
	return job.page_bytes;
}

/* The cell that a thread on @node touches next. */
typedef __u64 (*pattern_fn)(int node);

void memory_open(struct memory *memory, pid_t tid)
{
	*memory = (struct memory){ .tid = tid, .allowed_nodes = job.terms.topology.nodes };
}

void memory_close(struct memory *)
{
}

void memory_forget(struct memory *)
{
}

int memory_node_of_thread(const struct topology *, pid_t tid)
{
	return job.seats ? job.seats[tid - 1] : NOWHERE;
}

bool memory_is_huge(struct memory *, __u64, bool)
{
	return job.has_huge_pages;
}

void memory_locate(const struct memory *, size_t count, const __u64 *pages, int *homes)
{
	while (count--) {
		__u64 cell = (pages[count] - FIRST_PAGE) / CELL_PAGES;

		homes[count] = cell < job.cells ? job.homes[cell] : NOWHERE;
	}
}

static __u64 below(__u64 limit)
{
	return random() % limit;
}

/* All of its memory starts on node 0. */
static void start(int nodes, int threads, __u64 bytes)
{
	struct topology *topology = &job.terms.topology;

	memset(&job, 0, sizeof(job));
	srandom(1);
	job.page_bytes = NOMINAL_PAGE;
	job.nodes = nodes;
	job.threads = threads;
	job.thread_touches = THREAD_TOUCHES;
	job.cells = bytes / NOMINAL_PAGE / CELL_PAGES;
	job.homes = allocate(job.cells, 1);
	job.study.resident_pages = bytes / NOMINAL_PAGE;
	topology->nodes = node_bit(nodes) - 1;
	topology->cpu_nodes = topology->nodes;
	job.terms.sources = topology->nodes;
	for (int i = 0; i < nodes * nodes; i++)
		topology->distance[i / nodes][i % nodes] = i / nodes == i % nodes ? 10 : 20;
	job.terms.rules = (struct nh_rules){
		.hot_windows = NH_DEFAULT_HOT_WINDOWS,
		.owner_lead_percent = NH_DEFAULT_OWNER_LEAD_PERCENT,
		.window_min_ms = NH_USUAL_WINDOW_MS,
		.window_max_ms = NH_USUAL_WINDOW_MS,
		.period_max_ms = NH_DEFAULT_SCAN_PERIOD_MAX_MS,
	};
}

static int finish(void **)
{
	study_free(&job.study);
	free(job.homes);
	return 0;
}

/* Huge pages are aligned, so the first and the last reach beyond the array. */
static void move_cell(__u64 cell, int node)
{
	__u64 size = job.has_huge_pages ? huge_page() / NOMINAL_PAGE / CELL_PAGES : 1;
	__u64 first = cell - (FIRST_PAGE / CELL_PAGES + cell) % size;

	if (job.homes[cell] == node)
		return;
	for (cell = first; cell != first + size; cell++) {
		if (cell >= job.cells)
			continue;
		job.moved_cells++;
		job.homes[cell] = node;
	}
}

/* A cell goes where its first page is sent. */
static void carry_out(struct move *move)
{
	for (__u64 page = 0; page < (__u64)NH_REGION_PAGES << move->shift; page += CELL_PAGES) {
		__u64 cell = (move->first_page + page - FIRST_PAGE) / CELL_PAGES;

		if (cell < job.cells && nh_pages_has(&move->action.pages, page >> move->shift))
			move_cell(cell, move->action.node);
	}
	for (int unit = 0; unit < NH_REGION_PAGES; unit++)
		move->results[unit] = nh_pages_has(&move->action.pages, unit);
}

static void end_window(void)
{
	struct move *moves;
	size_t count;

	job.now_ms += WINDOW_MS;
	if (!study_begin_pass(&job.study, &job.terms, TOUCH_LIMIT,
			      job.moved_cells * CELL_PAGES * NOMINAL_PAGE, job.now_ms))
		return;
	while ((count = placer_take_moves(&job.study.placer, 128 * MIB / NOMINAL_PAGE, &moves))) {
		for (size_t i = 0; i < count; i++)
			carry_out(&moves[i]);
		placer_note_moves(&job.study.placer, moves, count, job.counters, job.now_ms);
		free(moves);
	}
	study_end_pass(&job.study, job.now_ms);
}

static void touch(int thread, __u64 cell)
{
	touches_add(&job.study.fresh, (struct touch){
		.page = FIRST_PAGE + cell * CELL_PAGES + below(CELL_PAGES),
		.tid = thread + 1,
		.node = job.seats ? job.seats[thread] : thread % job.nodes,
	});
}

static void run(pattern_fn pattern, int windows)
{
	while (windows--) {
		for (int i = 0; i < job.threads * job.thread_touches; i++)
			touch(i % job.threads, pattern(i % job.threads % job.nodes));
		end_window();
	}
}

static __u64 own_part(int node)
{
	return node * (job.cells / job.nodes) + below(job.cells / job.nodes);
}

static __u64 next_part(int node)
{
	return own_part((node + 1) % job.nodes);
}

static __u64 skewed_part(int node)
{
	return below(10) ? own_part(node) : below(job.cells);
}

static __u64 every_nth(int node)
{
	return below(job.cells / job.nodes) * job.nodes + node;
}

static __u64 anywhere(int)
{
	return below(job.cells);
}

/* Nodes 0 and 1 share one half, and 2 and 3 the other. */
static __u64 in_pairs(int node)
{
	return own_part(node / 2 * 2 + below(2));
}

static __u64 start_of_part(int node)
{
	return node * (job.cells / job.nodes) + below(job.cells / job.nodes / 8);
}

/* Of the touches that @pattern makes, in percent. */
static int local_share(pattern_fn pattern)
{
	int local = 0;

	for (int i = 0; i < 10000; i++)
		local += job.homes[pattern(i % job.nodes)] == i % job.nodes;
	return local / 100;
}

static int moves_in_percent(void)
{
	return 100 * job.moved_cells / job.cells;
}

static void parts_come_home_despite_visitors(void **)
{
	start(4, 4, 256 * MIB);
	run(skewed_part, 12);
	assert_in_range(local_share(own_part), 97, 100);
	run(skewed_part, 200);
	assert_in_range(moves_in_percent(), 73, 80);
	assert_false(study_is_working(&job.study));
}

static void a_new_phase_overrules_a_long_past(void **)
{
	start(4, 4, 256 * MIB);
	run(own_part, 64);
	run(next_part, 5);
	assert_in_range(local_share(next_part), 95, 100);
}

/* Each thread sweeps the part @shift places on, and is sampled for half of the time. */
static void sweep(int shift, int touches_per_sweep, int windows)
{
	static __u64 time;
	__u64 part = job.cells / job.nodes;

	while (windows--) {
		for (int i = 0; i < job.thread_touches; i++, time++) {
			for (int thread = 0; thread < job.threads; thread++)
				touch(thread, (thread + shift) % job.nodes * part +
					      time * part / touches_per_sweep % part);
		}
		time += job.thread_touches + below(job.thread_touches);
		end_window();
		job.now_ms += WINDOW_MS;
	}
}

static void the_old_owners_of_a_slow_sweep_are_soon_forgotten(void **)
{
	int sum = 0, count = 0;

	for (int touches = 70; touches < 150; touches += 5, count++) {
		start(4, 4, 256 * MIB);
		job.thread_touches = 40;
		sweep(0, touches, 24);
		sweep(1, touches, 20);
		sum += local_share(next_part);
		finish(NULL);
	}
	assert_in_range(sum / count, 93, 100);
}

static void threads_that_seldom_run_show_a_new_phase_too(void **)
{
	start(4, 4, 256 * MIB);
	job.thread_touches = 10;
	run(own_part, 64);
	run(next_part, 20);
	assert_in_range(local_share(next_part), 95, 100);
}

static void a_table_that_was_filled_is_soon_called_read_only(void **)
{
	struct numahome_locality locality = {};

	start(4, 4, 64 * MIB);
	job.terms.rules.observe_only = true;
	for (int i = 0; i < job.thread_touches / 2; i++) {
		touch(0, anywhere(0));
		job.study.fresh.list[i].written = true;
	}
	run(anywhere, 5);
	figures_add_to_locality(&job.study.figures, &locality);
	assert_in_range(100 * locality.remote_accesses[NUMAHOME_CAUSE_SHARED_READ] /
			locality.accesses, 67, 80);
}

static void owners_that_alternate_are_told_apart(void **)
{
	start(4, 4, 256 * MIB);
	run(every_nth, 48);
	assert_in_range(local_share(every_nth), 95, 100);
	assert_in_range(moves_in_percent(), 70, 100);
}

static void shared_memory_is_spread_once(void **)
{
	__u64 moved;

	start(4, 4, 256 * MIB);
	run(anywhere, 40);
	moved = job.moved_cells;
	assert_in_range(moves_in_percent(), 60, 80);
	run(anywhere, 400);
	assert_in_range(job.moved_cells - moved, 0, job.cells / 50);
}

static void memory_goes_only_to_its_sharers(void **)
{
	start(4, 4, 256 * MIB);
	run(in_pairs, 200);
	assert_in_range(local_share(in_pairs), 47, 53);
	assert_in_range(moves_in_percent(), 60, 85);
}

static void run_pairs(int windows)
{
	while (windows--) {
		for (int i = 0; i < job.threads * job.thread_touches; i++)
			touch(i % job.threads, own_part(i % job.threads / 2));
		end_window();
	}
}

static void pages_follow_sharers_that_are_brought_together(void **)
{
	int apart[] = { 0, 1, 2, 3, 0, 1, 2, 3 }, together[] = { 0, 0, 1, 1, 2, 2, 3, 3 };

	start(4, 8, 64 * MIB);
	job.thread_touches = 20;
	job.seats = apart;
	run_pairs(16);
	job.seats = together;
	run_pairs(4);
	assert_in_range(local_share(own_part), 95, 100);
}

static void cold_neighbours_stay(void **)
{
	start(4, 4, 4 * GIB);
	run(start_of_part, 40);
	assert_in_range(local_share(start_of_part), 97, 100);
	assert_in_range(moves_in_percent(), 9, 11);
}

static void one_slow_serial_sweep_moves_next_to_nothing(void **)
{
	const int touches = 80 * THREAD_TOUCHES;

	start(4, 4, 4 * GIB);
	run(own_part, 40);
	job.moved_cells = 0;
	for (int i = 0; i < touches; i++) {
		touch(0, i * job.cells / touches);
		if ((i + 1) % THREAD_TOUCHES == 0)
			end_window();
	}
	assert_in_range(moves_in_percent(), 0, 5);
}

static void pages_of_64_kib_come_home(void **)
{
	start(4, 4, 256 * MIB);
	job.page_bytes = 64 * KIB;
	run(every_nth, 48);
	assert_in_range(local_share(every_nth), 95, 100);
	assert_in_range(moves_in_percent(), 70, 100);
}

/* Those at the borders have two owners, and we may not split them. */
static void huge_pages_of_512_mib_come_home_and_stay(void **)
{
	start(4, 4, 8 * GIB);
	job.page_bytes = 64 * KIB;
	job.has_huge_pages = true;
	run(own_part, 100);
	assert_in_range(local_share(own_part), 85, 100);
	assert_in_range(moves_in_percent(), 65, 85);
}

static void a_shared_table_on_such_pages_is_spread_once(void **)
{
	start(4, 4, 8 * GIB);
	job.page_bytes = 64 * KIB;
	job.has_huge_pages = true;
	run(anywhere, 100);
	assert_in_range(moves_in_percent(), 55, 85);
}

/* getrusage(2) would include the peak of whoever started us. */
static void assert_small(void)
{
	__u64 kib = file_field_number(process_path(0, "status"), "VmHWM:", 10);

	printf("peak resident memory: %.1f MiB\n", kib / 1024.0);
	assert_in_range(kib, 1, 50 * KIB);
}

static void a_terabyte_comes_home_in_50_mib(void **)
{
	start(8, 256, 1024 * GIB);
	run(skewed_part, 12);
	assert_in_range(local_share(own_part), 99, 100);
	assert_in_range(moves_in_percent(), 86, 90);
	assert_small();
}

static void a_shared_terabyte_is_judged_in_50_mib(void **)
{
	start(8, 256, 1024 * GIB);
	run(anywhere, 12);
	assert_in_range(moves_in_percent(), 70, 90);
	assert_small();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(parts_come_home_despite_visitors, finish),
		cmocka_unit_test_teardown(a_new_phase_overrules_a_long_past, finish),
		cmocka_unit_test(the_old_owners_of_a_slow_sweep_are_soon_forgotten),
		cmocka_unit_test_teardown(threads_that_seldom_run_show_a_new_phase_too, finish),
		cmocka_unit_test_teardown(a_table_that_was_filled_is_soon_called_read_only, finish),
		cmocka_unit_test_teardown(owners_that_alternate_are_told_apart, finish),
		cmocka_unit_test_teardown(shared_memory_is_spread_once, finish),
		cmocka_unit_test_teardown(memory_goes_only_to_its_sharers, finish),
		cmocka_unit_test_teardown(pages_follow_sharers_that_are_brought_together, finish),
		cmocka_unit_test_teardown(cold_neighbours_stay, finish),
		cmocka_unit_test_teardown(one_slow_serial_sweep_moves_next_to_nothing, finish),
		cmocka_unit_test_teardown(pages_of_64_kib_come_home, finish),
		cmocka_unit_test_teardown(huge_pages_of_512_mib_come_home_and_stay, finish),
		cmocka_unit_test_teardown(a_shared_table_on_such_pages_is_spread_once, finish),
		cmocka_unit_test_teardown(a_terabyte_comes_home_in_50_mib, finish),
		cmocka_unit_test_teardown(a_shared_terabyte_is_judged_in_50_mib, finish),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return !!cmocka_run_group_tests(tests, NULL, NULL);
}
