# SPDX-License-Identifier: GPL-2.0-only
"""The readings as tables, and against their target."""

from collections.abc import Callable, Iterator

from ci.bench.results import table
from ci.compare.results import Reading, Results, speed
from ci.compare.systems import Role
from ci.compare.targets import LEAST_SPEED
from ci.compare.workloads import Kind, Row

from .systems import SYSTEMS, System
from .workloads import ROWS, WALL_RUNS

WRITER = "ci.compare.riscv"
TARGET = LEAST_SPEED[Role.CELL]

Format = Callable[[Row, Reading, Reading | None], str]
"""Of a reading, given the same with no hypervisor."""


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _median(_row: Row, reading: Reading, _native: Reading | None) -> str:
    return _number(reading.median)


def _share(row: Row, reading: Reading, native: Reading | None) -> str:
    return f"{speed(row, reading.median, native.median):.2%}" if native else _number(reading.median)


def _spread(_row: Row, reading: Reading, _native: Reading | None) -> str:
    return f"{_number(reading.median)} ({reading.variance:.2g})"


TABLES: dict[str, tuple[tuple[Kind, ...], Format]] = {
    "Linux's latencies": ((Kind.WAKE_UP, Kind.IPI), _median),
    "Linux's speed, against the same board with no hypervisor": ((Kind.THROUGHPUT,), _share),
    "virtio-blk on a file in RAM": ((Kind.DISK,), _median),
    f"Wall time: the median of {WALL_RUNS} runs, and their variance": ((Kind.VARIANCE,), _spread),
}


def _pair(found: Results, system: System, row: Row) -> tuple[Reading | None, Reading | None]:
    native = found.get(system.native.name, {}) if system.native else {}
    return found.get(system.name, {}).get(row.name), native.get(row.name)


def _record(found: Results, row: Row, show: Format) -> dict[str, str]:
    record = {"Row": f"{row.title}, {row.unit}"}
    for system in SYSTEMS.values():
        reading, native = _pair(found, system, row)
        record[system.title] = show(row, reading, native) if reading else ""
    return record


def _speeds(found: Results) -> Iterator[tuple[str, float]]:
    for system in (each for each in SYSTEMS.values() if each.has_target):
        for row in (each for each in ROWS.values() if each.kind is Kind.THROUGHPUT):
            reading, native = _pair(found, system, row)
            if reading and native:
                yield f"{system.title}: {row.title}", speed(row, reading.median, native.median)


def misses(found: Results) -> list[str]:
    return [f"{title}, at {share:.2%}" for title, share in _speeds(found) if share < TARGET]


def text(found: Results) -> str:
    measured = {name for readings in found.values() for name in readings}
    parts = []
    for heading, (kinds, show) in TABLES.items():
        rows = [row for row in ROWS.values() if row.kind in kinds and row.name in measured]
        if rows:
            parts.append(f"### {heading}\n\n{table([_record(found, row, show) for row in rows])}")
    if shares := [share for _, share in _speeds(found)]:
        missed = "; ".join(misses(found))
        verdict = f"**missed** in {missed}" if missed else f"holds, with at least {min(shares):.2%}"
        parts.append(f"- A cell at {TARGET:.1%}, behind PMP and with the AIA: {verdict}.\n")
    return "\n".join(parts)
