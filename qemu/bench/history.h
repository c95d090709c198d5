/* SPDX-License-Identifier: GPL-2.0 */
/* A job's placement over time, and the figures that follow from it. */
#ifndef BENCH_HISTORY_H
#define BENCH_HISTORY_H

#include "census.h"
#include "counters.h"

#define SAMPLES_PER_SECOND	5
#define HOME_GOAL		0.95

struct sample {
	double seconds;
	double home;
	double moves;
	__u64 migrated;
	__u64 generation;
};

struct history {
	const struct job *job;
	struct census sampled, full;
	struct vm_events first_events, events;
	struct sample *samples;
	size_t count;
	double start;
	double shifted_at;	/* NAN until the parts change owner */
	double huge_at_start, huge_at_end, traps;
	double spilled;
};

void history_start(struct history *history, const struct job *job, long max_seconds);
const struct sample *history_sample(struct history *history);
bool history_settled(const struct history *history, double seconds);
void history_finish(struct history *history);
void history_print_progress(const struct history *history);
void history_print_summary(const struct history *history);
void history_print_json(const struct history *history);

#endif
