// SPDX-License-Identifier: GPL-2.0
/* Being watched costs a job no faults, no invalidations and no waiting. */
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "../lib/trace.h"
#include "lib/safety.h"

FIXTURE(intrusion) {};

FIXTURE_SETUP(intrusion)
{
	NEED_SCANNER();
}

FIXTURE_TEARDOWN(intrusion) {}

static long kthread_ticks(void)
{
	pid_t kthreads[NUMAHOME_MAX_NODES];
	long sum = 0, ticks;

	find_kthreads(kthreads);
	for (int node = 0; node < NUMAHOME_MAX_NODES; node++)
		if (kthreads[node] &&
		    sscanf(read_text(text("/proc/%d/stat", kthreads[node])),
			   "%*d %*s %*c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %*u %ld",
			   &ticks) == 1)
			sum += ticks;
	return sum;
}

static __thread int own_traps;
static long traps;

/* Only the traps of the sweep itself count, not those of the test's bookkeeping. */
static void sweep_and_count_traps(struct worker *worker)
{
	long before;

	if (!own_traps)
		own_traps = count_traps();
	before = count_so_far(own_traps);
	write_own_part(worker);
	__atomic_fetch_add(&traps, count_so_far(own_traps) - before, __ATOMIC_RELAXED);
}

TEST_F(intrusion, kthreads_scan_and_a_settled_job_takes_no_faults)
{
	struct parts parts = parts_at_home(16 * MIB, SMALL_PAGES);
	long ticks = kthread_ticks();
	struct team *team;

	NEED(can_count_traps(), "needs tracefs");
	opt_in(0);
	team = team_start(sweep_and_count_traps, &parts);
	wait_passes(0, QUIET_PASSES);
	ASSERT_TRUE(EVENTUALLY(status_of(0).state == NUMAHOME_STATE_SETTLED));
	/* The first misses, which show that the counting works. */
	EXPECT_GT(READ_ONCE(traps), 0);
	WRITE_ONCE(traps, 0);
	wait_passes(0, 2 * QUIET_PASSES);
	EXPECT_EQ(0, READ_ONCE(traps));
	EXPECT_TRUE(EVENTUALLY(kthread_ticks() > ticks));
	team_stop(team);
	EXPECT_TRUE(ran_on_replicas(0));
}

static void add_probe(const char *name, const char *function)
{
	add_kprobe(name, function);
	set_for_case(text(TRACEFS "events/" PROBE_GROUP "/%s/enable", name), "1");
}

/* These functions run only for a process that has a secondary MMU, whichever task calls them. */
static long invalidations(void)
{
	return read_field(TRACEFS "kprobe_profile", "range_start") +
	       read_field(TRACEFS "kprobe_profile", "range_end");
}

static void expect_no_invalidations(struct __test_metadata *_metadata, struct job wanted)
{
	struct job *job;
	long before;

	NEED(exists(KPROBE_EVENTS), "needs kprobe events");
	add_probe("range_start", "__mmu_notifier_invalidate_range_start");
	add_probe("range_end", "__mmu_notifier_invalidate_range_end");
	job = job_start(wanted);
	wait_passes(job->pid, QUIET_PASSES);
	before = invalidations();
	wait_passes(job->pid, 2 * QUIET_PASSES);
	EXPECT_EQ(before, invalidations());
	EXPECT_TRUE(ran_on_replicas(job->pid));

	/* This write-protects the job's pages, which shows that the probes work. */
	write_text(text("/proc/%d/clear_refs", job->pid), "4");
	EXPECT_GT(invalidations(), before);
	job_finish(job);
}

TEST_F(intrusion, observing_invalidates_no_secondary_mmu)
{
	expect_no_invalidations(_metadata, (struct job) { .flags = NUMAHOME_OBSERVE });
}

TEST_F(intrusion, observing_shared_huge_pages_invalidates_no_secondary_mmu)
{
	NEED_HUGE_PAGES();
	expect_no_invalidations(_metadata, (struct job) {
		.flags = NUMAHOME_OBSERVE, .pages = HUGE_PAGES, .work = read_all_parts,
	});
}

TEST_F(intrusion, managing_a_placed_job_invalidates_no_secondary_mmu)
{
	expect_no_invalidations(_metadata, (struct job) { .at_home = true });
}

static void freeze(const char *directory, const char *frozen)
{
	int fd = MUST(open(directory, O_RDONLY));

	ioctl(fd, *frozen ? FIFREEZE : FITHAW, 0);
	close(fd);
}

static char *file_page;

/*
 * A write to a frozen file system sleeps in its fault, with the mapping locked.
 * An mprotect() of that mapping then waits with the mmap lock held or claimed.
 */
static void block_when_shifted(struct worker *worker)
{
	struct parts *parts = worker->arg;
	int shift = READ_ONCE(parts->shift);

	if (worker->index == 0 && shift >= 1)
		write_pages(file_page, PAGE);
	if (worker->index == 1 && shift >= 2)
		MUST(mprotect(file_page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
	write_own_part(worker);
}

static bool is_blocked(struct job *job, int index)
{
	unsigned long rounds = READ_ONCE(job->rounds[index]);

	return !WAIT_FOR(READ_ONCE(job->rounds[index]) != rounds, 1);
}

/* Returns the directory to thaw. */
static const char *start_stuck_job(struct job **stuck)
{
	const char *directory = mount_disk();
	int fd = MUST(open(directory, O_TMPFILE | O_RDWR, 0600));

	MUST(ftruncate(fd, PAGE));
	file_page = (char *)MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
	*stuck = job_start((struct job) { .work = block_when_shifted });
	undo_later(freeze, directory, "");
	freeze(directory, "yes");
	for (int index = 0; index < 2; index++) {
		job_shift(*stuck);
		if (!EVENTUALLY(is_blocked(*stuck, index)))
			die("the job does not get stuck");
	}
	return directory;
}

TEST_F(intrusion, a_held_mmap_lock_stops_neither_statistics_nor_other_jobs)
{
	struct job *stuck, *others[2];
	const char *directory;
	pid_t reader;

	NEED_DISK();
	directory = start_stuck_job(&stuck);

	/* Reading smaps needs the lock, which shows that it is held. */
	reader = fork_child();
	if (!reader)
		_exit(!read_text(text("/proc/%d/smaps_rollup", stuck->pid)));
	EXPECT_GT(table_bytes_of(stuck->pid), 0);
	EXPECT_GT(global_stat("fills"), 0);
	/* More than one, so that some job is served by the stuck job's kthread. */
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		others[i] = job_start((struct job) {});
		EXPECT_TRUE(job_comes_home(others[i]));
		job_finish(others[i]);
	}
	EXPECT_EQ(0, waitpid(reader, NULL, WNOHANG));

	freeze(directory, "");
	EXPECT_EQ(0, wait_child(reader));
	EXPECT_TRUE(job_comes_home(stuck));
	job_finish(stuck);
}

TEST_F(intrusion, a_held_mmap_lock_keeps_no_other_job_from_being_switched_off)
{
	struct job *stuck, *other;
	const char *directory;
	pid_t admin;

	NEED_DISK();
	directory = start_stuck_job(&stuck);
	other = job_start((struct job) {});
	set_tunable("run", 1);
	admin = fork_child();
	if (!admin)
		_exit(try_write(SYSFS "run", "2"));
	EXPECT_TRUE(EVENTUALLY(!is_managed(other->pid)));

	freeze(directory, "");
	EXPECT_EQ(0, wait_child(admin));
	EXPECT_FALSE(is_managed(stuck->pid));
	job_finish(other);
	job_finish(stuck);
}

TEST_HARNESS_MAIN
