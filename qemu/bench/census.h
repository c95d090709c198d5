/* SPDX-License-Identifier: GPL-2.0 */
/* Where a job's pages are, by move_pages(2): all of them, or an even sample. */
#ifndef BENCH_CENSUS_H
#define BENCH_CENSUS_H

#include "job.h"

struct census {
	const struct job *job;
	size_t count;
	int *nodes;		/* last seen; negative if never */
	__u64 changes;
};

void census_init(struct census *census, const struct job *job, size_t count);
void census_update(struct census *census);
double census_moves(const struct census *census);
double census_home_share(const struct census *census);
double census_node_share(const struct census *census, int node);

#endif
