# SPDX-License-Identifier: GPL-2.0-only
"""Running workloads on a system."""

import time
from collections.abc import Iterator, Sequence
from functools import cache

from ci.harness import HarnessError, build, progress
from ci.harness.cache import digest

from . import programs, subject, workloads
from .results import Reading, Results
from .systems import SYSTEMS, System
from .workloads import ROWS, WORKLOADS, Clock, Workload


@cache
def _firmware() -> str:
    return digest((build(programs.ARCH.name) / "hypervisor/jailhouse.bin").read_bytes())


def _setup(system: System, workload: Workload) -> str:
    return digest(workload.job, programs.kernel().release, subject.PARAMETERS, system.setup)


def comparable(results: Results) -> Results:
    """Leave out what was measured with another kernel, workload or set-up."""
    setups = {
        (name, row.name): _setup(system, workload)
        for name, system in SYSTEMS.items()
        for workload in WORKLOADS
        for row in workload.rows
    }
    found = {
        name: {row: r for row, r in readings.items() if r.setup == setups.get((name, row))}
        for name, readings in results.items()
    }
    return {name: readings for name, readings in found.items() if readings}


def with_other_firmware(results: Results, clock: Clock) -> list[str]:
    """The systems that have a reading which this tree's firmware did not give."""
    return [
        name
        for name, readings in results.items()
        if SYSTEMS[name].is_ours
        if any(
            ROWS[row].clock is clock and readings[row].firmware != _firmware() for row in readings
        )
    ]


class Steps:
    def __init__(self, total: int) -> None:
        self._total, self._done, self._start = total, 0, time.monotonic()

    def say(self, message: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        progress(f"[{self._done}/{self._total}, {minutes}:{seconds:02}] {message}")

    def done(self, system: str, workload: Workload, readings: dict[str, Reading]) -> None:
        self._done += 1
        values = " ".join(f"{value:g}" for value in readings[workload.name].values)
        self.say(f"{system}: {workload.name}: {values} {workload.rows[0].unit}")


def run(
    booted: subject.Subject, workload: Workload, setup: str, firmware: str = ""
) -> dict[str, Reading]:
    before = booted.exits()
    outputs = [booted.linux.run(workload.name) for _ in range(workload.runs)]
    exits = booted.exits() - before
    return {
        row.name: Reading.of([row.parse(output) for output in outputs], exits, setup, firmware)
        for row in workload.rows
    }


def settle(booted: subject.Subject) -> None:
    cpus = booted.linux.run(workloads.SETTLE).strip()
    if cpus != str(subject.CPUS):
        raise HarnessError(f"it has {cpus} CPUs, not {subject.CPUS}")


def measure(
    system: System, chosen: Sequence[Workload], steps: Steps
) -> Iterator[dict[str, Reading]]:
    """Yield each workload's readings, from one boot for each clock."""
    for clock in Clock:
        if not (todo := [workload for workload in chosen if workload.clock is clock]):
            continue
        steps.say(f"{system.name}: booting for the {clock.value} rows")
        with system.boot(clock) as booted:
            if clock is Clock.COUNTED:
                settle(booted)
            neighbour = None
            for workload in todo:
                if workload.with_neighbour and not neighbour:
                    neighbour = booted.boot_neighbour()
                    neighbour.run(workloads.START_NEIGHBOUR)
                firmware = _firmware() if system.is_ours else ""
                readings = run(booted, workload, _setup(system, workload), firmware)
                if neighbour:
                    neighbour.run(workloads.CHECK_NEIGHBOUR)
                steps.done(system.name, workload, readings)
                yield readings
