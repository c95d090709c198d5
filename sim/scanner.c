// SPDX-License-Identifier: GPL-2.0
#include "scanner.h"

static struct nh_nodes all_nodes(const struct sim_world *world)
{
	struct nh_nodes nodes = {};

	for (int node = 0; node < world->machine.nr_nodes; node++)
		nh_nodes_add(&nodes, node);
	return nodes;
}

static int distance(int from, int to)
{
	return from == to ? 10 : 20;
}

static void free_accessor(struct nh_accessor *accessor)
{
	g_free(accessor->page_history);
	g_free(accessor);
}

static void free_evidence(struct nh_region *evidence)
{
	struct nh_accessor *accessor, *next;

	for (accessor = evidence->accessors; accessor; accessor = next) {
		next = accessor->next;
		free_accessor(accessor);
	}
	g_free(evidence->outcomes);
	g_free(evidence);
}

static void fit_page_histories(struct nh_region *evidence)
{
	nh_for_each_accessor(accessor, evidence) {
		if (!nh_region_is_tracked(evidence))
			g_clear_pointer(&accessor->page_history, g_free);
		else if (!accessor->page_history)
			accessor->page_history = g_new0(struct nh_page_history, 1);
	}
}

static void add_accessors(struct sim_world *world, struct sim_region *region)
{
	region->is_filled = false;
	region->in_use = true;
	if (!region->evidence) {
		region->evidence = g_new0(struct nh_region, 1);
		region->evidence->key = region->key;
		nh_recall_region(&world->policy, region->evidence);
	}
	for (int node = 0; node < world->machine.nr_nodes; node++) {
		struct nh_accessor *accessor;

		if (!region->tables[node])
			continue;
		accessor = nh_region_accessor(region->evidence, node);
		if (!accessor)
			nh_pace_add_accessor(&world->policy, region->evidence,
					     g_new0(struct nh_accessor, 1), node);
		else if (accessor->pruned)
			nh_pace_readmit(&world->policy, region->evidence, accessor);
	}
}

static int compare_keys(const void *a, const void *b)
{
	const struct sim_region *const *first = a, *const *second = b;

	return ((*first)->key > (*second)->key) - ((*first)->key < (*second)->key);
}

/* Merge the regions that have been filled since the last pass into the known ones. */
static void discover(struct sim_scanner *scanner, struct sim_world *world)
{
	GPtrArray *known = scanner->regions, *filled = world->memory.filled;
	unsigned int k = 0, f = 0;

	g_ptr_array_sort(filled, compare_keys);
	scanner->regions = g_ptr_array_sized_new(known->len + filled->len);
	while (k < known->len || f < filled->len) {
		int order = k == known->len ? 1 : f == filled->len ? -1 :
			    compare_keys(&known->pdata[k], &filled->pdata[f]);
		struct sim_region *region = order <= 0 ? known->pdata[k] : filled->pdata[f];

		k += order <= 0;
		f += order >= 0;
		if (region->is_filled)
			add_accessors(world, region);
		if (region->in_use)
			g_ptr_array_add(scanner->regions, region);
	}
	g_ptr_array_free(known, true);
	g_ptr_array_set_size(filled, 0);
	world->memory.new_tables = 0;
}

static void look(struct sim_scanner *scanner, const struct sim_costs *costs,
		 struct sim_region *region, int node, enum nh_depth depth, struct nh_sighting *seen)
{
	sim_region_look(region, node, depth, seen);
	scanner->cost_ns += costs->look_ns;
	if (sim_region_is_leaf(region) || !nh_pages_any(&seen->pages))
		return;
	scanner->cost_ns += costs->page_ns * NH_REGION_PAGES;
	if (depth == NH_CLEAR_PAGES)
		scanner->cost_ns += costs->page_ns * nh_pages_count(&seen->pages);
}

static void follow_zoom(struct sim_world *world, struct sim_region *region)
{
	if (region->zoomed == nh_region_is_zoomed(region->evidence))
		return;
	region->zoomed = !region->zoomed;
	world->counters.zooms += region->zoomed;
	sim_region_drop_tables(&world->memory, region);
}

static void forget(void *key, void *value, void *data)
{
	struct sim_region *region = value;
	struct sim_world *world = data;

	if (region->evidence)
		nh_recall_forget_region(&world->policy, region->evidence);
	g_clear_pointer(&region->evidence, free_evidence);
	region->in_use = false;
	region->zoomed = false;
}

static void tidy(struct sim_world *world, struct sim_region *region)
{
	struct nh_accessor *accessor;

	while ((accessor = nh_recall_forget_accessor(&world->policy, region->evidence)))
		free_accessor(accessor);
	region->in_use = nh_region_is_in_use(region->evidence);
	if (region->in_use)
		return;
	sim_region_drop_copies(&world->memory, region);
	if (region->evidence->accessors)
		nh_recall_sleep(&world->policy, region->evidence);
	else
		forget(NULL, region, world);
}

static void tidy_if_sleeping(void *key, void *value, void *world)
{
	struct sim_region *region = value;

	if (region->evidence && !region->in_use)
		tidy(world, region);
}

static void open_region(struct sim_scanner *scanner, struct sim_world *world,
			struct sim_region *region)
{
	enum nh_depth depth = nh_pace_open_region(&world->policy, region->evidence);
	struct nh_sighting seen;

	nh_for_each_accessor(accessor, region->evidence) {
		if (accessor->pruned)
			continue;
		look(scanner, &world->machine.costs, region, accessor->node, depth, &seen);
		nh_pace_note_opening(&world->policy, region->evidence, accessor, &seen);
		if (nh_pace_is_idle(&world->policy, region->evidence, accessor)) {
			nh_pace_prune(&world->policy, region->evidence, accessor);
			sim_region_drop_table(region, accessor->node);
		}
	}
	tidy(world, region);
}

static void open_window(struct sim_scanner *scanner, struct sim_world *world)
{
	struct nh_policy *policy = &world->policy;

	if (!scanner->first) {
		unsigned int new_tables = world->memory.new_tables;

		discover(scanner, world);
		nh_pace_begin_pass(policy, new_tables);
		world->counters.passes++;
		if (nh_recall_time_to_tidy(policy))
			g_hash_table_foreach(world->memory.regions, tidy_if_sleeping, world);
	}
	nh_pace_begin_window(policy);
	world->counters.windows++;
	scanner->end = scanner->first;
	while (scanner->end < scanner->regions->len &&
	       !nh_pace_slice_is_full(policy, scanner->end - scanner->first, scanner->cost_ns))
		open_region(scanner, world, scanner->regions->pdata[scanner->end++]);
}

static void read_region(struct sim_scanner *scanner, struct sim_world *world,
			struct sim_region *region)
{
	enum nh_depth depth = nh_pace_reading_depth(region->evidence);
	struct nh_sighting seen;

	nh_for_each_accessor(accessor, region->evidence) {
		if (accessor->pruned)
			continue;
		look(scanner, &world->machine.costs, region, accessor->node, depth, &seen);
		nh_pace_note_reading(&world->policy, region->evidence, accessor, &seen);
	}
	nh_pace_close_region(&world->policy, region->evidence);
}

/* A node's table tells where a page lies only if it maps the original. */
static void locate(const struct sim_region *region, struct nh_homes *homes)
{
	struct nh_pages visible = {};

	nh_nodes_for_each(node, nh_region_active_nodes(region->evidence)) {
		struct nh_pages pages = region->evidence->recent;
		struct nh_pages copies = sim_region_copies_on(region, node);

		if (region->huge && nh_pages_any(&pages))
			nh_pages_fill(&pages);
		nh_pages_andnot(&pages, &copies);
		if (region->tables[node])
			nh_pages_or(&visible, &pages);
	}
	nh_homes_clear(homes);
	for (unsigned int i = 0; i < region->nr_homes; i++) {
		for (int chunk = 0; chunk < NH_CHUNKS; chunk++)
			nh_homes_add(homes, region->homes[i].node, chunk,
				     region->homes[i].pages.chunk[chunk] & visible.chunk[chunk]);
	}
}

static void decide_region(struct sim_scanner *scanner, struct sim_world *world,
			  struct sim_movers *movers, struct sim_region *region)
{
	struct nh_decision *decision = &scanner->decision;
	const struct sim_costs *costs = &world->machine.costs;

	scanner->cost_ns += costs->decide_ns;
	if (nh_decide_needs_homes(region->evidence)) {
		locate(region, &decision->homes);
		if (!region->huge)
			scanner->cost_ns += costs->page_ns * nh_pages_count(&decision->homes.known);
	}
	if (!nh_decide_review(&world->policy, region->evidence, decision))
		return;
	fit_page_histories(region->evidence);
	decision->has_copies = nh_nodes_any(region->copy_nodes);
	nh_decide_actions(&world->policy, region->evidence, decision);
	fit_page_histories(region->evidence);

	if (decision->drop_copies)
		sim_region_drop_copies(&world->memory, region);
	for (unsigned int i = 0; i < decision->nr_actions; i++)
		sim_movers_queue(movers, region, &decision->actions[i]);
	follow_zoom(world, region);
}

static void read_window(struct sim_scanner *scanner, struct sim_world *world,
			struct sim_movers *movers)
{
	struct sim_region **regions = (struct sim_region **)scanner->regions->pdata;

	for (unsigned int i = scanner->first; i < scanner->end; i++) {
		if (regions[i]->in_use)
			read_region(scanner, world, regions[i]);
	}
	nh_pace_end_window(&world->policy, all_nodes(world),
			   scanner->end - scanner->first == scanner->regions->len);
	for (unsigned int i = scanner->first; i < scanner->end; i++) {
		if (regions[i]->in_use)
			decide_region(scanner, world, movers, regions[i]);
	}
}

/* Returns the time at which the step's work is over. */
static s64 pay(struct sim_scanner *scanner, struct sim_world *world)
{
	s64 end_ns = world->now_ns + scanner->cost_ns;

	sim_spend_time(&world->budgets, &world->machine, end_ns, scanner->cost_ns);
	world->counters.scan_ns += scanner->cost_ns;
	scanner->cost_ns = 0;
	return end_ns;
}

static void rest(struct sim_scanner *scanner, struct sim_world *world, unsigned int ms)
{
	s64 paid_ns = world->budgets.scan_clock_ns;

	scanner->phase = SIM_OPEN;
	scanner->next_ns = max(paid_ns, world->now_ns + ms * NSEC_PER_MSEC);
	scanner->wake_at_ns = max(paid_ns,
				  world->now_ns + nh_pace_shortest_rest(ms) * NSEC_PER_MSEC);
	sim_scanner_notice_faults(scanner, world);
}

static void finish_window(struct sim_scanner *scanner, struct sim_world *world)
{
	struct nh_policy *policy = &world->policy;

	scanner->first = scanner->end < scanner->regions->len ? scanner->end : 0;
	if (!scanner->first) {
		nh_pace_end_pass(policy);
		rest(scanner, world, policy->pace.period_ms);
	} else if (nh_pace_growth_ends_rest(policy, world->memory.new_tables)) {
		rest(scanner, world, 0);
	} else {
		rest(scanner, world, nh_pace_rest_in_pass(policy));
	}
}

/* No mover is busy, and the time is scanner->next_ns or later. */
void sim_scanner_step(struct sim_scanner *scanner, struct sim_world *world,
		      struct sim_movers *movers)
{
	switch (scanner->phase) {
	case SIM_OPEN:
		open_window(scanner, world);
		scanner->phase = SIM_READ;
		scanner->next_ns = pay(scanner, world) +
				   world->policy.pace.window_ms * NSEC_PER_MSEC;
		break;
	case SIM_READ:
		read_window(scanner, world, movers);
		scanner->phase = SIM_FINISH;
		scanner->next_ns = pay(scanner, world);
		if (scanner->end < scanner->regions->len)
			break;
		if (!nh_pace_worth_moving(&world->policy, !scanner->first))
			sim_movers_discard(movers, false);
		sim_movers_start(movers, &world->machine, scanner->next_ns);
		break;
	case SIM_FINISH:
		finish_window(scanner, world);
	}
}

/* The job's faults may cut a rest short. */
void sim_scanner_notice_faults(struct sim_scanner *scanner, struct sim_world *world)
{
	struct sim_memory *memory = &world->memory;

	if (scanner->phase == SIM_OPEN &&
	    (memory->copies_written ||
	     nh_pace_growth_ends_rest(&world->policy, memory->new_tables)))
		scanner->next_ns = max(world->now_ns, scanner->wake_at_ns);
	memory->copies_written = false;
}

void sim_scanner_init(struct sim_scanner *scanner, struct sim_world *world)
{
	struct nh_nodes nodes = all_nodes(world);

	scanner->regions = g_ptr_array_new();
	world->policy.rules = world->machine.rules;
	nh_places_set(&world->policy.places, distance, nodes, nodes, nodes);
	nh_pace_init(&world->policy);
	rest(scanner, world, world->machine.rules.period_min_ms);
}

/* Throw all evidence away. No move is queued. */
void sim_scanner_vacate(struct sim_scanner *scanner, struct sim_world *world)
{
	g_hash_table_foreach(world->memory.regions, forget, world);
	scanner->first = 0;
	nh_pace_restart(&world->policy);
	rest(scanner, world, world->machine.rules.period_min_ms);
}

void sim_scanner_destroy(struct sim_scanner *scanner, struct sim_world *world)
{
	g_hash_table_foreach(world->memory.regions, forget, world);
	g_ptr_array_free(scanner->regions, true);
}
