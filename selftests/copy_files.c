// SPDX-License-Identifier: GPL-2.0
/*
 * A read-only file is copied, and after a change by any route every node reads what read(2) does.
 * Readers run throughout, so each node's TLB holds its copy when the change comes.
 */
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "lib/copies.h"
#include "lib/harness.h"

#define BYTES		HUGE_PAGE
/* No route touches a whole huge page, so the mappings beside a change stay as they are. */
#define CHANGED_AT	(77 * PAGE)
#define CUT_AT		(BYTES - 100)

static const char *directory;

static const char *path_of(const char *name)
{
	return text("%s/%s", directory, name);
}

static char *new_page(void)
{
	char *page = map_anon(PAGE, SMALL_PAGES);

	fill(page, PAGE, 1);
	return page;
}

static int new_donor(void)
{
	int donor = MUST(open(directory, O_RDWR | O_TMPFILE, 0600));

	fill_file(donor, PAGE, 1);
	return donor;
}

/* Each returns false if the file system has no such operation. */
static bool by_write(const char *path)
{
	return MUST(pwrite(MUST(open(path, O_WRONLY)), new_page(), PAGE, CHANGED_AT));
}

static bool by_direct_write(const char *path)
{
	return MUST(pwrite(MUST(open(path, O_WRONLY | O_DIRECT)), new_page(), PAGE, CHANGED_AT));
}

static bool by_shared_mapping(const char *path)
{
	int fd = MUST(open(path, O_RDWR));

	fill((char *)MUST(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, CHANGED_AT)), PAGE, 1);
	return true;
}

static bool by_sendfile(const char *path)
{
	return MUST(sendfile(MUST(open(path, O_WRONLY)), new_donor(), NULL, PAGE));
}

static bool by_reflink(const char *path)
{
	struct file_clone_range range = { new_donor(), 0, PAGE, CHANGED_AT };

	return !ioctl(MUST(open(path, O_WRONLY)), FICLONERANGE, &range);
}

/* This and the next clear a part of a page, which stays mapped. */
static bool by_punching_a_hole(const char *path)
{
	return !MUST(fallocate(MUST(open(path, O_WRONLY)),
			       FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, CHANGED_AT, 100));
}

static bool by_truncating_the_path(const char *path)
{
	MUST(truncate(path, CUT_AT));
	MUST(truncate(path, BYTES));
	return true;
}

static const struct route {
	const char *name;
	bool (*change)(const char *path);
} routes[] = {
	{ "write", by_write },
	{ "direct-write", by_direct_write },
	{ "shared-mapping", by_shared_mapping },
	{ "sendfile", by_sendfile },
	{ "reflink", by_reflink },
	{ "hole", by_punching_a_hole },
	{ "truncate", by_truncating_the_path },
};

#define NR_ROUTES ((int)ARRAY_SIZE(routes))

static struct table tables[NR_ROUTES];

static void read_tables(struct worker *worker __maybe_unused)
{
	for (int i = 0; i < NR_ROUTES; i++)
		read_pages(tables[i].start, tables[i].bytes);
}

/* The writer is another process, which is not managed. It stops before each change. */
static pid_t start_writer(bool *changed)
{
	pid_t writer = fork_child();

	if (writer)
		return writer;
	for (int i = 0; i < NR_ROUTES; i++) {
		raise(SIGSTOP);
		changed[i] = routes[i].change(path_of(routes[i].name));
	}
	raise(SIGSTOP);
	_exit(0);
}

static char *contents_of(const char *path)
{
	char *contents = map_anon(BYTES, SMALL_PAGES);
	int fd = MUST(open(path, O_RDONLY));

	MUST(pread(fd, contents, BYTES, 0));
	close(fd);
	return contents;
}

static const char *mount_tmpfs(void)
{
	return mount_new("tmpfs", "none", NULL);
}

static const char *mount_huge_tmpfs(void)
{
	return mount_new("tmpfs", "none", "huge=always");
}

static const char *mount_overlay(void)
{
	const char *disk = mount_disk();

	output_of(text("cd %s && mkdir lower upper work", disk));
	return mount_new("overlay", "none",
			 text("lowerdir=%1$s/lower,upperdir=%1$s/upper,workdir=%1$s/work", disk));
}

FIXTURE(file) {};
FIXTURE_VARIANT(file) { const char *(*mount)(void); };
FIXTURE_VARIANT_ADD(file, ext4) { mount_disk };
FIXTURE_VARIANT_ADD(file, xfs) { mount_disk_as_xfs };
FIXTURE_VARIANT_ADD(file, overlay) { mount_overlay };
FIXTURE_VARIANT_ADD(file, tmpfs) { mount_tmpfs };
FIXTURE_VARIANT_ADD(file, huge_tmpfs) { mount_huge_tmpfs };

FIXTURE_SETUP(file)
{
	NEED_NUMA("copies");
	NEED_HUGE_PAGES();
	NEED_DISK();
	NEED(have_program("mkfs.xfs"), "needs mkfs.xfs");
	scan_eagerly();
	directory = variant->mount();
}

FIXTURE_TEARDOWN(file) {}

TEST_F(file, shows_a_change_by_each_route_at_once)
{
	bool *changed = map_shared(NR_ROUTES);
	pid_t writer = start_writer(changed);
	struct team *readers;

	MUST(waitpid(writer, NULL, WUNTRACED));
	for (int i = 0; i < NR_ROUTES; i++)
		tables[i] = make_file_table(path_of(routes[i].name), BYTES,
					    i % 2 ? MAP_PRIVATE : MAP_SHARED);
	opt_in(NUMAHOME_COPY);
	readers = team_start(read_tables, NULL);
	/* All before the first change, since early losses put further copies off. */
	for (int i = 0; i < NR_ROUTES; i++)
		ASSERT_TRUE(EVENTUALLY(copied_bytes(&tables[i]) == BYTES));
	for (int i = 0; i < NR_ROUTES; i++) {
		char *contents;

		ASSERT_TRUE(EVENTUALLY(copied_bytes(&tables[i]) == BYTES));
		MUST(kill(writer, SIGCONT));
		ASSERT_EQ(writer, waitpid(writer, NULL, WUNTRACED));
		if (!changed[i])
			continue;
		contents = contents_of(path_of(routes[i].name));
		EXPECT_TRUE(every_node_reads(tables[i].start, contents, BYTES))
			TH_LOG("after a change by %s", routes[i].name);
		EXPECT_NE(0, memcmp(contents, map_filled(BYTES, SMALL_PAGES, nodes[0]), BYTES));
	}
	team_stop(readers);
	EXPECT_EQ(0, kill(writer, SIGCONT));
	EXPECT_EQ(0, wait_child(writer));
}

TEST_F(file, is_copied_again_once_its_writer_has_gone)
{
	struct table table = make_file_table(path_of("table"), BYTES, MAP_SHARED);
	int writer;

	/* Named, since --copy would put its next trial off after so early a loss. */
	advise_table(&table, MADV_NODE_COPY);
	opt_in(0);
	wait_for_copies(&table);
	writer = MUST(open(path_of("table"), O_WRONLY));
	EXPECT_EQ(0, copied_bytes(&table));
	EXPECT_TRUE(EVENTUALLY(COUNTER(COPY_SKIPPED_FILE_BYTES) >= BYTES));
	fill_file(writer, BYTES, 1);
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 1));
	close(writer);

	wait_for_copies(&table);
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 1));
	stop_reading(&table);
}

FIXTURE(memory) {};

FIXTURE_SETUP(memory)
{
	NEED_NUMA("copies");
	scan_eagerly();
	directory = mount_tmpfs();
}

FIXTURE_TEARDOWN(memory) {}

/* As when a slow disk is still delivering the file. */
TEST_F(memory, that_is_mapped_after_its_neighbours_is_copied_too)
{
	struct table table = make_file_table(path_of("table"), BYTES, MAP_SHARED);

	advise_table(&table, MADV_NODE_COPY);
	opt_in(0);
	table.bytes = BYTES / 2;
	wait_for_copies(&table);
	WRITE_ONCE(table.bytes, BYTES);
	wait_for_copies(&table);
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 0));
	stop_reading(&table);
}

TEST_F(memory, that_an_earlier_writer_has_pinned_is_not_copied)
{
	struct table table = make_file_table(path_of("table"), BYTES, MAP_SHARED);
	int fd = MUST(open(path_of("table"), O_RDWR));
	char *view = (char *)MUST(mmap(NULL, BYTES, PROT_WRITE, MAP_SHARED, fd, 0));
	char *wanted = map_shared(BYTES);
	struct pin *pin;

	NEED(have_io_uring(), "needs io_uring");
	pin = pin_memory(view, BYTES);
	MUST(munmap(view, BYTES));
	close(fd);

	opt_in(NUMAHOME_COPY);
	start_reading(&table);
	EXPECT_TRUE(EVENTUALLY(COUNTER(COPY_SKIPPED_PINNED_BYTES) >= BYTES));
	fill(wanted, BYTES, 1);
	write_through_pin(pin, view, wanted, BYTES);
	EXPECT_TRUE(every_node_holds(table.start, BYTES, 1));
	stop_reading(&table);
}

TEST_F(memory, in_a_memfd_is_copied_once_it_is_sealed)
{
	int fd = MUST(memfd_create("table", MFD_ALLOW_SEALING));
	struct table table;
	char *wanted;

	pin_to_node(nodes[0]);
	fill_file(fd, BYTES, 0);
	MUST(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE));
	table = map_table(fd, BYTES, MAP_SHARED);
	opt_in(NUMAHOME_COPY);
	wait_for_copies(&table);

	/* The seal does not forbid this. */
	MUST(ftruncate(fd, CUT_AT));
	wanted = map_filled(BYTES, SMALL_PAGES, nodes[0]);
	memset(wanted + CUT_AT, 0, BYTES - CUT_AT);
	EXPECT_TRUE(every_node_reads(table.start, wanted, BYTES));
	stop_reading(&table);
}

/* A debugger sets a breakpoint in the same way. */
TEST_F(memory, shows_a_write_to_a_private_mapping)
{
	struct table table = make_file_table(path_of("table"), BYTES, MAP_PRIVATE);
	char *wanted = map_filled(BYTES, SMALL_PAGES, nodes[0]);

	opt_in(NUMAHOME_COPY);
	wait_for_copies(&table);
	fill(wanted + CHANGED_AT, PAGE, 1);
	MUST(pwrite(MUST(open("/proc/self/mem", O_WRONLY)), wanted + CHANGED_AT, PAGE,
		    (uintptr_t)table.start + CHANGED_AT));
	EXPECT_TRUE(every_node_reads(table.start, wanted, BYTES));
	stop_reading(&table);
}

TEST_HARNESS_MAIN
