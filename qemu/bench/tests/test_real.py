# SPDX-License-Identifier: GPL-2.0
"""Real programs: their plans and targets, and the wrapper with programs that need no package."""

import json
import os
import subprocess
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

from bench.driver import cases, figures, machines, results, runner, targets
from bench.driver.plan import Choices, host_preparations, make_plan, order_for_runner
from bench.driver.results import Results, Run
from bench.driver.targets import MET, MISSED, UNMEASURED
from bench.real import Failure, main
from bench.real.job import Job, Program, matches

WRAPPER = machines.ROOT / "qemu/bench/real-program"


def run(case, contender, **found):
    return Run(case, "huge", contender, 30, 128, figures=found, oracle=True)


def with_shares(contender, shares):
    """A run with a local share for each second."""
    local = [sum(shares[:second]) for second in range(len(shares) + 1)]
    misses = [[second, 100 * n, 100 * (second - n)] for second, n in enumerate(local)]
    return replace(run("tasks", contender), misses=misses)


def outcome(text, *runs):
    verdicts = targets.judge(Results(list(runs)))
    (found,) = (v for v in verdicts if v.target.text.startswith(text) and v.case == runs[0].case)
    return found.outcome


class Plans(unittest.TestCase):
    def test_the_driver_and_the_wrapper_know_the_same_programs(self):
        self.assertEqual(cases.REAL_PROGRAMS.keys(), main.PROGRAMS.keys())

    def test_the_wrapper_accepts_every_command(self):
        for trial in make_plan(Choices(tuple(cases.REAL_GROUPS))):
            order = order_for_runner(trial, 4, [])
            words = order["command"][order["command"].index("real-program") + 1 :]
            each_rank_is_a_job = trial.contender != cases.THREADS
            self.assertEqual("--" in words, each_rank_is_a_job)
            end = words.index("--") if each_rank_is_a_job else None
            options = main.make_parser().parse_args(words[:end])
            stage = main.make_parser().parse_args(order["preparations"][0]["do"][1:])
            self.assertEqual(options.unpinned, "-unpinned" in trial.case.name)
            self.assertEqual(stage.full_nodes, trial.case.name.endswith("-full"))
            self.assertEqual((stage.name, stage.directory), (options.name, options.staged))

    def test_only_what_was_asked_for_is_installed(self):
        plan = make_plan(Choices(("jvm", "triad", "tasks-full"), contenders=("balancing",)))
        asked = [words for trial in plan for words in host_preparations(trial)]
        self.assertEqual(asked, [("prepare", "tasks", "--mib=128")])

    def test_a_preparation_is_undone_when_the_run_fails(self):
        made = Path(self.enterContext(tempfile.TemporaryDirectory()), "made")
        order = {"environment": {}, "settings": {}, "memory_max": 0, "compact": 0, "timeout": 60}
        order["preparations"] = [{"do": ["mkdir", made], "undo": ["rmdir", made]}]
        reply = runner.carry_out(order | {"command": ["sh", "-c", f"test -d {made} && exit 3"]})
        self.assertEqual((reply["error"], made.exists()), ("exit status 3: ", False))


class Targets(unittest.TestCase):
    def test_one_bad_window_is_a_miss_unless_it_is_the_first(self):
        peer = with_shares("balancing", [0.5] * 20)
        for second, share, expected in ((4, 0, MET), (12, 0.41, MET), (12, 0.39, MISSED)):
            ours = with_shares("numahome", [share if s == second else 0.5 for s in range(20)])
            self.assertEqual(outcome("within 2 points", ours, peer), expected)

    def test_windows_are_medians_of_the_repeats(self):
        ours = [with_shares("numahome", [s != bad for s in range(30)]) for bad in (5, 15, 25)]
        steady = with_shares("balancing", [1] * 30)
        self.assertEqual(outcome("within 2 points", *ours, steady), MET)
        self.assertEqual(outcome("within 2 points", ours[0], steady), MISSED)
        short = with_shares("numahome", [1] * 9)
        self.assertEqual(outcome("within 2 points", short, steady), UNMEASURED)

    def test_numad_can_be_the_best_peer(self):
        runs = [run("java", name, model_seconds=1) for name in ("numahome", *cases.KERNEL_PEERS)]
        for seconds, expected in ((1, MET), (0.9, MISSED)):
            numad = run("java", "numad", model_seconds=seconds)
            self.assertEqual(outcome("modelled time", *runs, numad), expected)

    def test_the_report_is_compared_with_the_last_third(self):
        samples = [
            {"seconds": s, "local": 9 * max(s - 6, 0), "remote": s, "watched": []}
            for s in range(10)
        ]
        program = {"seconds": 9, "steps": 10, "resident_bytes": 1, "report_silent": 0}
        for reported, expected in ((0.81, MET), (0.79, MISSED)):
            lines = program | {"reported": reported}, {"samples": samples, "traps": 0, "splits": 0}
            found = figures.reduce("\n".join(map(json.dumps, lines)), "huge", 128, [])
            ours = run("java", "numahome", **found.figures)
            self.assertEqual(outcome("the report within", ours), expected)
            self.assertEqual(found.misses[-1], [8, 18, 8])

    def test_a_report_that_cannot_tell_is_judged_by_its_range(self):
        for least, most, error in ((0.3, 0.7, 0), (0.65, 0.9, 0.15), (0.1, 0.35, 0.15)):
            program = {"reported_least": least, "reported_most": most}
            self.assertAlmostEqual(figures.report_error(program, 0.5), error)
            ours = run("java", "numahome", report_silent=1, report_error=error)
            self.assertEqual(outcome("the report within", ours), MISSED if error else MET)

    def test_one_report_in_four_may_say_that_it_cannot_tell(self):
        names = list(cases.REAL_PROGRAMS)[:4]
        for silent, expected in ((1, MET), (2, MISSED)):
            runs = [run(n, "numahome", report_silent=i < silent) for i, n in enumerate(names)]
            self.assertEqual(outcome("the report cannot", *runs), expected)
            self.assertEqual(outcome("the report within", *runs), MET)
        for text in ("the report cannot", "the report within"):
            self.assertEqual(outcome(text, run("java", "numahome")), UNMEASURED)

    def test_results_without_misses_over_time_still_open(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "results.json")
        entry = {"case": "triad", "pages": "4k", "contender": "numahome", "seconds": 9, "mib": 128}
        path.write_text(json.dumps({"schema": 1, "runs": [entry]}))
        self.assertNotIn(("triad", "4k", "numad"), results.load(path).expected)


class Wrapper(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_script(self, script, mib=0, launcher=()):
        command = ("sh", "-c", script)
        program = Program(lambda job: matches(job.start(job.launched(*command)), r"(\w+)"))
        return main.run(program, Job(self.scratch, mib, True, list(launcher)), 0)

    def test_it_takes_ten_steps_and_spares_the_launcher(self):
        launcher = ("sh", "-c", '"$@"; echo $? >status', "sh")
        found = self.run_script("seq 20; exec sleep 600", launcher=launcher)
        self.assertEqual(found["steps"], 10)
        self.assertEqual((self.scratch / "status").read_text(), "137\n")

    def test_the_checksum_covers_the_tenth_step_and_no_later_one(self):
        sums = []
        for script in ("seq 12", "seq 11; echo other", "seq 10; echo other"):
            (self.scratch / "pids").unlink(missing_ok=True)
            sums.append(self.run_script(f"{script}; exec sleep 600")["checksum"])
        self.assertEqual(sums[0], sums[1])
        self.assertNotEqual(sums[0], sums[2])

    def test_a_program_that_ends_fails(self):
        with self.assertRaisesRegex(Failure, "ended after 3 steps, with status 7\n# crash$"):
            self.run_script("seq 3; echo '# crash'; exit 7")

    def test_a_program_that_is_too_small_fails(self):
        with self.assertRaisesRegex(Failure, "MiB, not 128"):
            self.run_script("seq 20; exec sleep 600", mib=128)

    def test_one_silent_rank_makes_the_report_silent(self):
        for rank, share in enumerate((0.2, 0.4, None)):
            ends = {"end_local_least": rank / 8, "end_local_most": 0.5}
            report = {"estimates": ends | {"end_local_share": share}, "peak_copy_bytes": 1 << 20}
            before = main.report_figures(self.scratch)
            (self.scratch / f"report.{rank}.json").write_text(json.dumps(report))
        self.assertAlmostEqual(before["reported"], 0.3)
        self.assertEqual(
            main.report_figures(self.scratch),
            {"copies_mib": 3, "report_silent": 1, "reported_least": 0.125, "reported_most": 0.5},
        )

    def test_results_depend_on_the_size_and_not_on_the_cpus(self):
        for name in ("tasks", "mpi-window"):
            subprocess.check_call([WRAPPER, "prepare", name])
            sums = []
            one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
            for prefix, mib in (([], 4), (one_cpu, 4), ([], 6)):
                command = [*prefix, WRAPPER, "run", name, f"--mib={mib}", "--seconds=0"]
                sums.append(json.loads(subprocess.check_output(command))["checksum"])
            self.assertEqual(sums[0], sums[1], name)
            self.assertNotEqual(sums[0], sums[2], name)
