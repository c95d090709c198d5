// SPDX-License-Identifier: GPL-2.0
/* Accesses from two nodes, here and there, whose best placement is known. */
#include <err.h>
#include <math.h>
#include <numa.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "known-code.h"
#include "oracle-calibrate.h"

#define LINE_SIZE	64
#define PAGE		METER_PAGE_SIZE
#define HUGE_PAGE	(2UL << 20)
#define BYTES		(4 * HUGE_PAGE)
/* For the misses of whatever else runs. */
#define TOLERANCE	0.03

struct shares {
	double local, best, unsplit, copied, foreseen, foreseen_copied;
};

static int here, there;

static void go_to(int node)
{
	if (numa_run_on_node(node))
		err(EXIT_FAILURE, "cannot run on node %d", node);
}

static void move_to(char *memory, int node)
{
	unsigned long mask = 1UL << node;

	if (mbind(memory, BYTES, MPOL_BIND, &mask, node + 2, MPOL_MF_MOVE | MPOL_MF_STRICT))
		err(EXIT_FAILURE, "cannot move memory to node %d", node);
}

static void write_pages(volatile char *memory)
{
	for (size_t offset = 0; offset < BYTES; offset += PAGE)
		memory[offset] = 1;
}

/* Filled, and on node "here". */
static char *map(int flags, int file, int advice)
{
	char *room = mmap(NULL, BYTES + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *memory = room + -(unsigned long)room % HUGE_PAGE;

	if (room == MAP_FAILED ||
	    mmap(memory, BYTES, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, 0) == MAP_FAILED ||
	    madvise(memory, BYTES, advice))
		err(EXIT_FAILURE, "mmap");
	move_to(memory, here);
	write_pages(memory);
	return memory;
}

static char *map_private(int advice)
{
	return map(MAP_PRIVATE | MAP_ANONYMOUS, -1, advice);
}

static int create_file(void)
{
	int file = memfd_create("oracle", 0);

	if (file < 0 || ftruncate(file, BYTES))
		err(EXIT_FAILURE, "cannot create a memfd");
	return file;
}

static void read_page(const volatile char *page)
{
	for (size_t offset = 0; offset < PAGE; offset += LINE_SIZE)
		(void)page[offset];
}

static void sweep(const char *memory, int node, int times)
{
	go_to(node);
	while (times--)
		for (size_t offset = 0; offset < BYTES; offset += PAGE)
			read_page(memory + offset);
}

static void begin(void)
{
	meter_set_mode(METER_ORACLE);
}

static bool near(__u64 count, __u64 misses, double share)
{
	return fabs((double)count / misses - share) <= TOLERANCE;
}

static bool ends_with(struct shares shares)
{
	struct meter_oracle oracle;

	meter_set_mode(METER_MISSES);
	oracle = meter_read().oracle;
	printf("# ");
	meter_print_oracle(&oracle);
	putchar('\n');
	return near(oracle.local, oracle.misses, shares.local) &&
	       near(oracle.best, oracle.misses, shares.best) &&
	       near(oracle.best_unsplit, oracle.misses, shares.unsplit) &&
	       near(oracle.best_copied, oracle.misses, shares.copied) &&
	       near(oracle.foreseen, oracle.misses, shares.foreseen) &&
	       near(oracle.foreseen_copied, oracle.misses, shares.foreseen_copied);
}

static bool read_only(char *memory)
{
	begin();
	sweep(memory, here, 1);
	sweep(memory, there, 3);
	return ends_with((struct shares){ 0.25, 0.75, 0.75, 1, 0, 0 });
}

static bool written_in_cache(char *memory)
{
	begin();
	sweep(memory, here, 1);
	go_to(there);
	for (volatile char *page = memory; page < memory + BYTES; page += PAGE) {
		read_page(page);
		*page = 1;
	}
	return ends_with((struct shares){ 0.5, 0.5, 0.5, 0.5, 0, 0 });
}

static bool half_written_by_string(char *memory)
{
	begin();
	sweep(memory, here, 1);
	sweep(memory, there, 1);
	fill_in_bulk(memory, BYTES / 2);
#ifdef __x86_64__
	return ends_with((struct shares){ 0.5, 0.5, 0.5, 0.75, 0, 0 });
#else
	/* Unlike a string instruction, a loop also has its misses counted. */
	return ends_with((struct shares){ 0.4, 0.6, 0.6, 0.8, 0, 0 });
#endif
}

static bool half_written_by_kernel(char *memory)
{
	int file = create_file();

	if (write(file, memory, BYTES / 2) != BYTES / 2)
		err(EXIT_FAILURE, "cannot write to a memfd");
	begin();
	sweep(memory, here, 1);
	sweep(memory, there, 1);
	if (pread(file, memory, BYTES / 2, 0) != BYTES / 2)
		err(EXIT_FAILURE, "cannot read from a memfd");
	return ends_with((struct shares){ 0.5, 0.5, 0.5, 0.75, 0, 0 });
}

static bool moved(char *memory)
{
	begin();
	sweep(memory, here, 1);
	move_to(memory, there);
	sweep(memory, there, 1);
	return ends_with((struct shares){ 1, 0.5, 0.5, 1, 0, 0 });
}

static void wait_for(pid_t child)
{
	int status;

	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		errx(EXIT_FAILURE, "a child process failed");
}

/* Both use the CPU "here", so that the CPU does not tell them apart either. */
static bool forked(char *memory)
{
	pid_t child = fork();

	if (!child) {
		write_pages(memory);
		begin();
		sweep(memory, here, 1);
		sweep(memory, there, 2);
		_exit(EXIT_SUCCESS);
	}
	wait_for(child);
	sweep(memory, here, 2);
	return ends_with((struct shares){ 0.6, 0.8, 0.8, 1, 0, 0 });
}

static bool shared_by_processes(char *unused)
{
	int file = create_file();
	char *ours = map(MAP_SHARED, file, MADV_NOHUGEPAGE);
	char *theirs = map(MAP_SHARED, file, MADV_NOHUGEPAGE);
	pid_t child;

	(void)unused;
	begin();
	child = fork();
	if (!child) {
		sweep(theirs, there, 3);
		write_pages(theirs);
		_exit(EXIT_SUCCESS);
	}
	wait_for(child);
	sweep(ours, here, 1);
	return ends_with((struct shares){ 0.25, 0.75, 0.75, 0.75, 0, 0 });
}

static void read_alternate_pages(const char *memory)
{
	begin();
	for (int odd = 0; odd < 2; odd++) {
		go_to(odd ? there : here);
		for (size_t offset = odd * PAGE; offset < BYTES; offset += 2 * PAGE)
			read_page(memory + offset);
	}
}

static bool alternate_small_pages(char *memory)
{
	read_alternate_pages(memory);
	return ends_with((struct shares){ 0.5, 1, 1, 1, 0, 0 });
}

static bool alternate_parts_of_huge_pages(char *memory)
{
	read_alternate_pages(memory);
	return ends_with((struct shares){ 0.5, 1, 0.5, 1, 0, 0 });
}

static bool rehearsed_by(char *memory, int node, bool written, double foreseen)
{
	meter_set_mode(METER_REHEARSAL);
	sweep(memory, node, 1);
	if (written)
		write_pages(memory);
	begin();
	sweep(memory, here, 1);
	sweep(memory, there, 3);
	return ends_with((struct shares){ 0.25, 0.75, 0.75, 1, foreseen, written ? foreseen : 1 });
}

static bool keeps_its_user(char *memory)
{
	return rehearsed_by(memory, there, false, 0.75);
}

static bool changes_its_user(char *memory)
{
	return rehearsed_by(memory, here, true, 0.25);
}

static int next_node(int after)
{
	struct bitmask *cpus = numa_allocate_cpumask();

	for (int node = after + 1; node <= numa_max_node(); node++) {
		if (numa_bitmask_isbitset(numa_all_nodes_ptr, node) &&
		    !numa_node_to_cpus(node, cpus) && numa_bitmask_weight(cpus)) {
			numa_free_cpumask(cpus);
			return node;
		}
	}
	errx(EXIT_FAILURE, "the oracle's tests need two nodes with CPUs and memory");
}

/* The meter names an mm only as a CPU loads it, and an idle CPU may have kept ours. */
static void displace_ourselves(void)
{
	pid_t child;

	meter_set_mode(METER_OFF);
	meter_set_mode(METER_MISSES);
	child = fork();
	for (int cpu = 0; !child && cpu < numa_num_configured_cpus(); cpu++) {
		struct bitmask *mask = numa_allocate_cpumask();

		numa_sched_setaffinity(0, numa_bitmask_setbit(mask, cpu));
	}
	if (!child)
		_exit(EXIT_SUCCESS);
	wait_for(child);
}

void calibrate_oracle(void (*report)(bool passed, const char *name))
{
	static const struct {
		const char *name;
		bool (*passes)(char *memory);
		bool huge;
	} tests[ORACLE_TESTS] = {
		{ "a page goes to its chief reader, or is copied", read_only, false },
		{ "a write that hits the cache rules copies out", written_in_cache, false },
		{ "so does filling memory in bulk", half_written_by_string, false },
		{ "so does read(2)", half_written_by_kernel, false },
		{ "a page that moves stays one page", moved, false },
		{ "one address in two processes is two pages", forked, false },
		{ "a shared page at two addresses is one page", shared_by_processes, false },
		{ "small pages are placed one by one", alternate_small_pages, false },
		{ "a huge page is placed whole, or split", alternate_parts_of_huge_pages, true },
		{ "a user who stays is foreseen, and so are copies", keeps_its_user, false },
		{ "a new user is not, nor that writes will stop", changes_its_user, false },
	};

	here = next_node(-1);
	there = next_node(here);
	meter_set_probes();
	displace_ourselves();
	for (int i = 0; i < ORACLE_TESTS; i++) {
		char *memory = map_private(tests[i].huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);

		report(tests[i].passes(memory), tests[i].name);
		munmap(memory, BYTES);
	}
}
