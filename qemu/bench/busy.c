// SPDX-License-Identifier: GPL-2.0
#include "bench.h"
#include "busy.h"

#define OWN_BYTES	(256 * KIB)

static work_fn *team_work;
static char *own_memory;
static unsigned long arrivals;

void busy_step(const struct worker *worker)
{
	write_pages(own_memory + worker->index * HUGE_PAGE, OWN_BYTES);
	/* An emulator with one thread goes on to the next CPU here. */
	cpu_relax();
}

void busy_meet(const struct worker *worker)
{
	unsigned long meeting = __atomic_fetch_add(&arrivals, 1, __ATOMIC_SEQ_CST) / nr_nodes;

	while (__atomic_load_n(&arrivals, __ATOMIC_SEQ_CST) / nr_nodes == meeting)
		busy_step(worker);
}

static void run_between_meetings(struct worker *worker)
{
	fill(own_memory + worker->index * HUGE_PAGE, OWN_BYTES, 0);
	busy_meet(worker);
	team_work(worker);
	busy_meet(worker);
}

void busy_run(work_fn *work)
{
	team_work = work;
	own_memory = map_anon(nr_nodes * HUGE_PAGE, SMALL_PAGES);
	team_run(run_between_meetings, NULL);
}
