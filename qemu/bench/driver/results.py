# SPDX-License-Identifier: GPL-2.0
"""Finished runs: their file, and the medians over repeats."""

import json
import math
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import BenchError
from .cases import CASES, LAUNCHERS, PAGE_SIZES

SCHEMA = 1


@dataclass(frozen=True)
class Run:
    case: str
    pages: str
    contender: str
    seconds: int
    mib: int
    tunables: dict[str, int] = field(default_factory=dict)
    machine: str = ""
    native: bool = False
    version: str = ""
    # When the boot, or the native session, began. Runs that share it were interleaved.
    boot: str = ""
    error: str = ""
    # A time that was never reached is infinite here, and null in the file.
    figures: dict[str, float] = field(default_factory=dict)
    curve: list[list[float]] = field(default_factory=list)
    checksum: str = ""
    module: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    runs: list[Run]

    def good(self, case: str, pages: str, contender: str) -> list[Run]:
        key = (case, pages, contender)
        return [r for r in self.runs if (r.case, r.pages, r.contender) == key and not r.error]

    def values(self, case: str, pages: str, contender: str, figure: str) -> list[float]:
        runs = self.good(case, pages, contender)
        return [run.figures[figure] for run in runs if figure in run.figures]

    def median(self, case: str, pages: str, contender: str, figure: str) -> float:
        """NaN if it was not measured."""
        return statistics.median(self.values(case, pages, contender, figure) or [math.nan])

    def workloads(self) -> list[tuple[str, str]]:
        """The (case, pages) that were run, in the order of the list of cases."""
        present = {(run.case, run.pages) for run in self.runs}
        return [(case, pages) for case in CASES for pages in PAGE_SIZES if (case, pages) in present]

    def failures(self) -> list[Run]:
        return [run for run in self.runs if run.error]


def save(results: Results, path: Path) -> None:
    lines = []
    for run in results.runs:
        figures = {name: None if math.isinf(v) else v for name, v in run.figures.items()}
        lines.append(json.dumps(asdict(run) | {"figures": figures}, allow_nan=False))
    draft = path.with_name(f".{path.name}")
    draft.write_text(f'{{"schema": {SCHEMA}, "runs": [\n' + ",\n".join(lines) + "\n]}\n")
    draft.replace(path)


def load(path: Path) -> Results:
    try:
        document = json.loads(path.read_text())
        if document["schema"] != SCHEMA:
            raise ValueError(f"its schema is {document['schema']!r}, not {SCHEMA}")
        runs = [Run(**entry) for entry in document["runs"]]
        for run in runs:
            if not (run.case in CASES and run.pages in PAGE_SIZES and run.contender in LAUNCHERS):
                raise ValueError(f"unknown run {run.case!r} {run.pages!r} {run.contender!r}")
            for name, value in run.figures.items():
                run.figures[name] = math.inf if value is None else float(value)
    except OSError as error:
        raise BenchError(f"{path}: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BenchError(f"{path} is not a file of results: {error}") from error
    return Results(runs)


def merge(parts: list[Results]) -> Results:
    """Pool runs as repeats of one another. Refuses runs that cannot be compared."""
    runs: list[Run] = []
    for part in parts:
        # The same peers may have been carried from file to file.
        runs += [run for run in part.runs if run not in runs]
    if len({run.native for run in runs}) > 1:
        raise BenchError("native and emulated runs cannot be merged")
    sizes: dict[tuple[str, ...], tuple[int, int]] = {}
    tunables: dict[tuple[str, ...], dict[str, int]] = {}
    for run in runs:
        name, size = f"{run.case} with {run.pages} pages", (run.seconds, run.mib)
        if sizes.setdefault((run.case, run.pages), size) != size:
            raise BenchError(f"the runs of {name} differ in length or size")
        if tunables.setdefault((run.case, run.pages, run.contender), run.tunables) != run.tunables:
            raise BenchError(f"the runs of {name} differ in tunables")
    return Results(runs)
