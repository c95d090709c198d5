/* SPDX-License-Identifier: GPL-2.0 */
/* module/mmu/: the gate, zapping, filling, and starting and stopping the replicas. */

byte open_ranges;		/* those of the gate that cover the address */
byte unflushed_zaps;
byte running;			/* by node */
bool zoomed;
bool copy_listed;

/* The variables of a process that zaps: a struct nh_zap. */
#define ZAPPER SENDER, unlinked; bool needs_flush, zaps_next_node

/* What a zap covers. */
#define PAGE	false
#define REGION	true

inline force_flush()
{
	unflushed_zaps = unflushed_zaps + !needs_flush;
	needs_flush = true
}

inline clear_leaf(leaf)
{
	if
	:: leaf.own_flush && !without_own_flush -> force_flush()
	:: else
	fi;
	leaf.maps = 0;
	leaf.own_flush = false
}

#define LINKED(node) (2 * (node) + (replica[node].table == BIT(2 * (node) + 1)))

inline zap_step(node, extent)
{
	if
	:: replica[node].table && extent == REGION ->
		if
		:: without_table_flush
		:: else -> force_flush()
		fi;
		unlinked = unlinked | replica[node].table;
		replica[node].table = 0
	:: replica[node].table && extent == PAGE ->
		t_ = LINKED(node);
		clear_leaf(small[t_])
	:: else ->
		clear_leaf(replica[node].huge)
	fi
}

/* One step for each replica, under its lock. */
inline zap_nodes(nodes, extent)
{
	d_step {
		!(nodes & BIT(0)) || !replica[0].locked ->
		zaps_next_node = (nodes & BIT(1)) != 0;
		if
		:: nodes & BIT(0) -> zap_step(0, extent)
		:: else
		fi
	}
#if NODES > 1
	d_step {
		!zaps_next_node || !replica[1].locked ->
		if
		:: zaps_next_node -> zap_step(1, extent)
		:: else
		fi;
		zaps_next_node = false
	}
#endif
}

#define MUST_FLUSH (needs_flush || unflushed_zaps && !without_zap_count)

/* nh_zap_finish() */
inline zap_finish()
{
	if
	:: d_step { MUST_FLUSH -> begin_flush() }
		flush_mm(unlinked && !without_lazy_flush);
		atomic {
			unflushed_zaps = unflushed_zaps - needs_flush;
			needs_flush = false;
			d_step { free_tables(unlinked) }
		}
	:: d_step { !MUST_FLUSH -> free_tables(unlinked) }
	fi
}

inline set_leaf(leaf)
{
	leaf_ = (!copy_listed -> replica[node].filling :
		 (replica[node].table -> SMALL(COPY) : HUGE(COPY)));
	check_new_leaf(leaf.maps, leaf_);
	leaf.maps = leaf_;
	leaf.own_flush = leaf.own_flush || copy_listed || zoom
}

inline unlock_replica()
{
	replica[node].locked = false;
	replica[node].filling = 0;
	zoom = false
}

#define FREE_TABLES (~tables_in_use >> 2 * node & 3)

/* An empty slot may have had a table, whose zap holds no fill off and has yet to flush. */
inline finish_break()
{
#ifdef ARM64
	if
	:: !replica[node].table && !replica[node].huge.maps && unflushed_zaps &&
	   !without_fill_flush ->
		EACH(c_, CPUS) {
			invalidate(c_, ANY_SIZE)
		}
	:: else
	fi;
#endif
	skip
}

/* fill_locked(), from reach_slot() on. Sets @obstructed if a table is in a huge entry's way. */
inline write_entry()
{
	zoom = (without_early_zoom_read -> zoomed : zoom) && (replica[node].filling & ANY_HUGE);
	replica[node].filling = replica[node].filling >> (zoom -> 4 : 0);
	finish_break();
	if
	:: (replica[node].filling & ANY_SMALL) && !replica[node].table &&
	   !replica[node].huge.maps && FREE_TABLES ->
		replica[node].table = BIT(2 * node + !(FREE_TABLES & 1));
		tables_in_use = tables_in_use | replica[node].table
	:: else
	fi;
	if
	:: (replica[node].filling & ANY_SMALL) && replica[node].table ->
		t_ = LINKED(node);
		set_leaf(small[t_])
	:: (replica[node].filling & ANY_HUGE) && (!replica[node].table || without_obstruction) ->
		NEVER(size_replaced, replica[node].table);
		replica[node].table = 0;
		set_leaf(replica[node].huge)
	:: else ->
		obstructed = replica[node].table != 0
	fi;
	speculate()
}

/*
 * A fill may come at any time, since a miss on a neighbour or on another CPU of the node fills
 * this address too. It holds the lock throughout, and reads in steps what that does not protect.
 */
proctype filler(byte node)
{
	ZAPPER;
	bool zoom, obstructed;

	do
	:: d_step {
		!obstructed && (running & BIT(node)) && replica[node].has_root ->
		replica[node].locked = true;
		zoom = zoomed
	}
		if
		:: d_step { open_ranges && !without_gate -> unlock_replica() }
		:: !open_ranges || without_gate ->
			replica[node].filling = primary;
			d_step {
				if
				:: replica[node].filling -> write_entry()
				:: else
				fi;
				unlock_replica()
			}
		fi

	/* nh_zap_now() */
	:: d_step { obstructed -> obstructed = false; open_ranges++ }
		zap_nodes(running, REGION);
		zap_finish();
		open_ranges--
	od
}

inline start_replica(node)
{
	d_step { replica[node].has_root = true; running = running | BIT(node) }
	published = published | BIT(node)
}

inline mmu_start()
{
	start_replica(0);
#if NODES > 1
	start_replica(1);
#endif
	numahome_reload_roots()
}

inline replica_stop(node)
{
	atomic {
		!replica[node].locked ->
		d_step {
			EACH(c_, CPUS) {
				NEVER(loaded_root_freed, NODE_OF(c_) == node && cpu[c_].root == REPLICA)
			}
			replica[node].has_root = false;
			replica[node].huge.maps = 0;
			replica[node].huge.own_flush = false;
			free_tables(replica[node].table)
		}
	}
}

inline mmu_stop()
{
	published = published & ~BIT(0);
#if NODES > 1
	published = 0;
#endif
	numahome_reload_roots();
	if
	:: without_stop_flush
	:: d_step { !without_stop_flush -> begin_flush() }
		flush_mm(false)
	fi;
	replica_stop(0);
#if NODES > 1
	replica_stop(1);
#endif
	running = 0
}
