// SPDX-License-Identifier: GPL-2.0
/*
 * No ptrace: any stop can make a system call fail with EINTR or come back short, and a thread may
 * enter one at any moment. A running thread gives one perf sample instead. A sleeping one shows
 * its stack pointer in /proc, and has saved on its stack what most callers need.
 */
#include <linux/perf_event.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/clock.h"
#include "sys/file.h"
#include "sys/glimpse.h"

#define PERIOD_NS	1000000
#define POLL_MS		20
#define RING_BYTES	(base_page() + max_u64(2 * GLIMPSE_BYTES, base_page()))

struct sample {
	struct perf_event_header header;
	__u64 abi, registers[NR_REGISTERS + 1];
	__u64 room;
	char stack[GLIMPSE_BYTES];
	__u64 filled;
};

struct sampler {
	int fd;
	struct perf_event_mmap_page *ring;	/* MAP_FAILED without the right to sample */
};

static struct sampler sampler_start(pid_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = PERF_REGISTERS,
		.sample_stack_user = GLIMPSE_BYTES,
		.wakeup_events = 1,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	void *ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	/* For one sample. */
	ioctl(fd, PERF_EVENT_IOC_REFRESH, 1);
	return (struct sampler){ fd, ring };
}

static void sampler_end(struct sampler sampler)
{
	if (sampler.ring != MAP_FAILED)
		munmap(sampler.ring, RING_BYTES);
	if (sampler.fd >= 0)
		close(sampler.fd);
}

static bool take_running(struct glimpse *glimpse, struct sampler sampler)
{
	struct pollfd event = { sampler.ring == MAP_FAILED ? -1 : sampler.fd, POLLIN, 0 };
	struct frame *frame = &glimpse->frame;
	const struct sample *sample;

	if (poll(&event, 1, POLL_MS) != 1 ||
	    __atomic_load_n(&sampler.ring->data_head, __ATOMIC_ACQUIRE) < sizeof(*sample))
		return false;
	sample = (const void *)((const char *)sampler.ring + base_page());
	if (sample->header.type != PERF_RECORD_SAMPLE || sample->abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	for (int i = 0; i < NR_REGISTERS; i++)
		frame->registers[i] = sample->registers[perf_place_by_dwarf(i)];
	frame->pc = sample->registers[PERF_IP];
	frame->known = (1ULL << NR_REGISTERS) - 1;
	glimpse->range.start = frame->registers[DWARF_SP];
	glimpse->range.end = (glimpse->range.start + sample->filled) & -sizeof(__u64);
	memcpy(glimpse->stack, sample->stack, GLIMPSE_BYTES);
	return true;
}

/* The file has "running", or a system call and its arguments, the stack pointer and the PC. */
static bool take_sleeping(struct glimpse *glimpse, const struct peek *peek, pid_t tid)
{
	struct path path = process_path(tid, "syscall");
	struct frame *frame = &glimpse->frame;
	struct range *range = &glimpse->range;
	char before[256], after[256], *last;

	if (file_read(path, before, sizeof(before)))
		return false;
	last = strrchr(before, ' ');
	last = last ? memrchr(before, ' ', last - before) : NULL;
	if (!last || sscanf(last, "%llx %llx", &frame->registers[DWARF_SP], &frame->pc) != 2)
		return false;
	frame->known = 1ULL << DWARF_SP;
	range->start = frame->registers[DWARF_SP] & -NOMINAL_PAGE;
	range->end = range->start;
	while (range_bytes(*range) < GLIMPSE_BYTES &&
	       peek_page(peek, range->end, glimpse->stack + range_bytes(*range)))
		range->end += NOMINAL_PAGE;
	return !file_read(path, after, sizeof(after)) && !strcmp(before, after);
}

/* False if the thread neither slept nor was sampled by the deadline. It gets at least one try. */
bool glimpse_take(struct glimpse *glimpse, const struct peek *peek, pid_t tid, __u64 deadline_ms)
{
	struct sampler sampler;
	bool taken;

	if (take_sleeping(glimpse, peek, tid))
		return true;
	sampler = sampler_start(tid);
	do
		taken = take_running(glimpse, sampler) || take_sleeping(glimpse, peek, tid);
	while (!taken && now_ms() < deadline_ms && file_exists(process_path(tid, "")));
	sampler_end(sampler);
	return taken;
}
