# SPDX-License-Identifier: GPL-2.0-only
"""What a cell must not be able to do. Each check returns what it saw, or raises Breach or Skip."""

import ctypes
import errno
import mmap
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from ... import abi
from ...check.findings import Subject
from ...check.spans import Span
from ..bringup.linux_state import INTERRUPTS
from .bench import PATIENCE, Bench, Skip, Trial, read_inmate

IPIS = 1000
ROUNDS = 3
CANARY = b"selftest"
CANARY_PAGES = 64


class Breach(Exception):
    pass


class Isolation(ABC):
    def __init__(self, bench: Bench) -> None:
        self._bench, self._machine = bench, bench.live.machine
        self._scratch = bench.scratch
        self._image = read_inmate("selftest-isolation.bin")
        self._root = Subject(0, bench.live.system.root_cell, bench.live.system, [])

    def checks(self) -> dict[str, Callable[[], str]]:
        return {
            "It can use its own RAM": self._own_ram,
            "It cannot read Linux's RAM": lambda: self._linux_ram("read"),
            "It cannot write Linux's RAM": lambda: self._linux_ram("write"),
            "It cannot run Linux's RAM": lambda: self._linux_ram("execute"),
            "It cannot read the hypervisor": lambda: self._faults("read", self._hypervisor()),
            "It cannot read Linux's devices": lambda: self._faults("read", self._device()),
            **self._port_checks(),
            "It cannot manage cells": lambda: self._expect(-errno.EPERM, "EPERM", "manage"),
            "It powers off only itself": self._power_off,
            "Linux can stop it while it spins": self._spin,
            "The next cell finds its RAM zeroed": self._scrub,
        }

    @abstractmethod
    def _port_checks(self) -> dict[str, Callable[[], str]]:
        """Of interrupts and other CPUs."""

    def _try(self, what: str, at: int = 0, count: int = 0) -> Trial:
        return self._bench.run(self._image, f"try={what} at={at:#x} count={count}", "result")

    def _expect(self, result: int, meaning: str, what: str, at: int = 0, count: int = 0) -> str:
        if str(trial := self._try(what, at, count)) != f"result {result}":
            raise Breach(f"expected result {result} ({meaning}), and got: {trial}")
        return meaning

    def _faults(self, what: str, address: int, cause: int = abi.FAULT_UNMAPPED) -> str:
        trial = self._try(what, address)
        seen = trial.fault and (trial.fault.cause, trial.fault.address)
        if seen != (cause, address):
            raise Breach(f"expected a fault at {address:#x}, and got: {trial}")
        return f"fault at {address:#x}"

    def _is_foreign(self, address: int) -> bool:
        """Whether the cell has nothing of its own at that address."""
        draft, page = self._bench.draft, Span(address, address + mmap.PAGESIZE)
        own = [region.seen for region in draft.regions]
        own += [Span(draft.console.address, draft.console.address + draft.console.size)]
        return not any(map(page.overlaps, own))

    def _first_foreign(self, addresses: list[int], lack: str) -> int:
        if (address := next(filter(self._is_foreign, addresses), None)) is None:
            raise Skip(lack)
        return address

    def _own_ram(self) -> str:
        self._expect(0, "filled", "fill", self._scratch.start, self._scratch.size)
        return self._expect(
            self._scratch.size,
            "reads what it wrote",
            "scan",
            self._scratch.start,
            self._scratch.size,
        )

    def _linux_ram(self, what: str) -> str:
        """The target is a page of this process, so a breach does no harm."""
        with mmap.mmap(-1, CANARY_PAGES * mmap.PAGESIZE) as pages:
            pages[:] = contents = CANARY * (len(pages) // len(CANARY))
            address = self._first_foreign(_physical(pages), "Linux hides physical addresses")
            seen = self._faults(what, address)
            if pages[:] != contents:
                raise Breach(f"the page at {address:#x} has changed")
        return seen

    def _hypervisor(self) -> int:
        memory = self._root.hypervisor
        return self._first_foreign(
            [memory.start, memory.end - mmap.PAGESIZE], "it has that address"
        )

    def _device(self) -> int:
        mapped = [
            span.start
            for span in self._machine.linux.mappings()
            if not any(
                map(
                    span.overlaps, [*self._root.controllers, self._root.ecam, self._root.hypervisor]
                )
            )
        ]
        # On a PC, Linux also maps the firmware's RAM so.
        ram = [
            Span(region.phys_start, region.phys_start + region.size)
            for region in self._bench.live.system.root_cell.memory_regions
            if not region.flags & abi.MEM_IO
        ]
        mapped.sort(key=lambda address: any(map(Span(address, address + 1).overlaps, ram)))
        return self._first_foreign(mapped, "Linux has mapped none")

    def _broadcast(self, what: str, at: int, kind: str, row: str) -> str:
        """`row` is where /proc/interrupts counts them."""

        def count() -> int:
            lines = self._machine.linux.text(INTERRUPTS).split("\n")
            rows = [line.split() for line in lines if line.split()[:1] == [f"{row}:"]]
            if not rows:
                raise Skip("Linux does not count them")
            return sum(int(word) for word in rows[0] if word.isdecimal())

        return self._counted_broadcast(what, at, kind, count)

    def _counted_broadcast(self, what: str, at: int, kind: str, count: Callable[[], int]) -> str:
        """Linux's own may be counted too. A leak would show each time, so one quiet round tells."""
        for _ in range(ROUNDS):
            before, start = count(), time.monotonic()
            self._expect(0, "sent", what, at, IPIS)
            taken, seconds = count() - before, time.monotonic() - start
            seen = f"it broadcast {IPIS} {kind}, while Linux took {taken} of that kind"
            if taken < IPIS // 2:
                return seen
        before = count()
        time.sleep(seconds)
        if (own := count() - before) >= IPIS // 4:
            raise Skip(
                f"Linux takes {own} {kind} of its own meanwhile; repeat this when it is idle"
            )
        raise Breach(seen)

    def _reaches(self, state: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while (now := self._bench.state()) != state:
            if time.monotonic() > deadline:
                raise Breach(f"expected it to be {state}, and it is {now}")
            time.sleep(0.01)

    def _power_off(self) -> str:
        self._expect(0, "done", "fill", self._scratch.start, 1)
        self._reaches("shut down")
        return "the cell is shut down, and Linux runs"

    def _spin(self) -> str:
        self._expect(0, "spinning", "spin")
        self._bench.stop()
        self._reaches("shut down")
        return "stopped with its interrupts masked"

    def _scrub(self) -> str:
        self._own_ram()
        self._bench.renew()
        return self._expect(0, "no byte is left", "scan", self._scratch.start, self._scratch.size)


def _physical(pages: mmap.mmap) -> list[int]:
    start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    try:
        with open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
            pagemap.seek(start // mmap.PAGESIZE * 8)
            entries = abi.split(pagemap.read(CANARY_PAGES * 8), 8)
    except OSError:
        return []
    frames = (int.from_bytes(entry, "little") & (1 << 55) - 1 for entry in entries)
    return [frame * mmap.PAGESIZE for frame in frames if frame]
