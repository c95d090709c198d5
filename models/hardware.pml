/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The page tables for one address, and each CPU's TLB entries under the mm's ASID.
 *
 * The TLB is the worst that the architecture allows. While the ASID is loaded, it caches at once
 * all that a walk could reach, also through cached pointers to tables that have been unlinked.
 * It drops nothing until it is told to, whatever root is loaded.
 */

/* A translation is one bit, for what it maps and its size. A TLB holds a set of them. */
#define ORIGINAL	0
#define OUTGOING	1	/* an original that the core has unmapped and not flushed yet */
#define COPY		2
#define STALE		3	/* a frame that is free, or a copy of what has been written since */
#define SMALL(frame)	(1 << (frame))
#define HUGE(frame)	(16 << (frame))
#define ANY_SMALL	15
#define ANY_HUGE	240
#define ANY_SIZE	255

/* Each node has two tables of small entries: one may be linked while the other awaits a flush. */
#define TABLES		(2 * NODES)
#define BIT(n)		(1 << (n))
#define FREED_TABLE	128

#define NODE_OF(cpu)	((cpu) % NODES)
#define EACH(i, count)	for (i : 0 .. (count) - 1)

/* What CR3 or TTBR0 points to. A node's replica always gets the same page for its root. */
#define OTHER_MM	0
#define PRIMARY		1
#define REPLICA		2
#define RESERVED	3	/* an empty root, with the mm's ASID still loaded */

typedef Leaf {
	byte maps;
	bool own_flush
}

typedef Replica {
	bool has_root;
	bool locked;
	byte table;		/* the bit of the table that is linked, or 0 */
	Leaf huge;
	byte filling		/* what the fill that has the lock is about to write */
}

typedef Cpu {
	byte root;
	byte tlb;
	byte walks;		/* the tables that its paging-structure caches point to */
	bool runs_job;		/* so it may use what it has cached */
	bool in_cpumask		/* x86 only */
}

byte primary;
Replica replica[NODES];
Leaf small[TABLES];
byte tables_in_use;
Cpu cpu[CPUS];

/* Scratch, used within one indivisible step. */
hidden byte c_, t_, n_, leaf_;
hidden byte stale_translation, two_sizes, freed_table_in_reach, loaded_root_freed;
hidden byte two_frames, table_and_block, two_tables, frame_replaced, size_replaced;

#define NEVER(name, condition)	name = checks_##name && (condition); assert(!name)

#define HAS_ASID(c)		(cpu[c].root != OTHER_MM)
#define SEVERAL(set)		((set) & ((set) - 1))
#define FRAMES(set)		(((set) | (set) >> 4) & ANY_SMALL)
/* Only an original and its copy are read-only and equal: a write makes the copy STALE. */
#define FRAMES_DIFFER(set)	(SEVERAL(FRAMES(set)) && FRAMES(set) != (BIT(ORIGINAL) | BIT(COPY)))

#ifdef ARM64
/* Any lookup may meet a conflict, also a speculative one on a lazy CPU. */
#define MINDS_CONFLICTS(c)	HAS_ASID(c)
#define REACHES_FREED_TABLE(c)	(HAS_ASID(c) && (cpu[c].walks & FREED_TABLE))
#else
#define MINDS_CONFLICTS(c)	cpu[c].runs_job
/* A lazy CPU counts. One that is leaving the mm does not, as for the core's own tables. */
#define REACHES_FREED_TABLE(c)	(HAS_ASID(c) && cpu[c].in_cpumask && (cpu[c].walks & FREED_TABLE))
#endif

inline check_tlb(c)
{
	NEVER(stale_translation, cpu[c].runs_job && (FRAMES(cpu[c].tlb) & BIT(STALE)));
	NEVER(two_sizes, MINDS_CONFLICTS(c) && (cpu[c].tlb & ANY_SMALL) && (cpu[c].tlb & ANY_HUGE));
	NEVER(freed_table_in_reach, REACHES_FREED_TABLE(c));
#ifdef ARM64
	NEVER(two_frames, HAS_ASID(c) && FRAMES_DIFFER(cpu[c].tlb));
	NEVER(table_and_block, HAS_ASID(c) && cpu[c].walks && (cpu[c].tlb & ANY_HUGE));
	NEVER(two_tables, HAS_ASID(c) && SEVERAL(cpu[c].walks));
#endif
}

/* Before a valid leaf, or an empty one, is overwritten. */
inline check_new_leaf(old, new)
{
#ifdef ARM64
	NEVER(frame_replaced, FRAMES_DIFFER(old | new));
#endif
	skip
}

/* Ends every step that gives a CPU something new to cache. */
inline speculate()
{
	EACH(c_, CPUS) {
		if
		:: cpu[c_].root == PRIMARY ->
			cpu[c_].tlb = cpu[c_].tlb | primary
		:: cpu[c_].root == REPLICA ->
			cpu[c_].tlb = cpu[c_].tlb | replica[NODE_OF(c_)].huge.maps;
			cpu[c_].walks = cpu[c_].walks | replica[NODE_OF(c_)].table
		:: else
		fi;
		EACH(t_, TABLES) {
			if
			:: HAS_ASID(c_) && (cpu[c_].walks & BIT(t_)) ->
				cpu[c_].tlb = cpu[c_].tlb | small[t_].maps
			:: else
			fi
		}
		check_tlb(c_)
	}
	skip
}

#define RELABELLED(set, from, to) \
	((set) & ~(SMALL(from) | HUGE(from)) | ((set) >> (from) & (SMALL(0) | HUGE(0))) << (to))

/* The frame that was @from is now @to, wherever it is mapped or cached. */
inline frame_becomes(from, to)
{
	EACH(c_, CPUS) {
		cpu[c_].tlb = RELABELLED(cpu[c_].tlb, from, to)
	}
	EACH(t_, TABLES) {
		small[t_].maps = RELABELLED(small[t_].maps, from, to)
	}
	EACH(n_, NODES) {
		replica[n_].huge.maps = RELABELLED(replica[n_].huge.maps, from, to);
		replica[n_].filling = RELABELLED(replica[n_].filling, from, to)
	}
	speculate()
}

inline free_tables(set)
{
	EACH(t_, TABLES) {
		if
		:: set & BIT(t_) -> small[t_].maps = 0; small[t_].own_flush = false
		:: else
		fi
	}
	EACH(c_, CPUS) {
		if
		:: cpu[c_].walks & set -> cpu[c_].walks = cpu[c_].walks & ~set | FREED_TABLE
		:: else
		fi;
		NEVER(freed_table_in_reach, REACHES_FREED_TABLE(c_))
	}
	tables_in_use = tables_in_use & ~set;
	set = 0
}

/* A flush of the whole ASID empties the paging-structure caches, and so does INVLPG. */
inline invalidate(c, sizes)
{
	cpu[c].tlb = cpu[c].tlb & ~(sizes);
	cpu[c].walks = 0
}

inline write_root(c, new_root, flush)
{
	cpu[c].root = new_root;
	if
	:: flush -> invalidate(c, ANY_SIZE)
	:: else
	fi;
	speculate()
}
