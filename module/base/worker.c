// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/freezer.h>
#include <linux/sched/cputime.h>
#include <linux/sched/isolation.h>
#include <linux/sched/stat.h>
#include <linux/slab.h>

#include "kernels.h"
#include "worker.h"

/* The scheduler's own slice, on a machine with eight CPUs or more. */
#define TURN_NS	(3 * NSEC_PER_MSEC)

struct nh_worker {
	struct kthread_worker *thread;
	struct kthread_work first_work;
	int node;
	bool on_call;		/* its node has the CPUs for it; always, for the node's own */
	u64 turn_began;		/* by the kthread's CPU time; only it uses this */

	struct mutex lock;	/* protects the kthread's affinity and these two */
	struct cpumask home;	/* where it may ever run */
	struct cpumask chosen;	/* too large for the stack */
	u64 scratch[];
};

static size_t scratch_bytes;
static int nr_ids;

/*
 * Each entry is written once. Those below nh_nr_nodes, and worker_nodes, are cpu_arrives()'s,
 * whose calls are serialised. The extra workers follow, and are place_on_node()'s.
 */
static struct nh_worker *workers[NH_MAX_WORKERS];
static struct nh_nodes worker_nodes;
static int hotplug_state;

/* For place_workers() and cpu_leaves(), which the hotplug lock keeps apart. */
static int next_extra_id;
static struct cpumask allowed_cpus;

/* Every ID is below this, which is set at loading: to 0 on a machine that gets no replicas. */
int nh_worker_ids(void)
{
	return nr_ids;
}

static struct nh_worker *find_worker(int id)
{
	/* Pairs with start_worker(). */
	return smp_load_acquire(&workers[id]);
}

/* NULL if no kthread has this ID yet. */
struct kthread_worker *nh_worker_of(int id)
{
	struct nh_worker *worker = find_worker(id);

	return worker ? worker->thread : NULL;
}

int nh_worker_node(int id)
{
	return workers[id]->node;
}

/* Should new work go to it? One that is not on call still does what it is given. */
bool nh_worker_is_on_call(int id)
{
	struct nh_worker *worker = find_worker(id);

	return worker && READ_ONCE(worker->on_call);
}

/* Space that is too large for the stack. It lasts until the work that is running returns. */
void *nh_worker_scratch(int id)
{
	WARN_ON_ONCE(workers[id]->thread->task != current);
	return workers[id]->scratch;
}

/* Chooses those of @cpus on which the kthread may run now. False if there are none. */
static bool choose_among(struct nh_worker *worker, const struct cpumask *cpus)
{
	int cpu;

	lockdep_assert_held(&worker->lock);
	cpumask_and(&worker->chosen, &worker->home, cpus);
	guard(rcu)();
	for_each_cpu(cpu, &worker->chosen) {
		if (cpu_is_isolated(cpu))
			__cpumask_clear_cpu(cpu, &worker->chosen);
	}
	return !cpumask_empty(&worker->chosen);
}

/* A kthread that has no home yet, or only an isolated one, stays where it is. */
static void keep_to(struct nh_worker *worker, const struct cpumask *cpus, bool leave_this_cpu)
{
	struct task_struct *task = worker->thread->task;

	guard(mutex)(&worker->lock);
	if (!choose_among(worker, cpus) && !choose_among(worker, cpu_possible_mask))
		return;
	if (leave_this_cpu && cpumask_weight(&worker->chosen) > 1)
		__cpumask_clear_cpu(task_cpu(task), &worker->chosen);
	if (!cpumask_equal(&worker->chosen, &task->cpus_mask))
		set_cpus_allowed_ptr(task, &worker->chosen);
}

/*
 * For the kthread itself, before it works for a job that has @cpus: take the time from those, and
 * not from a neighbour. If none of them will do, or with NULL, it runs anywhere on its node.
 */
void nh_worker_keep_to(int id, const struct cpumask *cpus)
{
	WARN_ON_ONCE(workers[id]->thread->task != current);
	keep_to(workers[id], cpus ?: cpu_possible_mask, false);
}

/*
 * The same, before each of many steps. The kthread outweighs a thread that is bound to its CPU,
 * which would wait for all of the steps. So after a turn it goes on to another of @cpus.
 */
void nh_worker_take_turns_on(int id, const struct cpumask *cpus)
{
	struct nh_worker *worker = workers[id];
	u64 now = task_sched_runtime(current);
	bool alone = single_task_running();
	bool over = !alone && now - worker->turn_began >= TURN_NS;

	WARN_ON_ONCE(worker->thread->task != current);
	if (alone || over)
		worker->turn_began = now;
	keep_to(worker, cpus, over);
}

/* A job has ended, and the next to get its CPUs must not find the kthreads tied to them. */
void nh_workers_release(void)
{
	for (int id = 0; id < nh_worker_ids(); id++) {
		struct nh_worker *worker = find_worker(id);

		if (worker)
			keep_to(worker, cpu_possible_mask, false);
	}
}

struct nh_nodes nh_worker_nodes(void)
{
	/* Pairs with cpu_arrives(). */
	return smp_load_acquire(&worker_nodes);
}

static void become_freezable(struct kthread_work *work)
{
	set_freezable();
}

/* @rank counts from 0 on each node. */
static bool start_worker(int id, int node, unsigned int rank)
{
	int nid = nh_nid(node);
	struct nh_worker *worker = kvzalloc_node(sizeof(*worker) + scratch_bytes, GFP_KERNEL, nid);
	char name[32];

	if (!worker)
		return false;
	scnprintf(name, sizeof(name), rank ? KBUILD_MODNAME "/%d:%u" : KBUILD_MODNAME "/%d", nid,
		  rank);
	worker->thread = kthread_create_worker(0, "%s", name);
	if (IS_ERR(worker->thread)) {
		kvfree(worker);
		return false;
	}
	/*
	 * A kthread may start only at its first work, and then reset its affinity, so wait for
	 * that. Suspend takes CPUs offline and can get here, so it must not freeze before.
	 */
	kthread_flush_worker(worker->thread);
	kthread_init_work(&worker->first_work, become_freezable);
	kthread_queue_work(worker->thread, &worker->first_work);
	/*
	 * The job's threads wait for a batch of moves, so they must not take turns with it,
	 * and a window must close on time. The budgets bound what this takes from them.
	 */
	set_user_nice(worker->thread->task, MIN_NICE);
	mutex_init(&worker->lock);
	worker->node = node;
	worker->on_call = !rank;
	/* Pairs with find_worker(). */
	smp_store_release(&workers[id], worker);
	return true;
}

/*
 * Set allowed_cpus to the node's housekeeping CPUs, or to the machine's if it has none left.
 * Returns how many kthreads the node should use.
 */
static unsigned int choose_cpus(int node, int leaving_cpu)
{
	cpumask_and(&allowed_cpus, housekeeping_cpumask(NH_HK_TYPE_BOOT),
		    housekeeping_cpumask(HK_TYPE_TICK));
	cpumask_and(&allowed_cpus, &allowed_cpus, cpu_online_mask);
	if (leaving_cpu >= 0)
		cpumask_clear_cpu(leaving_cpu, &allowed_cpus);
	if (!cpumask_intersects(&allowed_cpus, cpumask_of_node(nh_nid(node))))
		return 1;
	cpumask_and(&allowed_cpus, &allowed_cpus, cpumask_of_node(nh_nid(node)));
	return nh_movers_on_node(cpumask_weight(&allowed_cpus), num_node_state(N_CPU));
}

static void place_worker(struct nh_worker *worker, bool on_call)
{
	guard(mutex)(&worker->lock);
	cpumask_copy(&worker->home, &allowed_cpus);
	set_cpus_allowed_ptr(worker->thread->task, &allowed_cpus);
	WRITE_ONCE(worker->on_call, on_call);
}

/* If an extra kthread cannot be started, the node makes do with fewer. */
static void place_on_node(int node, int leaving_cpu)
{
	unsigned int wanted = choose_cpus(node, leaving_cpu), rank = 0;

	for (int id = 0; id < next_extra_id; id++) {
		struct nh_worker *worker = find_worker(id);

		if (worker && worker->node == node)
			place_worker(worker, rank++ < wanted);
	}
	while (rank < wanted && next_extra_id < nr_ids && start_worker(next_extra_id, node, rank++))
		place_worker(workers[next_extra_id++], true);
}

/* A work item, because a CPU is not active, and so no use, until its callbacks are over. */
static void place_workers(struct work_struct *work)
{
	cpus_read_lock();
	nh_nodes_for_each(node, nh_worker_nodes())
		place_on_node(node, -1);
	cpus_read_unlock();
}

static DECLARE_WORK(placement, place_workers);

static int cpu_arrives(unsigned int cpu)
{
	int nid = cpu_to_node(cpu), node = nh_node(nid);

	if (node == NUMA_NO_NODE) {
		pr_warn("node %d has no index, and is unmanaged until the next loading\n", nid);
	} else if (workers[node] || start_worker(node, node, 0)) {
		/* Whoever sees the node sees its worker. */
		smp_store_release(&worker_nodes, nh_nodes_or(worker_nodes, nh_nodes_only(node)));
	} else {
		pr_warn("no memory for the kthread of node %d, which is left unmanaged\n", nid);
	}
	queue_work(NH_UNBOUND_WQ, &placement);
	return 0;
}

static int cpu_leaves(unsigned int cpu)
{
	nh_nodes_for_each(node, worker_nodes)
		place_on_node(node, cpu);
	return 0;
}

/* The caller's ID, or -1 if it is none of ours. */
int nh_worker_current(void)
{
	for (int id = 0; (current->flags & PF_KTHREAD) && id < nh_worker_ids(); id++) {
		if (nh_worker_of(id) && nh_worker_of(id)->task == current)
			return id;
	}
	return -1;
}

void nh_workers_flush(void)
{
	for (int id = 0; id < nh_worker_ids(); id++) {
		if (nh_worker_of(id))
			kthread_flush_worker(nh_worker_of(id));
	}
}

int nh_workers_init(size_t scratch_size)
{
	int state;

	scratch_bytes = scratch_size;
	nr_ids = nh_nr_nodes + min(nr_cpu_ids / NH_CPUS_PER_MOVER, NH_MAX_MOVERS);
	next_extra_id = nh_nr_nodes;
	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, KBUILD_MODNAME ":online", cpu_arrives,
				  cpu_leaves);
	if (state < 0)
		return state;
	hotplug_state = state;
	flush_work(&placement);
	return 0;
}

void nh_workers_exit(void)
{
	if (!hotplug_state)
		return;
	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&placement);
	for (int id = 0; id < next_extra_id; id++) {
		if (workers[id])
			kthread_destroy_worker(workers[id]->thread);
		kvfree(workers[id]);
	}
}
