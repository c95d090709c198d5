/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every threshold of the policy, with its reason. What an administrator may change is in
 * struct nh_rules instead. ONE_IN n is a share of 1/n, and EIGHTHS n one of n/8.
 */
#ifndef NUMAHOME_POLICY_PARAMS_H
#define NUMAHOME_POLICY_PARAMS_H

#include "../base/geometry.h"

/* Who owns a page */

/* Windows in a history: enough to tell a lead from chance, and a region's fits in a byte. */
#define NH_HISTORY			8
/* A lone page proves little: in sparse random traffic, short streaks come by chance. */
#define NH_LONE_PAGE_EXTRA_WINDOWS	3
/* A lead over other nodes takes longer to show than their absence. */
#define NH_LEAD_EXTRA_WINDOWS		2
/* Fewer pages than this in a chunk do not vouch for one another, so their whole history counts. */
#define NH_FEW_PAGES			8
/* A lead counts once the chunk's pages have nearly all been seen in the windows that show it. */
#define NH_LEAD_SEEN_EIGHTHS		7
/* Random traffic shows a lead now and then, which must not undo a spread. In points. */
#define NH_OWNERLESS_EXTRA_LEAD		20
/* Before this many windows, no lead may only mean no evidence. Pages need half as many. */
#define NH_OWNERLESS_MIN_WINDOWS	5
/* Half a lead is no reason to take pages from their main accessor. */
#define NH_WEAK_LEAD_ONE_IN		2
/* While one owner gives way to the next, only the latest windows show a lead. */
#define NH_HANDOVER_WINDOWS		2
/* A node with less than half the main accessor's touches is a visitor, and gets no share. */
#define NH_RIVAL_ONE_IN			2
/* One window is chance; in two, a page begins to differ from its neighbours. */
#define NH_PRIVATE_WINDOWS		2
/* When this many pages are seen and nearly all keep to one node, that is no accident. */
#define NH_PRIVATE_MIN_PAGES		(NH_CHUNK_PAGES / 2)
#define NH_PRIVATE_EIGHTHS		7
/* The same for pages with one node that never misses a window, among visitors that do. */
#define NH_REGULAR_WINDOWS		4
#define NH_REGULAR_MIN_PAGES		NH_CHUNK_PAGES
#define NH_REGULAR_EIGHTHS		6
/* So many pass only if visitors miss about every other window, which shows no greater lead. */
#define NH_REGULAR_MAX_LEAD		50

/* Who owns a region */

/* A sweep reaches a region after this much silence. Faster ones show in the longest window. */
#define NH_VISIT_SILENCE_MS		1000
/* Its visit may straddle so many windows, and is still only one piece of evidence. */
#define NH_VISIT_WINDOWS		3
/* A node that touches this much of a region, alone, has taken it over and not just its part. */
#define NH_TAKEOVER_EIGHTHS		5
/* Where tasks go to any node, streaks come by chance: each takeover but one asks for more. */
#define NH_TAKEOVER_EXTRA_WINDOWS	2
/* The first takeover follows a serial start. After the second, no owner is to be expected. */
#define NH_UNSTEADY_TAKEOVERS		2
/* A node that comes, goes and comes again takes turns with others; a handover changes less. */
#define NH_TURN_TAKING_CHANGES		3
/* One window with two nodes may be a handover, which is not worth a zoom's faults and flushes. */
#define NH_ZOOM_WINDOWS			2
/* A zoomed huge page loses its TLB reach, so the search for its owner must end. */
#define NH_MAX_ZOOM_WINDOWS		24
/* A verdict on the whole needs one on most of the pages that were seen. */
#define NH_JUDGED_EIGHTHS		6
/* A huge page is worth so many stray small ones. */
#define NH_MAX_STRAYS			(NH_REGION_PAGES / 16 - 1)
/* By then even a slow thread has shown itself, so a part that nobody touched is unused. */
#define NH_MATURE_WINDOWS		16
/* A region with this many owned pages stays tracked for their sake, however many have no owner. */
#define NH_OWNED_WORTH_TRACKING		(NH_CHUNK_PAGES / 2)
/* So it does, until it is mature, if as many have kept to one node for this long. */
#define NH_STEADY_WINDOWS		4
/* Judging costs histories and perhaps a zoom, so a verdict that is confirmed stands for longer. */
#define NH_FIRST_RETRIAL_MS		16000
#define NH_LAST_RETRIAL_MS		256000
/* A node that is alone for this long may be the new owner, so the verdict is not acted on. */
#define NH_DOUBTING_STREAK		2
/* Ownerless pages have found owners when many are seen, a second node is busy, and few overlap. */
#define NH_PARTED_MIN_PAGES		(NH_REGION_PAGES / 2)
#define NH_PARTED_SECOND_PAGES		(NH_CHUNK_PAGES / 2)
#define NH_PARTED_OVERLAP_ONE_IN	32

/* Memory that keeps changing hands */

/* A sample is this share of the memory in use, and enough regions that no single one decides. */
#define NH_SAMPLE_ONE_IN		8
#define NH_MIN_SAMPLE_REGIONS		8
/* It has spoken once so many of its pages have been touched again. */
#define NH_SAMPLE_PAGES			(2 * NH_REGION_PAGES)
/* A node takes over this much of a chunk, none of it its own, hardly ever by random traffic. */
#define NH_HANDOVER_PAGES		(NH_CHUNK_PAGES / 4)
/* Two nodes that draw lots for the pages hand half of them over, and more nodes more. */
#define NH_RESTLESS_ONE_IN		4
/* One calm window does not undo that finding, unless it is far calmer. */
#define NH_STEADY_ONE_IN		32
#define NH_KEPT_ONE_IN			2
/* Where memory is restless, shorter streaks come by chance. */
#define NH_RESTLESS_WINDOWS		4
/* So they do in a region with this many users of late, which no single handover explains. */
#define NH_FICKLE_USERS			3
/* There is always a little to do in it, so quick passes need work on this share of the memory. */
#define NH_RESTLESS_HURRY_ONE_IN	8
/* Without that, the rests need not grow step by step, each with a new sample. */
#define NH_RESTLESS_REST_MS		1000U

/* Moving */

/* Two moves follow a serial start and a new phase. A third may be the start of bouncing. */
#define NH_FREE_MOVES			2
/* From then on a page must stay misplaced for this long, doubling until it outlasts the phases. */
#define NH_FIRST_PERSISTENCE_MS		1000
/* This bounds that wait, at 64 s. */
#define NH_MAX_MOVES			8
/* For each such time that a region lies still, one move is forgiven: phases this long pay. */
#define NH_FORGIVE_MS			30000
/* A busy page is soon free again, a pinned one perhaps never. */
#define NH_FIRST_MOVE_RETRY_MS		50
#define NH_LAST_MOVE_RETRY_MS		30000
/* Even a job that is to be spared interrupts goes on trying for so long. */
#define NH_HOPE_MS			(2 * NH_LAST_MOVE_RETRY_MS)
/* So many pages speak for a chunk that others map: enough that not all lie idle by chance. */
#define NH_PROBES			4
/* A claim stands for this long before it is pressed, so that the other mappers have run. */
#define NH_CLAIM_MS			250
/* A process that misses no more windows of a history than this works on the region. */
#define NH_STEADY_ABSENCES		2
/* Stacks, locks and the C library are always a little misplaced, and sit in the cache. */
#define NH_MATTERS_MIN_PAGES		32
#define NH_MATTERS_ONE_IN		256
/* For so long after real work, the last few stragglers are worth moving too. */
#define NH_FINISHING_MS			2000
/* A process's first moves wait for one more window if that may add so much to them. */
#define NH_PUT_OFF_PENDING_ONE_IN	4
/* A split counts as this much work: who owns its parts is not yet known, and some will stay. */
#define NH_SPLIT_PAGES			(NH_REGION_PAGES / 2)
/* Spreading needs a gap beyond the noise of a window, and one that the move does not reverse. */
#define NH_IMBALANCE_ONE_IN		4
#define NH_IMBALANCE_MIN_MOVES		2
/* Before a verdict, it needs one that a few chance owners do not open. */
#define NH_GROSS_IMBALANCE_ONE_IN	1
/* Once begun it goes on to a smaller gap, since the busiest node sets the job's pace. */
#define NH_EVEN_ONE_IN			16
/* A node that ran less shows fewer pages. That is not room, so this many stand for a region. */
#define NH_WHOLE_LOAD_PAGES		(NH_REGION_PAGES / 4)
/* The bandwidth cap is enough for batches of which this share arrives. */
#define NH_ARRIVED_ONE_IN		2

/* Copying */

/* A write drops all copies of a region, so a chunk must go without for this many windows. */
#define NH_WRITE_HISTORY		4
/* A copy costs memory as well as time, so a reader needs more windows than an owner. */
#define NH_READER_EXTRA_WINDOWS		1
/*
 * A page costs each node about 2.5 us: 2 to copy it, and a share of the freezing, the flushes
 * and the fault at the next write. A local miss saves about 40 ns, so each node must miss on the
 * page some 60 times. Four cores that miss 25 million times a second on a table of 4 GiB do
 * that in this time. Both sides grow with the number of nodes.
 */
#define NH_COPY_BREAK_EVEN_MS		2500
/* The first loss may be the end of a start-up. The second in a row is a habit. */
#define NH_WARY_LOSSES			2
/* Data that has gone unwritten for this long is likely to stay so until copies break even. */
#define NH_UNWRITTEN_MS			(2 * NH_COPY_BREAK_EVEN_MS)
/* The wait for a trial after that. It doubles with each further loss, to about four minutes. */
#define NH_FIRST_COPY_TRIAL_MS		16000
#define NH_MAX_LOSSES			(NH_WARY_LOSSES + 4)
/* They outlast a silence this many times the last one, since steps vary in length. */
#define NH_COPY_IDLE_SWEEPS		2
/* A node that has had no turn anywhere for this long, or twice as long, loses its copies. */
#define NH_TURNS_MS			8000
/* A set is not made again to add to it any sooner, and named memory need last no longer. */
#define NH_COPY_SETTLED_MS		1000
/* Copies that go sooner are made ever more rarely, as their writer will come again. */
#define NH_FIRST_COPY_RETRY_MS		250
#define NH_LAST_COPY_RETRY_MS		64000
/* A few busy pages are worth making a whole set again, but not for ever. */
#define NH_MAX_COPY_COMPLETIONS		4
/* So are this many that were not mapped yet, and are now in use: one fault's worth of a file. */
#define NH_COPY_GAP_PAGES		16
/* Copies give way by heat. So many steps cover one page a minute to all in a millisecond. */
#define NH_HEATS			64

/* The length of a window */

/* Several scheduler ticks, so that every thread runs, and still short beside a phase. */
#define NH_USUAL_WINDOW_MS		32
/* Rivals look alike once the main one has touched nearly all, and the next one half. */
#define NH_SATURATED_MAIN_EIGHTHS	7
#define NH_SATURATED_SECOND_EIGHTHS	4
/* Halve the window above the first share of such pages. The gap keeps it from swinging. */
#define NH_SHORTEN_SATURATED_ONE_IN	4
#define NH_LENGTHEN_SATURATED_ONE_IN	16
/* Double it when it misses this share of the pages being judged, or merely being reported. */
#define NH_LENGTHEN_MISSED_ONE_IN	3
#define NH_OBSERVE_MISSED_ONE_IN	16

/* Which windows to trust */

/* A node is busy with this many pages, and this share of the mean: more than stacks and locks. */
#define NH_BUSY_MIN_PAGES		256
#define NH_BUSY_ONE_IN			8
/* A thread that spins at a barrier still touches a few pages, so silence is a share. */
#define NH_SILENT_ONE_IN		16
/* Longer than a serial phase or a descheduled CPU that is better sat out. */
#define NH_SILENCE_MS			2000

/* The rest between passes */

/* Enough quick passes without result for a zoom to end. One that is not trusted costs less. */
#define NH_PASS_COST			4
#define NH_PATIENCE			(NH_MAX_ZOOM_WINDOWS * NH_PASS_COST)
/* A new phase has this many times more to decide than any of late; less is the same old noise. */
#define NH_NEW_PHASE_FACTOR		2
/* "Of late" fades by this share in each slow pass, so that a smaller phase is noticed in time. */
#define NH_PHASE_FADE_ONE_IN		4
/* Work on fewer pages, as in a library that is seldom run, can do with the slow passes. */
#define NH_HURRY_PAGES			(NH_REGION_PAGES / 2)
/* So many newly used regions hint at a new phase, and cut a rest short. */
#define NH_GROWTH_REGIONS		8
/* A process that maps and unmaps all the time gets no more passes than this allows. */
#define NH_MIN_REST_MS			250

/* What to look at */

/* A quiet region's pages are read in one pass of so many, only to keep its figures fresh. */
#define NH_SKIM_RATIO			8
/* Clearing a slice lengthens its window, so it may take only this share of one, and this long. */
#define NH_CLEAR_ONE_IN			2
#define NH_MAX_CLEAR_MS			100
/* Each slice costs a flush and a window, which fewer regions are not worth. */
#define NH_MIN_SLICE_REGIONS		512
/* A node that has left a region is pruned, or every node would keep a table for all memory. */
#define NH_FIRST_IDLE_MS		2000
/* A job that cycles slowly should not keep faulting its memory back in, so that time can grow. */
#define NH_MAX_IDLE_MS			64000
/* Its evidence must outlast two sweeps of a minute. A pause of this length forgives one move. */
#define NH_FORGET_MS			150000
/* Finding what to forget takes a walk over all sleeping regions. */
#define NH_TIDY_MS			(NH_FORGET_MS / 8)
/* A sleeping region holds about a KiB, which is 1% of this many pages. Sparser ones are freed. */
#define NH_WELL_USED_PAGES		32
/* Forgotten regions share so many counts of moves. A clash only makes a move wait longer. */
#define NH_OLD_MOVES_SLOTS		64
/* The time until pruning doubles when a quarter of a small sample of the pruned has come back. */
#define NH_PRUNED_SAMPLE		32
#define NH_PRUNED_RETURNS		(NH_PRUNED_SAMPLE / 4)

/* Whether to watch at all. A credit is the toll that replicas put on one page fault. */

/* A fill after a fault takes no trap. One after a miss does, and copies a whole table. */
#define NH_MISS_TOLL			2
#define NH_PAGES_PER_TOLL		64
/* The lock and the tables come from another CPU's cache. */
#define NH_BOUNCE_TOLL			1
/* A credit is a third of a fault, so a fruitless look costs under a tenth of first touch. */
#define NH_PAGES_PER_CREDIT		4
/* Each node fills its own replica, which takes a twelfth of that; more nodes may get it again. */
#define NH_NODES_PER_ALLOWANCE		4
/* Enough for a small process to fill its replicas. */
#define NH_MIN_ALLOWANCE		512
/* A process that has settled keeps this much of it: enough to refill after one fork. */
#define NH_SETTLED_CREDIT_ONE_IN	2
/* What filling one region takes. */
#define NH_REFILL_TOLL \
	(NH_MISS_TOLL + NH_BOUNCE_TOLL + NH_REGION_PAGES / NH_PAGES_PER_TOLL)
/* A process that is always busy in the kernel is watched for this share of the time. */
#define NH_EARNED_ONE_IN		16
/* A toll of well under a thousandth of its CPU time is lost in the noise. */
#define NH_CPU_MS_PER_CREDIT		4
/* But one thread may pay it all while the rest wait, so no more than this many CPUs count. */
#define NH_EARNING_CPUS			4
/* A page that has moved spares balancing's two faults, and then every remote access. */
#define NH_CREDIT_PER_MOVE		2
/* A copy spares remote accesses for as long as it lasts. */
#define NH_COPY_MS_PER_CREDIT		4000
/* A shorter look ends before the first move, and is not worth beginning. */
#define NH_SHORTEST_LOOK_MS		500
/* After a look that ran out of credit or memory. Balancing's own period ends at a minute. */
#define NH_FIRST_PAUSE_MS		1000
#define NH_LAST_PAUSE_MS		64000
/* Growth by this factor ends a pause. The looks that it brings cost twice the last one at most. */
#define NH_OUTGROWN_FACTOR		2
/* A look has paid if it moved this share of the memory. */
#define NH_PAID_ONE_IN			16
/* One that saw less than this share of it does not show that there is nothing to gain. */
#define NH_SEEN_ONE_IN			2
/* Fewer faults than this, as with huge pages, are too few for their toll to matter. */
#define NH_FAULTING_PER_S		2000
/* While a process grows, the kernel's count of its pages may lag by so many reviews' faults. */
#define NH_UNREPORTED_REVIEWS		2
/* Balancing is held off a start-up for this long, and off other busy spells for its own delay. */
#define NH_MAX_FAULTING_MS		30000
#define NH_MAX_BUSY_MS			1000
/* A process that is small for this long may yet grow, and balancing would not have begun. */
#define NH_MAY_GROW_MS			500
/* Misplaced pages that did not move are remembered for a few slow passes. */
#define NH_REFUSED_MS			5000
/* A process on one node is left alone after this long, until this share is added or asked for. */
#define NH_ALONE_AFTER_MS		1000
#define NH_GROWN_ONE_IN			8
/* Most processes that a script starts are over before their first review. */
#define NH_FIRST_TICK_MS		50U
/* If a job's processes keep gaining nothing, that comes later, but still before balancing's. */
#define NH_MAX_YOUTH_DOUBLINGS		4U
/* Reviews slow down to these, which is how late a new phase may be noticed. */
#define NH_BUSY_TICK_MS			200U
#define NH_IDLE_TICK_MS			800U
/* A review takes a CPU from some job, and a tightly coupled one waits for that CPU. */
#define NH_SETTLED_TICK_MS		2000U

#endif /* NUMAHOME_POLICY_PARAMS_H */
