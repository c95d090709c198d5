// SPDX-License-Identifier: GPL-2.0
/*
 * After a write to a copied page, by any route, every node reads the new data.
 * Readers run throughout, so each node's TLB holds its copy when the write comes.
 */
#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/copies.h"
#include "lib/frames.h"
#include "lib/harness.h"

#define TABLE_BYTES	(2 * HUGE_PAGE)
/* Fits the operand of FUTEX_WAKE_OP. */
#define NEW_WORD	0x5a5

/* Gives the job's page at "to" the contents of the page at "from". */
typedef void route_fn(pid_t job, char *to, const char *from);

static struct table table;
/* What the table should hold. Shared memory, so it is never copied itself. */
static char *wanted;

/* A change to the first word alone, which every route can make. */
static void write_page(route_fn *route, pid_t job, size_t offset, int node)
{
	pin_to_node(node);
	*(uint32_t *)(wanted + offset) = NEW_WORD;
	route(job, table.start + offset, wanted + offset);
}

/* Each huge page gets one write: one from the first node, one from the second. */
static void write_table(route_fn *route, pid_t job)
{
	write_page(route, job, 77 * PAGE, nodes[0]);
	write_page(route, job, TABLE_BYTES - PAGE, nodes[1]);
}

FIXTURE(copied) {};
FIXTURE_VARIANT(copied) { enum pages pages; };
FIXTURE_VARIANT_ADD(copied, small) { SMALL_PAGES };
FIXTURE_VARIANT_ADD(copied, huge) { HUGE_PAGES };
FIXTURE_VARIANT_ADD(copied, medium) { MEDIUM_PAGES };
FIXTURE_VARIANT_ADD(copied, hugetlb) { HUGETLB_PAGES };

FIXTURE_SETUP(copied)
{
	NEED_NUMA("copies");
	NEED_PAGES(variant->pages, TABLE_BYTES);
	wanted = map_shared(TABLE_BYTES);
	fill(wanted, TABLE_BYTES, 0);
	table = make_table(TABLE_BYTES, variant->pages);
	advise_table(&table, MADV_NODE_COPY);
	/* A writer that is forked later must not share the table. */
	advise_table(&table, MADV_DONTFORK);
}

FIXTURE_TEARDOWN(copied) {}

static void check_route(struct __test_metadata *_metadata, route_fn *route, bool from_outside)
{
	size_t huge = huge_bytes(table.start, TABLE_BYTES);
	pid_t job = getpid(), writer = 0;

	if (from_outside) {
		writer = fork_child();
		if (!writer) {
			raise(SIGSTOP);
			write_table(route, job);
			_exit(0);
		}
		MUST(waitpid(writer, NULL, WUNTRACED));
	}
	opt_in(0);
	wait_for_copies(&table);
	EXPECT_EQ(huge, huge_bytes(table.start, TABLE_BYTES));

	if (from_outside) {
		MUST(kill(writer, SIGCONT));
		ASSERT_EQ(0, wait_child(writer));
	} else {
		write_table(route, job);
	}
	EXPECT_TRUE(every_node_reads(table.start, wanted, TABLE_BYTES));
	EXPECT_GE(COUNTER(COPY_DROPPED_WRITE_BYTES), 2 * (nr_nodes - 1) * PAGE);
	EXPECT_EQ(huge, huge_bytes(table.start, TABLE_BYTES));
	stop_reading(&table);
	EXPECT_TRUE(ran_on_replicas(0));
}

static void by_store(pid_t job __maybe_unused, char *to, const char *from)
{
	WRITE_ONCE(*(uint32_t *)to, *(const uint32_t *)from);
}

TEST_F(copied, store)
{
	check_route(_metadata, by_store, false);
}

/* So it takes no memory, and a large folio stays one. */
TEST_F(copied, rewrite_keeps_the_frames)
{
	char *last = table.start + TABLE_BYTES - PAGE;
	uint64_t first_frame, last_frame;

	opt_in(0);
	wait_for_copies(&table);
	set_tunable("run", 0);
	/* Only now: the first node to read a page may have got it before the others came. */
	first_frame = frame_of(table.start);
	last_frame = frame_of(last);
	fill(table.start, TABLE_BYTES, 1);
	EXPECT_EQ(first_frame, frame_of(table.start));
	EXPECT_EQ(last_frame, frame_of(last));
	EXPECT_TRUE(every_node_holds(table.start, TABLE_BYTES, 1));
}

static void by_atomic(pid_t job __maybe_unused, char *to, const char *from)
{
	uint32_t *word = (uint32_t *)to;

	if (!__sync_bool_compare_and_swap(word, READ_ONCE(*word), *(const uint32_t *)from))
		die("the original differs from the copy at %p", to);
}

TEST_F(copied, atomic)
{
	check_route(_metadata, by_atomic, false);
}

static void by_futex(pid_t job __maybe_unused, char *to, const char *from)
{
	MUST(syscall(SYS_futex, to, FUTEX_WAKE_OP_PRIVATE, 1, NULL, to,
		     FUTEX_OP(FUTEX_OP_SET, *(const uint32_t *)from, FUTEX_OP_CMP_EQ, 0)));
}

TEST_F(copied, futex)
{
	check_route(_metadata, by_futex, false);
}

static void by_way_of_file(int file, char *to, const char *from)
{
	MUST(pwrite(file, from, PAGE, 0));
	MUST(pread(file, to, PAGE, 0));
	close(file);
}

static void by_read(pid_t job __maybe_unused, char *to, const char *from)
{
	by_way_of_file(MUST(memfd_create("page", 0)), to, from);
}

TEST_F(copied, read)
{
	check_route(_metadata, by_read, false);
}

static void by_direct_read(pid_t job __maybe_unused, char *to, const char *from)
{
	by_way_of_file(MUST(open(scratch_disk(), O_RDWR | O_DIRECT | O_EXCL)), to, from);
}

TEST_F(copied, o_direct)
{
	NEED_DISK();
	check_route(_metadata, by_direct_read, false);
}

static void by_fixed_buffer(pid_t job __maybe_unused, char *to, const char *from)
{
	struct pin *pin = pin_memory(to, PAGE);

	write_through_pin(pin, to, from, PAGE);
	/* A ring that is left to the exit holds its page for a while, and a pool would keep it. */
	unpin_memory(pin);
}

TEST_F(copied, io_uring_fixed_buffer)
{
	NEED(have_io_uring(), "needs io_uring");
	check_route(_metadata, by_fixed_buffer, false);
}

static void by_process_vm_writev(pid_t job, char *to, const char *from)
{
	struct iovec local = { (void *)from, PAGE }, remote = { to, PAGE };

	MUST(process_vm_writev(job, &local, 1, &remote, 1, 0));
}

TEST_F(copied, process_vm_writev)
{
	check_route(_metadata, by_process_vm_writev, true);
}

static void by_proc_mem(pid_t job, char *to, const char *from)
{
	int mem = MUST(open(text("/proc/%d/mem", job), O_WRONLY));

	MUST(pwrite(mem, from, PAGE, (uintptr_t)to));
	close(mem);
}

TEST_F(copied, proc_pid_mem)
{
	check_route(_metadata, by_proc_mem, true);
}

static void by_ptrace(pid_t job, char *to, const char *from)
{
	MUST(ptrace(PTRACE_SEIZE, job, NULL, NULL));
	MUST(ptrace(PTRACE_INTERRUPT, job, NULL, NULL));
	MUST(waitpid(job, NULL, __WALL));
	MUST(ptrace(PTRACE_POKEDATA, job, to, *(const long *)from));
	MUST(ptrace(PTRACE_DETACH, job, NULL, NULL));
}

TEST_F(copied, ptrace)
{
	check_route(_metadata, by_ptrace, true);
}

/* A debugger's write to a read-only mapping changes no permission in the page table. */
TEST_F(copied, ptrace_on_a_read_only_mapping)
{
	/* The kernel allows no such write to hugetlb. */
	if (variant->pages != HUGETLB_PAGES)
		MUST(mprotect(table.start, TABLE_BYTES, PROT_READ));
	check_route(_metadata, by_ptrace, true);
}

TEST_HARNESS_MAIN
