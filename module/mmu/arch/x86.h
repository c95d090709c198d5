/* SPDX-License-Identifier: GPL-2.0 */
/* Four or five levels of 512 entries. The kernel has the upper half of the root. */
#ifndef NUMAHOME_MMU_ARCH_X86_H
#define NUMAHOME_MMU_ARCH_X86_H

#define NH_USER_ROOT_ENTRIES	(NH_ENTRIES / 2)
#define NH_ROOT_PAGES		(IS_ENABLED(CONFIG_MITIGATION_PAGE_TABLE_ISOLATION) ? 2 : 1)

#define NH_PRESENT	_PAGE_PRESENT
#define NH_ACCESSED	_PAGE_ACCESSED
#define NH_TOUCHED	_PAGE_ACCESSED
#define NH_TABLES_SHOW_ACCESS	true

#define NH_YOUNG	_PAGE_SOFTW1
#define NH_OWN_FLUSH	_PAGE_SOFTW2
#define NH_COPY		_PAGE_SOFTW3
#define NH_ZOOMED	_PAGE_SOFTW4

#define NH_PRIMARY_SOFTWARE_BITS \
	(_PAGE_SOFTW1 | _PAGE_SOFTW2 | _PAGE_SOFTW3 | _PAGE_SOFTW4 | _PAGE_SAVED_DIRTY)

static inline int nh_top_level(void)
{
	return pgtable_l5_enabled() ? 5 : 4;
}

static inline bool nh_is_leaf(u64 entry, int level)
{
	return level == NH_LEVEL_PAGE || (entry & _PAGE_PSE);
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

/* A fault makes the CPU forget the tables on the way to its address. */
static inline void nh_forget_tables(struct mm_struct *mm)
{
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

static inline u64 nh_note_write(u64 leaf)
{
	return leaf | _PAGE_DIRTY;
}

static inline u64 nh_forget_write(u64 leaf)
{
	return nh_writable(leaf) ? leaf & ~_PAGE_DIRTY : leaf;
}

static inline u64 nh_mirror(u64 primary)
{
	u64 leaf = primary & ~(NH_ACCESSED | NH_PRIMARY_SOFTWARE_BITS);

	return leaf & ~(nh_written(primary) ? _PAGE_DIRTY : _PAGE_RW);
}

static inline u64 nh_point_at_copy(u64 leaf, int level, struct page *copy)
{
	leaf &= ~nh_frame_mask(level);
	return leaf | PFN_PHYS(page_to_pfn(copy)) | NH_COPY | NH_OWN_FLUSH;
}

static inline u64 nh_zoom_leaf(u64 huge, unsigned int index)
{
	u64 leaf = huge & ~(_PAGE_PSE | _PAGE_PAT_LARGE);

	if (huge & _PAGE_PAT_LARGE)
		leaf |= _PAGE_PAT;
	return (leaf + index * PAGE_SIZE) | NH_ZOOMED | NH_OWN_FLUSH;
}

static inline bool nh_grants_no_more(u64 leaf, u64 wanted, int level)
{
	u64 ignored = nh_frame_mask(level) | NH_ACCESSED | NH_PRIMARY_SOFTWARE_BITS | _PAGE_RW;

	return !((nh_forget_write(leaf) ^ wanted) & ~ignored) &&
	       (!nh_writable(leaf) || nh_writable(wanted));
}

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

static inline void nh_sync_code(struct page *page)
{
}

#endif /* NUMAHOME_MMU_ARCH_X86_H */
