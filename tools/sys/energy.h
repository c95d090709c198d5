/* SPDX-License-Identifier: GPL-2.0 */
/* The energy that the machine's CPU packages and memory use, from RAPL. */
#ifndef SYS_ENERGY_H
#define SYS_ENERGY_H

#include "util.h"

/* A counter wraps after a minute at the soonest. */
#define ENERGY_POLL_SECONDS	10

struct energy_zone {
	struct label directory;
	__u64 last_uj, range_uj;
};

struct energy {
	struct energy_zone *zones;	/* none if RAPL is absent or not readable */
	size_t count;
	__u64 total_uj;
};

void energy_start(struct energy *energy);
void energy_poll(struct energy *energy);

#endif
