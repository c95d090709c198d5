/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The policy: evidence in, actions out. It reads no clock, tunable or page table, takes no
 * lock and allocates nothing, so it runs in the kernel and in the simulator alike. The caller
 * serialises all calls on one struct nh_policy and its regions.
 *
 * A pass covers all regions, in one or more slices. Each slice gets one window: it is
 * opened, left for pace.window_ms, read and decided. The actions of all slices are carried
 * out together, so that every node has work. The entries stand in the order of those calls.
 */
#ifndef NUMAHOME_POLICY_POLICY_H
#define NUMAHOME_POLICY_POLICY_H

#include "decision.h"
#include "state.h"

/* Pace: how long and how often to look (pace.c), at what and how deeply (watch.c). */
void nh_pace_init(struct nh_policy *policy);
void nh_pace_restart(struct nh_policy *policy);
void nh_pace_begin_pass(struct nh_policy *policy, unsigned int new_regions);
void nh_pace_add_accessor(struct nh_policy *policy, struct nh_region *region,
			  struct nh_accessor *accessor, int node);
void nh_pace_readmit(struct nh_policy *policy, struct nh_region *region,
		     struct nh_accessor *accessor);

void nh_pace_begin_window(struct nh_policy *policy);
bool nh_pace_slice_is_full(const struct nh_policy *policy, unsigned long regions, u64 clearing_ns);
enum nh_depth nh_pace_open_region(const struct nh_policy *policy, struct nh_region *region);
void nh_pace_note_opening(struct nh_policy *policy, struct nh_region *region,
			  struct nh_accessor *accessor, const struct nh_sighting *seen);
bool nh_pace_is_idle(const struct nh_policy *policy, const struct nh_region *region,
		     const struct nh_accessor *accessor);
void nh_pace_prune(struct nh_policy *policy, struct nh_region *region,
		   struct nh_accessor *accessor);

enum nh_depth nh_pace_reading_depth(const struct nh_region *region);
void nh_pace_note_reading(struct nh_policy *policy, struct nh_region *region,
			  struct nh_accessor *accessor, const struct nh_sighting *seen);
void nh_pace_close_region(struct nh_policy *policy, struct nh_region *region);
void nh_pace_end_window(struct nh_policy *policy, struct nh_nodes nodes, bool covered_all);

unsigned int nh_pace_rest_in_pass(const struct nh_policy *policy);
bool nh_pace_worth_moving(struct nh_policy *policy, bool may_wait);
void nh_pace_end_pass(struct nh_policy *policy);
bool nh_pace_may_suspend(const struct nh_policy *policy, unsigned int new_regions);
unsigned int nh_pace_shortest_rest(unsigned int rest_ms);
bool nh_pace_growth_ends_rest(const struct nh_policy *policy, unsigned int new_regions);

/* Recall: what is kept of memory that is out of use, and for how long (recall.c). */
void nh_recall_region(struct nh_policy *policy, struct nh_region *region);
struct nh_accessor *nh_recall_forget_accessor(const struct nh_policy *policy,
					      struct nh_region *region);
void nh_recall_sleep(struct nh_policy *policy, struct nh_region *region);
void nh_recall_forget_region(struct nh_policy *policy, struct nh_region *region);
bool nh_recall_time_to_tidy(struct nh_policy *policy);

/* Decide: from the evidence on a region to actions (decide.c). */
bool nh_decide_needs_homes(const struct nh_region *region);
bool nh_decide_review(struct nh_policy *policy, struct nh_region *region,
		      struct nh_decision *decision);
void nh_decide_actions(struct nh_policy *policy, struct nh_region *region,
		       struct nh_decision *decision);

/* Outcome: what became of an action (outcome.c). */
void nh_outcome_note(struct nh_policy *policy, struct nh_region *region,
		     const struct nh_action *action, const u8 *results, struct nh_receipt *receipt);
void nh_outcome_not_tried(struct nh_policy *policy, const struct nh_action *action);
bool nh_outcome_was_wasteful(unsigned int asked, unsigned int done);

#endif /* NUMAHOME_POLICY_POLICY_H */
