/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory is watched in regions, which with 4 KiB pages have the size of a huge one. A region is
 * divided into chunks, each with as many pages as a word has bits, so that it is judged in one go.
 */
#ifndef NUMAHOME_BASE_GEOMETRY_H
#define NUMAHOME_BASE_GEOMETRY_H

#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/mm_types.h>
#define NH_PAGE_SIZE	PAGE_SIZE
#else
#define NH_PAGE_SIZE	4096UL
#endif

#define NH_REGION_PAGES	512
#define NH_REGION_SIZE	(NH_REGION_PAGES * NH_PAGE_SIZE)
#define NH_CHUNK_PAGES	BITS_PER_LONG
#define NH_CHUNKS	(NH_REGION_PAGES / NH_CHUNK_PAGES)

/* Some pages of one region. Zeroed, it is empty. @chunk is also a kernel bitmap. */
struct nh_pages {
	unsigned long chunk[NH_CHUNKS];
};

static inline void nh_pages_clear(struct nh_pages *pages)
{
	*pages = (struct nh_pages){};
}

static inline void nh_pages_fill(struct nh_pages *pages)
{
	for (int i = 0; i < NH_CHUNKS; i++)
		pages->chunk[i] = ~0UL;
}

static inline void nh_pages_add(struct nh_pages *pages, unsigned int page)
{
	pages->chunk[page / NH_CHUNK_PAGES] |= BIT(page % NH_CHUNK_PAGES);
}

static inline bool nh_pages_has(const struct nh_pages *pages, unsigned int page)
{
	return pages->chunk[page / NH_CHUNK_PAGES] & BIT(page % NH_CHUNK_PAGES);
}

static inline bool nh_pages_any(const struct nh_pages *pages)
{
	for (int i = 0; i < NH_CHUNKS; i++) {
		if (pages->chunk[i])
			return true;
	}
	return false;
}

static inline unsigned int nh_pages_count_common(const struct nh_pages *a, const struct nh_pages *b)
{
	unsigned int count = 0;

#pragma GCC unroll 8
	for (int i = 0; i < NH_CHUNKS; i++)
		count += hweight_long(a->chunk[i] & b->chunk[i]);
	return count;
}

static inline unsigned int nh_pages_count(const struct nh_pages *pages)
{
	return nh_pages_count_common(pages, pages);
}

/* These three change their first argument. */
static inline void nh_pages_or(struct nh_pages *pages, const struct nh_pages *other)
{
#pragma GCC unroll 8
	for (int i = 0; i < NH_CHUNKS; i++)
		pages->chunk[i] |= other->chunk[i];
}

static inline void nh_pages_and(struct nh_pages *pages, const struct nh_pages *other)
{
	for (int i = 0; i < NH_CHUNKS; i++)
		pages->chunk[i] &= other->chunk[i];
}

static inline void nh_pages_andnot(struct nh_pages *pages, const struct nh_pages *other)
{
#pragma GCC unroll 8
	for (int i = 0; i < NH_CHUNKS; i++)
		pages->chunk[i] &= ~other->chunk[i];
}

/* Some chunks of one region, passed by value. Zeroed, it is empty. */
struct nh_chunks {
	u8 bits;
};

static_assert(NH_CHUNKS <= 8 * sizeof(struct nh_chunks), "a set of chunks is too narrow");

static inline struct nh_chunks nh_no_chunks(void)
{
	return (struct nh_chunks){};
}

static inline struct nh_chunks nh_chunks_range(unsigned int first, unsigned int count)
{
	return (struct nh_chunks){ (BIT(count) - 1) << first };
}

static inline struct nh_chunks nh_all_chunks(void)
{
	return nh_chunks_range(0, NH_CHUNKS);
}

static inline void nh_chunks_add(struct nh_chunks *chunks, unsigned int chunk)
{
	chunks->bits |= BIT(chunk);
}

static inline bool nh_chunks_has(struct nh_chunks chunks, unsigned int chunk)
{
	return chunks.bits & BIT(chunk);
}

static inline bool nh_chunks_any(struct nh_chunks chunks)
{
	return chunks.bits;
}

static inline unsigned int nh_chunks_count(struct nh_chunks chunks)
{
	return hweight8(chunks.bits);
}

static inline struct nh_chunks nh_chunks_or(struct nh_chunks a, struct nh_chunks b)
{
	return (struct nh_chunks){ a.bits | b.bits };
}

static inline struct nh_chunks nh_chunks_andnot(struct nh_chunks a, struct nh_chunks b)
{
	return (struct nh_chunks){ a.bits & ~b.bits };
}

#endif /* NUMAHOME_BASE_GEOMETRY_H */
