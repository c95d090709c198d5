# SPDX-License-Identifier: GPL-2.0
"""How each figure is named and written."""

import math
from dataclasses import dataclass

from . import model


@dataclass(frozen=True)
class Format:
    title: str
    spec: str
    unit: str = ""
    scale: float = 1

    def number(self, value: float) -> str:
        return "never" if math.isinf(value) else format(value * self.scale, self.spec)

    def text(self, value: float) -> str:
        if math.isnan(value):
            return "-"
        return self.number(value) + ("" if math.isinf(value) else self.unit)


def percent(title: str, digits: int = 1) -> Format:
    return Format(title, f".{digits}f", "%", 100)


FORMATS = {
    "home": percent("home"),
    "local": percent("local"),
    "oracle": percent("oracle"),
    "oracle_unsplit": percent("unsplit"),
    "oracle_copied": percent("with copies"),
    "foreseen": percent("foreseen"),
    "foreseen_copied": percent("and copied"),
    "of_oracle": percent("of oracle"),
    "of_oracle_copied": percent("of that"),
    model.TOTAL: Format("model", ",.1f", " ms", 1e3),
    **{model.TERMS[n]: Format(cost.title, ",.1f", "", 1e3) for n, cost in model.COSTS.items()},
    "model_over_best_peer": Format("model over best peer", ".3f", "x"),
    "seconds_to_home": Format("to 95%", ".1f", " s"),
    "seconds_to_home_again": Format("after shift", ".1f", " s"),
    "moves": Format("moves", ".3f"),
    "ipis_per_move": Format("IPIs a move", ".3f"),
    "resident_moves": Format("moves a page", ".2f"),
    "moves_second_half": Format("second half", ".3f"),
    "moves_last_10_seconds": Format("last 10 s", ".3f"),
    "fullest_node": percent("fullest node", 0),
    "of_best_mapping": percent("of best mapping"),
    "threads_moved": Format("threads moved", ".0f"),
    "traps": Format("traps", ",.0f"),
    "splits": Format("splits", ".0f"),
    "huge_at_end": percent("huge", 0),
    "kernel_share": percent("kernel/user", 2),
    "kernel_rate": Format("kernel instructions", ".1f", " M/s", 1e-6),
    "kernel_from_exec": Format("kernel from exec", ",.0f", " M", 1e-6),
    "kernel_between_marks": Format("between marks", ",.0f", " M", 1e-6),
    "traps_from_exec": Format("traps from exec", ",.0f"),
    "interrupts_from_exec": Format("interrupts", ",.0f"),
    "ipis_from_exec": Format("IPIs", ",.0f"),
    "ticks_from_exec": Format("ticks", ",.0f"),
    "cost": Format("cost", ".2f", "x"),
    "cost_when_learnt": Format("cost", ".2f", "x"),
    "cost_over_balancing": Format("cost", ".2f", "x"),
    "local_before_rewrites": percent("before rewrites"),
    "copies_mib": Format("copies", ".0f", " MiB"),
    "overhead": percent("overhead", 2),
    "job_overhead": percent("job overhead", 2),
    "pass_ms": Format("pass", ".2f", " ms"),
    "pass_instructions": Format("instructions a pass", ".2f", " M", 1e-6),
    "scan_cpu": percent("scan CPU", 2),
    "scan_cpu_peak": percent("peak scan CPU", 2),
    "bandwidth": Format("peak moves", ".1f", " MiB/s"),
    "steps": Format("steps", ".0f"),
    "resident_mib": Format("resident", ".0f", " MiB"),
    "reported": percent("reported"),
    "report_error": Format("report's error", ".1f", " points", 100),
    "report_silences": percent("cannot tell", 0),
    "behind_balancing": Format("behind balancing", ".1f", " points", 100),
    "wrong_checksums": Format("wrong checksums", ".0f"),
    "seconds": Format("wall", ".1f", " s"),
    "work_rate": Format("work/s", ".4g"),
    "watts": Format("power", ".0f", " W"),
    "joules_per_work": Format("J/work", ".4g"),
}
