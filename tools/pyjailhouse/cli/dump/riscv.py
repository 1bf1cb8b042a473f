# SPDX-License-Identifier: GPL-2.0-only
"""RISC-V's registers and page tables."""

import struct
from collections.abc import Iterator

from ...driver import Registers
from .core_file import Flavour
from .translation import Mapping, Read, rationed

EM_RISCV = 243
ADDRESS_BITS = {8: 39, 9: 48, 10: 57}
"""For each mode of satp that translates."""
PAGE_BITS, LEVEL_BITS, NUMBER_MASK = 12, 9, (1 << 44) - 1
VALID, RIGHTS, NAPOT = 0x1, 0xE, 1 << 63
NAPOT_SIZE = 0x10000


def _walk(read: Read, table: int, base: int, bits: int) -> Iterator[Mapping]:
    """Of a table, or half of the first, that covers addresses of so many bits."""
    shift = bits - 1 - (bits - 1 - PAGE_BITS) % LEVEL_BITS
    for index, (entry,) in enumerate(struct.iter_unpack("<Q", read(table, 8 << bits - shift))):
        if not entry & VALID:
            continue
        address, target = base + (index << shift), (entry >> 10 & NUMBER_MASK) << PAGE_BITS
        if entry & RIGHTS and entry & NAPOT and shift == PAGE_BITS:
            yield Mapping(address, (target & -NAPOT_SIZE) + address % NAPOT_SIZE, 1 << shift)
        elif entry & RIGHTS:
            yield Mapping(address, target & -1 << shift, 1 << shift)
        elif shift > PAGE_BITS:
            yield from _walk(read, target, address, shift)


def is_translating(cpu: Registers) -> bool:
    return cpu.satp >> 60 in ADDRESS_BITS


def _leaves(cpu: Registers, read: Read) -> Iterator[Mapping]:
    """The kernel's half first, in case not all fit."""
    if not is_translating(cpu):
        return
    bits, table = ADDRESS_BITS[cpu.satp >> 60] - 1, (cpu.satp & NUMBER_MASK) << PAGE_BITS
    for half in (1, 0):
        base = half * ((1 << 64) - (1 << bits))
        yield from _walk(rationed(read), table + half * 2048, base, bits)


RV64 = Flavour(EM_RISCV, 64, lambda cpu: [cpu.pc, *cpu.hart_x[1:]], _leaves)
