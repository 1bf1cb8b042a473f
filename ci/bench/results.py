# SPDX-License-Identifier: GPL-2.0-only
"""Measurements held against their targets, as tables and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from . import paths
from .measure import Count, Counts, Measurements

HEADINGS = {
    "cell": "In a cell",
    "loaded": "In a cell, with other interrupts held",
    "root": "In the root cell",
    "gicv2": "In a cell, on a GICv2",
}


@dataclass(frozen=True)
class Row:
    path: paths.Path
    samples: int
    native: Count | None
    """None if only a hypervisor has that path."""
    count: Count

    @property
    def target(self) -> int | None:
        if self.path.target is None:
            return None
        extra = self.native.median if self.native and self.path.target_is_extra else 0
        return self.path.target + extra

    @property
    def exits(self) -> int:
        return self.count.exits.get(self.path.counter, 0)

    def problems(self) -> Iterator[str]:
        if self.target is not None and self.count.median > self.target:
            yield f"{self.count.median} instructions miss the target of {self.target}"
        if self.exits < self.samples:
            yield f"{self.samples} samples advanced the {self.path.counter} counter by {self.exits}"


Results = Mapping[str, Sequence[Row]]


def evaluate(found: Measurements) -> Results:
    def rows(group: Sequence[paths.Path], native: Counts, counts: Counts) -> list[Row]:
        return [
            Row(path, found.samples, native.get(path.name), counts[path.name]) for path in group
        ]

    return {
        "cell": rows(paths.CELL, found.bare, found.cell),
        "loaded": rows(paths.LOADED, found.bare, found.cell),
        "root": rows(paths.ROOT, found.linux, found.root),
        "gicv2": rows(paths.GICV2, found.gicv2_bare, found.gicv2_cell),
    }


def problems(results: Results) -> list[str]:
    return [
        f"{HEADINGS[group]}: {row.path.title}: {problem}"
        for group, rows in results.items()
        for row in rows
        for problem in row.problems()
    ]


def _columns(row: Row) -> dict[str, str]:
    def number(value: int | None) -> str:
        return "" if value is None else f"{value:,}"

    return {
        "Path": row.path.title,
        "No hypervisor": number(row.native.median if row.native else None),
        "Median": number(row.count.median),
        "Min": number(row.count.min),
        "Max": number(row.count.max),
        "Target": number(row.target),
        "Jailhouse": number(row.path.jailhouse),
        "Exits counted": f"{row.exits:,} {row.path.counter}",
    }


def table(records: Sequence[Mapping[str, str]]) -> str:
    """Markdown that also reads well as it is. Empty columns are left out."""
    columns: list[list[str]] = []
    for name in records[0]:
        cells = [record[name] for record in records]
        width = max(map(len, [name, *cells]))
        if not columns:
            columns.append([text.ljust(width) for text in (name, "-" * width, *cells)])
        elif any(cells):
            columns.append([text.rjust(width) for text in (name, "-" * (width - 1) + ":", *cells)])
    return "".join(f"| {' | '.join(line)} |\n" for line in zip(*columns, strict=True))


def records(results: Results) -> dict[str, list[dict[str, str]]]:
    """Each table's rows, by its heading."""
    return {HEADINGS[group]: [_columns(row) for row in rows] for group, rows in results.items()}


def as_json(results: Results) -> dict[str, object]:
    return {
        group: {
            row.path.name: {
                "title": row.path.title,
                "samples": row.samples,
                "no_hypervisor": asdict(row.native) if row.native else None,
                "cellblock": asdict(row.count),
                "jailhouse": row.path.jailhouse,
                "target": row.target,
                "problems": list(row.problems()),
            }
            for row in rows
        }
        for group, rows in results.items()
    }
