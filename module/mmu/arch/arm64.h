/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hardware keeps the access flag and the dirty state, but only in leaves. An entry may be
 * written if it has PTE_WRITE, and the first write then clears its PTE_RDONLY.
 *
 * A valid entry may change without a break only in its rights, or between read-only frames
 * with the same contents. Those are all the changes that a refill makes.
 */
#ifndef NUMAHOME_MMU_ARCH_ARM64_H
#define NUMAHOME_MMU_ARCH_ARM64_H

#define NH_USER_ROOT_ENTRIES	(BIT(vabits_actual) / nh_level_size(nh_top_level()))
#define NH_ROOT_PAGES		1

#define NH_PRESENT	PTE_VALID
#define NH_ACCESSED	PTE_AF
#define NH_TOUCHED	BIT_ULL(63)
#define NH_TABLES_SHOW_ACCESS	false

#define NH_YOUNG	BIT_ULL(55)
#define NH_OWN_FLUSH	BIT_ULL(56)
#define NH_COPY		BIT_ULL(57)
#define NH_ZOOMED	BIT_ULL(58)

#define NH_SOFTWARE_BITS	(NH_TOUCHED | NH_YOUNG | NH_OWN_FLUSH | NH_COPY | NH_ZOOMED)

static inline int nh_top_level(void)
{
	return DIV_ROUND_UP(vabits_actual - PAGE_SHIFT, NH_LEVEL_SHIFT);
}

static inline bool nh_is_leaf(u64 entry, int level)
{
	return level == NH_LEVEL_PAGE || (entry & PMD_TYPE_MASK) == PMD_TYPE_SECT;
}

static inline unsigned long nh_leaf_pfn(u64 entry, int level)
{
	return PHYS_PFN(__pte_to_phys(__pte(entry)));
}

static inline u64 nh_without_frame(u64 leaf)
{
	return leaf & ~__phys_to_pte_val(__pte_to_phys(__pte(leaf)));
}

static inline u64 *nh_table_of(u64 entry)
{
	return __va(__pte_to_phys(__pte(entry)));
}

static inline void nh_link_table(u64 *slot, int level, u64 *table)
{
	/* A CPU that keeps an access flag in such entries finds it set, and writes nothing. */
	u64 entry = __phys_to_pte_val(__pa(table)) | PMD_TYPE_TABLE | PMD_TABLE_PXN | PTE_AF;

	/* The table walkers must find the table empty. */
	smp_store_release(slot, entry);
}

/* Or a CPU would keep faulting in the old table, or find both that and a block. */
static inline void nh_forget_tables(struct mm_struct *mm)
{
	numahome_forget_tables(mm);
}

static inline bool nh_writable(u64 leaf)
{
	return leaf & PTE_WRITE;
}

static inline bool nh_written(u64 leaf)
{
	return (leaf & (PTE_WRITE | PTE_RDONLY)) == PTE_WRITE;
}

static inline u64 nh_note_write(u64 leaf)
{
	return leaf & ~PTE_RDONLY;
}

static inline u64 nh_forget_write(u64 leaf)
{
	return leaf | PTE_RDONLY;
}

/* Without the contiguous hint, as neighbours are filled, aged and zapped one by one. */
static inline u64 nh_mirror(u64 primary)
{
	u64 leaf = nh_forget_write(primary & ~(NH_ACCESSED | NH_SOFTWARE_BITS | PTE_CONT));

	return nh_written(primary) ? leaf : leaf & ~PTE_WRITE;
}

static inline u64 nh_point_at_copy(u64 leaf, int level, struct page *copy)
{
	return nh_without_frame(leaf) | __phys_to_pte_val(page_to_phys(copy)) |
	       NH_COPY | NH_OWN_FLUSH;
}

static inline u64 nh_zoom_leaf(u64 huge, unsigned int index)
{
	return (huge + index * PAGE_SIZE) | PTE_TYPE_PAGE | NH_ZOOMED | NH_OWN_FLUSH;
}

static inline bool nh_grants_no_more(u64 leaf, u64 wanted, int level)
{
	u64 differences = nh_without_frame(leaf) ^ nh_without_frame(wanted);

	if (differences & ~(NH_ACCESSED | NH_SOFTWARE_BITS | PTE_WRITE | PTE_RDONLY))
		return false;
	return nh_writable(wanted) || (leaf & (PTE_WRITE | PTE_RDONLY)) == PTE_RDONLY;
}

static inline enum numahome_miss nh_classify_fault(u64 primary, unsigned int access)
{
	/* No other page of a process lacks PXN. */
	bool shadow_stack = !(primary & PTE_PXN);

	if (access & NUMAHOME_ACCESS_SHADOW_STACK)
		return shadow_stack && nh_writable(primary) ? NUMAHOME_MISS_FILLED :
							      NUMAHOME_MISS_REAL;
	if (access & NUMAHOME_ACCESS_WRITE)
		return nh_writable(primary) && !shadow_stack ? NUMAHOME_MISS_FILLED :
							       NUMAHOME_MISS_READ_ONLY;
	return access & NUMAHOME_ACCESS_DENIED ? NUMAHOME_MISS_REAL : NUMAHOME_MISS_FILLED;
}

static inline void nh_sync_code(struct page *page)
{
	numahome_sync_code(page);
}

#endif /* NUMAHOME_MMU_ARCH_ARM64_H */
