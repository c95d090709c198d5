# SPDX-License-Identifier: GPL-2.0
"""The verdict of qemu/suite, on made-up suites."""

from harness.host import ROOT
from support import TestCase, execute

PASSING = "good host -- echo 'ok 1 a'"


class Suite(TestCase):
    def run_suite(self, lines, *patterns):
        (self.scratch / "made-up").write_text("\n".join(lines))
        return execute(ROOT / "qemu/suite", self.scratch / "made-up", *patterns)

    def assert_verdict(self, result, status, last_line):
        self.assertEqual((result.returncode, result.stdout.splitlines()[-1]), (status, last_line))

    def test_lines_are_added_up(self):
        result = self.run_suite([PASSING, "skip host -- sh -c 'echo 1..0 \\# SKIP; exit 4'"])
        self.assert_verdict(result, 0, "1 passed, 0 failed, 1 skipped")

    def test_a_line_that_dies_or_is_silent_fails(self):
        result = self.run_suite(["dies host -- sh -c 'echo ok 1; exit 3'", "silent host -- true"])
        self.assert_verdict(result, 1, "1 passed, 2 failed, 0 skipped")

    def test_a_boot_that_cannot_start_fails(self):
        result = self.run_suite([PASSING, "boot --topology none -- true"])
        self.assert_verdict(result, 1, "1 passed, 1 failed, 0 skipped")

    def test_all_skipped_fails(self):
        result = self.run_suite(["skip host -- echo 'ok 1 # SKIP'"])
        self.assert_verdict(result, 1, "0 passed, 0 failed, 1 skipped")

    def test_lines_can_be_picked(self):
        lines = [PASSING, "bad host -- false"]
        self.assert_verdict(self.run_suite(lines, "g*"), 0, "1 passed, 0 failed, 0 skipped")
        self.assert_exit(self.run_suite(lines, "typo"), 1, "there are: good bad")

    def test_a_malformed_line_is_named(self):
        self.assert_exit(self.run_suite([PASSING, "no command"]), 1, "made-up:2:")
        self.assert_exit(self.run_suite([PASSING, PASSING]), 1, "is taken")
