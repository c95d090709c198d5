// SPDX-License-Identifier: GPL-2.0
/* A profiler reads a program's stack where no fault can be served, and must still see all of it. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "lib/safety.h"

FIXTURE(profiler) {};

FIXTURE_SETUP(profiler)
{
	NEED_SCANNER();
}

FIXTURE_TEARDOWN(profiler) {}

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
	/* Not on the stack: arm64 follows a chain only upwards. */
	static struct frame top;
	struct timespec nap = { .tv_nsec = 200000 };

	top = (struct frame){ (struct frame *)chain, RETURN_ADDRESS };
#ifdef __x86_64__
	long call = SYS_nanosleep;

	asm volatile("xchg %%rbx, %%rbp; mov $300000, %%ecx; 1: dec %%ecx; jnz 1b;"
		     "syscall; xchg %%rbx, %%rbp"
		     : "+a"(call) : "b"(&top), "D"(&nap), "S"(0) : "rcx", "r11", "cc", "memory");
#else
	asm volatile("mov x9, x29; mov x29, %0; mov x0, #0x50000; 1: subs x0, x0, #1; b.ne 1b;"
		     "mov x0, %1; mov x1, #0; mov x8, %2; svc #0; mov x29, x9"
		     : : "r"(&top), "r"(&nap), "i"(SYS_nanosleep)
		     : "x0", "x1", "x8", "x9", "cc", "memory");
#endif
}

static struct perf_event_mmap_page *start_sampling(int type, int event, long period)
{
	struct perf_event_attr attr = {
		.type = type,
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

static void expect_whole_chains(struct __test_metadata *_metadata, int type, int event, long period)
{
	struct perf_event_mmap_page *ring;
	double deadline = now() + patience();
	char *chain = build_chain();
	int begun = 0, ended = 0;

	NEED(exists("/proc/sys/kernel/perf_event_paranoid"), "needs perf events");
	opt_in(0);
	ring = start_sampling(type, event, period);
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
	EXPECT_GT(COUNTER(MISSES) + COUNTER(NMI_MISSES), FRAMES);
}

TEST_F(profiler, a_timer_interrupt_samples_whole_call_chains)
{
	expect_whole_chains(_metadata, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 2000000);
}

/* These samples are taken under the run queue's lock. */
TEST_F(profiler, a_context_switch_samples_whole_call_chains)
{
	expect_whole_chains(_metadata, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
}

#ifdef __aarch64__
/* With irqchip.gicv3_pseudo_nmi=1, these are taken in NMI context. */
TEST_F(profiler, an_nmi_samples_whole_call_chains)
{
	expect_whole_chains(_metadata, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 2000000);
	EXPECT_GT(COUNTER(NMI_MISSES), 0);
}
#endif

TEST_HARNESS_MAIN
