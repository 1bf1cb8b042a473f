# SPDX-License-Identifier: GPL-2.0-only
"""What the board's own device tree says: its CPUs, addresses and interrupts."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from ..failure import Failure
from .tree import Node, Tree

RUNNING_TREE = "/sys/firmware/fdt"
RUNNING_CPUS = "/sys/devices/system/cpu"

SPI, PPI = 0, 1
FIRST_SPI = 32
FIXED_CLOCKS = ("fixed-clock", "fixed-factor-clock")
WAKEUP_CONTROLLERS = ("fsl,imx8mq-gpc",)
"""They stand in front of the GIC with its numbers, and its inputs work without them."""


class Range(NamedTuple):
    start: int
    size: int


class Reference(NamedTuple):
    """A phandle's node, and the cells that follow it."""

    provider: Node
    arguments: list[int]


class Board:
    """`running` says that this machine is that board. `fix` is for a tree that will not do."""

    def __init__(self, tree: Tree, running: bool, fix: str) -> None:
        self._fix = fix
        self.root = tree.root
        self._running = running
        self.by_phandle = {node.cell("phandle"): node for node in self.root.walk()}
        self.by_phandle.pop(0, None)
        self.gic = self._need("GICv3", "arm,gic-v3")
        self.timer = self._need("architected timer", "arm,armv8-timer", "arm,armv7-timer")

    def _need(self, what: str, *compatible: str) -> Node:
        for node in self.root.walk():
            if node.is_compatible(*compatible):
                return node
        raise Failure(
            f"the board's tree has no {what}, as under ACPI or on another architecture; {self._fix}"
        )

    def cpus(self) -> list[Node]:
        """Linux numbers the CPU that it booted on 0, and the others in the tree's order."""
        nodes = (self.root.child("cpus") or Node("")).children
        cpus = [n for n in nodes if n.is_type("cpu") and n.strings("status") != ["fail"]]
        if self._running:
            first = os.path.basename(os.path.realpath(f"{RUNNING_CPUS}/cpu0/of_node"))
            cpus.sort(key=lambda node: node.name != first)
        return cpus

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
        return [
            Reference(self.gic if parent.is_compatible(*WAKEUP_CONTROLLERS) else parent, cells)
            for parent, cells in self._stated_interrupts(node)
        ]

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
        return self.gic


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
