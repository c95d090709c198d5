// SPDX-License-Identifier: GPL-2.0
/*
 * Copies are a cache. They are made only where there is memory to spare, and given back
 * when there is not: by the job's own faults or the scanner, or else through a shrinker.
 */
#include <linux/memcontrol.h>
#include <linux/shrinker.h>
#include <linux/swap.h>
#include <linux/vmstat.h>

#include "../base/cache.h"
#include "../base/charge.h"
#include "frames.h"
#include "room.h"
#include "sets.h"

/* Copying stops with this share of a memcg or node still free. Half of it is defended. */
#define MEMCG_HEADROOM_SHIFT	3
#define NODE_HEADROOM_SHIFT	4
/* A smaller memcg keeps as much free, or its copies would make the tables give way. */
#define LEAST_LIMIT		(2 * NH_MARGIN_PAGES << MEMCG_HEADROOM_SHIFT)
#define PRESSURE_HOLD_MS	5000
#define EVICT_ROUNDS		3
/* A set gives way only to one that is twice as hot. */
#define HEAT_MARGIN		2

static struct shrinker *shrinker;

/* Protects the list of processes that have had copies. Innermost. */
static DEFINE_SPINLOCK(holders_lock);
static LIST_HEAD(holders);

/* These three return the pages to spare, which may be negative. */
static long memcg_spare(struct mem_cgroup *memcg, unsigned int headroom_shift)
{
	long spare = LONG_MAX;

#ifdef CONFIG_MEMCG
	for (; memcg; memcg = parent_mem_cgroup(memcg)) {
		long limit = min(READ_ONCE(memcg->memory.max), READ_ONCE(memcg->memory.high));
		long used = page_counter_read(&memcg->memory);

		spare = min(spare, limit - (max(limit, LEAST_LIMIT) >> headroom_shift) - used);
	}
#endif
	return spare;
}

static long node_spare(int node, unsigned int headroom_shift)
{
	long spare = -(node_present_pages(nh_nid(node)) >> headroom_shift);

	/* Copies are unmovable, so ZONE_MOVABLE and CMA are no use to them. */
	for (int i = 0; i <= ZONE_NORMAL; i++) {
		struct zone *zone = &NODE_DATA(nh_nid(node))->node_zones[i];

		if (managed_zone(zone))
			spare += zone_page_state(zone, NR_FREE_PAGES) - high_wmark_pages(zone) -
				 zone_page_state(zone, NR_FREE_CMA_PAGES);
	}
	return min(spare, nh_frames_under_cap(node));
}

bool nh_copy_is_under_pressure(struct nh_copies *copies)
{
	return jiffies - READ_ONCE(copies->pressed_at) < msecs_to_jiffies(PRESSURE_HOLD_MS);
}

/* Only if that can be enough. */
static void evict_cache(struct nh_copies *copies, int node, long pages)
{
	struct nh_client *client = copies->mmu->client;
	long lack = pages - node_spare(node, NODE_HEADROOM_SHIFT);

	if (nh_frames_under_cap(node) < pages)
		return;
	if (lack > 0 && lack <= numahome_unmapped_cache(NULL, nh_nid(node), false))
		nh_cache_free_on_node(client, client->core.mm, nh_nid(node), lack,
				      pages == HPAGE_PMD_NR ? HPAGE_PMD_ORDER : 0);
	lack = pages - memcg_spare(copies->memcg, MEMCG_HEADROOM_SHIFT);
	if (lack > 0 && lack <= numahome_unmapped_cache(copies->memcg, NUMA_NO_NODE, true))
		nh_cache_free_in_memcg(client, copies->memcg, lack);
}

/* Are there @pages to spare on @node, if need be at the cost of idle cache or colder copies? */
static bool make_room(struct nh_copies *copies, int node, long pages, unsigned int heat)
{
	unsigned int colder = max(heat + 1, HEAT_MARGIN) - HEAT_MARGIN;
	long lack = pages;

	if (nh_copy_is_under_pressure(copies))
		return false;
	/* Other kthreads may take the room that this one makes. */
	for (int round = 0; round < EVICT_ROUNDS && lack > 0; round++) {
		evict_cache(copies, node, pages);
		lack = pages - node_spare(node, NODE_HEADROOM_SHIFT);
	}
	if (lack > pages ||
	    (lack > 0 && nh_copy_evict(copies, nh_nodes_only(node), colder, lack) < lack))
		return false;
	lack = pages - memcg_spare(copies->memcg, MEMCG_HEADROOM_SHIFT);
	return lack <= 0 || nh_copy_evict(copies, nh_all_nodes(), colder, lack) >= lack;
}

bool nh_copy_may_fit(struct nh_copies *copies, struct nh_nodes nodes, unsigned int heat)
{
	nh_nodes_for_each(node, nodes) {
		if (make_room(copies, node, NH_REGION_PAGES, heat))
			return true;
	}
	return false;
}

/* Each of the @pages must then be taken up or unreserved. */
bool nh_copy_reserve(struct nh_copies *copies, int node, unsigned int pages, unsigned int heat)
{
	long promised;

	if (!make_room(copies, node, pages, heat))
		return false;
	/* Other kthreads have seen the same room. */
	promised = atomic_long_add_return(pages, &copies->promised);
	if ((promised == pages || promised <= memcg_spare(copies->memcg, MEMCG_HEADROOM_SHIFT)) &&
	    nh_frames_reserve(node, pages))
		return true;
	atomic_long_sub(pages, &copies->promised);
	return false;
}

/* These reserved @pages have been allocated, so the memcg counts them itself. */
void nh_copy_take_up(struct nh_copies *copies, unsigned int pages)
{
	atomic_long_sub(pages, &copies->promised);
}

void nh_copy_unreserve(struct nh_copies *copies, int node, unsigned int pages)
{
	atomic_long_sub(pages, &copies->promised);
	nh_frames_unreserve(node, pages);
}

/* Tell reclaim that the process now has copies on @nodes. */
void nh_copy_announce(struct nh_copies *copies, struct nh_nodes nodes)
{
	scoped_guard(spinlock, &holders_lock) {
		if (list_empty(&copies->link))
			list_add(&copies->link, &holders);
	}
#ifdef CONFIG_MEMCG
	nh_nodes_for_each(node, nodes)
		set_shrinker_bit(copies->memcg, nh_nid(node), shrinker->id);
#endif
}

/*
 * Keep the memcg's margin free. This also runs after each of the job's page faults, to be
 * ahead of memcg reclaim, which does not count what a shrinker frees and would go on to
 * take the job's own pages. May sleep.
 */
void nh_copy_yield(struct nh_copies *copies)
{
	long lack;

	if (xa_empty(&copies->sets) && !mutex_is_locked(&copies->evicting))
		return;
	/* The scanner may replace the memcg, but it is freed only after a grace period. */
	scoped_guard(rcu)
		lack = -memcg_spare(READ_ONCE(copies->memcg), MEMCG_HEADROOM_SHIFT + 1);
	if (lack > 0)
		nh_copy_evict(copies, nh_all_nodes(), NH_HEATS, lack);
}

/* For the scanner, before each pass: drop the copies that may no longer be kept. */
void nh_copy_trim(struct nh_copies *copies, const struct nh_bounds *bounds)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(nh_mmu_mm(copies->mmu));
	long lack;

	for (int node = 0; node < nh_nr_nodes; node++) {
		if (!nh_copy_bytes(copies, node))
			continue;
		lack = LONG_MAX;
		if (memcg == copies->memcg && nh_nodes_has(bounds->allowed, node))
			lack = -node_spare(node, NODE_HEADROOM_SHIFT + 1);
		if (lack > 0)
			nh_copy_evict(copies, nh_nodes_only(node), NH_HEATS, lack);
	}
	mem_cgroup_put(xchg(&copies->memcg, memcg));
	nh_copy_yield(copies);
}

/* Give back about @pages on @nodes, and make no more for a while. Returns the pages freed. */
unsigned long nh_copy_give_way(struct nh_copies *copies, struct nh_nodes nodes,
			       unsigned long pages)
{
	if (!READ_ONCE(copies->used))
		return 0;
	WRITE_ONCE(copies->pressed_at, jiffies);
	return nh_copy_evict(copies, nodes, NH_HEATS, pages);
}

void nh_copies_destroy(struct nh_copies *copies)
{
	scoped_guard(spinlock, &holders_lock)
		list_del(&copies->link);
	mem_cgroup_put(copies->memcg);
	WARN_ON_ONCE(!xa_empty(&copies->sets));
}

static unsigned long reclaimable(struct nh_copies *copies, const struct shrink_control *control)
{
	int node = nh_node(control->nid);

	if (node == NUMA_NO_NODE || READ_ONCE(copies->memcg) != control->memcg)
		return 0;
	/* Copies on their way out are worth waiting for, and a small count is never scanned. */
	return PHYS_PFN(nh_copy_bytes(copies, node)) +
	       (mutex_is_locked(&copies->evicting) ? NH_REGION_PAGES : 0);
}

static unsigned long count_copies(struct shrinker *unused, struct shrink_control *control)
{
	struct nh_copies *copies;
	unsigned long pages = 0;

	guard(spinlock)(&holders_lock);
	list_for_each_entry(copies, &holders, link)
		pages += reclaimable(copies, control);
	return pages ?: SHRINK_EMPTY;
}

static struct nh_copies *next_victim(const struct shrink_control *control)
{
	struct nh_copies *copies;

	guard(spinlock)(&holders_lock);
	list_for_each_entry(copies, &holders, link) {
		if (reclaimable(copies, control) && nh_client_tryget(copies->mmu->client)) {
			list_move_tail(&copies->link, &holders);
			return copies;
		}
	}
	return NULL;
}

static unsigned long reclaim_copies(struct shrinker *unused, struct shrink_control *control)
{
	struct nh_copies *copies = next_victim(control);
	unsigned long pages;

	if (!copies)
		return SHRINK_STOP;
	pages = nh_copy_give_way(copies, nh_nodes_of_nid(control->nid), control->nr_to_scan);
	nh_client_put(copies->mmu->client);
	mm_account_reclaimed_pages(pages);
	control->nr_scanned = max(control->nr_scanned, min(pages, NH_REGION_PAGES));
	return pages;
}

int nh_copy_room_init(void)
{
	shrinker = shrinker_alloc(SHRINKER_NUMA_AWARE | SHRINKER_MEMCG_AWARE | SHRINKER_NONSLAB,
				  KBUILD_MODNAME "-copies");
	if (!shrinker)
		return -ENOMEM;
	shrinker->count_objects = count_copies;
	shrinker->scan_objects = reclaim_copies;
	/* Half of all copies go at the first sign of pressure, long before the job's own pages. */
	shrinker->seeks = 0;
	shrinker_register(shrinker);
	return 0;
}

void nh_copy_room_exit(void)
{
	shrinker_free(shrinker);
}
