# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell load`."""

import os
from collections.abc import Callable, Iterator, Sequence

from .. import abi
from ..descriptor import CellConfig
from ..driver import CellKey, Driver
from . import loaded, terminal
from .failure import About, Failure
from .files import ELF_MAGIC, Source, open_source
from .grammar import Arguments, Image
from .lifecycle import flags
from .placement import Piece, check_flat

PIPE_LIMIT = 64 << 20
BATCH_BYTES = 32 << 20
"""The most to load with one request, and so to hold in memory: a cell may be larger than Linux."""
BATCH_PIECES = 256
CELL_ID = slice(40, 44)
"""The part of a descriptor that the hypervisor fills in."""


def load(arguments: Arguments) -> None:
    sources = [_open(image) for image in arguments.images]
    with Driver() as driver:
        info = driver.info(arguments.cell)
        if info.id == abi.ROOT_CELL:
            from ..diag import refusal

            raise refusal("ROOT_CELL", cell=info.name)
        config = CellConfig(driver.config(arguments.cell))
        copy(driver, arguments.cell, plan(config, arguments.images, sources), flags(arguments))


def is_in_force(config: CellConfig, actual: bytes) -> bool:
    """Whether it is the one that an existing cell, with that descriptor, was created from."""
    expected = bytearray(config.data)
    expected[CELL_ID] = actual[CELL_ID]
    return expected.startswith(actual)


def copy(driver: Driver, cell: CellKey, pieces: Sequence[Piece], command_flags: int) -> None:
    for batch in batches(pieces):
        images = []
        for piece in batch:
            with About(piece.label):
                images.append((piece.address, piece.read()))
        try:
            driver.load(cell, images, command_flags)
        except OSError as error:
            from ..diag import Refusal

            if isinstance(error, Refusal) and error.name.startswith("IMAGE_"):
                raise Failure(f"{batch[error.position].label}: {error.strerror}") from None
            raise
    sources = [piece.source for piece in pieces if piece.source]
    loaded.note(driver.info(cell), {s.path: s.version for s in sources if s.path})


def plan(config: CellConfig, images: Sequence[Image], sources: Sequence[Source]) -> list[Piece]:
    """Return what to copy, in order, if all of it fits."""
    placed = [place(config, image, source) for image, source in zip(images, sources, strict=True)]
    pieces = [piece for own, _ in placed for piece in own]
    for own, check_entry in placed:
        if check_entry:
            mine = set(own)
            check_entry([piece for piece in pieces if piece.source and piece not in mine])
    for piece in pieces:
        if piece.address == config.cpu_reset_address and piece.source and _is_config(piece.source):
            terminal.warn(f"{piece.label} is a config, and the cell would run it; load a program")
    return pieces


def place(
    config: CellConfig, image: Image, source: Source
) -> tuple[list[Piece], Callable[[list[Piece]], None] | None]:
    """Return one image's pieces and, for an ELF file, a check that needs the other images'."""
    label = _label(image)
    with About(label):
        if image.is_string or image.raw or source.read(0, len(ELF_MAGIC)) != ELF_MAGIC:
            address = _default_address(config) if image.address is None else image.address
            piece = Piece(label, address, source.size, source)
            check_flat(config, piece)
            return [piece], None
        if image.address is not None:
            raise Failure(
                "an ELF file has its own addresses; leave out -a, "
                f"or add --raw to copy the file as it is to {image.address:#x}"
            )
        from .elf import Program

        program = Program(label, source, config)
        return program.pieces, program.check_entry


def batches(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    size = 0
    for piece in pieces:
        for start in range(0, piece.size, BATCH_BYTES):
            part = piece.part(start, BATCH_BYTES)
            if size + part.size > BATCH_BYTES or len(batch) == BATCH_PIECES:
                yield batch
                batch, size = [], 0
            batch.append(part)
            size += part.size
    yield batch


def _default_address(config: CellConfig) -> int:
    """A cell behind PMP sees its RAM where it is, which is never at 0."""
    has_0 = any(region.virt_address_in_region(0) for region in config.memory_regions)
    return config.cpu_reset_address if config.arch == "riscv" and not has_0 else 0


def _is_config(source: Source) -> bool:
    head = source.read(0, 0x1000)
    signatures = (abi.SYSTEM_SIGNATURE, abi.CELL_DESC_SIGNATURE)
    return head.startswith(signatures) or b"#include <jailhouse/" in head


def _open(image: Image) -> Source:
    if image.is_string:
        return Source(os.fsencode(image.text) + b"\0")
    with About(image.text):
        return open_source(image.text, PIPE_LIMIT)


def _label(image: Image) -> str:
    if not image.is_string:
        return image.text
    return f'-s "{image.text}"' if len(image.text) <= 40 else f'-s "{image.text[:37]}..."'
