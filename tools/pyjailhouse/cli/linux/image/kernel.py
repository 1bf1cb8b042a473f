# SPDX-License-Identifier: GPL-2.0-only
"""From a kernel as a distribution ships it to an Image, with what its header asks for."""

import io
import struct
from typing import NamedTuple

from ... import formats
from ...failure import Failure
from ...files import Source
from ...wording import byte_size
from ..memory import round_up
from ..unpack import Stream, compression

HEADER = struct.Struct("<8x3Q24x4xI")
ZBOOT_HEADER = struct.Struct("<8x2I44xI")
PE_HEADER = struct.Struct("<4s2H12xH2x")
PE_SECTION = struct.Struct("<16x2I16x")
PE_MACHINES = {
    0x8664: "x86",
    0x1C2: "32-bit Arm",
    0x5064: "RISC-V",
    0x6264: "LoongArch",
    0xAA64: "arm64",
}
BIG_ENDIAN = 0x1
OLD_TEXT_OFFSET = 0x80000
"""That of kernels before 3.17, whose image_size is 0."""

ALIGNMENT = 2 << 20
MOST_WRAPPERS = 3
MOST_UNPACKED = 256 << 20

FIXES = {
    formats.CPIO: "pass an initrd with --initrd",
    formats.TREE: "pass a tree with --dtb, and take a kernel out of a FIT image with dumpimage",
    formats.U_BOOT: "take the kernel out of it with dumpimage",
    formats.EFI: "if it is a unified kernel image, take out its .linux section with objcopy",
    formats.CONFIG: "name the config first, and then the kernel",
}


class Kernel(NamedTuple):
    image: Source
    text_offset: int
    footprint: int
    """The memory that it takes from its first byte on, BSS included."""
    was_packed: bool


class Architecture(NamedTuple):
    title: str
    article: str
    kind: str
    pe_machine: int


ARCHITECTURES = {
    "arm64": Architecture("arm64", "an", formats.ARM64_KERNEL, 0xAA64),
    "riscv": Architecture("RISC-V", "a", formats.RISCV_KERNEL, 0x5064),
}


def architecture_of(file: Source, default: str) -> str:
    """Of a kernel whose cell has no config yet."""
    kind = formats.identify(_unwrapped(file, None))
    return next((name for name, known in ARCHITECTURES.items() if known.kind == kind), default)


def read_kernel(file: Source, arch: str = "arm64") -> Kernel:
    wanted = ARCHITECTURES[arch]
    image = _unwrapped(file, wanted)
    if (kind := formats.identify(image)) != wanted.kind:
        fix = f"use arch/{arch}/boot/Image from the kernel's build"
        if kind is None:
            raise Failure(f"this is no {wanted.title} kernel: it lacks the Image header; {fix}")
        if kind in (*formats.KERNELS, formats.ARM_KERNEL):
            fix = f"use a kernel built for {wanted.title}"
        verb, what = "is" if image is file else "holds", f"{wanted.article} {wanted.title} Image"
        raise Failure(f"this {verb} {kind}, not {what}; {FIXES.get(kind, fix)}")

    text_offset, image_size, flags, pe_offset = _fields(image, HEADER, 0)
    if flags & BIG_ENDIAN:
        raise Failure("this kernel is big-endian; build it without CONFIG_CPU_BIG_ENDIAN")
    if image.read(0, 2) == b"MZ":
        _check_pe(image, pe_offset, wanted)
    if arch == "riscv":
        # It runs at any multiple of 2 MiB, and reserves its RAM up to the next.
        return Kernel(image, 0, round_up(max(image_size, image.size), ALIGNMENT), image is not file)
    text_offset = text_offset if image_size else OLD_TEXT_OFFSET
    if text_offset % 0x1000:
        raise Failure(f"its header is damaged: text_offset is {text_offset:#x}; build it again")
    return Kernel(image, text_offset, max(image_size, image.size), image is not file)


def _unwrapped(source: Source, wanted: Architecture | None) -> Source:
    for _ in range(MOST_WRAPPERS):
        source = _unwrap(source, wanted)
    return source


def _unwrap(source: Source, wanted: Architecture | None) -> Source:
    kind, offset = formats.identify(source), 0
    if kind == formats.ZBOOT_KERNEL:
        offset, size, pe_offset = _fields(source, ZBOOT_HEADER, 0)
        _check_pe(source, pe_offset, wanted)
        _require(source, offset + size)
    elif kind in (formats.ARM64_KERNEL, formats.RISCV_KERNEL):
        return source
    name = compression(source, offset)
    if not name:
        return source
    unpacked = io.BytesIO()
    for data in Stream(source, offset, name):
        unpacked.write(data)
        if unpacked.tell() > MOST_UNPACKED:
            raise Failure(f"it unpacks to more than {byte_size(MOST_UNPACKED)}; unpack it first")
    return Source(unpacked.getvalue())


def _check_pe(source: Source, offset: int, wanted: Architecture | None) -> None:
    """Only the EFI stub's headers say how long the file should be."""
    _require(source, offset + PE_HEADER.size)
    signature, machine, sections, skip = PE_HEADER.unpack(source.read(offset, PE_HEADER.size))
    if signature != b"PE\0\0":
        raise Failure("its EFI header is damaged; copy or build it again")
    if wanted and machine != wanted.pe_machine:
        name = PE_MACHINES.get(machine, f"EFI machine {machine:#x}")
        raise Failure(f"this kernel is for {name}; use a kernel built for {wanted.title}")
    table = offset + PE_HEADER.size + skip
    entries = (_fields(source, PE_SECTION, table + n * PE_SECTION.size) for n in range(sections))
    _require(source, max((start + size for size, start in entries), default=0))


def _fields(source: Source, layout: struct.Struct, offset: int) -> tuple[int, ...]:
    _require(source, offset + layout.size)
    return layout.unpack(source.read(offset, layout.size))


def _require(source: Source, size: int) -> None:
    if source.size < size:
        raise Failure(
            f"it is truncated: it has {source.size} bytes, and its headers call for {size}; "
            "copy or build it again"
        )
