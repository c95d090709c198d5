# SPDX-License-Identifier: GPL-2.0
"""The walk over pages, under the sanitisers, on whatever kernel the host has."""

import mmap

from ..support import MIB, PAGE, address_of, private_memory, spans, touch
from .machine import MockTest


class Walk(MockTest):
    def check_stripes(self):
        """More extents than one scan returns, and longer ones than a batch holds."""
        memory = self.enterContext(private_memory(16 * MIB))
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        expected = []
        for offset in range(0, 8 * MIB, 2 * PAGE):
            memory[offset] = 1
            expected += [(offset, PAGE, "resident"), (offset + PAGE, PAGE, "untouched")]
        touch(memory, 8 * MIB, 8 * MIB - PAGE)
        self.assertEqual(memory[-1], 0)
        expected += [(8 * MIB, 8 * MIB - PAGE, "resident"), (16 * MIB - PAGE, PAGE, "zero page")]

        base = address_of(memory)
        runs = self.query("where", self.pid, f"{base:x}+16M")["runs"]
        merged = []
        for offset, length, state in spans(runs, base):
            # A host with several nodes may break a run.
            if merged and merged[-1][2] == state:
                offset, before, _ = merged.pop()
                length += before
            merged.append((offset, length, state))
        self.assertEqual(merged, expected)

    def test_stripes(self):
        self.check_stripes()

    def test_stripes_without_pagemap_scan(self):
        self.environment["MOCK_OLD_KERNEL"] = "1"
        self.check_stripes()

    def test_runs_tile_the_whole_address_space(self):
        runs = self.query("where", self.pid, "0-fffffffffffff000")["runs"]
        self.assertEqual([run["start"] for run in runs[1:]], [run["end"] for run in runs[:-1]])
        self.assertEqual((runs[0]["start"], runs[0]["state"]), ("0x0", "unmapped"))
        self.assertEqual(runs[-1]["end"], "0xfffffffffffff000")
