# SPDX-License-Identifier: GPL-2.0-only
"""The tables and plots as a text, and its place in the manual."""

from collections.abc import Mapping
from pathlib import Path

from ci.harness import SOURCE, HarnessError

from . import plots, tables
from .results import Results

MANUAL = SOURCE / "Documentation/performance.md"
PLOTS = "plots"
"""The directory beside it."""
BEGIN, END = "<!-- begin: written by ci.compare -->\n", "<!-- end: written by ci.compare -->\n"

SECTIONS = (
    ("Targets", "", tables.verdicts, ""),
    (
        "Latency",
        "Instructions: cyclictest's average, and the median of a function call to another CPU.",
        tables.latency,
        "latency.svg",
    ),
    (
        "Throughput",
        "Speed against no hypervisor. A second is 10⁹ instructions.",
        tables.throughput,
        "speed.svg",
    ),
    (
        "An exit, repeated",
        "Instructions for each `PSCI_VERSION` in a loop of that many, with the loop's own.",
        tables.exits,
        "",
    ),
    (
        "With a neighbour, by wall time",
        "cyclictest in µs: the range of the runs' averages; the worst sample.",
        tables.neighbours,
        "neighbour.svg",
    ),
    (
        "Variance, by wall time",
        "The median of the runs (their range); their variance.",
        tables.variance,
        "",
    ),
)


def text(results: Results, links: Mapping[str, str]) -> str:
    """`links` has the address of each plot that is to be shown."""
    parts = []
    for title, legend, table, plot in SECTIONS:
        if body := table(results):
            image = f"![{title}]({links[plot]})" if plot in links else ""
            parts += [f"### {title}", legend, body.rstrip(), image]
    return "\n\n".join(filter(None, parts)) + "\n"


def update(results: Results, manual: Path = MANUAL) -> None:
    head, _, rest = manual.read_text().partition(BEGIN)
    _, end, foot = rest.partition(END)
    if not end:
        raise HarnessError(f"{manual} lacks the comments that mark the comparison's place")
    links = {name: f"{PLOTS}/{name}" for name in plots.write(results, manual.parent / PLOTS)}
    manual.write_text(f"{head}{BEGIN}\n{text(results, links)}\n{END}{foot}")
