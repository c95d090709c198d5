// SPDX-License-Identifier: GPL-2.0
/*
 * The meter: a QEMU TCG plugin that counts instructions by mode, and the misses
 * of a modelled cache by whether the memory is on the CPU's own node. It knows
 * the topology from its arguments and trusts the guest for nothing but the
 * addresses of two kernel functions.
 *
 * Arguments: mib=SIZE starts the next node, and each cpu=N after it belongs to it.
 * record=PATH and interval=MS are for the guest to record with.
 */
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "isa.h"
#include "oracle.h"
#include "protocol.h"
#include "qemu-plugin.h"
#include "recorder.h"

#define NO_NODE		(-1)

/* A private 512 KiB cache for each CPU, with least-recently-used replacement. */
#define LINE_SIZE	64
#define CACHE_SETS	2048
#define CACHE_WAYS	4

#define KERNEL_STACK_SIZE 32768

struct frame {
	int node;
	__u64 number;
};

/* Written only by the CPU's own thread, so nothing is locked. */
struct cpu {
	alignas(LINE_SIZE) struct meter_counts counts;
	bool paused;
	int node;
	__u64 space;	/* stands for the address space that is loaded */
	__u64 scanner_stack;
	__u64 missed_page;
	struct frame missed_frame;
	__u32 tags[CACHE_SETS][CACHE_WAYS];	/* most recent first */
};

/*
 * QEMU 7.2 does not give a plugin the guest's physical address. It adds the
 * node's offset among the RAM blocks to the offset in the machine's RAM, which
 * counts the nodes before it twice and leaves out what is not RAM. QEMU 10
 * gives the address, and that is taken out here.
 */
static __u64 node_start[MAX_NODES], node_bytes[MAX_NODES], total_bytes;

int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static __u64 plugin_id;
static const struct isa *isa;
static enum meter_mode mode = METER_OFF, wanted_mode;
static struct cpu cpus[MAX_CPUS];
static struct meter_probes probes, wanted_probes;
static struct meter_oracle oracle;
static int nr_cpus, nr_nodes;
static char *recording_path;
static unsigned int recording_interval_ms;

static bool is_kernel(__u64 address)
{
	return address >> isa->kernel_bit & 1;
}

static void add(__u64 *counter, __u64 amount)
{
	__atomic_store_n(counter, *counter + amount, __ATOMIC_RELAXED);
}

/*
 * A wait loop is a block that pauses or yields, and the block after it. How long
 * it spins says only when the host next ran the other CPU, so it is counted apart.
 */
static void count_block(struct cpu *cpu, __u64 *counter, void *instructions)
{
	add(cpu->paused ? &cpu->counts.spin : counter, (uintptr_t)instructions);
	cpu->paused = false;
}

static void on_user_block(unsigned int index, void *instructions)
{
	count_block(&cpus[index], &cpus[index].counts.user, instructions);
}

static void on_kernel_block(unsigned int index, void *instructions)
{
	count_block(&cpus[index], &cpus[index].counts.kernel, instructions);
}

static void on_pause_block(unsigned int index, void *instructions)
{
	add(&cpus[index].counts.spin, (uintptr_t)instructions);
	cpus[index].paused = true;
}

/* Tags are virtual addresses, so that a hit needs no translation. */
static inline bool cache_hit(struct cpu *cpu, __u64 address)
{
	__u32 *set = cpu->tags[address / LINE_SIZE % CACHE_SETS];
	__u32 tag = address / LINE_SIZE / CACHE_SETS, displaced = tag;

	for (int way = 0; way < CACHE_WAYS; way++) {
		__u32 found = set[way];

		set[way] = displaced;
		if (found == tag)
			return true;
		displaced = found;
	}
	return false;
}

static struct frame frame_of_access(__u32 info, __u64 address)
{
	const struct qemu_plugin_hwaddr *hwaddr = qemu_plugin_get_hwaddr(info, address);
	__u64 place;

	if (!hwaddr || qemu_plugin_hwaddr_is_io(hwaddr))
		return (struct frame){ NO_NODE, 0 };
	place = qemu_plugin_hwaddr_phys_addr(hwaddr);
	if (QEMU_RELEASE != 7)
		place = isa->ram_offset(place, total_bytes);
	for (int node = 0; node < nr_nodes; node++)
		if (place - node_start[node] < node_bytes[node])
			return (struct frame){ node, place / METER_PAGE_SIZE };
	return (struct frame){ NO_NODE, 0 };
}

static inline struct frame count_miss(struct cpu *cpu, __u32 info, __u64 address)
{
	struct frame frame;

	/* Translation is the dear part: do it once for a run of misses in one page. */
	if (cpu->missed_page != address / METER_PAGE_SIZE) {
		cpu->missed_page = address / METER_PAGE_SIZE;
		cpu->missed_frame = frame_of_access(info, address);
	}
	frame = cpu->missed_frame;
	if (frame.node != NO_NODE) {
		add(frame.node == cpu->node ? &cpu->counts.local : &cpu->counts.remote, 1);
		add(&cpu->counts.served[frame.node], 1);
	}
	return frame;
}

static void on_access(unsigned int index, __u32 info, __u64 address, void *unused)
{
	struct cpu *cpu = &cpus[index];

	(void)unused;
	if (!is_kernel(address) && !cache_hit(cpu, address))
		count_miss(cpu, info, address);
}

static void tell_oracle_of_write(unsigned int index, __u32 info, __u64 address, void *unused)
{
	struct mapping *mapping;

	(void)unused;
	if (is_kernel(address) || !qemu_plugin_mem_is_store(info))
		return;
	mapping = oracle_find(index, cpus[index].space, address);
	if (mapping && !__atomic_load_n(&mapping->written, __ATOMIC_RELAXED))
		oracle_note_write(mapping, frame_of_access(info, address).number);
}

static void on_oracle_access(unsigned int index, __u32 info, __u64 address, void *unused)
{
	struct cpu *cpu = &cpus[index];
	struct mapping *mapping;
	struct frame frame;

	tell_oracle_of_write(index, info, address, unused);
	if (is_kernel(address) || cache_hit(cpu, address))
		return;
	frame = count_miss(cpu, info, address);
	mapping = oracle_find(index, cpu->space, address);
	if (mapping && frame.node != NO_NODE)
		oracle_note_miss(mapping, frame.number, cpu->node, frame.node == cpu->node);
}

/*
 * A plugin cannot read the page-table root, which differs between replicas anyway.
 * But a CPU that loads an mm accesses a field of it, whose address will do as a name.
 */
static void on_mm_switch(unsigned int index, __u32 info, __u64 address, void *unused)
{
	(void)info;
	(void)unused;
	cpus[index].space = address - (isa->has_cpu_mask ? index / 64 * sizeof(__u64) : 0);
	cpus[index].missed_page = 0;
}

static void on_push(unsigned int index, __u32 info, __u64 address, void *unused)
{
	(void)info;
	(void)unused;
	cpus[index].scanner_stack = address;
}

/*
 * A plugin does not see the MMU set an accessed bit, but it sees the scanner
 * clear it: that function stores to nothing but such entries and its stack.
 */
static void on_scanner_access(unsigned int index, __u32 info, __u64 address, void *unused)
{
	struct cpu *cpu = &cpus[index];

	(void)unused;
	if (qemu_plugin_mem_is_store(info) &&
	    address - cpu->scanner_stack + KERNEL_STACK_SIZE > 2 * KERNEL_STACK_SIZE)
		add(&cpu->counts.accessed_bits, 1);
}

static void on_recorded_access(unsigned int index, __u32 info, __u64 address, void *unused)
{
	(void)unused;
	if (!is_kernel(address))
		recorder_note(index, cpus[index].node, address, qemu_plugin_mem_is_store(info),
			      !cache_hit(&cpus[index], address));
}

static struct meter_reading take_reading(void)
{
	struct meter_reading reading = { .mode = mode, .oracle = oracle };

	for (int i = 0; i < nr_cpus; i++) {
		const struct meter_counts *counts = &cpus[i].counts;

		reading.counts.user += __atomic_load_n(&counts->user, __ATOMIC_RELAXED);
		reading.counts.kernel += __atomic_load_n(&counts->kernel, __ATOMIC_RELAXED);
		reading.counts.spin += __atomic_load_n(&counts->spin, __ATOMIC_RELAXED);
		reading.counts.local += __atomic_load_n(&counts->local, __ATOMIC_RELAXED);
		reading.counts.remote += __atomic_load_n(&counts->remote, __ATOMIC_RELAXED);
		reading.counts.accessed_bits += __atomic_load_n(&counts->accessed_bits,
								__ATOMIC_RELAXED);
		for (int node = 0; node < nr_nodes; node++)
			reading.counts.served[node] += __atomic_load_n(&counts->served[node],
								       __ATOMIC_RELAXED);
	}
	return reading;
}

static void on_translation(__u64 id, struct qemu_plugin_tb *block);

/* Until its next switch, each CPU counts as an address space of its own. */
static void forget_spaces(void)
{
	for (int i = 0; i < nr_cpus; i++)
		cpus[i].space = i;
}

static bool tells_oracle(void)
{
	return mode == METER_ORACLE || mode == METER_REHEARSAL;
}

/* QEMU has stopped every CPU and thrown all translated code away. */
static void on_reset(__u64 id)
{
	bool rehearsed = mode == METER_REHEARSAL && wanted_mode == METER_ORACLE;

	if (mode == METER_RECORDING)
		recorder_stop();
	if (rehearsed)
		oracle_end_rehearsal();
	else if (tells_oracle())
		oracle = oracle_stop();
	if (!probes.switch_mm.start)
		forget_spaces();
	mode = wanted_mode;
	probes = mode == METER_MISSES || tells_oracle() ? wanted_probes : (struct meter_probes){};
	if (tells_oracle() && !rehearsed)
		oracle_start(node_bytes, nr_nodes);
	if (mode == METER_RECORDING)
		recorder_start(recording_path, nr_nodes, recording_interval_ms);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
}

static void on_request(unsigned int index, void *host_address)
{
	struct meter_page *page = (void *)((uintptr_t)host_address & -METER_PAGE_SIZE);
	enum meter_mode requested = (struct meter_request *)host_address - page->requests;

	(void)index;
	page->reading = take_reading();
	if (requested != METER_ABSENT && requested < METER_MODES && requested != mode) {
		wanted_mode = requested;
		wanted_probes = page->probes;
		qemu_plugin_reset(plugin_id, on_reset);
	}
}

static struct code code_of(const struct qemu_plugin_insn *insn)
{
	struct code code = { .size = qemu_plugin_insn_size(insn) };

	if (code.size > sizeof(code.bytes))
		code.size = sizeof(code.bytes);
#if QEMU_RELEASE == 7
	memcpy(code.bytes, qemu_plugin_insn_data(insn), code.size);
#else
	qemu_plugin_insn_data(insn, code.bytes, code.size);
#endif
	return code;
}

/* Return: the host's address of the request that starts the block, or NULL. */
static void *find_request(const struct qemu_plugin_tb *block)
{
	const struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(block, 0);
	struct code code = code_of(first);

	if (qemu_plugin_tb_vaddr(block) % METER_PAGE_SIZE >= offsetof(struct meter_page, reading) ||
	    code.size != isa->request_size || memcmp(code.bytes, isa->request, code.size))
		return NULL;
	return qemu_plugin_insn_haddr(first);
}

static void watch(struct qemu_plugin_insn *insn,
		  void (*callback)(unsigned int index, __u32 info, __u64 address, void *data))
{
	qemu_plugin_register_vcpu_mem_cb(insn, callback, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_RW,
					 NULL);
}

/*
 * The last instruction, nearly always a jump, call or return, is left out. QEMU
 * 7.2 would keep a pointer to its callbacks after the block, and follow it
 * after a reset has freed them.
 */
static void watch_accesses(struct qemu_plugin_tb *block)
{
	for (size_t i = 0; i + 1 < qemu_plugin_tb_n_insns(block); i++)
		watch(qemu_plugin_tb_get_insn(block, i),
		      tells_oracle() ? on_oracle_access : on_access);
}

static bool is_in(const struct meter_function *function, const struct qemu_plugin_insn *insn)
{
	return qemu_plugin_insn_vaddr(insn) - function->start < function->end - function->start;
}

/* The last instruction is left out, as above. */
static void watch_probes(struct qemu_plugin_tb *block)
{
	bool is_entry = qemu_plugin_tb_vaddr(block) == probes.switch_mm.start;

	for (size_t i = 0; i + 1 < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(block, i);

		if (is_in(&probes.switch_mm, insn) && isa->names_mm(code_of(insn), is_entry))
			watch(insn, on_mm_switch);
		else if (is_in(&probes.scanner, insn))
			watch(insn, isa->pushes(code_of(insn)) ? on_push : on_scanner_access);
		else if (tells_oracle() && isa->stores_to_user(code_of(insn)))
			watch(insn, tell_oracle_of_write);
	}
}

static bool waits(const struct qemu_plugin_tb *block, size_t count)
{
	while (count--)
		if (isa->waits(code_of(qemu_plugin_tb_get_insn(block, count))))
			return true;
	return false;
}

/*
 * QEMU keeps the pointer that watch_accesses() must avoid only if the instruction
 * calls a helper, and string instructions call none unless they leave the block's page.
 */
static bool ends_in_watchable_string(const struct qemu_plugin_tb *block, size_t count)
{
	const struct qemu_plugin_insn *last = qemu_plugin_tb_get_insn(block, count - 1);
	__u64 end = qemu_plugin_insn_vaddr(last) + qemu_plugin_insn_size(last);

	return isa->fills_memory(code_of(last)) &&
	       end / METER_PAGE_SIZE == qemu_plugin_tb_vaddr(block) / METER_PAGE_SIZE;
}

/*
 * A page is often first touched by memset() or read(), so a recording takes in
 * string instructions and the kernel's code.
 */
static void record_accesses(struct qemu_plugin_tb *block, size_t count)
{
	if (!ends_in_watchable_string(block, count))
		count--;
	for (size_t i = 0; i < count; i++)
		watch(qemu_plugin_tb_get_insn(block, i), on_recorded_access);
}

static void on_translation(__u64 id, struct qemu_plugin_tb *block)
{
	size_t count = qemu_plugin_tb_n_insns(block);
	bool kernel = is_kernel(qemu_plugin_tb_vaddr(block));
	void (*on_block)(unsigned int index, void *data) = kernel ? on_kernel_block : on_user_block;
	void *request = count ? find_request(block) : NULL;

	(void)id;
	if (request)
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_request, QEMU_PLUGIN_CB_NO_REGS,
						     request);
	if (mode == METER_OFF || !count)
		return;
	if (mode == METER_RECORDING) {
		record_accesses(block, count);
		return;
	}
	if (waits(block, count))
		on_block = on_pause_block;
	qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, QEMU_PLUGIN_CB_NO_REGS,
					     (void *)count);
	if (mode == METER_INSTRUCTIONS)
		return;
	if (kernel)
		watch_probes(block);
	else
		watch_accesses(block);
	if (tells_oracle() && ends_in_watchable_string(block, count))
		watch(qemu_plugin_tb_get_insn(block, count - 1), tell_oracle_of_write);
}

static bool parse_argument(const char *argument)
{
	unsigned int value;
	char rest;

	if (sscanf(argument, "mib=%u%c", &value, &rest) == 1 && nr_nodes < MAX_NODES) {
		node_start[nr_nodes] = QEMU_RELEASE == 7 ? 2 * total_bytes : total_bytes;
		node_bytes[nr_nodes] = (__u64)value << 20;
		total_bytes += node_bytes[nr_nodes++];
		return true;
	}
	if (sscanf(argument, "cpu=%u%c", &value, &rest) == 1 && nr_nodes && value < MAX_CPUS) {
		cpus[value].node = nr_nodes - 1;
		if ((int)value >= nr_cpus)
			nr_cpus = value + 1;
		return true;
	}
	if (!strncmp(argument, "record=", strlen("record="))) {
		recording_path = strdup(argument + strlen("record="));
		return recording_path;
	}
	return sscanf(argument, "interval=%u%c", &recording_interval_ms, &rest) == 1;
}

int qemu_plugin_install(__u64 id, const struct qemu_info *info, int argc, char **argv)
{
	isa = isa_of(info->target_name);
	if (!isa) {
		fprintf(stderr, "meter: cannot read %s code\n", info->target_name);
		return -1;
	}
	for (int i = 0; i < argc; i++) {
		if (!parse_argument(argv[i])) {
			fprintf(stderr, "meter: bad argument '%s' (limits: %d nodes, %d CPUs)\n",
				argv[i], MAX_NODES, MAX_CPUS);
			return -1;
		}
	}
	if (!nr_cpus) {
		fputs("meter: no topology given; qemu-args writes the arguments\n", stderr);
		return -1;
	}
	if (!recording_path || !recording_interval_ms) {
		fputs("meter: record=PATH and interval=MS are missing; use qemu/run\n", stderr);
		return -1;
	}
	plugin_id = id;
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	return 0;
}
