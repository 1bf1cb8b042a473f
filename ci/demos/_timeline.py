# SPDX-License-Identifier: GPL-2.0-only
"""A plot of which VCPU ran when, from what inmates/rtos/demos/timeline.c prints."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from ci.harness import BUILD, SOURCE, host

from . import expect

COLORS = {"f": "#0072b2", "b": "#b8d8ec"}
NS_PER_MS = 1e6


def draw(arch: str, name: str, title: str, logs: Mapping[str, str]) -> None:
    """`logs` are by the cells' names. Only the Python of ci/run has the library for plots."""
    expect("span: " in "".join(logs.values()), "no cell has recorded its timeline")
    path = BUILD / arch / f"{name}.svg"
    path.with_suffix(".json").write_text(json.dumps({"title": title, "logs": logs}))
    host.run([sys.executable, SOURCE / "ci/run", "python3", "-m", __name__, path], SOURCE)
    print(f"# The timeline is in {path}")


def _plot(path: Path, title: str, logs: Mapping[str, str]) -> None:
    from matplotlib.figure import Figure

    rows: dict[str, list[tuple[int, int, str]]] = {}
    for cell, log in logs.items():
        for start, end, kind, vcpu in re.findall(r"(?m)^span: (\d+) (\d+) (\w) (.*)", log):
            label = f"{cell}: {vcpu}" if len(logs) > 1 else vcpu
            rows.setdefault(label, []).append((int(start), int(end), kind))
    origin = min(spans[0][0] for spans in rows.values())

    figure = Figure(figsize=(11, 1.4 + 0.4 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for place, spans in enumerate(rows.values()):
        bars = [
            ((start - origin) / NS_PER_MS, (end - start) / NS_PER_MS) for start, end, _ in spans
        ]
        colors = [COLORS[kind] for _, _, kind in spans]
        axes.broken_barh(bars, (place - 0.35, 0.7), facecolors=colors, edgecolors=colors, lw=0.6)
    for time, what in re.findall(r"(?m)^mark: (\d+) (.*)", "".join(logs.values())):
        at = (int(time) - origin) / NS_PER_MS
        axes.axvline(at, color="#d55e00", lw=1)
        axes.annotate(f" {what}", (at, -0.5), color="#d55e00", va="bottom")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.5, -1)
    axes.set_xlabel("Milliseconds, counted in an emulator. Pale is the background.")
    axes.set_title(title)
    figure.savefig(path)


if __name__ == "__main__":
    output = Path(sys.argv[1])
    _plot(output, **json.loads(output.with_suffix(".json").read_text()))
