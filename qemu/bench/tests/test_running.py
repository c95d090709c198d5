# SPDX-License-Identifier: GPL-2.0
"""Planning trials, and carrying them out. Plain files stand in for sysctls."""

import json
import signal
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from bench.driver import BenchError, machines, main, runner
from bench.driver.plan import BALANCING_SYSCTL, TUNABLES, Choices, make_plan, order_for_runner
from bench.driver.results import Results, Run


class Planning(unittest.TestCase):
    def test_contenders_interleave_and_take_turns_to_start(self):
        plan = make_plan(Choices(("serial",), ("4k",), repeats=2))
        self.assertEqual("".join(trial.contender[0] for trial in plan), "fibnibnf")

    def test_balancing_is_on_where_named_and_tunables_for_numahome(self):
        for trial in make_plan(Choices(tunables={"hot_windows": 3})):
            settings = order_for_runner(trial, 4, [])["settings"]
            as_shipped = trial.case.group == "sampling" and bool(trial.case.real)
            named = trial.contender.endswith("balancing")
            self.assertEqual(settings[BALANCING_SYSCTL], named or as_shipped)
            tuned = any(path.startswith(TUNABLES) for path in settings)
            self.assertEqual(tuned, trial.contender.startswith("numahome"))

    def test_a_native_run_changes_one_sysctl_and_gives_all_the_same_time(self):
        for trial in make_plan(Choices(native=True, seconds=7)):
            order = order_for_runner(trial, 4, [])
            self.assertEqual(list(order["settings"]), [BALANCING_SYSCTL])
            self.assertFalse(order["memory_max"] or order["compact"] or order["disk"])
            self.assertIn("--seconds 7", " ".join(order["command"]))
            self.assertNotIn("--meter", " ".join(order["command"]))

    def test_a_case_brings_the_case_that_it_is_judged_against(self):
        plan = make_plan(Choices(("pass-cold",)))
        self.assertEqual({trial.case.name for trial in plan}, {"pass-hot", "pass-cold"})

    def test_each_rank_gets_the_launcher_and_their_parent_does_not(self):
        (trial,) = make_plan(Choices(("ranks",), contenders=("numahome",)))
        command = " ".join(order_for_runner(trial, 4, [])["command"])
        self.assertRegex(command, r"^measure (--\S+ )*-- reach ranks .* -- numahome run \S+ --$")

    def test_the_cost_cases_share_one_boot(self):
        self.assertEqual(len({trial.case.guest for trial in make_plan(Choices(("costs",)))}), 1)

    def test_impossible_choices_are_refused(self):
        for choices, message in (
            (Choices(("nonesuch",)), "no case or group"),
            (Choices(("pass-hot",), ("huge",)), "none of the chosen"),
            (Choices(("ten-times",), native=True), "only in the guest"),
        ):
            with self.assertRaisesRegex(BenchError, message):
                make_plan(choices)
        with self.assertRaisesRegex(BenchError, "does not fit"):
            machines.sessions(make_plan(Choices(("serial",), mib=2000)))
        with self.assertRaisesRegex(BenchError, "two NUMA nodes"):
            machines.check_host([], 1, "")

    def test_only_good_and_matching_peers_are_reused(self):
        plan = make_plan(Choices(("serial",), ("4k",), seconds=5))
        good = Run("serial", "4k", "balancing", 5, 256)
        others = [
            replace(good, contender="numahome"),
            replace(good, contender="interleave", seconds=6),
            replace(good, contender="first-touch", error="oops"),
        ]
        left, reused = main.reuse_peers(plan, Results([good, *others]))
        self.assertEqual([t.contender for t in left], ["first-touch", "interleave", "numahome"])
        self.assertEqual(reused, [good])


class Running(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.setting = self.scratch / "setting"
        self.setting.write_text("2\n")

    def order(self, script, timeout=60):
        return {
            "command": ["sh", "-c", script],
            "environment": {},
            "settings": {str(self.setting): 0},
            "memory_max": None,
            "compact": False,
            "timeout": timeout,
        }

    def test_a_setting_lasts_for_the_run_however_it_ends(self):
        for order, key, text in (
            (self.order(f"cat {self.setting}"), "output", "0\n"),
            (self.order("echo why >&2; exit 3"), "error", "exit status 3: why"),
            (self.order("sleep 600", 0.1), "error", "not finished after 0.1 s"),
        ):
            self.assertEqual(runner.carry_out(order)[key], text)
            self.assertEqual(self.setting.read_text(), "2\n")

    def test_a_warm_up_runs_once_and_first(self):
        order = self.order(f"ls {self.scratch}") | {"warm_ups": [f"mkdir {self.scratch}/warm"]}
        for _ in range(2):
            self.assertEqual(runner.carry_out(order).get("output"), "setting\nwarm\n")

    def test_a_signal_restores_the_setting(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            orders = self.scratch / "orders"
            orders.write_text(json.dumps([self.order(f"kill -{int(number)} $PPID; sleep 5")]))
            command = [sys.executable, runner.__file__, orders]
            status = subprocess.call(command, stdout=subprocess.DEVNULL, timeout=60)
            self.assertEqual(status, 128 + number)
            self.assertEqual(self.setting.read_text(), "2\n")

    def test_a_machine_that_dies_fails_the_trial_in_hand(self):
        script = """echo '{"clock": 0}'; echo '{"error": "first", "clock": 0}'; exit 125"""
        machine = machines.Machine("mock", ["sh", "-c", script], 4)
        runs = list(machines.run_session(machine, make_plan(Choices(("serial",), native=True))))
        self.assertEqual(
            [(run.contender, run.error) for run in runs],
            [("first-touch", "first"), ("interleave", "the session ended with status 125")],
        )

    def test_a_machine_that_stops_early_without_complaint_fails_it_too(self):
        machine = machines.Machine("mock", ["sh", "-c", """echo '{"clock": 0}'"""], 4)
        runs = machines.run_session(machine, make_plan(Choices(("serial",), native=True)))
        self.assertEqual([run.error for run in runs], ["the session ended after 0 of 8 runs"])

    def test_a_guest_whose_clock_is_wrong_is_refused(self):
        replies = machines.on_time([b'{"clock": 7}\n', b'{"clock": 8}\n', b'{"clock": 700}\n'])
        self.assertEqual(next(replies), {"clock": 8})
        with self.assertRaisesRegex(BenchError, "counted 693 s"):
            next(replies)
