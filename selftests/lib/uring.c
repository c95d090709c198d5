// SPDX-License-Identifier: GPL-2.0
#include <linux/io_uring.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "uring.h"
#include "util.h"

/* A ring of one entry, so its queues fit a page each. */
struct pin {
	int fd;
	struct io_uring_params params;
	char *rings;
	struct io_uring_sqe *sqe;
};

bool have_io_uring(void)
{
	struct io_uring_params params = {};
	int fd = syscall(SYS_io_uring_setup, 1, &params);

	return fd >= 0 && !close(fd);
}

static void *map_ring(int fd, off_t offset)
{
	return (void *)MUST(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset));
}

struct pin *pin_memory(void *start, size_t bytes)
{
	struct iovec buffer = { start, bytes };
	struct pin *pin = calloc(1, sizeof(*pin));

	if (!pin)
		die("out of memory");
	pin->fd = MUST(syscall(SYS_io_uring_setup, 1, &pin->params));
	pin->rings = map_ring(pin->fd, IORING_OFF_SQ_RING);
	pin->sqe = map_ring(pin->fd, IORING_OFF_SQES);
	MUST(syscall(SYS_io_uring_register, pin->fd, IORING_REGISTER_BUFFERS, &buffer, 1));
	return pin;
}

static __u32 *ring_field(struct pin *pin, __u32 offset)
{
	return (__u32 *)(pin->rings + offset);
}

static int submit_and_wait(struct pin *pin)
{
	const struct io_cqring_offsets *cq = &pin->params.cq_off;
	struct io_uring_cqe *cqes = (void *)ring_field(pin, cq->cqes);
	__u32 head = *ring_field(pin, cq->head);
	int result;

	__atomic_fetch_add(ring_field(pin, pin->params.sq_off.tail), 1, __ATOMIC_RELEASE);
	MUST(syscall(SYS_io_uring_enter, pin->fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	result = cqes[head & *ring_field(pin, cq->ring_mask)].res;
	__atomic_store_n(ring_field(pin, cq->head), head + 1, __ATOMIC_RELEASE);
	return result;
}

void write_through_pin(struct pin *pin, void *address, const void *data, size_t bytes)
{
	int source = MUST(memfd_create("source", 0));
	int result;

	MUST(write(source, data, bytes));
	*pin->sqe = (struct io_uring_sqe) {
		.opcode = IORING_OP_READ_FIXED,
		.fd = source,
		.addr = (uintptr_t)address,
		.len = bytes,
	};
	result = submit_and_wait(pin);
	if (result != (int)bytes)
		die("a fixed read of %zu bytes returned %d", bytes, result);
	close(source);
}

void unpin_memory(struct pin *pin)
{
	MUST(syscall(SYS_io_uring_register, pin->fd, IORING_UNREGISTER_BUFFERS, NULL, 0));
	munmap(pin->sqe, PAGE);
	munmap(pin->rings, PAGE);
	close(pin->fd);
	free(pin);
}
