# SPDX-License-Identifier: GPL-2.0-only
"""A PCI device of the running machine, as Linux and the board's tree know it."""

import difflib
import os
import re
from collections.abc import Container, Iterator

from ...check.spans import Span
from ...discovery.pci import DEVICES, NUM_BARS, PCIBARs, PCIDevice
from ...numbering import pci_name
from ...pci_defs import PCI_CAP_ID
from ..devicetree import dma
from ..devicetree.board import FIRST_SPI, SPI, Board
from ..devicetree.tree import Node
from ..failure import Failure
from .linux_state import read_file

ADDRESS = re.compile(r"(?:([0-9a-f]{1,4}):)?([0-9a-f]{1,2}):([01]?[0-9a-f])\.([0-7])")
PREFIXES = (f"{DEVICES}/", "pci:", "pci@")
TREE = "/firmware/devicetree/base"
HEADER_TYPE, INTERRUPT_PIN, CONVENTIONAL_SIZE = 0x0E, 0x3D, 0x100
BASE_CLASS, BRIDGE = 0x0B, 0x06
IS_MEMORY, IS_UNSET = 0x200, 0x20000000
"""Of Linux's flags for a resource."""
PINS = 4


def parse(typed: str) -> tuple[int, int] | None:
    """The domain and the bdf, if this is how lspci names a device."""
    text = typed.strip().lower().rstrip("/")
    for prefix in PREFIXES:
        text = text.removeprefix(prefix)
    if not (match := ADDRESS.fullmatch(text)):
        return None
    domain, bus, slot, function = (int(part or "0", 16) for part in match.groups())
    return domain, bus << 8 | slot << 3 | function


def all_names() -> list[str]:
    return sorted(os.listdir(DEVICES)) if os.path.isdir(DEVICES) else []


class Device:
    def __init__(self, board: Board, domain: int, bdf: int) -> None:
        self._board, self.domain, self.bdf = board, domain, bdf
        self.name = pci_name(domain, bdf)
        self.path = os.path.realpath(f"{DEVICES}/{self.name}")
        if self.name not in (names := all_names()):
            close = difflib.get_close_matches(self.name, names, n=8)
            hint = f"there are {', '.join(sorted(close))}" if close else 'see "lspci -D"'
            raise Failure(f"this machine has no PCI device {self.name}; {hint}")
        self._config = read_file(f"{self.path}/config").ljust(CONVENTIONAL_SIZE, b"\0")
        self._resources = read_file(f"{self.path}/resource").decode().splitlines()[:NUM_BARS]
        self._chain = [found[1] for part in self.path.split("/") if (found := parse(part))]
        """The bridges in front of it, and itself."""

    @property
    def answers(self) -> bool:
        """It does not while a cell has it."""
        return self._config[HEADER_TYPE] != 0xFF

    @property
    def has_driver(self) -> bool:
        return os.path.exists(f"{self.path}/driver")

    @property
    def sends_messages(self) -> bool:
        return os.path.exists(f"{self.path}/msi_irqs")

    @property
    def host(self) -> Node:
        bridge = os.path.realpath(self.path.rpartition(f"/pci{self.domain:04x}:")[0] + "/of_node")
        node = self._board.find(bridge.partition(TREE)[2]) if TREE in bridge else None
        if not node or not node.is_compatible(dma.ECAM_HOST):
            raise Failure(
                f"{self.name} is not behind a host bridge with plain ECAM ({dma.ECAM_HOST}), so "
                "the hypervisor cannot filter its configuration space; leave it to root"
            )
        return node

    def require_endpoint(self) -> None:
        if self._config[HEADER_TYPE] & 0x7F or self._config[BASE_CLASS] == BRIDGE:
            raise Failure(
                f"{self.name} is a bridge, which stays with root; name a device behind it"
            )
        if len(self._chain) > 1 and not self.capability(PCI_CAP_ID.EXP):
            raise Failure(
                f"{self.name} is on a conventional PCI bus, where nothing tells its DMA from its "
                "neighbours'; use a PCI Express device, or one on the root bus"
            )

    @property
    def config_address(self) -> int:
        return self._board.spans(self.host)[0].start + (
            self.bdf - (self.host.cell("bus-range") << 8) << 12
        )

    def capability(self, kind: PCI_CAP_ID) -> int:
        """Where it is, or 0."""
        found = PCIDevice(self.domain, self.bdf, self._config, PCIBARs([])).caps
        return next((cap.start for cap in found if cap.id is kind), 0)

    def word(self, offset: int) -> int:
        return int.from_bytes(self._config[offset : offset + 2], "little")

    def _memory(self) -> list[str]:
        """The lines of `resource`, with those blanked that a cell cannot have: port I/O."""
        flags = [int(line.split()[2], 16) & (IS_MEMORY | IS_UNSET) for line in self._resources]
        return [
            line if kind == IS_MEMORY else "0 0 0"
            for line, kind in zip(self._resources, flags, strict=True)
        ]

    def bar_masks(self) -> list[int]:
        return PCIBARs(self._memory()).mask

    def bars(self) -> Iterator[tuple[int, Span, int]]:
        """Each with its number, where it is, and its address on the bus."""
        for number, line in enumerate(self._memory()):
            first, last, _ = (int(word, 16) for word in line.split())
            for window, _, on_bus in self._board.pci_ranges(self.host) if last else ():
                if window.holds(span := Span(first, last + 1)):
                    yield number, span, first - window.start + on_bus

    def intx(self) -> int:
        """The INTID, or 0."""
        if not 1 <= (pin := self._config[INTERRUPT_PIN]) <= PINS:
            return 0
        pin = (pin - 1 + sum(bdf >> 3 & 31 for bdf in self._chain[1:])) % PINS + 1
        controller, cells = self._board.follow_interrupt(
            self.host, [self._chain[0] << 8, 0, 0], [pin]
        )
        is_spi = controller is self._board.gic and len(cells) > 1 and cells[0] == SPI
        return FIRST_SPI + cells[1] if is_spi else 0

    def id_at(self, kind: str, compatible: str) -> int | None:
        """`kind` is iommu or msi."""
        found = dma.mapped_id(self._board, self.host, kind, self.bdf)
        return found[1] if found and found[0].is_compatible(compatible) else None

    def twin(
        self, kind: str, compatible: str, apart_from: Container[tuple[int, int]]
    ) -> str | None:
        """Another device of its domain with the same ID, as a mask in the map brings about."""
        mine = self.id_at(kind, compatible)
        for domain, bdf in filter(None, map(parse, all_names())):
            if domain == self.domain and bdf != self.bdf and (domain, bdf) not in apart_from:
                found = dma.mapped_id(self._board, self.host, kind, bdf)
                if found and found[0].is_compatible(compatible) and found[1] == mine:
                    return pci_name(domain, bdf)
        return None


def wired_to(board: Board, irq: int) -> Iterator[Device]:
    for domain, bdf in filter(None, map(parse, all_names())):
        try:
            if (device := Device(board, domain, bdf)).intx() == irq:
                yield device
        except Failure:
            continue
