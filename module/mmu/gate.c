// SPDX-License-Identifier: GPL-2.0
/*
 *	invalidation			fill
 *	------------			----
 *	open the range			lock the replica
 *	lock the replica		give up if an open range overlaps
 *	zap; unlock			read the primary; write the replica
 *	change the primary; flush	unlock
 *	close the range
 *
 * A fill that has the lock first is zapped. One that has it later finds the range
 * open, or else closed and the primary in its new state.
 */
#include <linux/cleanup.h>
#include <linux/jiffies.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "gate.h"

#define TRYLOCK_ATTEMPTS	2000

void nh_gate_init(struct nh_gate *gate)
{
	raw_spin_lock_init(&gate->lock);
	init_waitqueue_head(&gate->waiters);
}

static void insert_range(struct nh_gate *gate, struct nh_open_range new)
{
	struct nh_open_range *overflow = &gate->overflow;

	guard(raw_spinlock_irqsave)(&gate->lock);
	if (gate->nr_slots < NH_GATE_SLOTS) {
		gate->slots[gate->nr_slots++] = new;
	} else if (gate->nr_open == gate->nr_slots) {
		overflow->range = new.range;
		overflow->deadline = new.deadline;
	} else {
		overflow->range.start = min(overflow->range.start, new.range.start);
		overflow->range.end = max(overflow->range.end, new.range.end);
		if (time_after(new.deadline, overflow->deadline))
			overflow->deadline = new.deadline;
	}
	WRITE_ONCE(gate->nr_open, gate->nr_open + 1);
}

/* @key names the range until it is closed. Never fails and never sleeps. */
void nh_gate_open(struct nh_gate *gate, const void *key, unsigned long start, unsigned long end,
		  unsigned int patience_ms)
{
	insert_range(gate, (struct nh_open_range) {
		.key = key,
		.range = { start, end },
		.deadline = jiffies + msecs_to_jiffies(patience_ms),
	});
}

/* The same for some pages of the region at @start. @pages is the key, and must not change. */
void nh_gate_open_pages(struct nh_gate *gate, unsigned long start, const struct nh_pages *pages,
			unsigned int patience_ms)
{
	insert_range(gate, (struct nh_open_range) {
		.key = pages,
		.range = { start, start + NH_REGION_SIZE },
		.pages = pages,
		.deadline = jiffies + msecs_to_jiffies(patience_ms),
	});
}

static bool is_covered(const struct nh_gate *gate, struct nh_range range)
{
	for (int i = 0; i < gate->nr_slots; i++) {
		const struct nh_range *open = &gate->slots[i].range;

		if (!gate->slots[i].pages && open->start <= range.start && range.end <= open->end)
			return true;
	}
	return false;
}

/* Returns false if that helps nobody, as for a page within a region that is being frozen. */
static bool remove_range(struct nh_gate *gate, const void *key)
{
	struct nh_range range = { 0, ULONG_MAX };
	unsigned int i = 0;

	guard(raw_spinlock_irqsave)(&gate->lock);
	while (i < gate->nr_slots && gate->slots[i].key != key)
		i++;
	if (i < gate->nr_slots) {
		range = gate->slots[i].range;
		gate->slots[i] = gate->slots[--gate->nr_slots];
	} else if (WARN_ON_ONCE(gate->nr_open == gate->nr_slots)) {
		return false;
	}
	/* Pairs with nh_gate_clip(). */
	smp_store_release(&gate->nr_open, gate->nr_open - 1);
	return !is_covered(gate, range);
}

void nh_gate_close(struct nh_gate *gate, const void *key)
{
	if (remove_range(gate, key) && wq_has_sleeper(&gate->waiters))
		wake_up_all(&gate->waiters);
}

/* For a detach, after which the ranges that the core has open are never closed. */
void nh_gate_abandon(struct nh_gate *gate)
{
	WRITE_ONCE(gate->abandoned, true);
	wake_up_all(&gate->waiters);
}

/*
 * A fault with faults disabled may come from a tracer, inside any lock, even this
 * one. Such a caller must not wait for long. Interrupts are off.
 */
bool nh_lock_or_give_up(raw_spinlock_t *lock, bool may_spin)
{
	unsigned int attempts = TRYLOCK_ATTEMPTS;

	if (may_spin) {
		raw_spin_lock(lock);
		__release(lock);
		return true;
	}
	while (!raw_spin_trylock(lock)) {
		if (!--attempts)
			return false;
		cpu_relax();
	}
	__release(lock);
	return true;
}

static bool exclude_pages(const struct nh_open_range *open, unsigned long addr,
			  struct nh_range *range)
{
	unsigned long start = open->range.start, here = (addr - start) / PAGE_SIZE;
	unsigned long next = find_next_bit(open->pages->chunk, NH_REGION_PAGES, here);
	unsigned long previous = find_last_bit(open->pages->chunk, here);

	if (previous < here)
		range->start = max(range->start, start + (previous + 1) * PAGE_SIZE);
	if (next < NH_REGION_PAGES)
		range->end = min(range->end, start + next * PAGE_SIZE);
	return next != here;
}

/* Cut @range down to @addr's side of @open. False if @open covers @addr. */
static bool exclude(const struct nh_open_range *open, unsigned long addr, struct nh_range *range)
{
	if (addr >= open->range.end)
		range->start = max(range->start, open->range.end);
	else if (addr < open->range.start)
		range->end = min(range->end, open->range.start);
	else
		return open->pages && exclude_pages(open, addr, range);
	return true;
}

static bool clip(struct nh_gate *gate, unsigned long addr, struct nh_range *range)
{
	unsigned int i;

	lockdep_assert_held(&gate->lock);
	for (i = 0; i < gate->nr_slots; i++) {
		if (!exclude(&gate->slots[i], addr, range))
			return false;
	}
	return gate->nr_open == gate->nr_slots || exclude(&gate->overflow, addr, range);
}

/*
 * Shrink @range to the part around @addr that no open range overlaps. False if
 * there is none. The caller holds a replica lock.
 */
bool nh_gate_clip(struct nh_gate *gate, unsigned long addr, struct nh_range *range, bool may_spin)
{
	bool clear;

	/* Pairs with remove_range(): the primary is read after its change. */
	if (!smp_load_acquire(&gate->nr_open))
		return true;
	if (!nh_lock_or_give_up(&gate->lock, may_spin))
		return false;
	__acquire(&gate->lock);
	clear = clip(gate, addr, range);
	raw_spin_unlock(&gate->lock);
	return clear;
}

bool nh_gate_is_clear(struct nh_gate *gate, unsigned long start, unsigned long end)
{
	struct nh_range range = { start, end };

	guard(raw_spinlock_irqsave)(&gate->lock);
	return clip(gate, start, &range) && range.end == end;
}

static long time_left(const struct nh_open_range *open, unsigned long addr)
{
	struct nh_range unused = {};

	return exclude(open, addr, &unused) ? 0 : open->deadline - jiffies;
}

/* Until the last deadline of the ranges that cover @addr. */
static long patience_left(struct nh_gate *gate, unsigned long addr)
{
	long left = 0;

	guard(raw_spinlock_irqsave)(&gate->lock);
	for (int i = 0; i < gate->nr_slots; i++)
		left = max(left, time_left(&gate->slots[i], addr));
	if (gate->nr_open != gate->nr_slots)
		left = max(left, time_left(&gate->overflow, addr));
	return left;
}

/*
 * Sleep until no open range covers @addr. False if one outstays its deadline or @limit,
 * on a fatal signal, and after a detach. The deadline is the range's and not the miss's,
 * so that a long invalidation holds a thread up once, and not after each fallback.
 */
bool nh_gate_wait(struct nh_gate *gate, unsigned long addr, unsigned long limit)
{
	while (!nh_gate_is_clear(gate, addr, addr + 1)) {
		long timeout = min_t(long, patience_left(gate, addr), limit - jiffies);

		if (timeout <= 0 || READ_ONCE(gate->abandoned) || fatal_signal_pending(current))
			return nh_gate_is_clear(gate, addr, addr + 1);
		/* Nobody is woken when a patient range closes inside a hasty one. */
		timeout = min_t(long, timeout, msecs_to_jiffies(NH_CORE_PATIENCE_MS));
		wait_event_killable_timeout(gate->waiters, READ_ONCE(gate->abandoned) ||
					    nh_gate_is_clear(gate, addr, addr + 1), timeout);
	}
	return true;
}
