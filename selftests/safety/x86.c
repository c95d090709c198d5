// SPDX-License-Identifier: GPL-2.0
/* Users of the page tables that bypass the usual paths: the LDT and kprobes. */
#include <asm/ldt.h>
#include <sys/syscall.h>

#include "../lib/trace.h"
#include "lib/safety.h"

FIXTURE(x86) {};

FIXTURE_SETUP(x86)
{
	NEED_SCANNER();
}

FIXTURE_TEARDOWN(x86) {}

#define LDT_SELECTOR	7	/* entry 0, in the LDT, for ring 3 */
#define LDT_LIMIT	0x1234
#define NEED_LDT()	NEED(!syscall(SYS_modify_ldt, 0, NULL, 0), "needs modify_ldt")

static int try_create_ldt(void)
{
	struct user_desc entry = { .limit = LDT_LIMIT, .seg_32bit = 1 };
	int result = syscall(SYS_modify_ldt, 0x11, &entry, sizeof(entry));

	/* This system call returns its error as an unsigned 32-bit number. */
	return result == -1 ? errno : -result;
}

/* Makes the CPU read the LDT, which with page table isolation is mapped in each process. */
static void use_ldt(struct worker *worker)
{
	unsigned int limit = 0;

	asm volatile("lsl %1, %0" : "+r"(limit) : "r"(LDT_SELECTOR) : "cc");
	if (limit != LDT_LIMIT)
		die("node %d sees the limit %#x in the LDT", worker->node, limit);
}

static bool have_ldt;

static void work_and_use_ldt(struct worker *worker)
{
	if (READ_ONCE(have_ldt))
		use_ldt(worker);
	write_own_part(worker);
}

TEST_F(x86, creating_an_ldt_detaches_the_process)
{
	struct parts parts = parts_on_first_node(0, SMALL_PAGES);
	long refused = global_stat("processes_refused");
	struct team *team;

	NEED_LDT();
	opt_in(0);
	team = team_start(work_and_use_ldt, &parts);
	team_wait_rounds(team, 2);
	EXPECT_TRUE(ran_on_replicas(0));
	ASSERT_EQ(0, try_create_ldt());
	WRITE_ONCE(have_ldt, true);
	team_wait_rounds(team, 5);
	team_stop(team);
	EXPECT_EQ(0, own_flags());
	EXPECT_EQ(refused + 1, global_stat("processes_refused"));
	EXPECT_TRUE(EVENTUALLY(all_is_released()));
	EXPECT_TRUE(holds(parts.start, parts.bytes, 0));
}

TEST_F(x86, a_process_with_an_ldt_is_refused)
{
	pid_t child;

	NEED_LDT();
	ASSERT_EQ(0, try_create_ldt());
	EXPECT_EQ(EMEDIUMTYPE, try_opt_in(NUMAHOME_MANAGE, 0));
	child = fork_sleeper();
	EXPECT_EQ(EMEDIUMTYPE, try_attach(child, NUMAHOME_MANAGE));
	team_run(use_ldt, NULL);
}

#define RACES 6

static struct {
	bool ready, forking;
	double delay;
} race;

static void *create_ldt_during_fork(void *unused __maybe_unused)
{
	double until;

	pin_to_node(nodes[1]);
	WRITE_ONCE(race.ready, true);
	while (!READ_ONCE(race.forking))
		;
	until = now() + race.delay;
	while (now() < until)
		;
	if (try_create_ldt())
		die("cannot create an LDT");
	return NULL;
}

enum { CHILD_HAS_NO_LDT = 10, CHILD_IS_REFUSED };

static __noreturn void judge_child(void)
{
	char entry[LDT_ENTRY_SIZE];

	if (!syscall(SYS_modify_ldt, 0, entry, sizeof(entry)))
		_exit(CHILD_HAS_NO_LDT);
	if (own_flags() || try_opt_in(NUMAHOME_MANAGE, 0) != EMEDIUMTYPE)
		die("a child with an LDT is managed");
	_exit(CHILD_IS_REFUSED);
}

/* In a new process, since an LDT is for good. The LDT comes that far into the fork. */
static int race_fork_and_ldt(double fraction, bool managed)
{
	pid_t parent = fork_child(), child;
	pthread_t thread;
	double time;

	if (parent)
		return wait_child(parent);
	if (managed)
		opt_in(NUMAHOME_OBSERVE);
	pin_to_node(nodes[0]);
	time = now();
	child = fork_sleeper();
	race.delay = (now() - time) * fraction;
	kill_child(child);
	if (pthread_create(&thread, NULL, create_ldt_during_fork, NULL))
		die("cannot start a thread");
	while (!READ_ONCE(race.ready))
		nap_ms(1);
	WRITE_ONCE(race.forking, true);
	child = fork_child();
	if (!child)
		judge_child();
	_exit(wait_child(child));
}

/* A fork copies the mm's flags first, then its page tables, and the LDT last. */
TEST_F(x86, a_fork_that_races_with_a_new_ldt_leaves_no_managed_child_with_one)
{
	const size_t bytes = 256 * MIB;
	double deadline = now() + patience();
	int inherited = 0;
	char *slow_to_fork;

	NEED_LDT();
	/* Below the stacks and libraries, so that they are still writable while it is copied. */
	slow_to_fork = (void *)MUST(mmap((void *)(1024 * MIB), bytes, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	madvise(slow_to_fork, bytes, MADV_NOHUGEPAGE);
	write_pages(slow_to_fork, PAGE);
	MUST(madvise(slow_to_fork, bytes, MADV_POPULATE_READ));
	for (int round = 0; inherited < RACES && now() < deadline; round++) {
		int status = race_fork_and_ldt(0.1 * (2 + round % 3), round % 2);

		ASSERT_TRUE(status == CHILD_HAS_NO_LDT || status == CHILD_IS_REFUSED);
		inherited += status == CHILD_IS_REFUSED;
	}
	EXPECT_EQ(RACES, inherited);
}

#define PROBED_WORDS	8
#define KPROBE_JUMPS	"/proc/sys/debug/kprobes-optimization"
/* The word at the system call's first argument. 112 is the offset of di in struct pt_regs. */
#define PROBE		"__x64_sys_getppid word=+u0(+112(%di)):x64"

static void have_each_word_probed(struct worker *worker)
{
	for (int i = 0; i < PROBED_WORDS; i++)
		syscall(SYS_getppid, worker->arg + i * HUGE_PAGE);
}

static int words_seen_by_the_probe(char *area)
{
	static size_t offset;
	int seen = 0;

	/* Other words each time: a read that fails leaves in its record what the buffer held. */
	offset += sizeof(uint64_t);
	forget_records();
	team_run(have_each_word_probed, area + offset);
	for (int i = 0; i < PROBED_WORDS; i++)
		seen += count_records(text("word=%#lx\n", word_for(i * HUGE_PAGE + offset, 0)));
	return seen;
}

/* The emulator has no PMU. But a kprobe that is a breakpoint, and not a jump, runs as an NMI. */
static void expect_reads_in_nmi_context(struct __test_metadata *_metadata, enum pages pages)
{
	const size_t bytes = PROBED_WORDS * HUGE_PAGE;
	char *area = map_filled(bytes, pages, nodes[0]);
	__u64 misses;

	NEED(exists(KPROBE_EVENTS), "needs kprobe events");
	if (exists(KPROBE_JUMPS))
		set_for_case(KPROBE_JUMPS, "0");
	add_kprobe("read", PROBE);
	record_event(PROBE_GROUP "/read", NULL);
	ASSERT_EQ(nr_nodes * PROBED_WORDS, words_seen_by_the_probe(area));

	run_anywhere();
	opt_in(NUMAHOME_OBSERVE);
	EXPECT_EQ(nr_nodes * PROBED_WORDS, words_seen_by_the_probe(area));
	EXPECT_GE(COUNTER(NMI_MISSES), nr_nodes);

	/* No CPU is left behind on the primary table. */
	misses = COUNTER(MISSES);
	team_run(read_every_part, &(struct parts) { .start = area, .bytes = bytes });
	EXPECT_GE(COUNTER(MISSES) - misses, nr_nodes * PROBED_WORDS);

	/* What the process may not read, the probe cannot. */
	MUST(mprotect(area, bytes, PROT_NONE));
	EXPECT_EQ(0, words_seen_by_the_probe(area));
}

TEST_F(x86, an_nmi_reads_small_pages_that_the_replica_lacks)
{
	expect_reads_in_nmi_context(_metadata, SMALL_PAGES);
}

TEST_F(x86, an_nmi_reads_huge_pages_that_the_replica_lacks)
{
	NEED_HUGE_PAGES();
	expect_reads_in_nmi_context(_metadata, HUGE_PAGES);
}

TEST_HARNESS_MAIN
