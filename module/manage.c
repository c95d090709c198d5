// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/delay.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "base/tunables.h"
#include "base/worker.h"
#include "manage.h"
#include "registry.h"

#define DETACH_ROUNDS	50
#define DETACH_ROUND_MS	20

/* Why no process can have replicas, or NULL. */
const char *nh_manage_obstacle(void)
{
	return nh_mmu_obstacle();
}

static bool may_opt_in(void)
{
	return nh_tunable(NH_UNPRIVILEGED) || capable(CAP_SYS_ADMIN);
}

static int check_request(u64 flags)
{
	const u64 modes = NUMAHOME_OBSERVE | NUMAHOME_COPY;

	if ((flags & ~modes) != NUMAHOME_MANAGE || (flags & modes) == modes)
		return -EINVAL;
	if (nh_manage_obstacle() ||
	    ((flags & NUMAHOME_COPY) && !IS_ENABLED(CONFIG_NUMAHOME_COPIES)))
		return -EOPNOTSUPP;
	if (num_online_nodes() < 2)
		return -ENODEV;
	if (!may_opt_in())
		return -EPERM;
	return nh_run() == NH_RUN_UNDO ? -ESHUTDOWN : 0;
}

/* Start a new job. It replaces @old, if there is one, and counts towards it. */
static int opt_in(struct task_struct *task, struct mm_struct *mm, u32 flags, u64 nodes,
		  struct nh_process *old)
{
	struct nh_request request = {
		.task = task,
		.mm = mm,
		.flags = flags,
		.nodes = nh_nodes_from_mask(nodes),
	};
	int err;

	/* Until it execs, the child of vfork() has only its parent's memory. */
	if (READ_ONCE(task->vfork_done))
		return -EBUSY;
	if (nh_nodes_any(nh_nodes_andnot(request.nodes, nh_bounds_of_task(task))))
		return -ERANGE;
	request.job = nh_job_create(old ? old->job : NULL);
	if (!request.job)
		return -ENOMEM;

	if (old)
		nh_process_detach(old);
	err = nh_process_attach(&request);
	nh_job_put(request.job);
	return err;
}

int nh_manage_attach(const struct numahome_target *target)
{
	struct task_struct *task;
	struct mm_struct *mm;
	int err = check_request(target->flags);

	if (err)
		return err;
	mm = nh_access_pid(target->pid, PTRACE_MODE_ATTACH_FSCREDS, &task);
	if (IS_ERR(mm))
		return PTR_ERR(mm);

	err = opt_in(task, mm, target->flags, target->nodes, NULL);
	mmput(mm);
	put_task_struct(task);
	return err;
}

int nh_manage_detach(const struct numahome_target *target)
{
	struct nh_process *process;
	int err;

	if (target->flags || target->nodes)
		return -EINVAL;
	process = nh_process_of_pid(target->pid, PTRACE_MODE_ATTACH_FSCREDS);
	if (IS_ERR(process))
		return PTR_ERR(process);
	err = nh_process_detach_killable(process);
	nh_process_put(process);
	return err;
}

int nh_manage_next_touch(const struct numahome_next_touch *range)
{
	struct mm_struct *mm;
	int err;

	if (range->reserved)
		return -EINVAL;
	if (!IS_ENABLED(CONFIG_NUMAHOME_NEXT_TOUCH))
		return -EOPNOTSUPP;
	mm = nh_access_pid(range->pid, PTRACE_MODE_ATTACH_FSCREDS, NULL);
	if (IS_ERR(mm))
		return PTR_ERR(mm);
	err = numahome_next_touch(mm, range->start, range->length);
	mmput(mm);
	return err;
}

long nh_manage_prctl(int option, unsigned long flags, unsigned long nodes)
{
	struct nh_process *process = nh_process_of_mm(current->mm);
	long ret = 0;

	if (option == PR_GET_NUMAHOME)
		ret = flags || nodes ? -EINVAL : process ? (long)process->client.flags : 0;
	else if (flags)
		ret = check_request(flags) ?: opt_in(current, current->mm, flags, nodes, process);
	else if (nodes)
		ret = -EINVAL;
	else if (process)
		nh_process_detach(process);

	if (process)
		nh_process_put(process);
	return ret;
}

void nh_manage_inherit(struct nh_process *parent, struct task_struct *task, struct mm_struct *mm,
		       bool gains_privilege)
{
	struct nh_request request = {
		.task = task,
		.mm = mm,
		.job = parent->job,
		.flags = parent->client.flags,
		.nodes = parent->client.nodes,
		.forked = task != current,
	};

	if (gains_privilege || nh_process_attach(&request))
		nh_count(&parent->client, NUMAHOME_PROCESSES_REFUSED, 1);
}

/* Returns false if there was none. */
static bool act_on_all(void (*act)(struct nh_process *process))
{
	struct nh_process *process;
	unsigned long id = 0;
	bool any = false;

	/* Pairs with nh_process_attach(): it sees the new run, or we see its process. */
	smp_mb();
	while ((process = nh_process_next(&id))) {
		act(process);
		nh_process_put(process);
		any = true;
		cond_resched();
	}
	return any;
}

static void detach_unless_killed(struct nh_process *process)
{
	nh_process_detach_killable(process);
}

static void detach_unless_busy(struct nh_process *process)
{
	if (!rwsem_is_locked(&process->client.core.mm->mmap_lock))
		detach_unless_killed(process);
}

static void follow_settings(struct nh_process *process)
{
	nh_scan_follow_settings(&process->scan);
}

/* When this returns with run at 0 or 2, no page is moving any more. */
void nh_manage_follow_settings(void)
{
	act_on_all(follow_settings);
	if (nh_run() == NH_RUN_UNDO) {
		/* One process that is stuck must not keep the others managed. */
		for (int i = 0; i < DETACH_ROUNDS && act_on_all(detach_unless_busy); i++)
			msleep(DETACH_ROUND_MS);
		act_on_all(detach_unless_killed);
	}
	if (nh_run() != NH_RUN_WORK)
		nh_workers_flush();
}

/* For unloading: no new process can be attached any more. */
void nh_manage_detach_all(void)
{
	act_on_all(nh_process_detach);
}
