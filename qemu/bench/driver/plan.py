# SPDX-License-Identifier: GPL-2.0
"""Turns the user's choices into an ordered list of trials, and a trial into a command."""

from dataclasses import dataclass, field
from typing import Any

from . import BenchError
from .cases import (
    BALANCING_SYSCTL,
    CASES,
    GROUPS,
    LAUNCHERS,
    NEXT_TOUCH,
    NUMAD,
    PAGE_SIZES,
    PEERS,
    SAMPLED_THREADS,
    STATIC,
    THREADS,
    WITH_BALANCING,
    Case,
)
from .runner import MOUNT_POINT

TUNABLES = "/sys/kernel/numahome"
HUGETLB_POOL = "/sys/devices/system/node/node{}/hugepages/hugepages-2048kB/nr_hugepages"
# Every guest of qemu/run has it, empty.
SCRATCH_DISK = "/dev/vda"
STAGE = f"{MOUNT_POINT}/job"
# A real host's caches would hold the guest's sizes whole.
NATIVE_SIZE_FACTOR = 16
NATIVE_SECONDS = 30
# For initialisation and the final checks, on a busy host.
GRACE_SECONDS = 150
GRACE_MIB_PER_SECOND = 10
# A real program starts slowly, and goes on until it has made ten steps.
REAL_GRACE_SECONDS_A_MIB = 5


@dataclass(frozen=True)
class Choices:
    names: tuple[str, ...] = ()
    page_sizes: tuple[str, ...] = PAGE_SIZES
    contenders: tuple[str, ...] = tuple(LAUNCHERS)
    repeats: int = 1
    seconds: int | None = None
    mib: int | None = None
    tunables: dict[str, int] = field(default_factory=dict)
    native: bool = False
    # The guests are of another architecture than the host.
    foreign: bool = False


@dataclass(frozen=True)
class Trial:
    case: Case
    pages: str
    contender: str
    seconds: int
    mib: int
    tunables: dict[str, int]
    native: bool

    @property
    def oracle(self) -> bool:
        return self.case.meter == "misses" and not self.native


def select_cases(choices: Choices) -> list[Case]:
    for name in choices.names:
        if name not in CASES and name not in GROUPS:
            raise BenchError(f"no case or group is called {name!r}; see --list")
    wanted = set(choices.names or GROUPS)
    for case in CASES.values():
        if wanted & {case.name, case.group} and (case.runs_natively or not choices.native):
            wanted.add(case.judged_against)
    cases = [case for case in CASES.values() if wanted & {case.name, case.group}]
    if choices.foreign:
        for case in cases:
            if case.name in wanted and case.needs_host_programs:
                raise BenchError(f"{case.name} needs a guest of the host's architecture")
        return [case for case in cases if not case.needs_host_programs]
    if not choices.native:
        return cases
    for case in cases:
        if case.name in wanted and not case.runs_natively:
            raise BenchError(f"{case.name} runs only in the guest")
    return [case for case in cases if case.runs_natively]


def make_trial(case: Case, pages: str, contender: str, choices: Choices) -> Trial:
    seconds = choices.seconds or (NATIVE_SECONDS if choices.native else case.seconds)
    mib = choices.mib or case.mib * (NATIVE_SIZE_FACTOR if choices.native else 1)
    tunables = {} if contender in (*PEERS, NEXT_TOUCH) else choices.tunables | case.tunables
    return Trial(case, pages, contender, seconds, mib, tunables, choices.native)


def make_plan(choices: Choices) -> list[Trial]:
    """Contenders follow one another on each case, and each repeat starts with the next one."""
    trials = []
    for repeat in range(choices.repeats):
        for case in select_cases(choices):
            turn = repeat % len(case.contenders)
            trials += [
                make_trial(case, pages, contender, choices)
                for pages in case.page_sizes
                for contender in case.contenders[turn:] + case.contenders[:turn]
                if pages in choices.page_sizes and contender in choices.contenders
                if not (choices.foreign and contender == NUMAD)
            ]
    if not trials:
        raise BenchError("these cases have none of the chosen page sizes and contenders")
    return trials


def run_seconds(trial: Trial) -> int:
    if trial.contender in STATIC and not trial.native:
        return min(trial.case.static_seconds, trial.seconds)
    return trial.seconds


def longest_work(trial: Trial) -> int:
    return run_seconds(trial) + (REAL_GRACE_SECONDS_A_MIB * trial.mib if trial.case.real else 0)


def time_limit(trial: Trial) -> int:
    return longest_work(trial) + GRACE_SECONDS + trial.mib // GRACE_MIB_PER_SECOND


def host_preparations(trial: Trial) -> list[tuple[str, ...]]:
    """Arguments of real-program."""
    if not trial.case.real:
        return []
    peer = [("numad", "prepare")] if trial.contender == NUMAD else []
    return [("prepare", trial.case.real, f"--mib={trial.mib}"), *peer]


def preparations(trial: Trial) -> list[dict[str, list[str]]]:
    """Commands to run before the measured one, and those that undo them."""
    if not trial.case.real:
        return []
    stage = ["real-program", "stage", trial.case.real, f"--mib={trial.mib}", STAGE]
    steps = [{"do": [*stage, "--full-nodes"] if trial.case.full_nodes else stage}]
    if trial.contender == NUMAD:
        numad = ["real-program", "numad"]
        steps.append({"do": [*numad, "start"], "undo": [*numad, "stop"]})
    return steps


def command_line(trial: Trial, cpus: int, watched: list[str]) -> list[str]:
    words = ["measure", "--marked", *(f"--watch={path}" for path in watched)]
    if trial.oracle:
        # The last third, as for the local share.
        words += ["--meter=oracle", f"--oracle-after={run_seconds(trial) * 2000 // 3}"]
    elif trial.case.meter and not trial.native:
        words.append(f"--meter={trial.case.meter}")
    if trial.pages == "4k":
        words.append("--no-thp")
    job = [*trial.case.command.split(), "--pages", trial.pages, "--mib", str(trial.mib)]
    job += ["--seconds", str(run_seconds(trial))]
    if trial.case.threads_per_cpu > 1:
        job += ["--threads", str(trial.case.threads_per_cpu * cpus)]
    if trial.contender == NEXT_TOUCH:
        job.append("--next-touch")
    if trial.case.real:
        job += ["--staged", STAGE]
    launcher = LAUNCHERS[trial.contender]
    # Ranks can swap places only as one job.
    if trial.case.starts_ranks and trial.contender not in (THREADS, SAMPLED_THREADS):
        return [*words, "--", *job, "--", *launcher]
    return [*words, *(f"--launcher={word}" for word in launcher), "--", *job]


def order_for_runner(trial: Trial, cpus: int, watched: list[str]) -> dict[str, Any]:
    settings = {f"{TUNABLES}/{name}": value for name, value in trial.tunables.items()}
    settings[BALANCING_SYSCTL] = int(trial.contender in WITH_BALANCING)
    settings |= trial.case.settings
    if trial.case.hugetlb:
        settings |= {HUGETLB_POOL.format(n): trial.mib // 2 for n in range(trial.case.guest.nodes)}
    environment = {"OMP_PROC_BIND": "true", "OMP_NUM_THREADS": str(cpus)}
    if not trial.native:
        # A spinning thread would take the host's time from the one that it waits for.
        environment["OMP_WAIT_POLICY"] = "passive"
    spare_mib = trial.case.spare_mib
    return {
        "command": command_line(trial, cpus, watched),
        "warm_ups": trial.case.warm_ups,
        "preparations": preparations(trial),
        "environment": environment,
        "settings": settings,
        "memory_max": None if spare_mib is None else (trial.mib + spare_mib) << 20,
        "disk": SCRATCH_DISK if trial.case.disk else None,
        "compact": trial.pages == "huge" and not trial.native,
        "timeout": time_limit(trial),
    }
