// SPDX-License-Identifier: GPL-2.0
#include <linux/pid.h>

#include "../base/company.h"
#include "../base/trace.h"
#include "../base/tunables.h"
#include "../base/worker.h"
#include "../mmu/check.h"
#include "pass.h"

static_assert(NH_MAX_NODES == NUMAHOME_MAX_NODES);

/* Give the policy the time and the settings. */
void nh_pass_refresh_rules(struct nh_scan *scan)
{
	u32 flags = scan->client->flags;

	lockdep_assert_held(&scan->mutex);
	scan->policy.now_ms = jiffies64_to_msecs(get_jiffies_64());
	scan->policy.rules = (struct nh_rules) {
		.hot_windows = nh_tunable(NH_HOT_WINDOWS),
		.owner_lead_percent = nh_tunable(NH_OWNER_LEAD_PERCENT),
		.window_min_ms = nh_tunable(NH_SCAN_WINDOW_MIN_MS),
		.window_max_ms = nh_tunable(NH_SCAN_WINDOW_MAX_MS),
		.period_min_ms = nh_tunable(NH_SCAN_PERIOD_MIN_MS),
		.period_max_ms = nh_tunable(NH_SCAN_PERIOD_MAX_MS),
		.observe_only = flags & NUMAHOME_OBSERVE,
		.copy_ownerless = flags & NUMAHOME_COPY,
		.copy_advised = READ_ONCE(nh_mmu_mm(scan->mmu)->node_copy_advised),
		.copy_everything = nh_copies_everything(scan->copies),
	};
}

static int distance(int from, int to)
{
	return node_distance(nh_nid(from), nh_nid(to));
}

/* Cpusets, affinity and the machine itself can all change under a running job. */
void nh_pass_read_bounds(struct nh_scan *scan)
{
	struct nh_bounds bounds;

	lockdep_assert_held(&scan->mutex);
	nh_bounds_read(scan->client, &bounds);
	scan->bounds = bounds;
	scan->policy.crew = (struct nh_crew) {
		/* Without a tick, CPU time is up to a second late. */
		.busiest_nodes = bounds.tickless ? nh_no_nodes() : bounds.busiest_nodes,
		.others_ms = div_u64(bounds.cpu_ns - bounds.busiest_ns, NSEC_PER_MSEC),
	};
}

static void start_replicas(struct nh_scan *scan)
{
	struct nh_bounds *bounds = &scan->bounds;

	nh_places_set(&scan->policy.places, distance, nh_worker_nodes(), bounds->targets,
		      bounds->sources);
	nh_mmu_start(scan->mmu, bounds->cpu_nodes, &scan->policy.places, bounds->targets);
}

/* Before the process is attached. @idle_looks is for nh_duty_init(). */
void nh_scan_prepare(struct nh_scan *scan, unsigned int idle_looks)
{
	guard(mutex)(&scan->mutex);
	nh_pass_refresh_rules(scan);
	nh_pass_read_bounds(scan);
	nh_duty_init(&scan->account, scan->policy.now_ms, idle_looks);
	if (nh_always_watch()) {
		scan->account.duty = NH_DUTY_WATCH;
		if (scan->ops->has_room(scan))
			start_replicas(scan);
	}
	nh_report_publish(&scan->report, &scan->policy, &scan->bounds, 0);
}

static u64 own_copies(struct nh_scan *scan)
{
	u64 bytes = 0;

	for (int node = 0; node < nh_nr_nodes; node++)
		bytes += nh_copy_own_bytes(scan->copies, node);
	return bytes;
}

static bool note_region(void *arg, unsigned long start, int node)
{
	struct nh_scan *scan = arg;

	return nh_regions_note(&scan->regions, &scan->policy, start, node);
}

/*
 * Each window flushes the TLBs, which a nohz_full CPU is spared once the process has settled. The
 * replicas stay, so a node that turns to other memory misses, and the passes begin again.
 */
bool nh_pass_can_wait(struct nh_scan *scan)
{
	const struct nh_report *report = &scan->report;
	const struct nh_bounds *bounds = &scan->bounds;

	lockdep_assert_held(&scan->mutex);
	if (!bounds->tickless || !scan->account.settled || nh_scan_is_wanted(scan) ||
	    nh_always_watch() || !nh_mmu_is_running(scan->mmu) ||
	    !nh_pace_may_suspend(&scan->policy, atomic_read(&scan->mmu->new_regions)))
		return false;
	nh_copy_trim(scan->copies, bounds);
	if (scan->policy.rules.copy_advised && !report->figures.copies)
		return false;
	return own_copies(scan) == report->figures.copies &&
	       nh_nodes_equal(bounds->cpu_nodes, report->last.cpu_nodes) &&
	       nh_nodes_equal(bounds->targets, report->last.targets);
}

/* The bounds have just been read. Returns false if there is no room for replicas. */
bool nh_pass_begin(struct nh_scan *scan)
{
	unsigned int new_regions = atomic_read(&scan->mmu->new_regions);

	nh_copy_trim(scan->copies, &scan->bounds);
	if (!scan->ops->has_room(scan))
		return false;
	start_replicas(scan);
	nh_mmu_discover(scan->mmu, note_region, scan);

	nh_pace_begin_pass(&scan->policy, new_regions);
	nh_report_begin_pass(&scan->report, scan->client);
	return nh_mmu_is_running(scan->mmu);
}

static void hand_in(struct nh_scan *scan, const struct nh_figures *figures)
{
	scan->ops->account(scan, &scan->report.figures, figures);
	scan->report.figures = *figures;
}

/* The account has been reviewed, which may or may not lead to a pass. */
void nh_pass_count_time(struct nh_scan *scan)
{
	struct nh_figures figures = scan->report.figures;

	lockdep_assert_held(&scan->mutex);
	nh_report_count_time(&scan->report, &scan->account, &figures);
	hand_in(scan, &figures);
}

/* Give the job @figures, with the memory that the process holds now. */
static void account(struct nh_scan *scan, struct nh_figures *figures)
{
	figures->overhead = scan->regions.bytes + nh_mmu_table_bytes(scan->mmu, nh_all_nodes());
	figures->copies = own_copies(scan);
	hand_in(scan, figures);
}

static void check_now_and_then(struct nh_scan *scan)
{
	if (!IS_ENABLED(CONFIG_NUMAHOME_DEBUG) || time_before(jiffies, scan->checked_at + HZ))
		return;
	nh_check_replicas(scan->mmu);
	scan->checked_at = jiffies;
}

void nh_pass_end(struct nh_scan *scan)
{
	struct nh_locality locality = nh_report_locality(&scan->report);
	struct nh_figures figures = scan->report.figures;
	struct nh_policy *policy = &scan->policy;

	lockdep_assert_held(&scan->mutex);
	nh_pace_end_pass(policy);
	nh_company_update(nh_budget_company(scan->client->budget), &scan->load, policy->held,
			  scan->bounds.thread_nodes, &policy->company);
	nh_report_end_pass(&scan->report, scan->client, policy, &scan->account, locality, &figures);
	account(scan, &figures);
	nh_report_publish(&scan->report, policy, &scan->bounds, scan->regions.bytes);

	nh_count(scan->client, NUMAHOME_SCAN_PASSES, 1);
	trace_numahome_scan_pass(pid_nr(scan->client->pid), locality.touched, locality.local,
				 policy->pass.pending, policy->pass.misplaced, policy->pass.trusted,
				 policy->pace.window_ms, policy->pace.period_ms);
	check_now_and_then(scan);
}

/* Scanning is paused. The replicas go on, and the next pass looks for what they gained. */
void nh_pass_abandon(struct nh_scan *scan)
{
	nh_movers_discard(&scan->movers, true);
	nh_pass_read_bounds(scan);
	nh_copy_trim(scan->copies, &scan->bounds);
	scan->first = 0;
	atomic_set(&scan->mmu->new_regions, nh_mmu_is_running(scan->mmu));
}

/* Free all tables, copies and history. What the last pass showed stays. */
void nh_pass_vacate(struct nh_scan *scan, enum numahome_counter reason)
{
	struct nh_figures figures = scan->report.figures;

	lockdep_assert_held(&scan->mutex);
	account(scan, &figures);

	nh_movers_discard(&scan->movers, true);
	nh_mmu_stop(scan->mmu);
	nh_copy_drop(scan->copies, 0, ULONG_MAX, reason);
	nh_regions_free_all(&scan->regions, &scan->policy);
	nh_pace_restart(&scan->policy);
	scan->first = 0;

	/* A zap that is under way is about to free what it still has. */
	figures.overhead = 0;
	figures.copies = 0;
	hand_in(scan, &figures);
}

/* The scanner has stopped. */
void nh_scan_vacate(struct nh_scan *scan, enum numahome_counter reason)
{
	guard(mutex)(&scan->mutex);
	if (scan->account.duty != NH_DUTY_WATCH)
		return;
	nh_pass_vacate(scan, reason);
	nh_report_begin_pass(&scan->report, scan->client);
	nh_report_publish(&scan->report, &scan->policy, &scan->bounds, 0);
}
