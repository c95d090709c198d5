/* SPDX-License-Identifier: GPL-2.0 */
/* Allocating on a job's account. */
#ifndef NUMAHOME_CHARGE_H
#define NUMAHOME_CHARGE_H

#include <linux/gfp_types.h>
#include <linux/types.h>

struct mem_cgroup;
struct mm_struct;

struct mem_cgroup *nh_charge_begin(struct mm_struct *mm);
void nh_charge_end(struct mem_cgroup *previous);
gfp_t nh_gfp(void);

#endif /* NUMAHOME_CHARGE_H */
