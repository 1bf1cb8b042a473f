# SPDX-License-Identifier: GPL-2.0-only
"""Which systems and workloads a command line asks for."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from ci.harness import HarnessError

from .systems import SYSTEMS, System
from .workloads import WORKLOADS, Workload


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


def systems(patterns: str | None, quick: bool) -> list[System]:
    if patterns is None:
        return [system for system in SYSTEMS.values() if system.quick or not quick]
    names = {name: ["ours"] * system.is_ours for name, system in SYSTEMS.items()}
    chosen = _matching(patterns, "system", names)
    return [system for name, system in SYSTEMS.items() if name in chosen]


def workloads(patterns: str | None, quick: bool) -> list[Workload]:
    if patterns is None:
        return [workload for workload in WORKLOADS if workload.quick or not quick]
    names = {row.name: [row.kind.value, row.clock.value] for each in WORKLOADS for row in each.rows}
    chosen = _matching(patterns, "row", names)
    return [each for each in WORKLOADS if any(row.name in chosen for row in each.rows)]
