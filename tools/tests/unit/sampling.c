// SPDX-License-Identifier: GPL-2.0
/* What the sampling engine parses: machine code, perf's ring, and /proc. The fuzzing is seeded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fail.h"
#include "sampling/events.h"
#include "sampling/members.h"
#include "sampling/recipe.h"
#include "sampling/spans.h"
#include "sampling/terms.h"
#include "sys/agent.h"
#include "sys/clock.h"
#include "sys/mappings.h"
#include "tests/unit/groups.h"

#define RING_BYTES	1024
#define NOP		0x90

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8 };

/* Register n holds (n + 1) << 32, but for RCX, a small index. */
#define AT(n)		(((n) + 1ULL) << 32)
#define INDEX		1000

static struct registers some_registers(void)
{
	struct registers registers = {};

	for (int i = 0; i < NR_REGISTERS; i++)
		registers.value[i] = i == RCX ? INDEX : AT(i);
	return registers;
}

/* @hex has a | at the sampled instruction. The code ends with a return. */
static void expect_accesses(const char *hex, const char *expected)
{
	struct code code = { .end = CODE_BYTES };
	struct registers registers = some_registers();
	int at = CODE_BEFORE - strcspn(hex, "|") / 2, count;
	struct access accesses[MAX_ACCESSES];
	struct recipe recipe;
	char found[128] = "";

	memset(code.bytes, NOP, sizeof(code.bytes));
	for (hex += *hex == '|'; sscanf(hex, "%2hhx", &code.bytes[at]) == 1; at++)
		hex += 2 + (hex[2] == '|');
	code.bytes[at] = 0xc3;
	recipe_make(&recipe, &code);
	count = recipe_follow(&recipe, &registers, accesses);
	for (int i = 0; i < count; i++)
		sprintf(found + strlen(found), "%s%c%llx", i ? " " : "",
			accesses[i].written ? 'w' : 'r', accesses[i].address);
	assert_string_equal(found, expected);
}

static void operands_give_addresses(void **)
{
	/* mov rdx, [rax + rcx * 8 + 16] */
	expect_accesses("|488b54c810", "r100001f50");
	/* vmovupd [rdi], ymm0 */
	expect_accesses("|c5fd1107", "w800000000");
	/* vmovupd zmm0, [rsi + 64], whose displacement is stored as 1 */
	expect_accesses("|62f1fd48104601", "r700000040");
	/* rep movsb */
	expect_accesses("|f3a4", "w800000000 r700000000");
}

static void the_load_before_the_sample_counts(void **)
{
	/* mov rdx, [rax]; and mov rax, [rax], whose address is gone */
	expect_accesses("488b10|", "r100000000");
	expect_accesses("488b00|", "");
}

static void arithmetic_and_loops_are_followed(void **)
{
	/* shl rcx, 4; lea rdx, [rbx + rcx]; mov eax, [rdx] */
	expect_accesses("|48c1e104488d140b8b02", "r400003e80");
	/* movsxd rdx, ecx; imul rdx, rdx, -2; inc dword [rsi + rdx] */
	expect_accesses("|4863d1486bd2feff0416", "w6fffff830");
	/* top: mov edx, [rax]; nop; add rax, 8; jne top */
	expect_accesses("8b1090|4883c00875f7", "r100000008");
}

static void unknown_addresses_are_left_out(void **)
{
	/* mov rdx, [rax]; mov ebx, [rdx] */
	expect_accesses("|488b108b1a", "r100000000");
	/* vgatherdpd ymm0, [rax + xmm1 * 8], ymm2 */
	expect_accesses("|c4e2ed9204c8", "");
	/* lea rdx, [rax]; nop [rax]; mov edx, fs:[rax]; mov edx, [rip]; push rax */
	expect_accesses("|488d100f1f00648b108b150000000050", "");
	/* mov rbp, rsp; mov edx, [rbp - 8] */
	expect_accesses("|4889e58b55f8", "");
	/* mov al, 1; mov edx, [rax] */
	expect_accesses("|b0018b10", "");
}

static void fill_randomly(void *memory, size_t size)
{
	while (size--)
		((unsigned char *)memory)[size] = random();
}

static void any_bytes_are_safe_as_code(void **)
{
	int total = 0;

	srandom(1);
	for (int round = 0; round < 20000; round++) {
		struct code code = { .first = random() % 160, .end = 100 + random() % 157 };
		struct access accesses[MAX_ACCESSES];
		struct registers registers = some_registers();
		struct recipe recipe;
		int count;

		fill_randomly(code.bytes, sizeof(code.bytes));
		recipe_make(&recipe, &code);
		count = recipe_follow(&recipe, &registers, accesses);
		assert_in_range(count, 0, MAX_ACCESSES);
		total += count;
	}
	assert_true(total > 1000);
}

struct seen {
	struct record last;
	int count;
};

static void note_record(const struct record *record, void *context)
{
	struct seen *seen = context;

	assert_true(record->pid > 0 && record->tid > 0);
	seen->last = *record;
	seen->count++;
}

static void put_bytes(const struct ring *ring, const void *bytes, size_t size)
{
	char *data = (char *)ring->data;

	for (size_t i = 0; i < size; i++)
		data[ring->control->data_head++ % ring->size] = ((const char *)bytes)[i];
}

static void put_sample(const struct ring *ring, __u64 time_ns)
{
	struct {
		struct perf_event_header header;
		__s32 pid, tid;
		__u64 time_ns, abi, registers[17];
	} sample = { { PERF_RECORD_SAMPLE, 0, sizeof(sample) }, 7, 8, time_ns,
		     PERF_SAMPLE_REGS_ABI_64,
		     { 100, 103, 101, 102, 106, 107, 105, 104, 999,
		       108, 109, 110, 111, 112, 113, 114, 115 } };

	put_bytes(ring, &sample, sizeof(sample));
}

static void samples_survive_the_end_of_the_ring(void **)
{
	struct perf_event_mmap_page control = {};
	struct ring ring = { &control, allocate(RING_BYTES, 1), RING_BYTES, 3 };

	for (int round = 0; round < 100; round++) {
		struct seen seen = {};

		put_sample(&ring, round);
		assert_int_equal(ring_drain(&ring, note_record, &seen), 1);
		assert_true(seen.last.pid == 7 && seen.last.tid == 8 && seen.last.node == 3);
		assert_int_equal(seen.last.registers.ip, 999);
		for (int i = 0; i < NR_REGISTERS; i++)
			assert_int_equal(seen.last.registers.value[i], 100 + i);
	}
	free((char *)ring.data);
}

static void an_exit_comes_after_the_samples_of_other_cpus(void **)
{
	struct {
		struct perf_event_header header;
		__s32 pid, parent, tid, parent_tid;
		__u64 time_ns, trailer;
	} exit = { { PERF_RECORD_EXIT, 0, sizeof(exit) }, 7, 1, 7, 1, 30, 30 };
	static struct perf_event_mmap_page controls[2];
	static char data[2][RING_BYTES];
	struct cpu_events cpus[] = {
		{ .ring = { &controls[0], data[0], RING_BYTES, 0 } },
		{ .ring = { &controls[1], data[1], RING_BYTES, 1 } },
	};
	struct events events = { .cpus = cpus, .nr_cpus = 2, .poller = -1 };
	struct seen seen = {};

	put_sample(&cpus[0].ring, 10);
	put_bytes(&cpus[0].ring, &exit, sizeof(exit));
	put_sample(&cpus[1].ring, 20);
	events_drain(&events, note_record, &seen);
	assert_int_equal(seen.count, 3);
	assert_true(seen.last.kind == RECORD_EXIT && seen.last.time_ns == 30);
	free(events.waiting);
}

static struct process *follow(struct members *members, enum record_kind kind, pid_t pid,
			      pid_t parent)
{
	struct record record = { kind, clock_ns(CLOCK_BOOTTIME), pid, pid, .parent = parent };

	return members_follow(members, &record);
}

static void a_reused_pid_makes_no_member(void **)
{
	struct record old = { .kind = RECORD_SAMPLE, .time_ns = 1, .pid = getpid() };
	static struct members members;

	members.poller = epoll_create1(0);
	assert_null(members_follow(&members, &old));
	assert_null(follow(&members, RECORD_EXIT, getpid(), 0));
	assert_non_null(follow(&members, RECORD_SAMPLE, getpid(), 0));
}

static void a_detach_passes_through_a_child_that_has_gone(void **)
{
	static struct members members;
	const pid_t gone = INT_MAX;

	members.poller = epoll_create1(0);
	members_detach(&members, members_add(&members, getppid(), 0));
	follow(&members, RECORD_FORK, gone, getppid());
	members_reap(&members);
	members_note_exits(&members);
	assert_true(follow(&members, RECORD_FORK, getpid(), gone)->detached);
	members_reap(&members);
	assert_null(members_find(&members, gone));
}

static void a_child_that_has_gone_is_counted(void **)
{
	static struct members members;
	struct job_totals totals;

	assert_null(follow(&members, RECORD_FORK, INT_MAX, getpid()));
	assert_null(follow(&members, RECORD_SAMPLE, INT_MAX, 0));
	members_add_up(&members, &totals);
	assert_int_equal(totals.job.counters[NUMAHOME_PROCESSES_ATTACHED], 1);
	assert_int_equal(totals.job.counters[NUMAHOME_PROCESSES_DETACHED], 1);
}

static void a_damaged_ring_is_emptied(void **)
{
	struct perf_event_mmap_page control = {};
	struct ring ring = { &control, allocate(RING_BYTES, 1), RING_BYTES, 0 };
	struct seen seen = {};

	srandom(2);
	for (int round = 0; round < 20000; round++) {
		for (int count = random() % 7; count--;)
			put_sample(&ring, round);
		for (int count = random() % 40; count--;)
			((char *)ring.data)[random() % RING_BYTES] = random() % 3 ? random() % 10 :
										   random();
		if (random() % 10 == 0)
			control.data_head += random() % (4 * RING_BYTES) - RING_BYTES;
		ring_drain(&ring, note_record, &seen);
		assert_int_equal(control.data_tail, control.data_head);
	}
	assert_true(seen.count > 10000);
	free((char *)ring.data);
}

/* Some bytes of @text are changed, to ones that mean something there or to any, or it is cut. */
static FILE *damaged(const char *text, FILE *file)
{
	size_t length = strlen(text);
	char *copy = need(strdup(text));

	for (int count = random() % 6; count--;)
		copy[random() % length] = random() % 2 ? text[random() % length] : random();
	fwrite(copy, 1, random() % 4 ? length : random() % length, file);
	free(copy);
	rewind(file);
	return file;
}

static void damaged_maps_stay_in_order(void **)
{
	static const char maps[] =
		"400000-401000 r-xp 00001000 08:01 12 /bin/a\\012b\n"
		"7f0000000000-7f0000400000 rw-p 00000000 00:00 0\n"
		"7f0000400000-7f0000800000 rw-s 00000000 00:0f 99 /anon_hugepage (deleted)\n";
	static const char numa_maps[] =
		"400000 default file=/bin/a mapped=1 mapmax=2 N0=1\n"
		"7f0000000000 bind=static:0-1,99999 anon=9 N1=9\n"
		"7f0000400000 prefer (many):2-3 huge N2=2\n";
	size_t total = 0;

	srandom(3);
	for (int round = 0; round < 3000; round++) {
		FILE *first = damaged(maps, tmpfile()), *second = damaged(numa_maps, tmpfile());
		struct mappings mappings = {};

		mappings_decode(first, &mappings);
		mappings_decode_limits(second, &mappings);
		for (size_t i = 0; i < mappings.count; i++) {
			assert_true(range_bytes(mappings.list[i].range));
			assert_int_equal(mappings_first_after(&mappings,
							      mappings.list[i].range.start), i);
			total += mappings.list[i].has_limits;
		}
		mappings_free(&mappings);
		fclose(first);
		fclose(second);
	}
	assert_true(total > 3000);
}

static void damaged_socket_lists_give_plain_names(void **)
{
	static const char sockets[] =
		"Num       RefCount Protocol Flags    Type St Inode Path\n"
		"0000000000000000: 00000002 00000000 00010000 0005 01 4711 @numahome/12.ab34\n"
		"0000000000000000: 00000003 00000000 00000000 0005 03 4712 @numahome/12.ab34\n"
		"0000000000000000: 00000002 00000000 00010000 0001 01 4713 /run/numahome/9.f\n";
	int total = 0;

	srandom(4);
	system_root = ".";
	mkdir("proc", 0777);
	mkdir("proc/net", 0777);
	for (int round = 0; round < 3000; round++) {
		struct label *names;
		int count;

		fclose(damaged(sockets, fopen("proc/net/unix", "w")));
		count = agent_list(&names);
		for (int i = 0; i < count; i++)
			assert_int_equal(strspn(names[i].text, "0123456789abcdef."),
					 strlen(names[i].text));
		total += count;
		free(names);
	}
	system_root = "";
	assert_in_range(total, 1000, 3000);
}

static void put_file(const char *path, const char *text)
{
	FILE *file = need(fopen(path, "w"));

	fputs(text, file);
	fclose(file);
}

static void moves_keep_clear_of_reclaim(void **)
{
	static const char zones[] =
		"Node 0, zone      DMA\n        high     9\n        managed  100\n"
		"        protection: (0, 500, 500)\n"
		"Node 0, zone    DMA32\n        high     2000\n        managed  90000\n"
		"        protection: (0, 0, 30)\n              high:  777\n"
		"Node 1, zone   Normal\n        high     4000\n        managed  90000\n"
		"        protection: (0, 0, 0)\n"
		"Node 1, zone  Movable\n        high     32\n        managed  0\n"
		"        protection: (0, 0, 0)\n";
	static struct terms terms;

	system_root = ".";
	mkdir("proc", 0777);
	put_file("proc/zoneinfo", zones);
	assert_int_equal(topology_reserved_bytes(0), 2130 * base_page());
	assert_int_equal(topology_reserved_bytes(1), 4000 * base_page());
	assert_int_equal(topology_reserved_bytes(2), ~0ULL);
	put_file("proc/meminfo", "SwapTotal:       0 kB\n");
	terms_refresh(&terms);
	assert_true(terms.may_drop_cache);
	put_file("proc/meminfo", "SwapTotal:    1024 kB\n");
	terms_refresh(&terms);
	assert_false(terms.may_drop_cache);
	system_root = "";
}

static void spans_of_any_touches_are_in_order(void **)
{
	struct touches kept = {}, fresh = {};
	struct spans spans = {};
	size_t owned = 0;

	srandom(5);
	for (int round = 0; round < 300; round++) {
		struct span_rules rules = { random() % 2 * 9, random() % 101, random() };
		__u64 base = random() % 3 * ((1ULL << 43) - (1 << 20)), end = 0;
		int nodes = 1 + random() % MAX_NODES, width = 1 << random() % 21;

		for (int count = random() % 200; count--;)
			touches_add(&fresh, (struct touch){
				.page = base + random() % width,
				.node = random() % 2 * random() % nodes,
			});
		touches_sort(&fresh);
		spans_drop_outdated(&kept, &fresh, rules);
		touches_merge(&kept, &fresh, 2000);
		assert_in_range(kept.count, 0, 2000);
		spans_find(&spans, &kept, rules);
		for (struct span *span = spans.list; span < spans.list + spans.count; span++) {
			if (!range_bytes(span->pages))
				continue;
			assert_true(span->pages.start >= end);
			end = span->pages.end;
			assert_int_equal((span->pages.start | end) % (1 << rules.finest_shift), 0);
			owned += span->use == SPAN_OWNED;
		}
	}
	assert_true(owned > 20);
	touches_free(&kept);
	touches_free(&fresh);
	free(spans.list);
}

static void a_dear_pause_pays_only_for_a_long_rest(void **)
{
	struct cpu_events cpus[8] = { { .used = true }, { .used = true } };
	struct events events = { .cpus = cpus, .nr_cpus = ARRAY_SIZE(cpus) };

	events.pausing_ns = 50 * 1000;
	assert_true(events_pause_pays(&events, 10));
	events.pausing_ns = 5 * 1000 * 1000;
	assert_false(events_pause_pays(&events, 250));
	assert_true(events_pause_pays(&events, 2000));
	cpus[0].used = false;
	cpus[1].used = false;
	assert_true(events_pause_pays(&events, 10));
}

int test_sampling(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operands_give_addresses),
		cmocka_unit_test(the_load_before_the_sample_counts),
		cmocka_unit_test(arithmetic_and_loops_are_followed),
		cmocka_unit_test(unknown_addresses_are_left_out),
		cmocka_unit_test(any_bytes_are_safe_as_code),
		cmocka_unit_test(samples_survive_the_end_of_the_ring),
		cmocka_unit_test(an_exit_comes_after_the_samples_of_other_cpus),
		cmocka_unit_test(a_reused_pid_makes_no_member),
		cmocka_unit_test(a_detach_passes_through_a_child_that_has_gone),
		cmocka_unit_test(a_child_that_has_gone_is_counted),
		cmocka_unit_test(a_damaged_ring_is_emptied),
		cmocka_unit_test(damaged_maps_stay_in_order),
		cmocka_unit_test(damaged_socket_lists_give_plain_names),
		cmocka_unit_test(moves_keep_clear_of_reclaim),
		cmocka_unit_test(spans_of_any_touches_are_in_order),
		cmocka_unit_test(a_dear_pause_pays_only_for_a_long_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
