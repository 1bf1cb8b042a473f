# SPDX-License-Identifier: GPL-2.0-only
"""The readings as Markdown, with a line for each system."""

import math
from collections.abc import Callable, Sequence

from ci.bench.results import table

from . import targets
from .results import Reading, Results, speed
from .systems import NATIVE, SYSTEMS, System
from .targets import Check, Target
from .workloads import ROWS, Kind, Row

Cell = Callable[[System, Row, Reading], str]


def figure(value: float, digits: int = 4) -> str:
    """To that many significant digits, but never with an exponent."""
    decimals = digits - 1 - math.floor(math.log10(value)) if value else 0
    return f"{value:,.{max(0, decimals)}f}"


def _table(results: Results, rows: Sequence[Row], cell: Cell) -> str:
    records = [
        {"System": system.title}
        | {
            row.title: cell(system, row, readings[row.name]) if row.name in readings else ""
            for row in rows
        }
        for system in SYSTEMS.values()
        if (readings := results.get(system.name, {})).keys() & {row.name for row in rows}
    ]
    return table(records) if records else ""


def _rows(*kinds: Kind) -> list[Row]:
    return [row for row in ROWS.values() if row.kind in kinds]


def _against_native(results: Results, row: Row, reading: Reading) -> float | None:
    native = results.get(NATIVE.name, {}).get(row.name)
    return speed(row, reading.median, native.median) if native else None


def latency(results: Results) -> str:
    def cell(system: System, row: Row, reading: Reading) -> str:
        ratio = _against_native(results, row, reading)
        more = f" ({1 / ratio - 1:+.1%})" if ratio and system is not NATIVE else ""
        return f"{reading.median:,.0f}{more}"

    return _table(results, _rows(Kind.WAKE_UP, Kind.IPI), cell)


def exits(results: Results) -> str:
    return _table(results, _rows(Kind.EXIT), lambda _, __, reading: f"{reading.median:,.1f}")


def throughput(results: Results) -> str:
    def cell(system: System, row: Row, reading: Reading) -> str:
        ratio = _against_native(results, row, reading)
        if ratio and system is not NATIVE:
            return f"{ratio:.1%}"
        return f"{figure(reading.median)} {row.unit}"

    return _table(results, _rows(Kind.THROUGHPUT), cell)


def _span(reading: Reading) -> str:
    return f"{figure(min(reading.values), 3)} to {figure(max(reading.values), 3)}"


def neighbours(results: Results) -> str:
    def cell(system: System, row: Row, reading: Reading) -> str:
        return f"{_span(reading)}; {reading.maximum:,}"

    return _table(results, _rows(Kind.NEIGHBOUR), cell)


def variance(results: Results) -> str:
    def cell(system: System, row: Row, reading: Reading) -> str:
        median = f"{figure(reading.median, 3)} {row.unit}"
        return f"{median} ({_span(reading)}); {figure(reading.variance, 2)}"

    return _table(results, _rows(Kind.VARIANCE), cell)


def _verdict(target: Target, checks: Sequence[Check]) -> str:
    speeds = [check.speed for check in checks if check.speed]
    if not speeds:
        return "not measured"
    words = ["missed" if any(check.missed for check in checks) else "holds"]
    if target is Target.THROUGHPUT:
        words.append(f"at worst {min(speeds):.2%}")
    elif target is Target.WAKE_UP:
        words.append(f"at worst {1 / min(speeds) - 1:+.1%}")
    if len(speeds) < len(checks):
        words.append(f"{len(speeds)} of {len(checks)} checks")
    return ", ".join(words)


def verdicts(results: Results) -> str:
    """Which targets hold, and then each miss."""
    checks = targets.checks(results)
    records = [
        {"System": system.title}
        | {
            target.value: _verdict(target, [check for check in own if check.target is target])
            for target in Target
        }
        for system in SYSTEMS.values()
        if (own := [check for check in checks if check.system is system])
    ]
    misses = "".join(f"- {check}\n" for check in checks if check.missed)
    return (table(records) if records else "") + (f"\nMissed:\n\n{misses}" if misses else "")
