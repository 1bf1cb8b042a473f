# SPDX-License-Identifier: GPL-2.0-only
"""What runs on each system, and the rows that it yields."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from . import parsers
from .parsers import Parser


class Clock(enum.Enum):
    COUNTED = "counted"
    """A nanosecond is an instruction."""
    WALL = "wall"


class Kind(enum.Enum):
    """It decides a row's targets."""

    THROUGHPUT = "throughput"
    WAKE_UP = "wake-up"
    IPI = "ipi"
    UNGATED = "ungated"


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: str
    parse: Parser
    kind: Kind = Kind.THROUGHPUT

    @property
    def more_is_better(self) -> bool:
        return self.unit.endswith("/s")


@dataclass(frozen=True)
class Workload:
    name: str
    script: str
    rows: Sequence[Row]
    clock: Clock = Clock.COUNTED
    runs: int = 1
    quick: bool = False
    with_neighbour: bool = False

    @property
    def job(self) -> str:
        """On the instruction clock, a second busy CPU would be counted too."""
        cpus = "1" if self.clock is Clock.COUNTED else "0-1"
        pin = f"taskset -pc {cpus} $$ >/dev/null"
        return f"{pin}\nfor _ in $(seq {self.runs}); do\n{self.script}\ndone\n"


def _throughput(
    name: str, title: str, unit: str, script: str, parse: Parser, runs: int = 3, quick: bool = False
) -> Workload:
    return Workload(name, script, [Row(name, title, unit, parse)], runs=runs, quick=quick)


def _cyclictest(threads: int, options: str) -> str:
    """The intervals are prime, so that no thread keeps its place relative to the kernel's tick."""
    load = "-t 1 -i 997" if threads == 1 else f"-t {threads} -i 9973 -d 500"
    # A console may cut a long line, and is slow with many short ones.
    report = "tr -d ' \\n' <report | fold -w 72"
    return f"cyclictest -q -m -p 90 {load} {options} --json=report >/dev/null\n{report}"


def _threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def _counted_wake_up(threads: int, options: str) -> Workload:
    name, title = f"cyclictest-{threads}", f"cyclictest, {_threads(threads)}, average"
    row = Row(name, title, "ns", parsers.cyclictest, Kind.WAKE_UP)
    return Workload(name, _cyclictest(threads, f"-N -D 5 {options}"), [row], quick=True)


def _wall_wake_up(threads: int, with_neighbour: bool) -> Workload:
    state = "neighbour" if with_neighbour else "idle"
    name = f"wall-{state}-{threads}"
    title = f"cyclictest, {_threads(threads)}, {'busy' if with_neighbour else 'idle'} neighbour"
    script = _cyclictest(threads, "-D 3 -h 4000" if threads == 1 else "-D 3")
    row = Row(name, title, "µs", parsers.cyclictest, Kind.UNGATED)
    return Workload(name, script, [row], Clock.WALL, with_neighbour=with_neighbour)


def _spread(name: str, title: str, unit: str, script: str, parse: Parser) -> Workload:
    return Workload(name, script, [Row(name, title, unit, parse, Kind.UNGATED)], Clock.WALL, 10)


def _kernel(name: str, title: str, method: str, operations: int, quick: bool = False) -> Workload:
    script = f"stress-ng --cpu 1 --cpu-method {method} --cpu-ops {operations} --metrics-brief"
    return _throughput(name, title, "ops/s", script, parsers.stress_ng("cpu"), 1, quick)


def _latency(name: str, title: str, program: str, arguments: str, quick: bool = False) -> Workload:
    script = f"{program} -N 5 {arguments}"
    return _throughput(name, title, "µs", script, parsers.microseconds, 1, quick)


IPI = Workload(
    "ipi",
    "insmod /compare/ipi_bench.ko target=0\n"
    "grep . /sys/module/ipi_bench/parameters/*\n"
    "rmmod ipi_bench",
    [
        Row("ipi", "IPI, one way", "ns", parsers.numbers("one_way:NUMBER"), Kind.IPI),
        Row("ipi-back", "IPI, round trip", "ns", parsers.numbers("round_trip:NUMBER"), Kind.IPI),
    ],
    quick=True,
)

LAT_CTX = "lat_ctx -N 5 -s 16 8"
FILE_COPY = "lmdd of=source bs=1m count=32 2>/dev/null\nlmdd if=source of=copy bs=4k\nrm source copy"

WORKLOADS = (
    _counted_wake_up(1, "-h 20000"),
    _counted_wake_up(20, ""),
    IPI,
    _throughput(
        "hackbench", "hackbench", "s", "hackbench -s 512 -l 1000 -g 2 -f 10 -p", parsers.hackbench, 1
    ),
    _throughput("lat_ctx", "lat_ctx", "µs", LAT_CTX, parsers.lat_ctx, 1),
    _kernel("integer", "Integer kernel", "int64", 1000, quick=True),
    _kernel("float", "Floating-point kernel", "fft", 100),
    _latency("syscall", "System call", "lat_syscall", "null", quick=True),
    _latency("pipe", "Pipe, round trip", "lat_pipe", "", quick=True),
    _latency("fork", "fork and exit", "lat_proc", "fork"),
    _latency("exec", "fork and exec", "lat_proc", "exec", quick=True),
    _throughput("copy", "File copy", "MB/s", FILE_COPY, parsers.megabytes_per_second),
    _throughput(
        "mem-latency",
        "Memory latency",
        "ns",
        "ENOUGH=5000 lat_mem_rd -N 1 8 256",
        parsers.numbers(r"^8\.0+ NUMBER$"),
        1,
    ),
    _throughput(
        "mem-bandwidth", "Memory bandwidth", "MB/s", "bw_mem -N 5 16m cp", parsers.bw_mem, 1, True
    ),
    _wall_wake_up(1, with_neighbour=False),
    _wall_wake_up(20, with_neighbour=False),
    _spread(
        "wall-hackbench", "hackbench", "s", "hackbench -s 512 -l 20 -g 2 -f 10 -p", parsers.hackbench
    ),
    _spread("wall-lat_ctx", "lat_ctx", "µs", "lat_ctx -N 1 -s 16 8", parsers.lat_ctx),
    # A neighbour that has started stays busy, so these come last.
    _wall_wake_up(1, with_neighbour=True),
    _wall_wake_up(20, with_neighbour=True),
)

ROWS = {row.name: row for workload in WORKLOADS for row in workload.rows}

START_NEIGHBOUR, CHECK_NEIGHBOUR, COUNT_CPUS = "start-neighbour", "check-neighbour", "count-cpus"
JOBS = {
    **{workload.name: workload.job for workload in WORKLOADS},
    # On the last CPU of its system, which is never one under test.
    START_NEIGHBOUR: "taskset -c $(($(nproc) - 1)) stress-ng --vm 1 --vm-bytes 32m >stress 2>&1 &\n"
    "until pidof stress-ng-vm; do sleep 0.1; kill -0 $!; done\n",
    CHECK_NEIGHBOUR: "cat stress\npidof stress-ng-vm\n",
    COUNT_CPUS: "nproc\n",
}
