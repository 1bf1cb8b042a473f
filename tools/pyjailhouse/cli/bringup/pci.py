# SPDX-License-Identifier: GPL-2.0-only
"""A PCI device of the running machine, as Linux knows it."""

import difflib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterator

from ...check.form import WIDTHS
from ...check.spans import Span, without
from ...descriptor import SystemConfig
from ...discovery.pci import DEVICES, NUM_BARS, PCIBARs, PCIDevice
from ...numbering import pci_name
from ...pci_defs import PCI_CAP_ID
from ..failure import Failure
from .draft import REGISTERS, CellDraft, Function, Region
from .linux_state import read_file
from .stock import PAGE

ADDRESS = re.compile(r"(?:([0-9a-f]{1,4}):)?([0-9a-f]{1,2}):([01]?[0-9a-f])\.([0-7])")
PREFIXES = (f"{DEVICES}/", "pci:", "pci@")
HEADER_TYPE, INTERRUPT_PIN, CONVENTIONAL_SIZE = 0x0E, 0x3D, 0x100
BASE_CLASS, BRIDGE = 0x0B, 0x06
IS_PORTS, IS_MEMORY, IS_UNSET = 0x100, 0x200, 0x20000000
"""Of Linux's flags for a resource."""
PINS = 4
MSIX_ENTRY_SIZE = 16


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


def registers(span: Span, seen_at: int, note: str) -> Region:
    return Region(span, seen_at, REGISTERS | (WIDTHS if span != span.widened(PAGE) else 0), note)


class Device(ABC):
    spaces = IS_MEMORY
    """Those in which a cell can have its BARs."""

    def __init__(self, domain: int, bdf: int) -> None:
        self.domain, self.bdf = domain, bdf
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

    def capability(self, kind: PCI_CAP_ID) -> int:
        """Where it is, or 0."""
        found = PCIDevice(self.domain, self.bdf, self._config, PCIBARs([])).caps
        return next((cap.start for cap in found if cap.id is kind), 0)

    def word(self, offset: int) -> int:
        return int.from_bytes(self._config[offset : offset + 2], "little")

    def _usable(self, spaces: int) -> list[str]:
        """The lines of `resource`, with all others blanked."""
        flags = [int(line.split()[2], 16) for line in self._resources]
        return [
            line if kind & spaces and not kind & IS_UNSET else "0 0 0"
            for line, kind in zip(self._resources, flags, strict=True)
        ]

    def bar_masks(self) -> list[int]:
        return PCIBARs(self._usable(self.spaces)).mask

    def bars(self, space: int = IS_MEMORY) -> Iterator[tuple[int, Span]]:
        """Each with its number."""
        for number, line in enumerate(self._usable(space)):
            first, last, _ = (int(word, 16) for word in line.split())
            if last:
                yield number, Span(first, last + 1)

    def msix_table(self, function: Function) -> Span:
        if not (start := self.capability(PCI_CAP_ID.MSIX)):
            return Span(0, 0)
        place = self.word(start + 4) | self.word(start + 6) << 16
        if not (bar := dict(self.bars()).get(place & 7)):
            raise Failure(f"the MSI-X table of {self.name} has no address; boot with pci=realloc")
        first = bar.start + (place & ~7)
        return Span(first, first + function.msix_vectors * MSIX_ENTRY_SIZE)

    def bar_regions(self, number: int, seen_at: int, table: Span) -> Iterator[Region]:
        """Without an MSI-X `table` that the hypervisor stands in front of."""
        bar = dict(self.bars())[number]
        for part in without([bar], [table]):
            whole = part.narrowed(PAGE)
            for piece in sorted([whole, *without([part], [whole])] if whole.size > 0 else [part]):
                note = f"BAR {number} of {self.name}"
                yield registers(piece, seen_at + piece.start - bar.start, note)

    @abstractmethod
    def intx(self, system: SystemConfig) -> int:
        """The interrupt, or 0."""

    @abstractmethod
    def locate(
        self,
        function: Function,
        cell: CellDraft,
        system: SystemConfig,
        companions: Container[tuple[int, int]],
    ) -> Function:
        """Fill in where the hypervisor and the IOMMU find it, and drop messages that cannot work.

        `companions` go to the same cell.
        """

    @abstractmethod
    def add_bars(self, function: Function, cell: CellDraft) -> None: ...
