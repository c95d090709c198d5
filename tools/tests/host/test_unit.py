# SPDX-License-Identifier: GPL-2.0
"""One test for each that tests/unit/ registers."""

import subprocess

from ..support import ToolTest


class Unit(ToolTest):
    pass


def make_test(name):
    def test(self):
        result = self.finish(self.start("unit", name, self.directory))
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    return test


for name in subprocess.check_output(["unit"], text=True).split():
    setattr(Unit, f"test_{name}", make_test(name))
