# SPDX-License-Identifier: GPL-2.0-only
"""What the board's own device tree says: its CPUs, addresses and interrupts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import NamedTuple

from ...check.spans import Span
from ..failure import Failure
from .tree import Node, Tree

RUNNING_TREE = "/sys/firmware/fdt"
RUNNING_CPUS = "/sys/devices/system/cpu"

EDGE, LEVEL = 1, 4
"""In an interrupt's specifier: rising, and high."""
MOST_NEXUSES = 8
FIXED_CLOCKS = ("fixed-clock", "fixed-factor-clock")


class Range(NamedTuple):
    start: int
    size: int

    def span(self) -> Span:
        return Span(self.start, self.start + self.size)


class Reference(NamedTuple):
    """A phandle's node, and the cells that follow it."""

    provider: Node
    arguments: list[int]


def cpu_id(cpu: Node) -> int:
    """Its MPIDR or hart ID."""
    return int.from_bytes(cpu.properties.get("reg", b"")[:8], "big")


class Board(ABC):
    """`running` says that this machine is that board. `fix` is for a tree that will not do."""

    arch: str
    controller: Node
    """Of interrupts: the one that the hypervisor divides."""
    irq_range: range
    """The numbers that it may have for devices, as configs count them."""
    iommu_model: str
    """The compatible of those that the hypervisor drives."""

    def __init__(self, tree: Tree, running: bool, fix: str) -> None:
        self._fix = fix
        self.root, self.reservations = tree.root, tree.reservations
        self._running = running
        self.by_phandle = {node.cell("phandle"): node for node in self.root.walk()}
        self.by_phandle.pop(0, None)

    @abstractmethod
    def irq_of(self, interrupt: Reference) -> int:
        """Its number, if a device raises it straight at the controller; or else 0."""

    @abstractmethod
    def flaw_of(self, specifier: list[int]) -> str:
        """What it is, if no cell's controller would take it."""

    @abstractmethod
    def specifier(self, irq: int, trigger: int) -> list[int]:
        """For the controller in a cell's tree."""

    @abstractmethod
    def is_core(self, node: Node) -> bool:
        """Whether it interrupts CPUs, and so is the hypervisor's or the firmware's."""

    @abstractmethod
    def is_coherent(self, node: Node) -> bool:
        """Whether its DMA sees the caches."""

    def _need(self, what: str, nodes: Iterable[Node]) -> Node:
        for node in nodes:
            return node
        raise Failure(f"the board's tree has no {what}; {self._fix}")

    def compatible_with(self, *names: str) -> list[Node]:
        return [node for node in self.root.walk() if node.is_compatible(*names)]

    def chosen(self, name: str) -> str:
        """A string that the boot loader passes."""
        return " ".join((self.root.child("chosen") or Node("")).strings(name))

    def devices(self) -> Iterator[Node]:
        """The nodes that may have registers of their own."""
        for node in self.root.walk():
            is_ram = node.is_type("memory") or node.path.partition("@")[0] == "/memory"
            is_ram |= node.path.startswith("/reserved-memory")
            if not is_ram and not self.is_core(node):
                yield node

    def cpus(self) -> list[Node]:
        """Linux numbers the CPU that it booted on 0, and the others in the tree's order."""
        nodes = (self.root.child("cpus") or Node("")).children
        cpus = [n for n in nodes if n.is_type("cpu") and self._is_counted(n)]
        if self._running:
            first = os.path.basename(os.path.realpath(f"{RUNNING_CPUS}/cpu0/of_node"))
            cpus.sort(key=lambda node: node.name != first)
        return cpus

    def _is_counted(self, cpu: Node) -> bool:
        return cpu.strings("status") != ["fail"]

    def cpu(self, number: int) -> Node:
        if number >= len(cpus := self.cpus()):
            raise Failure(
                f"the cell has CPU {number}, and the board has {len(cpus)} CPUs; correct .cpus"
            )
        return cpus[number]

    def find(self, path: str) -> Node | None:
        """The node with this path or alias."""
        if not path.startswith("/"):
            path = "".join((self.root.child("aliases") or Node("")).strings(path))
        return next((node for node in self.root.walk() if node.path == path), None)

    def registers(self, node: Node) -> list[Range]:
        """Its `reg` as the CPUs see it; nothing if that is not all in their address space."""
        if not node.parent or not node.parent.bus_cells[1] or not _is_mapped(node.parent):
            return []
        ranges = []
        for address, size in node.rows("reg", *node.parent.bus_cells):
            if (start := _translate(node.parent, address)) is None:
                return []
            ranges.append(Range(start, size))
        return ranges

    def spans(self, node: Node) -> list[Span]:
        return [part.span() for part in self.registers(node) if part.size]

    def pci_windows(self, node: Node) -> list[tuple[Span, bool]]:
        """Those of a PCI host, each with whether it is prefetchable."""
        return [(span, is_prefetchable) for span, is_prefetchable, _ in self.pci_ranges(node)]

    def pci_ranges(self, node: Node) -> list[tuple[Span, bool, int]]:
        """The same, each also with its address on the bus."""
        if not node.parent or node.bus_cells[0] != 3 or not _is_mapped(node.parent):
            return []
        rows = node.rows("ranges", 1, 2, node.parent.bus_cells[0], node.bus_cells[1])
        return [
            (Span(start, start + size), bool(kind >> 30 & 1), on_bus)
            for kind, on_bus, address, size in rows
            if size and (start := _translate(node.parent, address)) is not None
        ]

    def dma_windows(self, node: Node) -> list[tuple[int, Range]] | None:
        """Addresses that it can use for DMA, and where they lead. None if buses change nothing."""
        windows = None
        for bus in (node.parent or node).lineage():
            if not bus.parent or not bus.properties.get("dma-ranges"):
                continue
            own, size = bus.bus_cells
            rows = bus.rows("dma-ranges", own, bus.parent.bus_cells[0], size)
            windows = [
                (address + first - target.start, Range(outer + first - inner, end - first))
                for address, target in ([(0, Range(0, 1 << 64))] if windows is None else windows)
                for inner, outer, length in rows
                if (first := max(target.start, inner))
                < (end := min(target.start + target.size, inner + length))
            ]
        return windows

    def references(self, node: Node, name: str, count: str) -> Iterator[Reference]:
        """Split a list of phandles. `count` is the provider's property, such as #clock-cells."""
        cells = node.cells(name)
        while cells:
            provider = self.by_phandle.get(cells[0], Node("(none)"))
            end = 1 + provider.cell(count)
            yield Reference(provider, cells[1:end])
            cells = cells[end:]

    def interrupts(self, node: Node) -> list[Reference]:
        """Each with the controller that it arrives at."""
        stated = self._stated_interrupts(node)
        return [self.follow_interrupt(parent, node.cells("reg"), cells) for parent, cells in stated]

    def follow_interrupt(self, parent: Node, address: list[int], cells: list[int]) -> Reference:
        for _ in range(MOST_NEXUSES):
            if not (route := self._route(parent, address, cells)):
                break
            address, (parent, cells) = route
        return Reference(parent, cells)

    def irqs(self, node: Node) -> list[int]:
        """The numbers of those that go straight to the controller."""
        return [irq for irq in map(self.irq_of, self.interrupts(node)) if irq]

    def interrupt_map(self, nexus: Node) -> Iterator[tuple[list[int], list[int], Reference]]:
        """For each row: the child's address and specifier, the parent's address, and the rest."""
        cells = nexus.cells("interrupt-map")
        width = nexus.bus_cells[0] + nexus.cell("#interrupt-cells")
        while len(cells) > width and (parent := self.by_phandle.get(cells[width])):
            first = width + 1 + parent.cell("#address-cells")
            end = first + parent.cell("#interrupt-cells")
            yield cells[:width], cells[width + 1 : first], Reference(parent, cells[first:end])
            cells = cells[end:]

    def _route(
        self, nexus: Node, address: list[int], cells: list[int]
    ) -> tuple[list[int], Reference] | None:
        """A controller that has a map needs its driver all the same."""
        if "interrupt-controller" in nexus.properties:
            return None
        masks = nexus.cells("interrupt-map-mask")
        for key, outer, target in self.interrupt_map(nexus):
            width = len(key) - len(cells)
            wanted = [*(address + [0] * width)[:width], *cells]
            if key == [
                cell & mask for cell, mask in zip(wanted, chain(masks, repeat(-1)), strict=False)
            ]:
                return outer, target
        return None

    def _stated_interrupts(self, node: Node) -> list[Reference]:
        if "interrupts-extended" in node.properties:
            return list(self.references(node, "interrupts-extended", "#interrupt-cells"))
        cells = node.cells("interrupts")
        if not cells:
            return []
        parent = self._interrupt_parent(node)
        width = parent.cell("#interrupt-cells") or len(cells)
        return [Reference(parent, cells[at : at + width]) for at in range(0, len(cells), width)]

    def _interrupt_parent(self, node: Node) -> Node:
        for ancestor in node.lineage():
            if ancestor is not node and "#interrupt-cells" in ancestor.properties:
                return ancestor
            if "interrupt-parent" in ancestor.properties:
                return self.by_phandle.get(ancestor.cell("interrupt-parent"), Node("(none)"))
        return self.controller


def _is_mapped(bus: Node) -> bool:
    return all(
        "ranges" in node.properties and not node.is_type("pci")
        for node in bus.lineage()
        if node.parent
    )


def _translate(bus: Node, address: int) -> int | None:
    if not bus.parent:
        return address
    own, size = bus.bus_cells
    windows = bus.rows("ranges", own, bus.parent.bus_cells[0], size)
    for inner, outer, length in windows:
        if 0 <= address - inner < length:
            return _translate(bus.parent, address - inner + outer)
    return None if windows else _translate(bus.parent, address)
