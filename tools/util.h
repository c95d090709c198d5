/* SPDX-License-Identifier: GPL-2.0 */
/* Small things that every file uses. */
#ifndef UTIL_H
#define UTIL_H

#include <linux/numahome.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

#define __printf(string, first)	__attribute__((format(printf, string, first)))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define KIB		1024ULL
#define MIB		(KIB * KIB)
/* What regions, samples and the policy count in, whatever the size of the kernel's pages. */
#define NOMINAL_PAGE	(4 * KIB)
#define REGION_BYTES	(NUMAHOME_REGION_PAGES * NOMINAL_PAGE)
#define MAX_NODES	NUMAHOME_MAX_NODES
#define MAX_NODE_IDS	1024

static inline __u64 base_page(void)
{
	return getpagesize();
}

/* A transparent one stands in for a page table, which is a base page of 64-bit entries. */
static inline __u64 huge_page(void)
{
	return base_page() * (base_page() / sizeof(__u64));
}

/* As in the module's interface, a node is an index and a set is a mask. node_id() gives the ID. */
static inline __u64 node_bit(int node)
{
	return node >= 0 && node < MAX_NODES ? (__u64)1 << node : 0;
}

static inline int next_node(__u64 set, int from)
{
	while (from < MAX_NODES && !(set & node_bit(from)))
		from++;
	return from;
}

struct node_walk {
	__u64 left;
	int id;
	bool in_body;	/* still set after a break */
};

static inline bool node_walk_step(struct node_walk *walk)
{
	if (walk->in_body || !walk->left)
		return false;
	walk->id = __builtin_ctzll(walk->left);
	walk->left &= walk->left - 1;
	walk->in_body = true;
	return true;
}

#define with_node_of_walk(node) \
	for (int node = node##_walk.id; node##_walk.in_body; node##_walk.in_body = false)

/* Declares the int @node, and evaluates @set once. */
#define for_each_node(node, set) \
	for (struct node_walk node##_walk = { .left = (set) }; node_walk_step(&node##_walk);) \
		with_node_of_walk(node)

static inline int count_nodes(__u64 set)
{
	return __builtin_popcountll(set);
}

static inline __u64 min_u64(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static inline __u64 max_u64(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static inline int compare_u64(__u64 a, __u64 b)
{
	return (a > b) - (a < b);
}

struct range {
	__u64 start, end;
};

static inline __u64 range_bytes(struct range range)
{
	return range.end > range.start ? range.end - range.start : 0;
}

static inline struct range range_overlap(struct range a, struct range b)
{
	return (struct range){ max_u64(a.start, b.start), min_u64(a.end, b.end) };
}

static inline struct range range_hull(struct range a, struct range b)
{
	return (struct range){ min_u64(a.start, b.start), max_u64(a.end, b.end) };
}

/* The index of the largest value. */
static inline int largest(const __u64 *values, int count)
{
	int best = 0;

	for (int i = 1; i < count; i++)
		if (values[i] > values[best])
			best = i;
	return best;
}

static inline __u64 sum(const __u64 *values, int count)
{
	__u64 total = 0;

	while (count--)
		total += values[count];
	return total;
}

/* A short string that is returned by value: printf("%s", format_size(bytes).text). */
struct label {
	char text[192];
};

#endif
