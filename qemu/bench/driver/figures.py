# SPDX-License-Identifier: GPL-2.0
"""Reduces what a program and `measure` printed to named figures and a curve."""

import json
import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

MIB = 1 << 20
# A program that did not get its huge pages would be measured as something it is not.
LEAST_HUGE_SHARE = 0.9
# Nor would one whose pages began at home show anything.
MOST_HOME_AT_START = 0.1
BANDWIDTH_WINDOW_SECONDS = 4
CPU_WINDOW_SECONDS = 3
CURVE_STEP_SAMPLES = 2
FROM_PROGRAM = (
    "seconds",
    "home",
    "moves",
    "moves_second_half",
    "moves_last_10_seconds",
    "moves_by_vmstat",
    "huge_at_end",
    "spilled",
    "copies_mib",
    "reported",
    "reported_least",
    "reported_most",
    "report_silent",
    "of_best_mapping",
    "fullest_node",
    "threads_moved",
)
# Only the guest has a meter.
METERED = ("local", "local_before_rewrites", "kernel_share", "kernel_rate")

Samples = list[dict[str, Any]]


@dataclass(frozen=True)
class Reduced:
    figures: dict[str, float]
    curve: list[list[float]]
    checksum: str
    misses: list[list[float]]


def between(samples: Samples, start: float, end: float) -> Samples:
    """The samples that cover a stretch of time as closely as they can; two, if there are two."""
    last = max((i for i, s in enumerate(samples) if s["seconds"] <= end), default=0)
    first = max((i for i, s in enumerate(samples[:last]) if s["seconds"] <= start), default=0)
    return samples[first : last + 1]


def last_part(samples: Samples, share: float) -> Samples:
    end = samples[-1]["seconds"]
    return between(samples, end * (1 - share), end)


def growth(samples: Samples, name: str) -> float:
    return float(samples[-1].get(name, math.nan) - samples[0].get(name, math.nan))


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def rate(samples: Samples, name: str) -> float:
    return ratio(growth(samples, name), growth(samples, "seconds"))


def local_share(samples: Samples) -> float:
    local = growth(samples, "local")
    return ratio(local, local + growth(samples, "remote"))


def meter_figures(samples: Samples) -> dict[str, float]:
    settled = last_part(samples, 1 / 3)
    return {
        "local": local_share(settled),
        "kernel_share": ratio(growth(settled, "kernel"), growth(settled, "user")),
        "kernel_rate": rate(samples, "kernel"),
        "kernel_rate_second_half": rate(last_part(samples, 1 / 2), "kernel"),
    }


def oracle_figures(oracle: dict[str, int]) -> dict[str, float]:
    """The oracle's shares of the misses that it saw, and what the run reached of those."""
    rehearsed = (name for name in ("foreseen", "foreseen_copied") if name in oracle)
    return {name: ratio(oracle[name], oracle["misses"]) for name in rehearsed} | {
        "oracle": ratio(oracle["best"], oracle["misses"]),
        "oracle_unsplit": ratio(oracle["best_unsplit"], oracle["misses"]),
        "oracle_copied": ratio(oracle["best_copied"], oracle["misses"]),
        "of_oracle": ratio(oracle["local"], oracle["best"]),
        "of_oracle_copied": ratio(oracle["local"], oracle["best_copied"]),
    }


def module_figures(samples: Samples, mib: int) -> dict[str, float]:
    managed = [sample for sample in samples if "scan_ns" in sample]
    if len(managed) < 2:
        return {}
    second_half = last_part(managed, 1 / 2)
    return {
        "overhead": max(sample["overhead_bytes"] for sample in managed) / (mib * MIB),
        "copies_mib": max(sample["copy_bytes"] for sample in managed) / MIB,
        "pass_rate": rate(second_half, "scan_passes"),
        "pass_ms": ratio(growth(second_half, "scan_ns"), growth(second_half, "scan_passes")) / 1e6,
        # The second half, because an allowance saved up earlier may be spent in the first.
        "scan_cpu": rate(second_half, "scan_ns") / 1e9,
        "scan_cpu_peak": peak_rate(managed, "scan_ns", CPU_WINDOW_SECONDS) / 1e9,
    }


def peak_rate(samples: Samples, name: str, seconds: float) -> float:
    """The rate in the busiest window of that length."""
    windows = (
        between(samples, sample["seconds"] - seconds, sample["seconds"])
        for sample in samples
        if sample["seconds"] >= samples[0]["seconds"] + seconds
    )
    return max((rate(window, name) for window in windows), default=math.nan)


def peak_bandwidth(placement: Samples) -> float:
    return peak_rate(placement, "migrated_bytes", BANDWIDTH_WINDOW_SECONDS) / MIB


def local_before_rewrites(placement: Samples, samples: Samples) -> float:
    """The worst local share in the last second before each rewrite but the first."""
    times = [a["seconds"] for a, b in pairwise(placement) if a["generation"] != b["generation"]]
    shares = [local_share(between(samples, time - 1, time)) for time in times[1:]]
    return math.nan if any(map(math.isnan, shares)) else min(shares, default=math.nan)


def pattern_figures(program: dict[str, Any], samples: Samples) -> dict[str, float]:
    figures = {
        "nodes": len(program["node_shares"]),
        "fullest_node": max(program["node_shares"].values()),
        "bandwidth": peak_bandwidth(program["placement"]),
        "local_before_rewrites": local_before_rewrites(program["placement"], samples),
    }
    if program["home"] is None:
        return figures
    shift = program["shifted_at"]
    phases = {"seconds_to_home": shift or program["seconds"]}
    if shift:
        phases["seconds_to_home_again"] = program["seconds"] - shift
    for name, length in phases.items():
        figures[name] = math.inf if program[name] is None else program[name]
        figures[f"{name}_watched"] = length
    return figures


def reach_figures(program: dict[str, Any]) -> dict[str, float]:
    if program["home_at_start"] > MOST_HOME_AT_START:
        raise ValueError(f"{program['home_at_start']:.0%} of the pages began at home")
    reached = program["seconds_to_home"]
    return {
        "seconds_to_home": math.inf if reached is None else reached,
        "seconds_to_home_watched": program["seconds_watched"],
    }


def total_figures(program: dict[str, Any], measured: dict[str, Any]) -> dict[str, float]:
    figures = {
        f"{name}_{span}": count
        for span in ("from_exec", "between_marks", "at_end")
        for name, count in measured.get(span, {}).items()
    }
    figures["job_overhead"] = ratio(
        measured.get("job_overhead_bytes", math.nan), program.get("resident_bytes", math.nan)
    )
    return figures


def joules(samples: Samples, ranges: list[int]) -> float:
    """Sum RAPL counters, each of which wraps at its range, though never twice between samples."""
    readings = [sample["watched"] for sample in samples]
    if not ranges or any(None in reading for reading in readings):
        return math.nan
    microjoules: int = sum(
        (after[zone] - before[zone]) % limit
        for before, after in pairwise(readings)
        for zone, limit in enumerate(ranges)
    )
    return microjoules / 1e6


def speed_figures(program: dict[str, Any], samples: Samples, ranges: list[int]) -> dict[str, float]:
    watts = ratio(joules(samples, ranges), growth(samples, "seconds"))
    work_rate = ratio(program.get("work", math.nan), program["seconds"])
    return {"work_rate": work_rate, "watts": watts, "joules_per_work": ratio(watts, work_rate)}


def locality_curve(program: dict[str, Any], samples: Samples) -> list[list[float]]:
    """Local misses if the meter counted them, or else pages at home."""
    steps = samples[::CURVE_STEP_SAMPLES]
    points = [(b["seconds"], local_share([a, b])) for a, b in pairwise(steps)]
    points = [point for point in points if not math.isnan(point[1])]
    if not points and program.get("home") is not None:
        points = [(sample["seconds"], sample["home"]) for sample in program["placement"]]
    return [[round(seconds, 2), round(share, 4)] for seconds, share in points]


def misses_over_time(samples: Samples) -> list[list[float]]:
    counted = (sample for sample in samples[::CURVE_STEP_SAMPLES] if "remote" in sample)
    return [[round(s["seconds"], 2), s["local"], s["remote"]] for s in counted]


def report_error(program: dict[str, Any], local: float) -> float:
    """A report that cannot tell is wrong by how far the truth lies outside its range."""
    if "reported" in program:
        return float(abs(program["reported"] - local))
    least, most = (program.get(f"reported_{end}", math.nan) for end in ("least", "most"))
    return float(max(least - local, local - most, 0))


def real_figures(program: dict[str, Any], local: float) -> dict[str, float]:
    return {
        "steps": program["steps"],
        "resident_mib": program["resident_bytes"] / MIB,
        "report_error": report_error(program, local),
    }


def reduce(output: str, pages: str, mib: int, energy_ranges: list[int]) -> Reduced:
    """Raises ValueError if the output is not that of a good run."""
    try:
        program, measured = map(json.loads, output.splitlines()[-2:])
    except ValueError:
        raise ValueError(f"unexpected output: {output[-200:]!r}") from None
    huge = program.get("huge_at_start", 1)
    if pages == "huge" and huge < LEAST_HUGE_SHARE:
        raise ValueError(f"only {huge:.0%} of the memory came in huge pages")

    samples = measured["samples"]
    figures = {name: program.get(name) for name in FROM_PROGRAM}
    # A pattern's own counts leave its sampling out.
    figures |= {name: program.get(name, measured[name]) for name in ("traps", "splits")}
    figures |= meter_figures(samples) | module_figures(samples, mib)
    figures |= speed_figures(program, samples, energy_ranges) | total_figures(program, measured)
    if "oracle" in measured:
        figures |= oracle_figures(measured["oracle"])
    if "node_shares" in program:
        figures |= pattern_figures(program, samples)
    if "home_at_start" in program:
        figures |= reach_figures(program)
    if "steps" in program:
        figures |= real_figures(program, local_share(last_part(samples, 1 / 3)))
    return Reduced(
        {name: v for name, v in figures.items() if v is not None and not math.isnan(v)},
        locality_curve(program, samples),
        program.get("checksum", ""),
        misses_over_time(samples) if "steps" in program else [],
    )
