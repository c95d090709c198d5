// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "../base/charge.h"
#include "report.h"

/* The present is a few of a settled process's passes. */
#define PRESENT_MS	6000
/* A job's last seconds are seldom typical. A memory of this share spans the last third. */
#define LATE_ONE_IN	6
/* Until this share of the memory in use has moved, the job is as it started. */
#define UNMOVED_ONE_IN	16
/* A few passes that see this little are a job tidying up, and do not stand for it. */
#define SMALL_ONE_IN	8
#define MAX_SMALL	8
/* Once this share of the memory has moved, earlier passes say nothing about the present. */
#define OUTDATED_ONE_IN	8
/* A silence that has not lasted, as when a job tidies up, does not stand for a whole rest. */
#define UNTRUSTED_ONE_IN	8
/* With each pass, so that the last two or three stand for the start. */
#define START_FADES_THIRDS	2
/* Automatic balancing takes about this long to change the placement of a process left to it. */
#define FRESH_CPU_MS	10000

static_assert(NUMAHOME_NR_CAUSES <= NUMAHOME_MAX_CAUSES);

static size_t matrix_size(void)
{
	return nh_nr_nodes * nh_nr_nodes * sizeof(u64);
}

int nh_report_init(struct nh_report *report)
{
	spin_lock_init(&report->lock);
	report->matrix = kvzalloc(matrix_size(), NH_GFP_RECORD);
	report->last.matrix = kvzalloc(matrix_size(), NH_GFP_RECORD);
	return report->matrix && report->last.matrix ? 0 : -ENOMEM;
}

void nh_report_destroy(struct nh_report *report)
{
	kvfree(report->matrix);
	kvfree(report->last.matrix);
}

static u64 pages_acted_on(struct nh_client *client)
{
	return PHYS_PFN(nh_counters_read(client->counters, NUMAHOME_MOVED_BYTES) +
			nh_counters_read(client->counters, NUMAHOME_COPIED_BYTES) +
			nh_counters_read(client->counters, NUMAHOME_NEXT_TOUCH_MOVED_BYTES));
}

void nh_report_begin_pass(struct nh_report *report, struct nh_client *client)
{
	report->acted_before_pass = pages_acted_on(client);
	memset(report->matrix, 0, matrix_size());
	memset(&report->tally, 0, sizeof(report->tally));
}

struct nh_locality nh_report_locality(struct nh_report *report)
{
	struct nh_locality locality = {};

	for (int node = 0; node < nh_nr_nodes; node++) {
		const u64 *row = nh_report_row(report, node);

		for (int home = 0; home < nh_nr_nodes; home++) {
			locality.touched += row[home];
			if (row[home])
				nh_nodes_add(&locality.accessors, node);
		}
		locality.local += row[node];
	}
	return locality;
}

static void copy_remote_bytes(struct nh_accesses *accesses, const struct nh_tally *tally)
{
	for (int cause = 0; cause < NUMAHOME_NR_CAUSES; cause++)
		accesses->remote_bytes[cause] = tally->remote_pages[cause] * PAGE_SIZE;
}

/*
 * Windows differ even if no page moves. So the start is the last pass before a good part of
 * the memory had moved, and it differs from the end by no more than what has.
 */
static void count_bytes(struct nh_report *report, struct nh_locality now, u64 acted,
			struct nh_figures *figures)
{
	u64 start;

	if (now.touched * PAGE_SIZE < figures->touched / SMALL_ONE_IN &&
	    report->nr_small++ < MAX_SMALL)
		return;
	report->nr_small = 0;

	if (!report->start.touched || report->acted_before_pass < now.touched / UNMOVED_ONE_IN)
		report->start = now;
	start = mul_u64_u64_div_u64(report->start.local, now.touched, report->start.touched);
	start = clamp(start, now.local - min(now.local, acted), now.local + acted);

	figures->touched = now.touched * PAGE_SIZE;
	figures->start_local = start * PAGE_SIZE;
	figures->end_local = now.local * PAGE_SIZE;
	copy_remote_bytes(&figures->accesses, &report->tally);
}

static void estimate(struct nh_report *report, u64 now_ms, u64 in_use, bool trusted)
{
	u64 acted = report->acted_before_pass, ms = now_ms - report->estimated_ms;
	u64 outdating = acted - report->estimated_acted, weight;
	bool first = !report->weight;

	if (first) {
		report->first_ms = now_ms;
		ms = 0;
	} else if (!trusted) {
		ms /= UNTRUSTED_ONE_IN;
	}
	nh_estimate_fade(&report->estimate, outdating, in_use / OUTDATED_ONE_IN);
	weight = nh_estimate_add(&report->estimate, &report->tally, ms, PRESENT_MS);
	report->weight += DIV_ROUND_UP(weight, MSEC_PER_SEC);
	nh_estimate_fade_if_improved(&report->late_estimate, &report->tally, outdating,
				     in_use / OUTDATED_ONE_IN);
	nh_estimate_add(&report->late_estimate, &report->tally, ms,
			max_t(u64, (now_ms - report->first_ms) / LATE_ONE_IN, PRESENT_MS));
	report->estimated_ms = now_ms;
	report->estimated_acted = acted;

	/* Moves begin a few passes after the initialisation, which is no part of the start. */
	if (first || (trusted && acted < in_use / UNMOVED_ONE_IN)) {
		nh_estimate_fade(&report->start_estimate, START_FADES_THIRDS, 3);
		nh_estimate_add(&report->start_estimate, &report->tally, 0, PRESENT_MS);
	}
}

static u64 part_of(u64 whole, u32 share)
{
	return mul_u64_u32_shr(whole, share, NH_SHARE_BITS);
}

static void set_accesses(struct nh_accesses *accesses, const struct nh_report *report,
			 const struct nh_estimate *estimate, u64 weight)
{
	accesses->all = weight;
	accesses->local = part_of(weight, estimate->local);
	accesses->margin = part_of(weight, nh_estimate_margin(estimate));
	accesses->start_local = part_of(weight, report->start_estimate.local);
	accesses->start_margin = part_of(weight, nh_estimate_margin(&report->start_estimate));
	for (int cause = 0; cause < NUMAHOME_NR_CAUSES; cause++)
		accesses->remote[cause] = part_of(weight, estimate->remote[cause]);
}

/* Bring @figures, a copy of the report's, up to date with the pass. */
void nh_report_end_pass(struct nh_report *report, struct nh_client *client,
			const struct nh_policy *policy, const struct nh_account *account,
			struct nh_locality now, struct nh_figures *figures)
{
	figures->accessors = now.accessors;
	if (!now.touched)
		return;
	if (policy->pass.trusted)
		count_bytes(report, now, pages_acted_on(client), figures);
	estimate(report, policy->now_ms, min(account->last.watched, account->last.resident),
		 policy->pass.trusted);
	report->estimated_cpu_ms = account->last.cpu_ms;
	set_accesses(&figures->accesses, report, &report->late_estimate, report->weight);
	nh_report_count_time(report, account, figures);
}

/* The same after a review. An estimate stands for as long as nobody else places the pages. */
void nh_report_count_time(struct nh_report *report, const struct nh_account *account,
			  struct nh_figures *figures)
{
	struct nh_accesses *accesses = &figures->accesses;
	u64 cpu_ms = account->last.cpu_ms;
	u64 fresh_ms = FRESH_CPU_MS * max(nh_nodes_count(account->last.nodes), 1U);

	if (account->duty != NH_DUTY_ASIDE && account->settled)
		report->estimated_cpu_ms = cpu_ms;
	accesses->cpu_ms = cpu_ms;
	accesses->unseen_cpu_ms = !report->weight || cpu_ms > report->estimated_cpu_ms + fresh_ms ?
				  cpu_ms : 0;

	guard(spinlock)(&report->lock);
	report->last.accesses.cpu_ms = accesses->cpu_ms;
	report->last.accesses.unseen_cpu_ms = accesses->unseen_cpu_ms;
}

void nh_report_publish(struct nh_report *report, const struct nh_policy *policy,
		       const struct nh_bounds *bounds, u64 history_bytes)
{
	guard(spinlock)(&report->lock);
	swap(report->last.matrix, report->matrix);
	set_accesses(&report->last.accesses, report, &report->estimate, report->estimate.weight);
	copy_remote_bytes(&report->last.accesses, &report->tally);
	report->last.targets = bounds->targets;
	report->last.cpu_nodes = bounds->cpu_nodes;
	report->last.history_bytes = history_bytes;
	report->last.window_ms = policy->pace.window_ms;
	report->last.period_ms = policy->pace.period_ms;
	report->last.working = policy->pace.working;
}

void nh_report_set_duty(struct nh_report *report, const struct nh_account *account, bool running)
{
	bool settled = account->settled;

	guard(spinlock)(&report->lock);
	if (running)
		settled = !report->last.working;
	else
		report->last.history_bytes = 0;

	if (account->duty == NH_DUTY_ASIDE)
		report->last.state = NUMAHOME_STATE_ASIDE;
	else if (account->duty == NH_DUTY_WATCH && !running)
		report->last.state = NUMAHOME_STATE_NO_ROOM;
	else
		report->last.state = settled ? NUMAHOME_STATE_SETTLED : NUMAHOME_STATE_WORKING;
}

/* @matrix is NULL, or has the shape that the ABI gives it. */
void nh_report_read(struct nh_report *report, struct numahome_status *status, u64 *matrix)
{
	guard(spinlock)(&report->lock);
	status->memory_nodes = nh_nodes_to_mask(report->last.targets);
	status->cpu_nodes = nh_nodes_to_mask(report->last.cpu_nodes);
	status->window_ms = report->last.window_ms;
	status->period_ms = report->last.period_ms;
	status->history_bytes = report->last.history_bytes;
	status->state = report->last.state;

	for (int node = 0; matrix && node < nh_nr_nodes; node++) {
		for (int home = 0; home < nh_nr_nodes; home++)
			matrix[node * NUMAHOME_MAX_NODES + home] =
				report->last.matrix[node * nh_nr_nodes + home] * PAGE_SIZE;
	}
}

void nh_report_read_locality(struct nh_report *report, struct numahome_locality *locality)
{
	guard(spinlock)(&report->lock);
	nh_accesses_export(&report->last.accesses, locality);
}

/* One of the terms of @sum has changed. */
void nh_accesses_replace(struct nh_accesses *sum, const struct nh_accesses *old,
			 const struct nh_accesses *new)
{
	sum->all += new->all - old->all;
	sum->local += new->local - old->local;
	sum->margin += new->margin - old->margin;
	sum->start_local += new->start_local - old->start_local;
	sum->start_margin += new->start_margin - old->start_margin;
	sum->cpu_ms += new->cpu_ms - old->cpu_ms;
	sum->unseen_cpu_ms += new->unseen_cpu_ms - old->unseen_cpu_ms;
	for (int cause = 0; cause < NUMAHOME_NR_CAUSES; cause++) {
		sum->remote[cause] += new->remote[cause] - old->remote[cause];
		sum->remote_bytes[cause] += new->remote_bytes[cause] - old->remote_bytes[cause];
	}
}

void nh_accesses_export(const struct nh_accesses *accesses, struct numahome_locality *locality)
{
	locality->accesses = accesses->all;
	locality->local_accesses = accesses->local;
	locality->margin_accesses = accesses->margin;
	locality->start_local_accesses = accesses->start_local;
	locality->start_margin_accesses = accesses->start_margin;
	locality->cpu_ms = accesses->cpu_ms;
	locality->unseen_cpu_ms = accesses->unseen_cpu_ms;
	memcpy(locality->remote_accesses, accesses->remote, sizeof(accesses->remote));
	memcpy(locality->remote_bytes, accesses->remote_bytes, sizeof(accesses->remote_bytes));
}
