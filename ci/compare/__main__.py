# SPDX-License-Identifier: GPL-2.0-only
"""The second half of make bench."""

from collections.abc import Sequence
from pathlib import Path

from ci.harness import HarnessError, progress, run_main

from . import manual, measure, plots, programs, results, selection, targets
from .options import parse
from .results import Results
from .systems import SYSTEMS, System
from .workloads import ROWS, WORKLOADS, Clock, Workload


def _describe(found: Results) -> dict[str, object]:
    rows = {
        name: {"title": r.title, "unit": r.unit, "clock": r.clock.value} for name, r in ROWS.items()
    }
    missed = [str(check) for check in targets.checks(measure.comparable(found)) if check.missed]
    return {"emulated": True, "kernel": programs.kernel().release, "rows": rows, "missed": missed}


def _measure(systems: Sequence[System], workloads: Sequence[Workload], file: Path) -> list[str]:
    """Return the systems that failed. Each reading is saved at once."""
    steps, failed = measure.Steps(len(systems) * len(workloads)), []
    for system in systems:
        try:
            for readings in measure.measure(system, workloads, steps):
                results.merge(file, {system.name: readings}, _describe)
        except HarnessError as error:
            progress(f"{system.name}: {error}")
            failed.append(system.name)
    return failed


def main() -> int:
    options = parse(
        "ci.compare",
        "with no hypervisor, on ours, on KVM and on Xen",
        programs.ARCH.name,
        SYSTEMS,
        ROWS,
    )
    systems = selection.systems(options.systems, options.quick, SYSTEMS)
    workloads = selection.workloads(options.rows, options.quick, WORKLOADS)
    results.load(options.json)  # so that a bad file is refused before the first boot
    only_report = options.show or options.update_manual
    failed = [] if only_report else _measure(systems, workloads, options.json)
    if not (found := measure.comparable(results.load(options.json))):
        raise HarnessError(f"{options.json} holds no readings of today's kernel and workloads")

    print(manual.text(found, {}), flush=True)
    directory = options.json.with_name(f"{options.json.stem}-plots")
    plots.write(found, directory)
    progress(f"the readings are in {options.json}, and their plots in {directory}")
    if options.update_manual:
        manual.update(found)
        progress(f"updated {manual.MANUAL}")
    for clock in Clock:
        if old := measure.with_other_firmware(found, clock):
            again = f"--systems {','.join(old)} --rows {clock.value}"
            progress(f"some readings are of another firmware; to replace them: {again}")
    if failed:
        raise HarnessError(f"could not measure {', '.join(failed)}; see above")
    return int(any(check.missed for check in targets.checks(found)))


run_main(main)
