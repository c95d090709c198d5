/* SPDX-License-Identifier: GPL-2.0 */
/* Who is managed: opting in and out, and inheriting. */
#ifndef NUMAHOME_MANAGE_H
#define NUMAHOME_MANAGE_H

#include <linux/errno.h>
#include <linux/numahome.h>

#ifdef CONFIG_NUMAHOME_HOOKS

struct mm_struct;
struct nh_process;
struct task_struct;

const char *nh_manage_obstacle(void);
void nh_manage_follow_settings(void);
int nh_manage_attach(const struct numahome_target *target);
int nh_manage_detach(const struct numahome_target *target);
void nh_manage_detach_all(void);
int nh_manage_next_touch(const struct numahome_next_touch *range);
long nh_manage_prctl(int option, unsigned long flags, unsigned long nodes);
void nh_manage_inherit(struct nh_process *parent, struct task_struct *task, struct mm_struct *mm,
		       bool gains_privilege);

#else

static inline const char *nh_manage_obstacle(void) { return "the kernel lacks the patches"; }
static inline void nh_manage_follow_settings(void) { }
static inline int nh_manage_attach(const struct numahome_target *target) { return -EOPNOTSUPP; }
static inline int nh_manage_detach(const struct numahome_target *target) { return -EOPNOTSUPP; }

#endif /* CONFIG_NUMAHOME_HOOKS */

#endif /* NUMAHOME_MANAGE_H */
