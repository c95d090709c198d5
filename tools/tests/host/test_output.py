# SPDX-License-Identifier: GPL-2.0
"""Every view, of a process with hostile names on a machine whose node IDs have gaps."""

import ctypes
import json
import re
import signal
import subprocess
import time
from xml.etree import ElementTree

from harness import debian, host

from ..support import HOSTILE, HOSTILE_AS_TEXT, HUGE, MIB, PAGE, spans
from ..terminal import Terminal
from .machine import CPU_NODES, MockTest

SHARED = "shared with an unmanaged process, another user or other nodes"
QUICK = ("--seconds", "0.2")


def promtool():
    """Debian's, unpacked in the cache: installing its package would start a server."""
    directory = host.CACHE / "promtool"
    with host.locked(directory, "fetching promtool"):
        if not directory.exists():
            with host.staged(directory) as staging:
                # Debian 13 has split it off the server.
                own = debian.HOST.query("pkgnames", "promtool").split()
                debian.HOST.unpack(own or ["prometheus"], staging)
    return directory / "usr/bin/promtool"


class Names(MockTest):
    def views(self):
        return [
            ("status",),
            ("status", self.pid),
            ("where", self.pid),
            ("where", self.pid, f"{self.array:x}"),
            ("top", "--interval", "0.1"),
            ("heatmap", self.pid, *QUICK),
            ("advise", self.pid, *QUICK),
        ]

    def test_in_text(self):
        for view in self.views():
            text = self.output(*view)
            self.assertIn(HOSTILE_AS_TEXT, text, view)
            self.assert_plain(text)

    def test_in_json(self):
        expected = json.dumps(HOSTILE.decode(errors="replace"))[1:]
        for view in [*self.views(), ("metrics",)]:
            text = self.output(*view, "--json")
            self.assert_plain(text)
            self.assertIn(expected, json.dumps(json.loads(text)), view)

    def test_in_a_report(self):
        errors = self.tool("run", "--report", HOSTILE).stderr
        self.assert_plain(errors)
        self.assertIn(f"report for {HOSTILE_AS_TEXT}", errors)

    def test_in_svg(self):
        picture = self.directory / "map.svg"
        self.assertEqual(self.output("heatmap", self.pid, "--svg", picture, *QUICK), "")
        elements = list(ElementTree.parse(picture).iter())
        tags = {element.tag.split("}")[1] for element in elements}
        self.assertEqual(tags, {"svg", "style", "g", "title", "rect", "text"})
        texts = [element.text for element in elements]
        self.assertIn(f"{self.directory}/{HOSTILE_AS_TEXT}", texts)
        self.assertIn(f"Memory accesses of {HOSTILE_AS_TEXT} (PID {self.pid})", texts)
        self.assertIn("node 33", texts)

    def test_in_metrics_that_promtool_accepts(self):
        text = self.output("metrics")
        verdict = subprocess.run(
            [promtool(), "check", "metrics"], input=text, text=True, capture_output=True
        )
        self.assertEqual((verdict.returncode, verdict.stdout + verdict.stderr), (0, ""))
        self.assertRegex(text, r"numahome_process_local_ratio\{.*\} 0.2500\n")
        self.assertIn("numahome_scan_seconds_total 0.000000001\n", text)
        self.assertIn(HOSTILE_AS_TEXT.replace("\\", "\\\\").replace('"', '\\"'), text)


class Figures(MockTest):
    def test_status_has_the_matrix_by_real_ids(self):
        status = self.query("status", self.pid)
        cells = [cell for cell in status["matrix"] if cell["bytes"]]
        expected = [{"cpu_node": node, "memory_node": 0, "bytes": HUGE} for node in CPU_NODES]
        self.assertEqual(cells, expected)
        self.assertEqual(status["local_share"], 0.25)
        self.assertRegex(self.output("status", self.pid), r"\nCPUs 27 +2 MiB +\. +\. +\.\n")

    def test_status_says_what_was_left_alone_copied_and_dropped(self):
        counters = self.query("status", self.pid)["counters"]
        text = self.output("status", self.pid)
        for counter, cause in [
            ("skipped_policy_bytes", "its memory policy rules the move out"),
            ("skipped_shared_bytes", SHARED),
            ("copy_dropped_write_bytes", "written"),
            ("copy_dropped_pressure_bytes", "memory pressure"),
        ]:
            self.assertIn(f" {counters[counter] // MIB} MiB: {cause}\n", text)
        self.assertIn("32 KiB on node 3", text)

    def test_where_marks_copied_pages(self):
        arguments = ("where", self.pid, f"{self.array:x}+64k")
        runs = self.query(*arguments)["runs"]
        self.assertEqual(spans(runs, self.array)[0], (0, 8 * PAGE, "copied"))
        self.assertEqual((runs[0]["copy_nodes"], runs[1]["state"]), ([3], "resident"))
        self.assertRegex(
            self.output(*arguments), "(?s)copied to 3.*Node 3 .*32 KiB of copies.*memory pressure"
        )

    def test_heatmap_shows_who_touches_what(self):
        rows = self.query("heatmap", self.pid, *QUICK)["rows"]
        users = [[user for user in row["touched"] if any(user["bytes"])] for row in rows]
        self.assertEqual(users, [[{"node": node, "bytes": [HUGE] * 2}] for node in CPU_NODES])
        text = self.output("heatmap", self.pid, *QUICK)
        self.assertRegex(text, rf"{self.array + 2 * HUGE:012x} +2 MiB \|rr +\| {{5}}#   \|")
        self.assertIn("r is node 27", text)

    def test_heatmap_keeps_time_when_it_is_held_up(self):
        process = self.start("numahome", "heatmap", self.pid, "--seconds", 1, "--json")
        time.sleep(0.4)
        process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        heat = json.loads(self.finish(process).stdout)
        self.assertEqual((heat["frames"], heat["frame_ms"]), (10, 100))
        self.assertEqual(heat["rows"][0]["touched"][0]["bytes"], [HUGE] * 10)

    def test_a_failed_heatmap_keeps_the_old_picture(self):
        picture = self.put("map.svg", "old")
        self.environment["MOCK_PID"] = "1"
        self.assert_says(1, "not managed", "heatmap", self.pid, "--svg", picture)
        self.assertEqual(picture.read_text(), "old")
        self.assert_says(1, "cannot write", "heatmap", self.pid, "--svg", self.root / "no/map.svg")

    def test_advise_proposes_commands(self):
        text = self.output("advise", self.pid, *QUICK)
        self.assertIn("Local share: 0% now, 100% as below", text)
        self.assertRegex(text, rf"taskset -pc [\d,-]+ {self.pid}  # node 0\n")
        self.assertNotIn("OMP_PLACES", text)
        ctypes.CDLL("libgomp.so.1")
        self.assertRegex(self.output("advise", self.pid, *QUICK), r"OMP_PLACES='\{\d+}'")


class NoRoom(MockTest):
    def setUp(self):
        super().setUp()
        self.environment["MOCK_NO_ROOM"] = "1"

    def test_every_view_shows_it(self):
        self.assertEqual(self.query("status", self.pid)["state"], "no-room")
        self.assertRegex(self.output("status"), r"(?s)Gave way .* no-room ")
        for view in ("status", self.pid), ("top", "--interval", "0.1"):
            text = self.output(*view)
            self.assertRegex(text, "(?s)no-room.*memory is short.*raise")
            self.assertNotIn("CPUs 0", text)
        metrics = self.output("metrics")
        self.assertRegex(metrics, r"numahome_process_no_room\{.*\} 1\n")
        self.assertRegex(metrics, r"numahome_process_gave_way_total\{.*\} [1-9]")
        self.assertIn("numahome_gave_way_total 1\n", metrics)

    def test_commands_that_need_replicas_say_so(self):
        for command in "advise", "heatmap":
            self.assert_says(1, "not being sampled: memory is short.*raise", command, self.pid)

    def test_it_begins_while_they_watch(self):
        self.environment["MOCK_NO_ROOM"] = "5"
        self.assert_says(1, "memory is short", "advise", self.pid, *QUICK)
        result = self.tool("heatmap", self.pid, "--seconds", 5, "--json")
        self.assertRegex(result.stderr, "the map stops early.*memory is short")
        self.assertLess(json.loads(result.stdout)["frames"], 50)


class Top(MockTest):
    def test_a_pipe_gets_one_plain_update_with_rates(self):
        (process,) = self.query("top", "--interval", "0.5")["processes"]
        self.assertAlmostEqual(process["moved_bytes_per_second"] / (1000 * MIB), 1, delta=0.3)
        self.assertEqual(self.output("top", "--interval", "0.1", "--count", "3").count("NAME"), 3)

    def test_a_job_is_one_line_with_its_processes_beneath_on_request(self):
        self.environment["MOCK_SIBLING"] = "1"
        top = ("top", "--interval", "0.1")
        line = rf"^ *{self.pid} +7 .* 25% +16 MiB .*\(2 processes\)\n"
        beneath = rf" *1 +7 .* 8 MiB .*\n *{self.pid} +7 .* 8 MiB "
        self.assertRegex(self.output(*top), rf"(?m){line}\nThe 2 processes(.|\n)*CPUs 3 +4 MiB")
        self.assertRegex(self.output(*top, "--processes"), f"(?m){line}{beneath}")
        (job,) = self.query(*top)["jobs"]
        self.assertEqual((job["pids"], job["local_share"]), ([1, self.pid], 0.25))

        terminal = Terminal(self, 160, 24, *top)
        terminal.wait_for("The 2 processes of job 7")
        terminal.press("pj")
        terminal.wait_for(rf"{line}{beneath}(.|\n)*PID 1 touched")
        terminal.press("p")
        terminal.wait_for("The 2 processes of job 7")

    def test_it_fits_any_size(self):
        terminal = Terminal(self, 100, 24, "top", "--interval", "0.1")
        terminal.wait_for("MISSES/s(.|\n)*CPUs 33")
        for columns, rows, heading in (40, 24, "MOVED/s NAME"), (16, 3, "PID LOCAL NA$"):
            terminal.resize(columns, rows)
            lines = terminal.wait_for(heading)
            self.assertLessEqual(len(lines), rows)
            self.assertLessEqual(max(map(len, lines)), columns)
        terminal.resize(1, 1)
        terminal.wait_for(r"\An\Z")
        terminal.press("jk\x1b[Aq")
        self.assertEqual(terminal.wait(), 0)
        self.assertTrue(terminal.is_restored())

    def test_a_signal_restores_the_terminal(self):
        terminal = Terminal(self, 80, 24, "top", "--interval", "0.1")
        terminal.wait_for("NAME")
        terminal.process.terminate()
        terminal.wait()
        self.assertTrue(terminal.is_restored())

    def test_no_color(self):
        for view in ("top", "--count", "1", "--interval", "0.1"), ("heatmap", self.pid, *QUICK):
            for value in "", "1":
                self.environment["NO_COLOR"] = value
                terminal = Terminal(self, 80, 24, *view)
                self.assertEqual(terminal.wait(), 0)
                self.assertEqual(bool(re.search(r"\x1b\[\d*m", terminal.text())), not value)
