// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch.h"
#include "command.h"
#include "fail.h"
#include "print/json.h"
#include "print/text.h"
#include "print/units.h"
#include "sys/admit.h"
#include "sys/child.h"
#include "sys/installation.h"
#include "sys/managed.h"
#include "sys/module.h"
#include "sys/optin.h"
#include "sys/topology.h"

#define SIGN_REMEDY \
	"Sign it with the kernel's scripts/sign-file and enrol the key with 'mokutil --import' (DKMS signs with /var/lib/dkms/mok.pub). Until then, jobs are sampled or run unmanaged."

/* A problem keeps jobs from being managed; a warning does not. */
enum verdict { FINE, WARNING, PROBLEM };

struct diagnosis {
	enum verdict verdict;
	char *detail;
	const char *remedy;
};

#define diagnose(verdict, remedy, ...) \
	((struct diagnosis){ verdict, format_string(__VA_ARGS__), remedy })
#define fine(...)	diagnose(FINE, NULL, __VA_ARGS__)

/* Found out once, before the checks. */
static int sampling_error;

/* What keeps the replicas from a job is no problem while sampling can manage it. */
static enum verdict for_replicas(void)
{
	return sampling_error ? PROBLEM : WARNING;
}

static bool has_series(const char *release)
{
	return !strncmp(release, "6.12.", strlen("6.12.")) ||
	       !strncmp(release, "7.3.", strlen("7.3."));
}

static struct diagnosis check_kernel(void)
{
	struct label release = kernel_release();

	if (kernel_is_patched() == YES || has_series(release.text))
		return fine("Linux %s", release.text);
	return diagnose(WARNING, "For replicas, patch and boot Linux 6.12.y or 7.3.y.",
			"Linux %s has no series of patches", release.text);
}

static struct diagnosis check_patches(void)
{
	char obstacle[256];

	if (!module_suits_page_size())
		return diagnose(for_replicas(), "Pages can be placed by sampling instead.",
				"they need pages of 4 or 64 KiB, and this kernel's have %s",
				format_size(base_page()).text);
	switch (kernel_is_patched()) {
	case YES:
		if (!module_loaded() || module_has("replicas"))
			return fine("present");
		return diagnose(for_replicas(), "Pages can be placed by sampling instead.",
				"present, but there are no replicas here: %s",
				file_read(module_path("obstacle"), obstacle, sizeof(obstacle)) ?
				"dmesg says why" : obstacle);
	case NO:
		return diagnose(for_replicas(),
				"Boot a patched kernel; 'make kernel-deb' builds one.",
				"absent; %s", sampling_error ? "only lookup works without them" :
				"replicas, copies and next-touch need them");
	default:
		return diagnose(WARNING, "Load the module, then ask again.", "cannot tell");
	}
}

static struct diagnosis check_module(void)
{
	char features[256];
	struct path file;

	if (!file_read(module_path("features"), features, sizeof(features))) {
		if (module_setting_is("run", RUN_WORKING))
			return fine("loaded, with %s", features);
		return diagnose(PROBLEM, "Run 'numahome set run 1' as root.", "loaded, but %s",
				module_setting_is("run", RUN_PAUSED) ? "paused" : "switched off");
	}
	if (module_is_hidden())
		return diagnose(for_replicas(),
				"Mount the host's /sys in the container.",
				"loaded, but " MODULE_DIRECTORY " is hidden");
	if (find_module_file(&file))
		return diagnose(for_replicas(),
				"Run 'modprobe numahome' as root; see dmesg if it fails.",
				"installed, but not loaded");
	return diagnose(for_replicas(),
			"Install numahome-dkms, or run 'make install'.",
			"not loaded, and not installed for this kernel");
}

static struct diagnosis check_signing(void)
{
	const char *enforcer = signature_enforcer();
	enum answer is_signed = UNKNOWN;
	struct path file;

	if (!enforcer)
		return fine("no lockdown; unsigned modules load");
	if (module_loaded())
		return fine("%s demands a signature, and the module was accepted", enforcer);
	if (find_module_file(&file))
		is_signed = module_file_is_signed(file);
	if (is_signed == NO)
		return diagnose(for_replicas(), SIGN_REMEDY, "%s rejects %s, which is unsigned",
				enforcer, file.text);
	if (is_signed == YES)
		return diagnose(WARNING,
				"If modprobe says that the key was rejected, enrol it with 'mokutil --import' and reboot.",
				"%s demands a signature; the module has one", enforcer);
	return diagnose(WARNING, SIGN_REMEDY, "%s rejects unsigned modules", enforcer);
}

static struct diagnosis check_topology(void)
{
	__u64 nodes = topology_nodes("online"), cpus = topology_nodes("has_cpu");
	__u64 memory = topology_nodes("has_memory");

	if (count_nodes(nodes) == 1)
		return diagnose(PROBLEM,
				"If the machine has several sockets, turn node interleaving off in its firmware, and boot without numa=off.",
				"only one NUMA node, so numahome has nothing to do");
	if (topology_omitted("has_cpu"))
		return diagnose(PROBLEM,
				"Have the firmware make fewer nodes of each socket. If CPUs have been added, load the module again.",
				TOO_MANY_CPU_NODES);
	if (topology_omitted("has_memory"))
		return diagnose(WARNING,
				"Keep jobs off the others. If memory has been added, load the module again.",
				"numahome uses nodes %s; pages on the %d others with memory are neither counted nor moved",
				format_nodes(nodes).text, topology_omitted("has_memory"));
	if (count_nodes(cpus) == 1)
		return diagnose(WARNING, "Use numactl to place memory on the other nodes.",
				"only node %s has CPUs, so numahome can only bring hot pages to it",
				format_nodes(cpus).text);
	if (cpus & ~memory)
		return diagnose(WARNING,
				"Their pages go to the nearest memory; fit memory to each node.",
				"nodes %s, of which %s with CPUs but no memory",
				format_nodes(nodes).text, format_nodes(cpus & ~memory).text);
	if (memory & ~cpus)
		return fine("nodes %s, of which %s without CPUs; %s", format_nodes(nodes).text,
			    format_nodes(memory & ~cpus).text,
			    "hot pages leave those, unless they are a device's");
	return fine("nodes %s", format_nodes(nodes).text);
}

static struct diagnosis check_balancing(void)
{
	if (balancing_is_on())
		return fine("automatic balancing is on, and acts where numahome stands aside");
	return fine("automatic balancing is %s, so nothing moves where numahome stands aside",
		    file_exists(system_path("/proc/sys/kernel/numa_balancing")) ? "off" :
		    "not built in");
}

static struct diagnosis check_watching(void)
{
	static const char cost[] = "every managed process is watched, even if that slows it";
	__u64 shortest;

	if (!module_has("replicas"))
		return fine("not checked, as no job can have replicas yet");
	if (module_setting_is("always_watch", 1))
		return diagnose(WARNING, "Run 'numahome set always_watch 0' as root.", "%s", cost);
	if (!file_read_number(module_path("scan_period_min_ms"), &shortest) &&
	    module_setting_is("scan_period_max_ms", shortest))
		return diagnose(WARNING, "Set scan_period_max_ms above scan_period_min_ms.", "%s",
				cost);
	return fine("a process is watched only while that pays");
}

static struct diagnosis check_huge_pages(void)
{
	struct label mode;

	if (file_read_choice(system_path("/sys/kernel/mm/transparent_hugepage/enabled"), &mode) ||
	    !strcmp(mode.text, "never"))
		return diagnose(WARNING,
				"Write madvise or always to /sys/kernel/mm/transparent_hugepage/enabled.",
				"transparent huge pages are off, which makes scanning and moving dearer");
	return fine("transparent huge pages: %s", mode.text);
}

/* In a child, so that nothing else is managed. Returns 0 or a negative errno. */
static int try_opting_in(void)
{
	int status = 0;
	pid_t child;

	if (child_dies_of_optin())
		return OPTIN_BLOCKED;
	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child)
		_exit(-optin_self(NUMAHOME_MANAGE | NUMAHOME_OBSERVE, 0));
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return -errno;
	return -WEXITSTATUS(status);
}

static struct diagnosis check_permissions(void)
{
	int fd, error;

	if (!module_has("replicas") || module_setting_is("run", RUN_STOPPED) ||
	    count_nodes(topology_nodes("online")) == 1)
		return fine("not checked, as no job can have replicas yet");
	error = try_opting_in();
	if (error)
		return diagnose(for_replicas(), optin_explain(error), "you may not opt in");
	fd = device_open();
	if (fd < 0)
		return diagnose(WARNING, device_explain(fd), "you may opt in, but not see figures");
	close(fd);
	if (module_setting_is("unprivileged", 0))
		return diagnose(WARNING, "To let users in, run 'numahome set unprivileged 1'.",
				"you may opt in, but users other than root may not");
	return fine("every user may opt in");
}

static struct diagnosis check_engine(void)
{
	bool has_replicas = module_has("replicas") && engine_has_work() && !try_opting_in();

	if (!engine_has_work())
		return fine("none is needed");
	if (has_replicas)
		return fine("replicas; sampling %s", sampling_error ? "is not available" :
			    "works too");
	if (!sampling_error)
		return fine("sampling, which needs neither the patches nor the module");
	return diagnose(PROBLEM, sampling_explain(sampling_error), "none can manage your jobs");
}

static void print_diagnosis(const char *name, struct diagnosis diagnosis, bool json)
{
	static const char *const words[] = { "ok", "warning", "problem" };

	if (json) {
		json_open_object(NULL);
		json_string("name", name);
		json_string("status", words[diagnosis.verdict]);
		json_string("detail", diagnosis.detail);
		json_string("remedy", diagnosis.remedy);
		json_close();
		return;
	}
	printf("%-8s %-12s ", words[diagnosis.verdict], name);
	text_print(stdout, diagnosis.detail);
	putchar('\n');
	if (diagnosis.remedy)
		text_print_wrapped(stdout, "                      > ", diagnosis.remedy);
}

static int doctor(const struct arguments *arguments)
{
	static const struct {
		const char *name;
		struct diagnosis (*run)(void);
	} checks[] = {
		{ "kernel", check_kernel },
		{ "patches", check_patches },
		{ "module", check_module },
		{ "signing", check_signing },
		{ "topology", check_topology },
		{ "balancing", check_balancing },
		{ "watching", check_watching },
		{ "thp", check_huge_pages },
		{ "permissions", check_permissions },
		{ "engine", check_engine },
	};
	bool json = arguments->option[OPT_JSON], ready = true;

	sampling_error = child_dies_of_optin() ? -ECANCELED : sampling_try();
	if (json) {
		json_begin(stdout);
		json_open_array("checks");
	}
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct diagnosis diagnosis = checks[i].run();

		print_diagnosis(checks[i].name, diagnosis, json);
		ready &= diagnosis.verdict != PROBLEM;
		free(diagnosis.detail);
	}
	if (json) {
		json_close();
		json_boolean("ready", ready);
		json_end();
	}
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
	.name = "doctor",
	.usage = "[--json]",
	.summary = "Check the kernel, module, topology and permissions",
	.details = "Exits 1 if it finds a problem, which is something that keeps your jobs\n"
		   "from being managed.\n",
	.options = TAKES(JSON),
	.run = doctor,
};
