// SPDX-License-Identifier: GPL-2.0
/* CPUs and memory go offline under a managed job, and come back. */
#include <glob.h>
#include <numa.h>

#include "lib/safety.h"

FIXTURE(hotplug) {};

FIXTURE_SETUP(hotplug)
{
	NEED_SCANNER();
}

FIXTURE_TEARDOWN(hotplug) {}

/* Going offline takes a thread's affinity away. */
static void return_to_node_and_work(struct worker *worker)
{
	if (current_node() != worker->node && nodes_with("has_cpu") & NODE_BIT(worker->node))
		numa_run_on_node(worker->node);
	write_own_part(worker);
}

static void set_cpus_online(const glob_t *cpus, size_t count, const char *value)
{
	for (size_t i = 0; i < count; i++)
		set_for_case(cpus->gl_pathv[i], value);
}

static glob_t cpus_of_last_node(struct __test_metadata *_metadata)
{
	glob_t cpus;

	NEED(!glob(text(NODES "node%d/cpu[0-9]*", nodes[nr_nodes - 1]), 0, NULL, &cpus),
	     "needs the nodes' CPUs in sysfs");
	/* The node's link goes away with the CPU. */
	for (size_t i = 0; i < cpus.gl_pathc; i++) {
		cpus.gl_pathv[i] = realpath(text("%s/online", cpus.gl_pathv[i]), NULL);
		NEED(cpus.gl_pathv[i], "needs CPU hotplug");
	}
	return cpus;
}

TEST_F(hotplug, a_node_loses_its_last_cpu_and_regains_it)
{
	glob_t cpus = cpus_of_last_node(_metadata);
	struct job *job = job_start((struct job) { .work = return_to_node_and_work });

	for (int round = 0; round < 3; round++) {
		job_shift(job);
		set_cpus_online(&cpus, cpus.gl_pathc, "0");
		job_wait_rounds(job, 5);
		wait_passes(job->pid, 3);
		EXPECT_TRUE(job_part_arrives(job, 0, nodes[0]));
		set_cpus_online(&cpus, cpus.gl_pathc, "1");
		job_shift(job);
		ASSERT_TRUE(job_comes_home(job));
	}
	EXPECT_TRUE(ran_on_replicas(job->pid));
	job_finish(job);
	EXPECT_TRUE(EVENTUALLY(all_is_released()));
}

TEST_F(hotplug, a_cpu_that_was_offline_at_load_time_is_served)
{
	glob_t cpus = cpus_of_last_node(_metadata);
	struct job *job;

	NEED(module_file(), "needs the module's file in NUMAHOME_KO");
	set_cpus_online(&cpus, cpus.gl_pathc, "0");
	ASSERT_EQ(0, try_unload_module());
	load_module("");
	set_cpus_online(&cpus, cpus.gl_pathc, "1");
	job = job_start((struct job) { .work = return_to_node_and_work });
	EXPECT_TRUE(job_comes_home(job));
	job_finish(job);
}

/* The blocks of ZONE_MOVABLE, which nothing but a pin may keep online. */
static int set_movable_blocks(const glob_t *blocks, bool online)
{
	int changed = 0;

	for (size_t i = 0; i < blocks->gl_pathc; i++) {
		const char *block = blocks->gl_pathv[i];
		bool is_online = read_number(text("%s/online", block));

		if (online && !is_online) {
			write_text(text("%s/state", block), "online_movable");
			changed++;
		} else if (!online && is_online &&
			   !strcmp(read_text(text("%s/valid_zones", block)), "Movable")) {
			write_text(text("%s/state", block), "offline");
			changed++;
		}
	}
	return changed;
}

static void bring_memory_back(const char *pattern, const char *unused __attribute__((unused)))
{
	glob_t blocks;

	if (!glob(pattern, 0, NULL, &blocks))
		set_movable_blocks(&blocks, true);
}

TEST_F(hotplug, memory_with_pages_and_copies_goes_offline)
{
	const char *pattern = NODES "node*/memory[0-9]*";
	struct job *mover, *reader;
	long migrated;
	glob_t blocks;

	NEED(strstr(read_text("/proc/cmdline"), "movablecore=") && !glob(pattern, 0, NULL, &blocks),
	     "needs memory hotplug, and movablecore= on the command line");
	mover = job_start((struct job) {});
	reader = job_start((struct job) { .copies = true });
	ASSERT_TRUE(job_comes_home(mover));
	ASSERT_TRUE(job_is_copied(reader));

	migrated = vm_event("pgmigrate_success");
	undo_later(bring_memory_back, pattern, "");
	ASSERT_GT(set_movable_blocks(&blocks, false), 0);
	EXPECT_GT(vm_event("pgmigrate_success") - migrated, (long)(mover->parts.bytes / PAGE / 2));
	EXPECT_GT(counter_of(reader->pid, NUMAHOME_COPY_DROPPED_OTHER_BYTES) +
		  counter_of(reader->pid, NUMAHOME_COPY_DROPPED_PRESSURE_BYTES), 0);
	job_shift(mover);
	EXPECT_TRUE(job_comes_home(mover));

	set_movable_blocks(&blocks, true);
	EXPECT_TRUE(job_is_copied(reader));
	job_finish(mover);
	job_finish(reader);
}

TEST_HARNESS_MAIN
