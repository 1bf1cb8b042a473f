# SPDX-License-Identifier: GPL-2.0-only
"""The second half of make bench ARCH=riscv."""

from collections.abc import Iterator, Sequence

from ci.bench import manual
from ci.compare import measure, results, selection
from ci.compare.options import parse
from ci.compare.results import Reading, Results
from ci.compare.subject import PARAMETERS
from ci.compare.workloads import Clock, Workload
from ci.harness import HarnessError, progress, run_main
from ci.harness.cache import digest

from . import report
from .systems import ARCH, SYSTEMS, System, kernel
from .workloads import ROWS, WORKLOADS


def _setup(workload: Workload) -> str:
    return digest(workload.job, kernel().release, PARAMETERS)


def _comparable(found: Results) -> Results:
    setups = {row.name: _setup(workload) for workload in WORKLOADS for row in workload.rows}
    return {
        system: {row: each for row, each in readings.items() if each.setup == setups.get(row)}
        for system, readings in found.items()
    }


def _measure(
    system: System, chosen: Sequence[Workload], steps: measure.Steps
) -> Iterator[dict[str, Reading]]:
    for clock in Clock:
        if not (todo := [workload for workload in chosen if workload.clock is clock]):
            continue
        steps.say(f"{system.name}: booting for the {clock.value} rows")
        with system.boot(system.board, clock) as booted:
            if clock is Clock.COUNTED:
                measure.settle(booted)
            for workload in todo:
                readings = measure.run(booted, workload, _setup(workload))
                steps.done(system.name, workload, readings)
                yield readings


def main() -> int:
    options = parse(
        report.WRITER,
        "with no hypervisor, in cells and on KVM",
        ARCH.name,
        SYSTEMS,
        ["disk", *ROWS],
    )
    systems = selection.systems(options.systems, options.quick, SYSTEMS)
    workloads = selection.workloads(options.rows, options.quick, WORKLOADS)
    results.load(options.json)  # so that a bad file is refused before the first boot
    steps = measure.Steps(len(systems) * len(workloads))
    for system in () if options.show or options.update_manual else systems:
        for readings in _measure(system, workloads, steps):
            results.merge(options.json, {system.name: readings}, lambda _: {"emulated": True})

    found = _comparable(results.load(options.json))
    if not (text := report.text(found)):
        raise HarnessError(f"{options.json} holds no readings of today's kernel and workloads")
    print(text, flush=True)
    progress(f"the readings are in {options.json}")
    if options.update_manual:
        manual.update(text, report.WRITER)
    return int(bool(report.misses(found)))


run_main(main)
