// SPDX-License-Identifier: GPL-2.0
/* Whether a process is watched, given only its vital signs. */
#include <linux/minmax.h>

#include "check.h"
#include "job.h"
#include "policy/duty.h"
#include "policy/policy.h"

#define RESIDENT	(1024 * MIB)
#define ALLOWANCE	(RESIDENT / NH_PAGES_PER_CREDIT)
#define PASS_MS		50
#define SEEDS		60

/* In each millisecond. */
struct load {
	unsigned int faults, changes, moves;
	unsigned int more_cpus;
	int growth;
	bool idle;
};

static const struct load calm, asleep = { .idle = true };
static const struct load faulting_in = { .faults = 100, .growth = 100 };
static const struct load slowly = { .faults = 1, .growth = 1 };
/* The shortest look at the one costs less than the allowance, and at the other, more. */
static const struct load busy = { .faults = 100 }, frantic = { .faults = 1000 };

struct process {
	struct nh_policy policy;
	struct nh_account account;
	struct nh_vitals vitals;
	u64 events;		/* its own faults and changes to mappings */
	u64 paid;		/* the toll on those while it was watched */
};

static struct process new_process(void)
{
	struct process process = {
		.policy = { .now_ms = 1, .pace.working = true },
		.vitals = { .resident = RESIDENT, .fits = true },
	};

	process.vitals.nodes = nh_nodes_or(nh_nodes_only(0), nh_nodes_only(1));
	nh_duty_init(&process.account, process.policy.now_ms, 0);
	return process;
}

static bool is_watched(const struct process *process)
{
	return process->account.duty == NH_DUTY_WATCH;
}

/* Reviews come as in the module: at each pass or tick, and when the credit runs out. */
static void live_a_millisecond(struct process *process, struct load load)
{
	struct nh_account *account = &process->account;
	struct nh_vitals *vitals = &process->vitals;
	bool watched = is_watched(process);
	u64 now_ms = ++process->policy.now_ms;

	vitals->faults += load.faults;
	vitals->toll += load.changes + (watched ? load.faults : 0);
	vitals->cpu_ms += !load.idle + load.more_cpus;
	vitals->moved += watched ? load.moves : 0;
	vitals->resident += load.growth;
	process->events += load.faults + load.changes;
	process->paid += watched ? load.faults + load.changes : 0;

	if (now_ms >= account->last_ms + (watched ? PASS_MS : account->tick_ms) ||
	    (watched && (s64)(vitals->toll - account->last.toll) > nh_duty_credit(account)))
		nh_duty_review(account, &process->policy, vitals);
}

/* Returns for how many of the milliseconds it was watched. */
static unsigned int live(struct process *process, struct load load, unsigned int ms)
{
	unsigned int watched = 0;

	while (ms--) {
		watched += is_watched(process);
		live_a_millisecond(process, load);
	}
	return watched;
}

/* Returns the milliseconds until it is @watched, or until it is not. */
static unsigned int until(struct process *process, struct load load, bool watched)
{
	unsigned int ms = 0;

	for (; is_watched(process) != watched && ms < 10 * NH_LAST_PAUSE_MS; ms++)
		live_a_millisecond(process, load);
	return ms;
}

static struct process watched_process(void)
{
	struct process process = new_process();

	assert_int_equal(until(&process, calm, true), NH_FIRST_TICK_MS);
	return process;
}

static void settle(struct process *process)
{
	process->policy.pace.working = false;
	process->vitals.watched = process->vitals.resident;
}

static void a_calm_process_is_watched_for_good(void **state)
{
	struct process process = watched_process();

	settle(&process);
	assert_int_equal(live(&process, calm, 200000), 200000);
	assert_true(process.account.settled);
}

static void a_job_that_gains_nothing_has_its_processes_reviewed_later(void **state)
{
	struct process process = new_process();

	nh_duty_init(&process.account, process.policy.now_ms, 100);
	assert_between(until(&process, calm, true), 2 * NH_FIRST_TICK_MS, 1000);
}

static void a_sleeping_process_is_not_watched_until_it_wakes(void **state)
{
	struct process process = new_process();

	assert_int_equal(live(&process, asleep, 10000), 0);
	assert_int_equal(process.account.tick_ms, NH_IDLE_TICK_MS);
	assert_between(until(&process, calm, true), 1, NH_IDLE_TICK_MS);
}

static void faulting_in_is_waited_out_but_not_for_ever(void **state)
{
	struct process process = new_process();

	assert_int_equal(live(&process, faulting_in, NH_MAX_FAULTING_MS - 100), 0);
	assert_int_equal(process.account.duty, NH_DUTY_DOZE);
	assert_int_equal(live(&process, faulting_in, 200), 0);
	assert_int_equal(process.account.duty, NH_DUTY_ASIDE);
	assert_between(until(&process, calm, true), 1, 2 * NH_BUSY_TICK_MS);
}

static void a_start_up_whose_pages_are_counted_in_batches_is_waited_out_too(void **state)
{
	const struct load unreported = { .faults = 20 }, reported = { .faults = 20, .growth = 40 };
	struct process process = new_process();

	for (int batch = 0; batch < 20; batch++) {
		assert_int_equal(live(&process, reported, 2 * NH_FIRST_TICK_MS), 0);
		assert_int_equal(live(&process, unreported, 2 * NH_FIRST_TICK_MS), 0);
	}
	assert_between(until(&process, calm, true), 1, 2 * NH_FIRST_TICK_MS);
}

static void faults_that_add_nothing_end_a_start_up_however_large(void **state)
{
	const struct load rewriting = { .faults = 20 };
	struct process process = new_process();

	live(&process, faulting_in, 10000);
	assert_between(until(&process, rewriting, true), 1, 8 * NH_FIRST_TICK_MS);
}

static void so_does_freeing_what_was_faulted_in(void **state)
{
	const struct load growing = { .faults = 20, .growth = 20 };
	struct process process = new_process();

	assert_int_equal(live(&process, growing, 500), 0);
	process.vitals.resident = RESIDENT;
	assert_between(until(&process, growing, true), 1, 2 * NH_FIRST_TICK_MS);
}

static void a_process_that_outgrows_its_failed_looks_waits_no_longer(void **state)
{
	struct process process = watched_process();

	for (int look = 0; look < 4; look++) {
		until(&process, calm, true);
		until(&process, frantic, false);
	}
	live(&process, faulting_in, RESIDENT / faulting_in.growth + 1);
	assert_between(until(&process, calm, true), 1, 2 * NH_BUSY_TICK_MS);
}

static void a_look_that_faulting_in_ends_is_soon_taken_up_again(void **state)
{
	struct process process = watched_process();

	assert_between(until(&process, faulting_in, false), 1, 2 * ALLOWANCE / faulting_in.faults);
	assert_int_equal(process.account.duty, NH_DUTY_DOZE);
	assert_between(until(&process, calm, true), 1, NH_FIRST_PAUSE_MS + NH_BUSY_TICK_MS);
}

static void a_slow_start_up_is_not_left_to_balancing(void **state)
{
	struct process process = new_process();

	process.vitals.resident = NH_MIN_ALLOWANCE;
	for (int ms = 0; ms < NH_MAX_FAULTING_MS / 2; ms++) {
		live_a_millisecond(&process, slowly);
		assert_int_not_equal(process.account.duty, NH_DUTY_ASIDE);
	}
	assert_between(process.paid, 1, 2 * NH_MIN_ALLOWANCE);
	assert_between(until(&process, calm, true), 1, 2 * NH_BUSY_TICK_MS);
}

static void slow_growth_after_it_has_settled_is_no_start_up(void **state)
{
	struct process process = new_process();

	process.vitals.resident = NH_MIN_ALLOWANCE;
	live(&process, slowly, NH_MAX_FAULTING_MS / 2);
	until(&process, calm, true);
	settle(&process);
	live(&process, calm, 1000);
	until(&process, busy, false);
	assert_between(until(&process, slowly, true), 1, NH_MAX_FAULTING_MS / 2);
}

static void fruitless_looks_come_ever_more_rarely(void **state)
{
	struct process process = watched_process();

	for (unsigned int pause = NH_FIRST_PAUSE_MS; pause <= 2 * NH_LAST_PAUSE_MS; pause *= 2) {
		unsigned int least = min(pause, NH_LAST_PAUSE_MS);

		assert_between(until(&process, busy, false), 1, 2 * ALLOWANCE / busy.faults);
		assert_int_equal(process.account.duty, NH_DUTY_ASIDE);
		assert_between(until(&process, busy, true), least, least + NH_BUSY_TICK_MS);
	}
}

static void moves_prolong_a_look_and_keep_the_pause_short(void **state)
{
	struct process process = watched_process();
	struct load moving = { .faults = 100, .moves = 25 };

	for (int look = 0; look < 4; look++) {
		assert_between(until(&process, moving, false), 2 * ALLOWANCE / moving.faults, 5000);
		assert_between(until(&process, moving, true), NH_FIRST_PAUSE_MS,
			       NH_FIRST_PAUSE_MS + NH_BUSY_TICK_MS);
	}
}

static void copies_pay_for_a_look(void **state)
{
	struct process process = watched_process();

	process.vitals.copies = 3 * RESIDENT;
	assert_int_equal(live(&process, busy, 10000), 10000);
}

static void rewriting_what_was_copied_ends_no_look(void **state)
{
	const unsigned int rewrite_ms = RESIDENT / frantic.faults;
	struct process process = watched_process();

	settle(&process);
	for (int round = 0; round < 3; round++) {
		process.vitals.copies = RESIDENT;
		live(&process, calm, 2 * PASS_MS);
		process.vitals.copies = 0;
		assert_int_equal(live(&process, frantic, rewrite_ms), rewrite_ms);
		live(&process, calm, 2 * PASS_MS);
	}
	/* Each copy pays for one fault. */
	assert_between(until(&process, frantic, false), 0, rewrite_ms / 2);
}

static void balancing_stays_off_a_process_that_had_settled(void **state)
{
	struct process process = watched_process();

	settle(&process);
	live(&process, calm, 1000);
	assert_between(until(&process, frantic, false), 1,
		       ALLOWANCE / NH_SETTLED_CREDIT_ONE_IN / frantic.faults + 10);
	assert_int_equal(live(&process, frantic, 5000), 0);
	assert_int_equal(process.account.duty, NH_DUTY_DOZE);
}

static void more_cpus_keep_no_busy_process_on_replicas(void **state)
{
	struct process process = watched_process();
	struct load wide = { .faults = 20, .more_cpus = 191 };

	settle(&process);
	assert_between(until(&process, wide, false), 1, ALLOWANCE / wide.faults);
}

static void more_nodes_do_so_only_for_as_long_as_a_refill_takes(void **state)
{
	const unsigned int nr_nodes = 16, tables = RESIDENT / NH_REGION_PAGES;
	struct process parted = watched_process(), shared;

	for (int node = 0; node < nr_nodes; node++)
		nh_nodes_add(&parted.vitals.nodes, node);
	until(&parted, busy, false);
	until(&parted, calm, true);
	settle(&parted);
	shared = parted;

	parted.vitals.tables = tables;
	live(&parted, calm, 1000);
	assert_between(until(&parted, busy, false), 1, ALLOWANCE / busy.faults);

	shared.vitals.tables = nr_nodes * tables;
	live(&shared, calm, 1000);
	assert_between(until(&shared, busy, false),
		       shared.vitals.tables * NH_REFILL_TOLL / busy.faults,
		       2 * ALLOWANCE / busy.faults);
}

static void more_nodes_earn_credit_once_for_their_tables_and_none_for_faults(void **state)
{
	const unsigned int nr_nodes = 16, tables = nr_nodes * RESIDENT / NH_REGION_PAGES;
	const unsigned int fill_ms = tables * NH_REFILL_TOLL / busy.faults;
	struct process few = watched_process(), parted = new_process(), shared;
	unsigned int usual_ms = until(&few, busy, false), ms;

	for (int node = 0; node < nr_nodes; node++)
		nh_nodes_add(&parted.vitals.nodes, node);
	until(&parted, calm, true);
	shared = parted;
	assert_int_equal(until(&parted, busy, false), usual_ms);

	for (ms = 0; is_watched(&shared) && ms < 10 * fill_ms; ms++) {
		shared.vitals.tables = (u64)tables * (ms % fill_ms) / fill_ms;
		live_a_millisecond(&shared, busy);
	}
	assert_between(ms, fill_ms, 3 * fill_ms);
}

static void moves_before_it_settled_do_not_pay_for_its_next_phase(void **state)
{
	struct process process = watched_process(), fresh = watched_process();
	unsigned int usual_ms = until(&fresh, busy, false);

	live(&process, (struct load){ .moves = 1000 }, 1000);
	settle(&process);
	live(&process, calm, 1000);
	process.policy.pace.working = true;
	assert_between(until(&process, busy, false), usual_ms - PASS_MS, usual_ms + PASS_MS);
}

static void a_frantic_process_is_left_to_balancing_while_it_saves_for_a_look(void **state)
{
	struct process process = new_process();

	assert_int_equal(live(&process, frantic, NH_MAX_BUSY_MS - 100), 0);
	assert_int_equal(process.account.duty, NH_DUTY_DOZE);
	assert_int_equal(live(&process, frantic, 100 + NH_BUSY_TICK_MS), 0);
	assert_int_equal(process.account.duty, NH_DUTY_ASIDE);
	assert_between(until(&process, frantic, true), 1, NH_EARNED_ONE_IN * NH_SHORTEST_LOOK_MS);
	assert_between(until(&process, frantic, false), NH_SHORTEST_LOOK_MS, 1000);
}

static void what_does_not_fit_is_left_to_balancing(void **state)
{
	struct process young = new_process(), process = watched_process();

	young.vitals.fits = false;
	young.vitals.wanted = true;
	assert_int_equal(live(&young, calm, 1000), 0);
	assert_int_equal(young.account.duty, NH_DUTY_ASIDE);

	process.vitals.fits = false;
	assert_between(until(&process, calm, false), 1, PASS_MS);
	assert_int_equal(process.account.duty, NH_DUTY_ASIDE);
	process.vitals.fits = true;
	process.vitals.wanted = true;
	assert_between(until(&process, calm, true), NH_FIRST_PAUSE_MS,
		       NH_FIRST_PAUSE_MS + NH_BUSY_TICK_MS);
}

static void a_process_whose_figures_are_wanted_is_watched_at_any_price(void **state)
{
	struct process process = watched_process();

	until(&process, frantic, false);
	process.vitals.wanted = true;
	assert_between(until(&process, frantic, true), 1, NH_FIRST_TICK_MS);
	assert_int_equal(live(&process, frantic, 10000), 10000);
}

static struct process process_on_one_node(void)
{
	struct process process = new_process();

	process.vitals.nodes = nh_nodes_only(0);
	until(&process, calm, true);
	settle(&process);
	return process;
}

static void a_process_on_one_node_is_left_alone_until_something_changes(void **state)
{
	struct process process = process_on_one_node(), grown, moved;

	assert_between(until(&process, calm, false), NH_ALONE_AFTER_MS, 2 * NH_ALONE_AFTER_MS);
	assert_int_equal(process.account.duty, NH_DUTY_DOZE);
	grown = process;
	grown.vitals.resident += RESIDENT / 4;
	assert_between(until(&grown, calm, true), 1, NH_BUSY_TICK_MS);
	moved = process;
	moved.vitals.nodes = nh_nodes_only(1);
	assert_between(until(&moved, calm, true), 1, NH_BUSY_TICK_MS);
	assert_between(until(&process, calm, true), NH_LAST_PAUSE_MS,
		       NH_LAST_PAUSE_MS + NH_SETTLED_TICK_MS);
}

static void a_settled_process_on_tickless_cpus_has_no_look_until_it_grows(void **state)
{
	struct process processes[] = { process_on_one_node(), watched_process() };
	struct load loads[] = { calm, busy };

	for (int i = 0; i < 2; i++) {
		struct process *process = &processes[i];

		process->vitals.tickless = true;
		settle(process);
		assert_between(until(process, loads[i], false), 1, 2 * NH_ALONE_AFTER_MS);
		assert_int_equal(live(process, loads[i], 3 * NH_LAST_PAUSE_MS), 0);
		assert_int_equal(process->account.duty, NH_DUTY_DOZE);
		assert_int_equal(process->account.tick_ms, NH_SETTLED_TICK_MS);
		process->vitals.resident += RESIDENT / 4;
		assert_between(until(process, calm, true), 1, NH_SETTLED_TICK_MS);
	}
}

static void it_is_watched_again_when_others_have_asked_for_its_pages(void **state)
{
	struct process process = process_on_one_node();

	until(&process, calm, false);
	process.vitals.asked += RESIDENT / 4;
	assert_between(until(&process, calm, true), 1, NH_SETTLED_TICK_MS);
}

static void one_pass_that_misses_its_misplaced_pages_does_not_leave_it_alone(void **state)
{
	struct process process = process_on_one_node();

	process.policy.pass.misplaced = RESIDENT;
	nh_pace_end_pass(&process.policy);
	process.policy.pass.misplaced = 0;
	assert_between(until(&process, calm, false), NH_REFUSED_MS, NH_REFUSED_MS + PASS_MS);
}

static void a_tickless_process_has_looks_while_refused_moves_may_succeed(void **state)
{
	struct process process = watched_process();

	process.vitals.tickless = true;
	process.policy.pace.hoping_until_ms = NH_HOPE_MS;
	settle(&process);
	until(&process, busy, false);
	assert_between(until(&process, busy, true), 1, NH_FIRST_PAUSE_MS + NH_SETTLED_TICK_MS);
}

static void it_is_not_left_alone_while_there_is_more_to_see(void **state)
{
	struct process misplaced = process_on_one_node(), unseen = misplaced, observed = misplaced;
	struct process undecided = misplaced;

	misplaced.policy.pass.misplaced = RESIDENT;
	assert_int_equal(live(&misplaced, calm, 5000), 5000);
	undecided.policy.pass.pending = RESIDENT;
	assert_int_equal(live(&undecided, calm, 5000), 5000);
	unseen.vitals.watched = RESIDENT / 4;
	assert_int_equal(live(&unseen, calm, 5000), 5000);
	observed.policy.rules.observe_only = true;
	assert_int_equal(live(&observed, calm, 5000), 5000);
}

static unsigned int any_size(GRand *random, int most_bits)
{
	return g_rand_int_range(random, 0, 2 << g_rand_int_range(random, 0, most_bits));
}

/* A cycle of a few loads, none of which gains anything. What it faults in, it frees again. */
static void live_at_random(struct process *process, unsigned int seed, unsigned int total_ms,
			   bool grows)
{
	GRand *random = g_rand_new_with_seed(seed);
	unsigned int count = g_rand_int_range(random, 1, 5), ms[4];
	struct load loads[4] = {};

	for (unsigned int i = 0; i < count; i++) {
		ms[i] = 1 + any_size(random, 13);
		if (!g_rand_int_range(random, 0, 3))
			continue;
		loads[i].faults = any_size(random, 10);
		loads[i].changes = any_size(random, 6);
		if (g_rand_boolean(random) && grows)
			loads[i].growth = min(loads[i].faults, RESIDENT / ms[i]);
	}
	if (g_rand_boolean(random))
		settle(process);
	for (unsigned int i = 0; process->policy.now_ms < total_ms; i = (i + 1) % count) {
		live(process, loads[i], ms[i]);
		process->vitals.resident = RESIDENT;
	}
	g_rand_free(random);
}

/* Beside its share, there is an allowance for each look while the pause grows to its longest. */
static unsigned int count_overcharged(bool grows)
{
	const unsigned int total_ms = 300000, looks = 7 + total_ms / NH_LAST_PAUSE_MS;
	unsigned int over = 0;

	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		struct process process = new_process();
		u64 allowed;

		live_at_random(&process, seed, total_ms, grows);
		allowed = process.events / 8 + process.vitals.cpu_ms / NH_CPU_MS_PER_CREDIT +
			  looks * 2 * ALLOWANCE;
		over += process.paid > allowed;
	}
	return over;
}

static void the_toll_is_a_bounded_share_of_a_process_own_work(void **state)
{
	assert_int_equal(count_overcharged(false), 0);
}

static void so_it_is_if_the_process_keeps_growing_and_shrinking(void **state)
{
	assert_int_equal(count_overcharged(true), 0);
}

static void whatever_went_before_a_calm_process_is_watched_after_one_pause(void **state)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		struct process process = new_process();
		u64 pause_ms;

		live_at_random(&process, seed, 500 * seed, true);
		pause_ms = min(process.policy.now_ms + NH_FIRST_PAUSE_MS, NH_LAST_PAUSE_MS);
		live(&process, calm, PASS_MS);
		assert_between(until(&process, calm, true), 0, pause_ms + NH_IDLE_TICK_MS);
		assert_int_equal(live(&process, calm, 5000), 5000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_calm_process_is_watched_for_good),
		cmocka_unit_test(a_job_that_gains_nothing_has_its_processes_reviewed_later),
		cmocka_unit_test(a_sleeping_process_is_not_watched_until_it_wakes),
		cmocka_unit_test(faulting_in_is_waited_out_but_not_for_ever),
		cmocka_unit_test(a_start_up_whose_pages_are_counted_in_batches_is_waited_out_too),
		cmocka_unit_test(faults_that_add_nothing_end_a_start_up_however_large),
		cmocka_unit_test(so_does_freeing_what_was_faulted_in),
		cmocka_unit_test(a_process_that_outgrows_its_failed_looks_waits_no_longer),
		cmocka_unit_test(a_look_that_faulting_in_ends_is_soon_taken_up_again),
		cmocka_unit_test(a_slow_start_up_is_not_left_to_balancing),
		cmocka_unit_test(slow_growth_after_it_has_settled_is_no_start_up),
		cmocka_unit_test(fruitless_looks_come_ever_more_rarely),
		cmocka_unit_test(moves_prolong_a_look_and_keep_the_pause_short),
		cmocka_unit_test(copies_pay_for_a_look),
		cmocka_unit_test(rewriting_what_was_copied_ends_no_look),
		cmocka_unit_test(balancing_stays_off_a_process_that_had_settled),
		cmocka_unit_test(more_cpus_keep_no_busy_process_on_replicas),
		cmocka_unit_test(more_nodes_do_so_only_for_as_long_as_a_refill_takes),
		cmocka_unit_test(more_nodes_earn_credit_once_for_their_tables_and_none_for_faults),
		cmocka_unit_test(moves_before_it_settled_do_not_pay_for_its_next_phase),
		cmocka_unit_test(a_frantic_process_is_left_to_balancing_while_it_saves_for_a_look),
		cmocka_unit_test(what_does_not_fit_is_left_to_balancing),
		cmocka_unit_test(a_process_whose_figures_are_wanted_is_watched_at_any_price),
		cmocka_unit_test(a_process_on_one_node_is_left_alone_until_something_changes),
		cmocka_unit_test(a_settled_process_on_tickless_cpus_has_no_look_until_it_grows),
		cmocka_unit_test(it_is_watched_again_when_others_have_asked_for_its_pages),
		cmocka_unit_test(one_pass_that_misses_its_misplaced_pages_does_not_leave_it_alone),
		cmocka_unit_test(a_tickless_process_has_looks_while_refused_moves_may_succeed),
		cmocka_unit_test(it_is_not_left_alone_while_there_is_more_to_see),
		cmocka_unit_test(the_toll_is_a_bounded_share_of_a_process_own_work),
		cmocka_unit_test(so_it_is_if_the_process_keeps_growing_and_shrinking),
		cmocka_unit_test(whatever_went_before_a_calm_process_is_watched_after_one_pause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
