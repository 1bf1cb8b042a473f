# SPDX-License-Identifier: GPL-2.0-only
"""What our systems must reach on the counted rows."""

from collections.abc import Iterator

from .results import Reading, Results, speed
from .systems import NATIVE, SYSTEMS, Role, System
from .workloads import ROWS, Kind, Row

THROUGHPUT = {Role.ROOT: 0.99, Role.CELL: 0.995}
"""The least speed, against no hypervisor."""
WAKE_UP = 1.02
"""The greatest mean latency, likewise."""


def _against_native(system: System, row: Row, ours: Reading, native: Reading) -> Iterator[str]:
    ratio = speed(row, ours.median, native.median)
    if row.kind is Kind.THROUGHPUT and ratio < THROUGHPUT[system.role]:
        yield f"{ratio:.2%} of the speed with no hypervisor, not {THROUGHPUT[system.role]:.1%}"
    if row.kind is Kind.WAKE_UP and 1 / ratio > WAKE_UP:
        yield f"{1 / ratio - 1:.1%} later than with no hypervisor, not {WAKE_UP - 1:.0%}"


def _is_worse(row: Row, ours: Reading, theirs: Reading) -> bool:
    """Where the runs of the two overlap, neither is."""
    return all(speed(row, our, their) < 1 for our in ours.values for their in theirs.values)


def _misses(system: System, row: Row, results: Results) -> Iterator[str]:
    ours = results[system.name][row.name]
    for other in SYSTEMS.values():
        if not (theirs := results.get(other.name, {}).get(row.name)):
            continue
        if other is NATIVE:
            yield from _against_native(system, row, ours, theirs)
        elif other.role is Role.PEER and _is_worse(row, ours, theirs):
            ratio = speed(row, ours.median, theirs.median)
            yield f"{ratio:.2%} of the speed of {other.title}"


def missed(results: Results) -> list[str]:
    return [
        f"{system.title}: {row.title}: {'; '.join(misses)}"
        for system in SYSTEMS.values()
        if system.is_ours
        for row in ROWS.values()
        if row.kind is not Kind.WALL and row.name in results.get(system.name, {})
        if (misses := list(_misses(system, row, results)))
    ]


def unchecked(results: Results) -> list[str]:
    """The systems that lack a counted row which one of ours has, and is to be held against."""
    rows = {
        row
        for name, readings in results.items()
        if SYSTEMS[name].is_ours
        for row in readings
        if ROWS[row].kind is not Kind.WALL
    }
    others = (system.name for system in SYSTEMS.values() if not system.is_ours)
    return [name for name in others if rows - results.get(name, {}).keys()]
