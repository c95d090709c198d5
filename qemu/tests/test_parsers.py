# SPDX-License-Identifier: GPL-2.0
"""TAP, console logs, topologies and config fragments."""

from harness import kconfig, tap, topology
from harness.boot import kernel_trouble, ran_stale_code
from harness.host import HarnessError
from support import TestCase

KUNIT = """KTAP version 1
1..1
    KTAP version 1
    # Subtest: policy
    1..2
    ok 1 cold
        KTAP version 1
        ok 1 case a
        not ok 2 case b
    not ok 2 cases
not ok 1 policy
"""
KSELFTEST = """TAP version 13
1..3
# TAP version 13
# 1..2
# # ok, this is a comment
# ok 1 global.a
# ok 2 global.b # SKIP needs the patches
ok 1 selftests: numahome: first
ok 2 selftests: numahome: second
# 1..0 # SKIP one node
ok 3 selftests: numahome: third # SKIP
"""


class Tap(TestCase):
    def assert_counts(self, text, passed, failed, skipped):
        expected = f"{passed} passed, {failed} failed, {skipped} skipped"
        self.assertEqual(tap.summary(tap.parse(text)), expected)

    def test_only_the_innermost_results_count(self):
        self.assert_counts(KUNIT, 2, 1, 0)
        self.assert_counts(KSELFTEST, 2, 0, 2)

    def test_a_failure_is_named_by_its_path(self):
        self.assertEqual(tap.parse(KUNIT)[-1].name, "policy: cases: case b")

    def test_a_failure_at_any_level_counts(self):
        self.assert_counts("# ok 1 a\nnot ok 1 program # exit=139\n", 1, 1, 0)
        self.assert_counts("# not ok 1 a\nok 1 program\n", 0, 1, 0)
        self.assert_counts("ok 1 a\nBail out! no memory\n", 1, 1, 0)
        self.assert_counts("not ok 1 a # SKIP\n", 0, 1, 0)

    def test_a_plan_must_be_met(self):
        self.assert_counts("1..2\nok 1 a\n", 1, 1, 0)
        self.assert_counts("ok 1 a\n1..2\n", 1, 1, 0)
        self.assert_counts("# 1..2\n# ok 1 a\nok 1 program\n", 1, 1, 0)

    def test_documents_may_follow_each_other(self):
        self.assert_counts(KUNIT + KUNIT + KSELFTEST, 6, 2, 2)
        self.assert_counts("1..1\nok 1\n1..1\nok 1\n", 2, 0, 0)
        self.assert_counts("ok 1\nok 2\n1..2\nok 1\n1..1\n", 3, 0, 0)

    def test_other_text_is_ignored(self):
        self.assert_counts("okay\n# ok then\nlooks ok 1\n\n", 0, 0, 0)


class Console(TestCase):
    def test_trouble_is_recognised(self):
        for line in (
            "WARNING: possible circular locking dependency detected",
            "BUG: KASAN: use-after-free in scan+0x1/0x2",
            "Oops: general protection fault, probably for non-canonical address",
            "watchdog: BUG: soft lockup - CPU#1 stuck for 26s!",
            "rcu: INFO: rcu_sched self-detected stall on CPU",
            "INFO: task sh:90 blocked for more than 120 seconds.",
            "kmemleak: 2 new suspected memory leaks (see /sys/kernel/debug/kmemleak)",
        ):
            self.assertEqual(kernel_trouble(f"[    1.0] fine\n[   12.345678] {line}\n"), line)

    def test_a_program_crashing_is_not_trouble(self):
        self.assertIsNone(kernel_trouble("[ 1.5] traps: a[9] general protection fault ip:1\n"))
        self.assertIsNone(kernel_trouble("[ 1.5] Memory cgroup out of memory: Killed process\n"))

    def test_only_a_trap_without_a_breakpoint_is_the_emulators(self):
        trap = "[ 2.8] Oops: int3: 0000 [#1] SMP\n[ 2.8] Code: 81 02 00 00 {} <1f> 44 00\n"
        self.assertTrue(ran_stale_code(trap.format("0f")))
        self.assertFalse(ran_stale_code(trap.format("cc")))
        self.assertFalse(ran_stale_code("[ 2.7] WARNING: CPU: 0\n" + trap.format("0f")))


class Topology(TestCase):
    def test_expectation_is_in_the_form_of_sysfs(self):
        expected = "1024:0-1:10 20\n1024:2-3:20 10\n"
        self.assertEqual(topology.expectation(topology.load("2node")), expected)

    def test_bad_files_are_refused(self):
        path = self.scratch / "topology"
        for text, message in (
            ("0 512 0 10 20\n2 512 1 20 10\n", ":2: expected '1 "),
            ("0 512 0 10\n1 512 1 20 10\n", "2 distances"),
            ("0 512 0-1 10 20\n1 512 1 20 10\n", "each on one node"),
            ("", "CPUs"),
        ):
            path.write_text(text)
            self.assertRaisesRegex(HarnessError, message, topology.load, str(path))


class Kconfig(TestCase):
    def test_options_without_effect_are_found(self):
        wanted = kconfig.parse("CONFIG_A=y\nCONFIG_B=y\n# CONFIG_C is not set\nCONFIG_D=n\n")
        actual = kconfig.parse("CONFIG_A=y\nCONFIG_C=y\n")
        self.assertEqual(kconfig.without_effect(wanted, actual), {"CONFIG_B": "y", "CONFIG_C": "n"})
