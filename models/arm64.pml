/* SPDX-License-Identifier: GPL-2.0 */
/*
 * arch/arm64/mm/numahome.c, and the flushes of asm/tlbflush.h.
 *
 * There are no generations: a CPU that leaves the mm keeps its entries, and uses them as they are
 * when it returns. A rollover of ASIDs only flushes, so the mm keeps its ASID here.
 */
typedef Tlbstate {
	byte loaded_mm;
	bool irqs_off;
	bool offline;
	bool on_replica		/* its bit in replica_cpus */
}

Tlbstate tlbstate[CPUS];

#define IS_LAZY(c)	(tlbstate[c].loaded_mm == LOADED_MM && !cpu[c].runs_job)

/* No interrupt is sent. The variable holds the CPUs that the broadcast has yet to reach. */
inline begin_flush()
{
	ipis = BIT(CPUS) - 1
}

inline receive_tlbi(c, sizes, last_level)
{
	if
	:: without_broadcast && !HAS_ASID(c)
	:: else ->
		if
		:: last_level -> cpu[c].tlb = cpu[c].tlb & ~(sizes)
		:: else -> invalidate(c, sizes)
		fi;
		speculate()
	fi;
	ipis = ipis & ~BIT(c)
}

/* The CPUs are reached in any order, whatever they are doing. The DSB waits for the last. */
inline broadcast(sizes, last_level)
{
	do
	:: atomic {
		if
		:: ipis & BIT(0) -> target = 0
		:: ipis & BIT(1) -> target = 1
		:: ipis & BIT(2) -> target = 2
		fi;
		d_step { receive_tlbi(target, sizes, last_level) }
		if
		:: !ipis -> break
		:: else
		fi
	}
	od;
	skip
}

inline flush_mm(freed_tables)
{
	broadcast(ANY_SIZE, false)
}

/* With a hint of the level, it spares the other size and the cached pointers to tables. */
inline flush_page(is_huge)
{
	broadcast((is_huge -> ANY_HUGE : ANY_SMALL), true)
}

/* Within one step, which loses nothing: the TLB caches all that it can after each part. */
inline prepare_root(c, to_replica, omits_flush)
{
	if
	:: tlbstate[c].on_replica != to_replica && !omits_flush ->
		if
		:: HAS_ASID(c) && !without_reserved_root -> write_root(c, RESERVED, false)
		:: else
		fi;
		invalidate(c, ANY_SIZE);
		speculate()
	:: else
	fi;
	tlbstate[c].on_replica = to_replica && !without_side_bit
}

inline change_root(c, to_replica)
{
	if
	:: tlbstate[c].loaded_mm == LOADED_MM && !tlbstate[c].offline &&
	   (cpu[c].root == REPLICA) != to_replica ->
		prepare_root(c, to_replica, without_reload_flush);
		write_root(c, (to_replica -> REPLICA : PRIMARY), false)
	:: else
	fi
}

inline may_have_loaded(c)
{
	if
	:: tlbstate[c].loaded_mm == LOADED_MM && !(without_lazy_reload && IS_LAZY(c)) ||
	   tlbstate[c].loaded_mm == LOADED_SWITCHING && !without_switching_reload ->
		ipis = ipis | BIT(c)
	:: else
	fi
}

inline numahome_reload_roots()
{
	do
	:: d_step { next < CPUS -> may_have_loaded(next); next++ }
	:: atomic { take_ipi(); d_step { change_root(target, IS_PUBLISHED(target)) } }
	:: atomic { next == CPUS && !ipis -> next = 0; break }
	od
}

inline numahome_begin_switch()
{
	tlbstate[me].irqs_off = !without_switch_irqs_off;
	tlbstate[me].loaded_mm = LOADED_SWITCHING
}

inline numahome_end_switch(mm)
{
	tlbstate[me].loaded_mm = mm;
	tlbstate[me].irqs_off = false
}

inline load_wanted_root()
{
	write_root(me, (wanted -> REPLICA : PRIMARY), false);
	wanted = false;
	numahome_end_switch(LOADED_MM)
}

/* __switch_mm(), fallbacks and hotplug. Lazy mode changes nothing but who is running. */
proctype scheduler(byte me)
{
	bool wanted;

	do
	:: d_step { tlbstate[me].loaded_mm == LOADED_OTHER -> numahome_begin_switch() }
		wanted = IS_PUBLISHED(me);
		d_step { prepare_root(me, wanted, without_switch_flush) }
		d_step { cpu[me].runs_job = true; load_wanted_root() }

	:: d_step {
		tlbstate[me].loaded_mm == LOADED_MM ->
		cpu[me].runs_job = false;
		numahome_begin_switch()
	}
		d_step { cpu[me].root = OTHER_MM; numahome_end_switch(LOADED_OTHER) }

	:: d_step { cpu[me].runs_job -> cpu[me].runs_job = false }
	:: d_step { IS_LAZY(me) -> cpu[me].runs_job = true; speculate() }

	:: d_step { with_fallbacks && cpu[me].runs_job -> change_root(me, false) }

	/* A fallback ends. No stop waits for this reload, so one may come between its steps. */
	:: d_step {
		with_fallbacks && cpu[me].root == PRIMARY && IS_PUBLISHED(me) ->
		wanted = true;
		numahome_begin_switch()
	}
		d_step { prepare_root(me, wanted, without_reload_flush) }
		d_step { load_wanted_root() }

	/* __cpu_disable(): the lazy mm stays loaded, and no interrupt arrives any more. */
	:: atomic {
		with_hotplug && IS_LAZY(me) ->
		d_step {
			change_root(me, (cpu[me].root == REPLICA && without_offline_switch));
			tlbstate[me].offline = true
		}
		break
	}
	od
}
