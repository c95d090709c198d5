// SPDX-License-Identifier: GPL-2.0
/* Putting entries into the replica of the node that this CPU is on. */
#include "../base/bounds.h"
#include "../base/charge.h"
#include "../policy/params.h"
#include "fallback.h"
#include "replica.h"
#include "sample.h"
#include "spares.h"
#include "zap.h"

#define MAX_ATTEMPTS	16

/* A real fault maps one page or, with fault-around, an aligned few. */
#define FAULT_AROUND	(16 * PAGE_SIZE)

enum progress {
	SERVED,		/* the result is final */
	BLOCKED,	/* by an open invalidation */
	NEEDS_TABLES,
	OBSTRUCTED,	/* by a table left over from small pages, where a huge one is now */
	CONTENDED,
};

struct fill {
	struct nh_mmu *mmu;
	unsigned long addr;
	unsigned int access;
	bool may_sleep;
	bool is_miss;

	struct nh_replica *replica;
	enum numahome_miss result;
	unsigned long blocked_at;
	int level;			/* of the entry to write */
	int missing_tables;
	bool new_region;
	bool bounced;
	unsigned int queued_behind;	/* so many fills after real faults */
	unsigned int pages;		/* whose entries were looked at */
};

static void set_leaf(u64 *slot, u64 leaf)
{
	u64 old = READ_ONCE(*slot), new = nh_refresh(old, leaf);

	if (new != old)
		WRITE_ONCE(*slot, new);
}

static struct page **find_copies(struct fill *fill)
{
	lockdep_assert_held(&fill->replica->lock);
	return fill->mmu->ops->find_copies(fill->mmu, READ_ONCE(fill->replica->memory_node),
					   fill->addr);
}

static u64 or_its_copy(u64 leaf, struct page **copies, unsigned int index)
{
	index %= NH_REGION_PAGES;
	if (copies && copies[index])
		return nh_point_at_copy(leaf, NH_LEVEL_PAGE, copies[index]);
	return leaf;
}

static void fill_zoomed(u64 *table, u64 huge, struct page **copies, unsigned int first,
			unsigned int end)
{
	huge = nh_mirror(huge);
	for (unsigned int i = first; i < end; i++)
		set_leaf(table + i, or_its_copy(nh_zoom_leaf(huge, i), copies, i));
	*nh_table_spans(table) |= nh_spans(first, end);
}

static void fill_small(u64 *table, const u64 *primary, struct page **copies, unsigned int first,
		       unsigned int end)
{
	unsigned long spans = 0;

	for (unsigned int line = first / NH_LINE_ENTRIES; line * NH_LINE_ENTRIES < end; line++) {
		unsigned int i = line * NH_LINE_ENTRIES, line_end = min(i + NH_LINE_ENTRIES, end);

		if (!nh_present(nh_line_bits(primary + i)))
			continue;
		spans |= BIT(i / NH_SPAN_ENTRIES);
		for (i = max(i, first); i < line_end; i++) {
			u64 leaf = READ_ONCE(primary[i]);

			if (nh_present(leaf))
				set_leaf(table + i, or_its_copy(nh_mirror(leaf), copies, i));
		}
	}
	*nh_table_spans(table) |= spans;
}

/* Copy the entries of @range, all under one region, to the table that @slot is in. */
static void fill_pages(struct fill *fill, u64 *slot, struct nh_cursor primary,
		       struct nh_range range)
{
	struct page **copies = find_copies(fill);
	unsigned int here = nh_level_index(NH_LEVEL_PAGE, fill->addr);
	unsigned int first = nh_level_index(NH_LEVEL_PAGE, range.start);
	unsigned int end = nh_level_index(NH_LEVEL_PAGE, range.end - 1) + 1;

	fill->pages = end - first;
	if (primary.level == NH_LEVEL_PAGE)
		fill_small(slot - here, primary.slot - here, copies, first, end);
	else
		fill_zoomed(slot - here, primary.entry, copies, first, end);
}

static void fill_huge(struct fill *fill, u64 *slot, struct nh_cursor primary)
{
	u64 leaf = nh_mirror(primary.entry);

	if (primary.level == NH_LEVEL_HUGE) {
		struct page **copies = find_copies(fill);

		if (copies && copies[0])
			leaf = nh_point_at_copy(leaf, NH_LEVEL_HUGE, copies[0]);
		fill->new_region = !nh_present(READ_ONCE(*slot));
	}
	set_leaf(slot, leaf);
}

/* Find the slot for the entry, linking spare tables on the way. */
static enum progress reach_slot(struct fill *fill, u64 **slot)
{
	struct nh_cursor at = nh_replica_walk(fill->replica, fill->addr, fill->level);

	/* Pairs with flush() in zap.c: zero means that no unlinked table is cached any more. */
	if (at.level > NH_LEVEL_PAGE && !nh_present(at.entry) &&
	    atomic_read_acquire(&fill->mmu->unflushed_zaps))
		nh_forget_tables(nh_mmu_mm(fill->mmu));

	for (;; at = nh_replica_walk(fill->replica, fill->addr, fill->level)) {
		u64 *table;

		*slot = at.slot;
		if (at.level == fill->level)
			return nh_is_table(at.entry, at.level) ? OBSTRUCTED : SERVED;
		/* A huge entry where small ones belong: every split and zoom zaps it first. */
		if (nh_present(at.entry))
			return CONTENDED;

		table = nh_spares_take(fill->replica);
		if (!table) {
			fill->missing_tables = at.level - fill->level;
			return NEEDS_TABLES;
		}
		nh_link_table(at.slot, at.level, table);
	}
}

/* Read the primary, and tell whether the fault is one that a fill can cure. */
static bool consult_primary(struct fill *fill, struct nh_cursor *primary)
{
	lockdep_assert_irqs_disabled();
	*primary = nh_walk(nh_mmu_mm(fill->mmu)->pgd, fill->addr, NH_LEVEL_PAGE);
	fill->result = NUMAHOME_MISS_REAL;
	if (nh_present(primary->entry))
		fill->result = nh_classify_fault(primary->entry, fill->access);
	return fill->result == NUMAHOME_MISS_FILLED;
}

static enum progress fill_locked(struct fill *fill)
{
	struct nh_range clear = { 0, nh_user_end() };
	unsigned long addr = fill->addr, size;
	struct nh_cursor primary;
	enum progress progress;
	bool zoomed;
	u64 *slot;

	/*
	 * It has stopped since the fault, and this CPU is back on the primary table. If it is
	 * being started again, invalidations do not know of it yet.
	 */
	if (nh_replica_is_stopped(fill->replica) ||
	    !nh_nodes_has(nh_mmu_nodes(fill->mmu), fill->replica->node)) {
		consult_primary(fill, &primary);
		return SERVED;
	}

	/*
	 * A zoom opens its range and then changes this. A fill that found the gate clear and
	 * then saw the change would write the new size before the old one is flushed.
	 */
	zoomed = fill->mmu->ops->is_zoomed(fill->mmu, addr);
	/* Pairs with the locks that the zoom takes between its two steps. */
	smp_rmb();

	fill->blocked_at = addr;
	if (!nh_gate_clip(&fill->mmu->gate, addr, &clear, fill->may_sleep))
		return BLOCKED;
	if (!consult_primary(fill, &primary))
		return SERVED;

	/* Any change to a part of a huge page is a change to all of it. */
	size = nh_level_size(primary.level);
	if (clear.start > round_down(addr, size)) {
		fill->blocked_at = clear.start - 1;
		return BLOCKED;
	}
	if (clear.end < round_down(addr, size) + size) {
		fill->blocked_at = clear.end;
		return BLOCKED;
	}
	if (!nh_primary_touch(primary.slot, &primary.entry, fill->access))
		return CONTENDED;

	fill->level = primary.level;
	if (fill->level == NH_LEVEL_HUGE && (zoomed || NH_REGIONS_PER_TABLE > 1))
		fill->level = NH_LEVEL_PAGE;
	progress = reach_slot(fill, &slot);
	if (progress != SERVED)
		return progress;
	if (fill->level == NH_LEVEL_PAGE)
		fill->new_region = !nh_region_spans(PTR_ALIGN_DOWN(slot, PAGE_SIZE), addr);

	/* A write to a clean page says nothing about its neighbours. */
	size = FAULT_AROUND;
	if (fill->new_region || (fill->is_miss && !(fill->access & NUMAHOME_ACCESS_DENIED)))
		size = NH_REGION_SIZE;
	if (fill->is_miss && nh_sample_record(fill->mmu, primary))
		size = PAGE_SIZE;
	clear.start = max(clear.start, round_down(addr, size));
	clear.end = min(clear.end, round_down(addr, size) + size);
	if (fill->level == NH_LEVEL_PAGE)
		fill_pages(fill, slot, primary, clear);
	else
		fill_huge(fill, slot, primary);

	nh_count(fill->mmu->client, NUMAHOME_FILLS, 1);
	if (fill->new_region)
		atomic_inc(&fill->mmu->new_regions);
	return SERVED;
}

/* Interrupts are off, so the node cannot change and the primary's tables cannot be freed. */
static enum progress try_fill(struct fill *fill)
{
	int nid = numa_node_id();
	enum progress progress;
	unsigned int turn;

	lockdep_assert_irqs_disabled();
	if (!nh_nodes_has_nid(nh_mmu_nodes(fill->mmu), nid)) {
		struct nh_cursor primary;

		/* This node runs on the primary table, so retry only what that allows. */
		consult_primary(fill, &primary);
		return SERVED;
	}
	fill->replica = fill->mmu->replicas[nh_node(nid)];

	turn = READ_ONCE(fill->replica->turns);
	if (!nh_lock_or_give_up(&fill->replica->lock, fill->may_sleep))
		return CONTENDED;
	__acquire(&fill->replica->lock);
	fill->queued_behind += fill->replica->turns - turn;
	WRITE_ONCE(fill->replica->turns, fill->replica->turns + !fill->is_miss);
	fill->bounced |= fill->replica->last_filler != smp_processor_id();
	fill->replica->last_filler = smp_processor_id();
	progress = fill_locked(fill);
	raw_spin_unlock(&fill->replica->lock);
	return progress;
}

/* In locked memory, a miss falls back rather than wait for anything. */
static bool may_wait(struct fill *fill)
{
	return !nh_bounds_is_locked(nh_mmu_mm(fill->mmu), fill->addr, 1);
}

static bool stock_up(struct fill *fill, unsigned int tables)
{
	gfp_t gfp = may_wait(fill) ? nh_gfp() : nh_gfp() & ~__GFP_DIRECT_RECLAIM;

	if (!fill->mmu->ops->may_grow(fill->mmu))
		return false;
	if (nh_replica_is_bloated(fill->replica))
		nh_zap_now(fill->mmu, 0, nh_user_end());
	return nh_spares_stock_up(fill->replica, tables, gfp);
}

/* Do what could not be done under the lock. Interrupts are on. False if it is no use. */
static bool make_way(struct fill *fill, enum progress progress, unsigned long began)
{
	unsigned long limit = began + msecs_to_jiffies(NH_OWN_PATIENCE_MS);
	unsigned long end;

	switch (progress) {
	case BLOCKED:
		return fill->is_miss && may_wait(fill) &&
		       nh_gate_wait(&fill->mmu->gate, fill->blocked_at, limit);
	case NEEDS_TABLES:
		return stock_up(fill, fill->missing_tables);
	case OBSTRUCTED:
		end = nh_entry_end(fill->level, fill->addr);
		nh_zap_now(fill->mmu, end - nh_level_size(fill->level), end);
		return true;
	default:
		return true;
	}
}

/*
 * What a zoom or a new copy costs is the price of learning, and no sign of a busy process. Nor is
 * a queue of misses, which ends when the replica is full. One of real faults can go on for ever.
 */
static long toll_of(const struct fill *fill)
{
	if (fill->new_region && atomic_dec_if_positive(&fill->mmu->free_fills) >= 0)
		return 0;
	return (fill->is_miss ? NH_MISS_TOLL : 1 + fill->queued_behind) +
	       (fill->bounced ? NH_BOUNCE_TOLL : 0) + fill->pages / NH_PAGES_PER_TOLL;
}

/* Called, and returns, with interrupts off. */
static bool run_fill(struct fill *fill)
{
	unsigned long began = jiffies;
	unsigned int attempts = fill->may_sleep ? MAX_ATTEMPTS : 1;
	enum progress progress;
	bool go_on = true;

	while ((progress = try_fill(fill)) != SERVED && --attempts && go_on) {
		local_irq_enable();
		go_on = make_way(fill, progress, began);
		local_irq_disable();
	}

	if (fill->level && nh_mmu_pay_toll(fill->mmu, toll_of(fill)) && fill->may_sleep) {
		local_irq_enable();
		nh_mmu_overdrawn(fill->mmu);
		local_irq_disable();
	}
	if (fill->new_region && fill->may_sleep) {
		local_irq_enable();
		stock_up(fill, 0);
		fill->mmu->ops->has_grown(fill->mmu);
		local_irq_disable();
	} else if (!fill->may_sleep && fill->level && nh_spares_are_low(fill->replica)) {
		nh_spares_order(fill->replica);
	}
	return progress == SERVED;
}

enum numahome_miss nh_mmu_miss(struct nh_mmu *mmu, unsigned long addr, unsigned int access,
			       bool may_sleep)
{
	struct fill fill = {
		.mmu = mmu,
		.addr = addr,
		.access = access,
		.may_sleep = may_sleep,
		.is_miss = true,
	};
	struct nh_cursor primary;

	/* No table reaches there, as for a vsyscall page, which is emulated. */
	if (addr >= nh_user_end())
		return NUMAHOME_MISS_REAL;
	/* A first touch would fault on the primary too, so it takes no lock and never waits. */
	if (!nh_walk(nh_mmu_mm(mmu)->pgd, addr, NH_LEVEL_PAGE).entry)
		return NUMAHOME_MISS_REAL;

	if (!run_fill(&fill) && consult_primary(&fill, &primary)) {
		fill.result = NUMAHOME_MISS_FALL_BACK;
		nh_count(mmu->client, NUMAHOME_FALLBACKS, 1);
		nh_fallback_note();
	}
	if (fill.result == NUMAHOME_MISS_FILLED || fill.result == NUMAHOME_MISS_FALL_BACK)
		nh_count(mmu->client, NUMAHOME_MISSES, 1);
	return fill.result;
}

/* No lock may be taken here, so the access goes on with the primary table if that can serve it. */
enum numahome_miss nh_mmu_nmi_miss(struct nh_mmu *mmu, unsigned long addr, unsigned int access)
{
	struct fill fill = { .mmu = mmu, .addr = addr, .access = access };
	struct nh_cursor primary;

	if (addr >= nh_user_end() || !consult_primary(&fill, &primary))
		return NUMAHOME_MISS_REAL;
	nh_count(mmu->client, NUMAHOME_NMI_MISSES, 1);
	return NUMAHOME_MISS_FALL_BACK;
}

/* Saves the access a second trap. If it fails, the miss will try harder. */
void nh_mmu_fault_done(struct nh_mmu *mmu, unsigned long addr)
{
	struct fill fill = {
		.mmu = mmu,
		.addr = addr,
		.may_sleep = true,
	};

	if (!nh_mmu_is_running(mmu))
		return;
	local_irq_disable();
	run_fill(&fill);
	local_irq_enable();
}
