// SPDX-License-Identifier: GPL-2.0
#include <linux/mempolicy.h>
#include <linux/nodemask.h>
#include <linux/sched/isolation.h>
#include <linux/sched/rt.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "bounds.h"
#include "worker.h"

/* On its own node, a thread's policy counts for so much more than elsewhere. */
#define HOME_VOTE_SHIFT	10

/* The nodes with memory that @task's cpuset allows. */
struct nh_nodes nh_bounds_of_task(struct task_struct *task)
{
	struct nh_nodes nodes = nh_nodes_of_nids(&node_states[N_MEMORY]);

#ifdef CONFIG_CPUSETS
	nodes = nh_nodes_and(nodes, nh_nodes_of_nids(&task->mems_allowed));
#endif
	return nodes;
}

static void add_thread(struct nh_bounds *bounds, struct task_struct *thread,
		       struct nh_nodes with_cpus)
{
	struct nh_nodes here = nh_nodes_of_nid(cpu_to_node(task_cpu(thread)));
	struct nh_nodes usual = nh_nodes_of_nid(READ_ONCE(thread->numa_preferred_nid));
	u64 ns = READ_ONCE(thread->se.sum_exec_runtime);

	nh_nodes_for_each(node, nh_nodes_andnot(with_cpus, bounds->cpu_nodes)) {
		if (cpumask_intersects(&thread->cpus_mask, cpumask_of_node(nh_nid(node))))
			nh_nodes_add(&bounds->cpu_nodes, node);
	}
	bounds->targets = nh_nodes_and(bounds->targets, nh_bounds_of_task(thread));
	bounds->thread_nodes = nh_nodes_or(bounds->thread_nodes, here);
	bounds->tickless |= !housekeeping_cpu(task_cpu(thread), HK_TYPE_TICK);
	bounds->faults += READ_ONCE(thread->min_flt) + READ_ONCE(thread->maj_flt);
	bounds->cpu_ns += ns;
	if (ns > bounds->busiest_ns) {
		bounds->busiest_ns = ns;
		bounds->busiest_nodes = nh_nodes_or(here, usual);
	}
}

/* A policy restricts where pages may be. Within its nodes, any place keeps its promise. */
static struct nh_nodes nodes_by_policy(struct task_struct *thread)
{
	struct nh_nodes nodes = nh_all_nodes();
	struct mempolicy *policy;

	if (!READ_ONCE(thread->mempolicy))
		return nodes;
	task_lock(thread);
	policy = thread->mempolicy;
	if (policy && (policy->mode == MPOL_INTERLEAVE || policy->mode == MPOL_WEIGHTED_INTERLEAVE))
		nodes = nh_no_nodes();
	else if (policy && policy->mode != MPOL_LOCAL)
		nodes = nh_nodes_of_nids(&policy->nodes);
	task_unlock(thread);
	return nodes;
}

/*
 * Nothing records which thread allocated a page. So the threads vote on each node by the time
 * that they have run, and an idle helper neither imposes its policy nor lifts the others'.
 */
static struct nh_nodes vote(struct task_struct *leader, struct nh_nodes targets)
{
	s64 votes[NH_MAX_NODES] = {};
	struct nh_nodes allowed = {};
	struct task_struct *thread;

	for_each_thread(leader, thread) {
		s64 weight = div_u64(READ_ONCE(thread->se.sum_exec_runtime), NSEC_PER_MSEC) + 1;
		struct nh_nodes nodes = nodes_by_policy(thread);
		int home = nh_node(cpu_to_node(task_cpu(thread)));

		nh_nodes_for_each(node, targets) {
			s64 size = node == home ? weight << HOME_VOTE_SHIFT : weight;

			votes[node] += nh_nodes_has(nodes, node) ? size : -size;
		}
	}
	nh_nodes_for_each(node, targets) {
		if (votes[node] > 0)
			nh_nodes_add(&allowed, node);
	}
	return allowed;
}

/*
 * Memory without CPUs is a slower tier or a device's. Hot pages leave a tier, but go to
 * neither, nor leave a device, unless the node is named.
 */
void nh_bounds_read(const struct nh_client *client, struct nh_bounds *bounds)
{
	struct nh_nodes devices = nh_nodes_of_nids(&node_states[N_GENERIC_INITIATOR]);
	struct nh_nodes tiers = nh_nodes_andnot(nh_nodes_of_nids(&node_states[N_MEMORY]), devices);
	struct nh_nodes with_cpus = nh_worker_nodes();
	struct task_struct *leader, *thread;
	bool has_policy = false;

	*bounds = (struct nh_bounds) {
		.sources = nh_nodes_or(nh_nodes_or(client->nodes, with_cpus), tiers),
	};

	guard(rcu)();
	leader = pid_task(client->pid, PIDTYPE_TGID);
	if (!leader)
		return;
	bounds->targets = nh_nodes_any(client->nodes) ? client->nodes : with_cpus;
	bounds->faults = READ_ONCE(leader->signal->min_flt) + READ_ONCE(leader->signal->maj_flt);
	bounds->cpu_ns = READ_ONCE(leader->signal->sum_sched_runtime);
	for_each_thread(leader, thread) {
		add_thread(bounds, thread, with_cpus);
		has_policy |= !!READ_ONCE(thread->mempolicy);
	}
	bounds->allowed = has_policy ? vote(leader, bounds->targets) : bounds->targets;
}

/* Where work for the process belongs: anywhere, if a real-time thread of it could starve that. */
void nh_bounds_read_cpus(const struct nh_client *client, struct cpumask *cpus)
{
	struct task_struct *leader, *thread;

	cpumask_clear(cpus);
	guard(rcu)();
	leader = pid_task(client->pid, PIDTYPE_TGID);
	if (!leader)
		return;
	for_each_thread(leader, thread)
		cpumask_or(cpus, cpus, rt_or_dl_task_policy(thread) ? cpu_possible_mask :
								      &thread->cpus_mask);
}

struct nh_resident nh_bounds_resident(struct mm_struct *mm)
{
	struct nh_resident resident = {
		.anon = get_mm_counter(mm, MM_ANONPAGES),
		.other = get_mm_counter(mm, MM_FILEPAGES) + get_mm_counter(mm, MM_SHMEMPAGES),
	};

#ifdef CONFIG_HUGETLB_PAGE
	resident.other += atomic_long_read(&mm->hugetlb_usage);
#endif
	return resident;
}

/* Has mlock() promised that a part of the range takes no page fault? Takes no lock. */
bool nh_bounds_is_locked(struct mm_struct *mm, unsigned long start, unsigned long size)
{
	unsigned long last = start + size - 1;
	struct vm_area_struct *vma;

	if (!READ_ONCE(mm->locked_vm))
		return false;

	/* Mappings are freed after a grace period, given CONFIG_PER_VMA_LOCK. */
	guard(rcu)();
	mt_for_each(&mm->mm_mt, vma, start, last) {
		if (READ_ONCE(vma->vm_flags) & VM_LOCKED)
			return true;
	}
	return false;
}
