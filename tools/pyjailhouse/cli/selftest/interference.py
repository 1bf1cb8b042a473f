# SPDX-License-Identifier: GPL-2.0-only
"""What a neighbour that thrashes the cache costs a cell, and what colours and a budget save."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from ... import abi
from ..bringup.live import Live
from ..bringup.machine import Machine
from ..bringup.riscv.machine import RiscvMachine
from ..bringup.stock import BLOCK, PAGE
from ..bringup.timing import Budget, Colors, Timing
from ..devicetree.riscv import extensions
from ..failure import Failure
from ..wording import budget_text
from .bench import MEMORY, Bench, Skip, optional_bench, read_inmate

SUMMARY = re.compile(
    r"victim: samples (\d+), read avg (\d+) ns, max (\d+) ns, irq avg (\d+) ns, max (\d+) ns"
)
PROBE = re.compile(r"probe: cached (\d+) ns, flushed (\d+) ns")
PROBED = 16 << 10
"""It fits in any first-level cache, which is tens of times as fast as DRAM."""
INMATE = "selftest-interference.bin"
USUAL_WAYS, LEAST_CACHE, USUAL_CACHE, LARGEST_CACHE = 16, 128 << 10, 1 << 20, 16 << 20
BUDGETS = (Budget(abi.EVENT_L2D_CACHE_REFILL, 500, 1000), Budget(abi.EVENT_CPU_CYCLES, 50000, 1000))
"""The second is for a PMU that does not count the first."""


def has_cache(bench: Bench) -> bool:
    """An emulator reports caches, but reads no slower for having flushed them."""
    machine = bench.live.machine
    if isinstance(machine, RiscvMachine) and "zicbom" not in extensions(machine.board.cpu(0)):
        return True  # nothing flushes there, so nothing tells
    trial = bench.run(
        read_inmate(INMATE), f"probe at={bench.scratch.start} size={PROBED}", "probe:"
    )
    if not (match := PROBE.search(trial.text)):
        raise Failure(f"the cache's probe did not finish: {trial}")
    cached, flushed = map(int, match.groups())
    return flushed > 3 * cached


class Sizes(NamedTuple):
    cache: int

    @classmethod
    def of(cls, machine: Machine) -> "Sizes":
        """Where the tree does not give the cache's size, it is a guess."""
        stated = max((machine.last_cache(cpu)[1] for cpu in machine.cpus()), default=0)
        count = machine.num_colors()
        guess = count * PAGE * USUAL_WAYS if count > 1 else USUAL_CACHE
        return cls(min(max(stated or guess, LEAST_CACHE), LARGEST_CACHE))

    @property
    def working_set(self) -> int:
        """It fits in half of the colours, with room for the code and page tables."""
        return self.cache * 3 // 8

    @property
    def thrashed(self) -> int:
        return self.cache * 2

    @property
    def memory(self) -> int:
        """Of each of the two cells."""
        return MEMORY + self.thrashed + -self.thrashed % BLOCK

    @property
    def pool(self) -> int:
        return 2 * self.memory + BLOCK


class Interference(NamedTuple):
    """It has times only where there is a cache to compete for."""

    neighbour: str
    samples: int = 0
    read_avg_ns: int | None = None
    read_max_ns: int | None = None
    irq_avg_ns: int | None = None
    irq_max_ns: int | None = None
    skipped: str = ""
    """The reason, if it could not be measured."""


def _buffer(bench: Bench, size: int) -> str:
    """Behind PMP, a cell's RAM does not begin at 0, and ends with the comm region."""
    origin = bench.draft.reset_address
    return f"at={origin + MEMORY} size={size - PAGE * bool(origin)}"


class Neighbourhood:
    def __init__(self, live: Live, cpus: list[int], seconds: int, is_timed: bool) -> None:
        """Untimed, the cells run only long enough to show that they can."""
        self._live, self._cpus, self._is_timed = live, cpus, is_timed
        self._seconds = seconds if is_timed else 0
        self._image = read_inmate(INMATE)
        self.sizes = Sizes.of(live.machine)

    def measure(self) -> Iterator[Interference]:
        rows: dict[str, Callable[[str], Interference]] = {
            "none": lambda name: self._row(name, Timing(), None),
            "thrashing": lambda name: self._row(name, Timing(), Timing()),
        }
        if self._live.system.arch != "x86":
            rows["in other colours"] = self._colored
        if self._live.system.arch not in ("x86", "riscv"):
            rows["on a budget"] = self._budgeted
        for name, row in rows.items():
            try:
                yield row(name)
            except Skip as reason:
                yield Interference(name, skipped=str(reason))

    def _colored(self, name: str) -> Interference:
        if (count := self._live.machine.num_colors()) < 2:
            raise Skip("this board's cache cannot be divided into colours")
        half = (1 << count // 2) - 1
        ours, theirs = (Timing(colors=Colors(mask, count)) for mask in (half, half << count // 2))
        return self._row(name, ours, theirs)

    def _budgeted(self, name: str) -> Interference:
        absent = self._live.machine.absent_events()
        budget = next((each for each in BUDGETS if each.event not in absent), BUDGETS[0])
        return self._row(f"{name} of {budget_text(*budget)}", Timing(), Timing(budget=budget))

    def _neighbours_core(self) -> list[int]:
        """Another than the victim's, which shares the cache if the machine tells."""
        machine = self._live.machine
        free = set(self._live.stock().cpus).difference(self._cpus)
        kept = {0} if self._live.system.arch == "x86" else set()
        if not (
            cores := [core for core in machine.cores() if set(core) < free and not kept & {*core}]
        ):
            raise Skip("no CPU is free for the neighbour")
        cache = machine.last_cache(self._cpus[0])
        return max(cores, key=lambda core: (machine.last_cache(core[0]) == cache, max(core)))

    def _row(self, name: str, ours: Timing, theirs: Timing | None) -> Interference:
        live, sizes = self._live, self.sizes
        with ExitStack() as cells:
            if theirs:
                core = self._neighbours_core()
                neighbour = cells.enter_context(optional_bench(live, core, theirs, sizes.memory))
            victim = cells.enter_context(optional_bench(live, self._cpus, ours, sizes.memory))
            if theirs:
                cmdline = f"thrash {_buffer(neighbour, sizes.thrashed)}"
                trial = neighbour.run(self._image, cmdline, "thrashing")
                if str(trial) != "thrashing":
                    raise Failure(f"the neighbour did not start: {trial}")
            cmdline = f"{_buffer(victim, sizes.working_set)} seconds={self._seconds}"
            trial = victim.run(self._image, cmdline, "victim:", self._seconds)
            if theirs and (state := neighbour.state()) != "running":
                raise Failure(f"the neighbour did not last: it is {state}")
        if not (match := SUMMARY.search(trial.text)):
            raise Failure(f"the interference inmate did not finish: {trial}")
        samples, read_mean, read_most, irq_mean, irq_most = map(int, match.groups())
        if not self._is_timed:
            return Interference(name, samples)
        return Interference(name, samples, read_mean, read_most, irq_mean, irq_most)
