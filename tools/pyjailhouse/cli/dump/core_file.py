# SPDX-License-Identifier: GPL-2.0-only
"""An ELF core, laid out as Linux does it so that any gdb reads the registers."""

import os
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO, NamedTuple

from ...driver import Registers
from .translation import Mapping, Read

PAGE = 0x1000
MAX_SEGMENTS = 0xFFFD
ET_CORE = 4
PT_LOAD, PT_NOTE, PF_RWX, NT_PRSTATUS = 1, 4, 7, 1
NT_AUXV, AT_ENTRY = 6, 9
SIGSEGV, SIGSTOP = 11, 19


class Flavour(NamedTuple):
    machine: int
    bits: int
    registers: Callable[[Registers], list[int]]
    """In the order of Linux's elf_gregset_t."""
    leaves: Callable[[Registers, Read], Iterable[Mapping]]


class Segment(NamedTuple):
    address: int
    physical: int
    size: int
    offset: int
    """In the file."""


def _note(kind: int, data: bytes) -> bytes:
    return struct.pack("<3I8s", len(b"CORE\0"), len(data), kind, b"CORE") + data


class CoreFile:
    """The memory comes first, and the headers that describe it last."""

    def __init__(self, file: BinaryIO, flavour: Flavour) -> None:
        self._file, self.flavour = file, flavour
        self._end = PAGE
        self.memory: list[Segment] = []
        """By the addresses that the cell sees with its MMU off."""

    def add_memory(self, address: int, data: bytes) -> None:
        """Zeroes take no room on the disk."""
        if data.count(0) < len(data):
            self._file.seek(self._end)
            self._file.write(data)
        last = self.memory[-1] if self.memory else None
        if last and last.address + last.size == address:
            self.memory[-1] = last._replace(size=last.size + len(data))
        else:
            self.memory.append(Segment(address, address, len(data), self._end))
        self._end += len(data)

    def parts(self, physical: int, size: int) -> list[Segment]:
        """What the file has of that range."""
        found = []
        for segment in self.memory:
            start = max(physical, segment.physical)
            if (end := min(physical + size, segment.physical + segment.size)) > start:
                offset = segment.offset + start - segment.physical
                found.append(Segment(start, start, end - start, offset))
        return found

    def read(self, physical: int, size: int) -> bytes:
        """Zeroes, unless it has all of it."""
        parts = self.parts(physical, size)
        if not parts or parts[0].size < size:
            return bytes(size)
        self._file.flush()
        return os.pread(self._file.fileno(), size, parts[0].offset).ljust(size, b"\0")

    def _status(self, cpu: Registers, has_failed: bool) -> bytes:
        signal = SIGSEGV if has_failed else SIGSTOP
        words = [word % (1 << self.flavour.bits) for word in self.flavour.registers(cpu)]
        layout = "<12xH10xI44x{}I4x" if self.flavour.bits == 32 else "<12xH18xI76x{}Q8x"
        status = struct.pack(layout.format(len(words)), signal, cpu.cpu + 1, *words)
        return _note(NT_PRSTATUS, status)

    def _program_header(self, kind: int, segment: Segment) -> bytes:
        address, physical, size, offset = segment
        if self.flavour.bits == 32:
            return struct.pack("<8I", kind, offset, address, physical, size, size, PF_RWX, 4)
        return struct.pack("<2I6Q", kind, PF_RWX, offset, address, physical, size, size, 4)

    def finish(
        self,
        segments: Sequence[Segment],
        cpus: Sequence[Registers],
        failed: Sequence[int],
        entry: int | None = None,
    ) -> None:
        """By `entry`, gdb moves the symbols of a position-independent program of 64 bits."""
        notes = b"".join(self._status(cpu, cpu.cpu in failed) for cpu in cpus)
        if entry is not None:
            notes += _note(NT_AUXV, struct.pack("<2Q16x", AT_ENTRY, entry))
        headers = [self._program_header(PT_NOTE, Segment(0, 0, len(notes), self._end))]
        notes += bytes(-len(notes) % 8)
        headers += [self._program_header(PT_LOAD, segment) for segment in segments]
        self._file.seek(self._end)
        self._file.write(notes + b"".join(headers))

        width, word = (1, "I") if self.flavour.bits == 32 else (2, "Q")
        machine = self.flavour.machine
        layout = struct.Struct(f"<4s3B9x2HI3{word}I6H")
        self._file.seek(0)
        self._file.write(
            layout.pack(
                *(b"\x7fELF", width, 1, 1, ET_CORE, machine, 1, 0, self._end + len(notes), 0, 0),
                *(layout.size, len(headers[0]), len(headers), 0, 0, 0),
            )
        )
