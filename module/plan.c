// SPDX-License-Identifier: GPL-2.0
/* Turning the verdicts on a region into work for the movers. */
#include "decide.h"
#include "migrate.h"
#include "region.h"
#include "replica.h"

#define FIRST_RETRY_MS	50
#define LAST_RETRY_MS	30000
/* For each such time that a region lies still, one of its pages' moves is forgiven. */
#define FORGIVE_MS	30000

#define VERDICT_FLAGS \
	(NUMAHOME_REGION_MISPLACED | NUMAHOME_REGION_SHARED | NUMAHOME_REGION_FALSELY_SHARED)

struct plan {
	struct nh_case *c;
	struct nh_scan *scan;
	unsigned int size;		/* of a page, in small pages */
	u64 improvable;			/* homes that are not the best for some user */
	bool observing;
	bool may_spread;
	bool waits;			/* some page must prove that it stays misplaced */
	unsigned int nr_judged, nr_shared;
};

static void forgive_moves(struct nh_region *region)
{
	unsigned long forgiven = (jiffies - region->moved_at) / msecs_to_jiffies(FORGIVE_MS);

	if (!region->marks || !forgiven)
		return;
	region->moved_at = jiffies;
	for (int page = 0; page < NH_REGION_PAGES; page++)
		region->marks[page] -= min(region->marks[page] & NH_MARK_MOVES, forgiven);
}

static u8 mark_of(const struct nh_region *region, unsigned int page)
{
	return region->marks ? region->marks[page] : 0;
}

static void set_shared(struct plan *plan, unsigned int page, bool shared)
{
	struct nh_region *region = plan->c->region;
	const u8 bits = NH_MARK_SHARED | NH_MARK_SPREAD;

	if (shared == !!(mark_of(region, page) & NH_MARK_SHARED) ||
	    !nh_region_need_marks(plan->c->process, region))
		return;
	for (int i = page; i < page + plan->size; i++)
		region->marks[i] = shared ? region->marks[i] | NH_MARK_SHARED :
					    region->marks[i] & ~bits;
}

static bool is_refused(const struct nh_region *region, unsigned int page)
{
	return (mark_of(region, page) & NH_MARK_REFUSED) && nh_backoff_holds(&region->move_retry);
}

static bool has_persisted(struct plan *plan, unsigned int page)
{
	struct nh_region *region = plan->c->region;
	unsigned int ms = nh_policy_persistence_ms(mark_of(region, page));

	if (!ms)
		return true;
	plan->waits = true;
	region->misplaced_since = region->misplaced_since ?: jiffies;
	return time_after(jiffies, region->misplaced_since + msecs_to_jiffies(ms));
}

static bool queue_page(struct plan *plan, unsigned int page, int node)
{
	struct nh_case *c = plan->c;

	if (!(c->destinations & BIT_ULL(node))) {
		c->moves[node] = nh_migrate_queue(c->process, c->region, NH_MOVE_PAGES, node);
		c->destinations |= BIT_ULL(node);
	}
	if (!c->moves[node])
		return false;
	bitmap_set(c->moves[node]->pages, page, plan->size);
	plan->scan->planned += plan->size;
	return true;
}

static int spread_target(struct plan *plan, unsigned int page, int home)
{
	struct nh_region *region = plan->c->region;
	unsigned int grain = max(plan->size, NH_CHUNK_PAGES);
	struct nh_scan *scan = plan->scan;
	u64 candidates = 0;

	if (!plan->may_spread || (mark_of(region, page) & NH_MARK_SPREAD) ||
	    !(scan->bounds.sources & BIT_ULL(home)))
		return NUMA_NO_NODE;
	nh_for_each_node(user, plan->c->judgement.sharers[page / NH_CHUNK_PAGES]) {
		if (scan->nearest[user] != NUMA_NO_NODE)
			candidates |= BIT_ULL(scan->nearest[user]);
	}
	return nh_policy_spread(candidates, home, (PHYS_PFN(region->start) + page) / grain,
				scan->load, grain);
}

/* Where the verdict says that the page should go, or NUMA_NO_NODE. */
static int choose_target(struct plan *plan, unsigned int page, int home)
{
	int verdict = plan->c->judgement.verdicts[page];
	struct nh_region *region = plan->c->region;
	struct nh_scan *scan = plan->scan;

	if (verdict == NH_UNSURE && (plan->improvable & BIT_ULL(home)) && !is_refused(region, page))
		scan->pass.pending += plan->size;
	if (verdict < 0 && verdict != NH_SHARED)
		return NUMA_NO_NODE;

	plan->nr_judged++;
	plan->nr_shared += verdict == NH_SHARED;
	set_shared(plan, page, verdict == NH_SHARED);
	if (verdict == NH_SHARED)
		return spread_target(plan, page, home);
	if (!(scan->farther[verdict] & BIT_ULL(home)))
		return NUMA_NO_NODE;
	region->flags |= NUMAHOME_REGION_MISPLACED;
	return scan->nearest[verdict];
}

static void plan_page(struct plan *plan, unsigned int page, bool copied)
{
	int home = plan->c->homes[page], target;
	struct nh_scan *scan = plan->scan;

	if (home == NUMA_NO_NODE)
		return;
	target = choose_target(plan, page, home);
	if (target != NUMA_NO_NODE && !copied) {
		scan->misplaced += plan->size;
		if (plan->observing || is_refused(plan->c->region, page)) {
			target = NUMA_NO_NODE;
		} else if (!has_persisted(plan, page) || !queue_page(plan, page, target)) {
			scan->pass.pending += plan->size;
			target = NUMA_NO_NODE;
		} else {
			scan->load[home] -= min(scan->load[home], plan->size);
			scan->load[target] += plan->size;
			home = target;
		}
	}
	scan->next_load[home] += plan->size;
}

static void plan_split(struct plan *plan)
{
	struct nh_case *c = plan->c;
	struct nh_move *move;

	c->region->flags |= NUMAHOME_REGION_FALSELY_SHARED;
	plan->scan->misplaced += NH_REGION_PAGES / 2;
	if (plan->observing || is_refused(c->region, 0))
		return;
	move = nh_migrate_queue(c->process, c->region, NH_MOVE_SPLIT, plan->scan->node);
	if (move) {
		bitmap_fill(move->pages, NH_REGION_PAGES);
		plan->scan->planned += NH_REGION_PAGES / 2;
	}
}

void nh_plan(struct nh_case *c)
{
	struct nh_region *region = c->region;
	struct plan plan = {
		.c = c,
		.scan = &c->process->scan,
		.size = nh_region_is_huge(region) ? NH_REGION_PAGES : 1,
		.observing = c->process->flags & NUMAHOME_OBSERVE,
	};
	bool expects_copies;
	unsigned int page;
	u16 copied;

	if (region->move_retry.failed)
		nh_backoff_strike(&region->move_retry, FIRST_RETRY_MS, LAST_RETRY_MS);
	forgive_moves(region);
	nh_for_each_node(user, c->users)
		plan.improvable |= plan.scan->farther[user];
	c->destinations = 0;
	region->flags &= ~VERDICT_FLAGS;

	copied = nh_plan_copies(c, &expects_copies);
	plan.may_spread = !expects_copies;
	if (c->judgement.verdicts[0] == NH_SPLIT) {
		plan_split(&plan);
	} else if (nh_region_is_huge(region)) {
		plan_page(&plan, 0, copied);
	} else {
		for_each_set_bit(page, region->recent, NH_REGION_PAGES)
			plan_page(&plan, page, copied & BIT(page / NH_CHUNK_PAGES));
	}

	if (2 * plan.nr_shared > plan.nr_judged || region->verdict == NH_SHARED)
		region->flags |= NUMAHOME_REGION_SHARED;
	if (!plan.waits)
		region->misplaced_since = 0;
}
