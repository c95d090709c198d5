# SPDX-License-Identifier: GPL-2.0
"""From a program's output to figures."""

import json
import math
import random
import tempfile
import unittest
from pathlib import Path

from bench.driver import figures, machines

MIB = 1 << 20


def samples(seconds, **counters):
    """Four a second, each counter being a function of time."""
    times = (step / 4 for step in range(4 * seconds + 1))
    return [{"seconds": t, "watched": [], **{k: f(t) for k, f in counters.items()}} for t in times]


def pattern_output(**changes):
    placement = samples(12, home=lambda t: 0.25, migrated_bytes=lambda t: 0, generation=lambda t: 0)
    return {
        "seconds": 12,
        "work": 600,
        "home": 0.25,
        "seconds_to_home": None,
        "shifted_at": None,
        "seconds_to_home_again": None,
        "traps": 7,
        "huge_at_start": 1,
        "node_shares": {"0": 0.75, "8": 0.25},
        "placement": placement,
    } | changes


def reduce(program, measured=None, pages="4k", **totals):
    measurement = {"samples": measured or samples(12), "traps": 99, "splits": 0} | totals
    return figures.reduce(f"{json.dumps(program)}\n{json.dumps(measurement)}\n", pages, 256, [])


class Figures(unittest.TestCase):
    def test_local_share_is_that_of_the_last_third(self):
        measured = samples(12, local=lambda t: 90 * max(0, t - 8), remote=lambda t: 10 * t)
        reduced = reduce(pattern_output(), measured)
        self.assertAlmostEqual(reduced.figures["local"], 0.9)
        self.assertEqual([reduced.curve[0], reduced.curve[-1]], [[0.5, 0], [12, 0.9]])

    def test_what_was_not_measured_is_absent(self):
        reduced = reduce(pattern_output(traps=None))
        for name in ("local", "kernel_share", "traps", "overhead", "watts"):
            self.assertNotIn(name, reduced.figures)
        self.assertEqual(reduced.curve[-1], [12, 0.25])

    def test_a_patterns_own_trap_count_wins(self):
        self.assertEqual(reduce(pattern_output()).figures["traps"], 7)
        self.assertEqual(reduce({"seconds": 1, "work": 1}).figures["traps"], 99)

    def test_a_goal_never_reached_is_infinite_and_its_phase_is_known(self):
        found = reduce(pattern_output(shifted_at=5, seconds_to_home=2)).figures
        self.assertEqual(found["seconds_to_home"], 2)
        self.assertEqual(found["seconds_to_home_again"], math.inf)
        self.assertEqual(found["seconds_to_home_again_watched"], 7)

    def test_a_job_that_got_no_huge_pages_is_refused(self):
        with self.assertRaisesRegex(ValueError, "only 40%"):
            reduce(pattern_output(huge_at_start=0.4), pages="huge")

    def test_garbled_output_is_refused(self):
        for output in ("", "{}", "Killed\n{}"):
            with self.assertRaisesRegex(ValueError, "unexpected output"):
                figures.reduce(output, "4k", 256, [])

    def test_bandwidth_is_that_of_the_busiest_window(self):
        placement = samples(12, migrated_bytes=lambda t: 30 * MIB * min(4, max(0, t - 3)))
        self.assertAlmostEqual(figures.peak_bandwidth(placement), 30)

    def test_the_worst_spell_between_rewrites_counts(self):
        placement = samples(13, generation=lambda t: (t - 0.1) // 4 if t else 0)
        measured = samples(13, local=lambda t: 3 * t, remote=lambda t: max(0, t - 9))
        self.assertAlmostEqual(figures.local_before_rewrites(placement, measured), 0.75)

    def test_a_spell_without_misses_is_not_passed_over(self):
        placement = samples(13, generation=lambda t: (t - 0.1) // 4 if t else 0)
        measured = samples(13, local=lambda t: min(t, 9), remote=lambda t: 0)
        self.assertTrue(math.isnan(figures.local_before_rewrites(placement, measured)))

    def test_totals_from_exec_stand_beside_the_counts_from_the_mark(self):
        found = reduce(pattern_output(), from_exec={"kernel": 5, "traps": 700}).figures
        self.assertEqual([found[name] for name in ("traps", "traps_from_exec")], [7, 700])
        self.assertEqual(found["kernel_from_exec"], 5)

    def test_a_run_is_a_share_of_the_oracle_for_the_same_misses(self):
        oracle = {"misses": 200, "local": 40, "best": 80, "best_unsplit": 60, "best_copied": 160}
        found = reduce(pattern_output(), oracle=oracle, at_end={"user": 5}).figures
        names = ("oracle", "oracle_unsplit", "oracle_copied", "of_oracle", "of_oracle_copied")
        self.assertEqual([found[name] for name in names], [0.4, 0.3, 0.8, 0.5, 0.25])
        self.assertEqual(found["user_at_end"], 5)
        self.assertNotIn("foreseen", found)
        oracle |= {"foreseen": 50, "foreseen_copied": 150}
        found = reduce(pattern_output(), oracle=oracle, at_end={}).figures
        self.assertEqual([found["foreseen"], found["foreseen_copied"]], [0.25, 0.75])

    def test_a_reach_case_must_begin_misplaced(self):
        output = {"seconds": 9, "seconds_watched": 8, "seconds_to_home": None, "home_at_start": 0}
        found = reduce(output).figures
        self.assertEqual(found["seconds_to_home"], math.inf)
        self.assertEqual(found["seconds_to_home_watched"], 8)
        with self.assertRaisesRegex(ValueError, "50% of the pages began at home"):
            reduce(output | {"home_at_start": 0.5})

    def test_a_jobs_overhead_is_over_its_resident_memory(self):
        found = reduce({"seconds": 1, "resident_bytes": 200}, job_overhead_bytes=6).figures
        self.assertAlmostEqual(found["job_overhead"], 0.03)

    def test_a_burst_of_scanning_shows_in_the_peak(self):
        measured = samples(
            12,
            overhead_bytes=lambda t: 0,
            copy_bytes=lambda t: 0,
            scan_passes=lambda t: t,
            scan_ns=lambda t: 6e8 * (t > 2),
        )
        found = figures.module_figures(measured, 200)
        self.assertEqual(found["scan_cpu"], 0)
        self.assertAlmostEqual(found["scan_cpu_peak"], 0.2)

    def test_module_costs(self):
        measured = samples(
            12,
            overhead_bytes=lambda t: MIB * (2 if t == 3 else 1),
            copy_bytes=lambda t: 0,
            scan_passes=lambda t: 10 * t,
            scan_ns=lambda t: 2e7 * t + (1e9 if t else 0),
        )
        found = figures.module_figures(measured, 200)
        self.assertAlmostEqual(found["overhead"], 0.01)
        self.assertAlmostEqual(found["scan_cpu"], 0.02)
        self.assertAlmostEqual(found["pass_ms"], 2)


class Energy(unittest.TestCase):
    def test_counters_may_wrap_many_times_in_a_run(self):
        source = random.Random(1)
        for _ in range(50):
            ranges = [source.randrange(10**6, 10**8) for _ in range(3)]
            totals, readings = [0, 0, 0], [{"watched": [0, 0, 0]}]
            for _ in range(40):
                totals = [t + source.randrange(r) for t, r in zip(totals, ranges, strict=True)]
                readings.append({"watched": [t % r for t, r in zip(totals, ranges, strict=True)]})
            self.assertAlmostEqual(figures.joules(readings, ranges), sum(totals) / 1e6)

    def test_a_lost_reading_gives_no_figure(self):
        self.assertTrue(math.isnan(figures.joules([{"watched": [1]}, {"watched": [None]}], [9])))

    def test_zones_are_counted_once_or_not_at_all(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        zones = {":0": "package-0", ":0:0": "core", ":0:1": "dram", ":1": "psys"}
        for suffix, name in (zones | {"-mmio:0": "package-0"}).items():
            zone = root / f"intel-rapl{suffix}"
            zone.mkdir()
            for file, text in {"name": name, "energy_uj": 1, "max_energy_range_uj": 9}.items():
                (zone / file).write_text(f"{text}\n")
        wanted = {f"{root}/intel-rapl{suffix}/energy_uj": 9 for suffix in (":0", ":0:1")}
        self.assertEqual(machines.energy_counters(root), wanted)
        (root / "intel-rapl:0:1/energy_uj").unlink()
        self.assertEqual(machines.energy_counters(root), {})
