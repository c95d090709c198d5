// SPDX-License-Identifier: GPL-2.0
/*
 * A hybrid MPI and OpenMP solver with the usual mistake: each rank's first thread fills its whole
 * slab. The ranks update their cells and swap halos until the pages are with the threads that
 * use them, or the time is up. Each rank then prints the share, as move_pages(2) sees it.
 *
 * Usage: hybrid SECONDS
 */
#include <err.h>
#include <mpi.h>
#include <numaif.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE_BYTES	4096
#define PAGES		4096
#define CELL_BYTES	256
#define PAGE_CELLS	(PAGE_BYTES / CELL_BYTES)
#define CELLS		(PAGES * PAGE_CELLS)
#define GOAL_PERCENT	95

struct cell {
	unsigned long value;
} __attribute__((__aligned__(CELL_BYTES)));

static struct cell *slab;
static int user_node[PAGES];
static int rank, ranks;

static unsigned long first_value(int of_rank, int cell)
{
	return (unsigned long)of_rank * CELLS + cell;
}

static void fill(void)
{
	size_t bytes = CELLS * sizeof(*slab);

	slab = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (slab == MAP_FAILED || madvise(slab, bytes, MADV_NOHUGEPAGE))
		err(EXIT_FAILURE, "cannot map the slab");
	for (int cell = 0; cell < CELLS; cell++)
		slab[cell].value = first_value(rank, cell);
}

static void sweep(void)
{
#pragma omp parallel
	{
		unsigned int node;

		getcpu(NULL, &node);
#pragma omp for schedule(static)
		for (int page = 0; page < PAGES; page++) {
			for (int cell = 0; cell < PAGE_CELLS; cell++)
				slab[page * PAGE_CELLS + cell].value++;
			user_node[page] = node;
		}
	}
}

static void check_cell(const struct cell *cell, unsigned long expected)
{
	if (cell->value != expected)
		errx(EXIT_FAILURE, "WRONG DATA: %lu, not %lu", cell->value, expected);
}

/* The halo is large enough for Open MPI to read it straight out of the other rank's slab. */
static void swap_halos(unsigned long sweeps)
{
	static struct cell halo[16 * PAGE_CELLS];
	int cells = sizeof(halo) / sizeof(*halo), left = (rank + ranks - 1) % ranks;

	MPI_Sendrecv(&slab[CELLS - cells], sizeof(halo), MPI_BYTE, (rank + 1) % ranks, 0,
		     halo, sizeof(halo), MPI_BYTE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int cell = 0; cell < cells; cell++)
		check_cell(&halo[cell], first_value(left, CELLS - cells + cell) + sweeps);
}

static int percent_home(void)
{
	static void *addresses[PAGES];
	static int nodes[PAGES];
	int home = 0;

	for (int page = 0; page < PAGES; page++)
		addresses[page] = &slab[page * PAGE_CELLS];
	if (move_pages(0, PAGES, addresses, NULL, nodes, 0))
		err(EXIT_FAILURE, "move_pages");
	for (int page = 0; page < PAGES; page++)
		home += nodes[page] == user_node[page];
	return 100 * home / PAGES;
}

static int all_agree(int mine)
{
	int all;

	MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
	return all;
}

int main(int argc, char **argv)
{
	unsigned long sweeps = 0;
	double deadline;
	int home, level;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
	if (argc != 2)
		errx(2, "usage: hybrid SECONDS");
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	fill();

	deadline = MPI_Wtime() + atoi(argv[1]);
	do {
		for (int round = 0; round < 20; round++, sweeps++)
			sweep();
		swap_halos(sweeps);
		home = percent_home();
	} while (!all_agree(home >= GOAL_PERCENT) && all_agree(MPI_Wtime() < deadline));

	for (int cell = 0; cell < CELLS; cell++)
		check_cell(&slab[cell], first_value(rank, cell) + sweeps);
	printf("rank %d nodes %d,%d home %d%%\n", rank, user_node[0], user_node[PAGES - 1], home);
	MPI_Finalize();
	return EXIT_SUCCESS;
}
