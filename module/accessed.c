// SPDX-License-Identifier: GPL-2.0
/*
 * The MMU sets accessed and dirty bits without our lock, and plain stores here can
 * overwrite one. That loses a sample, and nothing more: the primary is dirty before
 * a replica is writable.
 */
#include <linux/memory_hotplug.h>

#include "accessed.h"
#include "replica.h"

static_assert(NH_REGION_PAGES == NH_ENTRIES);

/* Reclaim must still learn of the access, so the bit is moved and not just cleared. */
static u64 age(u64 entry)
{
	return (entry & ~NH_ACCESSED) | NH_YOUNG;
}

static void collect_pages(u64 *table, bool clear, struct nh_sighting *sighting)
{
	unsigned int word, bit;
	u64 seen = 0;

	for (word = 0; word < BITS_TO_LONGS(NH_ENTRIES); word++) {
		unsigned long accessed = 0, written = 0;

		for (bit = 0; bit < BITS_PER_LONG; bit++, table++) {
			u64 entry = READ_ONCE(*table);

			if (!(entry & NH_ACCESSED) || !nh_present(entry))
				continue;
			seen = entry;
			accessed |= BIT(bit);
			written |= (unsigned long)nh_written(entry) << bit;
			if (clear)
				WRITE_ONCE(*table, nh_forget_write(age(entry)));
		}
		sighting->pages[word] = accessed;
		sighting->written[word] = written;
	}
	sighting->huge = seen & NH_ZOOMED;
}

/*
 * Report on the region at @start, and clear its region-level accessed bit. On a
 * table's entry, NH_YOUNG means that some page below may be marked accessed.
 */
void nh_accessed_collect(struct nh_replica *replica, unsigned long start, enum nh_depth depth,
			 struct nh_sighting *sighting)
{
	struct nh_cursor at;
	u64 entry;

	memset(sighting, 0, sizeof(*sighting));
	guard(raw_spinlock_irqsave)(&replica->lock);
	at = nh_walk(replica->root, start, NH_LEVEL_REGION);
	if (at.level != NH_LEVEL_REGION || !nh_present(at.entry))
		return;

	sighting->present = true;
	sighting->accessed = at.entry & NH_ACCESSED;
	sighting->by_page = !nh_is_leaf(at.entry, at.level);
	entry = sighting->accessed ? age(at.entry) : at.entry;

	if (!sighting->by_page && sighting->accessed) {
		sighting->huge = true;
		bitmap_fill(sighting->pages, NH_ENTRIES);
		if (nh_written(entry))
			bitmap_fill(sighting->written, NH_ENTRIES);
		entry = nh_forget_write(entry);
	} else if (sighting->by_page && depth != NH_LOOK_AT_REGION && (entry & NH_YOUNG)) {
		collect_pages(nh_table_of(entry), depth == NH_CLEAR_PAGES, sighting);
		if (depth == NH_CLEAR_PAGES)
			entry &= ~NH_YOUNG;
	}
	if (entry != at.entry)
		WRITE_ONCE(*at.slot, entry);
}

static int node_of(unsigned long pfn)
{
	struct page *page = is_zero_pfn(pfn) ? NULL : pfn_to_online_page(pfn);

	return page ? page_to_nid(page) : NUMA_NO_NODE;
}

/*
 * Find where @pages of a region lie. @homes gets the node of each original that
 * this replica maps; a huge entry sets only the first. @pages_by_node counts those
 * that are also in @counted, by the memory that this replica reads, copy or not.
 */
void nh_accessed_locate(struct nh_replica *replica, unsigned long start, const unsigned long *pages,
			s8 *homes, unsigned int *pages_by_node, const unsigned long *counted)
{
	unsigned long block = ULONG_MAX;
	int node = NUMA_NO_NODE;
	struct nh_cursor at;
	unsigned int i;

	guard(raw_spinlock_irqsave)(&replica->lock);
	at = nh_walk(replica->root, start, NH_LEVEL_REGION);
	if (at.level != NH_LEVEL_REGION || !nh_present(at.entry))
		return;

	if (nh_is_leaf(at.entry, at.level)) {
		node = node_of(nh_leaf_pfn(at.entry, at.level));
		if (!(at.entry & NH_COPY))
			homes[0] = node;
		if (node != NUMA_NO_NODE)
			pages_by_node[node] += bitmap_weight(counted, NH_ENTRIES);
		return;
	}

	for_each_set_bit(i, pages, NH_ENTRIES) {
		u64 entry = READ_ONCE(nh_table_of(at.entry)[i]);
		unsigned long pfn = nh_leaf_pfn(entry, NH_LEVEL_PAGE);

		if (!nh_present(entry))
			continue;
		/* Neighbouring frames share a node, which saves a cache miss for each page. */
		if (pfn / NH_ENTRIES != block || node == NUMA_NO_NODE) {
			block = pfn / NH_ENTRIES;
			node = node_of(pfn);
		}
		if (!(entry & NH_COPY))
			homes[entry & NH_ZOOMED ? 0 : i] = node;
		if (node != NUMA_NO_NODE && test_bit(i, counted))
			pages_by_node[node]++;
	}
}

static bool leaf_young(u64 *slot, bool clear)
{
	u64 entry = READ_ONCE(*slot);

	if (!nh_present(entry) || !(entry & (NH_ACCESSED | NH_YOUNG)))
		return false;
	if (clear)
		WRITE_ONCE(*slot, entry & ~(NH_ACCESSED | NH_YOUNG));
	return true;
}

/* Has the range been accessed since reclaim last asked? */
bool nh_accessed_young(struct nh_replica *replica, unsigned long start, unsigned long end,
		       bool clear)
{
	bool young = false;

	end = min(end, nh_user_end());
	while (start < end) {
		struct nh_cursor at;
		unsigned int i;

		guard(raw_spinlock_irqsave)(&replica->lock);
		at = nh_walk(replica->root, start, NH_LEVEL_PAGE);
		if (at.level == NH_LEVEL_PAGE && (at.entry & NH_ZOOMED)) {
			/* The core asks about a huge page by its first address. */
			at.slot -= nh_level_index(NH_LEVEL_PAGE, start);
			for (i = 0; i < NH_ENTRIES; i++)
				young |= leaf_young(at.slot + i, clear);
			at.level = NH_LEVEL_REGION;
		} else {
			young |= leaf_young(at.slot, clear);
		}
		start = nh_entry_end(at.level, start);
	}
	return young;
}

/* Before an idle region is zapped, give the primary the accesses that reclaim has not seen. */
void nh_accessed_hand_over(struct nh_replica *replica, unsigned long start)
{
	pgd_t *primary_root = replica->process->state.mm->pgd;
	unsigned long addr = start;

	guard(raw_spinlock_irqsave)(&replica->lock);
	while (addr < start + NH_REGION_SIZE) {
		struct nh_cursor at = nh_walk(replica->root, addr, NH_LEVEL_PAGE);

		if (leaf_young(at.slot, false)) {
			struct nh_cursor primary = nh_walk(primary_root, addr, NH_LEVEL_PAGE);

			if (nh_present(primary.entry))
				nh_primary_set(primary.slot, &primary.entry, NH_ACCESSED);
		}
		addr = nh_entry_end(at.level, addr);
	}
}

/*
 * Find the first gigabyte from @addr on that has a table, and set in @regions the
 * entries that are present in it. Returns its address, or ULONG_MAX.
 */
unsigned long nh_accessed_next_gigabyte(struct nh_replica *replica, unsigned long addr,
					unsigned long *regions)
{
	while (addr < nh_user_end()) {
		struct nh_cursor at;
		unsigned int i;

		guard(raw_spinlock_irqsave)(&replica->lock);
		at = nh_walk(replica->root, addr, NH_LEVEL_GIGABYTE);
		if (nh_is_table(at.entry, at.level)) {
			for (i = 0; i < NH_ENTRIES; i++)
				__assign_bit(i, regions, nh_present(nh_table_of(at.entry)[i]));
			return addr;
		}
		do {
			addr = nh_entry_end(at.level, addr);
		} while (nh_level_index(at.level, addr) % (NH_ENTRIES / 2) &&
			 !nh_present(READ_ONCE(*++at.slot)));
	}
	return ULONG_MAX;
}
