# SPDX-License-Identifier: GPL-2.0-only
"""The last part of make bench."""

import argparse
import json
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from ci.compare.manual import MANUAL
from ci.compare.programs import ARCH
from ci.harness import BUILD, HarnessError, progress, run_main

from . import report
from .jobs import JOBS, Job
from .report import Reading, Results
from .systems import SYSTEMS

BOOTS = 3
BEGIN, END = "<!-- begin: written by ci.iobench -->\n", "<!-- end: written by ci.iobench -->\n"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m ci.iobench",
        description="Measure virtio devices in a cell and in a KVM guest. New readings replace "
        "their like in the JSON file, and the others stay.",
    )
    add = parser.add_argument
    add("--quick", action="store_true", help="fewer rows, and one boot")
    add("--system", choices=SYSTEMS, help="only this one")
    add("--rows", metavar="LIST", default="", help="those with one of these in their titles")
    add("--json", type=Path, default=BUILD / ARCH.name / "iobench.json", metavar="FILE")
    add("--update-manual", action="store_true", help="measure nothing; publish what the file holds")
    return parser.parse_args()


def _load(file: Path) -> Results:
    if not file.exists():
        return {}
    try:
        systems = json.loads(file.read_text())["systems"].items()
        return {name: {job: Reading(**r) for job, r in jobs.items()} for name, jobs in systems}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise HarnessError(f"{file} holds no readings of this benchmark; name another") from None


def _save(file: Path, results: Results) -> None:
    systems = {
        name: {job: r._asdict() for job, r in jobs.items()} for name, jobs in results.items()
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"emulated": True, "systems": systems}, indent=1) + "\n")


def _measure(system: str, jobs: Sequence[Job]) -> Iterator[tuple[str, Reading]]:
    progress(f"{system}: booting")
    with SYSTEMS[system]() as linux:
        for job in jobs:
            if job.is_bare_metal and system != "cell":
                continue
            guest = linux.add_bare_metal() if job.is_bare_metal else linux
            before, output = guest.exits(), guest.run(job.command)
            exits = guest.exits() - before
            try:
                requests, speed, delay = job.parse(output)
            except (ValueError, KeyError):
                raise HarnessError(f"{system}: `{job.command}` has failed:\n{output}") from None
            reading = Reading(speed, delay, exits / requests)
            progress(f"{system}: {job.title}: {', '.join(f'{value:.4g}' for value in reading)}")
            yield job.title, reading


def _medians(system: str, jobs: Sequence[Job], boots: int) -> dict[str, Reading]:
    """Where Linux happens to place the threads moves a row by tens of percent."""
    runs = [dict(_measure(system, jobs)) for _ in range(boots)]
    return {
        title: Reading(*map(statistics.median, zip(*(run[title] for run in runs), strict=True)))
        for title in runs[0]
    }


def _publish(text: str) -> None:
    head, _, rest = MANUAL.read_text().partition(BEGIN)
    _, end, foot = rest.partition(END)
    if not end:
        raise HarnessError(f"{MANUAL} lacks the comments that mark the table's place")
    MANUAL.write_text(f"{head}{BEGIN}\n{text}\n{END}{foot}")


def main() -> int:
    options = _options()
    results = _load(options.json)
    named = [job for job in JOBS if any(word in job.title for word in options.rows.split(","))]
    jobs = [job for job in named if job.is_quick or not options.quick]
    if not jobs:
        raise HarnessError(f'no row has "{options.rows}" in its title')
    for system in () if options.update_manual else SYSTEMS:
        if options.system in (None, system):
            found = _medians(system, jobs, 1 if options.quick else BOOTS)
            results.setdefault(system, {}).update(found)
            _save(options.json, results)
    print(report.text(results), flush=True)
    if options.update_manual:
        _publish(report.text(results))
    return int(bool(report.misses(results)))


run_main(main)
