// SPDX-License-Identifier: GPL-2.0
/* When the scanner's steps run, and on which kthread. */
#include <linux/sched/cputime.h>

#include "../base/charge.h"
#include "../base/tunables.h"
#include "../base/worker.h"
#include "decide.h"
#include "duty.h"
#include "pass.h"
#include "window.h"

/* A step returns a delay for the next, or this if somebody else will queue it. */
#define HANDED_OVER	ULONG_MAX
#define ROOM_RECHECK_MS	1000

static void queue_step(struct nh_scan *scan, unsigned long delay)
{
	lockdep_assert_held(&scan->turn_lock);
	WRITE_ONCE(scan->due_at, jiffies + delay);
	scan->waiting = delay && !scan->urgent;
	nh_works_queue(&scan->works, scan->node, scan->waiting ? delay : 0);
}

/* Have the account reviewed at once, even in the middle of a window. */
void nh_scan_hurry(struct nh_scan *scan)
{
	guard(spinlock)(&scan->turn_lock);
	scan->urgent = true;
	if (scan->waiting)
		nh_works_queue(&scan->works, scan->node, 0);
	scan->waiting = false;
}

/* Watch the process for the next @ms, whatever its account says. */
void nh_scan_want_figures(struct nh_scan *scan, unsigned int ms)
{
	unsigned long until = jiffies + msecs_to_jiffies(ms);
	bool was_wanted = nh_scan_is_wanted(scan);

	if (!was_wanted || time_after(until, READ_ONCE(scan->wanted_until)))
		WRITE_ONCE(scan->wanted_until, until);
	if (!was_wanted && !nh_mmu_is_running(scan->mmu))
		nh_scan_hurry(scan);
}

static void wake_locked(struct nh_scan *scan, unsigned long delay)
{
	lockdep_assert_held(&scan->turn_lock);
	if (!scan->resting)
		return;
	WRITE_ONCE(scan->resting, false);
	queue_step(scan, delay);
}

/* Something has changed: cut the rest short. May be called under the page-table lock. */
void nh_scan_wake(struct nh_scan *scan)
{
	if (!READ_ONCE(scan->resting))
		return;
	guard(spinlock)(&scan->turn_lock);
	wake_locked(scan, max_t(long, scan->wake_at - jiffies, 0));
}

static bool has_grown(struct nh_scan *scan)
{
	return nh_pace_growth_ends_rest(&scan->policy, atomic_read(&scan->mmu->new_regions));
}

void nh_scan_notice_growth(struct nh_scan *scan)
{
	/* Pairs with the start of a rest. */
	smp_mb();
	if (has_grown(scan))
		nh_scan_wake(scan);
}

/* Keep automatic balancing off the process, or leave the process to it. */
static void claim_placement(struct nh_scan *scan)
{
	bool in_charge = nh_mmu_is_running(scan->mmu) ||
			 READ_ONCE(scan->account.duty) == NH_DUTY_DOZE;

	lockdep_assert_held(&scan->turn_lock);
	WRITE_ONCE(scan->client->core.placing,
		   nh_run() == NH_RUN_WORK && !(scan->client->flags & NUMAHOME_OBSERVE) &&
		   nh_nodes_any(READ_ONCE(scan->bounds.targets)) && in_charge);
}

void nh_scan_follow_settings(struct nh_scan *scan)
{
	guard(spinlock)(&scan->turn_lock);
	claim_placement(scan);
	wake_locked(scan, 0);
}

/* Taking turns spreads the cost evenly over the job's own nodes, and over no others. */
static void pass_turn_on(struct nh_scan *scan)
{
	struct nh_nodes nodes = scan->bounds.cpu_nodes;

	lockdep_assert_held(&scan->turn_lock);
	if (!nh_nodes_any(nodes))
		nodes = nh_worker_nodes();
	scan->node = nh_nodes_next(nodes, scan->node + 1);
	if (scan->node == NH_MAX_NODES)
		scan->node = nh_nodes_first(nodes);
}

/* Queue the next window, after @rest_ms or when the user's budget allows. */
static unsigned long rest(struct nh_scan *scan, unsigned int rest_ms)
{
	unsigned long debt = nh_budget_wait(scan->client->budget, NH_SCAN_TIME);
	unsigned long delay = max(debt, msecs_to_jiffies(rest_ms));
	unsigned long shortest = max(debt, msecs_to_jiffies(nh_pace_shortest_rest(rest_ms)));

	scan->phase = NH_PHASE_OPEN;
	nh_report_set_duty(&scan->report, &scan->account, nh_mmu_is_running(scan->mmu));

	guard(spinlock)(&scan->turn_lock);
	claim_placement(scan);
	pass_turn_on(scan);
	scan->wake_at = jiffies + shortest;
	/* Pairs with nh_scan_notice_growth(): it sees the rest, or we see the growth. */
	smp_store_mb(scan->resting, true);
	queue_step(scan, has_grown(scan) ? shortest : delay);
	return HANDED_OVER;
}

static unsigned long rest_in_pass(struct nh_scan *scan)
{
	unsigned int ms = nh_pace_rest_in_pass(&scan->policy);
	struct nh_bounds bounds;

	if (!ms || has_grown(scan) || nh_scan_is_wanted(scan))
		return rest(scan, 0);
	/*
	 * Two things cannot wait for the end of so long a pass: the job's quota, which forgets
	 * a process's size, and copies outside a cpuset that has shrunk.
	 */
	scan->ops->fits(scan, nh_bounds_resident(nh_mmu_mm(scan->mmu)), 0);
	nh_bounds_read(scan->client, &bounds);
	nh_copy_trim(scan->copies, &bounds);
	return rest(scan, ms);
}

static unsigned long finish_window(struct nh_scan *scan)
{
	scan->first = scan->last + 1;
	if (scan->first)
		return rest_in_pass(scan);

	nh_pass_end(scan);
	return rest(scan, scan->policy.pace.period_ms);
}

/* Settled processes all have their reviews at the same moments, for one wake-up on each node. */
static unsigned long rest_until_review(struct nh_scan *scan, int node, unsigned int ms)
{
	if (ms == NH_SETTLED_TICK_MS)
		ms += ms / 2 - (scan->policy.now_ms + ms / 2) % ms;
	/* Reviews are too short to move a kthread for, but must not stay on the last job's CPUs. */
	nh_worker_keep_to(node, NULL);
	return rest(scan, ms);
}

/* A review has interrupted a window or a rest. */
static unsigned long wait_on(struct nh_scan *scan)
{
	guard(spinlock)(&scan->turn_lock);
	WRITE_ONCE(scan->resting, scan->phase == NH_PHASE_OPEN);
	queue_step(scan, max_t(long, scan->due_at - jiffies, 0));
	return HANDED_OVER;
}

static unsigned long step(struct nh_scan *scan, int node, bool urgent)
{
	bool new_pass = scan->phase == NH_PHASE_OPEN && !scan->first;
	bool was_running = nh_mmu_is_running(scan->mmu);

	nh_pass_refresh_rules(scan);
	if (nh_run() != NH_RUN_WORK) {
		nh_pass_abandon(scan);
		return rest(scan, nh_tunable(NH_SCAN_PERIOD_MAX_MS));
	}

	if ((new_pass || urgent) && !nh_scan_is_on_duty(scan))
		return rest_until_review(scan, node, scan->account.tick_ms);
	if (urgent && was_running && time_before(jiffies, READ_ONCE(scan->due_at)))
		return wait_on(scan);

	if (new_pass)
		nh_bounds_read_cpus(scan->client, &scan->cpus);
	nh_worker_keep_to(node, &scan->cpus);
	if (new_pass && nh_pass_can_wait(scan))
		return rest(scan, scan->policy.pace.period_ms);

	switch (scan->phase) {
	case NH_PHASE_OPEN:
		if (new_pass && !nh_pass_begin(scan))
			return rest(scan, ROOM_RECHECK_MS);
		nh_window_open(scan);
		scan->phase = NH_PHASE_HARVEST;
		return msecs_to_jiffies(scan->policy.pace.window_ms);
	case NH_PHASE_HARVEST:
		nh_window_harvest(scan);
		scan->phase = NH_PHASE_DECIDE;
		fallthrough;
	case NH_PHASE_DECIDE:
		if (!nh_decide_some(scan, nh_worker_scratch(node)))
			return nh_budget_wait(scan->client->budget, NH_SCAN_TIME);
		scan->phase = NH_PHASE_FINISH;
		/* A slice is mostly one node's memory, and would keep only its mover busy. */
		if (scan->last != ULONG_MAX)
			break;
		if (!nh_pace_worth_moving(&scan->policy, !scan->first))
			nh_movers_discard(&scan->movers, false);
		if (nh_movers_start(&scan->movers, &scan->cpus))
			return HANDED_OVER;
		fallthrough;
	case NH_PHASE_FINISH:
		break;
	}
	return finish_window(scan);
}

/*
 * A wake-up that races with the end of a wait queues the work again as it starts. The step
 * then requeues that same work, which overrides it, or passes the turn on, or starts the movers.
 */
static bool begin_step(struct nh_scan *scan, int node, bool *urgent)
{
	guard(spinlock)(&scan->turn_lock);
	if (scan->node != node || nh_movers_are_busy(&scan->movers))
		return false;
	WRITE_ONCE(scan->resting, false);
	scan->waiting = false;
	*urgent = scan->urgent;
	scan->urgent = false;
	return true;
}

static void run_step(struct nh_works *works, int node)
{
	struct nh_scan *scan = container_of(works, struct nh_scan, works);
	u64 ns = task_sched_runtime(current);
	struct mem_cgroup *previous;
	unsigned long delay;
	bool urgent;

	if (!begin_step(scan, node, &urgent))
		return;
	previous = nh_charge_begin(nh_mmu_mm(scan->mmu));
	scoped_guard(mutex, &scan->mutex)
		delay = step(scan, node, urgent);
	nh_charge_end(previous);

	ns = task_sched_runtime(current) - ns;
	nh_count(scan->client, NUMAHOME_SCAN_NS, ns);
	nh_budget_spend(scan->client->budget, NH_SCAN_TIME, ns);
	if (delay == HANDED_OVER)
		return;
	guard(spinlock)(&scan->turn_lock);
	queue_step(scan, delay);
}

static void move_done(struct nh_movers *movers, const struct nh_move *move, const u8 *results,
		      struct nh_receipt *receipt)
{
	struct nh_scan *scan = container_of(movers, struct nh_scan, movers);

	guard(mutex)(&scan->mutex);
	nh_pass_refresh_rules(scan);
	nh_outcome_note(&scan->policy, move->cookie, &move->action, results, receipt);
}

static void movers_idle(struct nh_movers *movers)
{
	struct nh_scan *scan = container_of(movers, struct nh_scan, movers);

	guard(spinlock)(&scan->turn_lock);
	queue_step(scan, 0);
}

static const struct nh_movers_ops movers_ops = {
	.done = move_done,
	.idle = movers_idle,
};

/* Even if this fails, nh_scan_destroy() must follow. */
int nh_scan_init(struct nh_scan *scan, struct nh_copies *copies, const struct nh_scan_ops *ops)
{
	scan->copies = copies;
	scan->mmu = copies->mmu;
	scan->client = scan->mmu->client;
	scan->ops = ops;
	scan->checked_at = jiffies - HZ;
	scan->wanted_until = jiffies;
	spin_lock_init(&scan->turn_lock);
	mutex_init(&scan->mutex);
	nh_regions_init(&scan->regions, scan->mmu, &scan->mutex);
	nh_pace_init(&scan->policy);

	if (!nh_nodes_any(nh_worker_nodes()))
		return -ENOMEM;
	return nh_report_init(&scan->report) ?: nh_works_init(&scan->works, run_step) ?:
	       nh_movers_init(&scan->movers, copies, &movers_ops);
}

/* It has been vacated, or has never started. */
void nh_scan_destroy(struct nh_scan *scan)
{
	nh_movers_destroy(&scan->movers);
	nh_works_destroy(&scan->works);
	nh_report_destroy(&scan->report);
	nh_regions_destroy(&scan->regions);
	mutex_destroy(&scan->mutex);
}

void nh_scan_start(struct nh_scan *scan)
{
	guard(mutex)(&scan->mutex);
	scoped_guard(spinlock, &scan->turn_lock)
		scan->node = max(nh_node(cpu_to_node(raw_smp_processor_id())), 0) - 1;
	nh_movers_open(&scan->movers);
	nh_works_open(&scan->works);
	rest(scan, scan->account.duty == NH_DUTY_WATCH ? nh_tunable(NH_SCAN_PERIOD_MIN_MS) :
							 scan->account.tick_ms);
}

/*
 * When this returns, no kthread works for the process, and none will. An exit comes here
 * before it tears the mm down. So the kthreads need not count among the mm's users, which
 * would keep its memory and its executable busy after the parent's wait() has returned.
 */
void nh_scan_stop(struct nh_scan *scan)
{
	lockdep_assert_not_held(&scan->mutex);
	nh_works_close(&scan->works);
	nh_movers_close(&scan->movers);

	guard(spinlock)(&scan->turn_lock);
	WRITE_ONCE(scan->resting, false);
	scan->waiting = false;
}
