// SPDX-License-Identifier: GPL-2.0
/* Two users of the page tables that bypass the usual paths: the LDT, and a profiler's unwinder. */
#include <asm/ldt.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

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
	EXPECT_TRUE(used_replicas(0));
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

#define FRAMES		8
#define RETURN_ADDRESS	0xc0de00
#define RING_PAGES	64
#define SAMPLES		100

struct frame {
	struct frame *next;
	uintptr_t return_address;
};

/* A call chain with each frame in a page table of its own, which the program never touches. */
static char *build_chain(void)
{
	char *chain = map_anon(FRAMES * HUGE_PAGE, SMALL_PAGES);

	for (int i = 0; i < FRAMES; i++)
		*(struct frame *)(chain + i * HUGE_PAGE) = (struct frame) {
			i + 1 < FRAMES ? (struct frame *)(chain + (i + 1) * HUGE_PAGE) : NULL,
			RETURN_ADDRESS + 1 + i,
		};
	return chain;
}

/* Spins and then sleeps, with the chain in the frame pointer. */
static void run_under_chain(char *chain)
{
	struct frame top = { (struct frame *)chain, RETURN_ADDRESS };
	struct timespec nap = { .tv_nsec = 200000 };
	long call = SYS_nanosleep;

	asm volatile("xchg %%rbx, %%rbp; mov $300000, %%ecx; 1: dec %%ecx; jnz 1b;"
		     "syscall; xchg %%rbx, %%rbp"
		     : "+a"(call) : "b"(&top), "D"(&nap), "S"(0) : "rcx", "r11", "cc", "memory");
}

static struct perf_event_mmap_page *start_sampling(int event, long period)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = event,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_callchain_kernel = 1,
	};
	int fd = MUST(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));

	return (void *)MUST(mmap(NULL, (1 + RING_PAGES) * PAGE, PROT_READ | PROT_WRITE,
				 MAP_SHARED, fd, 0));
}

/* Counts the samples that begin the chain, and those that reach its end. */
static void count_chains(struct perf_event_mmap_page *ring, int *begun, int *ended)
{
	const uint64_t *words = (void *)ring + ring->data_offset;
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);

	for (uint64_t at = ring->data_tail; at < head; at += sizeof(*words)) {
		uint64_t word = words[at % ring->data_size / sizeof(*words)];

		*begun += word == RETURN_ADDRESS;
		*ended += word == RETURN_ADDRESS + FRAMES;
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

/* Neither event is taken in NMI context, where alone a miss may cut a chain short. */
static void expect_whole_chains(struct __test_metadata *_metadata, int event, long period)
{
	struct perf_event_mmap_page *ring;
	double deadline = now() + patience();
	char *chain = build_chain();
	int begun = 0, ended = 0;

	NEED(exists("/proc/sys/kernel/perf_event_paranoid"), "needs perf events");
	opt_in(0);
	ring = start_sampling(event, period);
	for (int round = 0; begun < SAMPLES && now() < deadline; round++) {
		pin_to_node(node_at(round));
		/* Empties the replicas, and leaves the primary's entries present. */
		MUST(mprotect(chain, FRAMES * HUGE_PAGE, PROT_READ | round / 3 % 2 * PROT_WRITE));
		run_under_chain(chain);
		count_chains(ring, &begun, &ended);
	}
	note("%llu misses, %llu fallbacks", COUNTER(MISSES), COUNTER(FALLBACKS));
	EXPECT_GE(begun, SAMPLES);
	EXPECT_EQ(begun, ended);
	EXPECT_GT(COUNTER(MISSES), FRAMES);
}

TEST_F(x86, a_timer_interrupt_samples_whole_call_chains)
{
	expect_whole_chains(_metadata, PERF_COUNT_SW_CPU_CLOCK, 2000000);
}

/* These samples are taken under the run queue's lock. */
TEST_F(x86, a_context_switch_samples_whole_call_chains)
{
	expect_whole_chains(_metadata, PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
}

TEST_HARNESS_MAIN
