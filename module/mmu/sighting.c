// SPDX-License-Identifier: GPL-2.0
/*
 * Reading and clearing what the MMU has recorded in a replica, for the scanner.
 *
 * The MMU sets accessed and dirty bits without our lock, and plain stores here can
 * overwrite one. That loses a sample, and nothing more: the primary is dirty before
 * a replica is writable.
 */
#include <linux/memory_hotplug.h>

#include "replica.h"

/* Reclaim must still learn of the access, so the bit is moved and not just cleared. */
static u64 age(u64 entry)
{
	return (entry & ~NH_ACCESSED) | NH_YOUNG;
}

/*
 * Reading and clearing are most of what scanning costs. A cache line of entries is mostly all
 * idle or all used, and is then done in one step. Only the MMU changes them meanwhile.
 */
static bool is_all_touched(const u64 *line)
{
	u64 all = ~0ULL;

#pragma GCC unroll 8
	for (int i = 0; i < NH_LINE_ENTRIES; i++)
		all &= line[i];
	return all & NH_TOUCHED;
}

static unsigned long read_line(const u64 *line)
{
	unsigned long touched = 0;

	if (is_all_touched(line))
		return BIT(NH_LINE_ENTRIES) - 1;
#pragma GCC unroll 8
	for (int i = NH_LINE_ENTRIES - 1; i >= 0; i--)
		touched = 2 * touched + !!(line[i] & NH_TOUCHED);
	return touched;
}

/* Returns true if any page was written. */
static bool clear_chunk(u64 *entries, unsigned long touched)
{
	u64 changed = 0;

	for (; touched; touched &= touched - 1) {
		u64 *slot = entries + __ffs(touched);
		u64 entry = READ_ONCE(*slot), clean = nh_forget_write(entry);

		changed |= entry ^ clean;
		WRITE_ONCE(*slot, age(clean) & ~NH_TOUCHED);
	}
	return changed;
}

static void collect_pages(u64 *table, unsigned long start, bool clear, struct nh_sighting *sighting)
{
	unsigned long *chunks = sighting->pages.chunk;
	u64 *entries = table + nh_region_index(start), seen = 0;

	for (unsigned long spans = nh_region_spans(table, start); spans; spans &= spans - 1) {
		unsigned long first = __ffs(spans) * NH_SPAN_ENTRIES - nh_region_index(start);

		for (int done = 0; done < NH_SPAN_ENTRIES;
		     done += NH_LINE_ENTRIES, first += NH_LINE_ENTRIES) {
			u64 any = nh_line_bits(entries + first);

			seen |= any;
			if (any & NH_TOUCHED)
				chunks[first / NH_CHUNK_PAGES] |=
					read_line(entries + first) << first % NH_CHUNK_PAGES;
		}
	}
	/* A huge page of several regions is judged, and moved, as small ones are. */
	sighting->huge = NH_REGIONS_PER_TABLE == 1 && (seen & NH_ZOOMED);

	for (int chunk = 0; clear && chunk < NH_CHUNKS; chunk++) {
		if (clear_chunk(entries + chunk * NH_CHUNK_PAGES, chunks[chunk]))
			nh_chunks_add(&sighting->written, chunk);
	}
}

/* Has any page of the region been accessed since this was last asked? */
static bool gather_accessed(u64 *table, unsigned long start)
{
	bool accessed = false;

	for (unsigned long spans = nh_region_spans(table, start); spans; spans &= spans - 1) {
		unsigned int first = __ffs(spans) * NH_SPAN_ENTRIES;

		nh_for_each_entry(i, table, first, first + NH_SPAN_ENTRIES, NH_ACCESSED) {
			WRITE_ONCE(table[i], age(READ_ONCE(table[i])) | NH_TOUCHED);
			accessed = true;
		}
	}
	return accessed;
}

/*
 * Report on the region at @start, and clear its region-level accessed bit. On a
 * table's entry, NH_YOUNG means that some page below may be marked accessed.
 */
void nh_mmu_look(struct nh_mmu *mmu, int node, unsigned long start, enum nh_depth depth,
		 struct nh_sighting *sighting)
{
	struct nh_replica *replica = mmu->replicas[node];
	bool clear = depth == NH_CLEAR_PAGES;
	struct nh_cursor at;
	u64 entry;

	memset(sighting, 0, sizeof(*sighting));
	guard(raw_spinlock_irqsave)(&replica->lock);
	at = nh_replica_walk(replica, start, NH_LEVEL_HUGE);
	if (at.level != NH_LEVEL_HUGE || !nh_present(at.entry))
		return;

	if (!NH_TABLES_SHOW_ACCESS && !nh_is_leaf(at.entry, at.level)) {
		sighting->accessed = gather_accessed(nh_table_of(at.entry), start);
		if (depth != NH_LOOK_AT_REGION)
			collect_pages(nh_table_of(at.entry), start, clear, sighting);
		return;
	}

	sighting->accessed = at.entry & NH_ACCESSED;
	entry = sighting->accessed ? age(at.entry) : at.entry;

	if (nh_is_leaf(entry, at.level)) {
		sighting->huge = true;
		sighting->written = nh_written(entry) ? nh_all_chunks() : nh_no_chunks();
		if (sighting->accessed)
			nh_pages_fill(&sighting->pages);
		entry = nh_forget_write(entry);
	} else if (depth != NH_LOOK_AT_REGION && (entry & NH_YOUNG)) {
		collect_pages(nh_table_of(entry), start, clear, sighting);
		if (clear)
			entry &= ~NH_YOUNG;
	}
	if (entry != at.entry)
		WRITE_ONCE(*at.slot, entry);
}

static int node_of(unsigned long pfn)
{
	struct page *page = is_zero_pfn(pfn) ? NULL : pfn_to_online_page(pfn);

	return page ? nh_node(page_to_nid(page)) : NUMA_NO_NODE;
}

static void locate_huge(u64 entry, int level, struct nh_homes *homes, struct nh_pages *copied)
{
	int node = node_of(nh_leaf_pfn(entry, level));

	if (entry & NH_COPY) {
		nh_pages_fill(copied);
		return;
	}
	for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
		nh_homes_add(homes, node, chunk, ~0UL);
}

/* Returns the pages that map copies. Neighbouring frames share a node, which saves lookups. */
static unsigned long locate_chunk(const u64 *entries, unsigned int chunk, unsigned long pages,
				  struct nh_homes *homes)
{
	unsigned long block = ULONG_MAX, run = 0, copied = 0;
	int node = NUMA_NO_NODE;

	for (; pages; pages &= pages - 1) {
		u64 entry = READ_ONCE(entries[__ffs(pages)]);
		unsigned long pfn = nh_leaf_pfn(entry, NH_LEVEL_PAGE), page = pages & -pages;

		if (!nh_present(entry) || (entry & NH_COPY)) {
			copied |= entry & NH_COPY ? page : 0;
			continue;
		}
		if (pfn / NH_REGION_PAGES != block || node == NUMA_NO_NODE) {
			nh_homes_add(homes, node, chunk, run);
			run = 0;
			block = pfn / NH_REGION_PAGES;
			node = node_of(pfn);
		}
		run |= page;
	}
	nh_homes_add(homes, node, chunk, run);
	return copied;
}

/* Add to @homes those of @pages whose original @node's replica maps; @copied gets the others. */
void nh_mmu_locate(struct nh_mmu *mmu, int node, unsigned long start, const struct nh_pages *pages,
		   struct nh_homes *homes, struct nh_pages *copied)
{
	struct nh_replica *replica = mmu->replicas[node];
	unsigned int first = find_first_bit(pages->chunk, NH_REGION_PAGES);
	struct nh_cursor at;
	const u64 *table;

	nh_pages_clear(copied);
	if (first == NH_REGION_PAGES)
		return;

	guard(raw_spinlock_irqsave)(&replica->lock);
	at = nh_replica_walk(replica, start + first * PAGE_SIZE, NH_LEVEL_PAGE);
	if (nh_present(at.entry) && (at.level == NH_LEVEL_HUGE || (at.entry & NH_ZOOMED))) {
		locate_huge(at.entry, at.level, homes, copied);
	} else if (at.level == NH_LEVEL_PAGE) {
		table = at.slot - first;
		for (int chunk = 0; chunk < NH_CHUNKS; chunk++, table += NH_CHUNK_PAGES)
			copied->chunk[chunk] = locate_chunk(table, chunk, pages->chunk[chunk],
							    homes);
	}
}
