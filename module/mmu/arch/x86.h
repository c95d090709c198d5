/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the module knows of the hardware. Level 1 maps 4 KiB, and each level
 * above maps 512 times more. A region is what one table of level 1 maps, and the
 * entry that points to that table has an accessed bit of its own.
 */
#ifndef NUMAHOME_MMU_ARCH_X86_H
#define NUMAHOME_MMU_ARCH_X86_H

#include <linux/mm.h>
#include <linux/numahome_hooks.h>
#include <linux/pgtable.h>
#include <asm/numahome.h>

#include "../../base/geometry.h"

#define NH_LEVEL_PAGE		1
#define NH_LEVEL_REGION		2
#define NH_LEVEL_GIGABYTE	3
#define NH_ENTRIES		512
#define NH_USER_ROOT_ENTRIES	(NH_ENTRIES / 2)
#define NH_ROOT_PAGES		(IS_ENABLED(CONFIG_MITIGATION_PAGE_TABLE_ISOLATION) ? 2 : 1)

static_assert(NH_REGION_PAGES == NH_ENTRIES && NH_REGION_SIZE == PMD_SIZE);

/* Clearing an accessed bit for reclaim needs no flush, as on the primary table. */
#define NH_FLUSH_TO_AGE		false

#define NH_PRESENT	_PAGE_PRESENT
#define NH_ACCESSED	_PAGE_ACCESSED

/* Software bits, in replicas only. */
#define NH_YOUNG	_PAGE_SOFTW1	/* the scanner has cleared NH_ACCESSED */
#define NH_OWN_FLUSH	_PAGE_SOFTW2	/* a flush of the primary's entry may miss this one */
#define NH_COPY		_PAGE_SOFTW3	/* maps a copy */
#define NH_ZOOMED	_PAGE_SOFTW4	/* maps 4 KiB of a huge page */

#define NH_PRIMARY_SOFTWARE_BITS \
	(_PAGE_SOFTW1 | _PAGE_SOFTW2 | _PAGE_SOFTW3 | _PAGE_SOFTW4 | _PAGE_SAVED_DIRTY)

static inline int nh_top_level(void)
{
	return pgtable_l5_enabled() ? 5 : 4;
}

static inline unsigned long nh_level_size(int level)
{
	return PAGE_SIZE << (9 * (level - 1));
}

static inline unsigned int nh_level_index(int level, unsigned long addr)
{
	return (addr >> (PAGE_SHIFT + 9 * (level - 1))) % NH_ENTRIES;
}

static inline unsigned long nh_user_end(void)
{
	return nh_level_size(nh_top_level()) * NH_USER_ROOT_ENTRIES;
}

/* False for PROT_NONE, unlike pte_present(). */
static inline bool nh_present(u64 entry)
{
	return entry & NH_PRESENT;
}

/* @entry must be present. */
static inline bool nh_is_leaf(u64 entry, int level)
{
	return level == NH_LEVEL_PAGE || (entry & _PAGE_PSE);
}

static inline bool nh_is_table(u64 entry, int level)
{
	return nh_present(entry) && !nh_is_leaf(entry, level);
}

static inline u64 nh_frame_mask(int level)
{
	return PTE_PFN_MASK & ~(nh_level_size(level) - 1);
}

static inline unsigned long nh_leaf_pfn(u64 entry, int level)
{
	return PHYS_PFN(entry & nh_frame_mask(level));
}

static inline u64 *nh_table_of(u64 entry)
{
	return __va(entry & PTE_PFN_MASK);
}

static inline void nh_link_table(u64 *slot, int level, u64 *table)
{
	u64 entry = __pa(table) | _PAGE_TABLE;

	if (level == nh_top_level())
		numahome_root_set((pgd_t *)slot, native_make_pgd(entry));
	else
		WRITE_ONCE(*slot, entry);
}

static inline bool nh_writable(u64 leaf)
{
	return leaf & _PAGE_RW;
}

/* Read-only and dirty is how a shadow stack is encoded, and no sign of a write. */
static inline bool nh_written(u64 leaf)
{
	return (leaf & (_PAGE_RW | _PAGE_DIRTY)) == (_PAGE_RW | _PAGE_DIRTY);
}

static inline u64 nh_forget_write(u64 leaf)
{
	return nh_writable(leaf) ? leaf & ~_PAGE_DIRTY : leaf;
}

/*
 * The replica's version of a primary leaf. It is writable only if the primary is
 * dirty already, so the kernel's dirty tracking needs nothing from replicas.
 */
static inline u64 nh_mirror(u64 primary)
{
	u64 leaf = primary & ~(NH_ACCESSED | NH_PRIMARY_SOFTWARE_BITS);

	return leaf & ~(nh_written(primary) ? _PAGE_DIRTY : _PAGE_RW);
}

/* What a refill keeps of the entry that it replaces. */
static inline u64 nh_refresh(u64 old, u64 new)
{
	if (!nh_present(old))
		return new;
	if (nh_written(old) && nh_writable(new))
		new |= _PAGE_DIRTY;
	return new | (old & (NH_ACCESSED | NH_YOUNG | NH_OWN_FLUSH));
}

static inline u64 nh_point_at_copy(u64 leaf, int level, struct page *copy)
{
	leaf &= ~nh_frame_mask(level);
	return leaf | PFN_PHYS(page_to_pfn(copy)) | NH_COPY | NH_OWN_FLUSH;
}

/* The 4 KiB entry for page @index of a 2 MiB leaf. */
static inline u64 nh_zoom_leaf(u64 huge, unsigned int index)
{
	u64 leaf = huge & ~(_PAGE_PSE | _PAGE_PAT_LARGE);

	if (huge & _PAGE_PAT_LARGE)
		leaf |= _PAGE_PAT;
	return (leaf + index * PAGE_SIZE) | NH_ZOOMED | NH_OWN_FLUSH;
}

/* Does @leaf allow nothing that @wanted does not? The frames are not compared. */
static inline bool nh_grants_no_more(u64 leaf, u64 wanted, int level)
{
	u64 ignored = nh_frame_mask(level) | NH_ACCESSED | NH_PRIMARY_SOFTWARE_BITS | _PAGE_RW;

	return !((nh_forget_write(leaf) ^ wanted) & ~ignored) &&
	       (!nh_writable(leaf) || nh_writable(wanted));
}

/* Set a bit in a primary leaf as the MMU would: atomically, and only if it is unchanged. */
static inline bool nh_primary_set(u64 *slot, u64 *leaf, u64 bits)
{
	if ((*leaf & bits) != bits && cmpxchg(slot, *leaf, *leaf | bits) != *leaf)
		return false;
	*leaf |= bits;
	return true;
}

/* Do to a primary leaf what the faulting access would have done. False if it has changed. */
static inline bool nh_primary_touch(u64 *slot, u64 *leaf, unsigned int access)
{
	bool dirties = (access & NUMAHOME_ACCESS_WRITE) && nh_writable(*leaf);

	return nh_primary_set(slot, leaf, NH_ACCESSED | (dirties ? _PAGE_DIRTY : 0));
}

/*
 * Can filling the replica from @primary, a present leaf, help this fault? If the
 * entry then denies a read or a fetch, the access faults again, as a protection
 * fault, and is passed on.
 */
static inline enum numahome_miss nh_classify_fault(u64 primary, unsigned int access)
{
	bool shadow_stack = (primary & (_PAGE_RW | _PAGE_DIRTY)) == _PAGE_DIRTY;

	if (!(primary & _PAGE_USER))
		return NUMAHOME_MISS_REAL;
	if (access & NUMAHOME_ACCESS_SHADOW_STACK)
		return shadow_stack ? NUMAHOME_MISS_FILLED : NUMAHOME_MISS_REAL;
	if (access & NUMAHOME_ACCESS_WRITE)
		return nh_writable(primary) ? NUMAHOME_MISS_FILLED : NUMAHOME_MISS_READ_ONLY;
	return access & NUMAHOME_ACCESS_DENIED ? NUMAHOME_MISS_REAL : NUMAHOME_MISS_FILLED;
}

#endif /* NUMAHOME_MMU_ARCH_X86_H */
