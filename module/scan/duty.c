// SPDX-License-Identifier: GPL-2.0
#include "../base/tunables.h"
#include "../mmu/arch/arch.h"
#include "duty.h"
#include "pass.h"

/* A review costs about as much as this much toll. */
#define MIN_TOLL_PER_REVIEW	64

static struct nh_vitals read_vitals(struct nh_scan *scan)
{
	struct nh_resident resident = nh_bounds_resident(nh_mmu_mm(scan->mmu));
	struct nh_vitals vitals = {
		.faults = scan->bounds.faults,
		.toll = atomic_long_read(&scan->mmu->toll),
		.cpu_ms = div_u64(scan->bounds.cpu_ns, NSEC_PER_MSEC),
		.moved = PHYS_PFN(nh_counters_read(scan->client->counters, NUMAHOME_MOVED_BYTES)),
		.resident = resident.anon + resident.other,
		.watched = scan->regions.count * NH_REGION_PAGES,
		.tables = PHYS_PFN(nh_mmu_table_bytes(scan->mmu, nh_all_nodes())) *
			  NH_REGIONS_PER_TABLE,
		.asked = atomic64_read(&scan->asked),
		.nodes = scan->bounds.thread_nodes,
		.tickless = scan->bounds.tickless,
		.wanted = nh_scan_is_wanted(scan) || nh_always_watch(),
	};
	u64 least = nh_mmu_is_running(scan->mmu) ? 0 : nh_mmu_least_bytes(vitals.nodes);

	for (int node = 0; node < nh_nr_nodes; node++)
		vitals.copies += PHYS_PFN(nh_copy_bytes(scan->copies, node));
	vitals.fits = scan->ops->fits(scan, resident, least);
	if (atomic_xchg(&scan->mmu->over_quota, 0))
		vitals.fits = false;
	return vitals;
}

/* Returns true if the process is to be watched. No mover may be running. */
bool nh_scan_is_on_duty(struct nh_scan *scan)
{
	struct nh_account *account = &scan->account;
	enum nh_duty before = account->duty;
	struct nh_vitals vitals;
	s64 credit;

	nh_pass_read_bounds(scan);
	vitals = read_vitals(scan);
	nh_duty_review(account, &scan->policy, &vitals);
	nh_pass_count_time(scan);

	if (account->duty == NH_DUTY_ASIDE && before != NH_DUTY_ASIDE)
		nh_count(scan->client, NUMAHOME_STOOD_ASIDE, 1);
	if (account->duty != NH_DUTY_WATCH) {
		nh_mmu_limit_toll(scan->mmu, LONG_MAX);
		if (before == NH_DUTY_WATCH)
			nh_pass_vacate(scan, NUMAHOME_COPY_DROPPED_OTHER_BYTES);
		return false;
	}
	scan->has_watched = true;
	credit = max_t(s64, nh_duty_credit(account), MIN_TOLL_PER_REVIEW);
	nh_mmu_limit_toll(scan->mmu, vitals.wanted ? LONG_MAX : vitals.toll + credit);
	return true;
}
