// SPDX-License-Identifier: GPL-2.0
/*
 * Accesses that qemu/tests/test_recording.py knows, each kind in an area of its
 * own. Prints each area's name and address. Needs nodes 0 to 3, with CPUs.
 */
#include <err.h>
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "known-code.h"

#define LINE_SIZE	64
#define PAGE_SIZE	4096
#define AREA_BYTES	(64 * PAGE_SIZE)
/* More pages than a batch starts with room for. */
#define SWEEP_BYTES	(2048 * PAGE_SIZE)
#define FIRST_ADDRESS	0x200000000000UL
#define NODES		4
#define HOT_ROUNDS	10
#define NAP_US		30000

/* At addresses of our own choice: the kernel would reuse those that the loader has just used. */
static volatile char *area(const char *name, size_t bytes)
{
	static char *next = (char *)FIRST_ADDRESS;
	char *start = mmap(next, bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | MAP_FIXED_NOREPLACE, -1, 0);

	if (start == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map '%s'", name);
	printf("%s %p %zu\n", name, start, bytes);
	next += bytes;
	return start;
}

static void go_to(int node)
{
	if (numa_run_on_node(node))
		err(EXIT_FAILURE, "cannot run on node %d", node);
}

/* Node n writes every line of its quarter, and then the next node reads every other line. */
static void sweep(volatile char *start)
{
	const size_t part = SWEEP_BYTES / NODES;

	for (int node = 0; node < NODES; node++, start += part) {
		go_to(node);
		for (size_t offset = 0; offset < part; offset += LINE_SIZE)
			start[offset] = 1;
		go_to((node + 1) % NODES);
		for (size_t offset = 0; offset < part; offset += 2 * LINE_SIZE)
			(void)start[offset];
	}
}

/* Each page is written by every node in quick succession, from the last node down. */
static void relay(volatile char *start)
{
	for (size_t offset = 0; offset < AREA_BYTES; offset += 8 * PAGE_SIZE) {
		for (int node = NODES - 1; node >= 0; node--) {
			go_to(node);
			start[offset] = 1;
		}
	}
}

/* One word, which stays in the cache: it is read in bursts, and at last written. */
static void stay_hot(volatile char *word)
{
	for (int round = 0; round < HOT_ROUNDS; round++) {
		for (int i = 0; i < 1000; i++)
			(void)*word;
		usleep(NAP_US);
	}
	*word = 1;
}

static void fill_by_system_call(volatile char *start)
{
	int file = memfd_create("source", 0);

	if (file < 0 || ftruncate(file, AREA_BYTES) ||
	    read(file, (char *)start, AREA_BYTES) != AREA_BYTES)
		err(EXIT_FAILURE, "cannot read from a memfd");
}

int main(void)
{
	sweep(area("swept", SWEEP_BYTES));
	relay(area("relayed", AREA_BYTES));
	area("untouched", AREA_BYTES);
	go_to(2);
	stay_hot(area("hot", PAGE_SIZE));
	fill_in_bulk(area("string", AREA_BYTES), AREA_BYTES);
	fill_by_system_call(area("kernel", AREA_BYTES));
	return EXIT_SUCCESS;
}
