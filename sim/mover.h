/* SPDX-License-Identifier: GPL-2.0 */
/* Each mover carries out one action at a time, within the cap and the nodes' bandwidth. */
#ifndef SIM_MOVER_H
#define SIM_MOVER_H

#include "world.h"

#define SIM_MAX_MOVERS	64
#define SIM_NO_MOVER	(-1)

/* Mover n works for node n % nr_nodes first. */
struct sim_movers {
	GQueue queues[NH_MAX_NODES];
	s64 node_clock_ns[NH_MAX_NODES];	/* until when its bandwidth is taken */
	u64 turns[SIM_MAX_MOVERS];		/* actions carried out since the start */
	s64 free_at_ns[SIM_MAX_MOVERS];
	u64 busy;				/* a bit for each */
};

void sim_movers_queue(struct sim_movers *movers, struct sim_region *region,
		      const struct nh_action *action);
void sim_movers_discard(struct sim_movers *movers, bool copies_too);
void sim_movers_start(struct sim_movers *movers, const struct sim_machine *machine, s64 at_ns);
int sim_movers_next(const struct sim_movers *movers);
void sim_movers_step(struct sim_movers *movers, struct sim_world *world, int mover);

#endif /* SIM_MOVER_H */
