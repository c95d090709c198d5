// SPDX-License-Identifier: GPL-2.0
/* Opting in and out, and how the opt-in passes over fork and exec. */
#include <sys/prctl.h>

#include "lib/harness.h"

#define ALL_FLAGS (NUMAHOME_MANAGE | NUMAHOME_OBSERVE | NUMAHOME_COPY)

FIXTURE(opt) {};

FIXTURE_SETUP(opt)
{
	NEED_NUMA("replicas");
}

FIXTURE_TEARDOWN(opt) {}

TEST_F(opt, in_and_out)
{
	long attached = global_stat("processes_attached");

	EXPECT_EQ(0, own_flags());
	EXPECT_FALSE(is_managed(0));
	opt_in(0);
	EXPECT_EQ(NUMAHOME_MANAGE, own_flags());
	EXPECT_EQ(NUMAHOME_MANAGE, status_of(0).flags);
	EXPECT_GT(global_stat("processes_attached"), attached);
	opt_out();
	EXPECT_EQ(0, own_flags());
	EXPECT_FALSE(is_managed(0));
	EXPECT_EQ(0, try_opt_in(0, 0));
}

TEST_F(opt, in_again_replaces_the_options)
{
	__u64 first_job;

	opt_in(NUMAHOME_OBSERVE);
	first_job = status_of(0).job_id;
	ASSERT_EQ(0, try_opt_in(NUMAHOME_MANAGE | NUMAHOME_COPY, NODE_BIT(nodes[1])));
	EXPECT_EQ(NUMAHOME_MANAGE | NUMAHOME_COPY, own_flags());
	EXPECT_NE(first_job, status_of(0).job_id);
	EXPECT_TRUE(EVENTUALLY(status_of(0).memory_nodes == NODE_BIT(nodes[1])));
}

TEST_F(opt, bad_arguments_change_nothing)
{
	opt_in(NUMAHOME_OBSERVE);
	EXPECT_EQ(EINVAL, try_opt_in(NUMAHOME_OBSERVE, 0));
	EXPECT_EQ(EINVAL, try_opt_in(NUMAHOME_COPY, 0));
	EXPECT_EQ(EINVAL, try_opt_in(ALL_FLAGS, 0));
	EXPECT_EQ(EINVAL, try_opt_in(NUMAHOME_MANAGE | 0x8, 0));
	EXPECT_EQ(EINVAL, try_opt_in(NUMAHOME_MANAGE | 1UL << 32, 0));
	EXPECT_EQ(EINVAL, ERRNO_OF(prctl(PR_SET_NUMAHOME, NUMAHOME_MANAGE, 0UL, 1UL, 0UL)));
	EXPECT_EQ(EINVAL, ERRNO_OF(prctl(PR_GET_NUMAHOME, 1UL, 0UL, 0UL, 0UL)));
	if (!exists("/sys/devices/system/node/node63"))
		EXPECT_EQ(ERANGE, try_opt_in(NUMAHOME_MANAGE, NODE_BIT(nodes[0]) | NODE_BIT(63)));
	EXPECT_EQ(NUMAHOME_MANAGE | NUMAHOME_OBSERVE, own_flags());
}

TEST_F(opt, in_needs_privilege_unless_allowed)
{
	for (int allowed = 0; allowed <= 1; allowed++) {
		pid_t child;

		set_tunable("unprivileged", allowed);
		child = fork_child();
		if (!child) {
			become_nobody();
			_exit(try_opt_in(NUMAHOME_MANAGE, 0));
		}
		EXPECT_EQ(allowed ? 0 : EPERM, wait_child(child));
	}
}

TEST_F(opt, out_needs_no_privilege)
{
	set_tunable("unprivileged", 0);
	opt_in(0);
	become_nobody();
	EXPECT_EQ(NUMAHOME_MANAGE, own_flags());
	opt_out();
	EXPECT_EQ(0, own_flags());
}

TEST_F(opt, in_passes_over_fork)
{
	pid_t before = fork_sleeper(), after;

	opt_in(NUMAHOME_COPY);
	after = fork_sleeper();
	EXPECT_FALSE(is_managed(before));
	EXPECT_EQ(NUMAHOME_MANAGE | NUMAHOME_COPY, status_of(after).flags);
	EXPECT_EQ(status_of(0).job_id, status_of(after).job_id);
	opt_out();
	EXPECT_TRUE(is_managed(after));
}

static bool runs_sleep(pid_t pid)
{
	return !strcmp(read_text(text("/proc/%d/comm", pid)), "sleep");
}

TEST_F(opt, in_passes_over_exec)
{
	pid_t child;

	ASSERT_EQ(0, try_opt_in(NUMAHOME_MANAGE | NUMAHOME_OBSERVE, NODE_BIT(nodes[1])));
	child = fork_child();
	if (!child)
		MUST(execlp("sleep", "sleep", "1000", NULL));
	ASSERT_TRUE(EVENTUALLY(runs_sleep(child) && is_managed(child)));
	EXPECT_EQ(NUMAHOME_MANAGE | NUMAHOME_OBSERVE, status_of(child).flags);
	EXPECT_EQ(status_of(0).job_id, status_of(child).job_id);
	EXPECT_TRUE(EVENTUALLY(status_of(child).memory_nodes == NODE_BIT(nodes[1])));
	EXPECT_TRUE(EVENTUALLY(counter_of(child, NUMAHOME_FILLS) > 0));
}

TEST(one_node_is_refused)
{
	NEED_FEATURE("replicas");
	NEED_ROOT();
	NEED(!strcmp(read_text("/sys/devices/system/node/online"), "0"),
	     "needs a machine with one node");
	EXPECT_EQ(ENODEV, try_opt_in(NUMAHOME_MANAGE, 0));
	EXPECT_EQ(0, own_flags());
}

TEST_HARNESS_MAIN
