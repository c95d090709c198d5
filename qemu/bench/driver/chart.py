# SPDX-License-Identifier: GPL-2.0
"""Locality over time as one self-contained SVG: a panel for each case and page size."""

import math
from html import escape

from .cases import (
    BALANCING,
    BOTH,
    COPY,
    FIRST_TOUCH,
    INTERLEAVE,
    NEXT_TOUCH,
    NUMAD,
    NUMAHOME,
    SAMPLED_THREADS,
    SAMPLING,
    STATIC,
    THREADS,
)
from .results import Results, Run

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = {
    FIRST_TOUCH: "#777777",
    INTERLEAVE: "#cc79a7",
    BALANCING: "#e69f00",
    NUMAD: "#d55e00",
    NUMAHOME: "#0072b2",
    COPY: "#009e73",
    BOTH: "#56b4e9",
    SAMPLING: "#000000",
    THREADS: "#882255",
    SAMPLED_THREADS: "#999933",
    NEXT_TOUCH: "#44aa99",
}
MAX_COLUMNS = 4
PANEL_WIDTH, PANEL_HEIGHT = 290, 190
PLOT_LEFT, PLOT_TOP, PLOT_WIDTH, PLOT_HEIGHT = 48, 30, 224, 125
HEADER_HEIGHT = 84
LEGEND_STEP = 110
INK, FAINT, GRID = "#222222", "#666666", "#e2e2e2"


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{escape(words)}</text>'


def line(points: list[tuple[float, float]], colour: str, width: float, more: str = "") -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    style = f'fill="none" stroke="{colour}" stroke-width="{width}" stroke-linejoin="round"'
    return f'<polyline points="{path}" {style} {more}/>'


def typical(runs: list[Run]) -> Run:
    """The repeat whose mean locality is the median."""
    ranked = sorted(runs, key=lambda run: sum(point[1] for point in run.curve) / len(run.curve))
    return ranked[(len(ranked) - 1) // 2]


def typical_runs(results: Results, case: str, pages: str) -> list[Run]:
    repeats = ([r for r in results.good(case, pages, name) if r.curve] for name in COLOURS)
    return [typical(runs) for runs in repeats if runs]


def position(seconds: float, share: float, end: float) -> tuple[float, float]:
    return PLOT_LEFT + PLOT_WIDTH * seconds / end, PLOT_TOP + PLOT_HEIGHT * (1 - share)


def axes(end: float) -> list[str]:
    parts = []
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = position(0, share, end)
        parts.append(line([(x, y), position(end, share, end)], GRID, 1))
        parts.append(text(x - 6, y + 4, f"{share:.0%}", f'text-anchor="end" fill="{FAINT}"'))
    step = next(m * 10**e for e in range(9) for m in (1, 2, 5) if end / (m * 10**e) < 7)
    for seconds in range(0, math.floor(end) + 1, step):
        x, y = position(seconds, 0, end)
        parts.append(text(x, y + 16, f"{seconds} s", f'text-anchor="middle" fill="{FAINT}"'))
    return parts


def curve(run: Run, end: float) -> str:
    colour = COLOURS[run.contender]
    if run.contender in STATIC and not run.native:
        level = run.figures.get("local", run.curve[-1][1])
        points = [position(0, level, end), position(end, level, end)]
        # Out of step, so that both show when they lie on one another.
        offset = 5 * STATIC.index(run.contender)
        return line(points, colour, 2, f'stroke-dasharray="4 6" stroke-dashoffset="{offset}"')
    return line([position(seconds, share, end) for seconds, share in run.curve], colour, 2)


def panel(runs: list[Run]) -> list[str]:
    end = max(1, *(run.curve[-1][0] for run in runs))
    measure = "local misses" if "local" in runs[0].figures else "pages home"
    right = PLOT_LEFT + PLOT_WIDTH
    return [
        text(PLOT_LEFT, 20, f"{runs[0].case}, {runs[0].pages}", 'font-weight="bold"'),
        text(right, 20, measure, f'text-anchor="end" fill="{FAINT}"'),
        *axes(end),
        *(curve(run, end) for run in runs),
    ]


def header(contenders: list[str], native: bool) -> list[str]:
    note = "The median repeat, from the end of initialisation."
    if not native:
        note += " Dashed: a placement that never changes."
    parts = [
        text(16, 26, "Locality over time", 'font-size="16" font-weight="bold"'),
        text(16, 45, note, f'fill="{FAINT}"'),
    ]
    for index, contender in enumerate(contenders):
        x = 16 + index * LEGEND_STEP
        parts += [line([(x, 66), (x + 18, 66)], COLOURS[contender], 3), text(x + 24, 70, contender)]
    return parts


def render(results: Results) -> str:
    panels = [runs for key in results.workloads() if (runs := typical_runs(results, *key))]
    shown = {run.contender for runs in panels for run in runs}
    legend_columns = math.ceil((len(shown) + 1) * LEGEND_STEP / PANEL_WIDTH)
    columns = min(MAX_COLUMNS, max(2, len(panels), legend_columns))
    width = columns * PANEL_WIDTH + 16
    height = HEADER_HEIGHT + math.ceil(len(panels) / columns) * PANEL_HEIGHT
    parts = header([name for name in COLOURS if name in shown], results.runs[0].native)
    for index, runs in enumerate(panels):
        row, column = divmod(index, columns)
        shift = f"translate({column * PANEL_WIDTH},{HEADER_HEIGHT + row * PANEL_HEIGHT})"
        parts += [f'<g transform="{shift}">', *panel(runs), "</g>"]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" height="{height}" font-family="sans-serif" font-size="11" '
            f'fill="{INK}" role="img">',
            "<title>Locality over time</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
