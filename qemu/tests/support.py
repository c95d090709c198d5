# SPDX-License-Identifier: GPL-2.0
"""What the harness's tests share."""

import functools
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness.host import BUILD, ROOT, capture


def execute(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def guest(*arguments, **options):
    return execute(ROOT / "qemu/run", "--timeout", "300", *arguments, **options)


@functools.cache
def trouble_module(flavour):
    directory = BUILD / f"trouble-{flavour}"
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(ROOT / "qemu/tests/trouble", directory)
    kdir = capture(ROOT / "qemu/kernel", flavour).strip()
    capture("make", "-C", kdir, f"M={directory}", "modules")
    return directory / "trouble.ko"


class TestCase(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_exit(self, result, status, message=""):
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        self.assertIn(message, result.stderr)

    def assert_trouble_is_caught(self, flavour, kind, message, before="true"):
        """The command itself succeeds, so only the harness can make the run fail."""
        script = f"{before}; insmod {trouble_module(flavour)} kind={kind}; true"
        result = guest("--kernel", flavour, "--topology", "1node", "--", "sh", "-c", script)
        self.assert_exit(result, 125, message)
        self.assertIn("console log", result.stderr)
        self.assertEqual(result.stdout, "")
