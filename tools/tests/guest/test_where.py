# SPDX-License-Identifier: GPL-2.0
"""where and next-touch, judged by move_pages(2)."""

import json
import mmap
import os
import struct
import subprocess
from pathlib import Path

from ..support import HUGE, MIB, PAGE, address_of, private_memory, spans, touch
from .machine import NOBODY, GuestTest, interleave, nodes_of

NODES = range(len(list(Path("/sys/devices/system/node").glob("node[0-9]*"))))
LENGTH = len(NODES) * HUGE
MAP_NORESERVE, MAP_HUGETLB, MADV_PAGEOUT = 0x4000, 0x40000, 21
WITHOUT_ADMIN = ("setpriv", "--bounding-set=-sys_admin")


class Memory(GuestTest):
    def runs(self, address, length):
        return self.query("where", os.getpid(), f"{address:x}+{length}")["runs"]

    def small_pages(self, length, flags=0):
        memory = self.enterContext(private_memory(length, flags))
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        return memory, address_of(memory)

    def hugetlb_pages(self):
        self.set_for_test("/proc/sys/vm/nr_hugepages", len(NODES))
        return self.enterContext(private_memory(LENGTH, MAP_HUGETLB))


class Where(Memory):
    def spread(self, memory):
        start = -address_of(memory) % HUGE
        interleave(address_of(memory), len(memory), NODES)
        touch(memory, start, LENGTH)
        return address_of(memory) + start

    def file_pages(self):
        """A file's pages follow the thread that writes them."""
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        with open(self.directory / "data", "w+b", buffering=0) as file:
            for node in NODES:
                os.sched_setaffinity(0, [node])
                file.write(bytes(HUGE))
            memory = self.enterContext(mmap.mmap(file.fileno(), LENGTH))
        touch(memory, 0, LENGTH)
        return address_of(memory)

    def every_kind(self):
        transparent = self.enterContext(private_memory(LENGTH + HUGE))
        transparent.madvise(mmap.MADV_HUGEPAGE)
        return [
            (self.spread(self.small_pages(LENGTH + HUGE)[0]), PAGE),
            (self.spread(transparent), HUGE),
            (self.spread(self.hugetlb_pages()), HUGE),
            (self.spread(self.enterContext(mmap.mmap(-1, LENGTH + HUGE))), PAGE),
            (self.file_pages(), PAGE),
        ]

    def check_every_page(self, *wrapper):
        for address, page_size in self.every_kind():
            extent = f"{address:#x}+{LENGTH // MIB}MiB"
            command = ("numahome", "where", "--json", os.getpid(), extent)
            runs = json.loads(self.finish(self.start(*wrapper, *command)).stdout)["runs"]
            nodes = [run["node"] for run in runs for _ in range(run["bytes"] // PAGE)]
            self.assertTrue(nodes == nodes_of(address, LENGTH), runs[:4])
            self.assertEqual(set(nodes), set(NODES))
            self.assertEqual({run["page_size"] for run in runs}, {page_size})

    def test_every_page_as_root(self):
        self.check_every_page()

    def test_every_page_without_frame_numbers(self):
        self.check_every_page(*WITHOUT_ADMIN)

    def test_every_page_without_the_module(self):
        self.unload_module()
        self.check_every_page()
        self.assert_says(1, "modprobe", "where", "--pfn", 1)

    def test_a_user_sees_their_own_process(self):
        pid = self.idle_process(**NOBODY).pid
        self.assertEqual(self.query("where", pid, **NOBODY), self.query("where", pid))
        stack = rf"{PAGE // 1024} KiB  \d +rw-p \[stack\]"
        self.assertRegex(self.output("where", pid, **NOBODY), stack)

    def test_frames(self):
        memory, address = self.small_pages(len(NODES) * PAGE)
        interleave(address, len(memory), NODES)
        touch(memory, 0, len(memory))
        with open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
            data = os.pread(pagemap.fileno(), 8 * len(NODES), address // PAGE * 8)
        entries = struct.unpack(f"{len(NODES)}Q", data)
        found = [self.query("where", "--pfn", hex(entry % 2**55))["node"] for entry in entries]
        self.assertEqual(found, nodes_of(address, len(memory)))
        self.assertIn("a hole", self.output("where", "--pfn", "0xb8"))
        self.assert_says(1, "past the end", "where", "--pfn", 2**40)
        self.assert_says(1, "only root", "where", "--pfn", 1, **NOBODY)

    def test_pages_without_a_node_get_a_word(self):
        subprocess.run("mkswap -q /dev/vda 8192 && swapon /dev/vda", shell=True, check=True)
        self.addCleanup(subprocess.run, ["swapoff", "/dev/vda"], check=True)
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        # MADV_PAGEOUT drains the page lists of its own CPU only.
        os.sched_setaffinity(0, [0])
        memory, address = self.small_pages(4 * PAGE)
        memory[0] = memory[PAGE] = 1
        memory.madvise(MADV_PAGEOUT, PAGE, PAGE)
        self.assertEqual(memory[2 * PAGE], 0)
        words = ["resident", "swapped", "zero page", "untouched"]
        before = nodes_of(address, len(memory))
        expected = [(index * PAGE, PAGE, word) for index, word in enumerate(words)]
        self.assertEqual(spans(self.runs(address, len(memory)), address), expected)
        self.assertEqual(nodes_of(address, len(memory)), before)
        self.assertIn("unmapped", self.output("where", os.getpid(), "0"))

    def test_a_sparse_tebibyte_is_not_walked(self):
        self.set_for_test("/proc/sys/vm/overcommit_memory", 1)
        memory, address = self.small_pages(1 << 40, MAP_NORESERVE)
        memory[1 << 39] = 1
        before = os.times()
        found = spans(self.runs(address, 1 << 40), address)
        after = os.times()
        self.assertEqual([state for _, _, state in found], ["untouched", "resident", "untouched"])
        self.assertEqual(found[1][:2], (1 << 39, PAGE))
        # Reading 2 GiB of pagemap would take minutes here.
        self.assertLess(after.children_system - before.children_system, 5)

    def test_a_line_pasted_from_maps(self):
        lines = Path("/proc/self/maps").read_text().splitlines()
        (line,) = [line for line in lines if line.endswith("[stack]")]
        runs = self.query("where", os.getpid(), line)["runs"]
        self.assertEqual(f"{runs[0]['start'][2:]}-{runs[-1]['end'][2:]}", line.split()[0])


class NextTouch(Memory):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, [0])
        self.memory, self.address = self.small_pages(2 * MIB)
        touch(self.memory, 0, 2 * MIB)

    def nodes_after_touch_from(self, node):
        os.sched_setaffinity(0, [node])
        self.memory[::PAGE] = bytes(2 * MIB // PAGE)
        return [set(nodes_of(self.address + offset, MIB)) for offset in (0, MIB)]

    def test_a_range_moves_once(self):
        self.output("next-touch", os.getpid(), f"{self.address:X}+1m")
        self.assertEqual(self.nodes_after_touch_from(2), [{2}, {0}])
        self.assertEqual(self.nodes_after_touch_from(3), [{2}, {0}])

    def test_the_whole_process(self):
        self.output("next-touch", os.getpid())
        self.assertEqual(self.nodes_after_touch_from(1), [{1}, {1}])

    def test_arming_nothing_is_a_failure(self):
        memory, address = self.small_pages(MIB)
        arguments = ("next-touch", os.getpid(), f"{address:x}+1M")
        self.assert_says(1, "nothing was armed", *arguments)
        self.assertEqual(memory[0], 0)
        self.assert_says(1, "nothing was armed", *arguments)
        memory[MIB - 1] = 1
        self.output(*arguments)

    def shared_hugetlb_pages(self):
        self.set_for_test("/proc/sys/vm/nr_hugepages", len(NODES))
        memory = self.enterContext(mmap.mmap(-1, LENGTH, mmap.MAP_SHARED | MAP_HUGETLB))
        memory[0] = 1
        return memory

    def test_private_hugetlb_is_armed(self):
        memory = self.hugetlb_pages()
        memory[0] = 1
        self.output("next-touch", os.getpid(), f"{address_of(memory):x}+2M")

    def test_shared_hugetlb_is_not_passed_over_in_silence(self):
        self.shared_hugetlb_pages()
        self.assert_says(0, "hugetlb was not armed.*attach", "next-touch", os.getpid())

    def test_a_bad_range_arms_nothing(self):
        self.assert_says(1, "nothing mapped at", "next-touch", os.getpid(), f"{self.address:x}+1T")
        self.assertEqual(self.nodes_after_touch_from(2), [{0}, {0}])
        hugetlb = address_of(self.shared_hugetlb_pages())
        self.assert_says(1, "hugetlb", "next-touch", os.getpid(), f"{hugetlb:x}+2M")
