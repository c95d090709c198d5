// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/shm.h>
#include <unistd.h>

#include "arch.h"
#include "fail.h"
#include "sys/energy.h"
#include "sys/file.h"
#include "sys/program.h"
#include "sys/topology.h"
#include "tune/environment.h"
#include "tune/launch.h"
#include "tune/obstacles.h"

#define LIBRARY		"libnumahome-tune.so"

static const char *goal_named(const char *text)
{
	static const char *const goals[] = { "time", "edp" };
	struct label word;

	for (size_t i = 0; parse_trim(text, &word) && i < ARRAY_SIZE(goals); i++)
		if (!strcasecmp(word.text, goals[i]))
			return goals[i];
	return NULL;
}

static const char *goal_argument(const struct arguments *arguments)
{
	const char *text = arguments->option[OPT_TUNE_THREADS];
	const char *goal = goal_named(*text ? text : "time");
	char **words = arguments->operands;

	if (!goal)
		usage_error("--tune-threads takes time or edp, not '%s'", text);
	if (arguments->option[OPT_OBSERVE])
		usage_error("--observe cannot go with --tune-threads; drop one");
	/* "--tune-threads time ./app" would run time(1), which does no harm unless "--" follows. */
	if (!strcmp(words[-1], "--tune-threads") && goal_named(words[0]) && arguments->count > 1 &&
	    (!program_exists(words[0]) || !strncmp(words[1], "--", 2)))
		usage_error("write --tune-threads=%s, or put -- before the command", words[0]);
	return goal;
}

/* Frees @value. */
static void set_variable(const char *name, char *value)
{
	if (setenv(name, value, 1))
		fail("cannot set %s: %m", name);
	free(value);
}

/* An empty element would name the current directory. */
static void extend_list(const char *name, const char *element, bool at_front)
{
	const char *list = getenv(name) ?: "";
	const char *found = strstr(list, element);

	if (found && (found == list || found[-1] == ':') && strchr(":", found[strlen(element)]))
		return;
	set_variable(name, format_string("%s%s%s", at_front ? element : list, *list ? ":" : "",
					 at_front ? list : element));
}

static void name_rapl_counters(void)
{
	char *list = format_string("%s", "");
	struct energy energy;

	if (!ARCH_WITH_RAPL)
		fail("--tune-threads=edp needs RAPL counters, which " ARCH_NAME " lacks; %s",
		     "tune for time");
	energy_start(&energy);
	if (!energy.count && file_exists(system_path(POWERCAP "/intel-rapl:0")))
		fail("--tune-threads=edp may not read the RAPL counters in " POWERCAP "; %s",
		     "ask the administrator for access, or tune for time");
	if (!energy.count)
		fail("--tune-threads=edp needs RAPL counters, and " POWERCAP " has none; %s",
		     "load intel_rapl_msr, or tune for time");
	for (size_t i = 0; i < energy.count; i++) {
		char *longer = format_string("%s%llu=%s,", list, energy.zones[i].range_uj,
					     energy_counter_path(&energy.zones[i]).text);

		free(list);
		list = longer;
	}
	set_variable(RAPL_VARIABLE, list);
	free(energy.zones);
}

/* Beside the tool in a build tree, or under the same prefix. */
static char *library_directory(void)
{
	static const char *const places[] = { "lib", "../lib/numahome" };
	char *tool = realpath("/proc/self/exe", NULL), *found = NULL;
	const char *base = tool ? dirname(tool) : NULL;

	for (size_t i = 0; base && !found && i < ARRAY_SIZE(places); i++) {
		char *path = format_string("%s/%s/" LIBRARY, base, places[i]);

		if (!access(path, R_OK))
			found = realpath(dirname(path), NULL);
		free(path);
	}
	free(tool);
	return found;
}

static void preload(const char *directory)
{
	char *path = format_string("%s/" LIBRARY, directory);
	bool has_space = strchr(path, ' ');

	/* LD_PRELOAD is split at spaces, and has no quotes. */
	if (has_space)
		extend_list("LD_LIBRARY_PATH", directory, false);
	/* First, since what is preloaded already may be an OpenMP runtime. */
	extend_list("LD_PRELOAD", has_space ? LIBRARY : path, true);
	/* AddressSanitizer would end a program in which another library comes before its own. */
	extend_list("ASAN_OPTIONS", "verify_asan_link_order=0", true);
	free(path);
}

/* Returns why it could not, or NULL. */
static const char *preload_library(void)
{
	char *directory = library_directory();
	const char *problem = NULL;

	if (!directory)
		problem = "lib/numahome/" LIBRARY " is missing; install numahome again";
	else if (strpbrk(directory, ":;$"))
		problem = "numahome's own path has ':', ';' or '$' in it; install it elsewhere";
	else
		preload(directory);
	free(directory);
	return problem;
}

/* Linux lets others attach a removed segment for as long as we hold it. */
static void open_board(struct tuning *tuning)
{
	int id = shmget(IPC_PRIVATE, sizeof(struct board), 0600 | SHM_NORESERVE);
	struct board *board = id < 0 ? (void *)-1 : shmat(id, NULL, 0);

	tuning->board_error = errno;
	shmctl(id, IPC_RMID, NULL);
	if (board == (void *)-1)
		return;
	if (getrandom(&board->cookie, sizeof(board->cookie), GRND_NONBLOCK) < 0)
		board->cookie = getpid();
	set_variable(BOARD_VARIABLE, format_string("%d:%llx", id, board->cookie));
	tuning->board = board;
}

const struct tuning *tuning_prepare(const struct arguments *arguments)
{
	const char *command = arguments->operands[0], *problem = NULL;
	static struct tuning tuning;
	struct obstacle obstacle;

	if (!arguments->option[OPT_TUNE_THREADS])
		return NULL;
	tuning.goal = goal_argument(arguments);
	if (!strcmp(tuning.goal, "edp"))
		name_rapl_counters();
	set_variable(GOAL_VARIABLE, format_string("%s", tuning.goal));
	obstacle = program_obstacle(command);
	if (!obstacle.must_not_preload)
		problem = preload_library();
	tuning.obstacle = problem ?: obstacle.why;
	if (!tuning.obstacle && dynamic_is_forbidden())
		tuning.obstacle = "OMP_DYNAMIC forbids it; unset that if the program allows";
	if (tuning.obstacle && arguments->option[OPT_STRICT])
		fail("not running %s: its threads cannot be tuned: %s", command, tuning.obstacle);
	if (tuning.obstacle)
		warning("not tuning the threads of %s: %s", command, tuning.obstacle);
	if (arguments->option[OPT_REPORT])
		open_board(&tuning);
	return &tuning;
}

bool tuning_stands_alone(const struct tuning *tuning)
{
	return tuning && count_nodes(topology_nodes("online")) == 1;
}
