# SPDX-License-Identifier: GPL-2.0-only
"""Runs the checks, and reports."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ... import sysfs
from ...diag import Refusal
from ...driver import Driver
from .. import quantities, terminal
from ..bringup import machine
from ..bringup.auto import derive, enable_derived
from ..bringup.live import Live
from ..bringup.timing import Timing
from ..commands import JSON, SECONDS, TESTED_CPU
from ..failure import Failure
from ..grammar import Arguments
from ..signals import cleaning_up, uninterrupted
from ..wording import byte_size, table
from .arm import ArmIsolation
from .bench import MEMORY, Bench, Skip
from .interference import Interference, Neighbourhood, Sizes, has_cache
from .isolation import Breach, Isolation
from .latency import RATE, Latency, measure, measure_direct
from .pc import PcIsolation
from .riscv import RiscvIsolation

ISOLATIONS: dict[str, Callable[[Bench], Isolation]] = {
    "arm64": ArmIsolation,
    "x86": PcIsolation,
    "riscv": RiscvIsolation,
}
STYLES = {"ok": terminal.GREEN, "FAILED": terminal.RED, "skipped": terminal.YELLOW}
MOST_SECONDS = 86400
NO_CACHE = (
    "Memory is as fast as the cache here, as in an emulator. So the times above say nothing of\n"
    "a board, and the neighbours run untimed."
)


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
                _enable(driver)
                undo.callback(driver.disable)
        live = Live(driver)
        bench = Bench(live, cpus, undo, Timing())
        board, cpu = live.machine.model, bench.draft.cpus[0]
        show(f"A cell on CPU {cpu} of {terminal.escape(board)}. It is meant to fault at times.\n\n")
        results, is_direct = [], live.system.has_only_direct_irqs
        for result in _results(ISOLATIONS[live.system.arch](bench)):
            results.append(result)
            verdict = terminal.paint(f"{result.result:9}", STYLES[result.result])
            show(f"{result.check:36}{verdict}{terminal.escape(result.detail)}\n")
        show(f"\nFrom a timer's deadline to the handler, at {RATE} Hz, in ns\n\n")
        latencies = list(measure(bench, seconds, "direct" if is_direct else "virtual"))
        is_cached = has_cache(bench)
        bench.destroy()
        if not is_direct:
            latencies += measure_direct(live, cpu, seconds)
        show(_latency_table(latencies))
        trials = Neighbourhood(live, list(bench.draft.cpus), seconds, is_timed=is_cached)
        walked = byte_size(trials.sizes.working_set)
        title = f"The time to read {walked}, and from a timer's deadline to the handler, in ns"
        show(f"\n{title if is_cached else NO_CACHE}\n\n")
        interference = list(trials.measure())
        show(_interference_table(interference))

    counts = {name: sum(result.result == name for result in results) for name in STYLES}
    show(f"\n{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped\n")
    if JSON in options:
        terminal.write_json(
            {
                "board": board,
                "cpu": cpu,
                "isolation": [result._asdict() for result in results],
                "latency": [latency._asdict() for latency in latencies],
                "has_cache": is_cached,
                "working_set": trials.sizes.working_set,
                "interference": [row._asdict() for row in interference],
            }
        )
    if counts["FAILED"]:
        raise Failure("isolation does not hold on this board; do not rely on it, and report this")


def _enable(driver: Driver) -> None:
    """With too little RAM for two cells, their rows are skipped."""
    try:
        system = derive(driver, Sizes.of(machine.running()).pool, Timing())
    except Refusal as error:
        if error.name != "RAM_UNAVAILABLE":
            raise
        system = derive(driver, 2 * MEMORY, Timing())
    enable_derived(system, lambda draft: driver.enable(draft.config().data))


def _seconds(text: str) -> int:
    digits = text.strip().removesuffix("s")
    if not (digits.isdecimal() and len(digits) < 9 and 0 < int(digits) <= MOST_SECONDS):
        raise Failure(f'--seconds is "{text}"; give a whole number from 1 to {MOST_SECONDS}')
    return int(digits)


def _results(isolation: Isolation) -> Iterator[Result]:
    for name, check in isolation.checks().items():
        try:
            yield Result(name, "ok", check())
        except Breach as breach:
            yield Result(name, "FAILED", str(breach))
        except Skip as reason:
            yield Result(name, "skipped", str(reason))


def _latency_table(latencies: list[Latency]) -> str:
    rows = [["Interrupts", "Linux is", "Samples", "Least", "Mean", "Most", "Missed periods"]]
    for irq, linux, missed, samples, least, mean, most, skipped in latencies:
        if not skipped:
            rows.append([irq, linux, *map(str, (samples, least, mean, most, missed))])
    return _lines(table(rows, "<<>>>>>"), {row.irq: row.skipped for row in latencies})


def _interference_table(results: list[Interference]) -> str:
    rows = [["Neighbour", "Samples", "Reading: mean", "most", "Interrupt: mean", "most"]]
    for neighbour, *numbers, skipped in results:
        if not skipped:
            rows.append([neighbour, *("-" if n is None else str(n) for n in numbers)])
    lines = table(rows, "<>>>>>") if rows[1:] else []
    return _lines(lines, {row.neighbour: row.skipped for row in results})


def _lines(lines: list[str], reasons: dict[str, str]) -> str:
    label = terminal.paint("skipped", STYLES["skipped"])
    notes = [f"{name}: {label}: {terminal.escape(why)}" for name, why in reasons.items() if why]
    return "".join(f"{line}\n" for line in [*lines, *notes])
