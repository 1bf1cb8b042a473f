# SPDX-License-Identifier: GPL-2.0-only
"""Runs the checks, and reports."""

from collections.abc import Iterator
from typing import NamedTuple

from ... import sysfs
from ...driver import Driver
from .. import quantities, terminal
from ..bringup.auto import derive
from ..bringup.live import Live, exclusively
from ..commands import JSON, SECONDS, TESTED_CPU
from ..failure import Failure
from ..grammar import Arguments
from ..signals import cleaning_up, uninterrupted
from ..wording import table
from .bench import MEMORY, Bench
from .isolation import Breach, Isolation, Skip
from .latency import RATE, Latency, measure

STYLES = {"ok": terminal.GREEN, "FAILED": terminal.RED, "skipped": terminal.YELLOW}
MOST_SECONDS = 86400


class Result(NamedTuple):
    check: str
    result: str
    detail: str


def run(arguments: Arguments) -> None:
    options = arguments.options
    cpus = quantities.cpu_list("--cpus", options[TESTED_CPU]) if TESTED_CPU in options else []
    if len(cpus) > 1:
        raise Failure("the self-test runs on one CPU; name one, and repeat it for the others")
    seconds = _seconds(options.get(SECONDS, "2"))
    show = (lambda _: None) if JSON in options else terminal.write

    with Driver() as driver, cleaning_up() as undo:
        if not sysfs.cells():
            with uninterrupted():
                driver.enable(derive(driver, 2 * MEMORY).config().data)
                undo.callback(driver.disable)
        with exclusively():
            live = Live(driver)
            bench = Bench(live, cpus, undo)
        board, cpu = live.machine.model, bench.draft.cpus[0]
        show(f"A cell on CPU {cpu} of {terminal.escape(board)}. It is meant to fault at times.\n\n")
        results = []
        for result in _isolation(bench):
            results.append(result)
            verdict = terminal.paint(f"{result.result:9}", STYLES[result.result])
            show(f"{result.check:36}{verdict}{terminal.escape(result.detail)}\n")
        show(f"\nFrom a timer's deadline to the handler, at {RATE} Hz, in ns\n\n")
        latencies = list(measure(bench, seconds))
        show(_table(latencies))

    counts = {name: sum(result.result == name for result in results) for name in STYLES}
    show(f"\n{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped\n")
    if JSON in options:
        terminal.write_json(
            {
                "board": board,
                "cpu": cpu,
                "isolation": [result._asdict() for result in results],
                "latency": [latency._asdict() for latency in latencies],
            }
        )
    if counts["FAILED"]:
        raise Failure("isolation does not hold on this board; do not rely on it, and report this")


def _seconds(text: str) -> int:
    digits = text.strip().removesuffix("s")
    if not (digits.isdecimal() and len(digits) < 9 and 0 < int(digits) <= MOST_SECONDS):
        raise Failure(f'--seconds is "{text}"; give a whole number from 1 to {MOST_SECONDS}')
    return int(digits)


def _isolation(bench: Bench) -> Iterator[Result]:
    for name, check in Isolation(bench).checks().items():
        try:
            yield Result(name, "ok", check())
        except Breach as breach:
            yield Result(name, "FAILED", str(breach))
        except Skip as reason:
            yield Result(name, "skipped", str(reason))


def _table(latencies: list[Latency]) -> str:
    rows = [("Linux is", "Samples", "Least", "Mean", "Most", "Missed periods")]
    for linux, missed, samples, least, mean, most in latencies:
        rows.append((linux, str(samples), str(least), str(mean), str(most), str(missed)))
    return "".join(f"{line}\n" for line in table(rows, "<>>>>>"))
