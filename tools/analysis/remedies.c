// SPDX-License-Identifier: GPL-2.0
/* tests/guest/test_remedies.py applies each of these, and fails on one that it does not know. */
#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "analysis/remedies.h"
#include "fail.h"
#include "print/causes.h"
#include "print/units.h"

#define HUGE_PAGES_PAY_FROM	(32 * MIB)
/* The module's limit on a job's tables and history, as a share of its memory. */
#define QUOTA_SHARE		0.02

static const char first_touch_fix[] =
	"Use a parallel first touch: initialise each part in the thread that will work on it.";
static const char pinned_fix[] =
	"Pinned pages cannot move: use a parallel first touch before they are pinned for I/O.";
static const char next_touch_fix[] =
	"Use next-touch as a phase begins: MADV_NEXT_TOUCH, or 'numahome next-touch PID'.";
static const char huge_pages_fix[] =
	"If the threads' parts are large, huge pages (MADV_HUGEPAGE) make moving them cheaper.";
static const char alignment_fix[] =
	"Give each thread whole huge pages, aligned to %s, and use a parallel first touch.";
static const char small_pages_fix[] =
	"Or do without huge pages there: madvise(MADV_NOHUGEPAGE), and a parallel first touch.";
static const char copy_fix[] = {
	"Give each node a copy: run it with %s, or %s and with madvise(MADV_NODE_COPY) on the table."
};

static const char own_copies_fix[] =
	"Keep a copy for each node in the program, each filled by a thread on that node.";
static const char file_fix[] = {
	"Only a file on ext4, XFS or tmpfs that nobody has open for writing is copied as it is. Otherwise read it into private memory, and use %s."
};

static const char copy_policy_fix[] =
	"Memory with a policy is not copied: drop the policy, and use %s.";
static const char policy_fix[] = {
	"Its memory policy keeps it there: drop that (mbind, numactl, srun --mem-bind), and use a parallel first touch."
};

static const char full_fix[] = {
	"Its users' nodes are too full to take it: free memory there, and use a parallel first touch."
};

static const char cache_fix[] = {
	"Page cache fills its users' nodes, and a first touch does not evict it: have root run 'sysctl vm.drop_caches=1', and use a parallel first touch."
};

static const char pool_fix[] = {
	"Its users' nodes have too few free hugetlb pages: raise their nr_hugepages, and use a parallel first touch."
};

static const char read_in_fix[] =
	"Have each thread read its part of the file into private memory of its own.";
static const char no_room_fix[] =
	"There is no room for copies, so share the load out: numactl --interleave=all.";
static const char interleave_fix[] =
	"Interleave it over all nodes: numactl --interleave=all, or mbind(MPOL_INTERLEAVE).";
static const char rebind_fix[] =
	"Replace its memory policy by one that interleaves: mbind(MPOL_INTERLEAVE).";
static const char openmp_pinning_fix[] = "Pin them: OMP_PROC_BIND=true OMP_PLACES=cores.";
static const char pinning_fix[] =
	"Pin each one: pthread_setaffinity_np() in the program, or 'taskset -pc CPU TID'.";
static const char jvm_fix[] =
	"Start it with -XX:+UseNUMA, and with the G1 or the parallel collector.";
static const char manage_fix[] = "Let numahome do it: run the program %s.";
static const char manage_all_fix[] =
	"Have numahome manage all processes that map it, as one user and %s.";
static const char wait_fix[] = "Wait for numahome, which is still at work on it.";

static void add_text(struct finding *finding, char *text)
{
	int count = 0;

	while (finding->fixes[count])
		count++;
	assert(count < MAX_FIXES);
	finding->fixes[count] = text;
}

static void add_fix(struct finding *finding, const char *fix)
{
	add_text(finding, format_string("%s", fix));
}

/* Its pages outlive the job in the page cache, wherever they were first read. */
static bool is_cached_file(const struct mapping *mapping)
{
	static const char *const memory[] = { "/dev/zero", "/dev/shm/", "/SYSV", "/memfd:", "[" };

	if (!mapping->has_file || mapping->hugetlb)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(memory); i++)
		if (!strncmp(mapping->name, memory[i], strlen(memory[i])))
			return false;
	return true;
}

static bool policy_bars_users(const struct mapping_use *use)
{
	return use->mapping->barred_nodes & users_of(use);
}

/* The kernel tells how much of a process is pinned, and not where. */
static bool may_be_pinned(const struct survey *survey, const struct mapping_use *use)
{
	__u64 refused = survey->locality.remote_bytes[NUMAHOME_CAUSE_PINNED];

	return max_u64(survey->pinned_bytes, refused) >= NOTICEABLE * use->hot;
}

/* Moves never reclaim. The main home gives pages up, so its own room does not count. */
static __u64 targets_of(const struct survey *survey, const struct mapping_use *use)
{
	return users_of(use) & survey->topology.memory_nodes &
	       ~node_bit(largest(use->resident, MAX_NODES));
}

static bool each_has(__u64 nodes, const __u64 *free_bytes, __u64 bytes)
{
	for_each_node(node, nodes)
		if (free_bytes[node] < bytes)
			return false;
	return true;
}

static bool users_lack_room(const struct survey *survey, const struct mapping_use *use, __u64 bytes)
{
	__u64 targets = targets_of(survey, use);

	return survey->locality.remote_bytes[NUMAHOME_CAUSE_NO_ROOM] >= NOTICEABLE * use->hot ||
	       !each_has(targets,
			 use->mapping->hugetlb ? survey->free_hugetlb_bytes : survey->free_bytes,
			 bytes / (count_nodes(targets) ?: 1));
}

/* A move makes room from idle page cache, but a fault takes another node's free memory first. */
static const char *first_touch_fix_for(const struct survey *survey, const struct mapping_use *use,
				       __u64 bytes)
{
	__u64 targets = targets_of(survey, use);

	if (is_cached_file(use->mapping))
		return read_in_fix;
	if (use->mapping->hugetlb ||
	    each_has(targets, survey->unused_bytes, bytes / (count_nodes(targets) ?: 1)))
		return first_touch_fix;
	return cache_fix;
}

/* Then no move and no first touch would help alone, so the fix for that is the only one. */
static bool add_obstacle(struct finding *finding, const struct survey *survey,
			 const struct mapping_use *use)
{
	if (policy_bars_users(use))
		add_fix(finding, policy_fix);
	else if (users_lack_room(survey, use, finding->bytes))
		add_fix(finding, use->mapping->hugetlb ? pool_fix : full_fix);
	else if (may_be_pinned(survey, use))
		add_fix(finding, pinned_fix);
	return finding->fixes[0];
}

/* While it is only observed, or asked about, a process is watched however small it is. */
static bool would_be_left_aside(const struct survey *survey)
{
	return survey->was_aside ||
	       (survey->flags & NUMAHOME_OBSERVE &&
		sum(survey->status.table_bytes, MAX_NODES) > QUOTA_SHARE * survey->resident_bytes);
}

static bool engine_can_move(const struct survey *survey, const struct mapping *mapping)
{
	return !survey->is_sampled || (!mapping->hugetlb && !mapping->mapped_twice);
}

static bool add_numahome(struct finding *finding, const struct survey *survey,
			 const struct mapping_use *use)
{
	const __u64 *remote = survey->locality.remote_bytes;
	bool observing = survey->flags & NUMAHOME_OBSERVE;
	const char *move = mode_words(survey->flags).move;

	if (would_be_left_aside(survey) || !engine_can_move(survey, use->mapping))
		return false;
	if (use->mapping->mapped_twice &&
	    (observing || remote[NUMAHOME_CAUSE_MAPPED_BY_OTHERS] >= NOTICEABLE * finding->bytes))
		add_text(finding, format_string(manage_all_fix, move));
	else if (observing)
		add_text(finding, format_string(manage_fix, move));
	else if (survey->status.state == NUMAHOME_STATE_WORKING &&
		 largest(remote, NUMAHOME_NR_CAUSES) == NUMAHOME_CAUSE_NOT_MOVED)
		add_fix(finding, wait_fix);
	else
		return false;
	return true;
}

void remedy_misplaced(struct finding *finding, const struct survey *survey,
		      const struct mapping_use *use, bool serial)
{
	const struct mapping *mapping = use->mapping;
	bool may_be_armed = !mapping->mapped_twice && !mapping->hugetlb &&
			    !survey->lacks_next_touch;
	bool managed;

	finding->lies_there_again = policy_bars_users(use) || is_cached_file(mapping);
	if (add_obstacle(finding, survey, use))
		return;
	if (serial || !may_be_armed)
		add_fix(finding, first_touch_fix_for(survey, use, finding->bytes));
	if (may_be_armed)
		add_fix(finding, next_touch_fix);
	managed = add_numahome(finding, survey, use);
	finding->can_move = managed || may_be_armed;
	if (managed && use->hot >= HUGE_PAGES_PAY_FROM && use->huge < MOST * use->hot &&
	    !mapping->has_file && !survey->lacks_huge_pages)
		add_fix(finding, huge_pages_fix);
}

void remedy_false_sharing(struct finding *finding, const struct survey *survey,
			  const struct mapping_use *use)
{
	add_text(finding, format_string(alignment_fix, format_size(huge_page()).text));
	/* Nothing can split a hugetlb page. */
	if (use->mapping->hugetlb)
		return;
	add_fix(finding, small_pages_fix);
	if (!policy_bars_users(use) && !may_be_pinned(survey, use))
		finding->can_move = add_numahome(finding, survey, use);
}

void remedy_shared_read(struct finding *finding, const struct survey *survey,
			const struct mapping_use *use)
{
	struct mode_words words = mode_words(survey->flags);
	const struct mapping *mapping = use->mapping;

	if (!each_has(targets_of(survey, use), survey->free_bytes, finding->bytes)) {
		if (lies_on_one_node(use) && !is_cached_file(mapping))
			add_fix(finding, no_room_fix);
	} else if (survey->flags & JOB_CANNOT_COPY || may_be_pinned(survey, use)) {
		add_fix(finding, own_copies_fix);
	} else if ((mapping->has_file && !mapping->plain_hugetlb) || mapping->mapped_twice) {
		add_text(finding, format_string(file_fix, words.copy));
	} else if (mapping->barred_nodes) {
		add_text(finding, format_string(copy_policy_fix, words.copy));
	} else if (survey->flags & NUMAHOME_COPY) {
		add_fix(finding, own_copies_fix);
	} else {
		add_text(finding, format_string(copy_fix, words.copy, words.move));
	}
}

void remedy_overload(struct finding *finding, const struct survey *survey,
		     const struct mapping_use *use)
{
	if (!is_cached_file(use->mapping))
		add_fix(finding, use->mapping->barred_nodes ? rebind_fix : interleave_fix);
	if (survey->flags & NUMAHOME_OBSERVE && !use->mapping->mapped_twice &&
	    !policy_bars_users(use) && !may_be_pinned(survey, use) &&
	    !users_lack_room(survey, use, finding->bytes / 2))
		add_numahome(finding, survey, use);
}

void remedy_unpinned(struct finding *finding, const struct survey *survey)
{
	add_fix(finding, survey->runtime == RUNTIME_OPENMP ? openmp_pinning_fix : pinning_fix);
}

void remedy_jvm(struct finding *finding)
{
	add_fix(finding, jvm_fix);
}

/* A JVM's program has no say in where its objects lie. */
void remedy_cause(struct finding *finding, const struct survey *survey, enum numahome_cause cause)
{
	const char *remedy = cause_info(cause, survey->flags).remedy;

	if (!runtime_is_jvm(survey->runtime))
		add_text(finding, format_string("%c%s.", toupper(*remedy), remedy + 1));
}
