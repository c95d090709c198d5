// SPDX-License-Identifier: GPL-2.0
/*
 * Replicas never show a stale mapping. One node changes a range while a thread
 * on every node keeps reading and writing it. Whenever no change is under way,
 * each access must have exactly the outcome that the last change implies.
 */
#include <sys/uio.h>

#include "lib/harness.h"

#define RANGE_BYTES	(2 * HUGE_PAGE)
#define STRIDE		(33 * PAGE)
#define READ_WRITE	(PROT_READ | PROT_WRITE)

/* The start of every STRIDE of the range. */
struct probe {
	uint64_t mark;				/* written by the changer */
	uint64_t epochs[NUMAHOME_MAX_NODES];	/* each written by one worker */
};

static struct {
	char *start;
	enum pages pages;
	int file;
	uint64_t epoch;		/* odd during a change */
	int access;
	uint64_t mark;
	struct team *team;
} range;

static struct probe *probe_at(size_t offset)
{
	return (struct probe *)(range.start + offset);
}

static void access_probe(struct worker *worker, struct probe *probe)
{
	uint64_t epoch = __atomic_load_n(&range.epoch, __ATOMIC_SEQ_CST);
	uint64_t mark = READ_ONCE(range.mark), found = 0;
	int access = READ_ONCE(range.access), granted = PROT_NONE;

	if (!load_faults(&probe->mark, &found))
		granted |= PROT_READ;
	if (!store_faults(&probe->epochs[worker->index], epoch))
		granted |= PROT_WRITE;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	if (epoch % 2 || epoch != READ_ONCE(range.epoch))
		return;
	if (granted != access)
		die("node %d has access %d to %p, not %d", worker->node, granted, probe, access);
	if (access != PROT_NONE && found != mark)
		die("node %d reads %lu at %p, not %lu", worker->node, found, probe, mark);
}

static void access_range(struct worker *worker)
{
	for (size_t offset = 0; offset < RANGE_BYTES; offset += STRIDE)
		access_probe(worker, probe_at(offset));
}

/* process_vm_readv(2) walks the primary table, so it misses a store to a stale page. */
static void check_stores_arrived(void)
{
	for (size_t offset = 0; offset < RANGE_BYTES; offset += STRIDE) {
		struct probe seen;
		struct iovec to = { &seen, sizeof(seen) };
		struct iovec from = { probe_at(offset), sizeof(seen) };

		MUST(process_vm_readv(getpid(), &to, 1, &from, 1, 0));
		for (int index = 0; index < nr_nodes; index++)
			if (seen.epochs[index] != range.epoch)
				die("node %d's store to %p was lost", nodes[index], from.iov_base);
	}
}

static void begin_change(void)
{
	__atomic_fetch_add(&range.epoch, 1, __ATOMIC_SEQ_CST);
}

static void end_change(int access, uint64_t mark)
{
	WRITE_ONCE(range.access, access);
	WRITE_ONCE(range.mark, mark);
	__atomic_fetch_add(&range.epoch, 1, __ATOMIC_SEQ_CST);
	team_wait_rounds(range.team, 1);
	if (access & PROT_WRITE)
		check_stores_arrived();
}

static uint64_t put_new_mark(char *start)
{
	for (size_t offset = 0; offset < RANGE_BYTES; offset += STRIDE)
		WRITE_ONCE(((struct probe *)(start + offset))->mark, range.epoch);
	return range.epoch;
}

static void change_mark(void)
{
	begin_change();
	end_change(READ_WRITE, put_new_mark(range.start));
}

static void move_mapping(char *from, char *to)
{
	MUST(mremap(from, RANGE_BYTES, RANGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, to));
}

/* Repeats the changes from every node. Each starts and ends with a marked, writable range. */
static void change_from_each_node(void (*change)(void))
{
	range.access = READ_WRITE;
	range.team = team_start(access_range, NULL);
	for (int index = 0; index < nr_nodes; index++) {
		pin_to_node(nodes[index]);
		change_mark();
		change();
	}
	team_stop(range.team);
	if (!ran_on_replicas(0))
		die("the threads did not run on replicas");
}

static void unmap_and_map(void)
{
	/* Made first, since any mapping made later could fall into the gap. */
	char *fresh = map_anon(RANGE_BYTES, range.pages);

	begin_change();
	MUST(munmap(range.start, RANGE_BYTES));
	end_change(PROT_NONE, 0);
	begin_change();
	move_mapping(fresh, range.start);
	end_change(READ_WRITE, 0);
}

static void protect_and_allow(void)
{
	static const int steps[] = { PROT_READ, READ_WRITE, PROT_NONE, PROT_READ, READ_WRITE };

	for (size_t step = 0; step < ARRAY_SIZE(steps); step++) {
		begin_change();
		MUST(mprotect(range.start, RANGE_BYTES, steps[step]));
		end_change(steps[step], range.mark);
	}
}

static void remap_over_away_and_back(void)
{
	char *other = map_anon(RANGE_BYTES, range.pages);
	char *aside = reserve(RANGE_BYTES);
	uint64_t mark;

	begin_change();
	mark = put_new_mark(other);
	move_mapping(other, range.start);
	end_change(READ_WRITE, mark);
	begin_change();
	move_mapping(range.start, aside);
	end_change(PROT_NONE, 0);
	begin_change();
	move_mapping(aside, range.start);
	end_change(READ_WRITE, mark);
}

static void discard(void)
{
	begin_change();
	MUST(madvise(range.start, RANGE_BYTES, MADV_DONTNEED));
	end_change(READ_WRITE, 0);
}

/* In a forked child, whose range.mark and range.epoch are those of the fork. */
static void check_snapshot(struct worker *worker)
{
	for (size_t offset = 0; offset < RANGE_BYTES; offset += STRIDE) {
		struct probe *probe = probe_at(offset);

		if (probe->mark != range.mark || probe->epochs[worker->index] != range.epoch)
			die("the child sees a later store of its parent at %p", probe);
		WRITE_ONCE(probe->epochs[worker->index], 0);
	}
}

static void fork_and_write(void)
{
	pid_t child = fork_child();

	if (!child) {
		raise(SIGSTOP);
		team_run(check_snapshot, NULL);
		_exit(0);
	}
	MUST(waitpid(child, NULL, WUNTRACED));
	change_mark();
	MUST(kill(child, SIGCONT));
	if (wait_child(child))
		die("the child failed");
}

static void migrate(void)
{
	/* The pages between the probes have to be present too. */
	write_pages(range.start, RANGE_BYTES);
	move_to_node(range.start, RANGE_BYTES, current_node());
	change_mark();
}

static void truncate_and_extend(void)
{
	begin_change();
	MUST(ftruncate(range.file, 0));
	end_change(PROT_NONE, 0);
	begin_change();
	MUST(ftruncate(range.file, RANGE_BYTES));
	end_change(READ_WRITE, 0);
}

static void split_and_collapse(void)
{
	split_huge_pages(range.start, RANGE_BYTES);
	change_mark();
	collapse_huge_pages(range.start, RANGE_BYTES);
	change_mark();
}

FIXTURE(anon) {};
FIXTURE_VARIANT(anon) { enum pages pages; };
FIXTURE_VARIANT_ADD(anon, small) { SMALL_PAGES };
FIXTURE_VARIANT_ADD(anon, huge) { HUGE_PAGES };

static void set_up(struct __test_metadata *_metadata, enum pages pages)
{
	NEED_NUMA("replicas");
	if (pages == HUGE_PAGES)
		NEED_HUGE_PAGES();
	opt_in(0);
	range.pages = pages;
	range.start = map_anon(RANGE_BYTES, pages);
}

FIXTURE_SETUP(anon)
{
	set_up(_metadata, variant->pages);
}

FIXTURE_TEARDOWN(anon) {}

TEST_F(anon, munmap)
{
	change_from_each_node(unmap_and_map);
}

TEST_F(anon, mprotect)
{
	change_from_each_node(protect_and_allow);
}

TEST_F(anon, mremap)
{
	change_from_each_node(remap_over_away_and_back);
}

TEST_F(anon, madv_dontneed)
{
	change_from_each_node(discard);
}

TEST_F(anon, copy_on_write)
{
	change_from_each_node(fork_and_write);
}

TEST_F(anon, move_pages)
{
	change_from_each_node(migrate);
}

TEST(huge_page_split_and_collapse)
{
	set_up(_metadata, HUGE_PAGES);
	change_from_each_node(split_and_collapse);
}

TEST(file_truncation)
{
	set_up(_metadata, SMALL_PAGES);
	range.file = MUST(memfd_create("range", 0));
	MUST(ftruncate(range.file, RANGE_BYTES));
	MUST(mmap(range.start, RANGE_BYTES, READ_WRITE, MAP_SHARED | MAP_FIXED, range.file, 0));
	change_from_each_node(truncate_and_extend);
}

TEST_HARNESS_MAIN
