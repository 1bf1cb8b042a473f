# SPDX-License-Identifier: GPL-2.0-only
"""Checking an initrd. Linux would boot with a broken one, and panic for want of an init.

An initramfs is a row of cpio archives, each plain or compressed. What cannot be read here, such as
a file system's image, is left to the kernel.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from .. import formats
from ..failure import Failure
from ..files import ELF_MAGIC, Source
from .unpack import STEP, Stream, Unsupported, compression

CPIO_MAGICS = (b"070701", b"070702")
CPIO_HEADER_SIZE = 110
LONGEST_NAME = 4096
ELF_MACHINE = slice(18, 20)
RUNNABLE = {"arm64": {183, 40}, "x86": {62, 3}, "riscv": {243}}  # with their 32-bit ancestors
MACHINES = {
    183: "arm64",
    40: "32-bit Arm",
    3: "x86",
    62: "x86-64",
    243: "RISC-V",
    21: "PowerPC",
    258: "LoongArch",
}


def check_initrd(source: Source, arch: str) -> None:
    kind = formats.identify(source)
    if kind == formats.U_BOOT:
        raise Failure('this has a U-Boot header; remove it with "tail -c +65"')
    if kind not in (None, formats.CPIO):
        raise Failure(f"this is {kind}, not an initrd; check the order of the arguments")

    programs: dict[int, bytes] = {}
    with suppress(Unsupported):
        for name, head in _files(source):
            directory = name.rpartition(b"/")[0]
            is_program = name.lstrip(b"./") == b"init" or directory.endswith(b"bin")
            if is_program and head.startswith(ELF_MAGIC):
                programs.setdefault(int.from_bytes(head[ELF_MACHINE], "little"), name)
        if programs and not RUNNABLE[arch] & programs.keys():
            machine, name = programs.popitem()
            raise Failure(
                f"its programs, such as {name.decode(errors='surrogateescape')}, are for "
                f"{MACHINES.get(machine, f'ELF machine {machine}')}; use an initrd built for {arch}"
            )


class _Reader:
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = iter(pieces)
        self._data, self._at = b"", 0
        self.position = 0

    def peek(self, size: int) -> bytes:
        while len(self._data) - self._at < size and (more := next(self._pieces, None)) is not None:
            self._data, self._at = self._data[self._at :] + more, 0
        return self._data[self._at : self._at + size]

    def skip(self, size: int) -> None:
        end = self.position + size
        while self.position < end:
            if not self.peek(1):
                raise Failure(
                    f"it is truncated: a cpio archive in it ends after {self.position} bytes, "
                    f"in an entry that runs to {end}; copy or build it again"
                )
            step = min(end - self.position, len(self._data) - self._at)
            self._at += step
            self.position += step

    def take(self, size: int) -> bytes:
        data = self.peek(size)
        self.skip(size)
        return data

    def skip_zeros(self) -> None:
        while self.peek(1) == b"\0":
            block = self.peek(0x200)
            self.skip(len(block) - len(block.lstrip(b"\0")))


def _files(source: Source) -> Iterator[tuple[bytes, bytes]]:
    """Yield each file's name and first bytes."""
    offset = 0
    while True:
        if name := compression(source, offset):
            stream = Stream(source, offset, name)
            pieces = iter(stream)
            yield from _entries(_Reader(pieces))
            for _ in pieces:
                pass  # to the end, where its checksum is
            offset = stream.offset
        else:
            reader = _Reader(source.read(at, STEP) for at in range(offset, source.size, STEP))
            yield from _entries(reader)
            if not reader.position:
                return
            offset += reader.position


def _entries(reader: _Reader) -> Iterator[tuple[bytes, bytes]]:
    """Read plain archives up to the first thing that is none."""
    reader.skip_zeros()
    while (magic := reader.peek(6)) and any(known.startswith(magic) for known in CPIO_MAGICS):
        header = reader.take(CPIO_HEADER_SIZE)
        size, name_size = _number(header, 6), _number(header, 11)
        if size < 0 or not 0 <= name_size <= LONGEST_NAME:
            raise Failure(
                f"a cpio archive in it is damaged at byte {reader.position - len(header)}; "
                "copy or build it again"
            )
        name = reader.take(name_size).rstrip(b"\0")
        reader.skip(-(len(header) + name_size) % 4)
        yield name, reader.peek(min(size, ELF_MACHINE.stop))
        reader.skip(size)
        reader.skip_zeros()


def _number(header: bytes, index: int) -> int:
    try:
        return int(header[6 + 8 * index :][:8], 16)
    except ValueError:
        return -1
