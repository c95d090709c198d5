// SPDX-License-Identifier: GPL-2.0
/* Who may opt in, whom they may act on, and what they may learn. */
#include <glob.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "lib/safety.h"

#define OTHER_USER	(NOBODY - 1)
#define KERNEL_HALF	0xff00000000000000

FIXTURE(permissions) {};

FIXTURE_SETUP(permissions)
{
	NEED_SCANNER();
}

FIXTURE_TEARDOWN(permissions) {}

TEST_F(permissions, users_cannot_opt_in_by_default)
{
	set_tunable("unprivileged", 0);
	become_nobody();
	EXPECT_EQ(EPERM, try_opt_in(NUMAHOME_MANAGE, 0));
	EXPECT_EQ(EPERM, try_opt_in(NUMAHOME_MANAGE | NUMAHOME_OBSERVE, 0));
	EXPECT_EQ(EPERM, try_attach(0, NUMAHOME_MANAGE));
	EXPECT_EQ(EPERM, try_attach(fork_sleeper(), NUMAHOME_MANAGE));
	/* Root in a container of one's own is no administrator. */
	if (!unshare(CLONE_NEWUSER))
		EXPECT_EQ(EPERM, try_opt_in(NUMAHOME_MANAGE, 0));
	EXPECT_EQ(0, own_flags());
}

TEST_F(permissions, users_can_opt_in_when_allowed_and_always_out)
{
	struct job *job;

	set_tunable("unprivileged", 1);
	job = job_start((struct job) { .uid = NOBODY });
	set_tunable("unprivileged", 0);
	EXPECT_TRUE(job_comes_home(job));
	job_finish(job);
	opt_in(0);
	become_nobody();
	EXPECT_EQ(0, try_opt_in(0, 0));
	EXPECT_EQ(0, own_flags());
}

static bool is_listed(pid_t pid)
{
	__s32 pids[64];
	struct numahome_list list = { .pids = (__u64)pids, .capacity = ARRAY_SIZE(pids) };

	if (try_ioctl(NUMAHOME_IOC_LIST, &list) || list.count > list.capacity)
		die("cannot list the managed processes");
	for (__u32 i = 0; i < list.count; i++)
		if (pids[i] == pid)
			return true;
	return false;
}

static void expect_every_ioctl_to_fail(struct __test_metadata *_metadata, pid_t pid, int error)
{
	struct numahome_region region;
	struct numahome_fault fault;
	struct numahome_regions regions = { .pid = pid, .count = 1, .regions = (__u64)&region };
	struct numahome_sample sample = { pid, 1, 1, 0, (__u64)&fault };
	struct numahome_next_touch next_touch = { .pid = pid };
	struct numahome_status status = { .pid = pid };
	struct numahome_target target = { .pid = pid };

	EXPECT_EQ(error, try_attach(pid, NUMAHOME_MANAGE));
	EXPECT_EQ(error, try_detach(pid));
	EXPECT_EQ(error, try_ioctl(NUMAHOME_IOC_STATUS, &status));
	EXPECT_EQ(error, try_ioctl(NUMAHOME_IOC_WATCH_JOB, &target));
	EXPECT_EQ(error, try_ioctl(NUMAHOME_IOC_REGIONS, &regions));
	EXPECT_EQ(error, try_ioctl(NUMAHOME_IOC_NEXT_TOUCH, &next_touch));
	EXPECT_EQ(error, try_ioctl(NUMAHOME_IOC_SAMPLE, &sample));
	EXPECT_FALSE(is_listed(pid));
}

static void forbid_ptrace(struct job *job)
{
	(void)job;
	MUST(prctl(PR_SET_DUMPABLE, 0));
}

TEST_F(permissions, a_user_cannot_manage_read_or_slow_another_job)
{
	struct job *others[4];

	set_tunable("unprivileged", 1);
	others[0] = job_start((struct job) { .uid = OTHER_USER });
	others[1] = job_start((struct job) { .uid = OTHER_USER, .unmanaged = true });
	others[2] = job_start((struct job) {});
	others[3] = job_start((struct job) { .uid = NOBODY, .prepare = forbid_ptrace });
	EXPECT_TRUE(is_listed(others[0]->pid));
	become_nobody();
	opt_in(0);
	EXPECT_TRUE(is_listed(getpid()));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		expect_every_ioctl_to_fail(_metadata, others[i]->pid, EACCES);
		job_finish(others[i]);
	}
}

TEST_F(permissions, a_user_can_change_no_setting_and_read_no_frame_number)
{
	glob_t files;

	set_tunable("unprivileged", 1);
	ASSERT_EQ(0, glob("/sys/{kernel/numahome,module/numahome/parameters}/{*,stats/*}",
			  GLOB_BRACE, NULL, &files));
	become_nobody();
	for (size_t i = 0; i < files.gl_pathc; i++)
		if (open(files.gl_pathv[i], O_WRONLY) >= 0)
			die("anyone may write to %s", files.gl_pathv[i]);
	EXPECT_EQ(EACCES, ERRNO_OF(open(SYSFS "pfn_to_node", O_RDONLY)));
	EXPECT_LT(open(DEBUGFS "numahome/check", O_RDONLY), 0);
	EXPECT_LT(open(DEBUGFS "numahome/lose_invalidation", O_WRONLY), 0);
	EXPECT_LT(open(DEBUGFS "numahome/copy_everything", O_WRONLY), 0);
}

static bool has_kernel_address(const void *start, size_t bytes)
{
	const __u64 *words = start;

	for (size_t i = 0; i < bytes / sizeof(*words); i++)
		if (words[i] >= KERNEL_HALF)
			return true;
	return false;
}

static bool is_zero(const __u64 *words, size_t count)
{
	while (count && !words[count - 1])
		count--;
	return !count;
}

TEST_F(permissions, figures_hold_no_kernel_address_or_stale_bytes)
{
	static __u64 matrix[NUMAHOME_MAX_NODES][NUMAHOME_MAX_NODES];
	const size_t spare = NUMAHOME_MAX_COUNTERS - NUMAHOME_NR_COUNTERS;
	struct numahome_region records[32];
	struct numahome_regions regions = { .count = 32, .regions = (__u64)records };
	struct numahome_status status = { .matrix = (__u64)matrix };
	struct numahome_job totals;
	struct job *job;

	set_tunable("unprivileged", 1);
	become_nobody();
	job = job_start((struct job) {});
	ASSERT_TRUE(job_comes_home(job));
	status.pid = job->pid;
	regions.pid = job->pid;
	ASSERT_EQ(0, try_ioctl(NUMAHOME_IOC_STATUS, &status));
	ASSERT_EQ(0, try_ioctl(NUMAHOME_IOC_REGIONS, &regions));
	totals = job_totals(watch_job(job->pid));

	EXPECT_FALSE(has_kernel_address(&status, sizeof(status)));
	EXPECT_FALSE(has_kernel_address(matrix, sizeof(matrix)));
	EXPECT_FALSE(has_kernel_address(&totals, sizeof(totals)));
	EXPECT_TRUE(!status.reserved0 && is_zero(status.reserved, ARRAY_SIZE(status.reserved)));
	EXPECT_TRUE(is_zero(totals.reserved, ARRAY_SIZE(totals.reserved)));
	EXPECT_TRUE(is_zero(status.counters + NUMAHOME_NR_COUNTERS, spare));
	EXPECT_TRUE(is_zero(totals.counters + NUMAHOME_NR_COUNTERS, spare));
	EXPECT_GT(regions.count, 0);
	for (__u32 i = 0; i < regions.count; i++) {
		EXPECT_FALSE(has_kernel_address(&records[i], sizeof(records[i])));
		EXPECT_EQ(0, records[i].reserved);
	}
	job_finish(job);
}

/* Returns the flags that a copy of this program finds, when nobody runs it managed. */
static int flags_after_exec(const char *directory, mode_t mode)
{
	const char *copy = text("%s/copy", directory);
	pid_t child;

	output_of(text("install -m %o /proc/%d/exe %s", mode, getpid(), copy));
	child = fork_child();
	if (!child) {
		become_nobody();
		opt_in(0);
		execl(copy, copy, "--own-flags", NULL);
		die("exec: %m");
	}
	return wait_child(child);
}

TEST_F(permissions, a_privileged_exec_drops_management)
{
	long refused = global_stat("processes_refused");
	const char *directory;

	NEED_DISK();
	directory = mount_disk();
	set_tunable("unprivileged", 1);
	EXPECT_EQ(NUMAHOME_MANAGE << 4, flags_after_exec(directory, 0755));
	EXPECT_EQ(refused, global_stat("processes_refused"));
	EXPECT_EQ(0, flags_after_exec(directory, S_ISUID | 0755));
	EXPECT_EQ(0, flags_after_exec(directory, S_ISGID | 0755));
	EXPECT_EQ(refused + 2, global_stat("processes_refused"));
}

static void act_in_namespace(struct __test_metadata *_metadata, pid_t outsider)
{
	pid_t child = fork_sleeper();

	EXPECT_EQ(2, child);
	expect_every_ioctl_to_fail(_metadata, outsider, ESRCH);
	EXPECT_EQ(ESRCH, try_write(SYSFS "detach", text("%d", outsider)));
	EXPECT_FALSE(is_listed(0));
	EXPECT_EQ(0, try_write(SYSFS "attach", "2"));
	EXPECT_TRUE(is_listed(2));
	EXPECT_EQ(2, status_of(2).pid);
	EXPECT_EQ(0, try_detach(2));
	EXPECT_FALSE(is_listed(2));
}

TEST_F(permissions, pids_are_those_of_the_callers_namespace)
{
	pid_t outsider = fork_sleeper(), init;

	ASSERT_EQ(0, try_attach(outsider, NUMAHOME_MANAGE));
	NEED(!unshare(CLONE_NEWPID), "needs PID namespaces");
	init = MUST(fork());
	if (!init) {
		act_in_namespace(_metadata, outsider);
		_exit(!__test_passed(_metadata));
	}
	EXPECT_EQ(0, wait_child(init));
	EXPECT_TRUE(is_managed(outsider));
}

int main(int argc, char **argv)
{
	/* Shifted, to keep clear of the status of a failure. */
	if (argc == 2 && !strcmp(argv[1], "--own-flags"))
		return own_flags() << 4;
	return test_harness_run(argc, argv);
}
