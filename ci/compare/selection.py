# SPDX-License-Identifier: GPL-2.0-only
"""Which systems and workloads a command line asks for."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Protocol, TypeVar

from ci.harness import HarnessError

from .workloads import Workload


class Choice(Protocol):
    @property
    def quick(self) -> bool: ...

    @property
    def is_ours(self) -> bool: ...


System = TypeVar("System", bound=Choice)


def _matching(patterns: str, what: str, names: Mapping[str, Sequence[str]]) -> set[str]:
    """`names` has the further words that stand for each."""
    chosen = set()
    for pattern in patterns.split(","):
        found = {
            name
            for name, words in names.items()
            if any(fnmatchcase(word, pattern) for word in (name, *words))
        }
        if not found:
            raise HarnessError(f'there is no {what} "{pattern}"; choose from: {", ".join(names)}')
        chosen |= found
    return chosen


def systems(patterns: str | None, quick: bool, every: Mapping[str, System]) -> list[System]:
    if patterns is None:
        return [system for system in every.values() if system.quick or not quick]
    names = {name: ["ours"] * system.is_ours for name, system in every.items()}
    chosen = _matching(patterns, "system", names)
    return [system for name, system in every.items() if name in chosen]


def workloads(patterns: str | None, quick: bool, every: Sequence[Workload]) -> list[Workload]:
    if patterns is None:
        return [workload for workload in every if workload.quick or not quick]
    names = {row.name: [row.kind.value, row.clock.value] for each in every for row in each.rows}
    chosen = _matching(patterns, "row", names)
    return [each for each in every if any(row.name in chosen for row in each.rows)]
