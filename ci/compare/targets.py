# SPDX-License-Identifier: GPL-2.0-only
"""What our systems must reach on the counted rows."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

from .results import Reading, Results, speed
from .systems import NATIVE, SYSTEMS, Role, System
from .workloads import ROWS, Clock, Kind, Row

LEAST_SPEED = {Role.ROOT: 0.99, Role.CELL: 0.995}
MOST_LATENCY = 1.02
"""Both against no hypervisor."""


class Target(enum.Enum):
    THROUGHPUT = (
        f"Throughput: a cell {LEAST_SPEED[Role.CELL]:.1%}, root {LEAST_SPEED[Role.ROOT]:.0%}"
    )
    WAKE_UP = f"cyclictest within {MOST_LATENCY - 1:.0%}"
    PEERS = "No counted row worse than KVM or Xen"


@dataclass(frozen=True)
class Check:
    """One row of one of our systems, held against that of another system."""

    target: Target
    system: System
    row: Row
    other: System
    speed: float | None
    """Of the medians; above 1 if ours is the better. None if either was not measured."""
    missed: bool

    def __str__(self) -> str:
        assert self.speed
        if self.row.kind is Kind.THROUGHPUT:
            finding = f"{self.speed:.2%} of the speed"
        else:
            finding = f"{1 / self.speed - 1:+.1%}"
        return f"{self.system.title}: {self.row.title}: {finding} against {self.other.title}"


def _target(row: Row, other: System) -> Target | None:
    if other is NATIVE:
        return {Kind.THROUGHPUT: Target.THROUGHPUT, Kind.WAKE_UP: Target.WAKE_UP}.get(row.kind)
    return Target.PEERS if other.role is Role.PEER and row.clock is Clock.COUNTED else None


def _is_missed(target: Target, system: System, row: Row, ours: Reading, theirs: Reading) -> bool:
    match target:
        case Target.THROUGHPUT:
            return speed(row, ours.median, theirs.median) < LEAST_SPEED[system.role]
        case Target.WAKE_UP:
            return ours.median / theirs.median > MOST_LATENCY
        case Target.PEERS:
            # Where the runs of the two overlap, neither is the worse.
            return all(speed(row, our, their) < 1 for our in ours.values for their in theirs.values)


def _checks(system: System, row: Row, results: Results) -> Iterator[Check]:
    ours = results[system.name].get(row.name)
    for other in SYSTEMS.values():
        if not (target := _target(row, other)):
            continue
        if ours and (theirs := results.get(other.name, {}).get(row.name)):
            ratio = speed(row, ours.median, theirs.median)
            missed = _is_missed(target, system, row, ours, theirs)
            yield Check(target, system, row, other, ratio, missed)
        else:
            yield Check(target, system, row, other, None, False)


def checks(results: Results) -> list[Check]:
    """All that apply to those of our systems that have any reading."""
    return [
        check
        for system in SYSTEMS.values()
        if system.is_ours and system.name in results
        for row in ROWS.values()
        for check in _checks(system, row, results)
    ]
