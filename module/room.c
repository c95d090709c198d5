// SPDX-License-Identifier: GPL-2.0
/*
 * Stopping a scanner means waiting for its kthreads, and reclaim may run under any lock. So a
 * work item does it, and reclaim waits for that with a time limit.
 */
#include <linux/memcontrol.h>
#include <linux/wait_bit.h>

#include "base/charge.h"
#include "base/worker.h"
#include "registry.h"

/* A step of the scanner or a batch of moves takes a small part of this. */
#define WAIT_MS		2000
/* The pause doubles while the shortage keeps coming back. */
#define FIRST_PAUSE_MS	1000
#define LAST_PAUSE_MS	64000

static struct workqueue_struct *queue;

static unsigned long pages_held(struct nh_process *process)
{
	return PFN_UP(READ_ONCE(process->scan.regions.bytes) +
		      nh_mmu_table_bytes(&process->mmu, nh_all_nodes()));
}

static void pause_process(struct nh_process *process)
{
	struct nh_room *room = &process->room;

	guard(mutex)(&room->stopping);
	if (!process->attached || !nh_mmu_is_running(&process->mmu))
		return;
	nh_scan_stop(&process->scan);
	room->pages = pages_held(process);
	nh_scan_vacate(&process->scan, NUMAHOME_COPY_DROPPED_PRESSURE_BYTES);
	nh_count(&process->client, NUMAHOME_GAVE_WAY, 1);

	if (time_after(jiffies, room->gave_way_at + 2 * msecs_to_jiffies(LAST_PAUSE_MS)))
		room->pause_ms = 0;
	room->pause_ms = clamp(2 * room->pause_ms, FIRST_PAUSE_MS, LAST_PAUSE_MS);
	room->gave_way_at = jiffies;
	nh_scan_start(&process->scan);
}

void nh_room_begin_freeing(struct nh_room *room)
{
	WRITE_ONCE(room->deadline, jiffies + msecs_to_jiffies(WAIT_MS));
	atomic_inc_return(&room->freeing);
}

void nh_room_end_freeing(struct nh_room *room)
{
	if (atomic_dec_and_test(&room->freeing))
		wake_up_var(&room->freeing);
}

static void give_way_work(struct work_struct *work)
{
	struct nh_process *process = container_of(work, struct nh_process, room.work);

	pause_process(process);
	atomic_set(&process->room.asked, 0);
	nh_room_end_freeing(&process->room);
	nh_process_put(process);
}

static void ask_to_give_way(struct nh_process *process)
{
	if (atomic_xchg(&process->room.asked, 1) || !nh_client_tryget(&process->client))
		return;
	nh_room_begin_freeing(&process->room);
	queue_work(queue, &process->room.work);
}

/* Call before taking more memory. If it returns false, the process is giving way. May sleep. */
bool nh_room_keep_margin(struct nh_process *process)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(process->client.core.mm);
	bool has_room = nh_charge_memcg_has_room(memcg, NH_MARGIN_PAGES, false);

	if (!has_room && nh_copy_give_way(&process->copies, nh_all_nodes(), NH_MARGIN_PAGES))
		has_room = nh_charge_memcg_has_room(memcg, NH_MARGIN_PAGES, false);
	mem_cgroup_put(memcg);
	if (!has_room)
		ask_to_give_way(process);
	return has_room;
}

/* Is there room for as much as the process had before, and some to spare? May sleep. */
bool nh_room_may_start(struct nh_process *process)
{
	struct nh_room *room = &process->room;
	long wanted = room->pages + 2 * NH_MARGIN_PAGES, on_nodes = 0;

	if (time_before(jiffies, room->gave_way_at + msecs_to_jiffies(room->pause_ms)))
		return false;
	for (int nid = 0; nid < nr_node_ids && on_nodes < wanted; nid++)
		on_nodes += node_state(nid, N_MEMORY) ? nh_charge_node_room(nid) : 0;

	mem_cgroup_put(xchg(&room->memcg, get_mem_cgroup_from_mm(process->client.core.mm)));
	if (on_nodes >= wanted && nh_charge_memcg_has_room(room->memcg, wanted, true))
		return true;
	/* The report must tell a process that never had room from one that was never worth it. */
	if (!nh_counters_read(process->client.counters, NUMAHOME_GAVE_WAY))
		nh_count(&process->client, NUMAHOME_GAVE_WAY, 1);
	return false;
}

/* What a process was charged stays in a memcg that it has left. */
static bool is_charged_to(struct nh_process *process, struct mem_cgroup *memcg)
{
	struct mem_cgroup *started_in;

	if (!memcg || mm_match_cgroup(process->client.core.mm, memcg))
		return true;
	guard(rcu)();
	started_in = READ_ONCE(process->room.memcg);
	while (started_in && started_in != memcg)
		started_in = parent_mem_cgroup(started_in);
	return started_in;
}

/* A shared copy is free only when its last holder lets go, so this may take several rounds. */
static unsigned long take_copies(struct mem_cgroup *memcg, int nid)
{
	struct nh_nodes nodes = nid == NUMA_NO_NODE ? nh_all_nodes() : nh_nodes_of_nid(nid);
	struct nh_process *process;
	unsigned long id, pages = 0;
	bool any_left = true;

	while (pages < NH_MARGIN_PAGES && any_left) {
		any_left = false;
		for (id = 0; pages < NH_MARGIN_PAGES && (process = nh_process_next(&id));) {
			if (nh_mmu_is_running(&process->mmu) && is_charged_to(process, memcg)) {
				pages += nh_copy_give_way(&process->copies, nodes, NH_MARGIN_PAGES);
				any_left |= nh_copy_has_any(&process->copies, nodes);
			}
			nh_process_put(process);
		}
	}
	return pages;
}

static bool has_tables_on(struct nh_process *process, int nid)
{
	return nh_mmu_is_running(&process->mmu) &&
	       (nid == NUMA_NO_NODE || node_isset(nid, process->mmu.table_nids));
}

/* Returns how many pages are on their way out. */
static unsigned long ask_for_tables(struct mem_cgroup *memcg, int nid)
{
	unsigned long id = 0, pages = 0;
	struct nh_process *process;

	while ((process = nh_process_next(&id))) {
		bool ask = READ_ONCE(process->attached) && has_tables_on(process, nid);

		if ((ask || atomic_read(&process->room.freeing)) && is_charged_to(process, memcg)) {
			pages += max(pages_held(process), 1);
			if (ask)
				ask_to_give_way(process);
		}
		nh_process_put(process);
	}
	return pages;
}

/* The deadline is the request's and not the reclaimer's, so one that is stuck costs one wait. */
static bool wait_until_freed(struct nh_room *room)
{
	long left = max_t(long, READ_ONCE(room->deadline) - jiffies, 0);

	if (left)
		wait_var_event_timeout(&room->freeing, !atomic_read(&room->freeing), left);
	return !atomic_read(&room->freeing);
}

static unsigned long take_tables(struct mem_cgroup *memcg, int nid)
{
	unsigned long pages = ask_for_tables(memcg, nid), id = 0;
	struct nh_process *process;

	if (!pages || nh_worker_current() >= 0)
		return 0;
	while ((process = nh_process_next(&id))) {
		/* The deadline was set before this. */
		if (atomic_read_acquire(&process->room.freeing) && is_charged_to(process, memcg) &&
		    !wait_until_freed(&process->room))
			pages -= min(pages, max(pages_held(process), 1));
		nh_process_put(process);
	}
	return pages;
}

static bool is_short(struct mem_cgroup *memcg, int nid)
{
	if (nid != NUMA_NO_NODE)
		return nh_charge_node_room(nid) < NH_MARGIN_PAGES;
	return !nh_charge_memcg_has_room(memcg, NH_MARGIN_PAGES, true);
}

/* For reclaim. Copies go first, a few at a time; tables and history go all at once. */
unsigned long nh_room_give_way(struct mem_cgroup *memcg, int nid, bool last_resort)
{
	if (nh_registry_is_empty() || !(last_resort || is_short(memcg, nid)))
		return 0;
	return take_copies(memcg, nid) ?: take_tables(memcg, nid);
}

void nh_room_init_process(struct nh_room *room)
{
	mutex_init(&room->stopping);
	INIT_WORK(&room->work, give_way_work);
	room->gave_way_at = jiffies;
}

void nh_room_destroy_process(struct nh_room *room)
{
	mem_cgroup_put(room->memcg);
}

int nh_room_init(void)
{
	queue = alloc_workqueue(KBUILD_MODNAME "-room", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM,
				0);
	return queue ? 0 : -ENOMEM;
}

void nh_room_exit(void)
{
	destroy_workqueue(queue);
}
