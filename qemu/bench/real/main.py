# SPDX-License-Identifier: GPL-2.0
"""Run a real program step by step for `measure --marked`, and print its figures as JSON."""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
import zlib
from contextlib import ExitStack
from pathlib import Path

from . import MIB, Failure, gromacs, host, lammps, llama, nodes, numad, own, postgres
from .job import Ended, Job, Program

PROGRAMS = {
    "pagerank": own.PAGERANK,
    "tasks": own.TASKS,
    "mpi-window": own.WINDOW,
    "llama-mapped": llama.MAPPED,
    "llama-read": llama.READ_IN,
    "gromacs": gromacs.GROMACS,
    "lammps": lammps.LAMMPS,
    "java": own.JAVA,
    "postgres": postgres.POSTGRES,
}
LEAST_STEPS = 10
WARM_UP_MIB = 4
REPORTED = {
    "reported": "end_local_share",
    "reported_least": "end_local_least",
    "reported_most": "end_local_most",
}

Figures = dict[str, float | str]


def mark() -> None:
    if "MEASURE_FD" in os.environ:
        os.write(int(os.environ["MEASURE_FD"]), b".")


def stage(name: str, mib: int, directory: Path) -> None:
    """Copy the input on the first CPU, whose node then caches it."""
    source, cpus = host.input_path(PROGRAMS[name], mib), os.sched_getaffinity(0)
    if not source:
        directory.mkdir()
        return
    if not source.exists():
        raise Failure(f"there is no input; on the host: real-program prepare {name} --mib {mib}")
    os.sched_setaffinity(0, {min(cpus)})
    shutil.copytree(source, directory, symlinks=True)
    os.sched_setaffinity(0, cpus)


def with_report(launcher: list[str], directory: Path) -> list[str]:
    """Have numahome report to us, unless the user wants the report."""
    if launcher[:2] != ["numahome", "run"] or any(w.startswith("--report") for w in launcher):
        return launcher
    return [*launcher[:2], f"--report={directory}/report.json", *launcher[2:]]


def report_figures(directory: Path) -> Figures:
    """What numahome says of the job. Ranks do equal work, so their shares are averaged."""
    reports = [json.loads(path.read_text()) for path in directory.glob("report*.json")]
    if not reports:
        return {}
    figures: Figures = {"copies_mib": sum(report["peak_copy_bytes"] for report in reports) / MIB}
    for figure, field in REPORTED.items():
        shares = [report["estimates"][field] for report in reports]
        if None not in shares:
            figures[figure] = statistics.mean(shares)
    return figures | {"report_silent": int("reported" not in figures)}


def run(program: Program, job: Job, seconds: int, least_steps: int = LEAST_STEPS) -> Figures:
    results: list[str] = []
    try:
        for result in program.steps(job):
            if not results:
                mark()
                start = time.monotonic()
            results.append(result)
            elapsed = time.monotonic() - start
            if len(results) > least_steps and elapsed >= seconds:
                break
        mark()
        resident = job.resident_bytes()
    except Ended as end:
        raise Failure(f"the program ended after {len(results)} steps, with {end}") from None
    finally:
        job.stop(program.stop_signal)
    if resident < job.mib * MIB:
        raise Failure(f"the program used {resident // MIB} MiB, not {job.mib}")
    checksum = zlib.crc32("\n".join(results[: least_steps + 1]).encode())
    figures: Figures = {"seconds": elapsed, "steps": len(results) - 1, "resident_bytes": resident}
    return figures | {"checksum": f"{checksum:08x}"} | report_figures(job.directory)


def prepare_command(options: argparse.Namespace) -> None:
    for mib in (options.mib, WARM_UP_MIB):
        host.prepare(PROGRAMS[options.name], mib)


def warm_up_command(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        stage(options.name, WARM_UP_MIB, directory := Path(scratch, "job"))
        directory.parent.chmod(0o711)
        run(PROGRAMS[options.name], Job(directory, WARM_UP_MIB, True, []), 0, 1)


def stage_command(options: argparse.Namespace) -> None:
    if options.full_nodes:
        nodes.fill(options.directory.parent)
    stage(options.name, options.mib, options.directory)
    os.sync()


def run_command(options: argparse.Namespace) -> None:
    with ExitStack() as undo:
        directory = options.staged
        if not directory:
            directory = Path(undo.enter_context(tempfile.TemporaryDirectory()), "job")
            directory.parent.chmod(0o711)
            stage(options.name, options.mib, directory)
        launcher = with_report(options.launcher, directory)
        job = Job(directory, options.mib, not options.unpinned, launcher)
        print(json.dumps(run(PROGRAMS[options.name], job, options.seconds)))


def numad_command(options: argparse.Namespace) -> None:
    if options.what == "prepare":
        numad.prepare()
    else:
        numad.switch(options.what == "start")


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"takes a whole number, not {text!r}")
    return int(text)


def size(text: str) -> int:
    if whole_number(text) < WARM_UP_MIB:
        raise argparse.ArgumentTypeError(f"takes {WARM_UP_MIB} or more")
    return int(text)


def absolute(text: str) -> Path:
    return Path(text).absolute()


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("real-program", description=__doc__)
    commands = parser.add_subparsers(required=True)
    adders = {}
    for name, action, text in (
        ("prepare", prepare_command, "on the host: install the program and generate its input"),
        ("warm-up", warm_up_command, "run it briefly, so that its files are cached"),
        ("stage", stage_command, "copy the input to a new directory, for one run"),
        ("run", run_command, "run it; words after -- start each of its processes"),
    ):
        command = commands.add_parser(name, help=text, description=text)
        command.set_defaults(action=action)
        add = adders[name] = command.add_argument
        add("name", choices=PROGRAMS)
        if name != "warm-up":
            add("--mib", metavar="N", type=size, default=128, help="its least size (default: 128)")
    # fmt: off
    adders["stage"]("directory", type=absolute)
    adders["stage"]("--full-nodes", action="store_true",
                    help="first fill every node with the cache of files beside the directory")
    adders["run"]("--seconds", metavar="N", type=whole_number, default=30,
                  help=f"its least length, and at least {LEAST_STEPS} steps (default: 30)")
    adders["run"]("--unpinned", action="store_true", help="leave its threads to the scheduler")
    adders["run"]("--staged", metavar="DIR", type=absolute, help="default: stage in $TMPDIR")
    adders["run"]("--pages", choices=("huge",), help="it gets the huge pages that the system gives")
    # fmt: on
    command = commands.add_parser("numad", help="fetch that peer, or switch it in a guest")
    command.set_defaults(action=numad_command)
    command.add_argument("what", choices=("prepare", "start", "stop"))
    return parser


def main(arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = make_parser().parse_args(arguments[:end])
    options.launcher = arguments[end + 1 :]
    try:
        options.action(options)
    except (Failure, OSError) as error:
        print(f"real-program: {error}", file=sys.stderr)
        return 1
    return 0
