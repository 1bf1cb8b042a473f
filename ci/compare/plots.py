# SPDX-License-Identifier: GPL-2.0-only
"""The readings as SVG files."""

import bisect
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from .results import Reading, Results, speed
from .systems import NATIVE, SYSTEMS, Role, System
from .workloads import ROWS, Clock, Kind, Row

COLORS = {Role.NATIVE: "#777777", Role.ROOT: "#56b4e9", Role.CELL: "#0072b2", Role.PEER: "#e69f00"}
BUSY = "black"
BINS = 60
BARS_PER_LINE = 5


def _measured(results: Results, row: str) -> list[tuple[System, Reading]]:
    return [
        (system, results[name][row])
        for name, system in SYSTEMS.items()
        if row in results.get(name, {})
    ]


def bin_edges(readings: Sequence[Reading]) -> list[int]:
    """Whole numbers, spaced by a factor, that span all of the histograms."""
    times = [time for reading in readings for time, _ in reading.histogram]
    low, high = max(1, min(times)), max(1, *times) + 1
    return sorted({round(low * (high / low) ** (n / BINS)) for n in range(BINS + 1)})


def binned(reading: Reading, edges: Sequence[int]) -> list[int]:
    counts = [0] * (len(edges) - 1)
    for time, samples in reading.histogram:
        counts[max(0, bisect.bisect_right(edges, time) - 1)] += samples
    return counts


def _histograms(results: Results, rows: Sequence[str], title: str, unit: str) -> Figure | None:
    """A strip for each system. The first row is filled, a second is drawn over it."""
    found = {row: dict(_measured(results, row)) for row in rows}
    readings = [each for row in rows for each in found[row].values() if each.histogram]
    if not readings:
        return None
    systems = [each for each in SYSTEMS.values() if any(each in found[row] for row in rows)]
    edges = bin_edges(readings)
    figure = Figure(figsize=(8, 0.9 + 0.45 * len(systems)), layout="constrained")
    strips = figure.subplots(len(systems), sharex=True, sharey=True, squeeze=False)[:, 0]
    for system, strip in zip(systems, strips, strict=True):
        for n, row in enumerate(rows):
            if reading := found[row].get(system):
                color = BUSY if n else COLORS[system.role]
                strip.stairs(binned(reading, edges), edges, fill=not n, color=color)
        strip.set(xscale="log", yscale="log", ylim=(0.5, None), yticks=[])
        strip.yaxis.set_minor_locator(NullLocator())
        strip.set_ylabel(system.title, rotation=0, ha="right", va="center")
        strip.tick_params(which="both", bottom=system is systems[-1])
    ticks = [n * 10**power for power in range(7) for n in (1, 2, 5)]
    strips[-1].set_xticks([tick for tick in ticks if edges[0] <= tick <= edges[-1]])
    strips[-1].xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    strips[-1].xaxis.set_minor_locator(NullLocator())
    strips[-1].set_xlabel(f"{unit}; the height is the logarithm of the number of samples")
    figure.suptitle(title)
    return figure


def _counted_latency(results: Results) -> Figure | None:
    return _histograms(results, ["cyclictest-1"], "cyclictest, emulated", "Instructions")


def _wall_latency(results: Results) -> Figure | None:
    title = "cyclictest by wall time, emulated: idle (filled), and with a busy neighbour (line)"
    return _histograms(results, ["wall-idle-1", "wall-busy-1"], title, "µs")


def _bars(panel: Axes, results: Results, row: Row, systems: Sequence[System]) -> None:
    native = results[NATIVE.name][row.name]
    for system, reading in _measured(results, row.name):
        if system in systems:
            ratio, place = speed(row, reading.median, native.median), systems.index(system)
            panel.barh(place, ratio, color=COLORS[system.role])
            panel.text(1.5, place, f"{ratio:.1%}", ha="right", va="center")
    panel.axvline(1, color=COLORS[Role.NATIVE], linewidth=0.8)
    panel.set(title=row.title, xlim=(0, 1.5), xticks=[])
    panel.set_yticks(range(len(systems)), [system.title for system in systems])
    panel.set_ylim(len(systems) - 0.5, -0.5)
    panel.tick_params(left=False)


def _against_native(results: Results) -> Figure | None:
    rows = [
        row
        for row in ROWS.values()
        if row.clock is Clock.COUNTED and row.kind is not Kind.EXIT
        if row.name in results.get(NATIVE.name, {})
    ]
    systems = [each for name, each in SYSTEMS.items() if name in results and each is not NATIVE]
    if not rows or not systems:
        return None
    lines = math.ceil(len(rows) / BARS_PER_LINE)
    figure = Figure(figsize=(10, 0.4 + lines * (0.6 + 0.17 * len(systems))), layout="constrained")
    panels = list(figure.subplots(lines, BARS_PER_LINE, sharey=True, squeeze=False).flat)
    for panel, row in zip(panels, rows, strict=False):
        _bars(panel, results, row, systems)
    for panel in panels[len(rows) :]:
        panel.remove()
    figure.suptitle("Speed against no hypervisor, in emulated instructions; longer is better")
    return figure


PLOTS: dict[str, Callable[[Results], Figure | None]] = {
    "latency.svg": _counted_latency,
    "speed.svg": _against_native,
    "neighbour.svg": _wall_latency,
}


def _figures(results: Results) -> Iterator[tuple[str, Figure]]:
    for name, draw in PLOTS.items():
        if figure := draw(results):
            yield name, figure


def write(results: Results, directory: Path) -> list[str]:
    """Return the names of those that there are readings for. Equal readings give equal files."""
    directory.mkdir(parents=True, exist_ok=True)
    for name in PLOTS:
        (directory / name).unlink(missing_ok=True)
    names = []
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rc("svg", fonttype="none", hashsalt="cellblock")
        matplotlib.rc("font", size=8, family="sans-serif", **{"sans-serif": ["DejaVu Sans"]})
        matplotlib.rc("axes.spines", top=False, right=False, left=False)
        for name, figure in _figures(results):
            figure.savefig(directory / name, metadata={"Date": None, "Creator": None})
            names.append(name)
    return names
