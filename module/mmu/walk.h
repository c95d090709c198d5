/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one page-table walk, for replicas and primary tables alike.
 *
 * Walk a replica under its lock. A primary table may be walked by a thread of
 * that mm with interrupts off, as GUP-fast does. Anybody else may walk it only
 * to an address that a replica maps, under that replica's lock: the mapping and
 * its tables cannot go away before the replica's entry has.
 */
#ifndef NUMAHOME_MMU_WALK_H
#define NUMAHOME_MMU_WALK_H

#include "../base/geometry.h"
#include "arch/arch.h"

#define NH_LINE_ENTRIES	8

struct nh_cursor {
	u64 *slot;
	u64 entry;	/* what the slot held when it was read */
	int level;
};

/* Descend towards @addr until @level, a leaf or an empty entry. */
static inline struct nh_cursor nh_walk(pgd_t *root, unsigned long addr, int level)
{
	struct nh_cursor at = { .level = nh_top_level() };
	u64 *table = (u64 *)root;

	for (;; at.level--) {
		at.slot = table + nh_level_index(at.level, addr);
		at.entry = READ_ONCE(*at.slot);
		if (at.level == level || !nh_is_table(at.entry, at.level))
			return at;
		table = nh_table_of(at.entry);
	}
}

/* The first address after the entry at @level that covers @addr. */
static inline unsigned long nh_entry_end(int level, unsigned long addr)
{
	return (addr | (nh_level_size(level) - 1)) + 1;
}

/*
 * The bits that any entry of a cache line has. Most lines of most tables can be passed over.
 * Entries may change meanwhile, so one that is to be used must be read again.
 */
static inline u64 nh_line_bits(const u64 *line)
{
	u64 any = 0;

#pragma GCC unroll 8
	for (int i = 0; i < NH_LINE_ENTRIES; i++)
		any |= line[i];
	return any;
}

/* The first entry of @table from @index on that has any of @bits, or else @end. */
static inline unsigned int nh_next_entry(const u64 *table, unsigned int index, unsigned int end,
					 u64 bits)
{
	while (index < end && !(READ_ONCE(table[index]) & bits)) {
		index++;
		while (index % NH_LINE_ENTRIES == 0 && index < end &&
		       !(nh_line_bits(table + index) & bits))
			index += NH_LINE_ENTRIES;
	}
	return min(index, end);
}

#define nh_for_each_entry(index, table, first, end, bits)		\
	for (unsigned int index = (first);				\
	     (index = nh_next_entry(table, index, end, bits)) < (end); index++)

/* Where the next present entry after @at begins. It stops at @end, and at the end of the table. */
static inline unsigned long nh_skip_empty(struct nh_cursor at, unsigned long addr,
					  unsigned long end)
{
	unsigned int here = nh_level_index(at.level, addr);
	unsigned long table_end = nh_entry_end(at.level + 1, addr);
	unsigned int last = nh_level_index(at.level, min(end, table_end) - 1);
	unsigned int next = nh_next_entry(at.slot - here, here + 1, last + 1, NH_PRESENT);

	return nh_entry_end(at.level, addr) + (next - here - 1) * nh_level_size(at.level);
}

#endif /* NUMAHOME_MMU_WALK_H */
