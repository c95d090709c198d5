# SPDX-License-Identifier: GPL-2.0
"""What numahome must reach, and whether a set of results shows that it does."""

import math
import operator
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace

from . import model
from .cases import (
    BALANCING,
    BANDWIDTH_CAP_MIB,
    BOTH,
    CASES,
    COPY,
    CPU_CAP_PERCENT,
    FIRST_TOUCH,
    NEXT_TOUCH,
    NUMAHOME,
    PAGE_SIZES,
    SAMPLED_THREADS,
    SAMPLING,
    SLOW_SWEEP_SECONDS,
    THREADS,
)
from .figures import METERED, between, local_share, ratio
from .results import Results, Run

RELATIONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}
MET, MISSED, UNMEASURED, LEFT_OUT = "met", "MISSED", "NOT MEASURED", "left out"
FAILING = (MISSED, UNMEASURED)
# A cap is kept on average: a measuring window may begin or end inside a burst.
CAP_TOLERANCE = 1.1
# How far two runs with the same placement may differ: a run may end at 99% home, and the meter
# weighs each thread by how much of the host it got.
LOCALITY_TOLERANCES = {"home": 0.01, "local": 0.02}
WINDOW_SECONDS = 5
PAGES_IN_A_MIB = 256
# What only a run with the oracle has.
WITH_ORACLE = ("of_oracle", "of_oracle_copied", model.TOTAL)


class LeftOut(Exception):
    """The user's own choice of contenders or machine rules a figure out."""


@dataclass(frozen=True)
class Workload:
    """The medians of one case at one page size. What was not measured is NaN."""

    results: Results
    case: str
    pages: str

    def runs(self, contender: str) -> list[Run]:
        if (self.case, self.pages, contender) not in self.results.expected:
            raise LeftOut
        return self.results.good(self.case, self.pages, contender)

    def of(self, contender: str, figure: str) -> float:
        if any(run.native for run in self.runs(contender)) and figure in METERED:
            raise LeftOut
        if not all(run.oracle for run in self.runs(contender)) and figure in WITH_ORACLE:
            raise LeftOut
        if figure in DERIVED:
            return DERIVED[figure](self, contender)
        return self.results.median(self.case, self.pages, contender, figure)

    def least_moves(self) -> float:
        """All pages start on one node, and that node's share may stay."""
        return 1 - 1 / self.of(NUMAHOME, "nodes")

    def best_peer(self) -> float:
        shares = [self.of(peer, "local") for peer in CASES[self.case].peers]
        return math.nan if any(map(math.isnan, shares)) else max(shares)

    def balancing_time(self, figure: str) -> float:
        """If it never got there, we know only that it takes longer than we watched."""
        seconds = self.of(BALANCING, figure)
        return self.of(BALANCING, f"{figure}_watched") if math.isinf(seconds) else seconds


def pass_instructions(workload: Workload, contender: str) -> float:
    rates = [workload.of(name, "kernel_rate_second_half") for name in (contender, FIRST_TOUCH)]
    return (rates[0] - rates[1]) / (workload.of(contender, "pass_rate") or math.nan)


def wrong_checksums(workload: Workload, contender: str) -> float:
    ours, expected = (
        [run.checksum for run in workload.runs(name)] for name in (contender, FIRST_TOUCH)
    )
    if not (any(ours) and any(expected)):
        return math.nan
    return sum({checksum} != set(expected) for checksum in ours)


def model_over_best_peer(workload: Workload, contender: str) -> float:
    names = (contender, *CASES[workload.case].peers)
    ours, *peers = (workload.of(name, model.TOTAL) for name in names)
    return math.nan if any(map(math.isnan, peers)) else ratio(ours, min(peers))


def window_share(runs: list[Run], start: int) -> float:
    """The median local share in one window."""
    shares = []
    for run in runs:
        samples = [{"seconds": time, "local": n, "remote": far} for time, n, far in run.misses]
        shares.append(local_share(between(samples, start, start + WINDOW_SECONDS)))
    return math.nan if any(map(math.isnan, shares)) else statistics.median(shares)


def behind_balancing(workload: Workload, contender: str) -> float:
    """The most, in any window after the first that begins on a whole second."""
    ours, theirs = workload.runs(contender), workload.runs(BALANCING)
    if not (ours and theirs and all(run.misses for run in ours + theirs)):
        return math.nan
    end = int(min(run.misses[-1][0] for run in ours + theirs))
    starts = range(WINDOW_SECONDS, end - WINDOW_SECONDS + 1)
    gaps = [window_share(theirs, start) - window_share(ours, start) for start in starts]
    return math.nan if any(map(math.isnan, gaps)) else max(gaps, default=math.nan)


def is_silent(workload: Workload, contender: str) -> bool:
    """Whether the report says, in half of the repeats or more, that it cannot tell."""
    return workload.of(contender, "report_silent") >= 0.5


def report_error(workload: Workload, contender: str) -> float:
    """A report that gives not even a range is not wrong; report_silences() judges that."""
    errors = workload.results.values(workload.case, workload.pages, contender, "report_error")
    if errors:
        return statistics.median(errors)
    return 0 if is_silent(workload, contender) else math.nan


def report_silences(workload: Workload, contender: str) -> float:
    """If this report cannot tell, the share of all real cases that ran in which it cannot."""
    if not is_silent(workload, contender):
        return math.nan if math.isnan(workload.of(contender, "report_silent")) else 0
    results = workload.results
    ran = [Workload(results, *key) for key in results.workloads() if results.good(*key, contender)]
    return statistics.mean(is_silent(other, contender) for other in ran if CASES[other.case].real)


def ipis_per_move(workload: Workload, contender: str) -> float:
    pages = max((run.mib for run in workload.runs(contender)), default=0) * PAGES_IN_A_MIB
    return ratio(workload.of(contender, "ipis_from_exec"), workload.of(contender, "moves") * pages)


def resident_moves(workload: Workload, contender: str) -> float:
    moved_mib = workload.of(contender, "moved_bytes_from_exec") / (1 << 20)
    return ratio(moved_mib, workload.of(contender, "resident_mib"))


def over(peer: str, figure: str) -> Callable[[Workload, str], float]:
    return lambda w, contender: ratio(w.of(contender, figure), w.of(peer, figure))


DERIVED: dict[str, Callable[[Workload, str], float]] = {
    "pass_instructions": pass_instructions,
    "wrong_checksums": wrong_checksums,
    "model_over_best_peer": model_over_best_peer,
    "behind_balancing": behind_balancing,
    "report_error": report_error,
    "report_silences": report_silences,
    "ipis_per_move": ipis_per_move,
    "resident_moves": resident_moves,
    "cost": over(FIRST_TOUCH, "kernel_from_exec"),
    "cost_when_learnt": over(FIRST_TOUCH, "kernel_between_marks"),
    "cost_over_balancing": over(BALANCING, "kernel_from_exec"),
}


@dataclass(frozen=True)
class Target:
    cases: str
    text: str
    figure: str
    relation: str
    limit: float | Callable[[Workload], float]
    contender: str = NUMAHOME
    page_sizes: tuple[str, ...] = PAGE_SIZES

    def only(self, pages: str) -> "Target":
        return replace(self, page_sizes=(pages,))

    def copying(self) -> "Target":
        return replace(self, contender=COPY, text=f"with --copy, {self.text}")

    def sampling(self) -> "Target":
        cases = " ".join(f"stock-{name}" for name in self.cases.split())
        return replace(self, contender=SAMPLING, cases=cases)

    def moving_threads(self) -> "Target":
        return replace(self, contender=THREADS, text=f"with --move-threads, {self.text}")

    def with_either_engine(self) -> list["Target"]:
        moving = self.moving_threads()
        cases = " ".join(n for n in self.cases.split() if SAMPLED_THREADS in CASES[n].contenders)
        text = f"sampled, {moving.text}"
        return [moving, replace(moving, contender=SAMPLED_THREADS, cases=cases, text=text)]

    def beside_balancing(self) -> "Target":
        return replace(self, contender=BOTH, text=f"with balancing on, {self.text}")


def at_least(cases: str, share: float, figure: str) -> Target:
    return Target(cases, f"{share:.0%} {figure}", figure, ">=", share)


def traps(case: str, share: float) -> Target:
    text = f"at most {share:.0%} of balancing's traps"
    return Target(case, text, "traps", "<=", lambda w: share * w.of(BALANCING, "traps")).only("4k")


def no_later(cases: str, figure: str) -> Target:
    text = "95% home no later than balancing"
    return Target(cases, text, figure, "<=", lambda w: w.balancing_time(figure))


def in_half_the_time(cases: str, figure: str) -> Target:
    text = "95% home in half of balancing's time"
    return Target(cases, text, figure, "<=", lambda w: w.balancing_time(figure) / 2)


def at_half_the_speed(cases: str, figure: str) -> Target:
    def limit(workload: Workload) -> float:
        patched = replace(workload, case=CASES[workload.case].judged_against)
        times = (patched.of(NUMAHOME, figure), workload.balancing_time(figure))
        return math.nan if any(map(math.isnan, times)) else 2 * max(times)

    return Target(cases, "95% home in twice the module's or balancing's time", figure, "<=", limit)


def few_moves(cases: str, excess: float) -> Target:
    text = f"at most {excess:.2f} moves a page over the least"
    return Target(cases, text, "moves", "<=", lambda w: w.least_moves() + excess)


def as_local_as_balancing(figure: str, cases: list[str]) -> list[Target]:
    """The promise, for each way in which these cases run numahome."""
    target = Target(
        "",
        "at least as local as balancing",
        figure,
        ">=",
        lambda w: w.of(BALANCING, figure) - LOCALITY_TOLERANCES[figure],
    )
    ways = (target, target.copying(), target.beside_balancing(), target.sampling())
    return [
        replace(way, cases=" ".join(n for n in cases if way.contender in CASES[n].contenders))
        for way in (*ways, *target.with_either_engine())
    ]


def promise() -> list[Target]:
    cases = [case for case in CASES.values() if BALANCING in case.contenders]
    metered = [case.name for case in cases if case.meter == "misses"]
    others = [case.name for case in cases if case.name not in [*metered, *NO_LOCALITY]]
    return [*as_local_as_balancing("local", metered), *as_local_as_balancing("home", others)]


def either_way(target: Target) -> list[Target]:
    return [target, target.beside_balancing()]


def cases_of(group: str, contender: str) -> str:
    cases = (case for case in CASES.values() if case.group == group)
    return " ".join(case.name for case in cases if case.contenders == (FIRST_TOUCH, contender))


# Their pages have no owner, and their meter counts no misses.
NO_LOCALITY = ("shared-write", "jvm")
QUICK_REACH = "window ranks multimap membind helper-policy far-tier"
BEYOND_BALANCING = "cache-full cache-full-mglru hugetlb model-rebound written-file"
SERIAL = "serial ten-times eight-nodes"
ARMED = "armed armed-ten-times"
UNPINNED = "unpinned crowded"
PROGRAMS = "triad solver matvec perf numpy montecarlo neon"
SAME_RESULT = Target(
    "triad solver matvec numpy montecarlo neon", "the same checksum", "wrong_checksums", "<=", 0
)
NEAR_ORACLE = Target(PROGRAMS, "95% of the oracle", "of_oracle", ">=", 0.95)
MODELLED_TIME = Target(
    PROGRAMS, "modelled time at most the best peer's plus 1%", "model_over_best_peer", "<=", 1.01
)
REAL = " ".join(case.name for case in CASES.values() if case.real and NUMAHOME in case.contenders)
REAL_UNPINNED = " ".join(c.name for c in CASES.values() if c.real and THREADS in c.contenders)
GATHERING = "threads-pairs threads-unpinned threads-processes threads-groups"
OF_REAL_PROGRAMS = (
    replace(SAME_RESULT, cases=REAL),
    replace(MODELLED_TIME, cases=REAL),
    Target(REAL, "within 2 points of balancing in any 5 s", "behind_balancing", "<=", 0.02),
    Target(REAL, "the report within 10 points of the meter", "report_error", "<=", 0.10),
    Target(REAL, "the report cannot tell on at most one in four", "report_silences", "<=", 0.25),
)

# fmt: off
TARGETS = (
    at_least(SERIAL, 0.99, "home"),
    few_moves(SERIAL, 0.05),
    traps("serial", 0.10),
    in_half_the_time("serial ten-times", "seconds_to_home"),
    replace(no_later(ARMED, "seconds_to_home"), contender=NEXT_TOUCH),
    Target(ARMED, "under 0.1 IPIs for each page moved", "ipis_per_move", "<", 0.1, NEXT_TOUCH),
    no_later("shift", "seconds_to_home_again").only("4k"),
    in_half_the_time("shift", "seconds_to_home_again").only("huge"),
    Target("placed", "no moves", "moves", "<=", 0),
    traps("placed", 0.01),
    Target("placed", "kernel instructions up by at most 1% of user", "kernel_share", "<=",
           lambda w: w.of(FIRST_TOUCH, "kernel_share") + 0.01),
    at_least("skew", 0.97, "home"),
    Target("skew", "no huge page split", "splits", "<=", 0).only("huge"),
    at_least("cyclic", 0.95, "home"),
    Target("shared-write", "no node 10 points over an even share", "fullest_node", "<=",
           lambda w: 1 - w.least_moves() + 0.10),
    few_moves("shared-write", 0.10),
    Target("shared-write", "still in the second half", "moves_second_half", "<", 0.02),
    Target("shared-write", "at most 10% more kernel instructions", "kernel_rate", "<=",
           lambda w: 1.1 * w.of(NUMAHOME, "kernel_rate")).copying(),
    Target(UNPINNED, "settles", "moves_last_10_seconds", "<", 0.02),
    Target(PROGRAMS, "within 2 points of the best peer", "local", ">=",
           lambda w: w.best_peer() - 0.02),
    at_least("solver", 0.95, "local").only("huge"),
    SAME_RESULT,
    NEAR_ORACLE,
    replace(NEAR_ORACLE, cases="montecarlo", figure="of_oracle_copied").copying(),
    MODELLED_TIME,
    replace(MODELLED_TIME, cases="montecarlo").copying(),
    replace(NEAR_ORACLE, cases=REAL),
    replace(NEAR_ORACLE, cases=REAL, figure="of_oracle_copied").copying(),
    Target("tasks", "pages do not chase tasks: one move each at most", "resident_moves", "<=", 1),
    *OF_REAL_PROGRAMS,
    *(target.copying() for target in OF_REAL_PROGRAMS),
    at_least("montecarlo", 0.90, "local").copying(),
    replace(SAME_RESULT, cases="montecarlo no-room").copying(),
    at_least("shared-read", 0.95, "local").copying(),
    Target("rewrite", "copied again between writes", "local_before_rewrites", ">=", 0.75).copying(),
    Target(f"placed {SERIAL}", "history and replicas under 1%", "overhead", "<", 0.01),
    Target("pass-cold", "cold memory adds under 10% to a pass", "pass_instructions", "<",
           lambda w: 1.1 * replace(w, case="pass-hot").of(NUMAHOME, "pass_instructions")),
    Target("cpu-cap", "the cap holds", "scan_cpu", "<=", CAP_TOLERANCE * CPU_CAP_PERCENT / 100),
    Target("cpu-cap", "half of the cap is used", "scan_cpu", ">=", CPU_CAP_PERCENT / 200),
    Target("bandwidth-cap", "the cap holds", "bandwidth", "<=", CAP_TOLERANCE * BANDWIDTH_CAP_MIB),
    Target("bandwidth-cap", "half of the cap is used", "bandwidth", ">=", BANDWIDTH_CAP_MIB / 2),
    *promise(),
    Target(cases_of("costs", NUMAHOME), "kernel instructions as unmanaged", "cost", "<=", 1.2),
    Target(cases_of("costs", COPY), "learns that copies do not pay", "cost_when_learnt",
           "<=", 1.5).copying(),
    Target("jvm", "no more kernel instructions than balancing", "cost_over_balancing", "<=", 1),
    *either_way(at_least(f"{QUICK_REACH} slow-sweep {BEYOND_BALANCING}", 0.95, "home")),
    *either_way(no_later(QUICK_REACH, "seconds_to_home")),
    *either_way(Target("slow-sweep", "95% home within three sweeps", "seconds_to_home", "<=",
                       3 * SLOW_SWEEP_SECONDS)),
    at_least("serial shift skew", 0.95, "home").sampling(),
    at_half_the_speed("serial skew", "seconds_to_home").sampling(),
    at_half_the_speed("shift", "seconds_to_home_again").sampling(),
    Target("serial", "at most 0.85 moves a page", "moves", "<=", 0.85).sampling(),
    Target("placed", "no moves", "moves", "<=", 0).sampling(),
    *at_least(GATHERING, 0.95, "home").with_either_engine(),
    *at_least(GATHERING, 0.95, "local").with_either_engine(),
    *Target("threads-stencil threads-pipeline", "95% of the best mapping", "of_best_mapping",
            ">=", 0.95).with_either_engine(),
    *Target("threads-well-placed", "no thread moved", "threads_moved",
            "<=", 0).with_either_engine(),
    replace(NEAR_ORACLE, cases=REAL_UNPINNED).moving_threads(),
    replace(SAME_RESULT, cases=REAL_UNPINNED).moving_threads(),
    Target("sparse processes terabyte", "tables and history at most 2% of resident memory",
           "job_overhead", "<=", 0.02),
    Target("terabyte", "the cap holds over any 3 s", "scan_cpu_peak", "<=",
           CAP_TOLERANCE * CPU_CAP_PERCENT / 100),
)
# fmt: on


@dataclass(frozen=True)
class Verdict:
    target: Target
    case: str
    pages: str
    value: float
    limit: float
    outcome: str


def judge_one(target: Target, workload: Workload) -> Verdict:
    value, limit, left_out = math.nan, math.nan, False
    try:
        value = workload.of(target.contender, target.figure)
        limit = target.limit(workload) if callable(target.limit) else target.limit
    except LeftOut:
        left_out = True
    key = (workload.case, workload.pages, target.contender)
    if any(run.key == key for run in workload.results.failures()):
        outcome = MISSED
    elif left_out:
        outcome = LEFT_OUT
    elif math.isnan(value) or math.isnan(limit):
        outcome = UNMEASURED
    else:
        # Rounded, so that 0.75 + 0.10 admits 0.85.
        outcome = MET if RELATIONS[target.relation](round(value, 9), round(limit, 9)) else MISSED
    return Verdict(target, workload.case, workload.pages, value, limit, outcome)


def judge(results: Results) -> list[Verdict]:
    """Judge what was asked for. One failed repeat misses that contender's targets."""
    return [
        judge_one(target, Workload(results, case, pages))
        for case, pages in results.workloads()
        for target in TARGETS
        if case in target.cases.split() and pages in target.page_sizes
    ]


def cases_left_out(results: Results) -> list[str]:
    return [name for name in CASES if all(run.case != name for run in results.runs)]
