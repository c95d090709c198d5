# SPDX-License-Identifier: GPL-2.0
"""Where trials run: a guest of qemu/run, or this host."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from . import BenchError, figures
from .cases import BALANCING_SYSCTL, LAUNCHERS, PEERS, SAMPLED_THREADS, SAMPLING, Guest
from .plan import TUNABLES, Trial, host_preparations, longest_work, order_for_runner, time_limit
from .results import Run

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
LINUX = os.environ.get("NUMAHOME_LINUX") or (ROOT / "patches/default").read_text().strip()
MACHINE = os.environ.get("NUMAHOME_ARCH", platform.machine()).replace("arm64", "aarch64")
IS_FOREIGN = platform.machine() != MACHINE
RUNNER = Path(__file__).resolve().with_name("runner.py")
NODES = Path("/sys/devices/system/node")
POWERCAP = Path("/sys/class/powercap")
USUAL_SET_UP_SECONDS = 60
LARGEST_SHARE_OF_NODE = 0.75
# Output takes a moment to reach us.
CLOCK_SLACK_SECONDS = 5
CLOCK_TOLERANCE = 0.05


@dataclass(frozen=True)
class Machine:
    description: str
    # Followed by the runner's path and that of its orders.
    launcher: list[str]
    cpus: int
    # The RAPL counters to sample, and the value at which each wraps.
    energy: dict[str, int] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)


def distance(shape: Guest, node: int, other: int) -> int:
    if node == other:
        return 10
    return 20 if max(node, other) < shape.nodes else 40


def write_topology(shape: Guest) -> Path:
    path = BUILD / f"bench/topology-{shape.nodes}+{shape.far_nodes}x{shape.node_mib}"
    path.parent.mkdir(parents=True, exist_ok=True)
    nodes = range(shape.nodes + shape.far_nodes)
    with path.open("w") as file:
        for node in nodes:
            cpus = node if node < shape.nodes else "-"
            distances = (distance(shape, node, other) for other in nodes)
            print(node, shape.node_mib, cpus, *distances, file=file)
    return path


def build(goal: str) -> None:
    if subprocess.call(["make", "-s", "-C", ROOT / "qemu/bench", f"O={BUILD}/bench", goal]):
        raise BenchError(f"cannot build {goal!r}; it needs the packages in qemu/packages/bench")


def prepare_real_programs(trials: list[Trial]) -> None:
    """One that cannot be had says why. Its runs will fail, but the others need not."""
    for words in dict.fromkeys(words for trial in trials for words in host_preparations(trial)):
        subprocess.call([ROOT / "qemu/bench/real-program", *words])


def guest(shape: Guest, trials: list[Trial]) -> Machine:
    for trial in trials:
        if trial.mib > shape.node_mib * LARGEST_SHARE_OF_NODE:
            raise BenchError(f"{trial.mib} MiB does not fit one node of a guest of {shape}")
    for goal in {trial.case.make_goal for trial in trials} - {""}:
        build(goal)
    prepare_real_programs(trials)
    # The runner keeps a time limit for each trial; this one is for a guest that hangs.
    timeout = sum(longest_work(t) + USUAL_SET_UP_SECONDS for t in trials) + time_limit(trials[-1])
    options = [f"--topology={write_topology(shape)}", f"--timeout={timeout}"]
    if any(trial.case.meter for trial in trials):
        options.append("--meter")
    options.append(f"--kernel={shape.kernel}")
    if shape.kernel == "stock":
        # Debian's many defences against speculation only slow an emulator down.
        options.append("--append=hold_perf=1 mitigations=off")
    if shape.one_thread:
        options.append("--qemu-opts=-accel tcg,thread=single")
    launcher = [str(ROOT / "qemu/run"), *options, "--", "python3", "-I"]
    description = f"Linux {LINUX} for {MACHINE} in QEMU on {len(os.sched_getaffinity(0))} host CPUs"
    return Machine(description, launcher, shape.nodes)


def energy_counters(powercap: Path) -> dict[str, int]:
    """Packages and their memory. The other zones are parts or sums of these."""
    counters = {}
    for zone in sorted(powercap.glob("intel-rapl:*")):
        try:
            if (zone / "name").read_text().startswith(("package", "dram")):
                (zone / "energy_uj").read_text()
                counters[str(zone / "energy_uj")] = int((zone / "max_energy_range_uj").read_text())
        except (OSError, ValueError):
            # A sum with a zone missing would mislead.
            return {}
    return counters


def check_host(trials: list[Trial], nodes: int, path: str) -> None:
    if nodes < 2:
        raise BenchError("a native run needs a host with at least two NUMA nodes")
    if not os.access(BALANCING_SYSCTL, os.W_OK):
        raise BenchError(f"a native run must write {BALANCING_SYSCTL}; run it as root")
    for trial in trials:
        needs_module = trial.contender not in (*PEERS, SAMPLING, SAMPLED_THREADS)
        if needs_module and not os.path.isdir(TUNABLES):
            raise BenchError("the numahome module is not loaded; load it, or choose --contenders")
        for program in ("measure", *LAUNCHERS[trial.contender][:1]):
            if not shutil.which(program, path=path):
                raise BenchError(f"{program} is not on PATH; see Documentation/benchmarks.md")


def this_host(trials: list[Trial]) -> Machine:
    nodes, cpus = len(list(NODES.glob("node[0-9]*"))), len(os.sched_getaffinity(0))
    path = f"{BUILD}/bench/bin:{os.environ.get('PATH', os.defpath)}:{BUILD}/tools"
    check_host(trials, nodes, path)
    description = f"{platform.node()}, {nodes} nodes, {cpus} CPUs, Linux {platform.release()}"
    energy = energy_counters(POWERCAP)
    return Machine(description, [sys.executable, "-I"], cpus, energy, {"PATH": path})


def checkout_version() -> str:
    command = ["git", "-C", str(ROOT), "describe", "--always", "--dirty"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def finished_run(blank: Run, reply: dict[str, Any], energy_ranges: list[int]) -> Run:
    if "error" in reply:
        return replace(blank, error=reply["error"])
    try:
        reduced = figures.reduce(reply["output"], blank.pages, blank.mib, energy_ranges)
    except ValueError as error:
        return replace(blank, error=str(error))
    return replace(blank, module=reply["module"], **vars(reduced))


def on_time(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """A guest that booted on a busy host may have misjudged its TSC, and with it every figure."""
    start = None
    for reply in (json.loads(line) for line in lines if line.endswith(b"\n")):
        if start is None:
            start = (reply["clock"], time.monotonic())
            continue
        theirs, ours = reply["clock"] - start[0], time.monotonic() - start[1]
        if abs(theirs - ours) > CLOCK_SLACK_SECONDS + CLOCK_TOLERANCE * ours:
            raise BenchError(f"the guest's clock counted {theirs:.0f} s in {ours:.0f} s; run again")
        yield reply


def replies(machine: Machine, trials: list[Trial]) -> Iterator[dict[str, Any]]:
    orders = [order_for_runner(trial, machine.cpus, list(machine.energy)) for trial in trials]
    # A guest can see build/, but not every temporary directory.
    directory = None if trials[0].native else BUILD
    with tempfile.NamedTemporaryFile("w", dir=directory, prefix="bench-orders-") as file:
        json.dump(orders, file)
        file.flush()
        command = [*machine.launcher, str(RUNNER), file.name]
        environment = os.environ | machine.environment
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
            try:
                yield from on_time(child.stdout or ())
                child.wait()
            finally:
                # Asked, not killed: the runner has settings to restore.
                child.terminate()
                child.wait()
    if child.returncode:
        raise BenchError(f"the session ended with status {child.returncode}")


def run_session(machine: Machine, trials: list[Trial]) -> Iterator[Run]:
    """Yield each trial's run as it ends. If the machine dies, the trial in hand has failed."""
    boot, version = datetime.now(UTC).isoformat(timespec="seconds"), checkout_version()
    origin = (machine.description, trials[0].native, version, boot)
    blanks = [Run(t.case.name, t.pages, t.contender, t.seconds, t.mib, t.tunables, *origin,
                  oracle=t.oracle, linux=LINUX) for t in trials]  # fmt: skip
    done = 0
    try:
        for reply in replies(machine, trials):
            yield finished_run(blanks[done], reply, list(machine.energy.values()))
            done += 1
        if done < len(blanks):
            raise BenchError(f"the session ended after {done} of {len(blanks)} runs")
    except BenchError as error:
        yield replace(blanks[min(done, len(blanks) - 1)], error=str(error))


def sessions(trials: list[Trial]) -> list[tuple[Machine, list[Trial]]]:
    """One boot for each shape of guest, or one session on this host."""
    if trials[0].native:
        return [(this_host(trials), trials)]
    by_shape: dict[Guest, list[Trial]] = {}
    for trial in trials:
        by_shape.setdefault(trial.case.guest, []).append(trial)
    return [(guest(shape, share), share) for shape, share in by_shape.items()]
