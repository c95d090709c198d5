// SPDX-License-Identifier: GPL-2.0
/*
 * Ending a fallback to the primary table. A thread that has a CPU to itself never
 * switches mm, and would stay out of the scanner's sight for ever. Ending it on the
 * return to user mode would be too early: the access has not been retried yet.
 */
#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

#include "fallback.h"
#include "replica.h"

#define FALLBACK_MS	20

static struct cpumask fallen_back;

/* Replicas that ran out of spare tables. Each holds a reference on its process. */
static LLIST_HEAD(starved);

/* A node whose only misses come with faults disabled would never allocate. */
static void restock(struct nh_replica *replica)
{
	struct nh_process *process = replica->process;
	struct mem_cgroup *previous = nh_charge_begin(process->state.mm);

	if (!nh_replica_is_bloated(replica))
		nh_replica_stock_up(replica, NH_SPARE_TABLES);
	nh_charge_end(previous);
	atomic_set_release(&replica->is_starved, 0);
	nh_process_put(process);
}

static void end_fallbacks(struct work_struct *work)
{
	struct nh_replica *replica, *next;
	int cpu;

	llist_for_each_entry_safe(replica, next, llist_del_all(&starved), starved)
		restock(replica);
	for_each_cpu(cpu, &fallen_back) {
		cpumask_clear_cpu(cpu, &fallen_back);
		smp_call_function_single(cpu, numahome_reload_local_root, NULL, true);
	}
}

static DECLARE_DELAYED_WORK(expiry, end_fallbacks);

static void start_expiry(struct irq_work *work)
{
	queue_delayed_work(system_unbound_wq, &expiry, msecs_to_jiffies(FALLBACK_MS));
}

static DEFINE_IRQ_WORK(kick, start_expiry);

/*
 * This CPU is about to fall back, perhaps because @replica needs tables. Interrupts are
 * off, and any lock may be held.
 */
void nh_fallback_note(struct nh_replica *replica)
{
	if (!READ_ONCE(replica->nr_spares) && !atomic_xchg(&replica->is_starved, 1) &&
	    kref_get_unless_zero(&replica->process->refs))
		llist_add(&replica->starved, &starved);
	cpumask_set_cpu(smp_processor_id(), &fallen_back);
	irq_work_queue(&kick);
}

void nh_fallback_exit(void)
{
	irq_work_sync(&kick);
	cancel_delayed_work_sync(&expiry);
}
