// SPDX-License-Identifier: GPL-2.0
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/tunables.h"
#include "query.h"
#include "registry.h"

#define MAX_REGIONS_PER_CALL	256

/* A record counts in units of 4 KiB whatever the page size, so a larger region fills several. */
#define UNITS_PER_PAGE	(PAGE_SIZE / SZ_4K)
#define RECORD_SIZE	(NUMAHOME_REGION_PAGES * SZ_4K)
#define RECORD_PAGES	(RECORD_SIZE / PAGE_SIZE)
/* Whoever reads regions will read them again, and needs them fresh. */
#define WANTED_MS		3000

/* The process's PID as the caller sees it, or 0 if the caller may not know of it. */
static pid_t visible_pid(struct nh_process *process)
{
	pid_t pid = pid_vnr(process->client.pid);
	struct nh_process *found;

	if (!pid)
		return 0;
	found = nh_process_of_pid(pid, PTRACE_MODE_READ_FSCREDS);
	if (IS_ERR(found))
		return 0;
	nh_process_put(found);
	return found == process ? pid : 0;
}

int nh_query_list(struct numahome_list *list)
{
	s32 __user *pids = u64_to_user_ptr(list->pids);
	struct nh_process *process;
	unsigned long id = 0;

	list->count = 0;
	while ((process = nh_process_next(&id))) {
		pid_t pid = visible_pid(process);

		nh_process_put(process);
		if (pid && list->count < list->capacity && put_user(pid, pids + list->count))
			return -EFAULT;
		list->count += !!pid;
		cond_resched();
	}
	return 0;
}

int nh_query_status(struct numahome_status *status)
{
	const size_t size = NUMAHOME_MAX_NODES * NUMAHOME_MAX_NODES * sizeof(u64);
	struct nh_process *process;

	u64 *matrix __free(kvfree) = status->matrix ? kvzalloc(size, GFP_KERNEL_ACCOUNT) : NULL;

	if (status->matrix && !matrix)
		return -ENOMEM;
	process = nh_process_of_pid(status->pid, PTRACE_MODE_READ_FSCREDS);
	if (IS_ERR(process))
		return PTR_ERR(process);

	memset_after(status, 0, matrix);
	status->flags = process->client.flags;
	status->job_id = process->job->id;
	status->replica_nodes = nh_nodes_to_mask(nh_mmu_nodes(&process->mmu));
	nh_report_read(&process->scan.report, status, matrix);
	if (nh_run() != NH_RUN_WORK)
		status->state = NUMAHOME_STATE_PAUSED;
	for (int node = 0; node < nh_nr_nodes; node++) {
		status->table_bytes[node] = nh_mmu_table_bytes(&process->mmu, nh_nodes_only(node));
		status->copy_bytes[node] = nh_copy_own_bytes(&process->copies, node);
	}
	nh_counters_read_all(process->client.counters, status->counters);
	nh_process_put(process);

	return matrix && copy_to_user(u64_to_user_ptr(status->matrix), matrix, size) ? -EFAULT : 0;
}

int nh_query_locality(struct numahome_locality *locality)
{
	struct nh_process *process = nh_process_of_pid(locality->pid, PTRACE_MODE_READ_FSCREDS);

	if (IS_ERR(process))
		return PTR_ERR(process);
	nh_report_read_locality(&process->scan.report, locality);
	nh_process_put(process);
	return 0;
}

static u32 flags_of(const struct nh_region *region)
{
	return (region->huge ? NUMAHOME_REGION_HUGE : 0) |
	       (nh_chunks_any(nh_region_written_lately(region)) ? NUMAHOME_REGION_WRITTEN : 0) |
	       (region->misplaced ? NUMAHOME_REGION_MISPLACED : 0) |
	       (region->mostly_ownerless ? NUMAHOME_REGION_SHARED : 0) |
	       (region->falsely_shared ? NUMAHOME_REGION_FALSELY_SHARED : 0);
}

/* Of the pages of a region, those of the record that begins with page @first. */
static unsigned int count_in_record(const struct nh_pages *pages, unsigned int first)
{
	return bitmap_weight(pages->chunk, first + RECORD_PAGES) -
	       bitmap_weight(pages->chunk, first);
}

/* A skimmed region has only a count. */
static u16 touched_in_record(const struct nh_region *region, const struct nh_accessor *accessor,
			     unsigned int first)
{
	if (UNITS_PER_PAGE == 1 || !accessor->nr_touched || region->state == NH_REGION_SKIMMED)
		return accessor->nr_touched;
	return count_in_record(&accessor->touched, first) * UNITS_PER_PAGE;
}

static void describe(struct nh_copies *copies, struct nh_region *region, unsigned long start,
		     struct numahome_region *record)
{
	unsigned int first = PHYS_PFN(start - nh_region_start(region));
	struct nh_pages copied;

	record->start = start;
	record->flags = flags_of(region);
	nh_for_each_accessor(accessor, region)
		record->touched[accessor->node] = touched_in_record(region, accessor, first);
	record->copy_nodes =
		nh_nodes_to_mask(nh_copy_describe(copies, nh_region_start(region), &copied));
	for (int unit = 0; record->copy_nodes && unit < NUMAHOME_REGION_PAGES; unit++) {
		if (nh_pages_has(&copied, first + unit / UNITS_PER_PAGE))
			record->copied[unit / 64] |= BIT_ULL(unit % 64);
	}
}

static int read_regions(struct nh_scan *scan, struct numahome_regions *request,
			struct numahome_region *records, unsigned int capacity)
{
	if (mutex_lock_killable(&scan->mutex))
		return -EINTR;
	for (request->count = 0; request->count < capacity; request->count++) {
		unsigned long index = request->start / NH_REGION_SIZE, start;
		struct nh_region *region = nh_regions_next(&scan->regions, &index, ULONG_MAX);

		if (!region)
			break;
		start = round_down(request->start, RECORD_SIZE);
		start = max(start, nh_region_start(region));
		describe(scan->copies, region, start, &records[request->count]);
		request->start = start + RECORD_SIZE;
	}
	mutex_unlock(&scan->mutex);
	return 0;
}

int nh_query_regions(struct numahome_regions *request)
{
	unsigned int capacity = min(request->count, MAX_REGIONS_PER_CALL);
	struct numahome_region *records __free(kvfree) = NULL;
	struct nh_process *process;
	int err;

	if (!capacity)
		return -EINVAL;
	records = kvcalloc(capacity, sizeof(*records), GFP_KERNEL_ACCOUNT);
	if (!records)
		return -ENOMEM;
	process = nh_process_of_pid(request->pid, PTRACE_MODE_READ_FSCREDS);
	if (IS_ERR(process))
		return PTR_ERR(process);
	nh_scan_want_figures(&process->scan, WANTED_MS);
	err = read_regions(&process->scan, request, records, capacity);
	nh_process_put(process);

	if (!err && copy_to_user(u64_to_user_ptr(request->regions), records,
				 request->count * sizeof(*records)))
		return -EFAULT;
	return err;
}

int nh_query_sample(struct numahome_sample *request)
{
	struct nh_process *process;
	int err;

	if (request->reserved || !request->count || request->count > NUMAHOME_SAMPLE_MAX_FAULTS ||
	    !request->duration_ms || request->duration_ms > NUMAHOME_SAMPLE_MAX_MS)
		return -EINVAL;
	process = nh_process_of_pid(request->pid, PTRACE_MODE_ATTACH_FSCREDS);
	if (IS_ERR(process))
		return PTR_ERR(process);
	nh_scan_want_figures(&process->scan, request->duration_ms);
	err = nh_mmu_sample(&process->mmu, request);
	nh_process_put(process);
	return err;
}

/* The job of a process, with a reference. */
struct nh_job *nh_query_job(const struct numahome_target *target)
{
	struct nh_process *process;
	struct nh_job *job;

	if (target->flags || target->nodes)
		return ERR_PTR(-EINVAL);
	process = nh_process_of_pid(target->pid, PTRACE_MODE_READ_FSCREDS);
	if (IS_ERR(process))
		return ERR_CAST(process);
	job = nh_job_get(process->job);
	nh_process_put(process);
	return job;
}
