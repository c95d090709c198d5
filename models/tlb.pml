/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Why the TLB is right: the five rules of Documentation/design.md, for Spin. This file has those
 * who change what an address maps; hardware.pml has the assertions. models/check runs it.
 *
 * $WITH names what takes part, $WITHOUT a precaution to leave out, and $ONLY, if it is set, the
 * assertions to check. They are read at run time because compiling the verifier takes longer than
 * most searches. The model is of x86 unless ARM64 is defined.
 */
#if CPUS > 3 || NODES > 2
#error "at most three CPUs and two nodes"
#endif

c_code {
	/* Is @word in the list that the environment has for @variable? */
	static int is_named(const char *variable, const char *word)
	{
		char list[256], wanted[64];

		snprintf(list, sizeof(list), ",%s,", getenv(variable) ?: "");
		snprintf(wanted, sizeof(wanted), ",%s,", word);
		return strstr(list, wanted) != NULL;
	}

	static int is_checked(const char *assertion)
	{
		return !*(getenv("ONLY") ?: "") || is_named("ONLY", assertion);
	}
}

hidden byte with_changes, with_copies, with_eviction, with_pruning, with_zooms, with_restarts;
hidden byte with_fallbacks, with_hotplug;
hidden byte without_reload_flush, without_switch_flush, without_stop_flush;
hidden byte without_notifier_zap, without_gate;
hidden byte without_own_flush, without_table_flush, without_lazy_flush, without_zap_count;
hidden byte without_zoom_flush, without_zoom_gate, without_early_zoom_read;
hidden byte without_lazy_reload, without_switching_reload, without_offline_switch;
hidden byte without_broadcast, without_side_bit, without_reserved_root, without_switch_irqs_off;
hidden byte without_obstruction, without_fill_flush;
hidden byte checks_stale_translation, checks_two_sizes, checks_freed_table_in_reach;
hidden byte checks_loaded_root_freed, checks_two_frames, checks_table_and_block, checks_two_tables;
hidden byte checks_frame_replaced, checks_size_replaced;

#include "hardware.pml"
#include "kernel.pml"
#include "mmu.pml"

bool copy_exists;
bool page_in_flux;		/* it is being changed or written, and cannot be frozen */

/* copy/sets.c. Whoever unlists the set frees it. */
inline unlist_copy()
{
	doomed = copy_listed;
	copy_listed = false
}

inline free_copy()
{
	d_step { frame_becomes(COPY, STALE); copy_exists = false; doomed = false }
}

inline release_copy()
{
	zap_nodes(running, REGION);
	zap_finish();
	free_copy()
}

inline map_new_page()
{
	if
	:: primary = SMALL(ORIGINAL)
	:: primary = HUGE(ORIGINAL)
	fi;
	d_step { speculate() }
}

/* The rest of mm. */
proctype core()
{
	ZAPPER;
	bool doomed, extent, was_huge, closes_early;

	do
	/* range_start() in mmu/notifier.c */
	:: atomic {
		with_changes ->
		if
		:: extent = REGION
		:: primary & ANY_SMALL -> extent = PAGE
		fi;
		open_ranges++;
		page_in_flux = true
	}
		if
		:: d_step { copy_listed -> unlist_copy() }
			release_copy()
		:: !copy_listed
		fi;
		if
		:: running && !without_notifier_zap ->
			zap_nodes(running, extent);
			zap_finish()
		:: else
		fi;

		/* An unmapping may close its range before it flushes. A move closes it last. */
		atomic {
			if
			:: closes_early = true
			:: closes_early = false
			fi;
			d_step {
				extent = PAGE;
				was_huge = (primary & ANY_HUGE) != 0;
				primary = 0;
				frame_becomes(ORIGINAL, OUTGOING);
				open_ranges = open_ranges - closes_early
			}
		}
		d_step { begin_flush() }
		flush_page(was_huge);
		atomic {
			was_huge = false;
			d_step { frame_becomes(OUTGOING, STALE) }
			map_new_page()
		}
		d_step {
			open_ranges = open_ranges - !closes_early;
			closes_early = false;
			page_in_flux = false
		}

	/* A write reuses a frozen page: nh_copy_drop(), with no gate and no flush by the core. */
	:: d_step { copy_exists -> page_in_flux = true; unlist_copy() }
		zap_nodes(running, PAGE);
		if
		:: doomed -> release_copy()
		:: else -> zap_finish()
		fi;
		d_step { frame_becomes(COPY, STALE); page_in_flux = false }
	od
}

/* nh_copy_evict() */
proctype reclaim()
{
	ZAPPER;
	bool doomed;

	do
	:: d_step { with_eviction && copy_listed -> unlist_copy() }
		release_copy()
	od
}

/* nh_regions_apply_zoom(), once the gate is open */
inline toggle_zoom()
{
	zoomed = !zoomed;
	zap_nodes(running, REGION);
	d_step {
		if
		:: without_zoom_flush
		:: else -> force_flush()
		fi
	}
	zap_finish();
	open_ranges = open_ranges - !without_zoom_gate
}

/* All that runs under the scanner's mutex, or while the scanner waits for its movers. */
proctype scanner()
{
	ZAPPER;
	bool doomed;

	do
	:: d_step {
		with_copies && !copy_exists && !page_in_flux ->
		copy_exists = true;
		copy_listed = true
	}
	:: d_step { with_zooms -> open_ranges = open_ranges + !without_zoom_gate }
		toggle_zoom()

	/* prune() in scan/window.c holds no fill off. A zoom may end before it has flushed. */
	:: with_pruning ->
		if
		:: zap_nodes(BIT(0), REGION)
#if NODES > 1
		:: zap_nodes(BIT(1), REGION)
#endif
		fi;
		if
		:: d_step { zoomed -> open_ranges = open_ranges + !without_zoom_gate }
			toggle_zoom()
		:: zap_finish()
		fi

	/* nh_pass_vacate(), and the next look */
	:: with_restarts ->
		mmu_stop();
		d_step { zoomed = false; unlist_copy() }
		if
		:: doomed -> release_copy()
		:: else
		fi;
		mmu_start()
	od
}

#define WITH(word)	c_code { with_##word = is_named("WITH", #word); }
#define WITHOUT(word)	c_code { without_##word = is_named("WITHOUT", #word); }
#define CHECK(word)	c_code { checks_##word = is_checked(#word); }

init {
	SENDER, i;

	atomic {
		WITH(changes); WITH(copies); WITH(eviction); WITH(pruning); WITH(zooms);
		WITH(restarts); WITH(fallbacks); WITH(hotplug);
		WITHOUT(reload_flush); WITHOUT(switch_flush); WITHOUT(stop_flush);
		WITHOUT(notifier_zap); WITHOUT(gate);
		WITHOUT(own_flush); WITHOUT(table_flush); WITHOUT(lazy_flush); WITHOUT(zap_count);
		WITHOUT(zoom_flush); WITHOUT(zoom_gate); WITHOUT(early_zoom_read);
		WITHOUT(lazy_reload); WITHOUT(switching_reload); WITHOUT(offline_switch);
		WITHOUT(broadcast); WITHOUT(side_bit); WITHOUT(reserved_root);
		WITHOUT(switch_irqs_off); WITHOUT(obstruction); WITHOUT(fill_flush);
		CHECK(stale_translation); CHECK(two_sizes); CHECK(freed_table_in_reach);
		CHECK(loaded_root_freed); CHECK(two_frames); CHECK(table_and_block);
		CHECK(two_tables); CHECK(frame_replaced); CHECK(size_replaced);

		mmu_start();
		map_new_page();

		/* Those that flush come first, so that their bits fit in a byte. */
		run core();
		run scanner();
		run reclaim();
		EACH(i, NODES) {
			run filler(i)
		}
		EACH(i, CPUS) {
			run scheduler(i)
		}
	}
}
