// SPDX-License-Identifier: GPL-2.0
/*
 * Each call of move_pages(2) drains every CPU's LRU cache, and starts a new batch at each page that
 * it cannot take. So a node gets one call, with only the pages that are known to be elsewhere. The
 * nodes work at once, each in a thread on its own CPUs, which spreads the cost evenly over the job.
 * The threads share nothing that changes, and are joined before anything else goes on.
 *
 * MPOL_MF_MOVE_ALL is never used: a job could then have root's agent move other users' pages.
 */
#include <errno.h>
#include <numaif.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fail.h"
#include "sampling/move.h"
#include "sys/topology.h"

#define STACK_BYTES	(256 * KIB)

struct origin {
	struct move *move;
	unsigned int unit, size;	/* in nominal pages */
};

/* The pages for one node. A huge page is named by its first. */
struct batch {
	int node;
	struct move *moves;
	size_t nr_moves;
	const struct memory *memory;
	const struct mappings *mappings;
	const struct terms *terms;
	pthread_t thread;
	bool has_thread;

	size_t count;
	__u64 *pages;
	struct origin *origins;
	int *homes;
};

/* A unit has moved if any of its pages has. */
static void note(struct origin origin, enum nh_result result)
{
	unsigned int units = max_u64(origin.size >> origin.move->shift, 1);

	for (unsigned int unit = origin.unit; unit < origin.unit + units; unit++)
		if (origin.move->results[unit] != NH_RESULT_DONE)
			origin.move->results[unit] = result;
	if (result == NH_RESULT_DONE)
		origin.move->moved_pages += origin.size;
}

/* move_pages(2) itself ignores memory policies. NH_RESULT_DONE if nothing is in the way. */
static enum nh_result obstacle(const struct mappings *mappings, __u64 page, __u64 nodes)
{
	size_t i = mappings_first_after(mappings, page * NOMINAL_PAGE);
	const struct mapping *mapping = i < mappings->count ? &mappings->list[i] : NULL;

	if (!mapping || mapping->range.start > page * NOMINAL_PAGE || !mapping->has_limits)
		return NH_RESULT_BUSY;
	if (mapping->hugetlb || (mapping->has_file && mapping->permissions[2] == 'x'))
		return NH_RESULT_UNSUITABLE;
	return nodes & ~mapping->barred_nodes ? NH_RESULT_DONE : NH_RESULT_POLICY;
}

static void gather(struct batch *batch, struct move *move)
{
	bool whole = move->tract->region.huge && !batch->memory->guesses_huge;
	unsigned int size = (whole ? huge_page() : base_page()) / NOMINAL_PAGE;

	for (__u64 offset = 0; offset < (__u64)NH_REGION_PAGES << move->shift; offset += size) {
		unsigned int unit = offset >> move->shift;

		if (!whole && !nh_pages_has(&move->action.pages, unit))
			continue;
		batch->pages = grow(batch->pages, batch->count, sizeof(*batch->pages));
		batch->origins = grow(batch->origins, batch->count, sizeof(*batch->origins));
		batch->pages[batch->count] = move->first_page + offset;
		batch->origins[batch->count++] = (struct origin){ move, unit, size };
	}
}

/* Keeping clear of the watermarks, below which the kernel would reclaim, and might swap. */
static __u64 room_in_pages(const struct terms *terms, int node)
{
	__u64 bytes = topology_free_bytes(node, terms->may_drop_cache);

	return (bytes - min_u64(bytes, topology_reserved_bytes(node))) / NOMINAL_PAGE;
}

static void keep_movable(struct batch *batch)
{
	__u64 room = room_in_pages(batch->terms, batch->node);
	__u64 target = node_bit(batch->node) & batch->memory->allowed_nodes;
	size_t count = 0;

	for (size_t i = 0; i < batch->count; i++) {
		struct origin origin = batch->origins[i];
		enum nh_result result = obstacle(batch->mappings, batch->pages[i], target);

		if (batch->homes[i] == batch->node ||
		    !(node_bit(batch->homes[i]) & batch->terms->sources))
			continue;
		if (result == NH_RESULT_DONE && room < origin.size)
			result = NH_RESULT_NO_ROOM;
		if (result != NH_RESULT_DONE) {
			note(origin, result);
			continue;
		}
		room -= origin.size;
		batch->pages[count] = batch->pages[i];
		batch->origins[count++] = origin;
	}
	batch->count = count;
}

static enum nh_result refusal(int error)
{
	switch (error) {
	case EACCES:
		return NH_RESULT_MAPPED_BY_OTHERS;
	case ENOMEM:
		return NH_RESULT_NO_ROOM;
	case EFAULT:
	case EINVAL:
	case EIO:
		return NH_RESULT_UNSUITABLE;
	default:
		return NH_RESULT_BUSY;
	}
}

/* A batch that partly fails leaves no statuses, so the pages are looked up again. */
static void migrate(struct batch *batch)
{
	void **addresses = allocate(batch->count, sizeof(*addresses));
	int *nodes = allocate(batch->count, sizeof(*nodes));
	int *statuses = allocate(batch->count, sizeof(*statuses));
	bool full;

	for (size_t i = 0; i < batch->count; i++) {
		addresses[i] = (void *)(uintptr_t)(batch->pages[i] * NOMINAL_PAGE);
		nodes[i] = node_id(batch->node);
	}
	full = move_pages(batch->memory->tid, batch->count, addresses, nodes, statuses,
			  MPOL_MF_MOVE) < 0 && errno == ENOMEM;
	memory_locate(batch->memory, batch->count, batch->pages, batch->homes);
	for (size_t i = 0; i < batch->count; i++) {
		int error = full && !statuses[i] ? ENOMEM : -statuses[i];

		if (batch->homes[i] == batch->node)
			note(batch->origins[i], NH_RESULT_DONE);
		else if (batch->homes[i] != NOWHERE)
			note(batch->origins[i], refusal(error));
	}
	free(addresses);
	free(nodes);
	free(statuses);
}

static void *fill_node(void *argument)
{
	struct batch *batch = argument;

	for (struct move *move = batch->moves; move < batch->moves + batch->nr_moves; move++)
		if (move->action.kind == NH_ACTION_MOVE && move->action.node == batch->node)
			gather(batch, move);
	batch->homes = allocate(batch->count, sizeof(*batch->homes));
	memory_locate(batch->memory, batch->count, batch->pages, batch->homes);
	keep_movable(batch);
	if (batch->count)
		migrate(batch);
	free(batch->pages);
	free(batch->origins);
	free(batch->homes);
	return NULL;
}

/* At a limit on tasks, the caller does the work itself. */
static void start(struct batch *batch)
{
	pthread_attr_t attributes;
	struct cpus cpus = {};

	sched_getaffinity(0, sizeof(cpus), cpus.set);
	cpus = topology_cpus_on(&batch->terms->topology, batch->node, &cpus);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	if (cpus_count(&cpus))
		pthread_attr_setaffinity_np(&attributes, sizeof(cpus), cpus.set);
	batch->has_thread = !pthread_create(&batch->thread, &attributes, fill_node, batch);
	pthread_attr_destroy(&attributes);
	if (!batch->has_thread)
		fill_node(batch);
}

/* Advice on a part of a huge page splits it. This one does no more than age a single page. */
static void split(struct move *move, struct memory *memory, int pidfd)
{
	struct iovec page = { (void *)(uintptr_t)(move->first_page * NOMINAL_PAGE), base_page() };
	enum nh_result result = obstacle(&memory->limits, move->first_page, memory->allowed_nodes);

	if (result == NH_RESULT_DONE) {
		move->tract->was_split = true;
		if (syscall(SYS_process_madvise, pidfd, &page, 1, MADV_COLD, 0) < 0 ||
		    memory_is_huge(memory, move->first_page, true))
			result = NH_RESULT_UNSUITABLE;
	}
	for (int unit = 0; unit < NH_REGION_PAGES; unit++)
		move->results[unit] = result;
}

/* @memory is open. */
void moves_carry_out(struct move *moves, size_t count, struct memory *memory, int pidfd,
		     const struct terms *terms)
{
	const struct batch common = {
		.moves = moves,
		.nr_moves = count,
		.memory = memory,
		.mappings = memory_limits(memory),
		.terms = terms,
	};
	struct batch batches[MAX_NODES];
	__u64 nodes = 0;

	for (size_t i = 0; i < count; i++) {
		if (moves[i].action.kind == NH_ACTION_SPLIT)
			split(&moves[i], memory, pidfd);
		else
			nodes |= node_bit(moves[i].action.node);
	}
	for_each_node(node, nodes) {
		batches[node] = common;
		batches[node].node = node;
		start(&batches[node]);
	}
	for_each_node(node, nodes)
		if (batches[node].has_thread)
			pthread_join(batches[node].thread, NULL);
}
