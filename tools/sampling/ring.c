// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "sampling/ring.h"

struct sample_body {
	__s32 pid, tid;
	__u64 time_ns;
	__u64 abi;
	__u64 registers[NR_REGISTERS + 1];
};

struct fork_body {
	__s32 pid, parent, tid, parent_tid;
};

struct raw_record {
	struct perf_event_header header;
	union {
		struct sample_body sample;
		struct fork_body fork;
		struct {
			__s32 pid, tid;
		} name;
	};
};

static void copy_out(const struct ring *ring, __u64 position, void *to, size_t size)
{
	size_t offset = position & (ring->size - 1), first = min_u64(size, ring->size - offset);

	memcpy(to, ring->data + offset, first);
	memcpy((char *)to + first, ring->data, size - first);
}

static void take_registers(const struct sample_body *sample, struct registers *registers)
{
	for (int i = 0; i < NR_REGISTERS; i++)
		registers->value[i] = sample->registers[perf_place(i)];
	registers->ip = sample->registers[PERF_IP];
}

/* What @raw lacks has been zeroed. Returns false for a record of no interest. */
static bool interpret(const struct raw_record *raw, struct record *record)
{
	size_t length = raw->header.size - sizeof(raw->header);

	record->pid = raw->name.pid;
	record->tid = raw->name.tid;
	switch (raw->header.type) {
	case PERF_RECORD_SAMPLE:
		record->kind = RECORD_SAMPLE;
		record->time_ns = raw->sample.time_ns;
		if (length >= sizeof(raw->sample) && raw->sample.abi == PERF_SAMPLE_REGS_ABI_64)
			take_registers(&raw->sample, &record->registers);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->kind = raw->header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
		record->tid = raw->fork.tid;
		record->parent = raw->fork.parent;
		return record->pid == record->tid;
	case PERF_RECORD_COMM:
		record->kind = RECORD_EXEC;
		return raw->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	default:
		return false;
	}
}

/* Returns the number of samples. Where a record makes no sense, the rest is dropped. */
size_t ring_drain(const struct ring *ring, record_fn visit, void *context)
{
	__u64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	__u64 tail = ring->control->data_tail;
	size_t samples = 0;

	while (head - tail >= sizeof(struct perf_event_header) && head - tail <= ring->size) {
		struct record record = { .node = ring->node };
		struct raw_record raw;

		memset(&raw, 0, sizeof(raw));
		copy_out(ring, tail, &raw.header, sizeof(raw.header));
		if (raw.header.size < sizeof(raw.header) || raw.header.size > head - tail)
			break;
		copy_out(ring, tail, &raw, min_u64(raw.header.size, sizeof(raw)));
		tail += raw.header.size;
		copy_out(ring, tail - sizeof(__u64), &record.time_ns, sizeof(__u64));
		if (!interpret(&raw, &record) || record.pid <= 0 || record.tid <= 0)
			continue;
		samples += record.kind == RECORD_SAMPLE;
		visit(&record, context);
	}
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
	return samples;
}
