# SPDX-License-Identifier: GPL-2.0-only
"""Where images go in a cell. All is checked against the descriptor before an image is read."""

from ..descriptor import CellConfig, MemRegion
from .failure import Failure
from .files import Source


class Piece:
    """Bytes for one region of the cell: part of a source, or zeros if there is none."""

    def __init__(
        self, label: str, address: int, size: int, source: Source | None, offset: int = 0
    ) -> None:
        self.label = label
        self.address = address
        self.size = size
        self.source = source
        self.offset = offset

    def part(self, start: int, size: int) -> "Piece":
        size = min(size, self.size - start)
        return Piece(self.label, self.address + start, size, self.source, self.offset + start)

    def covers(self, address: int) -> bool:
        return 0 <= address - self.address < self.size

    def read(self) -> bytes:
        return self.source.read(self.offset, self.size) if self.source else bytes(self.size)


def region_at(config: CellConfig, address: int) -> MemRegion | None:
    """The loadable region that reaches furthest from this address."""
    regions = [r for r in config.memory_regions if r.virt_address_in_region(address)]
    loadable = [region for region in regions if region.is_loadable()]
    return max(loadable, key=lambda region: region.virt_start + region.size, default=None)


def room(region: MemRegion, address: int) -> int:
    return region.virt_start + region.size - address


def loadable_ranges(config: CellConfig) -> str:
    """A clause for messages."""
    from .wording import span

    spans = [span(r.virt_start, r.size) for r in config.memory_regions if r.is_loadable()]
    return f"loadable: {', '.join(spans) or 'no region has JAILHOUSE_MEM_LOADABLE and WRITE'}"


def check_flat(config: CellConfig, piece: Piece) -> None:
    """A flat image has to lie within one region."""
    region = region_at(config, piece.address)
    if region and piece.size <= room(region, piece.address):
        return

    from ..diag import refusal

    name = config.name.encode(errors="surrogateescape")
    if region:
        bounds = (region.virt_start, region.virt_start + region.size - 1)
        index = config.memory_regions.index(region)
        why = refusal("IMAGE_TOO_LARGE", piece.address, piece.size, *bounds, item=index, cell=name)
    else:
        why = refusal("IMAGE_OUTSIDE", piece.address, cell=name)
    raise Failure(f"{why.message} ({loadable_ranges(config)}); {why.fix}")


def split_by_region(config: CellConfig, piece: Piece) -> list[Piece] | None:
    """Cut a piece where it passes into an adjacent region. None if some of it fits nowhere."""
    parts, done = [], 0
    while done < piece.size:
        region = region_at(config, piece.address + done)
        if not region:
            return None
        parts.append(piece.part(done, room(region, piece.address + done)))
        done += parts[-1].size
    return parts
