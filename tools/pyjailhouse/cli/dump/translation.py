# SPDX-License-Identifier: GPL-2.0-only
"""What an AArch64 guest's own page tables map. They are its data, and may be anything."""

import struct
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from ...driver import Registers

MAX_TABLES, MAX_LEAVES = 0x4000, 1 << 21
ADDRESS_MASK = (1 << 48) - 1
GRANULES = ({0: 12, 1: 16, 2: 14}, {1: 14, 2: 12, 3: 16})
"""The binary logarithm for each value of TG0, and of TG1."""
VALID, TABLE = 1, 2


class Mapping(NamedTuple):
    address: int
    physical: int
    size: int


class _Walk:
    def __init__(self, read: Callable[[int, int], bytes], granule: int) -> None:
        self._read, self._granule, self._tables_left = read, granule, MAX_TABLES

    def leaves(self, table: int, base: int, bits: int) -> Iterator[Mapping]:
        """Of a table that covers addresses of so many bits."""
        shift = bits - 1 - (bits - 1 - self._granule) % (self._granule - 3)
        self._tables_left -= 1
        data = self._read(table, 8 << bits - shift) if self._tables_left > 0 else b""
        for index, (entry,) in enumerate(struct.iter_unpack("<Q", data)):
            if not entry & VALID:
                continue
            address, target = base + (index << shift), entry & ADDRESS_MASK & -1 << self._granule
            if shift > self._granule and entry & TABLE:
                yield from self.leaves(target, address, shift)
            elif shift > self._granule or entry & TABLE:
                yield Mapping(address, target & -1 << shift, 1 << shift)


def _leaves(cpu: Registers, read: Callable[[int, int], bytes]) -> Iterator[Mapping]:
    """The kernel's half first, in case not all fit."""
    for half, ttbr in ((1, cpu.ttbr1), (0, cpu.ttbr0)):
        control = cpu.tcr >> 16 * half
        bits, granule = min(64 - (control & 0x3F), 52), GRANULES[half].get(control >> 14 & 3, 12)
        is_disabled = control & 0x80
        if not is_disabled and bits > granule:
            base = half * ((1 << 64) - (1 << bits))
            yield from _Walk(read, granule).leaves(ttbr & ADDRESS_MASK & ~0x3F, base, bits)


def mappings(cpu: Registers, read: Callable[[int, int], bytes]) -> Iterator[Mapping]:
    """Neighbours are joined. There are none with the MMU off."""
    run = None
    for leaf in islice(_leaves(cpu, read), MAX_LEAVES) if cpu.sctlr & 1 else ():
        if run and (run.address + run.size, run.physical + run.size) == leaf[:2]:
            run = run._replace(size=run.size + leaf.size)
            continue
        if run:
            yield run
        run = leaf
    if run:
        yield run
