// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "fail.h"
#include "print/counters.h"
#include "print/json.h"
#include "print/summary.h"
#include "print/text.h"
#include "print/units.h"
#include "sys/managed.h"
#include "sys/module.h"
#include "sys/pages.h"
#include "sys/topology.h"

#define RANGE_WIDTH		25

static const char *const state_words[] = {
	[PAGE_RESIDENT] = "resident",
	[PAGE_COPIED] = "copied",
	[PAGE_ZERO] = "zero page",
	[PAGE_SWAPPED] = "swapped",
	[PAGE_MOVING] = "moving",
	[PAGE_SPECIAL] = "special",
	[PAGE_UNTOUCHED] = "untouched",
	[PAGE_UNMAPPED] = "unmapped",
};

/* All pages of one kind in a mapping. */
struct part {
	struct page_kind kind;
	__u64 bytes;
};

struct listing {
	bool json;
	struct page_reader reader;
	struct mappings mappings;
	struct numahome_region *regions;
	struct numahome_status status;	/* all zero unless the process is managed */
	struct part *parts;
	size_t part_count;
	__u64 node_bytes[MAX_NODE_IDS];
};

static void json_place(struct range range, const struct mapping *mapping)
{
	json_address("start", range.start);
	json_address("end", range.end);
	json_string("name", mapping ? mapping->name : NULL);
	json_string("permissions", mapping ? mapping->permissions : NULL);
}

static void json_part(const struct part *part)
{
	json_string("state", state_words[part->kind.state]);
	json_node_id("node", part->kind.node);
	if (part->kind.page_size)
		json_integer("page_size", part->kind.page_size);
	else
		json_null("page_size");
	json_integer("bytes", part->bytes);
	json_nodes("copy_nodes", part->kind.copy_nodes);
}

/* An empty @range continues the line above. */
static void print_line(struct range range, const struct mapping *mapping, const struct part *part)
{
	const struct page_kind *kind = &part->kind;
	char addresses[40] = "", place[256];

	if (range.end)
		snprintf(addresses, sizeof(addresses), "%012llx-%012llx", range.start, range.end);
	if (kind->state == PAGE_RESIDENT)
		snprintf(place, sizeof(place), "%d", kind->node);
	else if (kind->state == PAGE_COPIED)
		snprintf(place, sizeof(place), "%d, copied to %s", kind->node,
			 format_nodes(kind->copy_nodes).text);
	else
		snprintf(place, sizeof(place), "%s", state_words[kind->state]);
	printf("%-*s %9s %6s  %-*s", RANGE_WIDTH, addresses, format_size(part->bytes).text,
	       kind->page_size ? format_size(kind->page_size).text : "-", mapping ? 10 : 0, place);
	if (mapping) {
		printf(" %s ", mapping->permissions);
		text_print(stdout, mapping->name);
	}
	putchar('\n');
}

static void count_run(struct listing *listing, const struct page_run *run)
{
	if (run->kind.node >= 0 && run->kind.node < MAX_NODE_IDS)
		listing->node_bytes[run->kind.node] += range_bytes(run->range);
}

static void list_run(const struct page_run *run, void *context)
{
	struct part part = { run->kind, range_bytes(run->range) };
	struct listing *listing = context;

	count_run(listing, run);
	if (!listing->json) {
		print_line(run->range, run->mapping, &part);
		return;
	}
	json_open_object(NULL);
	json_place(run->range, run->mapping);
	json_part(&part);
	json_close();
}

static void add_to_part(const struct page_run *run, void *context)
{
	struct listing *listing = context;
	size_t i = 0;

	count_run(listing, run);
	while (i < listing->part_count && page_kind_compare(&listing->parts[i].kind, &run->kind))
		i++;
	if (i == listing->part_count)
		listing->parts = grow(listing->parts, listing->part_count++, sizeof(struct part));
	listing->parts[i].kind = run->kind;
	listing->parts[i].bytes += range_bytes(run->range);
}

static void walk(struct listing *listing, struct range range, page_run_fn visit)
{
	int error = pages_walk(&listing->reader, &listing->mappings, range, visit, listing);

	if (error)
		fail_process(listing->reader.pid, error);
}

static void list_mapping(struct listing *listing, const struct mapping *mapping)
{
	listing->part_count = 0;
	walk(listing, mapping->range, add_to_part);
	qsort(listing->parts, listing->part_count, sizeof(struct part), page_kind_compare);
	if (!listing->json) {
		print_line(mapping->range, mapping, &listing->parts[0]);
		for (size_t i = 1; i < listing->part_count; i++)
			print_line((struct range){}, NULL, &listing->parts[i]);
		return;
	}
	json_open_object(NULL);
	json_place(mapping->range, mapping);
	json_open_array("parts");
	for (size_t i = 0; i < listing->part_count; i++) {
		json_open_object(NULL);
		json_part(&listing->parts[i]);
		json_close();
	}
	json_close();
	json_close();
}

static __u64 copies_on(const struct listing *listing, int id)
{
	return node_index(id) < 0 ? 0 : listing->status.copy_bytes[node_index(id)];
}

static void print_totals(const struct listing *listing)
{
	const __u64 *counters = listing->status.counters;
	char title[32];

	putchar('\n');
	for (int node = 0; node < MAX_NODE_IDS; node++) {
		struct label bytes = format_size(listing->node_bytes[node]);

		snprintf(title, sizeof(title), "Node %d", node);
		if (copies_on(listing, node))
			summary_line(stdout, "", title, "%s; the process has %s of copies there",
				     bytes.text, format_size(copies_on(listing, node)).text);
		else if (listing->node_bytes[node])
			summary_line(stdout, "", title, "%s", bytes.text);
	}
	summary_print_causes(stdout, "", counters, DROPPED);
}

static void json_totals(const struct listing *listing)
{
	json_open_array("nodes");
	for (int node = 0; node < MAX_NODE_IDS; node++) {
		if (!listing->node_bytes[node] && !copies_on(listing, node))
			continue;
		json_open_object(NULL);
		json_node_id("node", node);
		json_integer("bytes", listing->node_bytes[node]);
		json_integer("copy_bytes", copies_on(listing, node));
		json_close();
	}
	json_close();
	json_open_object("counters");
	for (int i = 0; i < NUMAHOME_NR_COUNTERS; i++)
		if (counter_info[i].group == DROPPED)
			json_integer(counter_info[i].name, listing->status.counters[i]);
	json_close();
}

/* Any failure here means that there are no copies to show. */
static void learn_copies(struct listing *listing, pid_t pid)
{
	int fd = device_open(), count = 0;

	if (fd < 0)
		return;
	if (!device_status(fd, pid, &listing->status, NULL) &&
	    sum(listing->status.copy_bytes, MAX_NODES))
		count = device_regions(fd, pid, &listing->regions);
	listing->reader.regions = listing->regions;
	listing->reader.region_count = count < 0 ? 0 : count;
	close(fd);
}

/* With a @range, its runs; without, every mapping. */
static void list_process(pid_t pid, const struct range *range, bool json)
{
	struct listing listing = { .json = json };

	mappings_require(pid, &listing.mappings);
	pages_open(&listing.reader, pid);
	learn_copies(&listing, pid);
	if (json) {
		json_begin(stdout);
		json_integer("pid", pid);
		json_open_long_array(range ? "runs" : "mappings");
	} else {
		printf("%-*s %9s %6s  %-10s %s\n", RANGE_WIDTH, "ADDRESSES", "SIZE", "PAGES",
		       "NODE", "MAPPING");
	}
	if (range)
		walk(&listing, *range, list_run);
	else
		for (size_t i = 0; i < listing.mappings.count; i++)
			list_mapping(&listing, &listing.mappings.list[i]);
	if (json) {
		json_close();
		json_totals(&listing);
		json_end();
	} else if (sum(listing.node_bytes, MAX_NODE_IDS)) {
		print_totals(&listing);
	}
	pages_close(&listing.reader);
	mappings_free(&listing.mappings);
	free(listing.regions);
	free(listing.parts);
}

static int node_of_frame(__u64 pfn)
{
	struct frames frames;
	int error, node = NO_NODE;

	require_feature("lookup");
	error = frames_open(&frames) ?: frames_node(&frames, pfn, &node);
	frames_close(&frames);
	if (error == -EACCES || error == -EPERM)
		fail("only %s may look up page frames; 'numahome where PID ADDR' needs no root",
		     geteuid() ? "root" : "the host's root");
	if (error == -ERANGE)
		fail("frame %#llx is past the end of memory; a PFN is a physical address / %llu",
		     pfn, base_page());
	if (error)
		fail("cannot read " MODULE_DIRECTORY "/pfn_to_node: %s", strerror(-error));
	return node;
}

static void show_frame(const char *text, bool json)
{
	__u64 pfn;
	int node;

	if (!parse_number(text, &pfn))
		usage_error("'%s' is not a frame number; write it in decimal, or with 0x", text);
	node = node_of_frame(pfn);
	if (json) {
		json_begin(stdout);
		json_integer("pfn", pfn);
		json_node_id("node", node);
		json_end();
	} else if (node < 0) {
		printf("frame %llu (0x%llx): a hole, or offline memory\n", pfn, pfn);
	} else {
		printf("frame %llu (0x%llx): node %d\n", pfn, pfn, node);
	}
}

static int show_where(const struct arguments *arguments)
{
	const char *pfn = arguments->option[OPT_PFN];
	bool json = arguments->option[OPT_JSON];
	struct range range;

	if (!pfn == !arguments->count)
		usage_error("name either a process or a frame; usage: numahome where %s",
			    where_command.usage);
	if (arguments->count == 2)
		range = range_argument(arguments->operands[1], false);
	if (pfn)
		show_frame(pfn, json);
	else
		list_process(pid_argument(arguments->operands[0]),
			     arguments->count == 2 ? &range : NULL, json);
	return EXIT_SUCCESS;
}

const struct command where_command = {
	.name = "where",
	.usage = "[--json] PID [ADDR[+LEN]] | --pfn PFN",
	.summary = "Show on which nodes a process's pages lie",
	.details = "Without an address it sums up each mapping; with one it lists runs of pages.\n"
		   "ADDR is hexadecimal; LEN is a size such as 4096, 0x1000, 4k or 1GiB. A range\n"
		   "from /proc/PID/maps works too. No page is faulted in.\n",
	.options = TAKES(PFN) | TAKES(JSON),
	.max_operands = 2,
	.run = show_where,
};
