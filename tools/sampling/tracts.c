// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "fail.h"
#include "sampling/tracts.h"

/* The index of the first that holds @page or lies above it. */
size_t tracts_first_from(const struct tracts *tracts, __u64 page)
{
	size_t low = 0, high = tracts->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (tracts->list[middle]->region.key < page / tracts_pages(tracts))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct tract *tracts_find(const struct tracts *tracts, __u64 page)
{
	size_t i = tracts_first_from(tracts, page);

	return i < tracts->count && tract_first_page(tracts, tracts->list[i]) <= page ?
	       tracts->list[i] : NULL;
}

/* @keys ascend. Some may be there already. */
void tracts_add(struct tracts *tracts, struct nh_policy *policy, const unsigned long *keys,
		size_t count)
{
	struct tract **merged = allocate(tracts->count + count, sizeof(*merged));
	size_t old = 0, total = 0;

	for (size_t i = 0; i < count; i++) {
		while (old < tracts->count && tracts->list[old]->region.key <= keys[i])
			merged[total++] = tracts->list[old++];
		if (total && merged[total - 1]->region.key == keys[i])
			continue;
		merged[total] = allocate(1, sizeof(**merged));
		merged[total]->region.key = keys[i];
		nh_recall_region(policy, &merged[total++]->region);
	}
	while (old < tracts->count)
		merged[total++] = tracts->list[old++];
	free(tracts->list);
	tracts->list = merged;
	tracts->count = total;
}

void tract_fit_histories(struct tract *tract)
{
	nh_for_each_accessor(accessor, &tract->region) {
		if (!nh_region_is_tracked(&tract->region)) {
			free(accessor->page_history);
			accessor->page_history = NULL;
		} else if (!accessor->page_history) {
			accessor->page_history = allocate(1, sizeof(*accessor->page_history));
		}
	}
}

static void free_accessor(struct nh_accessor *accessor)
{
	free(accessor->page_history);
	free(accessor);
}

static void forget(struct tract *tract, struct nh_policy *policy)
{
	struct nh_accessor *accessor;

	nh_recall_forget_region(policy, &tract->region);
	while ((accessor = tract->region.accessors)) {
		tract->region.accessors = accessor->next;
		free_accessor(accessor);
	}
	free(tract->region.outcomes);
	free(tract);
}

/* Free what the policy has no more use for. */
void tracts_tidy(struct tracts *tracts, struct nh_policy *policy)
{
	size_t count = 0;

	for (size_t i = 0; i < tracts->count; i++) {
		struct tract *tract = tracts->list[i];
		struct nh_accessor *accessor;

		while ((accessor = nh_recall_forget_accessor(policy, &tract->region)))
			free_accessor(accessor);
		if (tract->region.accessors)
			tracts->list[count++] = tract;
		else
			forget(tract, policy);
	}
	tracts->count = count;
}

void tracts_clear(struct tracts *tracts, struct nh_policy *policy)
{
	while (tracts->count)
		forget(tracts->list[--tracts->count], policy);
	free(tracts->list);
	tracts->list = NULL;
}

__u64 tracts_own_bytes(const struct tracts *tracts)
{
	__u64 bytes = tracts->count * (sizeof(struct tract) + sizeof(struct tract *));

	for (size_t i = 0; i < tracts->count; i++) {
		const struct nh_region *region = &tracts->list[i]->region;

		bytes += region->outcomes ? sizeof(*region->outcomes) : 0;
		nh_for_each_accessor(accessor, region) {
			bytes += sizeof(*accessor);
			bytes += accessor->page_history ? sizeof(*accessor->page_history) : 0;
		}
	}
	return bytes;
}

static __u32 flags_of(const struct tract *tract)
{
	const struct nh_region *region = &tract->region;

	return region->huge * NUMAHOME_REGION_HUGE |
	       nh_chunks_any(nh_region_written_lately(region)) * NUMAHOME_REGION_WRITTEN |
	       region->misplaced * NUMAHOME_REGION_MISPLACED |
	       region->mostly_ownerless * NUMAHOME_REGION_SHARED |
	       (region->falsely_shared || tract->cannot_split) * NUMAHOME_REGION_FALSELY_SHARED;
}

/* The 2 MiB that begin @offset pages into @tract. */
static void describe(const struct tracts *tracts, const struct tract *tract, __u64 offset,
		     struct numahome_region *record)
{
	unsigned int step = min_u64(1ULL << tracts->shift, NH_REGION_PAGES);

	*record = (struct numahome_region){
		.start = (tract_first_page(tracts, tract) + offset) * NOMINAL_PAGE,
		.flags = flags_of(tract),
	};
	nh_for_each_accessor(accessor, &tract->region) {
		if (!accessor->in_window)
			continue;
		for (__u64 page = offset; page < offset + NH_REGION_PAGES; page += step)
			if (nh_pages_has(&accessor->touched, page >> tracts->shift))
				record->touched[accessor->node] += step;
	}
}

/* Those in use from @address on, which is advanced. Returns the number of @records. */
size_t tracts_describe(const struct tracts *tracts, __u64 *address, struct numahome_region *records,
		       size_t capacity)
{
	__u64 page = *address / REGION_BYTES * NH_REGION_PAGES;
	size_t count = 0;

	for (size_t i = tracts_first_from(tracts, page); i < tracts->count; i++) {
		const struct tract *tract = tracts->list[i];
		__u64 first = tract_first_page(tracts, tract);

		if (!nh_region_is_in_use(&tract->region))
			continue;
		for (page = max_u64(page, first); page < first + tracts_pages(tracts);) {
			if (count == capacity)
				return count;
			describe(tracts, tract, page - first, &records[count++]);
			page += NH_REGION_PAGES;
			*address = page * NOMINAL_PAGE;
		}
	}
	return count;
}
