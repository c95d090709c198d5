// SPDX-License-Identifier: GPL-2.0
/*
 * A replica entry is zapped before the primary changes, so whenever it is present it
 * must agree with the primary: the same frame, or a faithful copy of a frozen one, and
 * no more rights.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>

#include "check.h"
#include "replica.h"

/* To age an entry, the core clears it for a moment and tells no notifier. */
#define RECHECKS	10
#define RECHECK_MS	20

struct findings {
	unsigned int wrong;
	unsigned int unmapped;
};

/* memcmp() goes byte by byte, and under KASAN takes too long with interrupts off. */
static __no_sanitize_address bool same_contents(const u64 *a, const u64 *b, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*a); i++) {
		if (a[i] != b[i])
			return false;
	}
	return true;
}

static bool faithful_copy(unsigned long copy, unsigned long original, struct nh_cursor primary,
			  int level)
{
	struct page *page = pfn_to_page(nh_leaf_pfn(primary.entry, primary.level));

	if (nh_writable(primary.entry) || (PageAnon(page) && PageAnonExclusive(page)))
		return false;
	return same_contents(pfn_to_kaddr(copy), pfn_to_kaddr(original), nh_level_size(level));
}

static void check_leaf(u64 leaf, int level, struct nh_cursor primary, unsigned long addr,
		       struct findings *findings)
{
	u64 wanted = nh_mirror(primary.entry);
	unsigned long pfn = nh_leaf_pfn(leaf, level), original;
	bool same_size = primary.level == level;

	if (!nh_present(primary.entry)) {
		findings->unmapped++;
		return;
	}
	if (leaf & NH_ZOOMED) {
		same_size = primary.level == NH_LEVEL_HUGE && (leaf & NH_OWN_FLUSH);
		wanted = nh_zoom_leaf(wanted, nh_level_index(NH_LEVEL_PAGE, addr));
	}
	original = nh_leaf_pfn(wanted, level);

	if (!same_size || !nh_grants_no_more(leaf, wanted, level))
		findings->wrong++;
	else if (leaf & NH_COPY)
		findings->wrong += !faithful_copy(pfn, original, primary, level);
	else
		findings->wrong += pfn != original;
}

/* Check the region-level entry at @addr. Returns the address of the next one. */
static unsigned long check_entry(struct nh_replica *replica, unsigned long addr,
				 struct findings *findings)
{
	pgd_t *primary_root = nh_mmu_mm(replica->mmu)->pgd;
	struct nh_cursor at;

	*findings = (struct findings){};
	guard(raw_spinlock_irqsave)(&replica->lock);
	at = nh_replica_walk(replica, addr, NH_LEVEL_HUGE);

	if (nh_is_table(at.entry, at.level)) {
		for (int i = 0; i < NH_ENTRIES; i++) {
			u64 leaf = READ_ONCE(nh_table_of(at.entry)[i]);
			unsigned long page = addr + i * PAGE_SIZE;

			if (nh_present(leaf))
				check_leaf(leaf, NH_LEVEL_PAGE,
					   nh_walk(primary_root, page, NH_LEVEL_PAGE), page,
					   findings);
		}
	} else if (nh_present(at.entry)) {
		check_leaf(at.entry, at.level, nh_walk(primary_root, addr, NH_LEVEL_PAGE), addr,
			   findings);
	}
	return nh_entry_end(at.level, addr);
}

static unsigned long check_replica(struct nh_replica *replica)
{
	struct nh_mmu *mmu = replica->mmu;
	unsigned long addr, next, total = 0;

	for (addr = 0; addr < nh_user_end(); addr = next) {
		unsigned int rechecks = RECHECKS, bad;
		struct findings findings;

		next = check_entry(replica, addr, &findings);
		while (findings.unmapped && !findings.wrong && rechecks--) {
			msleep(RECHECK_MS);
			next = check_entry(replica, addr, &findings);
		}
		bad = findings.wrong + findings.unmapped;
		WARN_ONCE(bad && !READ_ONCE(mmu->sabotaged),
			  pr_fmt("pid %d, node %d: %u bad entries in the region at %#lx\n"),
			  pid_nr(mmu->client->pid), nh_nid(replica->node), bad, addr);
		total += bad;
		cond_resched();
	}
	return total;
}

/* Returns the number of bad entries. The caller keeps the mm from being torn down. */
unsigned long nh_check_replicas(struct nh_mmu *mmu)
{
	unsigned long bad = 0;

	nh_nodes_for_each(node, nh_mmu_nodes(mmu))
		bad += check_replica(mmu->replicas[node]);
	return bad;
}

/* Lose this thread's next invalidation, to show that the checker notices. */
void nh_check_sabotage(struct nh_mmu *mmu)
{
	WRITE_ONCE(mmu->sabotaged, true);
	WRITE_ONCE(mmu->saboteur, current);
}

bool nh_check_loses_invalidation(struct nh_mmu *mmu)
{
	if (READ_ONCE(mmu->saboteur) != current)
		return false;
	WRITE_ONCE(mmu->saboteur, NULL);
	return true;
}
