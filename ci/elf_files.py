# SPDX-License-Identifier: GPL-2.0-only
"""ELF files for tests, including those that no linker would write."""

import struct
from dataclasses import dataclass

EM_ARM, EM_X86_64, EM_AARCH64, EM_RISCV = 40, 62, 183, 243
ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
PT_LOAD, PT_INTERP, PT_NOTE = 1, 3, 4


@dataclass(frozen=True)
class Segment:
    """What is None follows from `address` and `data`."""

    address: int
    data: bytes = b""
    size: int | None = None
    virtual: int | None = None
    file_size: int | None = None
    offset: int | None = None
    type: int = PT_LOAD
    flags: int = 0x7

    def header(self, offset: int, bits: int) -> bytes:
        place = (
            offset if self.offset is None else self.offset,
            self.address if self.virtual is None else self.virtual,
            self.address,
            len(self.data) if self.file_size is None else self.file_size,
            len(self.data) if self.size is None else self.size,
        )
        if bits == 32:
            return struct.pack("<8I", self.type, *place, self.flags, 1)
        return struct.pack("<2I6Q", self.type, self.flags, *place, 1)


def elf(
    *segments: Segment,
    entry: int = 0,
    machine: int = EM_AARCH64,
    kind: int = ET_EXEC,
    bits: int = 64,
) -> bytes:
    """The file header, program headers, contents, and a section table of one null entry."""
    header_size, entry_size, section_size, word = (
        (64, 56, 64, "Q") if bits == 64 else (52, 32, 40, "I")
    )
    offset = header_size + entry_size * len(segments)
    table = b""
    for segment in segments:
        table += segment.header(offset, bits)
        offset += len(segment.data)
    header = struct.pack(
        f"<4s3B9x2HI3{word}I6H",
        *(b"\x7fELF", bits // 32, 1, 1, kind, machine, 1, entry, header_size, offset, 0),
        *(header_size, entry_size, len(segments), section_size, 1, 0),
    )
    return header + table + b"".join(segment.data for segment in segments) + bytes(section_size)
