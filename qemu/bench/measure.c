// SPDX-License-Identifier: GPL-2.0
/*
 * Run a command and sample what it costs four times a second: the meter, the
 * module's figures for the process, and any files that hold a number. The
 * samples follow the command's own output, as one line of JSON, with the totals
 * from its exec to its exit.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <linux/numahome.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../meter/client.h"
#include "bench.h"
#include "counters.h"
#include "output.h"

#define COPIED_BYTES	"/sys/kernel/numahome/stats/copied_bytes"
#define SAMPLE_MS	250
#define MAX_WATCHED	64
/* For what kthreads still have to free when the command has gone. */
#define AFTERMATH_MS	100

static enum meter_mode mode = METER_OFF;
static long oracle_after_ms;
static bool marked, small_pages;
static const char *watched[MAX_WATCHED];
static int nr_watched;
static char **launcher;

struct child {
	pid_t pid;
	int pidfd, marks, trap_counter;
};

/* The whole machine's counts at one moment. */
struct tally {
	struct meter_counts counts;
	struct interrupts interrupts;
	/* With the oracle only. */
	__u64 moved_bytes;
	double traps;
};

static void exit_with_help(void)
{
	errx(EXIT_USAGE, "Usage: measure [OPTION...] -- COMMAND...\n"
	     "  --meter instructions|misses|oracle  count with the meter\n"
	     "  --oracle-after MS  leave the start of the measured time out of the oracle\n"
	     "  --launcher WORD  start COMMAND with these words, and leave their cost out\n"
	     "  --marked      measure between the two bytes that COMMAND writes to $MEASURE_FD\n"
	     "  --no-thp      deny COMMAND transparent huge pages\n"
	     "  --watch FILE  sample the number in FILE too");
}

static void parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "meter", required_argument, NULL, 'm' },
		{ "oracle-after", required_argument, NULL, 'o' },
		{ "launcher", required_argument, NULL, 'l' },
		{ "marked", no_argument, NULL, 'k' },
		{ "no-thp", no_argument, NULL, 'n' },
		{ "watch", required_argument, NULL, 'w' },
		{}
	};
	int option, nr_words = 0;

	launcher = allocate(argc, sizeof(*launcher));
	while ((option = getopt_long(argc, argv, "+", options, NULL)) != -1) {
		if (option == 'm')
			mode = meter_parse_mode(optarg);
		else if (option == 'o')
			oracle_after_ms = parse_number("--oracle-after", optarg, 0,
						       1000L * MAX_SECONDS);
		else if (option == 'l')
			launcher[nr_words++] = optarg;
		else if (option == 'k')
			marked = true;
		else if (option == 'n')
			small_pages = true;
		else if (option != 'w')
			exit_with_help();
		else if (nr_watched == MAX_WATCHED)
			errx(EXIT_USAGE, "at most %d files can be watched", MAX_WATCHED);
		else
			watched[nr_watched++] = optarg;
	}
	if (optind == argc)
		exit_with_help();
	if (oracle_after_ms && mode != METER_ORACLE)
		errx(EXIT_USAGE, "--oracle-after needs --meter oracle");
}

/*
 * The launcher runs a shell, which stops itself before it execs the command. So
 * the counts begin with that exec, whatever the launcher did to get there.
 */
static void exec_launcher(char **command, int marks)
{
	static char * const stopper[] = { "sh", "-c", "kill -STOP $$ && exec \"$@\"", "sh", NULL };
	char **words = join_words(launcher, join_words(stopper, command));

	if (marked)
		setenv(MARK_FD_VARIABLE, text("%d", dup(marks)), true);
	if (small_pages && prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0))
		err(EXIT_FAILURE, "cannot turn huge pages off");
	execvp(words[0], words);
	err(errno == ENOENT ? 127 : 126, "%s", words[0]);
}

static int exit_status(int status)
{
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The child waits for SIGCONT. */
static struct child start_child(char **command)
{
	struct child child;
	int marks[2], status;

	MUST(pipe2(marks, O_CLOEXEC));
	child.pid = MUST(fork());
	if (!child.pid)
		exec_launcher(command, marks[1]);
	MUST(waitpid(child.pid, &status, WUNTRACED));
	if (!WIFSTOPPED(status))
		exit(exit_status(status));
	child.marks = marks[0];
	child.pidfd = MUST(syscall(SYS_pidfd_open, child.pid, 0));
	child.trap_counter = open_trap_counter(child.pid, true);
	return child;
}

static void switch_meter(enum meter_mode wanted)
{
	if (mode != METER_OFF)
		meter_set_mode(wanted);
}

/* Counting misses slows the guest, so only the modelled time has them counted from exec. */
static enum meter_mode mode_outside_marks(void)
{
	return mode == METER_ORACLE ? METER_MISSES : METER_INSTRUCTIONS;
}

static struct tally take_tally(const struct child *child)
{
	struct tally tally = { .interrupts = read_interrupts() };

	if (mode != METER_OFF)
		tally.counts = meter_read().counts;
	if (mode == METER_ORACLE) {
		tally.moved_bytes = read_vm_events().migrated * PAGE +
				    (exists(COPIED_BYTES) ? read_number(COPIED_BYTES) : 0);
		tally.traps = read_trap_counter(child->trap_counter);
	}
	return tally;
}

static void put_model_counts(struct json_object *totals, const struct tally *start,
			     const struct tally *end)
{
	__u64 busiest = 0;

	for (int node = 0; node < MAX_NODES; node++)
		busiest = MAX(busiest, end->counts.served[node] - start->counts.served[node]);
	put_count(totals, "user", end->counts.user - start->counts.user);
	put_count(totals, "local", end->counts.local - start->counts.local);
	put_count(totals, "remote", end->counts.remote - start->counts.remote);
	put_count(totals, "busiest_node", busiest);
	put_count(totals, "accessed_bits", end->counts.accessed_bits - start->counts.accessed_bits);
	put_count(totals, "moved_bytes", end->moved_bytes - start->moved_bytes);
	put_number(totals, "traps", end->traps - start->traps);
}

static struct json_object *put_totals(struct json_object *figures, const char *name,
				      const struct tally *start, const struct child *child)
{
	struct tally end = take_tally(child);
	struct json_object *totals = put_object(figures, name);

	if (mode != METER_OFF)
		put_count(totals, "kernel", end.counts.kernel - start->counts.kernel);
	if (mode == METER_ORACLE)
		put_model_counts(totals, start, &end);
	put_count(totals, "interrupts", end.interrupts.all - start->interrupts.all);
	put_count(totals, "ticks", end.interrupts.ticks - start->interrupts.ticks);
	put_count(totals, "ipis", end.interrupts.between_cpus - start->interrupts.between_cpus);
	return totals;
}

/* Return: true on a mark or the child's exit, false when @ms have passed. */
static bool wait_for_mark(const struct child *child, int ms)
{
	struct pollfd events[] = { { child->marks, POLLIN, 0 }, { child->pidfd, POLLIN, 0 } };
	char byte;

	if (poll(events, 2, ms) <= 0)
		return false;
	return !(events[0].revents & POLLIN) || read(child->marks, &byte, 1) == 1;
}

static void put_module_figures(struct json_object *sample, int device, pid_t pid)
{
	struct numahome_status status = { .pid = pid };
	__u64 overhead, copies = 0;

	if (device < 0 || ioctl(device, NUMAHOME_IOC_STATUS, &status))
		return;
	overhead = status.history_bytes;
	for (int node = 0; node < NUMAHOME_MAX_NODES; node++) {
		overhead += status.table_bytes[node];
		copies += status.copy_bytes[node];
	}
	put_count(sample, "overhead_bytes", overhead);
	put_count(sample, "copy_bytes", copies);
	put_count(sample, "scan_passes", status.counters[NUMAHOME_SCAN_PASSES]);
	put_count(sample, "scan_ns", status.counters[NUMAHOME_SCAN_NS]);
}

static void put_meter_counts(struct json_object *sample, const struct meter_counts *since)
{
	struct meter_counts counts = meter_counts_since(since);

	put_count(sample, "user", counts.user);
	put_count(sample, "kernel", counts.kernel);
	put_count(sample, "spin", counts.spin);
	put_count(sample, "local", counts.local);
	put_count(sample, "remote", counts.remote);
}

static void put_watched(struct json_object *array)
{
	for (int i = 0; i < nr_watched; i++) {
		FILE *file = fopen(watched[i], "re");
		__u64 value;
		bool known = file && fscanf(file, "%llu", &value) == 1;

		json_object_array_add(array, known ? json_object_new_uint64(value) : NULL);
		if (file)
			fclose(file);
	}
}

static void put_oracle(struct json_object *object)
{
	struct meter_oracle oracle = meter_read().oracle;

	if (oracle.overflowed)
		errx(EXIT_FAILURE, "the oracle saw too many pages; raise --oracle-after");
	put_count(object, "misses", oracle.misses);
	put_count(object, "local", oracle.local);
	put_count(object, "best", oracle.best);
	put_count(object, "best_unsplit", oracle.best_unsplit);
	put_count(object, "best_copied", oracle.best_copied);
	if (!oracle.foreseen)
		return;
	put_count(object, "foreseen", oracle.foreseen);
	put_count(object, "foreseen_copied", oracle.foreseen_copied);
}

static enum meter_mode stage_at(double seconds)
{
	if (1000 * seconds >= oracle_after_ms)
		return METER_ORACLE;
	return 2000 * seconds >= oracle_after_ms ? METER_REHEARSAL : METER_MISSES;
}

/*
 * Nothing is sampled at the closing mark: by the time that we ran, the command's
 * tidying up would be in the counts.
 */
static void take_samples(struct json_object *figures, const struct child *child, int device)
{
	struct json_object *array = put_array(figures, "samples");
	struct meter_counts first = {};
	struct tally oracle_start = {};
	enum meter_mode stage = METER_MISSES;
	double start = now();

	if (mode != METER_OFF)
		first = meter_read().counts;
	do {
		struct json_object *sample = append_object(array);

		put_number(sample, "seconds", now() - start);
		if (mode != METER_OFF)
			put_meter_counts(sample, &first);
		put_module_figures(sample, device, child->pid);
		put_watched(put_array(sample, "watched"));
		if (mode == METER_ORACLE && stage != stage_at(now() - start)) {
			stage = stage_at(now() - start);
			meter_set_mode(stage);
			oracle_start = take_tally(child);
		}
	} while (!wait_for_mark(child, SAMPLE_MS));
	if (stage != METER_MISSES)
		meter_set_mode(METER_MISSES);
	if (stage != METER_ORACLE)
		return;
	put_totals(figures, "at_end", &oracle_start, child);
	put_oracle(put_object(figures, "oracle"));
}

/* Return: the module's device, watching the child's job if it has one; or -1. */
static int open_device(pid_t pid)
{
	int device = open(NUMAHOME_DEVICE, O_RDONLY | O_CLOEXEC);
	struct numahome_target target = { .pid = pid };

	if (device >= 0)
		ioctl(device, NUMAHOME_IOC_WATCH_JOB, &target);
	return device;
}

static void measure_work(struct json_object *figures, const struct child *child)
{
	struct numahome_job job = {};
	struct vm_events events;
	struct tally start;
	double traps;
	int device;

	while (marked && !wait_for_mark(child, -1))
		;
	traps = read_trap_counter(child->trap_counter);
	events = read_vm_events();
	switch_meter(MIN(mode, METER_MISSES));
	device = open_device(child->pid);
	start = take_tally(child);
	take_samples(figures, child, device);
	put_totals(figures, "between_marks", &start, child);
	put_number(figures, "traps", read_trap_counter(child->trap_counter) - traps);
	switch_meter(mode_outside_marks());
	put_count(figures, "splits", read_vm_events().splits - events.splits);
	if (device < 0)
		return;
	if (!ioctl(device, NUMAHOME_IOC_JOB, &job))
		put_count(figures, "job_overhead_bytes", job.peak_overhead_bytes);
	close(device);
}

int main(int argc, char **argv)
{
	struct json_object *figures = json_object_new_object();
	enum meter_mode mode_before = METER_OFF;
	struct child child;
	struct tally start;
	int status;

	parse_arguments(argc, argv);
	if (mode != METER_OFF) {
		meter_require();
		mode_before = meter_read().mode;
	}
	if (mode == METER_ORACLE) {
		/* The probes take effect with a change of mode. */
		meter_set_mode(METER_OFF);
		meter_set_probes();
	}
	child = start_child(argv + optind);
	switch_meter(mode_outside_marks());
	start = take_tally(&child);
	MUST(kill(child.pid, SIGCONT));
	measure_work(figures, &child);
	MUST(waitpid(child.pid, &status, 0));
	nap_ms(AFTERMATH_MS);
	put_number(put_totals(figures, "from_exec", &start, &child), "traps",
		   read_trap_counter(child.trap_counter));
	switch_meter(mode_before);
	print_object(figures);
	return exit_status(status);
}
