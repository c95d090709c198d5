# SPDX-License-Identifier: GPL-2.0
"""From runs to verdicts, tables, files and the chart."""

import contextlib
import io
import math
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from bench.driver import BenchError, chart, machines, main, results, tables, targets
from bench.driver.cases import CASES
from bench.driver.formats import FORMATS
from bench.driver.results import Results, Run
from bench.driver.targets import MET, MISSED, UNMEASURED


def run(case, contender, pages="4k", **figures):
    return Run(case, pages, contender, 10, 256, figures=figures, curve=[[0, 0.25], [9, 1]])


def outcome(text, *runs):
    verdicts = targets.judge(Results(list(runs)))
    (found,) = (v for v in verdicts if text in v.target.text and v.case == runs[0].case)
    return found.outcome


class Targets(unittest.TestCase):
    def test_every_target_names_runs_that_exist(self):
        for target in targets.TARGETS:
            self.assertIn(target.figure, FORMATS)
            for name in target.cases.split():
                self.assertIn(target.contender, CASES[name].contenders, target)
                self.assertTrue(set(target.page_sizes) & set(CASES[name].page_sizes), target)

    def test_the_median_is_judged(self):
        for homes, expected in (((0.2, 0.99, 1), MET), ((0.98, 0.98, 1), MISSED)):
            runs = [run("serial", "numahome", home=home) for home in homes]
            self.assertEqual(outcome("99% home", *runs), expected)

    def test_a_failed_repeat_is_a_miss(self):
        good = run("serial", "numahome", home=1)
        self.assertEqual(outcome("99% home", good, good, replace(good, error="oops")), MISSED)

    def test_a_missing_peer_proves_nothing(self):
        self.assertEqual(outcome("traps", run("serial", "numahome", traps=0)), UNMEASURED)
        runs = [run("triad", name, local=1) for name in ("numahome", "first-touch", "interleave")]
        self.assertEqual(outcome("of the best peer", *runs), UNMEASURED)

    def test_the_best_peer_sets_the_bar(self):
        shares = {"first-touch": 0.3, "interleave": 0.9, "balancing": 0.5}
        peers = [run("triad", name, local=share) for name, share in shares.items()]
        for ours, expected in ((0.88, MET), (0.87, MISSED)):
            found = outcome("of the best peer", run("triad", "numahome", local=ours), *peers)
            self.assertEqual(found, expected)

    def test_limits_on_moves_follow_the_number_of_nodes(self):
        for nodes, moves, expected in ((4, 0.85, MET), (4, 0.851, MISSED), (2, 0.61, MISSED)):
            ours = run("shared-write", "numahome", nodes=nodes, moves=moves)
            self.assertEqual(outcome("moves a page", ours), expected)

    def test_a_peer_that_never_got_home_counts_as_the_time_watched(self):
        peer = run(
            "serial", "balancing", "huge", seconds_to_home=math.inf, seconds_to_home_watched=10
        )
        for seconds, expected in ((5, MET), (6, MISSED), (math.inf, MISSED)):
            ours = run("serial", "numahome", "huge", seconds_to_home=seconds)
            self.assertEqual(outcome("half of", ours, peer), expected)

    def test_never_is_no_limit(self):
        peer = run("serial", "balancing", seconds_to_home=math.inf)
        ours = run("serial", "numahome", seconds_to_home=math.inf)
        self.assertEqual(outcome("half of", ours, peer), UNMEASURED)

    def test_the_promise_covers_every_way_of_running_numahome_beside_balancing(self):
        promised = {
            (case, target.contender)
            for target in targets.TARGETS
            if "as local as balancing" in target.text
            for case in target.cases.split()
        }
        for case in CASES.values():
            if "balancing" in case.contenders and case.name not in targets.NO_LOCALITY:
                for name in case.contenders:
                    self.assertEqual((case.name, name) in promised, name.startswith("numahome"))
        for home, expected in ((0.99, MET), (0.98, MISSED)):
            runs = run("cyclic", "numahome", home=home), run("cyclic", "balancing", home=1)
            self.assertEqual(outcome("as local as", *runs), expected)

    def test_every_case_has_a_target(self):
        judged = {case for target in targets.TARGETS for case in target.cases.split()}
        self.assertEqual(CASES.keys() - judged, {CASES["pass-cold"].judged_against})

    def test_one_wrong_checksum_is_a_miss(self):
        peer = replace(run("no-room", "first-touch"), checksum="a")
        ours = [replace(run("no-room", "numahome-copy"), checksum=c) for c in "aab"]
        self.assertEqual(outcome("checksum", peer, *ours[:2]), MET)
        self.assertEqual(outcome("checksum", peer, *ours), MISSED)

    def test_a_pass_costs_what_the_timer_tick_does_not(self):
        def pair(case, rate):
            return [
                run(case, "numahome", kernel_rate_second_half=1000 + rate, pass_rate=10),
                run(case, "first-touch", kernel_rate_second_half=1000),
            ]

        for rate, expected in ((109, MET), (111, MISSED)):
            found = outcome("cold memory", *pair("pass-cold", rate), *pair("pass-hot", 100))
            self.assertEqual(found, expected)


class Reports(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def saved(self, name, *runs):
        results.save(Results(list(runs)), self.scratch / name)
        return str(self.scratch / name)

    def command(self, *arguments):
        output = io.StringIO()
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            return main.main(list(arguments)), output.getvalue()

    def test_never_survives_the_file(self):
        runs = [run("serial", "balancing", seconds_to_home=math.inf, home=0.5)]
        self.assertEqual(results.load(Path(self.saved("a", *runs))).runs, runs)

    def test_files_merge_into_a_median_and_a_range(self):
        peer = run("skew", "balancing", home=0.5)
        files = [
            self.saved(f"{home}", peer, run("skew", "numahome", home=home))
            for home in (1, 0.97, 0.98)
        ]
        status, text = self.command("--markdown", f"--output={self.scratch}", "--report", *files)
        self.assertEqual(status, 0)
        self.assertIn("| skew | 4k | numahome | 98.0% (97.0-100.0) |", text)
        self.assertEqual(len(results.load(self.scratch / "results.json").runs), 4)

    def test_a_miss_fails_the_command(self):
        status, text = self.command("--report", self.saved("a", run("skew", "numahome", home=0.9)))
        self.assertEqual(status, 1)
        self.assertIn("0 targets met, 1 missed", text)

    def test_a_target_that_was_not_measured_fails_the_command(self):
        ours, peer = run("skew", "numahome", home=1), run("skew", "balancing", home=1)
        for what, runs in {
            "no figure": [replace(ours, figures={}), peer],
            "one repeat has no figure": [ours, replace(ours, figures={}), peer],
            "no run": [peer],
        }.items():
            status, text = self.command("--report", self.saved("a", *runs))
            self.assertEqual(status, 1, what)
            self.assertIn(UNMEASURED, text)

    def test_a_real_host_is_excused_from_what_needs_the_meter_and_nothing_else(self):
        for checksum, expected in (("a", 0), ("", 1)):
            runs = [
                replace(run("triad", name), native=True, checksum=checksum)
                for name in CASES["triad"].contenders
            ]
            self.assertEqual(self.command("--report", self.saved("a", *runs))[0], expected)

    def bench(self, runs, *arguments):
        """Run the driver on a machine that delivers these runs and no more."""
        with (
            mock.patch.object(machines, "sessions", return_value=[(None, [])]),
            mock.patch.object(machines, "run_session", return_value=runs),
        ):
            return self.command(f"--output={self.scratch}", "--pages=4k", *arguments)

    def test_contenders_that_were_not_asked_for_are_excused(self):
        peer = run("skew", "balancing", home=1)
        self.assertEqual(self.bench([peer], "skew", "--contenders=balancing")[0], 0)
        self.assertEqual(self.command("--report", f"{self.scratch}/results.json")[0], 0)

    def test_a_case_that_was_asked_for_and_never_ran_fails_until_it_has(self):
        arguments = ("skew", "cyclic", "--contenders=numahome")
        self.assertEqual(self.bench([run("skew", "numahome", home=1)], *arguments)[0], 1)
        first = f"{self.scratch}/results.json"
        self.assertEqual(self.command("--report", first)[0], 1)
        rest = self.saved("a", *(run("cyclic", name, home=1) for name in ("numahome", "balancing")))
        self.assertEqual(self.command("--report", first, rest)[0], 0)

    def test_unlike_runs_do_not_merge(self):
        first = run("serial", "numahome")
        for change in ({"mib": 2}, {"seconds": 1}, {"native": True}, {"tunables": {"a": 1}}):
            with self.assertRaises(BenchError):
                results.merge([Results([first]), Results([replace(first, **change)])])

    def test_bad_files_are_named(self):
        for text in ("", "[]", '{"schema": 2}', '{"schema": 1, "runs": [{"case": "x"}]}'):
            (self.scratch / "bad").write_text(text)
            status, message = self.command("--report", f"{self.scratch}/bad")
            self.assertEqual(status, 2)
            self.assertIn("bad is not a file of results", message)

    def test_results_are_never_overwritten(self):
        path = self.saved("results.json", run("skew", "numahome", home=1))
        other = self.saved("other", run("serial", "numahome", home=1))
        self.assertEqual(self.command(f"--output={self.scratch}", "--report", other)[0], 2)
        self.assertEqual(results.load(Path(path)).runs[0].case, "skew")

    def test_doubts_are_reported_as_plain_text(self):
        runs = [
            replace(
                run("serial", "numahome", moves=0.75, moves_by_vmstat=2, spilled=0.1), boot="a"
            ),
            replace(run("serial", "balancing"), boot="b", error="\x1b[2Jboom"),
        ]
        text = tables.render(Results(runs), [], markdown=False)
        for words in ("1.25 more", "10% of", "different boots: serial", "balancing:  [2Jboom"):
            self.assertIn(words, text)

    def test_the_chart_has_a_curve_for_each_contender(self):
        runs = [run(case, name) for case in ("serial", "skew") for name in chart.COLOURS]
        panels = ElementTree.fromstring(chart.render(Results(runs))).findall("{*}g")
        self.assertEqual(len(panels), 2)
        strokes = {line.get("stroke") for line in panels[0].findall("{*}polyline")}
        self.assertEqual(strokes, {chart.GRID, *chart.COLOURS.values()})
