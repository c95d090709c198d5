// SPDX-License-Identifier: GPL-2.0
/* Each allocation made on the module's behalf fails in turn, and the job goes on. */
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/safety.h"

/* Where the kernel puts modules. An allocation can fail if such an address is on its stack. */
#ifdef __x86_64__
#define MODULES_START	"0xffffffffa0000000"
#define MODULES_END	"0xffffffffff000000"
#else
#define MODULES_START	"0xffff800000000000"
#define MODULES_END	"0xffff800080000000"
#endif
#define FAIL_NTH	"/proc/thread-self/fail-nth"

#define TABLES		3
#define SMALL_JOB_PAGES	12
/* Exit status of a child that made fewer allocations than the number that was to fail. */
#define NONE_FAILED	77

static const char * const injectors[] = { "failslab", "fail_page_alloc" };

static void set_injectors(const char *name, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(injectors); i++)
		set_for_case(text(DEBUGFS "%s/%s", injectors[i], name), value);
}

FIXTURE(allocation) {};

FIXTURE_SETUP(allocation)
{
	NEED_NUMA("replicas");
	NEED(exists(DEBUGFS "fail_page_alloc/require-start") && exists(DEBUGFS "failslab"),
	     "needs fault injection with the stack trace filter");
	scan_aggressively();
	set_injectors("verbose", "0");
	set_injectors("ignore-gfp-wait", "N");
	set_injectors("require-start", MODULES_START);
	set_injectors("require-end", MODULES_END);
	set_for_case(DEBUGFS "fail_page_alloc/ignore-gfp-highmem", "N");
	set_for_case(DEBUGFS "fail_page_alloc/min-order", "0");
}

FIXTURE_TEARDOWN(allocation) {}

static void done_or_no_memory(int error, const char *what)
{
	if (error && error != ENOMEM)
		die("%s failed with %s, not ENOMEM", what, strerror(error));
}

/* Calls action(data) in a new process for each n, with its nth allocation failing. */
static int fail_each(void (*action)(char *data), bool managed)
{
	for (int nth = 1;; nth++) {
		pid_t child = fork_child();
		int status;

		if (!child) {
			char *data = map_anon(TABLES * HUGE_PAGE, SMALL_PAGES);

			pin_to_node(nodes[0]);
			for (int table = 0; table < TABLES; table++)
				fill(data + table * HUGE_PAGE, PAGE, table);
			run_anywhere();
			if (managed)
				opt_in(0);
			write_text(FAIL_NTH, text("%d", nth));
			action(data);
			_exit(read_number(FAIL_NTH) ? NONE_FAILED : 0);
		}
		status = wait_child(child);
		if (status == NONE_FAILED) {
			note("%d allocations failed in turn", nth - 1);
			if (!EVENTUALLY(all_is_released()))
				die("tables or processes are left over");
			return nth - 1;
		}
		if (status)
			die("status %d when allocation %d failed", status, nth);
	}
}

static void use_on_two_nodes(char *data)
{
	for (int index = 0; index < 2; index++) {
		pin_to_node(nodes[index]);
		for (int table = 0; table < TABLES; table++) {
			write_pages(data + table * HUGE_PAGE, PAGE);
			if (!holds(data + table * HUGE_PAGE, PAGE, table))
				die("wrong data");
		}
	}
}

static void opt_in_and_work(char *data)
{
	int error = try_opt_in(NUMAHOME_MANAGE, 0);

	done_or_no_memory(error, "the opt-in");
	if (!own_flags() != !!error)
		die("the opt-in returned %d, and the flags are %d", error, own_flags());
	use_on_two_nodes(data);
}

TEST_F(allocation, fails_in_the_opt_in_and_in_misses)
{
	long counted = global_stat("alloc_failures");

	EXPECT_GT(fail_each(opt_in_and_work, false), nr_nodes);
	EXPECT_GT(global_stat("alloc_failures"), counted);
}

static void fork_and_work(char *data)
{
	pid_t child = fork();

	done_or_no_memory(ERRNO_OF(child), "fork");
	if (!child) {
		use_on_two_nodes(data);
		_exit(0);
	}
	if (child > 0 && wait_child(child))
		die("the forked child failed");
}

TEST_F(allocation, fails_in_fork)
{
	long refused = global_stat("processes_refused");

	EXPECT_GT(fail_each(fork_and_work, true), 0);
	EXPECT_GT(global_stat("processes_refused"), refused);
}

static void exec_self(char *data)
{
	(void)data;
	execl("/proc/self/exe", "allocation", "--after-exec", NULL);
	die("exec: %m");
}

TEST_F(allocation, fails_in_exec)
{
	long refused = global_stat("processes_refused");

	EXPECT_GT(fail_each(exec_self, true), 0);
	EXPECT_GT(global_stat("processes_refused"), refused);
}

static void use_each_ioctl(char *data)
{
	static __u64 matrix[NUMAHOME_MAX_NODES][NUMAHOME_MAX_NODES];
	struct numahome_region region;
	struct numahome_fault fault;
	__s32 pid;
	const struct {
		unsigned long request;
		void *argument;
	} calls[] = {
		{ NUMAHOME_IOC_STATUS, &(struct numahome_status) { .matrix = (__u64)matrix } },
		{ NUMAHOME_IOC_LIST, &(struct numahome_list) { (__u64)&pid, .capacity = 1 } },
		{ NUMAHOME_IOC_WATCH_JOB, &(struct numahome_target) {} },
		{ NUMAHOME_IOC_JOB, &(struct numahome_job) {} },
		{ NUMAHOME_IOC_REGIONS,
		  &(struct numahome_regions) { .count = 1, .regions = (__u64)&region } },
		{ NUMAHOME_IOC_SAMPLE, &(struct numahome_sample) { 0, 1, 1, 0, (__u64)&fault } },
		{ NUMAHOME_IOC_NEXT_TOUCH,
		  &(struct numahome_next_touch) { .start = (__u64)data, .length = PAGE } },
		{ NUMAHOME_IOC_DETACH, &(struct numahome_target) {} },
		{ NUMAHOME_IOC_ATTACH, &(struct numahome_target) { .flags = NUMAHOME_MANAGE } },
	};
	int fd = open(NUMAHOME_DEVICE, O_RDONLY), error = ERRNO_OF(fd);

	for (size_t i = 0; !error && i < ARRAY_SIZE(calls); i++)
		error = ERRNO_OF(ioctl(fd, calls[i].request, calls[i].argument));
	done_or_no_memory(error, "an ioctl");
}

TEST_F(allocation, fails_in_ioctls)
{
	EXPECT_GT(fail_each(use_each_ioctl, true), 0);
}

static void give_each_advice(char *data)
{
	const int advice[] = {
		MADV_NODE_COPY, MADV_NEXT_TOUCH, MADV_NO_NEXT_TOUCH, MADV_NO_NODE_COPY,
		MADV_NEXT_TOUCH,
	};

	for (size_t i = 0; i < ARRAY_SIZE(advice); i++) {
		int error = ERRNO_OF(madvise(data + i % TABLES * HUGE_PAGE, PAGE, advice[i]));

		/* madvise(2) keeps ENOMEM for holes. */
		done_or_no_memory(error == EAGAIN ? 0 : error, "madvise");
	}
	use_on_two_nodes(data);
}

TEST_F(allocation, fails_in_madvise)
{
	EXPECT_GT(fail_each(give_each_advice, true), 0);
}

/* The first half of the pages is written by one remote node; the second is read by all. */
static void work_on_few_pages(struct worker *worker)
{
	const size_t half = SMALL_JOB_PAGES / 2 * PAGE;

	if (worker->index == 1)
		write_pages(worker->arg, half);
	read_pages(worker->arg + half, half);
	nap_ms(1);
}

static bool is_moved_and_copied(char *data)
{
	return node_of(data) == nodes[1] && copy_bytes_of(0);
}

/* Returns how many of the kthreads met the failure while placing a small job. */
static int fail_in_kthreads(int nth)
{
	char *data = map_filled(SMALL_JOB_PAGES * PAGE, SMALL_PAGES, nodes[0]);
	pid_t kthreads[NUMAHOME_MAX_NODES];
	struct team *team;
	int failed = 0;

	run_anywhere();
	opt_in(NUMAHOME_COPY);
	find_kthreads(kthreads);
	for (int node = 0; node < NUMAHOME_MAX_NODES; node++)
		if (kthreads[node])
			write_text(text("/proc/%d/fail-nth", kthreads[node]), text("%d", nth));
	team = team_start(work_on_few_pages, data);
	/* A page whose move failed may wait long for another try, so this is no assertion. */
	WAIT_FOR(is_moved_and_copied(data), 2);
	team_stop(team);
	for (int node = 0; node < NUMAHOME_MAX_NODES; node++) {
		const char *file = text("/proc/%d/fail-nth", kthreads[node]);

		if (kthreads[node]) {
			failed += !read_number(file);
			write_text(file, "0");
		}
	}
	if (!holds(data, SMALL_JOB_PAGES * PAGE, 0))
		die("wrong data when allocation %d failed", nth);
	opt_out();
	MUST(munmap(data, SMALL_JOB_PAGES * PAGE));
	return failed;
}

TEST_F(allocation, fails_in_the_kthreads)
{
	long moved = global_stat("moved_bytes"), copied = global_stat("copied_bytes");
	int nth = 1;

	/* Later allocations come from the same places again, for the job's other pages. */
	while (nth <= 64 && fail_in_kthreads(nth))
		nth++;
	note("%d allocations failed in turn", nth - 1);
	EXPECT_GT(nth, 1);
	EXPECT_GT(global_stat("moved_bytes"), moved);
	EXPECT_GT(global_stat("copied_bytes"), copied);
	EXPECT_TRUE(EVENTUALLY(all_is_released()));
}

static void fail_at_random(const char *percent)
{
	set_injectors("times", "0xffffffff");
	set_injectors("probability", percent);
}

TEST_F(allocation, fails_at_random_while_pages_move_and_are_copied)
{
	struct job *mover = job_start((struct job) { .pages = HUGE_PAGES });
	struct job *reader = job_start((struct job) { .copies = true });
	long counted = global_stat("alloc_failures");
	double end = now() + 5;

	fail_at_random("20");
	while (now() < end) {
		job_shift(mover);
		try_detach(reader->pid);
		try_attach(reader->pid, NUMAHOME_MANAGE | NUMAHOME_COPY);
		job_wait_rounds(reader, 50);
		nap_ms(300);
	}
	set_injectors("probability", "0");
	EXPECT_GT(global_stat("alloc_failures"), counted);
	EXPECT_TRUE(job_comes_home(mover));
	job_finish(mover);
	job_finish(reader);
	EXPECT_TRUE(EVENTUALLY(all_is_released()));
}

TEST_F(allocation, always_fails_and_the_job_runs_on_the_primary_table)
{
	struct job *job = job_start((struct job) { .bytes = 32 * MIB, .at_home = true });
	long fallbacks = global_stat("fallbacks"), counted = global_stat("alloc_failures");

	fail_at_random("100");
	job_shift(job);
	job_wait_rounds(job, 20);
	EXPECT_GT(global_stat("fallbacks"), fallbacks);
	EXPECT_GT(global_stat("alloc_failures"), counted);
	set_injectors("probability", "0");
	EXPECT_TRUE(job_comes_home(job));
	job_finish(job);
}

TEST_F(allocation, fails_while_loading)
{
	int nth = 0, fd;
	bool failed;

	NEED(module_file(), "needs the module's file in NUMAHOME_KO");
	fd = MUST(open(module_file(), O_RDONLY));
	ASSERT_EQ(0, try_unload_module());
	do {
		if (exists(SYSFS))
			MUST(syscall(SYS_delete_module, "numahome", O_NONBLOCK));
		write_text(FAIL_NTH, text("%d", ++nth));
		if (syscall(SYS_finit_module, fd, "", 0))
			ASSERT_FALSE(exists(SYSFS) || exists(NUMAHOME_DEVICE));
		failed = !read_number(FAIL_NTH);
		write_text(FAIL_NTH, "0");
	} while (failed);
	note("%d allocations failed in turn", nth - 1);
	EXPECT_GT(nth, 1);
	opt_in(0);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--after-exec"))
		return read_number(FAIL_NTH) ? NONE_FAILED : 0;
	return test_harness_run(argc, argv);
}
