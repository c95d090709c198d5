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
	struct nh_region *region;
	struct nh_scan *scan;
	unsigned int chunk;
	unsigned int nr_chunks;		/* that move as one: all those of a huge page */
	unsigned long refused;		/* in this chunk, and not due for another try */
	unsigned int load_percent;	/* what each page that was seen stands for */
	u64 improvable;			/* homes that are not the best for some user */
	u8 copied_chunks;
	bool observing;
	bool may_spread;
	bool waits;			/* some page must prove that it stays misplaced */
	unsigned int nr_owned, nr_shared;
};

static void forgive_moves(struct nh_region *region)
{
	unsigned long forgiven = (jiffies - region->moved_at) / msecs_to_jiffies(FORGIVE_MS);

	if (!forgiven)
		return;
	region->moved_at = jiffies;
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		region->past.moves[chunk] -= min(region->past.moves[chunk], forgiven);
}

static unsigned long refused_pages(const struct nh_region *region, unsigned int chunk)
{
	return nh_backoff_holds(&region->move_retry) ? region->marks->refused[chunk] : 0;
}

static unsigned int size_of(const struct plan *plan, unsigned long pages)
{
	return hweight_long(pages) * plan->nr_chunks;
}

static bool has_persisted(struct plan *plan)
{
	struct nh_region *region = plan->region;
	unsigned int ms = nh_policy_persistence_ms(region->past.moves[plan->chunk]);

	if (!ms)
		return true;
	plan->waits = true;
	region->misplaced_since = region->misplaced_since ?: jiffies;
	return time_after(jiffies, region->misplaced_since + msecs_to_jiffies(ms));
}

static bool queue_pages(struct plan *plan, unsigned long pages, int node)
{
	struct nh_case *c = plan->c;

	if (!(c->destinations & BIT_ULL(node))) {
		c->moves[node] = nh_migrate_queue(c->process, c->region, NH_MOVE_PAGES, node);
		c->destinations |= BIT_ULL(node);
	}
	for (int i = 0; c->moves[node] && i < plan->nr_chunks; i++)
		c->moves[node]->pages[plan->chunk + i] |= pages;
	return c->moves[node];
}

static void shift_load(u64 *load, int from, int to, unsigned int size)
{
	load[from] -= min(load[from], size);
	load[to] += size;
}

/* The verdict sends @pages from @home to @target. */
static void send(struct plan *plan, unsigned long pages, int home, int target)
{
	struct nh_scan *scan = plan->scan;
	unsigned int size;

	if (target == NUMA_NO_NODE || (plan->copied_chunks & BIT(plan->chunk)))
		return;
	scan->misplaced += size_of(plan, pages);
	pages &= ~plan->refused;
	size = size_of(plan, pages);
	if (plan->observing || !size)
		return;

	if (has_persisted(plan) && queue_pages(plan, pages, target)) {
		scan->planned += size;
		shift_load(scan->load, home, target, size);
		shift_load(scan->next_load, home, target, size);
	} else {
		scan->pass.pending += size;
	}
}

static void spread(struct plan *plan, unsigned long pages, int home)
{
	unsigned long chunk = PHYS_PFN(plan->region->start) / NH_CHUNK_PAGES + plan->chunk;
	struct nh_scan *scan = plan->scan;
	u64 candidates = 0;

	if (plan->region->marks)
		pages &= ~plan->region->marks->spread[plan->chunk];
	if (!pages || !plan->may_spread || !(scan->bounds.sources & BIT_ULL(home)))
		return;
	nh_for_each_node(user, plan->c->judgement.sharers[plan->chunk]) {
		if (scan->nearest[user] != NUMA_NO_NODE)
			candidates |= BIT_ULL(scan->nearest[user]);
	}
	send(plan, pages, home,
	     nh_policy_spread(candidates, home, chunk / plan->nr_chunks, scan->load,
			      plan->nr_chunks * NH_CHUNK_PAGES));
}

/* Plan for those pages in use of the chunk that lie on @home. Returns the owned ones. */
static unsigned long plan_pages(struct plan *plan, int home)
{
	const struct nh_judgement *judgement = &plan->c->judgement;
	unsigned int chunk = plan->chunk;
	unsigned long pages = plan->c->homes.on[home][chunk], owned = 0;
	struct nh_scan *scan = plan->scan;

	scan->next_load[home] += size_of(plan, pages) * plan->load_percent / 100;
	for (int i = 0; i < judgement->nr_owners; i++) {
		unsigned long theirs = pages & judgement->owners[i].pages[chunk];
		int owner = judgement->owners[i].node;

		owned |= theirs;
		if (theirs && (scan->farther[owner] & BIT_ULL(home))) {
			plan->region->flags |= NUMAHOME_REGION_MISPLACED;
			send(plan, theirs, home, scan->nearest[owner]);
		}
	}
	spread(plan, pages & judgement->shared[chunk], home);

	pages &= ~(owned | judgement->shared[chunk] | plan->refused);
	if ((plan->improvable & BIT_ULL(home)) && plan->region->verdict != NH_UNSEEN)
		scan->pass.pending += size_of(plan, pages);
	return owned;
}

static void plan_chunk(struct plan *plan)
{
	struct nh_region *region = plan->region;
	unsigned long shared = plan->c->judgement.shared[plan->chunk], owned = 0;
	u8 chunks = GENMASK(plan->nr_chunks - 1, 0) << plan->chunk;

	plan->refused = refused_pages(region, plan->chunk);
	nh_for_each_node(home, plan->c->homes.nodes)
		owned |= plan_pages(plan, home);

	plan->nr_owned += hweight_long(owned);
	plan->nr_shared += hweight_long(shared);
	if (shared)
		region->past.shared |= chunks;
	else if (owned)
		region->past.shared &= ~chunks;
}

static void plan_split(struct plan *plan)
{
	struct nh_case *c = plan->c;
	struct nh_move *move;

	c->region->flags |= NUMAHOME_REGION_FALSELY_SHARED;
	plan->scan->misplaced += NH_REGION_PAGES / 2;
	if (plan->observing || refused_pages(c->region, 0))
		return;
	move = nh_migrate_queue(c->process, c->region, NH_MOVE_SPLIT,
				nh_node_in_turn(c->users, c->region->start / NH_REGION_SIZE));
	if (move) {
		bitmap_fill(move->pages, NH_REGION_PAGES);
		plan->scan->planned += NH_REGION_PAGES / 2;
	}
}

/*
 * A node that ran less in a short window shows fewer of its pages. That must not look
 * like room, so a region that was seen in good part counts whole.
 */
static unsigned int load_percent(const struct nh_homes *homes)
{
	unsigned int seen = bitmap_weight(homes->known, NH_REGION_PAGES);

	return 100 * NH_REGION_PAGES / max(seen, NH_REGION_PAGES / 4);
}

void nh_plan(struct nh_case *c)
{
	struct nh_region *region = c->region;
	struct plan plan = {
		.c = c,
		.region = region,
		.scan = &c->process->scan,
		.nr_chunks = nh_region_is_huge(region) ? NH_CHUNKS : 1,
		.load_percent = load_percent(&c->homes),
		.observing = c->process->flags & NUMAHOME_OBSERVE,
	};
	bool expects_copies;

	if (region->move_retry.failed)
		nh_backoff_strike(&region->move_retry, FIRST_RETRY_MS, LAST_RETRY_MS);
	forgive_moves(region);
	nh_for_each_node(user, c->users)
		plan.improvable |= plan.scan->farther[user];
	c->destinations = 0;
	region->flags &= ~VERDICT_FLAGS;

	plan.copied_chunks = nh_plan_copies(c, &expects_copies);
	plan.may_spread = !expects_copies;
	if (region->verdict == NH_SPLIT)
		plan_split(&plan);
	for (; region->verdict != NH_SPLIT && plan.chunk < NH_CHUNKS; plan.chunk += plan.nr_chunks)
		plan_chunk(&plan);

	if (plan.nr_shared > plan.nr_owned)
		region->flags |= NUMAHOME_REGION_SHARED;
	if (!plan.waits)
		region->misplaced_since = 0;
}
