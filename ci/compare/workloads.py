# SPDX-License-Identifier: GPL-2.0-only
"""What runs on each system, and the rows that it yields."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from . import parsers
from .parsers import Parser, Run


class Clock(enum.Enum):
    COUNTED = "counted"
    """A nanosecond is an instruction."""
    WALL = "wall"


class Kind(enum.Enum):
    """It decides a row's targets and its table."""

    WAKE_UP = "wake-up"
    IPI = "ipi"
    EXIT = "exit"
    THROUGHPUT = "throughput"
    NEIGHBOUR = "neighbour"
    VARIANCE = "variance"
    DISK = "disk"


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: str
    parse: Parser
    kind: Kind

    @property
    def more_is_better(self) -> bool:
        return self.unit.endswith("/s")

    @property
    def clock(self) -> Clock:
        return Clock.WALL if self.kind in (Kind.NEIGHBOUR, Kind.VARIANCE) else Clock.COUNTED


@dataclass(frozen=True)
class Workload:
    script: str
    rows: Sequence[Row]
    runs: int = 3
    quick: bool = False
    with_neighbour: bool = False

    @property
    def name(self) -> str:
        return self.rows[0].name

    @property
    def clock(self) -> Clock:
        return self.rows[0].clock

    @property
    def job(self) -> str:
        """One run."""
        return f"{PROLOGUES[self.clock]}\n{self.script}\n"


PROLOGUES = {
    # A second busy CPU would be counted too.
    Clock.COUNTED: "taskset -pc 1 $$ >/dev/null",
    Clock.WALL: "taskset -pc 0-1 $$ >/dev/null",
}
# With this, the order in which processes run does not depend on where the kernel's tick falls.
# lmbench cannot have it: its workers spin until their parent has run.
IN_ORDER = "chrt -f 1"
# A console may cut a long line, and is slow with many short ones.
SHOW_REPORT = "tr -d ' \\n' <report | fold -w 72"
# cyclictest locks all of each thread's stack.
SMALL_STACKS = "ulimit -s 256\n"


def _cyclictest(options: str) -> str:
    """The intervals are odd, so that no thread keeps its place relative to the kernel's tick."""
    return f"cyclictest -q -m -p 90 {options} --json=report >/dev/null\n{SHOW_REPORT}"


def _threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def _counted_wake_up(threads: int, script: str) -> Workload:
    name, title = f"cyclictest-{threads}", f"cyclictest, {_threads(threads)}"
    row = Row(name, title, "ns", parsers.cyclictest, Kind.WAKE_UP)
    return Workload(script, [row], quick=threads == 1)


def _wall_wake_up(threads: int, with_neighbour: bool) -> Workload:
    state = "busy" if with_neighbour else "idle"
    title = f"{_threads(threads)}, {state}"
    row = Row(f"wall-{state}-{threads}", title, "µs", parsers.cyclictest, Kind.NEIGHBOUR)
    # An emulator is some hundred times slower than the instruction clock, and must keep up.
    # Aligned threads start together, once the last has been made.
    options = "-i 1997 -h 20000" if threads == 1 else "-i 49999 -d 500 --aligned=2000"
    script = SMALL_STACKS + _cyclictest(f"-t {threads} {options} -D 2")
    return Workload(script, [row], with_neighbour=with_neighbour)


def _spread(title: str, unit: str, script: str, parse: Parser) -> Workload:
    return Workload(script, [Row(f"wall-{title}", title, unit, parse, Kind.VARIANCE)], runs=10)


def _throughput(
    name: str, title: str, unit: str, script: str, parse: Parser, quick: bool = False
) -> Workload:
    """Of two equal systems, all five runs of one are the worse once in 252 comparisons."""
    return Workload(script, [Row(name, title, unit, parse, Kind.THROUGHPUT)], runs=5, quick=quick)


def _stress(name: str, title: str, stressor: str, options: str, quick: bool = False) -> Workload:
    script = f"{IN_ORDER} stress-ng --{stressor} 1 {options} --metrics-brief"
    return _throughput(name, title, "ops/s", script, parsers.stress_ng(stressor), quick)


def _latency(name: str, title: str, script: str, quick: bool = False) -> Workload:
    return _throughput(name, title, "µs", script, parsers.microseconds, quick)


def _module(name: str, parameters: str) -> str:
    show = f"grep -H . /sys/module/{name}/parameters/*"
    return f"insmod /compare/{name}.ko {parameters}\n{show}\nrmmod {name}"


def _exits(repeats: int) -> Workload:
    def parse(text: str) -> Run:
        return Run(round(parsers.number("total:NUMBER")(text).value / repeats, 2))

    row = Row(f"exit-{repeats}", f"{repeats:,}", "ns", parse, Kind.EXIT)
    script = _module("exit_bench", f"repeats={repeats}")
    return Workload(script, [row], runs=3 if repeats <= 4096 else 1, quick=repeats == 64)


IPI = Workload(
    _module("ipi_bench", "target=0"),
    [
        Row("ipi", "IPI, one way", "ns", parsers.number("one_way:NUMBER"), Kind.IPI),
        Row("ipi-back", "IPI, round trip", "ns", parsers.number("round_trip:NUMBER"), Kind.IPI),
    ],
    quick=True,
)

HACKBENCH = "hackbench -s 512 -l {loops} -g 2 -f 10 -p"
LAT_CTX = "lat_ctx -N {repeats} -s 16 8"
COPY = "lmdd of=source bs=1m count=32 2>/dev/null\nlmdd if=source of=copy bs=4k\nrm source copy"

WORKLOADS = (
    _counted_wake_up(1, _cyclictest("-t 1 -i 997 -N -D 2 -h 40000")),
    _counted_wake_up(20, _cyclictest("-t 20 -i 9973 -d 500 -N -D 2 ")),
    IPI,
    *map(_exits, (1, 64, 4096, 262144)),
    # It prints milliseconds, so a run must be long.
    Workload(
        f"{IN_ORDER} {HACKBENCH.format(loops=1000)}",
        [Row("hackbench", "hackbench", "s", parsers.hackbench, Kind.THROUGHPUT)],
    ),
    _throughput("lat_ctx", "lat_ctx", "µs", LAT_CTX.format(repeats=3), parsers.lat_ctx),
    _stress("integer", "Integer", "cpu", "--cpu-method int64 --cpu-ops 50", quick=True),
    _stress("float", "Floating point", "cpu", "--cpu-method fft --cpu-ops 20"),
    _latency("syscall", "System call", "lat_syscall -N 3 null", quick=True),
    _stress("pipe", "Pipe", "pipe", "--pipe-ops 10000", quick=True),
    _latency("fork", "fork", "ENOUGH=100000 lat_proc -N 1 fork"),
    _latency("exec", "fork and exec", "ENOUGH=100000 lat_proc -N 1 exec"),
    _throughput("copy", "File copy", "MB/s", COPY, parsers.megabytes_per_second),
    _stress(
        "mem-latency",
        "Pointer chase",
        "ptr-chase",
        "--ptr-chase-pages 1024 --ptr-chase-ops 2000000",
    ),
    _throughput("mem-bandwidth", "Memory copy", "MB/s", "bw_mem -N 3 16m cp", parsers.bw_mem, True),
    _wall_wake_up(1, with_neighbour=False),
    _wall_wake_up(20, with_neighbour=False),
    _spread("hackbench", "s", HACKBENCH.format(loops=20), parsers.hackbench),
    _spread("lat_ctx", "µs", LAT_CTX.format(repeats=1), parsers.lat_ctx),
    # A neighbour that has started stays busy, so these come last.
    _wall_wake_up(1, with_neighbour=True),
    _wall_wake_up(20, with_neighbour=True),
)

ROWS = {row.name: row for workload in WORKLOADS for row in workload.rows}

SETTLE, START_NEIGHBOUR, CHECK_NEIGHBOUR = "settle", "start-neighbour", "check-neighbour"
JOBS = {
    **{workload.name: workload.job for workload in WORKLOADS},
    # Until the work that a boot defers is done. The instruction clock skips the wait.
    SETTLE: "sleep 40\nnproc\n",
    # On the last CPU of its system, which is never one under test.
    START_NEIGHBOUR: "taskset -c $(($(nproc) - 1)) stress-ng --vm 1 --vm-bytes 32m >stress 2>&1 &\n"
    "until pidof stress-ng-vm; do sleep 0.1; kill -0 $!; done\n",
    CHECK_NEIGHBOUR: "cat stress\npidof stress-ng-vm\n",
}
