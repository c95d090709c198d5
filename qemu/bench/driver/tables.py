# SPDX-License-Identifier: GPL-2.0
"""The report, as plain text or as Markdown."""

from collections import Counter

from . import model
from .cases import CASES, INTERLEAVE, LAUNCHERS, REAL_GROUPS
from .formats import FORMATS
from .results import Results, Run
from .targets import LEFT_OUT, MET, MISSED, UNMEASURED, Verdict, cases_left_out

COLUMNS = {
    "patterns": "home seconds_to_home seconds_to_home_again moves moves_second_half fullest_node "
    "traps kernel_share splits",
    "scheduling": "local home seconds_to_home moves moves_last_10_seconds traps",
    "programs": "local traps huge_at_end copies_mib",
    "copies": "local local_before_rewrites copies_mib traps huge_at_end",
    "scale": "home seconds_to_home moves traps overhead pass_ms scan_cpu bandwidth",
    "costs": "kernel_from_exec kernel_between_marks traps_from_exec ipis_from_exec ticks_from_exec "
    "seconds",
    "reach": "home seconds_to_home",
    "sampling": "local home seconds_to_home seconds_to_home_again moves traps",
    "move-threads": "local home of_best_mapping fullest_node threads_moved",
    "footprint": "job_overhead scan_cpu_peak",
    **dict.fromkeys(
        REAL_GROUPS, "local reported kernel_share copies_mib steps seconds resident_mib"
    ),
}
# One more table, for the groups whose own table has none of these.
FROM_EXEC = ["kernel_from_exec", "traps_from_exec", "interrupts_from_exec", "ipis_from_exec"]
ORACLE = [
    "oracle",
    "of_oracle",
    "oracle_copied",
    "of_oracle_copied",
    "oracle_unsplit",
    "foreseen",
    "foreseen_copied",
]
MODEL_TITLE = "Modelled time (a model, not a measurement): ms from exec, for equal work"
NATIVE_COLUMNS = ["seconds", "work_rate", "watts", "joules_per_work"]
# More than this many moves a page that the sampling did not see, and the reader is told.
UNSEEN_MOVES = 0.05
NOTABLE_SPILL = 0.02

Rows = list[list[str]]


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def summarise(results: Results, key: tuple[str, str, str], figure: str) -> str:
    """The median and, if the repeats differ, their range."""
    form, values = FORMATS[figure], results.values(*key, figure)
    text = form.text(results.median(*key, figure))
    if len({form.number(value) for value in values}) > 1:
        text += f" ({form.number(min(values))}-{form.number(max(values))})"
    return text


def figure_rows(results: Results, groups: set[str], wanted: list[str]) -> Rows:
    keys = [
        (case, pages, contender)
        for case, pages in results.workloads()
        for contender in LAUNCHERS
        if CASES[case].group in groups and results.good(case, pages, contender)
    ]
    figures = [figure for figure in wanted if any(results.values(*key, figure) for key in keys)]
    rows = [[*key, *(summarise(results, key, figure) for figure in figures)] for key in keys]
    head = ["case", "pages", "contender", *(FORMATS[name].title for name in figures)]
    return [head, *rows] if figures else []


def group_rows(results: Results, group: str) -> Rows:
    wanted = COLUMNS[group].split() + (NATIVE_COLUMNS if results.runs[0].native else [])
    return figure_rows(results, {group}, wanted)


def metered_rows(results: Results, wanted: list[str]) -> Rows:
    metered = Results([run for run in results.runs if run.oracle])
    return figure_rows(metered, set(COLUMNS), wanted)


def verdict_rows(verdicts: list[Verdict]) -> Rows:
    rows = [["case", "pages", "target", "measured", "needed", "verdict"]]
    for v in verdicts:
        form = FORMATS[v.target.figure]
        needed = f"{v.target.relation} {form.text(v.limit)}"
        rows.append([v.case, v.pages, v.target.text, form.text(v.value), needed, v.outcome])
    return rows


def layout(rows: Rows, markdown: bool) -> str:
    """Three columns of names on the left, then figures on the right."""
    if markdown:
        rule = ["---" if column < 3 else "--:" for column in range(len(rows[0]))]
        return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[column]) if column < 3 else cell.rjust(widths[column])
            for column, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )


def label(run: Run) -> str:
    return f"{run.case} {run.pages} {run.contender}"


def provenance(results: Results) -> list[str]:
    counts = Counter(label(run) for run in results.runs).values()
    repeats = "-".join(map(str, sorted({min(counts), max(counts)})))
    lines = [
        f"Machine: {'; '.join(sorted({run.machine for run in results.runs}))}",
        f"Version: {', '.join(sorted({run.version for run in results.runs}))}",
        f"Repeats: {repeats}; each figure is the median, with the range in brackets",
    ]
    changed = {
        f"{name}={value}"
        for run in results.runs
        for name, value in run.tunables.items()
        if name not in CASES[run.case].tunables
    }
    return [*lines, f"Tunables: {' '.join(sorted(changed))}"] if changed else lines


def remarks(results: Results) -> list[str]:
    lines = [f"FAILED: {label(run)}: {run.error}" for run in results.failures()]
    for run in results.runs:
        unseen = run.figures.get("moves_by_vmstat", 0) - run.figures.get("moves", 0)
        if unseen > UNSEEN_MOVES:
            lines.append(f"{label(run)}: /proc/vmstat counts {unseen:.2f} more moves a page")
        spilled = run.figures.get("spilled", 0)
        if spilled > NOTABLE_SPILL and run.contender != INTERLEAVE:
            lines.append(f"{label(run)}: {spilled:.0%} of the pages began on other nodes")
    boots: dict[tuple[str, str], dict[str, set[str]]] = {}
    for run in results.runs:
        boots.setdefault((run.case, run.pages), {}).setdefault(run.contender, set()).add(run.boot)
    apart = {case for (case, _), sets in boots.items() if not set.intersection(*sets.values())}
    if apart:
        lines.append(f"Contenders ran in different boots: {', '.join(sorted(apart))}")
    if left_out := cases_left_out(results):
        lines.append(f"Not run: {', '.join(left_out)}")
    return lines


def render(results: Results, verdicts: list[Verdict], markdown: bool) -> str:
    def items(lines: list[str]) -> str:
        return "\n".join(("- " if markdown else "") + printable(line) for line in lines)

    tables = {group.capitalize(): group_rows(results, group) for group in COLUMNS}
    tables["From exec"] = figure_rows(results, set(COLUMNS) - {"costs"}, FROM_EXEC)
    tables["Oracle"] = metered_rows(results, ORACLE)
    tables[MODEL_TITLE] = metered_rows(results, [model.TOTAL, *model.TERMS.values()])
    tables["Targets"] = verdict_rows(verdicts)
    parts = [items(provenance(results))]
    for title, rows in tables.items():
        if len(rows) > 1:
            parts += [f"### {title}" if markdown else title, layout(rows, markdown)]
    outcomes = Counter(verdict.outcome for verdict in verdicts)
    total = (
        f"{outcomes[MET]} targets met, {outcomes[MISSED]} missed, "
        f"{outcomes[UNMEASURED]} not measured, {outcomes[LEFT_OUT]} left out; "
        f"{len(results.failures())} runs failed"
    )
    return "\n\n".join(filter(None, [*parts, items(remarks(results)), total]))


def progress(run: Run) -> str:
    names = [name for name in COLUMNS[CASES[run.case].group].split() if name in run.figures]
    figures = (f"{FORMATS[name].title} {FORMATS[name].text(run.figures[name])}" for name in names)
    return printable(f"{label(run)}: {f'FAILED: {run.error}' if run.error else ', '.join(figures)}")
