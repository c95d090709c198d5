// SPDX-License-Identifier: GPL-2.0
/* Run an access pattern whose right placement is known, and watch where its pages go. */
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <numa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <linux/numahome.h>

#include "bench.h"
#include "history.h"

#define MAX_THREADS 4096

static const struct pattern patterns[] = {
	{ .name = "serial", .summary = "one thread initialises, then each sweeps its own part" },
	{ .name = "placed", .summary = "each thread initialises the part that it sweeps",
	  .parallel_init = true },
	{ .name = "shift", .summary = "serial, and the parts change owner half-way",
	  .shifts = true },
	{ .name = "skew", .summary = "serial, and a random page is read after every tenth visit",
	  .skewed = true },
	{ .name = "cyclic", .summary = "serial, and owners alternate every 256 KiB",
	  .cyclic = true },
	{ .name = "shared-write", .summary = "one thread initialises, all write at random",
	  .access = RANDOM_WRITE },
	{ .name = "shared-read", .summary = "one thread fills a table, all read it at random",
	  .access = RANDOM_READ },
	{ .name = "rewrite", .summary = "shared-read, and one thread refills the table at times",
	  .access = RANDOM_READ, .rewrites = true },
	{}
};

struct schedule {
	long seconds;
	long settle_seconds;
	long rewrite_seconds;
	bool next_touch;
	bool json;
};

static void print_help(void)
{
	puts("Usage: pattern [OPTION...] PATTERN\n");
	for (const struct pattern *pattern = patterns; pattern->name; pattern++)
		printf("  %-14s%s\n", pattern->name, pattern->summary);
	puts("\n  --pages 4k|huge    page size (4k)\n"
	     "  --mib N            size of the array, even (256)\n"
	     "  --cold-mib N       further memory that is written once and left (0)\n"
	     "  --threads N        (one for each CPU)\n"
	     "  --unpinned         let the scheduler place the threads\n"
	     "  --next-touch       give the array MADV_NEXT_TOUCH after initialisation\n"
	     "  --seconds N        how long to run after initialisation (20)\n"
	     "  --settle N         stop, or shift, early: once 95% of the pages are home\n"
	     "                     and under 2% have moved in N seconds\n"
	     "  --rewrite-every N  seconds of reading between rewrites (5)\n"
	     "  --json             print one JSON object instead of a line a second\n\n"
	     "Exits 1 if any data is wrong, and 2 on bad usage.");
}

static const struct pattern *find_pattern(const char *name)
{
	for (const struct pattern *pattern = patterns; pattern->name; pattern++)
		if (!strcmp(pattern->name, name))
			return pattern;
	errx(EXIT_USAGE, "no pattern is called '%s'; see --help", name);
}

static void set_option(int option, struct job *job, struct schedule *schedule)
{
	switch (option) {
	case 'p':
		job->page_size = parse_page_size(optarg);
		break;
	case 'm':
		job->pages = parse_number("--mib", optarg, 2, MAX_MIB) * MIB / PAGE;
		break;
	case 'c':
		job->cold_pages = parse_number("--cold-mib", optarg, 0, MAX_MIB) * MIB / PAGE;
		break;
	case 't':
		job->threads = parse_number("--threads", optarg, 1, MAX_THREADS);
		break;
	case 'u':
		job->unpinned = true;
		break;
	case 'n':
		schedule->next_touch = true;
		break;
	case 's':
		schedule->seconds = parse_number("--seconds", optarg, 1, MAX_SECONDS);
		break;
	case 'e':
		schedule->settle_seconds = parse_number("--settle", optarg, 1, MAX_SECONDS);
		break;
	case 'r':
		schedule->rewrite_seconds = parse_number("--rewrite-every", optarg, 1, MAX_SECONDS);
		break;
	case 'j':
		schedule->json = true;
		break;
	case 'h':
		print_help();
		exit(EXIT_SUCCESS);
	default:
		exit(EXIT_USAGE);
	}
}

static void parse_arguments(int argc, char **argv, struct job *job, struct schedule *schedule)
{
	static const struct option options[] = {
		{ "pages", required_argument, NULL, 'p' },
		{ "mib", required_argument, NULL, 'm' },
		{ "cold-mib", required_argument, NULL, 'c' },
		{ "threads", required_argument, NULL, 't' },
		{ "unpinned", no_argument, NULL, 'u' },
		{ "next-touch", no_argument, NULL, 'n' },
		{ "seconds", required_argument, NULL, 's' },
		{ "settle", required_argument, NULL, 'e' },
		{ "rewrite-every", required_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	size_t bytes;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1)
		set_option(option, job, schedule);
	if (optind != argc - 1)
		errx(EXIT_USAGE, "name one pattern; see --help");
	job->pattern = find_pattern(argv[optind]);

	bytes = job->pages * PAGE;
	if (bytes % HUGE_PAGE || bytes / HUGE_PAGE < (size_t)job->threads)
		errx(EXIT_USAGE, "--mib must be even, and at least %d for %d threads",
		     2 * job->threads, job->threads);
}

static void run(struct job *job, struct history *history, const struct schedule *schedule)
{
	double rewrite_at = schedule->rewrite_seconds, print_at = 0, elapsed = 0;

	while (elapsed < schedule->seconds) {
		bool shift_due = job->pattern->shifts && isnan(history->shifted_at);
		const struct sample *sample;
		bool settled;

		if (!schedule->json && elapsed >= print_at) {
			history_print_progress(history);
			print_at = floor(elapsed) + 1;
		}
		sleep_until(history->start +
			    (floor(elapsed * SAMPLES_PER_SECOND) + 1.01) / SAMPLES_PER_SECOND);
		sample = history_sample(history);
		elapsed = sample->seconds;
		settled = schedule->settle_seconds && !(sample->home < HOME_GOAL) &&
			  history_settled(history, schedule->settle_seconds);

		if (shift_due && (settled || elapsed >= schedule->seconds / 2.0)) {
			job_shift(job);
			history->shifted_at = now() - history->start;
		} else if (settled) {
			break;
		} else if (job->pattern->rewrites && elapsed >= rewrite_at) {
			job_rewrite(job);
			rewrite_at = now() - history->start + schedule->rewrite_seconds;
		}
	}
}

int main(int argc, char **argv)
{
	/* Not on the stack, which is written all the time while the workers read this. */
	static struct job job = { .pages = 256 * MIB / PAGE };
	struct schedule schedule = { .seconds = 20, .rewrite_seconds = 5 };
	struct history history;

	if (numa_available() < 0)
		errx(EXIT_FAILURE, "this kernel or container has no NUMA system calls");
	job.threads = numa_bitmask_weight(numa_all_cpus_ptr);
	parse_arguments(argc, argv, &job, &schedule);

	job_start(&job);
	history_start(&history, &job, schedule.seconds);
	mark();
	if (schedule.next_touch && madvise(job.array, job.pages * PAGE, MADV_NEXT_TOUCH))
		err(EXIT_FAILURE, "MADV_NEXT_TOUCH, which needs the module");
	job_resume(&job);
	run(&job, &history, &schedule);
	mark();
	job_pause(&job);
	history_finish(&history);
	job_finish(&job);

	if (schedule.json)
		history_print_json(&history);
	else
		history_print_summary(&history);
	return EXIT_SUCCESS;
}
