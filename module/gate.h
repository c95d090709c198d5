/* SPDX-License-Identifier: GPL-2.0 */
/* The ranges of an mm that are being changed, and must not be mirrored meanwhile. */
#ifndef NUMAHOME_GATE_H
#define NUMAHOME_GATE_H

#include <linux/spinlock.h>
#include <linux/wait.h>

#define NH_GATE_SLOTS	32

struct nh_range {
	unsigned long start;
	unsigned long end;
};

struct nh_gate {
	raw_spinlock_t lock;		/* protects all but the queue */
	unsigned int nr_open;		/* in slots or not; also read without the lock */
	unsigned int nr_slots;
	struct nh_range overflow;	/* covers those that found no slot */
	struct {
		const void *key;
		struct nh_range range;
	} slots[NH_GATE_SLOTS];
	wait_queue_head_t waiters;
};

void nh_gate_init(struct nh_gate *gate);
void nh_gate_open(struct nh_gate *gate, const void *key, unsigned long start, unsigned long end);
void nh_gate_close(struct nh_gate *gate, const void *key);
bool nh_gate_clip(struct nh_gate *gate, unsigned long addr, struct nh_range *range, bool may_spin);
bool nh_gate_is_clear(struct nh_gate *gate, unsigned long start, unsigned long end);
bool nh_gate_wait(struct nh_gate *gate, unsigned long addr, unsigned long deadline);
bool nh_lock_or_give_up(raw_spinlock_t *lock, bool may_spin);

#endif /* NUMAHOME_GATE_H */
