/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the module knows of the hardware. Level 1 maps a page, and each level above maps as
 * many times more as a table has entries. Each architecture's file defines the functions that are
 * declared here, the size of a root, and these bits of an entry:
 *
 * NH_PRESENT	clear for PROT_NONE, unlike what pte_present() tests
 * NH_ACCESSED	set by the MMU
 * NH_TOUCHED	a small page was accessed since the scanner last cleared it. This is NH_ACCESSED if
 *		the MMU sets that in a table's entry too, which NH_TABLES_SHOW_ACCESS says.
 *		Otherwise each look moves NH_ACCESSED here
 * NH_YOUNG	the scanner has cleared NH_ACCESSED
 * NH_OWN_FLUSH	a flush of the primary's entry may miss this one
 * NH_COPY	maps a copy
 * NH_ZOOMED	maps one page of a huge page
 */
#ifndef NUMAHOME_MMU_ARCH_ARCH_H
#define NUMAHOME_MMU_ARCH_ARCH_H

#include <linux/mm.h>
#include <linux/numahome_hooks.h>
#include <linux/pgtable.h>
#include <asm/numahome.h>

#include "../../base/geometry.h"

#define NH_LEVEL_PAGE		1
#define NH_LEVEL_HUGE		2	/* a huge page, or a table of pages */
#define NH_LEVEL_DIRECTORY	3
#define NH_LEVEL_SHIFT		(PAGE_SHIFT - 3)
#define NH_ENTRIES		((int)BIT(NH_LEVEL_SHIFT))
/* One with 4 KiB pages. Where there are more, a replica maps every huge page with small entries. */
#define NH_REGIONS_PER_TABLE	(NH_ENTRIES / NH_REGION_PAGES)

static inline unsigned long nh_level_size(int level)
{
	return PAGE_SIZE << (NH_LEVEL_SHIFT * (level - 1));
}

static inline unsigned int nh_level_index(int level, unsigned long addr)
{
	return (addr >> (PAGE_SHIFT + NH_LEVEL_SHIFT * (level - 1))) % NH_ENTRIES;
}

static inline int nh_top_level(void);
/* @entry must be present. */
static inline bool nh_is_leaf(u64 entry, int level);
static inline unsigned long nh_leaf_pfn(u64 entry, int level);
static inline u64 *nh_table_of(u64 entry);
static inline void nh_link_table(u64 *slot, int level, u64 *table);
/* An empty slot is about to be used, and may have had a table whose flush is still owed. */
static inline void nh_forget_tables(struct mm_struct *mm);

static inline bool nh_writable(u64 leaf);
static inline bool nh_written(u64 leaf);
/* What the MMU does to a leaf that is writable. */
static inline u64 nh_note_write(u64 leaf);
static inline u64 nh_forget_write(u64 leaf);

/*
 * The replica's version of a primary leaf. It is writable only if the primary is
 * dirty already, so the kernel's dirty tracking needs nothing from replicas.
 */
static inline u64 nh_mirror(u64 primary);
static inline u64 nh_point_at_copy(u64 leaf, int level, struct page *copy);
/* The small entry for page @index of a huge leaf. */
static inline u64 nh_zoom_leaf(u64 huge, unsigned int index);
/* Does @leaf allow nothing that @wanted does not? The frames are not compared. */
static inline bool nh_grants_no_more(u64 leaf, u64 wanted, int level);

/*
 * Can filling the replica from @primary, a present leaf, help this fault? If the
 * entry then denies a read or a fetch, the access faults again, as a protection
 * fault, and is passed on.
 */
static inline enum numahome_miss nh_classify_fault(u64 primary, unsigned int access);
/* Let instruction fetches see what data accesses see in @page. */
static inline void nh_sync_code(struct page *page);

#if defined(CONFIG_X86_64)
#include "x86.h"
#elif defined(CONFIG_ARM64)
#include "arm64.h"
#else
#error "numahome has no replicas for this architecture"
#endif

static inline unsigned long nh_user_end(void)
{
	return nh_level_size(nh_top_level()) * NH_USER_ROOT_ENTRIES;
}

static inline bool nh_present(u64 entry)
{
	return entry & NH_PRESENT;
}

static inline bool nh_is_table(u64 entry, int level)
{
	return nh_present(entry) && !nh_is_leaf(entry, level);
}

/* What a refill keeps of the entry that it replaces. */
static inline u64 nh_refresh(u64 old, u64 new)
{
	if (!nh_present(old))
		return new;
	if (nh_written(old) && nh_writable(new))
		new = nh_note_write(new);
	return new | (old & (NH_ACCESSED | NH_TOUCHED | NH_YOUNG | NH_OWN_FLUSH));
}

/* Do to a primary leaf what an access would: atomically, and only if it is still @leaf. */
static inline bool nh_primary_touch(u64 *slot, u64 *leaf, unsigned int access)
{
	u64 touched = *leaf | NH_ACCESSED;

	if ((access & NUMAHOME_ACCESS_WRITE) && nh_writable(touched))
		touched = nh_note_write(touched);
	if (touched != *leaf && cmpxchg(slot, *leaf, touched) != *leaf)
		return false;
	*leaf = touched;
	return true;
}

#endif /* NUMAHOME_MMU_ARCH_ARCH_H */
