/* SPDX-License-Identifier: GPL-2.0 */
/*
 * arch/x86/mm/tlb.c with patch 5.
 *
 * In place of generations, each CPU has the set of increments of tlb_gen that its slot has not
 * caught up with: a bit for each process whose flush is under way, and one for all the rest.
 */
#define MY_GENERATION		BIT(_pid)
#define OLDER_GENERATIONS	1	/* the bit of init, which never flushes */

typedef Tlbstate {
	byte loaded_mm;
	byte behind;
	bool is_lazy;
	bool irqs_off;
	bool offline;
	bool on_replica		/* ctxs[].replica */
}

Tlbstate tlbstate[CPUS];

/* A slot that is behind is flushed before its next use. Doing that now saves states. */
inline forget_outdated(c)
{
	if
	:: cpu[c].root == OTHER_MM && tlbstate[c].behind ->
		invalidate(c, ANY_SIZE);
		tlbstate[c].behind = OLDER_GENERATIONS
	:: else
	fi
}

inline inc_mm_tlb_gen(generation)
{
	EACH(c_, CPUS) {
		tlbstate[c_].behind = tlbstate[c_].behind | generation;
		forget_outdated(c_)
	}
	skip
}

inline retire_generation()
{
	EACH(c_, CPUS) {
		tlbstate[c_].behind = tlbstate[c_].behind & ~MY_GENERATION |
				      (tlbstate[c_].behind & MY_GENERATION -> OLDER_GENERATIONS : 0)
	}
	skip
}

inline load_replica(c, wanted)
{
	tlbstate[c].on_replica = wanted;
	write_root(c, (wanted -> REPLICA : PRIMARY), !without_reload_flush)
}

inline load_other_mm(c)
{
	cpu[c].root = OTHER_MM;
	tlbstate[c].loaded_mm = LOADED_OTHER;
	forget_outdated(c)
}

/* @sizes is what a flush by address reaches, if it is the only one that the CPU is behind by. */
inline flush_tlb_func(c, sizes)
{
	if
	:: tlbstate[c].offline
	:: !tlbstate[c].offline && tlbstate[c].is_lazy ->
		tlbstate[c].is_lazy = false;
		cpu[c].in_cpumask = false;
		load_other_mm(c)
	:: cpu[c].runs_job && (tlbstate[c].behind & MY_GENERATION) ->
		invalidate(c, (tlbstate[c].behind == MY_GENERATION -> sizes : ANY_SIZE));
		tlbstate[c].behind = 0;
		speculate()
	:: else
	fi
}

/* flush_tlb_mm_range(), once it has made its increment. */
inline send_flush(sizes, freed_tables)
{
	do
	:: d_step {
		next < CPUS ->
		if
		:: cpu[next].in_cpumask && (freed_tables || !tlbstate[next].is_lazy) ->
			ipis = ipis | BIT(next)
		:: else
		fi;
		next++
	}
	:: atomic { take_ipi(); d_step { flush_tlb_func(target, sizes) } }
	:: atomic { next == CPUS && !ipis -> d_step { next = 0; retire_generation() } break }
	od
}

inline begin_flush()
{
	inc_mm_tlb_gen(MY_GENERATION)
}

inline flush_mm(freed_tables)
{
	send_flush(ANY_SIZE, freed_tables)
}

/* The flush of a huge page is by its first address, and spares small entries. */
inline flush_page(is_huge)
{
	send_flush(ANY_HUGE | !is_huge * ANY_SMALL, false)
}

inline numahome_reload_local_root(c)
{
	if
	:: tlbstate[c].loaded_mm == LOADED_MM && !tlbstate[c].offline ->
		load_replica(c, IS_PUBLISHED(c))
	:: else
	fi
}

/* It reads the mask in one step, and loaded_mm in the next. */
inline may_have_loaded()
{
	target = next / 2;
	if
	:: (next % 2 == 0 && cpu[target].in_cpumask ||
	    next % 2 == 1 && tlbstate[target].loaded_mm == LOADED_MM ||
	    next % 2 == 1 && tlbstate[target].loaded_mm == LOADED_SWITCHING &&
	    !without_switching_reload) && !(without_lazy_reload && tlbstate[target].is_lazy) ->
		ipis = ipis | BIT(target);
		next = 2 * (target + 1)
	:: else ->
		next++
	fi
}

inline numahome_reload_roots()
{
	d_step { inc_mm_tlb_gen(OLDER_GENERATIONS) }
	do
	:: d_step { next < 2 * CPUS -> may_have_loaded() }
	:: atomic { take_ipi(); d_step { numahome_reload_local_root(target) } }
	:: atomic { next == 2 * CPUS && !ipis -> next = 0; break }
	od
}

inline read_generation()
{
	need_flush = tlbstate[me].behind != 0;
	tlbstate[me].behind = 0
}

inline choose_replica()
{
	need_flush = need_flush ||
		     tlbstate[me].on_replica != IS_PUBLISHED(me) && !without_switch_flush;
	tlbstate[me].on_replica = IS_PUBLISHED(me)
}

inline load_root_and_run()
{
	tlbstate[me].loaded_mm = LOADED_MM;
	tlbstate[me].irqs_off = false;
	cpu[me].runs_job = true;
	write_root(me, (tlbstate[me].on_replica -> REPLICA : PRIMARY), need_flush);
	need_flush = false
}

/*
 * switch_mm_irqs_off(), fallbacks and hotplug. Another mm that takes the slot over only forces
 * a flush, so this one keeps its slot, and all that is in it, for as long as it is away.
 */
proctype scheduler(byte me)
{
	bool need_flush;

	do
	:: d_step {
		tlbstate[me].loaded_mm == LOADED_OTHER ->
		tlbstate[me].irqs_off = true;
		tlbstate[me].loaded_mm = LOADED_SWITCHING;
		cpu[me].in_cpumask = true
	}
		d_step { read_generation() }
		d_step { choose_replica() }
		d_step { load_root_and_run() }

	:: d_step {
		tlbstate[me].loaded_mm == LOADED_MM ->
		tlbstate[me].irqs_off = true;
		tlbstate[me].is_lazy = false;
		tlbstate[me].loaded_mm = LOADED_SWITCHING;
		cpu[me].runs_job = false;
		cpu[me].in_cpumask = false
	}
		d_step { tlbstate[me].irqs_off = false; load_other_mm(me) }

	:: d_step { cpu[me].runs_job -> cpu[me].runs_job = false; tlbstate[me].is_lazy = true }

	/* Back from lazy mode, a CPU that is not behind keeps its root. */
	:: d_step {
		tlbstate[me].is_lazy ->
		tlbstate[me].irqs_off = true;
		tlbstate[me].is_lazy = false
	}
		if
		:: d_step { !tlbstate[me].behind -> load_root_and_run() }
		:: d_step { tlbstate[me].behind -> read_generation() }
			d_step { choose_replica() }
			d_step { load_root_and_run() }
		fi

	:: d_step { with_fallbacks && cpu[me].runs_job -> load_replica(me, false) }
	:: d_step { with_fallbacks -> numahome_reload_local_root(me) }

	/* cpu_disable_common(): the lazy mm stays loaded, and no interrupt arrives any more. */
	:: atomic {
		with_hotplug && tlbstate[me].is_lazy ->
		d_step {
			load_replica(me, tlbstate[me].on_replica && without_offline_switch);
			tlbstate[me].offline = true
		}
		break
	}
	od
}
