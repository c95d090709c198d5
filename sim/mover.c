// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <string.h>

#include "base/defaults.h"
#include "mover.h"

static_assert(SIM_MAX_MOVERS >= NH_MAX_NODES && SIM_MAX_MOVERS >= NH_MAX_MOVERS);

struct task {
	struct sim_region *region;
	struct nh_action action;
};

void sim_movers_queue(struct sim_movers *movers, struct sim_region *region,
		      const struct nh_action *action)
{
	struct task task = { region, *action };

	if (!region->evidence->outcomes)
		region->evidence->outcomes = g_new0(struct nh_page_outcomes, 1);
	g_queue_push_tail(&movers->queues[action->node], g_memdup2(&task, sizeof(task)));
}

void sim_movers_discard(struct sim_movers *movers, bool copies_too)
{
	for (int node = 0; node < NH_MAX_NODES; node++) {
		GQueue *queue = &movers->queues[node];

		for (unsigned int left = queue->length; left; left--) {
			struct task *task = g_queue_pop_head(queue);

			if (copies_too || task->action.kind != NH_ACTION_COPY)
				g_free(task);
			else
				g_queue_push_tail(queue, task);
		}
	}
}

static int hottest_first(const void *a, const void *b, void *unused)
{
	const struct task *first = a, *second = b;

	return (int)second->region->evidence->heat - (int)first->region->evidence->heat;
}

void sim_movers_start(struct sim_movers *movers, const struct sim_machine *machine, s64 at_ns)
{
	for (int node = 0; node < machine->nr_nodes; node++)
		g_queue_sort(&movers->queues[node], hottest_first, NULL);
	for (int mover = 0; mover < machine->nr_nodes * machine->movers_per_node; mover++) {
		movers->free_at_ns[mover] = at_ns;
		movers->turns[mover] = 0;
		if (movers->queues[mover % machine->nr_nodes].length)
			movers->busy |= 1ULL << mover;
	}
}

/* In the module, all that wait for the cap wake in the same tick, so none is starved. */
static bool goes_before(const struct sim_movers *movers, int mover, int other)
{
	if (movers->free_at_ns[mover] == movers->free_at_ns[other])
		return movers->turns[mover] < movers->turns[other];
	return movers->free_at_ns[mover] < movers->free_at_ns[other];
}

/* The busy mover that is free first, or SIM_NO_MOVER. */
int sim_movers_next(const struct sim_movers *movers)
{
	int next = SIM_NO_MOVER;

	for (u64 rest = movers->busy; rest; rest &= rest - 1) {
		if (next == SIM_NO_MOVER || goes_before(movers, __ffs(rest), next))
			next = __ffs(rest);
	}
	return next;
}

/* Fill in @results, and return the pages for which the action succeeds. */
static struct nh_pages attempt(const struct sim_machine *machine, const struct task *task,
			       u8 *results)
{
	const struct nh_action *action = &task->action;
	const struct sim_region *region = task->region;
	struct nh_pages pages = action->pages, in_place, done = {};
	enum nh_result result = NH_RESULT_DONE;

	nh_pages_and(&pages, &region->present);
	if (action->kind == NH_ACTION_MOVE) {
		in_place = sim_region_pages_on(region, action->node);
		nh_pages_andnot(&pages, &in_place);
	}
	memset(results, NH_RESULT_IGNORED, NH_REGION_PAGES);
	for (int page = 0; page < NH_REGION_PAGES; page++) {
		if (!nh_pages_has(&pages, page))
			continue;
		if (machine->attempt && !(region->huge && page))
			result = machine->attempt(machine->context, action->kind,
						  region->key * NH_REGION_PAGES + page,
						  action->node);
		results[page] = result;
		if (result == NH_RESULT_DONE)
			nh_pages_add(&done, page);
	}
	return done;
}

static unsigned int copy(struct sim_world *world, const struct task *task,
			 const struct nh_pages *pages)
{
	struct sim_region *region = task->region;
	unsigned int made = 0;

	region->copied = *pages;
	region->copy_nodes = task->action.copy_to;
	nh_nodes_for_each(node, region->copy_nodes) {
		struct nh_pages copies = sim_region_copies_on(region, node);

		made += nh_pages_count(&copies);
	}
	sim_region_drop_tables(&world->memory, region);
	world->counters.copied += made;
	return made;
}

/* Returns the pages that were written to other memory. */
static unsigned int apply(struct sim_world *world, const struct task *task,
			  const struct nh_pages *pages)
{
	struct sim_region *region = task->region;

	switch (task->action.kind) {
	case NH_ACTION_MOVE:
		sim_region_move(&world->memory, region, pages, task->action.node);
		world->counters.moved += nh_pages_count(pages);
		return nh_pages_count(pages);
	case NH_ACTION_SPLIT:
		sim_region_drop_copies(&world->memory, region);
		sim_region_drop_tables(&world->memory, region);
		region->huge = false;
		world->counters.splits++;
		return 0;
	default:
		return copy(world, task, pages);
	}
}

/* Returns when @node has delivered or taken @pages more. */
static s64 use_node(struct sim_movers *movers, const struct sim_world *world, int node, s64 pages)
{
	s64 *clock_ns = &movers->node_clock_ns[node];

	if (!pages)
		return world->now_ns;
	*clock_ns = max(*clock_ns, world->now_ns) +
		    sim_transfer_ns(pages, world->machine.costs.node_mib_per_s);
	return *clock_ns;
}

/* Returns when the nodes at both ends let a move of @pages be over. */
static s64 use_nodes(struct sim_movers *movers, const struct sim_world *world,
		     const struct task *task, const struct nh_pages *pages)
{
	const struct sim_region *region = task->region;
	s64 end_ns;

	if (task->action.kind != NH_ACTION_MOVE)
		return world->now_ns;
	end_ns = use_node(movers, world, task->action.node, nh_pages_count(pages));
	for (struct sim_home *home = region->homes; home < region->homes + region->nr_homes; home++)
		end_ns = max(end_ns, use_node(movers, world, home->node,
					      nh_pages_count_common(pages, &home->pages)));
	return end_ns;
}

/* Returns the time at which the mover can go on. */
static s64 carry_out(struct sim_movers *movers, struct sim_world *world, const struct task *task)
{
	const struct sim_machine *machine = &world->machine;
	s64 page_ns = task->region->huge ? machine->costs.huge_move_ns :
					   machine->costs.small_move_ns;
	u8 results[NH_REGION_PAGES];
	struct nh_pages pages = attempt(machine, task, results);
	unsigned int asked = nh_pages_count(&task->action.pages), done = nh_pages_count(&pages);
	s64 arrival_ns = use_nodes(movers, world, task, &pages);
	unsigned int carried = done ? apply(world, task, &pages) : 0;
	s64 waste_ns = (s64)(asked - done) * machine->costs.page_ns;
	s64 end_ns = max(world->now_ns + carried * page_ns + waste_ns, arrival_ns);
	struct nh_receipt receipt;

	nh_outcome_note(&world->policy, task->region->evidence, &task->action, results, &receipt);
	world->counters.spread += receipt.spread;
	world->counters.attempts++;
	for (int result = 0; result < NH_NR_RESULTS; result++)
		world->counters.refused += receipt.refused[result];

	sim_spend_pages(&world->budgets, machine, end_ns, carried);
	sim_spend_time(&world->budgets, machine, end_ns, waste_ns);
	if (nh_outcome_was_wasteful(asked, done))
		return max(end_ns, world->budgets.scan_clock_ns);
	return end_ns;
}

/* Its own node's, or else the next that has work. NULL if none has. */
static GQueue *find_queue(struct sim_movers *movers, int nr_nodes, int mover)
{
	for (int i = 0; i < nr_nodes; i++) {
		GQueue *queue = &movers->queues[(mover + i) % nr_nodes];

		if (queue->length)
			return queue;
	}
	return NULL;
}

/* @mover is free. */
void sim_movers_step(struct sim_movers *movers, struct sim_world *world, int mover)
{
	GQueue *queue = find_queue(movers, world->machine.nr_nodes, mover);

	if (!queue) {
		movers->busy &= ~(1ULL << mover);
	} else if (world->budgets.bandwidth_clock_ns > world->now_ns) {
		movers->free_at_ns[mover] = world->budgets.bandwidth_clock_ns;
	} else {
		g_autofree struct task *task = g_queue_pop_head(queue);

		movers->free_at_ns[mover] = carry_out(movers, world, task);
		movers->turns[mover]++;
	}
}
