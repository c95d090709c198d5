# SPDX-License-Identifier: GPL-2.0
"""status, where, top, heatmap and metrics, on running jobs."""

import os
import re
import subprocess
import sys
from xml.etree import ElementTree

from ..support import HOSTILE, HOSTILE_AS_TEXT, MIB, eventually, state_of
from ..terminal import Terminal
from .machine import MODULE, GuestTest

SPARSE_JOB = """
import mmap
memory = mmap.mmap(-1, 4 << 30, flags=mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
memory[:: 2 << 20] = bytes(2048)
print(flush=True)
while True:
    memory[:: 2 << 20] = bytes(2048)
"""
LEADERLESS_JOB = """
import ctypes, mmap, os, threading
def work():
    os.sched_setaffinity(0, [1])
    while True:
        ctypes.memset(address, 1, len(memory))
os.sched_setaffinity(0, [0])
memory = mmap.mmap(-1, 16 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
print(address, flush=True)
threading.Thread(target=work).start()
ctypes.CDLL(None).syscall(60, 0)
"""


class Views(GuestTest):
    def test_status_and_metrics_know_the_kernels_counters(self):
        names = {path.name for path in (MODULE / "stats").iterdir()}
        self.assertEqual(set(self.query("status")["counters"]), names)
        metrics = re.findall(r"^numahome_(\w+)_total ", self.output("metrics"), re.MULTILINE)
        self.assertEqual({name.replace("_seconds", "_ns") for name in metrics}, names)

    def test_heatmap_of_serial_initialisation(self):
        self.set_for_test(MODULE / "scan_period_max_ms", 100)
        pid = self.pattern("serial").pid
        self.status_when(pid, lambda status: status["touched_bytes"] > 8 * MIB, "a sample")
        picture = self.directory / "map.svg"
        rows = self.query("heatmap", pid, "--seconds", 3, "--svg", picture)["rows"]
        array = [row for row in rows if row["after"][0] == {"node": 0, "bytes": 2 * MIB}]
        users = [max(row["touched"], key=lambda user: sum(user["bytes"]))["node"] for row in array]
        self.assertIn("0000111122223333", "".join(map(str, users)))
        self.assertIn("node 3", [element.text for element in ElementTree.parse(picture).iter()])

    def test_a_small_process_is_watched_only_on_request(self):
        pid = self.pattern("serial", "--mib", 8, run=()).pid
        self.status_when(pid, lambda status: status["state"] == "aside", "it to be left aside")
        self.output("where", pid)
        self.output("metrics")
        self.assertRegex(self.output("status", pid), "(?s)which is off.*has not been sampled")
        status = self.query("status", pid)
        self.assertEqual((status["watched"], status["counters"]["fills"]), (False, 0))

        rows = self.query("heatmap", pid, "--seconds", 1)["rows"]
        users = {user["node"] for row in rows for user in row["touched"] if any(user["bytes"])}
        self.assertEqual(users, {0, 1, 2, 3})
        self.status_when(pid, lambda status: not status["watched"], "the look to end")
        self.assertIn("at its last look", self.output("status", pid))
        advice = self.query("advise", pid, "--seconds", 1)
        self.assertNotIn("idle", [finding["kind"] for finding in advice["findings"]])

    def test_a_sparse_process_is_not_waited_for(self):
        job = (sys.executable, "-c", SPARSE_JOB)
        self.set_for_test("/proc/sys/vm/overcommit_memory", 1)
        process = self.start("numahome", "run", "--strict", *job)
        process.stdout.readline()
        self.assert_says(1, "too sparse.*always_watch", "advise", process.pid, "--seconds", 1000)

    def test_a_process_whose_main_thread_has_exited(self):
        job = self.start("numahome", "run", "--observe", sys.executable, "-c", LEADERLESS_JOB)
        array = f"{int(job.stdout.readline()):x}+16M"
        eventually(lambda: state_of(job.pid) == "Z", "the main thread to exit")

        def nodes():
            return {run["node"] for run in self.query("where", job.pid, array)["runs"]}

        self.assertEqual(nodes(), {0})
        by_move_pages = ("setpriv", "--bounding-set=-sys_admin", "numahome", "where", job.pid)
        self.assertEqual(self.finish(self.start(*by_move_pages)).stderr, "")
        rows = self.query("heatmap", job.pid, "--seconds", 1)["rows"]
        self.assertIn({"node": 0, "bytes": 2 * MIB}, [row["after"][0] for row in rows])
        findings = self.query("advise", job.pid)["findings"]
        self.assertEqual([finding["kind"] for finding in findings], ["misplaced"])
        self.output("next-touch", job.pid, array)
        eventually(lambda: nodes() == {1}, "the pages to move")

    def test_copies_show_in_status_and_where(self):
        # A node that ran alone for two windows would be given originals.
        self.use_long_windows()
        pid = self.pattern("shared-read", run=["--copy"]).pid
        status = self.status_when(pid, lambda status: status["copy_bytes"] >= 96 * MIB, "copies")
        holders = [node["node"] for node in status["nodes"] if node["copy_bytes"] >= 16 * MIB]
        self.assertEqual(len(holders), 3)
        parts = [part for entry in self.query("where", pid)["mappings"] for part in entry["parts"]]
        self.assertGreater(sum(part["bytes"] for part in parts if part["copy_nodes"]), 28 * MIB)
        self.assertRegex(self.output("where", pid), r"MiB +4 KiB  \d, copied to \d")

    def test_top_follows_jobs_keys_and_the_window_size(self):
        shell = bytes(self.directory) + b"/" + HOSTILE
        os.symlink("/bin/sh", shell)
        terminal = Terminal(self, 120, 24, "top", "--interval", "0.3")
        terminal.wait_for("MISSES/s")
        busy = self.pattern("serial")
        idle = self.start("numahome", "run", shell, "-c", "read x", stdin=subprocess.PIPE)
        terminal.wait_for(rf"^ *{idle.pid} .*{re.escape(HOSTILE_AS_TEXT)}$")
        terminal.wait_for(rf"PID {busy.pid} touched(.|\n)*^CPUs 3 +[\d.]+ MiB")
        terminal.press("\x1b[B")
        terminal.wait_for(f"PID {idle.pid} has not been sampled")

        terminal.resize(34, 10)
        lines = terminal.wait_for("PID LOCAL  MOVED/s NAME")
        self.assertLessEqual(max(map(len, lines)), 34)
        self.assertLessEqual(len(lines), 10)
        idle.kill()
        eventually(lambda: str(idle.pid) not in "".join(terminal.screen()), "the job to go")
        terminal.press("q")
        self.assertEqual(terminal.wait(), 0)
        self.assertTrue(terminal.is_restored())
