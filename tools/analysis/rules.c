// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/rules.h"
#include "fail.h"
#include "print/units.h"

/* A mapping is worth advice if it is this large, and this share of the memory in use. */
#define MIN_BYTES		(2 * REGION_BYTES)
#define MIN_SHARE		0.05

/* Shares of a mapping. */
#define NOTICEABLE		0.25
#define MOST			0.5
#define CONCENTRATED		0.8

/* A node uses a mapping if it makes this share of the touches of its main user. */
#define USER_SHARE		0.1
#define HUGE_PAGES_PAY_FROM	(32 * MIB)

struct advice {
	const struct survey *survey;
	struct finding *findings;
	size_t count;
};

static struct finding *add_finding(struct advice *advice, const char *kind, const char *title,
				   char *evidence)
{
	advice->findings = grow(advice->findings, advice->count, sizeof(*advice->findings));
	advice->findings[advice->count] = (struct finding){
		.kind = kind, .title = title, .evidence = evidence,
	};
	return &advice->findings[advice->count++];
}

static void add_fix(struct finding *finding, const char *fix)
{
	for (int i = 0; i < MAX_FIXES && fix; i++) {
		if (!finding->fixes[i]) {
			finding->fixes[i] = fix;
			return;
		}
	}
}

static __u64 users_of(const struct mapping_use *use)
{
	__u64 most = use->touched[largest(use->touched, MAX_NODES)], users = 0;

	for (int node = 0; node < MAX_NODES; node++)
		if (use->touched[node] && use->touched[node] >= USER_SHARE * most)
			users |= node_bit(node);
	return users;
}

static bool lies_on_one_node(const struct mapping_use *use)
{
	return use->resident[largest(use->resident, MAX_NODES)] >= CONCENTRATED * use->hot;
}

static struct finding *add_mapping_finding(struct advice *advice, const struct mapping_use *use,
					   __u64 bytes, const char *kind, const char *title,
					   const char *trouble)
{
	int home = largest(use->resident, MAX_NODES);
	__u64 users = users_of(use);
	char *evidence = format_string("%s of %s in use %s; it is used from node%s %s, and %s of it lies on node %d.",
				       format_size(bytes).text, format_size(use->hot).text, trouble,
				       count_nodes(users) == 1 ? "" : "s", format_nodes(users).text,
				       format_share(use->resident[home], use->hot).text, home);
	struct finding *finding = add_finding(advice, kind, title, evidence);

	finding->mapping = use->mapping;
	finding->bytes = bytes;
	return finding;
}

static const char *fix_by_numahome(const struct advice *advice)
{
	if (advice->survey->status.flags & NUMAHOME_OBSERVE)
		return "Or let numahome do it: run it without --observe.";
	return "numahome is at work on it; 'numahome status PID' shows what it leaves alone, and why.";
}

static const char *fix_by_huge_pages(const struct mapping_use *use)
{
	if (use->hot < HUGE_PAGES_PAY_FROM || use->huge >= MOST * use->hot || use->mapping->has_file)
		return NULL;
	return "If each thread's part spans many MiB, huge pages (madvise MADV_HUGEPAGE) make it cheaper to use and to move.";
}

static void advise_false_sharing(struct advice *advice, const struct mapping_use *use)
{
	struct finding *finding = add_mapping_finding(advice, use, use->falsely_shared,
						      "false-sharing", "Falsely shared huge pages",
						      "is in huge pages whose parts belong to different nodes");

	add_fix(finding, "Give each thread whole huge pages: parts aligned to 2 MiB, as with schedule(static) and no chunk size.");
	add_fix(finding, "Or do without huge pages there: madvise(MADV_NOHUGEPAGE), and a parallel first touch.");
	add_fix(finding, fix_by_numahome(advice));
}

static void advise_shared_read(struct advice *advice, const struct mapping_use *use)
{
	struct finding *finding = add_mapping_finding(advice, use, use->shared_read,
						      "shared-read", "A shared read-only table",
						      "is read by several nodes and written by none");

	if (advice->survey->status.flags & NUMAHOME_COPY)
		add_fix(finding, "--copy is on, but this is not copied; 'numahome status PID' says why.");
	else
		add_fix(finding, "Give each node a copy: numahome run --copy, or madvise(MADV_NODE_COPY) on the table.");
	if (use->mapping->has_file)
		add_fix(finding, "Files and shared memory may not be copied: read the table into private memory.");
	if (lies_on_one_node(use))
		add_fix(finding, "If there is no room for copies, interleave it: numactl --interleave=all.");
}

static void advise_overload(struct advice *advice, const struct mapping_use *use)
{
	struct finding *finding = add_mapping_finding(advice, use, use->shared_written,
						      "overloaded-node", "One overloaded node",
						      "is shared and written, so no node can own it");

	add_fix(finding, "Interleave it, so that all nodes' memory serves it: numactl --interleave=all, or mbind(MPOL_INTERLEAVE).");
	add_fix(finding, fix_by_numahome(advice));
}

static void advise_misplaced(struct advice *advice, const struct mapping_use *use)
{
	bool serial = lies_on_one_node(use) && count_nodes(users_of(use)) > 1;
	struct finding *finding = add_mapping_finding(advice, use, use->misplaced,
						      serial ? "serial-init" : "misplaced",
						      serial ? "Serial initialisation" :
							       "Pages away from their users",
						      "lies away from the one node that uses it");

	if (serial)
		add_fix(finding, "Use a parallel first touch: initialise each part in the thread that will work on it.");
	add_fix(finding, "Use next-touch where a phase begins: madvise(MADV_NEXT_TOUCH), or 'numahome next-touch PID'.");
	add_fix(finding, fix_by_numahome(advice));
	add_fix(finding, fix_by_huge_pages(use));
}

static void judge_mapping(struct advice *advice, const struct mapping_use *use)
{
	if (use->falsely_shared >= NOTICEABLE * use->hot)
		advise_false_sharing(advice, use);
	else if (use->shared_read >= MOST * use->hot)
		advise_shared_read(advice, use);
	else if (use->shared_written >= MOST * use->hot && lies_on_one_node(use))
		advise_overload(advice, use);
	else if (use->misplaced >= NOTICEABLE * use->hot)
		advise_misplaced(advice, use);
}

static void advise_pinning(struct advice *advice)
{
	const struct survey *survey = advice->survey;
	char *evidence = format_string("%d of %d busy threads may run on several nodes, and so away from their pages.",
				       survey->unpinned_threads, survey->busy_threads);
	struct finding *finding = add_finding(advice, "unpinned", "Unpinned threads", evidence);

	add_fix(finding, "Pin them: OMP_PROC_BIND=true OMP_PLACES=cores, srun --cpu-bind, or taskset.");
}

static void advise_nothing(struct advice *advice, __u64 hot)
{
	const __u64 *counters = advice->survey->status.counters;
	char *evidence;

	if (!hot) {
		add_finding(advice, "idle", "No access was sampled",
			    format_string("The process is idle, or numahome is paused; try again while it works."));
		return;
	}
	if (counters[NUMAHOME_MOVED_BYTES] + counters[NUMAHOME_COPIED_BYTES] >= MIN_BYTES)
		evidence = format_string("numahome has moved %s and copied %s already; run with --observe to see the program as it is without that.",
					 format_size(counters[NUMAHOME_MOVED_BYTES]).text,
					 format_size(counters[NUMAHOME_COPIED_BYTES]).text);
	else
		evidence = format_string("No large part of the %s in use would be better on another node.",
					 format_size(hot).text);
	add_finding(advice, "nothing-to-gain", "Nothing to gain", evidence);
}

static int largest_first(const void *a, const void *b)
{
	return compare_u64(((const struct finding *)b)->bytes, ((const struct finding *)a)->bytes);
}

/* There is always at least one finding. The caller frees the array and each evidence. */
size_t find_problems(const struct survey *survey, struct finding **findings)
{
	struct advice advice = { .survey = survey };
	__u64 hot = 0;

	for (size_t i = 0; i < survey->use_count; i++)
		hot += survey->uses[i].hot;
	for (size_t i = 0; i < survey->use_count; i++)
		if (survey->uses[i].hot >= MIN_BYTES && survey->uses[i].hot >= MIN_SHARE * hot)
			judge_mapping(&advice, &survey->uses[i]);
	if (survey->unpinned_threads)
		advise_pinning(&advice);
	if (!advice.count)
		advise_nothing(&advice, hot);
	qsort(advice.findings, advice.count, sizeof(*advice.findings), largest_first);
	*findings = advice.findings;
	return advice.count;
}
