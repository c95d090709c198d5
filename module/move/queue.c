// SPDX-License-Identifier: GPL-2.0
/* Each node's queue of moves, and the pace at which its kthreads work through it. */
#include <linux/list_sort.h>
#include <linux/sched/cputime.h>
#include <linux/slab.h>

#include "../base/charge.h"
#include "../base/tunables.h"
#include "../base/worker.h"
#include "../policy/policy.h"
#include "batch.h"

/* One for each tick. After these, the rest of the queue gets one each until one succeeds. */
#define MAX_LOCK_ATTEMPTS	25
/* A batch is paid for afterwards. Those of the extra kthreads stay within 0.1 s of the cap. */
#define MIB_PER_S_FOR_EXTRA	(10 * NH_REGION_SIZE / SZ_1M)

/* Each mover holds a range open, and the kernel another inside it while it freezes pages. */
static_assert(NH_GATE_SLOTS >= 2 * NH_MAX_MOVERS);

struct nh_lane {
	spinlock_t lock;		/* protects the moves while the movers are busy */
	struct list_head moves;
};

/* Queue a copy of @move for @node's kthreads. False if out of memory. */
bool nh_movers_queue(struct nh_movers *movers, int node, const struct nh_move *move)
{
	struct nh_move *queued = kmemdup(move, sizeof(*move), nh_gfp());

	if (queued)
		list_add_tail(&queued->link, &movers->lanes[node].moves);
	else
		nh_count(movers->mmu->client, NUMAHOME_ALLOC_FAILURES, 1);
	return queued;
}

static void discard(struct list_head *moves, bool copies_too)
{
	struct nh_move *move, *next;

	list_for_each_entry_safe(move, next, moves, link) {
		if (copies_too || move->action.kind != NH_ACTION_COPY) {
			list_del(&move->link);
			kfree(move);
		}
	}
}

void nh_movers_discard(struct nh_movers *movers, bool copies_too)
{
	WARN_ON_ONCE(atomic_read(&movers->nr_busy));
	for (int node = 0; node < nh_nr_nodes; node++)
		discard(&movers->lanes[node].moves, copies_too);
}

static int is_colder(void *unused, const struct list_head *a, const struct list_head *b)
{
	const struct nh_move *first = list_entry(a, struct nh_move, link);

	cond_resched();
	return first->heat < list_entry(b, struct nh_move, link)->heat;
}

/*
 * Add up to @wanted of the node's kthreads to @chosen, and at least one. A small job needs only
 * some of them, so they are taken in turn. Returns how many of the @extras are left.
 */
static unsigned int choose_workers(int node, unsigned int wanted, unsigned int extras,
				   unsigned long *chosen)
{
	/* A race only makes two jobs share a kthread. */
	static int last_chosen[NH_MAX_NODES];
	int id = READ_ONCE(last_chosen[node]);

	for (int tried = 0; wanted && tried < nh_worker_ids(); tried++) {
		id = (id + 1) % nh_worker_ids();
		if (!nh_worker_is_on_call(id) || nh_worker_node(id) != node ||
		    (id >= nh_nr_nodes && !extras))
			continue;
		wanted--;
		extras -= id >= nh_nr_nodes;
		__set_bit(id, chosen);
		WRITE_ONCE(last_chosen[node], id);
	}
	return extras;
}

/* As many as there are moves. They run on the job's @cpus, so it is those that bound them. */
static unsigned int workers_wanted(struct nh_lane *lane, int node, const struct cpumask *cpus)
{
	unsigned int own_cpus = cpumask_weight_and(cpus, cpumask_of_node(nh_nid(node)));

	return min_t(size_t, list_count_nodes(&lane->moves), nh_movers_on_node(own_cpus, 1));
}

/*
 * The hottest regions go first. @cpus stays as it is until the movers are idle or closed. Returns
 * false if nothing is queued. May sleep.
 */
bool nh_movers_start(struct nh_movers *movers, const struct cpumask *cpus)
{
	unsigned int extras = nh_tunable(NH_MIGRATE_MIB_PER_S) / MIB_PER_S_FOR_EXTRA;
	DECLARE_BITMAP(chosen, NH_MAX_WORKERS) = {};
	unsigned int id;

	for (int node = 0; node < nh_nr_nodes; node++) {
		struct nh_lane *lane = &movers->lanes[node];

		if (list_empty(&lane->moves))
			continue;
		list_sort(NULL, &lane->moves, is_colder);
		extras = choose_workers(node, workers_wanted(lane, node, cpus), extras, chosen);
	}
	movers->cpus = cpus;
	memset(movers->lock_attempts, 0, sizeof(movers->lock_attempts));
	atomic_set(&movers->nr_busy, bitmap_weight(chosen, NH_MAX_WORKERS));
	for_each_set_bit(id, chosen, NH_MAX_WORKERS)
		nh_works_queue(&movers->works, id, 0);
	return !bitmap_empty(chosen, NH_MAX_WORKERS);
}

static struct nh_move *take_move(struct nh_lane *lane)
{
	struct nh_move *move;

	guard(spinlock)(&lane->lock);
	move = list_first_entry_or_null(&lane->moves, struct nh_move, link);
	if (move)
		list_del(&move->link);
	return move;
}

static void put_back(struct nh_lane *lane, struct nh_move *move)
{
	guard(spinlock)(&lane->lock);
	list_add(&move->link, &lane->moves);
}

static void drain(struct nh_lane *lane)
{
	LIST_HEAD(moves);

	scoped_guard(spinlock, &lane->lock)
		list_splice_init(&lane->moves, &moves);
	discard(&moves, true);
}

static bool is_empty(struct nh_lane *lane)
{
	guard(spinlock)(&lane->lock);
	return list_empty(&lane->moves);
}

/*
 * A node's kthreads help the others once their own lane is empty: the next pass waits for the
 * longest lane, and a coupled job for the thread that loses its CPU the longest. NULL if all are.
 */
static struct nh_lane *find_lane(struct nh_movers *movers, int id)
{
	for (int i = 0; i < nh_nr_nodes; i++) {
		struct nh_lane *lane = &movers->lanes[(nh_worker_node(id) + i) % nh_nr_nodes];

		if (!is_empty(lane))
			return lane;
	}
	return NULL;
}

/*
 * The bandwidth cap counts only what arrives, so the time of the rest counts as scanning.
 * Returns the delay that this calls for.
 */
static unsigned long charge_waste(struct nh_budget *budget, const struct nh_move *move,
				  unsigned int done, u64 ns)
{
	unsigned int asked = nh_pages_count(&move->action.pages);

	if (done < asked)
		nh_budget_spend(budget, NH_SCAN_TIME, div_u64(ns * (asked - done), asked));
	return nh_outcome_was_wasteful(asked, done) ? nh_budget_wait(budget, NH_SCAN_TIME) : 0;
}

/* Returns the delay before the next move. */
static unsigned long move_next(struct nh_movers *movers, struct nh_lane *lane, int id)
{
	struct nh_budget *budget = movers->mmu->client->budget;
	unsigned long delay = nh_budget_wait(budget, NH_BANDWIDTH);
	u8 *attempts = &movers->lock_attempts[id];
	u64 before = task_sched_runtime(current);
	struct nh_move *move;
	unsigned int done;
	bool over;

	/* Look again now and then: the job may be paused meanwhile. */
	if (delay)
		return min(delay, HZ);
	move = take_move(lane);
	if (!move)
		return 0;
	*attempts += *attempts < MAX_LOCK_ATTEMPTS;
	over = nh_batch_run(movers, move, nh_worker_scratch(id), *attempts == MAX_LOCK_ATTEMPTS,
			    &done);
	delay = charge_waste(budget, move, done, task_sched_runtime(current) - before);
	if (!over) {
		put_back(lane, move);
		return 1;
	}
	if (done || *attempts < MAX_LOCK_ATTEMPTS)
		*attempts = 0;
	kfree(move);
	return min(delay, HZ);
}

/*
 * One batch each time, so that the jobs on this kthread take turns. A kthread stops only when
 * it holds no move and finds each lane empty, so the last to stop leaves none behind.
 */
static void run_lane(struct nh_works *works, int id)
{
	struct nh_movers *movers = container_of(works, struct nh_movers, works);
	struct nh_lane *lane = find_lane(movers, id);
	u64 before = task_sched_runtime(current);
	unsigned long delay = 0;

	nh_worker_take_turns_on(id, movers->cpus);
	if (lane && nh_run() == NH_RUN_WORK)
		delay = move_next(movers, lane, id);
	else if (lane)
		drain(lane);
	nh_count(movers->mmu->client, NUMAHOME_MIGRATE_NS, task_sched_runtime(current) - before);

	if (find_lane(movers, id))
		nh_works_queue(works, id, delay);
	else if (atomic_dec_and_test(&movers->nr_busy))
		movers->ops->idle(movers);
}

/* They begin closed. Even if this fails, nh_movers_destroy() must follow. */
int nh_movers_init(struct nh_movers *movers, struct nh_copies *copies,
		   const struct nh_movers_ops *ops)
{
	movers->mmu = copies->mmu;
	movers->copies = copies;
	movers->ops = ops;
	movers->lanes = kcalloc(nh_nr_nodes, sizeof(*movers->lanes), NH_GFP_RECORD);
	if (!movers->lanes)
		return -ENOMEM;
	for (int node = 0; node < nh_nr_nodes; node++) {
		spin_lock_init(&movers->lanes[node].lock);
		INIT_LIST_HEAD(&movers->lanes[node].moves);
	}
	return nh_works_init(&movers->works, run_lane);
}

void nh_movers_destroy(struct nh_movers *movers)
{
	nh_works_destroy(&movers->works);
	kfree(movers->lanes);
}

void nh_movers_open(struct nh_movers *movers)
{
	nh_works_open(&movers->works);
}

/* Waits for the batches that are running, and leaves the rest queued. */
void nh_movers_close(struct nh_movers *movers)
{
	nh_works_close(&movers->works);
	atomic_set(&movers->nr_busy, 0);
}
