// SPDX-License-Identifier: GPL-2.0
/* Check the meter against work whose counts are known. Prints TAP. */
#include <err.h>
#include <kselftest.h>
#include <numa.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "known-code.h"
#include "oracle-calibrate.h"

#define LINE_SIZE	64
#define LARGE_BYTES	(16UL << 20)
#define LARGE_LINES	(LARGE_BYTES / LINE_SIZE)
#define CACHED_BYTES	(128UL << 10)
#define LOOPS		100000000ULL
#define PAUSES		200000ULL
#define SYSTEM_CALLS	50000ULL
#define TESTS_BEYOND_NODES 6

static void report(bool passed, const struct meter_counts *counts, const char *name)
{
	ksft_test_result(passed, "%s\n", name);
	printf("# ");
	meter_print_counts(counts);
	putchar('\n');
}

static void report_oracle(bool passed, const char *name)
{
	ksft_test_result(passed, "oracle: %s\n", name);
}

/* The counters are the whole guest's, so allow 5% for whatever else runs. */
static bool about(__u64 count, __u64 expected)
{
	return count >= expected * 0.95 && count <= expected * 1.05;
}

static struct meter_counts read_lines(const char *memory, size_t bytes, int times)
{
	struct meter_counts start = meter_read().counts;

	while (times--)
		for (size_t offset = 0; offset < bytes; offset += LINE_SIZE)
			__atomic_load_n(&memory[offset], __ATOMIC_RELAXED);
	return meter_counts_since(&start);
}

static char *bind_memory(int node)
{
	char *memory = numa_alloc_onnode(LARGE_BYTES, node);

	if (!memory)
		err(EXIT_FAILURE, "cannot bind memory to node %d", node);
	for (size_t offset = 0; offset < LARGE_BYTES; offset += METER_PAGE_SIZE)
		memory[offset] = 1;
	return memory;
}

static void run_on_cpu(int cpu)
{
	struct bitmask *mask = numa_allocate_cpumask();

	if (numa_sched_setaffinity(0, numa_bitmask_setbit(mask, cpu)) < 0)
		err(EXIT_FAILURE, "cannot run on CPU %d", cpu);
	numa_free_cpumask(mask);
}

static void test_node(int node)
{
	char *memory = bind_memory(node);
	struct meter_counts counts;
	bool passed = true;
	char name[64];

	for (int cpu = 0; passed && cpu < numa_num_possible_cpus(); cpu++) {
		bool local;

		if (!numa_bitmask_isbitset(numa_all_cpus_ptr, cpu))
			continue;
		local = numa_node_of_cpu(cpu) == node;
		run_on_cpu(cpu);
		counts = read_lines(memory, LARGE_BYTES, 1);
		passed = about(local ? counts.local : counts.remote, LARGE_LINES) &&
			 about(counts.local + counts.remote, LARGE_LINES) &&
			 about(counts.served[node], LARGE_LINES);
		if (!passed)
			printf("# wrong on CPU %d\n", cpu);
	}
	snprintf(name, sizeof(name), "memory on node %d is local to that node's CPUs only", node);
	report(passed, &counts, name);
	numa_free(memory, LARGE_BYTES);
}

static void test_cache(const char *memory)
{
	struct meter_counts counts = read_lines(memory, CACHED_BYTES, 100);

	report(counts.local + counts.remote < 2 * CACHED_BYTES / LINE_SIZE, &counts,
	       "an array that fits the cache misses once");
}

static void test_user_instructions(void)
{
	struct meter_counts start = meter_read().counts, counts;

	loop(LOOPS);
	counts = meter_counts_since(&start);
	report(about(counts.user, 2 * LOOPS) && counts.kernel < counts.user / 4, &counts,
	       "a loop of known length counts as user instructions");
}

static void test_kernel_instructions(void)
{
	struct meter_counts start = meter_read().counts, counts;

	for (__u64 i = 0; i < SYSTEM_CALLS; i++)
		getppid();
	counts = meter_counts_since(&start);
	report(counts.kernel > 50 * SYSTEM_CALLS && counts.user < counts.kernel / 4, &counts,
	       "system calls count as kernel instructions");
}

static void test_wait_loop(void)
{
	struct meter_counts start = meter_read().counts, counts;

	wait_in_loop(PAUSES);
	counts = meter_counts_since(&start);
	report(counts.spin > 2 * PAUSES && counts.user < PAUSES, &counts,
	       "a wait loop is counted apart");
}

static void test_modes(const char *memory)
{
	struct meter_counts counts;

	meter_set_mode(METER_INSTRUCTIONS);
	counts = read_lines(memory, LARGE_BYTES, 1);
	report(counts.user > LARGE_LINES && !counts.local && !counts.remote, &counts,
	       "instructions can be counted without misses");
	meter_set_mode(METER_OFF);
	counts = read_lines(memory, LARGE_BYTES, 1);
	report(!counts.user && !counts.kernel && !counts.local && !counts.remote, &counts,
	       "nothing is counted while the meter is off");
}

int main(int argc, char **argv)
{
	bool with_oracle = argc == 2 && !strcmp(argv[1], "--oracle");
	char *memory = NULL;

	if (argc > 1 && !with_oracle)
		errx(2, "the only option is --oracle, which checks the oracle too");
	if (numa_available() < 0)
		errx(EXIT_FAILURE, "this kernel has no NUMA system calls");
	meter_set_mode(METER_MISSES);
	ksft_print_header();
	ksft_set_plan(numa_bitmask_weight(numa_all_nodes_ptr) + TESTS_BEYOND_NODES +
		      (with_oracle ? ORACLE_TESTS : 0));
	for (int node = 0; node <= numa_max_node(); node++) {
		if (!numa_bitmask_isbitset(numa_all_nodes_ptr, node))
			continue;
		test_node(node);
		memory = memory ?: bind_memory(node);
	}
	test_cache(memory);
	meter_set_mode(METER_INSTRUCTIONS);
	test_user_instructions();
	test_kernel_instructions();
	test_wait_loop();
	test_modes(memory);
	if (with_oracle)
		calibrate_oracle(report_oracle);
	ksft_finished();
}
