# SPDX-License-Identifier: GPL-2.0
"""Compare numahome with first touch, interleaving and automatic NUMA balancing.

Prints tables and a verdict on each target, and writes results.json and locality.svg.
Exits 1 if a run failed or a target was missed or not measured, and 2 on bad usage.
"""

import argparse
import re
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import BenchError, chart, machines, model, results, tables, targets
from .cases import CASES, LAUNCHERS, PAGE_SIZES, PEERS
from .plan import Choices, Trial, make_plan, run_seconds
from .results import Results, Run

RESULTS_FILE = "results.json"
CHART_FILE = "locality.svg"


def number(least: int, most: int, step: int = 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) not in range(least, most + 1, step):
            kind = "an even" if step == 2 else "a whole"
            raise argparse.ArgumentTypeError(f"takes {kind} number from {least} to {most}")
        return int(text)

    return parse


def some_of(known: tuple[str, ...]) -> Callable[[str], tuple[str, ...]]:
    def parse(text: str) -> tuple[str, ...]:
        if not set(text.split(",")) <= set(known):
            raise argparse.ArgumentTypeError(f"takes one or more of {','.join(known)}")
        return tuple(text.split(","))

    return parse


def tunable(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"([a-z_]+)=([0-9]+)", text)):
        raise argparse.ArgumentTypeError("takes NAME=NUMBER, a file of /sys/kernel/numahome")
    return match[1], int(match[2])


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("qemu/bench/run", description=__doc__, allow_abbrev=False)
    add, contenders = parser.add_argument, tuple(LAUNCHERS)
    # fmt: off
    add("names", metavar="CASE", nargs="*", help="cases or groups (default: all)")
    add("--list", action="store_true", help="list the cases")
    add("--pages", metavar="LIST", type=some_of(PAGE_SIZES), default=PAGE_SIZES, help="4k,huge")
    add("--contenders", metavar="LIST", type=some_of(contenders), default=contenders,
        help=",".join(contenders))
    add("--repeats", metavar="N", type=number(1, 100), default=3, help="default: 3")
    add("--seconds", metavar="N", type=number(1, 3600), help="length of a run (default: by case)")
    add("--mib", metavar="N", type=number(2, 1 << 24, 2), help="size of a job (default: by case)")
    add("--set", metavar="NAME=VALUE", type=tunable, action="append", default=[],
        help="change a tunable of the module for its runs")
    add("--peers-from", metavar="FILE", type=Path,
        help="take the peers' runs from earlier results where they match, and skip them")
    add("--native", action="store_true", help="run on this host, as root, not in a guest")
    add("--report", metavar="FILE", type=Path, nargs="+",
        help="run nothing, but merge and report earlier results")
    add("--markdown", action="store_true", help="print Markdown")
    add("--output", metavar="DIR", type=Path,
        help="default: a new directory in build/bench-results; none for --report")
    # fmt: on
    return parser


def list_cases() -> None:
    rows = [["case", "group", "command", "seconds", "MiB", "guest", "meter"]]
    rows += [
        [c.name, c.group, c.command, str(c.seconds), str(c.mib), str(c.guest), c.meter or "-"]
        for c in CASES.values()
    ]
    print(tables.layout(rows, markdown=False))


def reuse_peers(trials: list[Trial], earlier: Results) -> tuple[list[Trial], list[Run]]:
    """Return the trials that still have to run, and the runs that stand in for the rest."""
    left: list[Trial] = []
    reused: list[Run] = []
    for trial in trials:
        runs = [
            run
            for run in earlier.good(trial.case.name, trial.pages, trial.contender)
            if run.contender in PEERS
            and (run.seconds, run.mib, run.native) == (trial.seconds, trial.mib, trial.native)
            and (run.oracle, run.linux) == (trial.oracle, machines.LINUX)
        ]
        reused += [run for run in runs if run not in reused]
        left += [] if runs else [trial]
    return left, reused


def make_output(directory: Path) -> Path:
    if (directory / RESULTS_FILE).exists():
        raise BenchError(f"{directory} holds results already; choose another --output")
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def measure(options: argparse.Namespace) -> tuple[Results, Path]:
    trials = make_plan(
        Choices(
            tuple(options.names),
            options.pages,
            options.contenders,
            options.repeats,
            options.seconds,
            options.mib,
            dict(options.set),
            options.native,
            machines.IS_FOREIGN and not options.native,
        )
    )
    planned = frozenset((trial.case.name, trial.pages, trial.contender) for trial in trials)
    runs: list[Run] = []
    if options.peers_from:
        trials, runs = reuse_peers(trials, results.load(options.peers_from))
    sessions = machines.sessions(trials) if trials else []
    fresh = machines.BUILD / "bench-results" / time.strftime("%Y%m%d-%H%M%S")
    output = make_output(options.output or fresh)
    minutes = sum(map(run_seconds, trials)) / 60
    print(f"{len(trials)} runs, up to {minutes:.1f} minutes plus set-up: {output}", file=sys.stderr)
    total = len(runs) + len(trials)
    for machine, share in sessions:
        for run in machines.run_session(machine, share):
            runs.append(run)
            results.save(Results(runs, planned), output / RESULTS_FILE)
            print(f"[{len(runs)}/{total}] {tables.progress(run)}", file=sys.stderr)
    return Results(runs, planned), output


def report(found: Results, output: Path | None, markdown: bool) -> int:
    if not found.runs:
        raise BenchError("there are no runs to report")
    if output:
        results.save(found, output / RESULTS_FILE)
        (output / CHART_FILE).write_text(chart.render(found))
        print(f"Wrote {output / RESULTS_FILE} and {CHART_FILE}", file=sys.stderr)
    # Files hold only the counts, so that a change of costs applies to earlier results too.
    found = model.with_model(found)
    verdicts = targets.judge(found)
    print(tables.render(found, verdicts, markdown))
    return int(bool(found.failures()) or any(v.outcome in targets.FAILING for v in verdicts))


def main(arguments: list[str]) -> int:
    options = make_parser().parse_intermixed_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.list:
            list_cases()
            return 0
        if options.report:
            merged = results.merge([results.load(path) for path in options.report])
            return report(merged, options.output and make_output(options.output), options.markdown)
        return report(*measure(options), options.markdown)
    except (BenchError, OSError) as error:
        print(f"qemu/bench/run: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("qemu/bench/run: interrupted; finished runs are saved", file=sys.stderr)
        return 130
