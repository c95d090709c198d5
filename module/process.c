// SPDX-License-Identifier: GPL-2.0
/* Putting a process's layers together, attaching it, and taking it apart again. */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "base/charge.h"
#include "base/company.h"
#include "base/kernels.h"
#include "base/tunables.h"
#include "base/worker.h"
#include "registry.h"

/* A job that forks all the time should not keep grace periods running. */
#define BURIAL_MS	200

static LLIST_HEAD(graveyard);
static atomic_t nr_unfreed;

static void destroy(struct nh_process *process)
{
	struct nh_client *client = &process->client;

	nh_scan_destroy(&process->scan);
	nh_copies_destroy(&process->copies);
	nh_mmu_destroy(&process->mmu);
	nh_room_destroy_process(&process->room);
	nh_quota_weigh(&process->job->quota, &process->quota, (struct nh_resident){});
	nh_quota_settle(&process->job->quota, &process->quota, 0);
	if (client->budget) {
		nh_company_leave(nh_budget_company(client->budget), &process->scan.load);
		nh_budget_put(client->budget);
	}
	nh_job_put(process->job);
	put_pid(client->pid);
	kvfree(client->counters);
	kvfree(process);

	if (atomic_dec_and_test(&nr_unfreed))
		wake_up_var(&nr_unfreed);
}

static void bury(struct work_struct *work)
{
	struct llist_node *dead = llist_del_all(&graveyard);
	struct nh_process *process, *next;

	numahome_synchronize();
	nh_workers_release();
	llist_for_each_entry_safe(process, next, dead, grave) {
		destroy(process);
		cond_resched();
	}
}

static DECLARE_DELAYED_WORK(burial, bury);

static void last_put(struct kref *refs)
{
	struct nh_process *process = container_of(refs, struct nh_process, client.refs);

	/* It is charged to the job, and a hook that is still running has a hold of its own. */
	mmdrop(process->client.core.mm);
	/* For nh_processes_drain(): an earlier burial may free it before this one is queued. */
	guard(rcu)();
	llist_add(&process->grave, &graveyard);
	queue_delayed_work(NH_UNBOUND_WQ, &burial, msecs_to_jiffies(BURIAL_MS));
}

/* Wait until every process is freed. None may be attached any more. */
void nh_processes_drain(void)
{
	wait_var_event(&nr_unfreed, !atomic_read(&nr_unfreed));
	/* The notifier's last put runs with softirqs off, and may not have returned yet. */
	synchronize_rcu();
	flush_delayed_work(&burial);
}

/* The scanner has stopped. */
static void leave_job(struct nh_process *process)
{
	struct nh_counters *counters = process->client.counters;
	struct nh_job *job = process->job;

	if (process->scan.has_watched) {
		bool gained = nh_counters_read(counters, NUMAHOME_MOVED_BYTES) ||
			      nh_counters_read(counters, NUMAHOME_COPIED_BYTES);

		WRITE_ONCE(job->idle_looks, gained ? 0 : READ_ONCE(job->idle_looks) + 1);
	}
	nh_quota_weigh(&job->quota, &process->quota, (struct nh_resident){});
	nh_job_count_live(job, -1);
}

/* Undo attach_locked(). The caller holds the mmap write lock, or the mm has no users. */
static void detach_locked(struct nh_process *process)
{
	struct mm_struct *mm = process->client.core.mm;
	bool exiting = !atomic_read(&mm->mm_users);

	if (!exiting)
		mmap_assert_write_locked(mm);
	if (!process->attached)
		return;
	nh_room_begin_freeing(&process->room);
	scoped_guard(mutex, &process->room.stopping) {
		WRITE_ONCE(process->attached, false);
		nh_scan_stop(&process->scan);
		nh_scan_vacate(&process->scan,
			       exiting ? NH_COPY_FREED : NUMAHOME_COPY_DROPPED_OTHER_BYTES);
	}
	nh_room_end_freeing(&process->room);

	nh_count(&process->client, NUMAHOME_PROCESSES_DETACHED, 1);
	leave_job(process);
	nh_registry_remove(process);
	nh_mmu_detach(&process->mmu);
}

void nh_process_exit(struct nh_process *process)
{
	detach_locked(process);
}

static struct nh_process *process_of_mmu(struct nh_mmu *mmu)
{
	return container_of(mmu, struct nh_process, mmu);
}

static struct page **find_copies(struct nh_mmu *mmu, int node, unsigned long addr)
{
	return nh_copy_find(&process_of_mmu(mmu)->copies, node, addr);
}

static bool is_zoomed(struct nh_mmu *mmu, unsigned long addr)
{
	return nh_regions_zoomed_at(&process_of_mmu(mmu)->scan.regions, addr);
}

static void invalidate(struct nh_mmu *mmu, unsigned long start, unsigned long end,
		       const struct mmu_notifier_range *range)
{
	nh_copy_invalidate(&process_of_mmu(mmu)->copies, start, end, range);
}

static bool may_grow(struct nh_mmu *mmu)
{
	return nh_room_keep_margin(process_of_mmu(mmu));
}

static u64 bytes_held(struct nh_process *process)
{
	return READ_ONCE(process->scan.regions.bytes) +
	       nh_mmu_table_bytes(&process->mmu, nh_all_nodes());
}

/* Whoever asks for figures or copies gets them for a small process too. */
static struct nh_leeway leeway_of(struct nh_process *process)
{
	bool copies = (process->client.flags & NUMAHOME_COPY) ||
		      READ_ONCE(process->client.core.mm->node_copy_advised);
	struct nh_leeway leeway = { .factor = 1 };

	if (copies || (process->client.flags & NUMAHOME_OBSERVE) ||
	    nh_scan_is_wanted(&process->scan))
		leeway.floor_bytes = 256 * PAGE_SIZE;
	/* Each node that reads a table maps all of it, and will have a copy far larger. */
	if (copies)
		leeway.factor = DIV_ROUND_UP(nh_nodes_count(nh_worker_nodes()), 4);
	if (nh_always_watch())
		leeway.floor_bytes = S64_MAX;
	return leeway;
}

static bool within_quota(struct nh_mmu *mmu, size_t bytes)
{
	struct nh_process *process = process_of_mmu(mmu);
	struct nh_quota *quota = &process->job->quota;
	struct nh_leeway leeway = leeway_of(process);
	u64 total = bytes_held(process) + bytes;

	if (nh_quota_claim(quota, &process->quota, total, leeway))
		return true;
	/* It may have grown since it was last weighed. */
	nh_quota_weigh(quota, &process->quota, nh_bounds_resident(nh_mmu_mm(mmu)));
	return nh_quota_claim(quota, &process->quota, total, leeway);
}

static void overdrawn(struct nh_mmu *mmu)
{
	nh_scan_hurry(&process_of_mmu(mmu)->scan);
}

static void has_grown(struct nh_mmu *mmu)
{
	nh_scan_notice_growth(&process_of_mmu(mmu)->scan);
}

static const struct nh_mmu_ops mmu_ops = {
	.find_copies = find_copies,
	.is_zoomed = is_zoomed,
	.invalidate = invalidate,
	.may_grow = may_grow,
	.within_quota = within_quota,
	.overdrawn = overdrawn,
	.has_grown = has_grown,
};

static bool has_room(struct nh_scan *scan)
{
	struct nh_process *process = container_of(scan, struct nh_process, scan);

	return nh_mmu_is_running(scan->mmu) ? nh_room_keep_margin(process) :
					      nh_room_may_start(process);
}

static bool fits(struct nh_scan *scan, struct nh_resident resident, u64 more)
{
	struct nh_process *process = container_of(scan, struct nh_process, scan);
	struct nh_quota *quota = &process->job->quota;

	nh_quota_weigh(quota, &process->quota, resident);
	return nh_quota_would_grant(quota, &process->quota, bytes_held(process) + more,
				    leeway_of(process));
}

static void account(struct nh_scan *scan, const struct nh_figures *old,
		    const struct nh_figures *new)
{
	struct nh_process *process = container_of(scan, struct nh_process, scan);

	nh_job_update(process->job, old, new);
	/* Between passes the figure is an old one, and the tables may have grown. */
	nh_quota_settle(&process->job->quota, &process->quota,
			nh_mmu_is_running(&process->mmu) ? bytes_held(process) : new->overhead);
}

static const struct nh_scan_ops scan_ops = {
	.has_room = has_room,
	.fits = fits,
	.account = account,
};

static bool init_client(struct nh_client *client, const struct nh_request *request)
{
	kref_init(&client->refs);
	client->release = last_put;
	mmgrab(request->mm);
	client->core.mm = request->mm;
	client->pid = get_task_pid(request->task, PIDTYPE_TGID);
	client->flags = request->flags;
	client->nodes = request->nodes;
	nh_job_list_counters(request->job, client->job_counters);

	client->counters = nh_counters_alloc(NH_GFP_RECORD);
	client->budget = nh_budget_get(task_uid(request->task));
	return client->counters && client->budget;
}

static struct nh_process *create(const struct nh_request *request)
{
	struct nh_process *process = kvzalloc(sizeof(*process), NH_GFP_RECORD);
	bool complete;

	if (!process)
		return NULL;
	atomic_inc(&nr_unfreed);
	process->job = nh_job_get(request->job);
	complete = init_client(&process->client, request);
	complete &= nh_mmu_init(&process->mmu, &process->client, &mmu_ops);
	nh_copies_init(&process->copies, &process->mmu);
	nh_room_init_process(&process->room);
	if (nh_scan_init(&process->scan, &process->copies, &scan_ops) || !complete) {
		nh_process_put(process);
		return NULL;
	}
	if (request->forked)
		process->quota.inherited_pages = nh_bounds_resident(request->mm).anon;
	nh_scan_prepare(&process->scan, READ_ONCE(process->job->idle_looks));
	return process;
}

/* For a process that could not be attached. */
static void abandon(struct nh_process *process)
{
	nh_mmu_stop(&process->mmu);
	nh_process_put(process);
}

/* Consumes the reference on @process. */
static int attach_locked(struct nh_process *process)
{
	struct mm_struct *mm = process->client.core.mm;
	int err = rcu_access_pointer(mm->numahome) ? -EALREADY : nh_registry_add(process);
	bool may_stay;

	if (err)
		goto out_put;

	/* Pairs with nh_manage_follow_settings(). */
	smp_mb();
	err = nh_run() == NH_RUN_UNDO ? -ESHUTDOWN : nh_mmu_attach(&process->mmu);
	if (err)
		goto out_remove;

	nh_count(&process->client, NUMAHOME_PROCESSES_ATTACHED, 1);
	nh_job_count_live(process->job, 1);
	scoped_guard(mutex, &process->room.stopping) {
		WRITE_ONCE(process->attached, true);
		may_stay = nh_mmu_publish(&process->mmu);
		nh_scan_start(&process->scan);
	}
	if (may_stay)
		return 0;
	detach_locked(process);
	return -EMEDIUMTYPE;

out_remove:
	nh_registry_remove(process);
out_put:
	abandon(process);
	return err;
}

static int try_attach(const struct nh_request *request)
{
	struct mem_cgroup *previous = nh_charge_begin(request->mm);
	struct nh_process *process = create(request);
	int err;

	nh_charge_end(previous);
	if (!process) {
		nh_counters_add(nh_totals, NUMAHOME_ALLOC_FAILURES, 1);
		return -ENOMEM;
	}
	if (mmap_write_lock_killable(request->mm)) {
		abandon(process);
		return -EINTR;
	}
	err = attach_locked(process);
	mmap_write_unlock(request->mm);
	return err;
}

struct deferred_attach {
	struct work_struct work;
	const struct nh_request *request;
	int err;
};

static void attach_in_kworker(struct work_struct *work)
{
	struct deferred_attach *attach = container_of(work, struct deferred_attach, work);

	attach->err = try_attach(attach->request);
}

/*
 * Registering a notifier fails while any signal is pending, as SIGCHLD often is
 * in a shell that forks. A kworker gets no signals.
 */
int nh_process_attach(const struct nh_request *request)
{
	struct deferred_attach attach = { .request = request, .err = try_attach(request) };

	if (attach.err == -EINTR && !fatal_signal_pending(current)) {
		INIT_WORK_ONSTACK(&attach.work, attach_in_kworker);
		queue_work(NH_UNBOUND_WQ, &attach.work);
		flush_work(&attach.work);
		destroy_work_on_stack(&attach.work);
	}
	return attach.err;
}

static int detach(struct nh_process *process, bool killable)
{
	struct mm_struct *mm = process->client.core.mm;
	int err = 0;

	/* Without users, nh_process_exit() is doing it or has done it. */
	if (!mmget_not_zero(mm))
		return 0;
	if (killable)
		err = mmap_write_lock_killable(mm);
	else
		mmap_write_lock(mm);
	if (!err) {
		detach_locked(process);
		mmap_write_unlock(mm);
	}
	mmput(mm);
	return err;
}

void nh_process_detach(struct nh_process *process)
{
	detach(process, false);
}

/* For another process, which may hold its mmap lock over a read that never ends. */
int nh_process_detach_killable(struct nh_process *process)
{
	return detach(process, true);
}
