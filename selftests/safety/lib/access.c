// SPDX-License-Identifier: GPL-2.0
#include <linux/futex.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../../lib/util.h"
#include "access.h"

const char * const route_names[NR_ROUTES] = {
	[BY_CPU] = "the CPU",
	[BY_SYSCALL] = "a system call",
	[BY_FUTEX] = "a futex",
	[BY_GUP] = "process_vm_*",
	[BY_PROC_MEM] = "/proc/self/mem",
};

static __thread sigjmp_buf recovery;
static __thread void *may_fault;

static void on_fault(int signal, siginfo_t *info, void *context)
{
	(void)context;
	if (!may_fault || info->si_addr != may_fault)
		die("signal %d at %p, outside the modelled accesses", signal, info->si_addr);
	may_fault = NULL;
	siglongjmp(recovery, 1);
}

void catch_faults(void)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER };

	MUST(sigaction(SIGSEGV, &action, NULL));
	MUST(sigaction(SIGBUS, &action, NULL));
}

static bool by_cpu(uint32_t *address, uint32_t *value, bool store)
{
	if (sigsetjmp(recovery, 0))
		return false;
	WRITE_ONCE(may_fault, address);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (store)
		WRITE_ONCE(*address, *value);
	else
		*value = READ_ONCE(*address);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	WRITE_ONCE(may_fault, NULL);
	return true;
}

static bool succeeded(long result, int fault_errno, enum route route)
{
	if (result < 0 && errno != fault_errno)
		die("an access by %s failed: %m", route_names[route]);
	return result >= 0;
}

static bool by_syscall(uint32_t *to, uint32_t *from)
{
	static __thread int fd;

	if (!fd)
		fd = MUST(memfd_create("bounce", 0));
	return succeeded(pwrite(fd, from, sizeof(*from), 0), EFAULT, BY_SYSCALL) &&
	       succeeded(pread(fd, to, sizeof(*to), 0), EFAULT, BY_SYSCALL);
}

/* Both futex operations first try with page faults disabled. */
static bool by_futex(uint32_t *address, uint32_t *value, bool store)
{
	uint32_t other = 0;
	long result;

	if (store)
		result = syscall(SYS_futex, &other, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
				 FUTEX_OP(FUTEX_OP_SET, *value, FUTEX_OP_CMP_EQ, 0));
	else
		result = syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &other,
				 *value);
	if (result < 0 && errno == EAGAIN) {
		*value = ~*value;
		return true;
	}
	return succeeded(result, EFAULT, BY_FUTEX);
}

static bool by_gup(uint32_t *address, uint32_t *value, bool store)
{
	struct iovec local = { value, sizeof(*value) }, remote = { address, sizeof(*address) };

	return succeeded((store ? process_vm_writev : process_vm_readv)
			 (getpid(), &local, 1, &remote, 1, 0), EFAULT, BY_GUP);
}

static bool by_proc_mem(uint32_t *address, uint32_t *value, bool store)
{
	int fd = MUST(open("/proc/self/mem", O_RDWR));
	bool done = succeeded(store ? pwrite(fd, value, sizeof(*value), (off_t)address) :
				      pread(fd, value, sizeof(*value), (off_t)address),
			      EIO, BY_PROC_MEM);

	close(fd);
	return done;
}

static bool try_access(uint32_t *address, uint32_t *value, enum route route, bool store)
{
	switch (route) {
	case BY_SYSCALL:
		return store ? by_syscall(address, value) : by_syscall(value, address);
	case BY_FUTEX:
		return by_futex(address, value, store);
	case BY_GUP:
		return by_gup(address, value, store);
	case BY_PROC_MEM:
		return by_proc_mem(address, value, store);
	default:
		return by_cpu(address, value, store);
	}
}

bool try_load(uint32_t *address, uint32_t *value, enum route route)
{
	return try_access(address, value, route, false);
}

bool try_store(uint32_t *address, uint32_t value, enum route route)
{
	return try_access(address, &value, route, true);
}
