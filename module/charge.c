// SPDX-License-Identifier: GPL-2.0
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "charge.h"

/* Charge this thread's allocations to @mm's memcg until nh_charge_end(). */
struct mem_cgroup *nh_charge_begin(struct mm_struct *mm)
{
	return set_active_memcg(get_mem_cgroup_from_mm(mm));
}

void nh_charge_end(struct mem_cgroup *previous)
{
	mem_cgroup_put(set_active_memcg(previous));
}

static bool may_be_throttled(void)
{
#ifdef CONFIG_MEMCG
	struct mem_cgroup *memcg;

	for (memcg = current->active_memcg; memcg; memcg = parent_mem_cgroup(memcg)) {
		if (READ_ONCE(memcg->memory.high) < READ_ONCE(memcg->memory.max))
			return true;
	}
#endif
	return false;
}

/*
 * For memory that a job can do without: it may reclaim a little, but never kills. Above
 * memory.high a blocking charge sleeps for seconds, and a kthread has other jobs to serve.
 */
gfp_t nh_gfp(void)
{
	gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN;

	if ((current->flags & PF_KTHREAD) && may_be_throttled())
		gfp &= ~__GFP_DIRECT_RECLAIM;
	return gfp;
}
