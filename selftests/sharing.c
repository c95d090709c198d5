// SPDX-License-Identifier: GPL-2.0
/* Pages that have several mappings, at the default settings. */
#include "lib/harness.h"
#include "lib/touch.h"

#define BYTES		(32 * MIB)
#define VIEWS		3
#define CONTEST_S	3

static int create_segment(size_t bytes)
{
	int fd = MUST(memfd_create("segment", 0));

	MUST(ftruncate(fd, bytes));
	return fd;
}

static char *map_view(int fd, size_t bytes)
{
	return (char *)MUST(mmap(reserve(bytes), bytes, PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_FIXED, fd, 0));
}

/* As parts_on_first_node(). The file is returned through fd, unless that is NULL. */
static struct parts shared_parts(size_t bytes, int *fd)
{
	struct parts parts = divide_into_parts(bytes);
	int segment = create_segment(parts.bytes);

	parts.start = map_view(segment, parts.bytes);
	pin_to_node(nodes[0]);
	fill(parts.start, parts.bytes, 0);
	if (fd)
		*fd = segment;
	return parts;
}

static void opt_in_apart(void)
{
	opt_in(0);
}

FIXTURE(shared) {};

FIXTURE_SETUP(shared)
{
	NEED_NUMA_AT_DEFAULTS("replicas");
}

FIXTURE_TEARDOWN(shared) {}

/* The caller is rank 0, which has filled the window and so maps all of it. */
static void expect_window_home(struct __test_metadata *_metadata, bool apart)
{
	struct parts window = shared_parts(BYTES, NULL);
	struct rank *ranks[NUMAHOME_MAX_NODES];

	if (!apart)
		opt_in(0);
	for (int index = 1; index < nr_nodes; index++)
		ranks[index] = rank_start(index, apart ? opt_in_apart : NULL, write_own_part,
					  &window);
	if (apart)
		opt_in(0);
	EXPECT_EQ(apart, status_of(0).job_id != status_of(ranks[1]->pid).job_id);
	EXPECT_TRUE(comes_home(&window));
	for (int index = 1; index < nr_nodes; index++)
		rank_stop(ranks[index]);
	EXPECT_TRUE(holds(window.start, window.bytes, 0));
}

TEST_F(shared, a_window_of_forked_ranks_comes_home)
{
	expect_window_home(_metadata, false);
}

TEST_F(shared, a_window_of_ranks_that_opted_in_apart_comes_home)
{
	expect_window_home(_metadata, true);
}

static void write_through_own_view(struct worker *worker)
{
	struct worker viewer = *worker;

	viewer.arg = (struct parts *)worker->arg + worker->index % VIEWS;
	write_own_part(&viewer);
}

TEST_F(shared, a_heap_that_is_mapped_three_times_comes_home)
{
	struct parts views[VIEWS];
	struct team *team;
	int fd;

	views[0] = shared_parts(BYTES, &fd);
	for (int view = 1; view < VIEWS; view++) {
		views[view] = views[0];
		views[view].start = map_view(fd, views->bytes);
		read_pages(views[view].start, views->bytes);
	}
	opt_in(0);
	team = team_start(write_through_own_view, views);
	EXPECT_TRUE(comes_home(views));
	team_stop(team);
	for (int view = 0; view < VIEWS; view++)
		EXPECT_TRUE(holds(views[view].start, views->bytes, 0));
}

static void expect_inherited_pages_home(struct __test_metadata *_metadata, enum pages pages)
{
	struct parts parts = parts_on_first_node(BYTES, pages);
	struct team *team;
	pid_t child;

	opt_in(0);
	child = fork_child();
	if (!child)
		_exit(raise(SIGSTOP) || !holds(parts.start, parts.bytes, 0));
	MUST(waitpid(child, NULL, WUNTRACED));
	team = team_start(read_own_part, &parts);
	EXPECT_TRUE(comes_home(&parts));
	team_stop(team);
	/* They have moved for both, and have not been copied for one. */
	EXPECT_EQ(parts.bytes, smaps_bytes(parts.start, parts.bytes, "Shared_Dirty") +
			       smaps_bytes(parts.start, parts.bytes, "Shared_Clean"));
	MUST(kill(child, SIGCONT));
	EXPECT_EQ(0, wait_child(child));
}

TEST_F(shared, small_pages_shared_since_a_fork_come_home)
{
	expect_inherited_pages_home(_metadata, SMALL_PAGES);
}

TEST_F(shared, huge_pages_shared_since_a_fork_come_home)
{
	NEED_HUGE_PAGES();
	expect_inherited_pages_home(_metadata, HUGE_PAGES);
}

/* How often a page is found on another node than before. */
static size_t count_moves(const struct parts *parts, double seconds)
{
	int *before = nodes_of(parts->start, parts->bytes);
	size_t moves = 0;

	for (double end = now() + seconds; now() < end; nap_ms(100)) {
		int *after = nodes_of(parts->start, parts->bytes);

		for (size_t i = 0; i < parts->bytes / PAGE; i++) {
			if (after[i] < 0)
				after[i] = before[i];
			moves += before[i] >= 0 && after[i] != before[i];
		}
		free(before);
		before = after;
	}
	free(before);
	return moves;
}

/* Every rank keeps tables for all of a table, which must fit in the job's quota. */
static void widen_quota(void)
{
	size_t bytes = nr_nodes * BYTES / 2;

	MUST(madvise(map_filled(bytes, SMALL_PAGES, nodes[0]), bytes, MADV_DONTFORK));
}

/* To each rank alone, it looks as if all the data were its own. */
TEST_F(shared, data_that_two_ranks_keep_using_does_not_bounce)
{
	struct parts data = shared_parts(BYTES / 2, NULL);
	struct rank *ranks[2];
	size_t moves;

	widen_quota();
	opt_in(0);
	for (int index = 0; index < 2; index++)
		ranks[index] = rank_start(index, NULL, read_every_part, &data);
	moves = count_moves(&data, CONTEST_S);
	note("%zu moves of %zu pages", moves, data.bytes / PAGE);
	/* Half are the second rank's share. If the first is held up, all go and half return. */
	EXPECT_LT(moves, 2 * data.bytes / PAGE);
	/* So it is refused half at most, and less if it won some while the first was held up. */
	EXPECT_TRUE(EVENTUALLY(counter_of(ranks[1]->pid, NUMAHOME_SKIPPED_SHARED_BYTES) >=
			       data.bytes / 4));

	rank_stop(ranks[0]);
	EXPECT_TRUE(EVENTUALLY(bytes_on_node(data.start, data.bytes, nodes[1]) >=
			       data.bytes * 95 / 100));
	rank_stop(ranks[1]);
}

static void read_through_own_view(struct worker *worker)
{
	const struct parts *views = worker->arg;

	if (worker->index < 2)
		read_pages(views[worker->index].start, views->bytes);
	else
		nap_ms(100);
}

/* Each view has one user, and one entry maps the whole page. */
TEST_F(shared, a_huge_page_is_contested_by_its_other_view)
{
	struct parts views[2];
	struct team *team;
	int fd;

	NEED_HUGE_PAGES();
	set_for_case("/sys/kernel/mm/transparent_hugepage/shmem_enabled", "always");
	views[0] = shared_parts(BYTES, &fd);
	views[1] = views[0];
	views[1].start = map_view(fd, views->bytes);
	read_pages(views[1].start, views->bytes);
	ASSERT_EQ(views->bytes, smaps_bytes(views[1].start, views->bytes, "ShmemPmdMapped"));
	opt_in(0);
	team = team_start(read_through_own_view, views);
	EXPECT_TRUE(EVENTUALLY(COUNTER(SKIPPED_SHARED_BYTES) >= views->bytes / 4));
	team_stop(team);
}

/* Every region is in use all the time, and each page about ten times a second. */
static void look_up_slowly(struct worker *worker)
{
	const struct parts *table = worker->arg;
	const size_t stride = 32 * PAGE;

	for (size_t at = worker->rounds * PAGE % stride; at < table->bytes; at += stride)
		READ_ONCE(table->start[at]);
	nap_ms(2);
}

static bool is_spread(const struct parts *table)
{
	for (int index = 0; index < nr_nodes; index++) {
		if (bytes_on_node(table->start, table->bytes, nodes[index]) < table->part_bytes / 2)
			return false;
	}
	return true;
}

TEST_F(shared, a_table_that_all_ranks_use_is_spread_over_their_nodes)
{
	struct parts table = shared_parts(BYTES, NULL);
	struct rank *ranks[NUMAHOME_MAX_NODES];
	int watch;

	widen_quota();
	opt_in(0);
	watch = watch_job(0);
	for (int index = 0; index < nr_nodes; index++)
		ranks[index] = rank_start(index, NULL, look_up_slowly, &table);
	EXPECT_TRUE(EVENTUALLY(is_spread(&table)));
	EXPECT_TRUE(EVENTUALLY(job_totals(watch).counters[NUMAHOME_SPREAD_BYTES] >=
			       table.part_bytes / 4));
	for (int index = 0; index < nr_nodes; index++)
		rank_stop(ranks[index]);
	EXPECT_TRUE(holds(table.start, table.bytes, 0));
}

/* A job with private memory, and a segment that a process outside its reach maps too. */
FIXTURE(stranger) {
	struct parts segment;
};

FIXTURE_VARIANT(stranger) { bool is_another_user; };
FIXTURE_VARIANT_ADD(stranger, unmanaged) { false };
FIXTURE_VARIANT_ADD(stranger, another_user) { true };

FIXTURE_SETUP(stranger)
{
	pid_t stranger;

	NEED_NUMA_AT_DEFAULTS("replicas");
	set_tunable("unprivileged", 1);
	self->segment = shared_parts(0, NULL);
	stranger = fork_child();
	if (!stranger) {
		if (variant->is_another_user) {
			become_nobody();
			opt_in(0);
		}
		read_pages(self->segment.start, self->segment.bytes);
		_exit(raise(SIGSTOP));
	}
	MUST(waitpid(stranger, NULL, WUNTRACED));
	ASSERT_EQ(variant->is_another_user, is_managed(stranger));
}

FIXTURE_TEARDOWN(stranger) {}

static struct parts private;
static long private_faults;

static void use_segment_and_private(struct worker *worker)
{
	long faults;

	write_own_part(worker);
	faults = faults_of_thread();
	write_pages(part_of(&private, worker->index), private.part_bytes);
	__atomic_fetch_add(&private_faults, faults_of_thread() - faults, __ATOMIC_RELAXED);
}

TEST_F(stranger, keeps_a_segment_where_it_is)
{
	const struct parts *segment = &self->segment;
	struct team *team;

	private = parts_on_first_node(BYTES, SMALL_PAGES);
	opt_in(0);
	team = team_start(use_segment_and_private, &self->segment);
	EXPECT_TRUE(comes_home(&private));
	EXPECT_TRUE(EVENTUALLY(COUNTER(SKIPPED_SHARED_BYTES) >=
			       (segment->bytes - segment->part_bytes) * 9 / 10));
	wait_passes(0, 2);
	EXPECT_TRUE(all_on_node(segment->start, segment->bytes, nodes[0]));
	team_stop(team);
}

/* The scheduler's care ends only where balancing takes over. */
TEST_F(stranger, leaves_a_thread_its_usual_node_while_balancing_is_off)
{
	struct team *team;

	NEED(exists(SCHED_FILE), "needs CONFIG_SCHED_DEBUG");
	private = parts_at_home(BYTES, SMALL_PAGES);
	opt_in(0);
	team = team_start(use_segment_and_private, &self->segment);
	ASSERT_TRUE(EVENTUALLY(COUNTER(SKIPPED_SHARED_BYTES) > 0));
	team_stop(team);
	for (int i = 0; i < 2; i++) {
		spin_on_node(nodes[i], 2);
		EXPECT_EQ(nodes[i], read_field(SCHED_FILE, "numa_preferred_nid"));
	}
}

TEST_F(stranger, has_only_the_segment_left_to_balancing)
{
	long hints = vm_event("numa_hint_faults");
	struct team *team;

	private = parts_at_home(BYTES, SMALL_PAGES);
	opt_in(0);
	set_balancing(true);
	team = team_start(use_segment_and_private, &self->segment);
	EXPECT_TRUE(comes_home(&self->segment));
	team_stop(team);
	EXPECT_GT(vm_event("numa_hint_faults") - hints, (long)(self->segment.bytes / PAGE / 3));
	EXPECT_LT(COUNTER(MOVED_BYTES), self->segment.part_bytes / 2);
	/* Not 0: the count includes the first use of a page of code or stack. */
	EXPECT_LT(private_faults, 20);
}

TEST_HARNESS_MAIN
