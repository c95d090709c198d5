/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A managed process: one mm, and each layer's state for it. Only this folder sees it whole.
 *
 * The locks, outermost first. Those of the kernel are in brackets.
 *
 *   run_mutex (sysfs.c)   changes of settings, and detaching for run=2
 *   [mmap lock]           for writing: attaching and detaching
 *   room.stopping         stopping and starting the scanner; its holder waits for
 *                         the kthreads, and allocates nothing
 *   scan.mutex            the regions, the policy, and starting and stopping the
 *                         replicas; its holder only ever tries the mmap lock
 *   [reclaim]
 *   copies.evicting       copies on their way out; its holder allocates nothing
 *   [inode lock], [folio lock], [rmap locks], [page-table lock]
 *   copies.sets' lock     the copies
 *   set->reading          reading one of a set's originals while it is copied
 *   replica->lock         one replica's tables; interrupts off
 *   mmu.gate.lock         the open invalidations and mmu.running; interrupts off
 *
 * scan.turn_lock nests inside the page-table lock, and a struct nh_works' lock, which
 * covers queueing, inside that. Nothing of ours nests inside scan.report.lock, job->lock,
 * job->quota.lock, budgets_lock, holders_lock (copy/room.c), store_mutex (base/tunables.c),
 * a lane's lock (move/queue.c), a company's (base/company.h), a kthread's (base/worker.c, which
 * may be taken under scan.mutex or the hotplug lock) or the locks of the xarrays of processes,
 * regions and loans.
 * Under a replica's lock nothing allocates, waits for an IPI or wakes a task.
 *
 * The MMU notifier holds one reference. After the last has gone, the process is
 * freed once numahome_synchronize() shows that no hook still uses it.
 */
#ifndef NUMAHOME_PROCESS_H
#define NUMAHOME_PROCESS_H

#include <linux/llist.h>

#include "job.h"
#include "room.h"
#include "scan/scan.h"

struct nh_process {
	struct nh_client client;
	struct nh_mmu mmu;
	struct nh_copies copies;
	struct nh_scan scan;
	struct nh_room room;
	struct nh_quota_part quota;

	struct nh_job *job;
	u32 id;				/* in the registry */
	bool attached;			/* changed under the mmap write lock and room.stopping */
	struct llist_node grave;
};

struct nh_request {
	struct task_struct *task;
	struct mm_struct *mm;
	struct nh_job *job;
	u32 flags;
	struct nh_nodes nodes;
	bool forked;			/* @mm shares its pages with the parent's */
};

int nh_process_attach(const struct nh_request *request);
void nh_process_detach(struct nh_process *process);
int nh_process_detach_killable(struct nh_process *process);
void nh_process_exit(struct nh_process *process);
void nh_processes_drain(void);

static inline struct nh_process *nh_process_of_core(struct numahome_mm *core)
{
	return container_of(core, struct nh_process, client.core);
}

static inline void nh_process_put(struct nh_process *process)
{
	nh_client_put(&process->client);
}

#endif /* NUMAHOME_PROCESS_H */
