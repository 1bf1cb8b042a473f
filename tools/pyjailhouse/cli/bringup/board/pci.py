# SPDX-License-Identifier: GPL-2.0-only
"""A PCI device, as the board's tree leads to it."""

import os
from abc import abstractmethod
from collections.abc import Container

from ....check.spans import Span
from ....descriptor import SystemConfig
from ....numbering import pci_name
from ...devicetree import dma
from ...devicetree.board import Board
from ...devicetree.tree import Node
from ...failure import Failure
from ..draft import CellDraft, Function
from ..pci import INTERRUPT_PIN, PINS, Device, all_names, parse

TREE = "/firmware/devicetree/base"
NO_STREAM = NO_DEVICE_ID = 0xFFFFFFFF


class TreeDevice(Device):
    def __init__(self, board: Board, domain: int, bdf: int) -> None:
        super().__init__(domain, bdf)
        self._board = board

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

    @property
    def config_address(self) -> int:
        return self._board.spans(self.host)[0].start + (
            self.bdf - (self.host.cell("bus-range") << 8) << 12
        )

    def locate(
        self,
        function: Function,
        cell: CellDraft,
        system: SystemConfig,
        companions: Container[tuple[int, int]],
    ) -> Function:
        model = self._board.iommu_model
        stream = self.id_at("iommu", model)
        if stream is not None and (twin := self.twin("iommu", model, companions)):
            raise Failure(
                f"the IOMMU cannot tell {self.name} from {twin}; name that with --device too"
            )
        if stream is not None and system.smmus:
            cell.streams.append(stream)
        return self.route_messages(function, cell)._replace(
            config_address=self.config_address,
            stream=NO_STREAM if stream is None else stream,
            is_confined=stream in cell.streams,
        )

    @abstractmethod
    def route_messages(self, function: Function, cell: CellDraft) -> Function:
        """Fill in what they need, or drop them if they cannot work."""

    def on_bus(self, span: Span) -> int | None:
        """The address that a BAR holds, which is also where a cell sees it."""
        for window, _, start in self._board.pci_ranges(self.host):
            if window.holds(span):
                return span.start - window.start + start
        return None

    def add_bars(self, function: Function, cell: CellDraft) -> None:
        for number, span in self.bars():
            if (seen_at := self.on_bus(span)) is not None:
                cell.regions += self.bar_regions(number, seen_at, function.msix_table)

    def intx(self, system: SystemConfig) -> int:
        if not 1 <= (pin := self._config[INTERRUPT_PIN]) <= PINS:
            return 0
        pin = (pin - 1 + sum(bdf >> 3 & 31 for bdf in self._chain[1:])) % PINS + 1
        board = self._board
        return board.irq_of(board.follow_interrupt(self.host, [self._chain[0] << 8, 0, 0], [pin]))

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
