// SPDX-License-Identifier: GPL-2.0
/* What only arm64 has. Unlike the other tests, these hold for any page size. */
#include <signal.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "../lib/copies.h"
#include "../lib/frames.h"
#include "lib/safety.h"

#define THP		"/sys/kernel/mm/transparent_hugepage/"
#define BASE_PAGE	((size_t)getpagesize())
/* What the module watches as one. */
#define REGION		(512 * BASE_PAGE)
/* What a run of entries with the contiguous hint maps, and what one entry above them does. */
#define CONTIGUOUS	((getpagesize() == PAGE ? 16 : 32) * BASE_PAGE)
#define BLOCK		(BASE_PAGE * BASE_PAGE / sizeof(long))
/* NUMAHOME_TLBI_SPANS in the kernel */
#define TLBI_SPANS	32
#define ARRAY_BYTES	(nr_nodes * 32 * MIB)

FIXTURE(arm64) {};

FIXTURE_SETUP(arm64)
{
	NEED_SCANNER();
}

FIXTURE_TEARDOWN(arm64) {}

static char *map_aligned(size_t bytes, int flags)
{
	uintptr_t room = (uintptr_t)reserve(bytes + BLOCK);
	void *start = (void *)((room + BLOCK - 1) & -BLOCK);

	return (char *)MUST(mmap(start, bytes, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | flags, -1, 0));
}

static char *fill_on_first_node(char *start, size_t bytes)
{
	pin_to_node(nodes[0]);
	fill(start, bytes, 0);
	return start;
}

static char *small_pages(size_t bytes)
{
	char *start = map_aligned(bytes, 0);

	MUST(madvise(start, bytes, MADV_NOHUGEPAGE));
	return fill_on_first_node(start, bytes);
}

static char *folios(size_t bytes, size_t size)
{
	const char *made = THP "hugepages-%zukB/stats/anon_fault_alloc";
	long before = read_number(text(made, size / KIB));
	char *start = map_aligned(bytes, 0);

	set_for_case(text(THP "hugepages-%zukB/enabled", BLOCK / KIB), "never");
	set_for_case(text(THP "hugepages-%zukB/enabled", size / KIB), "madvise");
	MUST(madvise(start, bytes, MADV_HUGEPAGE));
	fill_on_first_node(start, bytes);
	if ((read_number(text(made, size / KIB)) - before) * size < bytes)
		die("there are too few free pages of %zu KiB", size / KIB);
	return start;
}

/* Never to the first node: QEMU can take seconds to overwrite a frame that has held code. */
static void expect_to_come_home(struct __test_metadata *_metadata, char *start, size_t bytes)
{
	struct parts parts = divide_into_parts(bytes);
	struct team *team;

	parts.start = start;
	ASSERT_LE(percent_home(&parts), 50);
	opt_in(0);
	team = team_start(write_own_part, &parts);
	EXPECT_TRUE(comes_home(&parts));
	team_stop(team);
	EXPECT_TRUE(every_node_holds(start, bytes, 0));
	EXPECT_TRUE(ran_on_replicas(0));
}

TEST_F(arm64, base_pages_come_home)
{
	expect_to_come_home(_metadata, small_pages(ARRAY_BYTES), ARRAY_BYTES);
}

TEST_F(arm64, contiguous_folios_come_home)
{
	expect_to_come_home(_metadata, folios(ARRAY_BYTES, CONTIGUOUS), ARRAY_BYTES);
}

TEST_F(arm64, contiguous_hugetlb_pages_come_home)
{
	int size = __builtin_ctzl(CONTIGUOUS) << MAP_HUGE_SHIFT;
	char *start;

	for (int index = 0; index < nr_nodes; index++)
		set_for_case(text("/sys/devices/system/node/node%d/hugepages/hugepages-%zukB/%s",
				  nodes[index], CONTIGUOUS / KIB, "nr_hugepages"),
			     text("%zu", ARRAY_BYTES / CONTIGUOUS));
	start = fill_on_first_node(map_aligned(ARRAY_BYTES, MAP_HUGETLB | size), ARRAY_BYTES);
	expect_to_come_home(_metadata, start, ARRAY_BYTES);
}

/* With 64K pages it is one block, whose parts have different users. */
TEST_F(arm64, blocks_come_home)
{
	size_t bytes = (ARRAY_BYTES + BLOCK - 1) & -BLOCK;

	expect_to_come_home(_metadata, folios(bytes, BLOCK), bytes);
}

/* Each mapper is aged and unmapped, also those that a batch has no span of addresses for. */
TEST_F(arm64, pages_come_home_that_many_processes_map)
{
	struct parts parts = divide_into_parts(nr_nodes * REGION);
	pid_t mappers[TLBI_SPANS + 1];
	struct team *team;

	parts.start = fill_on_first_node(map_shared(parts.bytes), parts.bytes);
	opt_in(0);
	for (size_t i = 0; i < ARRAY_SIZE(mappers); i++) {
		mappers[i] = fork_child();
		if (!mappers[i]) {
			read_pages(parts.start, parts.bytes);
			_exit(raise(SIGSTOP) || !holds(parts.start, parts.bytes, 0));
		}
		MUST(waitpid(mappers[i], NULL, WUNTRACED));
	}
	team = team_start(write_own_part, &parts);
	EXPECT_TRUE(comes_home(&parts));
	team_stop(team);
	for (size_t i = 0; i < ARRAY_SIZE(mappers); i++) {
		MUST(kill(mappers[i], SIGCONT));
		EXPECT_EQ(0, wait_child(mappers[i]));
	}
}

TEST_F(arm64, next_touch_takes_each_page_to_its_first_user)
{
	struct parts parts = divide_into_parts(ARRAY_BYTES);

	parts.start = folios(ARRAY_BYTES, CONTIGUOUS);
	opt_in(NUMAHOME_OBSERVE);
	MUST(madvise(parts.start, parts.bytes, MADV_NEXT_TOUCH));
	/* Changing an entry's rights must neither arm nor disarm it. */
	MUST(mprotect(parts.start, parts.bytes, PROT_READ | PROT_EXEC));
	team_run(read_own_part, &parts);
	EXPECT_EQ(100, percent_home(&parts));

	MUST(mprotect(parts.start, parts.bytes, PROT_NONE));
	MUST(mprotect(parts.start, parts.bytes, PROT_READ | PROT_WRITE));
	EXPECT_TRUE(every_node_holds(parts.start, parts.bytes, 0));
	EXPECT_EQ(100, percent_home(&parts));
}

static void wait_for_advised_copies(struct table *table)
{
	advise_table(table, MADV_NODE_COPY);
	wait_for_copies(table);
	stop_reading(table);
}

TEST_F(arm64, a_write_reaches_the_readers_of_copies)
{
	struct table table = { .start = folios(REGION, CONTIGUOUS), .bytes = REGION };

	opt_in(0);
	wait_for_advised_copies(&table);
	EXPECT_TRUE(every_node_holds(table.start, table.bytes, 0));
	fill(table.start, table.bytes, 1);
	EXPECT_TRUE(every_node_holds(table.start, table.bytes, 1));
}

struct function {
	uint32_t *code;
	int result;
};

static void write_function(struct function *function, int result)
{
	/* mov w0, #result; ret */
	function->code[0] = 0x52800000 | result << 5;
	function->code[1] = 0xd65f03c0;
	__builtin___clear_cache(function->code, function->code + 2);
	function->result = result;
}

static void call_function(struct worker *worker)
{
	struct function *function = worker->arg;
	int result = ((int (*)(void))function->code)();

	if (result != function->result)
		die("node %d runs code that gives %d, not %d", worker->node, result,
		    function->result);
}

TEST_F(arm64, code_runs_from_its_copies_until_it_is_rewritten)
{
	struct table table = { .start = small_pages(REGION), .bytes = REGION };
	struct function function = { .code = (uint32_t *)table.start };

	MUST(mprotect(table.start, table.bytes, PROT_READ | PROT_WRITE | PROT_EXEC));
	write_function(&function, 1);
	opt_in(0);
	wait_for_advised_copies(&table);
	team_run(call_function, &function);
	/* Cleaning a cache faults as a write does, but is none. */
	__builtin___clear_cache(table.start, table.start + table.bytes);
	EXPECT_EQ(table.bytes, copied_bytes(&table));

	write_function(&function, 2);
	team_run(call_function, &function);
}

/* In /proc/kpageflags: the kernel takes the page to be coherent with the instruction cache. */
#define KPF_CLEAN_FOR_CODE	38

/* The emulator has no caches, so this asks the kernel what it is going to do. */
TEST_F(arm64, code_that_was_copied_as_data_is_cleaned_before_it_runs)
{
	struct table table = { .start = small_pages(REGION), .bytes = REGION };
	struct function function = { .code = (uint32_t *)table.start };

	MUST(mprotect(table.start, table.bytes, PROT_READ | PROT_EXEC));
	MUST(mprotect(table.start, table.bytes, PROT_READ | PROT_WRITE));
	write_function(&function, 1);
	ASSERT_TRUE(frame_has_flag(frame_of(table.start), KPF_CLEAN_FOR_CODE));
	opt_in(0);
	wait_for_advised_copies(&table);
	EXPECT_FALSE(frame_has_flag(frame_of(table.start), KPF_CLEAN_FOR_CODE));

	MUST(mprotect(table.start, table.bytes, PROT_READ | PROT_EXEC));
	EXPECT_EQ(0, copied_bytes(&table));
	EXPECT_TRUE(frame_has_flag(frame_of(table.start), KPF_CLEAN_FOR_CODE));
	team_run(call_function, &function);
}

TEST_F(arm64, a_pointer_may_have_a_tag)
{
	char *start = small_pages(REGION);

	opt_in(NUMAHOME_OBSERVE);
	ASSERT_TRUE(EVENTUALLY(table_bytes_of(0)));
	EXPECT_TRUE(every_node_holds((char *)((uintptr_t)start | 0x5aUL << 56), REGION, 0));
	EXPECT_TRUE(ran_on_replicas(0));
}

#define ESR_FAULT_KIND	0x3c
#define ESR_PERMISSION	0x0c

static uint64_t syndrome;

static void skip_instruction(int signal __maybe_unused, siginfo_t *info __maybe_unused, void *arg)
{
	mcontext_t *context = &((ucontext_t *)arg)->uc_mcontext;
	struct _aarch64_ctx *record = (void *)context->__reserved;

	for (; record->magic; record = (void *)record + record->size)
		if (record->magic == ESR_MAGIC)
			WRITE_ONCE(syndrome, ((struct esr_context *)record)->esr);
	context->pc += 4;
}

/* A write barrier tells from this whether the page is there. */
TEST_F(arm64, a_write_to_a_read_only_page_is_a_permission_fault)
{
	struct sigaction action = { .sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO };
	char *start = small_pages(REGION);

	MUST(sigaction(SIGSEGV, &action, NULL));
	opt_in(NUMAHOME_OBSERVE);
	ASSERT_TRUE(EVENTUALLY(status_of(0).replica_nodes & NODE_BIT(nodes[0])));
	MUST(mprotect(start, REGION, PROT_READ));
	WRITE_ONCE(*start, 1);
	EXPECT_EQ(ESR_PERMISSION, READ_ONCE(syndrome) & ESR_FAULT_KIND);
}

TEST_F(arm64, tagged_memory_is_not_copied)
{
	struct table plain = { .start = small_pages(REGION), .bytes = REGION };
	struct table tagged = { .start = small_pages(REGION), .bytes = REGION };

	NEED(getauxval(AT_HWCAP2) & HWCAP2_MTE, "needs memory tagging");
	MUST(mprotect(tagged.start, tagged.bytes, PROT_READ | PROT_WRITE | PROT_MTE));
	opt_in(NUMAHOME_COPY);
	advise_table(&tagged, MADV_NODE_COPY);
	start_reading(&tagged);
	wait_for_advised_copies(&plain);
	wait_passes(0, QUIET_PASSES);
	EXPECT_EQ(0, copied_bytes(&tagged));
	stop_reading(&tagged);
}

TEST_HARNESS_MAIN
