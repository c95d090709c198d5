// SPDX-License-Identifier: GPL-2.0
#include <linux/limits.h>
#include <linux/minmax.h>

#include "duty.h"

/* What has happened since the last review. */
struct change {
	u64 ms;
	u64 faults, toll, cpu_ms, moved;
	u64 growth, copied;
};

static u64 rise(u64 from, u64 to)
{
	return to > from ? to - from : 0;
}

static struct change change_since(const struct nh_account *account, const struct nh_vitals *now,
				  u64 now_ms)
{
	const struct nh_vitals *last = &account->last;

	return (struct change) {
		.ms = max(now_ms - account->last_ms, 1ULL),
		.faults = rise(last->faults, now->faults),
		.toll = rise(last->toll, now->toll),
		.cpu_ms = rise(last->cpu_ms, now->cpu_ms),
		.moved = rise(last->moved, now->moved),
		.growth = now->resident < last->resident ? 0 :
			  now->resident - last->resident + account->growth_ahead,
		.copied = rise(last->copies, now->copies),
	};
}

static s64 allowance_of(u64 pages)
{
	return max(pages / NH_PAGES_PER_CREDIT, (u64)NH_MIN_ALLOWANCE);
}

/*
 * What a look may cost if it gains nothing: the more memory, the more there might be to gain.
 * More nodes make no fault dearer, so they count only by the tables that they have filled.
 */
static s64 allowance(const struct nh_vitals *now)
{
	u64 factor = 1 + (max(nh_nodes_count(now->nodes), 1U) - 1) / NH_NODES_PER_ALLOWANCE;
	s64 for_tables = NH_SETTLED_CREDIT_ONE_IN * NH_REFILL_TOLL * now->tables;

	return min(max(for_tables, allowance_of(now->resident)),
		   allowance_of(factor * now->resident));
}

/* The same, once it has nothing more to do. */
static s64 idle_allowance(const struct nh_vitals *now)
{
	return allowance(now) / NH_SETTLED_CREDIT_ONE_IN;
}

/* Once in a look, however often the tables are dropped and filled again. */
static void grant_for_tables(struct nh_account *account, const struct nh_vitals *now)
{
	u64 more = rise(account->for_tables, allowance(now) - allowance_of(now->resident));

	account->for_tables += more;
	account->credit += more;
}

static void earn(s64 *credit, u64 amount, s64 ceiling)
{
	if (*credit < ceiling)
		*credit = min(*credit + (s64)amount, ceiling);
}

static u64 earnings(u64 events, struct change change)
{
	u64 cpu_ms = min(change.cpu_ms, NH_EARNING_CPUS * change.ms);

	return events / NH_EARNED_ONE_IN + cpu_ms / NH_CPU_MS_PER_CREDIT;
}

static bool faults_mostly_add_pages(struct change change)
{
	return 2 * change.growth >= change.faults;
}

/* Its pages land where they are first touched, and who will use them is yet to be seen. */
static bool is_faulting_in(const struct nh_account *account, struct change change)
{
	return 1000 * change.faults >= account->faulting_per_s * change.ms &&
	       faults_mostly_add_pages(change);
}

/* Each CPU reports new pages in batches, so one review sees too many and the next too few. */
static void carry_growth_over(struct nh_account *account, struct change change)
{
	account->growth_ahead = 0;
	if (is_faulting_in(account, change))
		account->growth_ahead = min(change.growth - change.faults / 2,
					    NH_UNREPORTED_REVIEWS * change.faults);
}

/* Faults that have used up a look's credit were not too few to matter, however slowly they came. */
static void learn_pace_of_faults(struct nh_account *account, struct change change)
{
	if (2 * change.faults > change.toll && faults_mostly_add_pages(change))
		account->faulting_per_s = min(1000 * change.faults / change.ms / 2 + 1,
					      account->faulting_per_s);
}

static bool has_seen_most(const struct nh_vitals *now)
{
	return NH_SEEN_ONE_IN * now->watched >= now->resident;
}

static bool is_alone(const struct nh_account *account, const struct nh_policy *policy,
		     const struct nh_vitals *now)
{
	return nh_nodes_count(nh_nodes_or(now->nodes, account->mark.nodes)) == 1 &&
	       !nh_pages_matter(policy->pass.misplaced, policy->pass.touched) &&
	       policy->now_ms >= policy->pace.refused_until_ms &&
	       !nh_pages_matter(now->copies, policy->pass.touched) &&
	       !policy->rules.observe_only &&
	       policy->now_ms >= account->mark_ms + NH_ALONE_AFTER_MS;
}

static void end_look(struct nh_account *account, enum nh_duty duty)
{
	account->duty = duty;
	account->tick_ms = NH_FIRST_TICK_MS;
	account->credit = 0;
	account->prepaid = 0;
}

/* A look that has paid, or that has lasted, is no reason to wait longer for the next. */
static void pause(struct nh_account *account, const struct nh_vitals *now, u64 now_ms)
{
	if (NH_PAID_ONE_IN * rise(account->mark.moved, now->moved) >= now->resident ||
	    now_ms >= account->mark_ms + NH_LAST_PAUSE_MS)
		account->pause.strikes = 0;
	nh_backoff_strike(&account->pause, now_ms, NH_FIRST_PAUSE_MS, NH_LAST_PAUSE_MS);
}

/*
 * A page that has been copied faults at its next write. That is a cost of copying, which has its
 * own account, and no sign of a busy process. Returns what is left of the toll.
 */
static u64 spend_prepaid(struct nh_account *account, const struct nh_vitals *now,
			 struct change change)
{
	u64 spent = min(change.toll, account->prepaid);

	account->prepaid = min(account->prepaid - spent + change.copied, now->resident);
	return change.toll - spent;
}

static void pay_toll(struct nh_account *account, const struct nh_vitals *now, struct change change,
		     bool working)
{
	u64 earned = earnings(change.faults, change) + change.moved * NH_CREDIT_PER_MOVE +
		     now->copies * change.ms / NH_COPY_MS_PER_CREDIT;
	u64 toll = spend_prepaid(account, now, change);

	grant_for_tables(account, now);
	account->credit -= toll;
	earn(&account->credit, earned, 2 * allowance(now));
	if (now->wanted)
		account->credit = max(account->credit, allowance(now));

	if (working || now->wanted) {
		account->idle_credit = S64_MAX;
	} else if (account->idle_credit == S64_MAX) {
		account->idle_credit = idle_allowance(now);
	} else {
		account->idle_credit -= toll;
		earn(&account->idle_credit, earned, idle_allowance(now));
	}
}

static void leave_alone(struct nh_account *account, const struct nh_vitals *now, u64 now_ms)
{
	account->alone = true;
	account->mark = *now;
	account->mark_ms = now_ms;
	end_look(account, NH_DUTY_DOZE);
}

static void review_look(struct nh_account *account, const struct nh_policy *policy,
			const struct nh_vitals *now, struct change change)
{
	bool working = policy->pace.working;

	pay_toll(account, now, change, working);
	account->settled = !working && has_seen_most(now) &&
			   !nh_pages_matter(policy->pass.pending, policy->pass.touched);
	account->overflowed = !now->fits;
	if (account->settled) {
		account->faulting_per_s = NH_FAULTING_PER_S;
		/* Its next phase is not the one that earned the rest. */
		account->credit = min(account->credit, allowance(now));
	}

	if (!now->fits) {
		account->settled = false;
		pause(account, now, policy->now_ms);
		end_look(account, NH_DUTY_ASIDE);
	} else if (nh_duty_credit(account) < 0 && account->settled && now->tickless &&
		   !policy->rules.observe_only && policy->now_ms >= policy->pace.hoping_until_ms) {
		leave_alone(account, now, policy->now_ms);
	} else if (nh_duty_credit(account) < 0) {
		bool starting_up;

		learn_pace_of_faults(account, change);
		starting_up = is_faulting_in(account, change) && !account->pause.strikes;
		pause(account, now, policy->now_ms);
		end_look(account, account->settled || starting_up ? NH_DUTY_DOZE : NH_DUTY_ASIDE);
	} else if (account->settled && !now->wanted && is_alone(account, policy, now)) {
		leave_alone(account, now, policy->now_ms);
	}
	account->calm_ms = policy->now_ms;
}

static void begin_look(struct nh_account *account, const struct nh_vitals *now, u64 now_ms)
{
	account->duty = NH_DUTY_WATCH;
	account->credit = max(account->credit, allowance(now));
	account->idle_credit = S64_MAX;
	account->for_tables = 0;
	account->settled = false;
	account->alone = false;
	account->largest_look = max(account->largest_look, now->resident);
	account->mark = *now;
	account->mark_ms = now_ms;
}

static bool is_still_alone(const struct nh_account *account, const struct nh_vitals *now,
			   u64 now_ms)
{
	u64 resident = account->mark.resident;

	return account->alone && nh_nodes_equal(now->nodes, account->mark.nodes) &&
	       now->resident <= resident + resident / NH_GROWN_ONE_IN &&
	       now->asked <= account->mark.asked + resident / NH_GROWN_ONE_IN &&
	       (now->tickless || now_ms < account->mark_ms + NH_LAST_PAUSE_MS);
}

static void slow_down(struct nh_account *account, unsigned int longest_ms)
{
	account->tick_ms = min(2 * account->tick_ms, longest_ms);
}

static void review_rest(struct nh_account *account, const struct nh_policy *policy,
			const struct nh_vitals *now, struct change change)
{
	u64 now_ms = policy->now_ms, events = change.faults + change.toll;
	s64 price = events * NH_SHORTEST_LOOK_MS / change.ms;
	bool pausing;

	/* The looks at its start-up say nothing of what it has become. */
	if (now->resident >= NH_OUTGROWN_FACTOR * account->largest_look)
		account->pause = (struct nh_backoff){};
	pausing = nh_backoff_holds(&account->pause, now_ms);

	earn(&account->credit, earnings(events, change), price);
	if (account->settled)
		slow_down(account, NH_SETTLED_TICK_MS);
	else
		slow_down(account, change.cpu_ms ? NH_BUSY_TICK_MS : NH_IDLE_TICK_MS);

	if (now->wanted && now->fits && !(pausing && account->overflowed)) {
		begin_look(account, now, now_ms);
	} else if (is_faulting_in(account, change) && !pausing) {
		account->duty = NH_DUTY_ASIDE;
		account->settled = false;
		if (now_ms < account->calm_ms + NH_MAX_FAULTING_MS && account->pause.strikes < 2) {
			account->duty = NH_DUTY_DOZE;
			account->tick_ms = NH_FIRST_TICK_MS;
		}
		return;
	} else if (!now->fits) {
		if (now_ms >= account->born_ms + NH_MAY_GROW_MS)
			account->duty = NH_DUTY_ASIDE;
	} else if (pausing || !change.cpu_ms || is_still_alone(account, now, now_ms)) {
		/* As it was. */
	} else if (price <= max(account->credit, allowance(now))) {
		begin_look(account, now, now_ms);
	} else {
		if (!account->settled && now_ms >= account->calm_ms + NH_MAX_BUSY_MS)
			account->duty = NH_DUTY_ASIDE;
		return;
	}
	account->calm_ms = now_ms;
}

/* @idle_looks is how many of its job's processes in a row were watched, and gained nothing. */
void nh_duty_init(struct nh_account *account, u64 now_ms, unsigned int idle_looks)
{
	*account = (struct nh_account) {
		.duty = NH_DUTY_DOZE,
		.tick_ms = NH_FIRST_TICK_MS << min(idle_looks, NH_MAX_YOUTH_DOUBLINGS),
		.born_ms = now_ms,
		.faulting_per_s = NH_FAULTING_PER_S,
		.last_ms = now_ms,
		.calm_ms = now_ms,
	};
}

/* Call before each pass, when the credit may have run out, and else after account->tick_ms. */
void nh_duty_review(struct nh_account *account, const struct nh_policy *policy,
		    const struct nh_vitals *now)
{
	struct change change = change_since(account, now, policy->now_ms);

	if (account->duty == NH_DUTY_WATCH)
		review_look(account, policy, now, change);
	else
		review_rest(account, policy, now, change);
	carry_growth_over(account, change);
	account->last = *now;
	account->last_ms = policy->now_ms;
}
