/* SPDX-License-Identifier: GPL-2.0 */
/* The ranges of an mm that are being changed, and must not be mirrored meanwhile. */
#ifndef NUMAHOME_MMU_GATE_H
#define NUMAHOME_MMU_GATE_H

#include <linux/spinlock.h>
#include <linux/wait.h>

#include "../base/geometry.h"

#define NH_GATE_SLOTS	64

/*
 * For how long after a range opens a miss waits for it. Falling back beats waiting for
 * a long fork(), but not for numahome's own work, such as pages that are being moved.
 */
#define NH_CORE_PATIENCE_MS	200
#define NH_OWN_PATIENCE_MS	2000

struct nh_range {
	unsigned long start;
	unsigned long end;
};

struct nh_open_range {
	const void *key;
	struct nh_range range;
	const struct nh_pages *pages;	/* if not NULL, only these are open */
	unsigned long deadline;
};

struct nh_gate {
	raw_spinlock_t lock;		/* protects all but the last two */
	unsigned int nr_open;		/* in slots or not; also read without the lock */
	unsigned int nr_slots;
	struct nh_open_range overflow;	/* covers all of those that found no slot */
	struct nh_open_range slots[NH_GATE_SLOTS];
	bool abandoned;
	wait_queue_head_t waiters;
};

void nh_gate_init(struct nh_gate *gate);
void nh_gate_open(struct nh_gate *gate, const void *key, unsigned long start, unsigned long end,
		  unsigned int patience_ms);
void nh_gate_open_pages(struct nh_gate *gate, unsigned long start, const struct nh_pages *pages,
			unsigned int patience_ms);
void nh_gate_close(struct nh_gate *gate, const void *key);
void nh_gate_abandon(struct nh_gate *gate);
bool nh_gate_clip(struct nh_gate *gate, unsigned long addr, struct nh_range *range, bool may_spin);
bool nh_gate_is_clear(struct nh_gate *gate, unsigned long start, unsigned long end);
bool nh_gate_wait(struct nh_gate *gate, unsigned long addr, unsigned long limit);
bool nh_lock_or_give_up(raw_spinlock_t *lock, bool may_spin);

#endif /* NUMAHOME_MMU_GATE_H */
