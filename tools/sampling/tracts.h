/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The policy's regions. Each has 512 units, which the policy takes for pages. A unit is a nominal
 * page in a process of up to a few GiB, and grows with the process, so that the evidence does not.
 * Where huge pages exceed 2 MiB, it also grows until a tract holds one, once the process has any.
 */
#ifndef SAMPLING_TRACTS_H
#define SAMPLING_TRACTS_H

#include "policy/policy.h"
#include "util.h"

struct tract {
	struct nh_region region;
	bool was_split;
	bool cannot_split;	/* a huge page of several owners, and we lack the right */
};

struct tracts {
	struct tract **list;	/* by key */
	size_t count;
	unsigned int shift;	/* a unit is 1 << this pages */
};

static inline __u64 tracts_pages(const struct tracts *tracts)
{
	return (__u64)NH_REGION_PAGES << tracts->shift;
}

static inline __u64 tract_first_page(const struct tracts *tracts, const struct tract *tract)
{
	return tract->region.key * tracts_pages(tracts);
}

size_t tracts_first_from(const struct tracts *tracts, __u64 page);
const struct tract *tracts_find(const struct tracts *tracts, __u64 page);
void tracts_add(struct tracts *tracts, struct nh_policy *policy, const unsigned long *keys,
		size_t count);
void tract_fit_histories(struct tract *tract);
void tracts_tidy(struct tracts *tracts, struct nh_policy *policy);
void tracts_clear(struct tracts *tracts, struct nh_policy *policy);
__u64 tracts_own_bytes(const struct tracts *tracts);
size_t tracts_describe(const struct tracts *tracts, __u64 *address, struct numahome_region *records,
		       size_t capacity);

#endif
