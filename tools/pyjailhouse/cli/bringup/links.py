# SPDX-License-Identifier: GPL-2.0-only
"""ivshmem links between generated cells."""

from typing import NamedTuple

from ... import abi
from ...check.spans import Span
from .draft import CellDraft, LinkEnd, Region
from .stock import PAGE, Stock

COMMON_SIZE = 0xF000
OUTPUT_SIZE = 0x10000
PINS = 4


class Link(NamedTuple):
    number: int
    peers: list[str]
    output_size: int
    bdf: int
    vectors: int
    start: int = 0

    @property
    def size(self) -> int:
        return PAGE + COMMON_SIZE + len(self.peers) * self.output_size

    @property
    def span(self) -> Span:
        return Span(self.start, self.start + self.size)

    @property
    def title(self) -> str:
        return f"Link {self.number}"


def add_end(cell: CellDraft, link: Link, seen_at: int) -> None:
    peer = link.peers.index(cell.name)
    note = f"{link.title}: {', '.join(link.peers)}"
    end = LinkEnd(link.bdf, len(cell.regions), peer, len(link.peers), link.vectors, note)
    cell.links.append(end)
    sections = [("state table", PAGE, False), ("common section", COMMON_SIZE, True)]
    sections += [(f"output of {name}", link.output_size, name == cell.name) for name in link.peers]
    start = link.start
    for name, size, writable in sections:
        flags = abi.MEM_READ | abi.MEM_ROOTSHARED | (abi.MEM_WRITE if writable else 0)
        span = Span(start, start + size)
        cell.regions.append(
            Region(span, start - link.start + seen_at, flags, f"{link.title}: {name}")
        )
        start = span.end


def add_interrupts(cell: CellDraft, stock: Stock) -> None:
    """A link's slot on the bus decides its pin."""
    if pins := {end.bdf >> 3 & (PINS - 1) for end in cell.links if not end.vectors}:
        purpose = f'the PCI bus of cell "{cell.name}"'
        first = stock.take_irqs(max(pins) + 1, purpose)
        cell.vpci_irq_base = first - cell.chips.origin
        for pin in pins:
            cell.irqs[first + pin] = f"INT{'ABCD'[pin]} of the links' bus"
