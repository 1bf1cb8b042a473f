# SPDX-License-Identifier: GPL-2.0-only
"""The readings of all systems, and the file in which they gather from run to run."""

import json
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ci.harness import HarnessError
from ci.harness.cache import locked, write_atomically

from .parsers import Run
from .workloads import Row


@dataclass(frozen=True)
class Reading:
    """One row on one system."""

    values: Sequence[float]
    """One for each run."""
    maximum: int | None = None
    histogram: Sequence[Sequence[int]] = ()
    """Pairs of a latency and its samples, over all runs."""
    exits: Mapping[str, int] = field(default_factory=dict)
    """How far our exit counters advanced, in the idle time between the runs too."""
    setup: str = ""
    """A digest of the workload and the kernel. Readings that differ in it cannot be compared."""
    firmware: str = ""
    """A digest of ours, if it ran."""

    @classmethod
    def of(
        cls, runs: Sequence[Run], exits: Mapping[str, int], setup: str, firmware: str
    ) -> "Reading":
        histogram = sum((Counter(run.histogram) for run in runs), Counter[int]())
        maximum = max((run.maximum for run in runs if run.maximum is not None), default=None)
        pairs = [list(pair) for pair in sorted(histogram.items())]
        return cls([run.value for run in runs], maximum, pairs, dict(exits), setup, firmware)

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def variance(self) -> float:
        return statistics.variance(self.values) if len(self.values) > 1 else 0.0


Results = dict[str, dict[str, Reading]]
"""By the system's name, then the row's."""


def speed(row: Row, value: float, reference: float) -> float:
    """Above 1 if `value` is the better one."""
    return value / reference if row.more_is_better else reference / value


def load(file: Path) -> Results:
    if not file.exists():
        return {}
    try:
        return {
            system: {row: _reading(**fields) for row, fields in rows.items()}
            for system, rows in json.loads(file.read_bytes())["systems"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise HarnessError(f"{file} holds no results; delete it, or name another") from None


def _reading(values: list[float], **rest: object) -> Reading:
    if min(values) <= 0:
        raise ValueError
    del rest["median"], rest["variance"]
    return Reading(values, **rest)  # type: ignore[arg-type]


def merge(file: Path, new: Results, describe: Callable[[Results], Mapping[str, object]]) -> None:
    """Replace those readings in the file. `describe` gives what it holds besides."""
    with locked(file):
        results = load(file)
        for system, readings in new.items():
            results.setdefault(system, {}).update(readings)
        systems = {
            system: {
                row: {"median": reading.median, "variance": reading.variance, **asdict(reading)}
                for row, reading in readings.items()
            }
            for system, readings in results.items()
        }
        document = json.dumps({**describe(results), "systems": systems})
        write_atomically(file, f"{document}\n".encode())
