# SPDX-License-Identifier: GPL-2.0
"""The promises of qemu/run."""

from harness.host import BUILD, ROOT
from support import TestCase, execute, guest, trouble_module

AWKWARD_WORDS = ["a b", "", "it's", '"q"', "$HOME `x`", "two\nlines", "--", "*", "größe"]
SESSION = r"""
printf '<%s>' "$@"
echo " $(id -u) $PWD $NUMAHOME_KERNEL $NUMAHOME_TOPOLOGY" >/dev/stdout
echo complaint >&2
echo kept >"shared, rw/file"
echo lost >file
sleep 1000 &
seq 50000
exit 42
"""


class Guest(TestCase):
    def test_arguments_output_status_and_directories(self):
        shared = self.scratch / "shared, rw"
        shared.mkdir()
        command = ["sh", "-c", SESSION, "sh", *AWKWARD_WORDS]
        result = guest("--rwdir", shared.name, "--", *command, cwd=self.scratch)
        self.assert_exit(result, 42, "complaint\n")
        first, rest = result.stdout.split(f" 0 {self.scratch} patched 4node\n")
        self.assertEqual(first, "".join(f"<{word}>" for word in AWKWARD_WORDS))
        self.assertTrue(rest == "".join(f"{number}\n" for number in range(1, 50001)), rest[-99:])
        self.assertEqual((shared / "file").read_text(), "kept\n")
        self.assertFalse((self.scratch / "file").exists())

    def test_warning_fails_the_run(self):
        self.assert_trouble_is_caught("patched", "warning", "kernel trouble: WARNING:")

    def test_a_suite_names_the_warning_and_keeps_the_console(self):
        script = f"insmod {trouble_module('patched')} kind=warning; true"
        (self.scratch / "made-up").write_text(f"warns --topology 1node -- sh -c '{script}'")
        result = execute(ROOT / "qemu/suite", self.scratch / "made-up")
        self.assert_exit(result, 1, "console log")
        self.assertRegex(
            result.stdout, r"failed: warns: kernel trouble: WARNING:.* < do_one_initcall\+0x"
        )
        self.assertIn("a warning on purpose", (BUILD / "logs/made-up/warns.failure").read_text())

    def test_bad_usage_names_the_cause(self):
        self.assert_exit(guest("true"), 2, "after --")
        self.assert_exit(guest("--timeout", "soon", "--", "true"), 2, "--timeout")
        self.assert_exit(guest("--rwdir", "/no/such", "--", "true"), 2, "not a directory")
        self.assert_exit(guest("--record", "/no/such", "--", "true"), 2, "cannot write")
        self.assert_exit(guest("--failure-log", "/no/such", "--", "true"), 2, "cannot write")
        self.assert_exit(guest("--topology", "5node", "--", "true"), 125, "4node")
