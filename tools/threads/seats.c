// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "fail.h"
#include "threads/seats.h"

/* The search takes a table of the square of this. */
#define MAX_SEATED	1024
/* Threads that outnumber the CPUs are kept to nodes only if they leave none of them idle. */
#define FULL_LOAD	0.9
#define STARVING	0.25

static const struct place *own_place(const struct crew *crew, const struct hand *hand)
{
	return &crew->places.list[hand->own];
}

static bool is_pinned(const struct crew *crew, const struct hand *hand)
{
	return own_place(crew, hand)->node != NO_NODE;
}

static int node_of(const struct crew *crew, const struct hand *hand)
{
	int node = crew->places.list[hand->given].node;

	return node == NO_NODE ? places_node_of_cpu(&crew->places, hand->cpu) : node;
}

static bool is_known(const struct hand *hand)
{
	return !hand->is_new && !hand->has_gone && hand->own != NO_PLACE;
}

static bool are_alike(const struct crew *crew, const struct hand *a, const struct hand *b)
{
	if (a->cpuset != b->cpuset)
		return false;
	if (is_pinned(crew, a) && is_pinned(crew, b))
		return own_place(crew, a)->size == own_place(crew, b)->size;
	return a->own == b->own;
}

/* How many CPUs of @place other jobs keep busy. */
static int count_strangers(const struct crew *crew, int place)
{
	double load = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (cpus_have(&crew->places.list[place].cpus, cpu))
			load += crew->strangers[cpu];
	return lround(fmax(load, 0));
}

static int count_vacant(const struct crew *crew, int part, int all_strangers)
{
	/* Our own threads, as they wander, look like strangers on one node, but not in all. */
	int taken = min_u64(count_strangers(crew, part), all_strangers);

	return crew->places.list[part].size - min_u64(taken, crew->places.list[part].size);
}

/* The CPUs on each node that the unpinned threads of @kind may use, and no others need. */
static int count_cpus(const struct seats *seats, struct crew *crew, int kind, int own, int *cpus)
{
	const struct seating *seating = &seats->seating;
	int strangers = count_strangers(crew, own), total = 0;

	for (int node = 0; node < crew->places.distances.nodes; node++) {
		int part = places_part_on(&crew->places, own, node);

		cpus[node] = part == NO_PLACE ? 0 : count_vacant(crew, part, strangers);
	}
	for (int i = 0; i < seating->threads; i++) {
		struct cpus both;

		CPU_AND_S(sizeof(both), both.set, crew->places.list[own].cpus.set,
			  crew->places.list[seats->hands[i]->given].cpus.set);
		if (seating->kind[i] != kind && cpus_count(&both) && cpus[seating->node[i]])
			cpus[seating->node[i]]--;
	}
	for (int node = 0; node < crew->places.distances.nodes; node++)
		total += cpus[node];
	return total;
}

/* No node gets two threads on a core before all must. Returns false if no mapping would be fair. */
static bool count_free_seats(struct seats *seats, struct crew *crew, int kind, int own)
{
	struct seating *seating = &seats->seating;
	int *count = seating->seats[kind], threads = 0;
	int cpus = count_cpus(seats, crew, kind, own, count);
	double load = 0;

	for (int i = 0; i < seating->threads; i++) {
		threads += seating->kind[i] == kind;
		load += seating->kind[i] == kind ? seats->hands[i]->load : 0;
	}
	if (threads > cpus &&
	    (cpus < crew->places.list[own].size || threads % cpus || load < FULL_LOAD * cpus))
		return false;
	for (int node = 0; node < crew->places.distances.nodes; node++)
		count[node] = max_u64(count[node] / crew->places.threads_per_core,
				      (threads * count[node] + cpus - 1) / cpus);
	return true;
}

static void count_seats(struct seats *seats, struct crew *crew, int kind, const struct hand *model)
{
	struct seating *seating = &seats->seating;
	bool pinned = is_pinned(crew, model);
	bool fair = pinned || count_free_seats(seats, crew, kind, model->own);

	for (int i = 0; i < seating->threads; i++) {
		if (seating->kind[i] != kind)
			continue;
		seating->seats[kind][seating->node[i]] += pinned;
		if (!fair)
			seating->kind[i] = FIXED;
	}
	for (int node = 0; !fair && node < MAX_NODES; node++)
		seating->seats[kind][node] = 0;
}

void seats_find(struct seats *seats, struct crew *crew)
{
	const struct hand **models = allocate(MAX_SEATED, sizeof(*models));
	struct seating *seating = &seats->seating;

	*seats = (struct seats){
		.seating.node = allocate(MAX_SEATED, sizeof(*seating->node)),
		.seating.kind = allocate(MAX_SEATED, sizeof(*seating->kind)),
		.hands = allocate(MAX_SEATED, sizeof(*seats->hands)),
		.tids = allocate(MAX_SEATED, sizeof(*seats->tids)),
	};
	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++) {
		int i = seating->threads, kind = 0;

		if (!is_known(hand) || !(hand->busy || hand->seated) ||
		    node_of(crew, hand) == NO_NODE || i == MAX_SEATED)
			continue;
		seats->hands[seating->threads++] = hand;
		seats->tids[i] = hand->tid;
		seating->node[i] = node_of(crew, hand);
		seating->kind[i] = FIXED;
		/* In mid-swap, a real-time thread would shut its partner out. */
		if (!hand->managed || hand->insists || hand->real_time)
			continue;
		while (kind < seating->kinds && !are_alike(crew, hand, models[kind]))
			kind++;
		if (kind == seating->kinds)
			models[seating->kinds++] = hand;
		seating->kind[i] = kind;
	}
	seating->seats = allocate(seating->kinds, sizeof(*seating->seats));
	for (int kind = 0; kind < seating->kinds; kind++)
		count_seats(seats, crew, kind, models[kind]);
	free(models);
}

void seats_free(struct seats *seats)
{
	free(seats->seating.node);
	free(seats->seating.kind);
	free(seats->seating.seats);
	free(seats->hands);
	free(seats->tids);
}

/* Could the busy threads use fewer CPUs than on their own masks? @seats and @place may be NULL. */
static bool would_crowd(struct crew *crew, const struct seats *seats, const int *place)
{
	int *own = allocate(crew->count, sizeof(*own));
	int *given = allocate(crew->count, sizeof(*own));
	int count = 0, next = 0;
	bool crowded;

	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++) {
		bool seated = seats && next < seats->seating.threads && seats->hands[next] == hand;

		next += seated;
		if (!is_known(hand) || !hand->busy)
			continue;
		own[count] = hand->own;
		given[count++] = seated ? place[next - 1] : hand->given;
	}
	crowded = places_usable_cpus(&crew->places, given, count) <
		  places_usable_cpus(&crew->places, own, count);
	free(own);
	free(given);
	return crowded;
}

bool seats_are_crowded(struct crew *crew)
{
	return would_crowd(crew, NULL, NULL);
}

/* The mask of a thread that leaves the node to which @thread goes. */
static int take_vacated(const struct seats *seats, const int *node, bool *taken, int thread)
{
	const struct seating *seating = &seats->seating;

	for (int i = 0; i < seating->threads; i++) {
		if (taken[i] || seating->kind[i] != seating->kind[thread] ||
		    seating->node[i] != node[thread] || node[i] == node[thread])
			continue;
		taken[i] = true;
		return seats->hands[i]->given;
	}
	return NO_PLACE;
}

/* The @place of each thread on its @node. Returns false if they must not be used. */
bool seats_assign(const struct seats *seats, struct crew *crew, const int *node, int *place)
{
	const struct seating *seating = &seats->seating;
	bool *taken = allocate(seating->threads, sizeof(*taken)), complete = true, changed = false;

	for (int i = 0; i < seating->threads; i++) {
		const struct hand *hand = seats->hands[i];

		place[i] = hand->given;
		if (seating->kind[i] == FIXED)
			continue;
		if (!is_pinned(crew, hand))
			place[i] = places_part_on(&crew->places, hand->own, node[i]);
		else if (node[i] != seating->node[i])
			place[i] = take_vacated(seats, node, taken, i);
		complete &= place[i] != NO_PLACE;
		changed |= place[i] != hand->given;
	}
	free(taken);
	return complete && changed && !would_crowd(crew, seats, place);
}

/* Does a moved thread wait, for another job say, while a CPU that it has lost is idle? */
bool seats_starve(struct crew *crew, const double *idle_shares)
{
	for (struct hand *hand = crew->hands; hand < crew_end(crew); hand++) {
		if (!is_known(hand) || !hand_is_moved(hand) || hand->waiting < STARVING)
			continue;
		for (int cpu = 0; cpu < MAX_CPUS; cpu++)
			if (idle_shares[cpu] >= STARVING &&
			    cpus_have(&own_place(crew, hand)->cpus, cpu) &&
			    !cpus_have(&crew->places.list[hand->given].cpus, cpu))
				return true;
	}
	return false;
}
