// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "client.h"

#define SYMBOLS		"/proc/kallsyms"
#define FEATURES	"/sys/kernel/numahome/features"

#ifdef __x86_64__
static const struct meter_request request_code = { METER_X86_MARK METER_X86_RET };
#define SWITCH_MM	"switch_mm_irqs_off"
#else
static const struct meter_request request_code = { METER_ARM_MARK METER_ARM_RET };
#define SWITCH_MM	"cpu_do_switch_mm"
#endif

static struct meter_page *page;

static const char * const mode_names[METER_MODES] = {
	[METER_ABSENT] = "absent",
	[METER_OFF] = "off",
	[METER_INSTRUCTIONS] = "instructions",
	[METER_MISSES] = "misses",
	[METER_ORACLE] = "oracle",
	[METER_RECORDING] = "recording",
	[METER_REHEARSAL] = "rehearsal",
};

/* Shared, so that neither fork, KSM nor a per-node copy can stand in for the page. */
static void map_page(const struct meter_probes *probes)
{
	page = mmap(NULL, METER_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		    -1, 0);
	if (page == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map a page for the meter");
	for (int mode = 0; mode < METER_MODES; mode++)
		page->requests[mode] = request_code;
	page->probes = *probes;
	if (mprotect(page, METER_PAGE_SIZE, PROT_READ | PROT_EXEC))
		err(EXIT_FAILURE, "cannot make the meter's page executable");
}

static struct meter_reading request(enum meter_mode mode)
{
	void (*call)(void);

	if (!page)
		map_page(&(struct meter_probes){});
	call = (void *)&page->requests[mode];
	call();
	return page->reading;
}

/* Without the plugin, the reading is all zeroes and its mode is METER_ABSENT. */
struct meter_reading meter_read(void)
{
	return request(METER_ABSENT);
}

struct meter_counts meter_counts_since(const struct meter_counts *start)
{
	struct meter_counts counts = meter_read().counts;

	counts.user -= start->user;
	counts.kernel -= start->kernel;
	counts.spin -= start->spin;
	counts.local -= start->local;
	counts.remote -= start->remote;
	counts.accessed_bits -= start->accessed_bits;
	for (int node = 0; node < MAX_NODES; node++)
		counts.served[node] -= start->served[node];
	return counts;
}

void meter_require(void)
{
	if (meter_read().mode == METER_ABSENT)
		errx(EXIT_FAILURE, "there is no meter here; boot with qemu/run --meter");
}

/* A function ends where the next symbol starts. A module's symbols come in no order. */
static void find_end(struct meter_function *function, const __u64 *addresses, size_t count)
{
	function->end = function->start ? ~0ULL : 0;
	while (count--)
		if (addresses[count] > function->start && addresses[count] < function->end)
			function->end = addresses[count];
}

/* The module has none on a kernel without the patches. */
static bool has_scanner(void)
{
	FILE *file = fopen(FEATURES, "re");
	char line[128];
	bool has = file && fgets(line, sizeof(line), file) && strstr(line, "replicas");

	if (file)
		fclose(file);
	return has;
}

static struct meter_probes find_probes(bool with_scanner)
{
	struct meter_probes probes = {};
	FILE *file = fopen(SYMBOLS, "re");
	size_t count = 0, capacity = 0;
	__u64 *addresses = NULL;
	char line[1024], *rest;

	if (!file)
		err(EXIT_FAILURE, SYMBOLS);
	for (; fgets(line, sizeof(line), file); count++) {
		/* The kernel's own are in order, and Debian's take an emulator long to list. */
		if (!with_scanner && probes.switch_mm.start &&
		    addresses[count - 1] > probes.switch_mm.start)
			break;
		if (count == capacity) {
			capacity = 2 * capacity ?: 1024;
			addresses = reallocarray(addresses, capacity, sizeof(*addresses));
			if (!addresses)
				err(EXIT_FAILURE, "cannot read " SYMBOLS);
		}
		addresses[count] = strtoull(line, &rest, 16);
		rest += strlen(" T ");
		if (!strcmp(rest, SWITCH_MM "\n"))
			probes.switch_mm.start = addresses[count];
		if (!strcmp(rest, "nh_mmu_look\t[numahome]\n"))
			probes.scanner.start = addresses[count];
	}
	find_end(&probes.switch_mm, addresses, count);
	find_end(&probes.scanner, addresses, count);
	free(addresses);
	fclose(file);
	return probes;
}

/*
 * From this process's next change of mode, the meter tells address spaces
 * apart, as the oracle must, and counts accessed bits.
 */
void meter_set_probes(void)
{
	bool with_scanner = has_scanner();
	struct meter_probes probes = find_probes(with_scanner);

	if (!probes.switch_mm.start)
		errx(EXIT_FAILURE, SYMBOLS " does not show where " SWITCH_MM " is; be root");
	if (with_scanner && !probes.scanner.start)
		errx(EXIT_FAILURE, "numahome has no nh_mmu_look, where accessed bits are counted");
	if (page)
		munmap(page, METER_PAGE_SIZE);
	map_page(&probes);
}

/* The mode is the whole guest's. It takes effect once QEMU has stopped every CPU. */
void meter_set_mode(enum meter_mode mode)
{
	meter_require();
	while (request(mode).mode != mode)
		;
}

enum meter_mode meter_parse_mode(const char *name)
{
	for (int mode = METER_OFF; mode <= METER_ORACLE; mode++)
		if (!strcmp(name, mode_names[mode]))
			return mode;
	errx(2, "the meter's modes are off, instructions, misses and oracle, not '%s'", name);
}

const char *meter_mode_name(enum meter_mode mode)
{
	return mode_names[mode];
}

/* As the members of a JSON object. */
void meter_print_counts(const struct meter_counts *counts)
{
	printf("\"user\": %llu, \"kernel\": %llu, \"spin\": %llu, ",
	       counts->user, counts->kernel, counts->spin);
	printf("\"local\": %llu, \"remote\": %llu", counts->local, counts->remote);
}

void meter_print_oracle(const struct meter_oracle *oracle)
{
	if (oracle->overflowed)
		errx(EXIT_FAILURE, "the oracle saw too many pages; give it a shorter time");
	printf("\"misses\": %llu, \"local\": %llu, \"best\": %llu, ",
	       oracle->misses, oracle->local, oracle->best);
	printf("\"best_unsplit\": %llu, \"best_copied\": %llu",
	       oracle->best_unsplit, oracle->best_copied);
	if (oracle->foreseen)
		printf(", \"foreseen\": %llu, \"foreseen_copied\": %llu", oracle->foreseen,
		       oracle->foreseen_copied);
}
