// SPDX-License-Identifier: GPL-2.0
/*
 * Message passing across nodes, with the message in a copied page:
 *
 *	writer			reader
 *	message = 1;		r1 = flag;
 *	flag = 1;		r2 = message;
 *
 * r1 == 1 && r2 == 0 is forbidden. Each message has 2 MiB to itself, since a
 * write drops that much, and the nodes take turns to send.
 */
#include "lib/copies.h"
#include "lib/harness.h"

#define MESSAGES 24UL

static struct table table;
/* How many messages have been sent. */
static uint64_t *flag;

static uint64_t *message(size_t number)
{
	return (uint64_t *)(table.start + number * HUGE_PAGE);
}

static void pass_messages(struct worker *worker)
{
	uint64_t sent = __atomic_load_n(flag, __ATOMIC_ACQUIRE);

	if (sent && READ_ONCE(*message(sent - 1)) != sent)
		die("node %d sees the flag of message %lu, but not the message",
		    worker->node, sent);
	if (sent == MESSAGES)
		return;
	if (sent % nr_nodes == (size_t)worker->index) {
		WRITE_ONCE(*message(sent), sent + 1);
		__atomic_store_n(flag, sent + 1, __ATOMIC_RELEASE);
		return;
	}
	/* Keeps the next message's copy in the TLB, and the later ones in use. */
	READ_ONCE(*message(sent));
	READ_ONCE(*message(sent + next_random(&worker->random) % (MESSAGES - sent)));
}

FIXTURE(litmus) {};
FIXTURE_VARIANT(litmus) { enum pages pages; };
FIXTURE_VARIANT_ADD(litmus, small) { SMALL_PAGES };
FIXTURE_VARIANT_ADD(litmus, huge) { HUGE_PAGES };

FIXTURE_SETUP(litmus)
{
	NEED_NUMA("copies");
	if (variant->pages == HUGE_PAGES)
		NEED_HUGE_PAGES();
	opt_in(0);
	table = make_table(HUGE_PAGE * MESSAGES, variant->pages);
	advise_table(&table, MADV_NODE_COPY);
}

FIXTURE_TEARDOWN(litmus) {}

static void run_litmus(struct __test_metadata *_metadata)
{
	struct team *team;

	wait_for_copies(&table);
	stop_reading(&table);
	team = team_start(pass_messages, NULL);
	EXPECT_TRUE(EVENTUALLY(READ_ONCE(*flag) == MESSAGES));
	team_wait_rounds(team, 1);
	team_stop(team);
	note("%zu messages dropped %llu KiB of copies", MESSAGES,
	     COUNTER(COPY_DROPPED_WRITE_BYTES) / KIB);
	EXPECT_GT(COUNTER(COPY_DROPPED_WRITE_BYTES), 0);
}

TEST_F(litmus, flag_in_plain_memory)
{
	flag = map_shared(sizeof(*flag));
	run_litmus(_metadata);
}

TEST_F(litmus, flag_in_a_copied_page)
{
	flag = (uint64_t *)(table.start + table.bytes) - 1;
	*flag = 0;
	run_litmus(_metadata);
}

TEST_HARNESS_MAIN
