# SPDX-License-Identifier: GPL-2.0-only
"""The board's devices that a cell has, as nodes for the top level of its tree.

Phandles keep the board's values, so one that is not understood here can never name a wrong node.
"""

from fnmatch import fnmatchcase

from .... import abi
from ....descriptor import CellConfig, MemRegion
from ... import terminal
from ...devicetree.board import FIXED_CLOCKS, Board, Range
from ...devicetree.tree import Node, Value, wide

SUPPLIERS = {
    "clocks": "#clock-cells",
    "resets": "#reset-cells",
    "power-domains": "#power-domain-cells",
    "dmas": "#dma-cells",
    "phys": "#phy-cells",
    "pwms": "#pwm-cells",
    "mboxes": "#mbox-cells",
    "iommus": "#iommu-cells",
    "interconnects": "#interconnect-cells",
    "gpios": "#gpio-cells",
    "*-gpios": "#gpio-cells",
    "*-gpio": "#gpio-cells",
    "*-supply": "",
    "nvmem-cells": "",
    "memory-region": "",
    "msi-parent": "#msi-cells",
}
"""Lists of phandles, each with the provider's property that counts the cells after one."""
ROOTS_BUSINESS = ("pinctrl-*", "assigned-clock*", "numa-node-id", "secure-status")


class Devices:
    """A device is the cell's if the cell has all its registers and interrupts."""

    def __init__(self, board: Board, config: CellConfig, console: Node | None) -> None:
        self._board, self._config, self._console = board, config, console
        self._irqs = {pin for chip in config.irqchips for pin in chip.pins()}
        self._chosen: list[Node] = []
        self._choose()
        self.nodes: dict[Node, Node] = {}
        """The cell's node for each of the board's."""
        for device in self._chosen:  # which grows by the clocks that they need
            self.nodes[device] = self._move(device)

    def _choose(self) -> None:
        board, left_out = self._board, {}
        # Of several descriptions of the same registers, the one that the board uses comes first.
        for node in sorted(board.root.walk(), key=lambda node: not node.is_enabled()):
            if not self._is_within_reach(node):
                continue
            if any(board.registers(node)[0] in board.registers(other) for other in self._chosen):
                continue
            if reason := self._obstacle(node):
                left_out[node] = reason
            else:
                self._chosen.append(node)

        # What merely shares a region with a device that the cell has was not meant for the cell.
        used = [self._region(board.registers(node)[0]) for node in self._chosen]
        for node, reason in left_out.items():
            if (region := self._region(board.registers(node)[0])) not in used:
                terminal.warn(f"{node.path} is not in the cell's tree: {reason}")
                used.append(region)

    def _is_within_reach(self, node: Node) -> bool:
        if "compatible" not in node.properties or node.is_compatible("simple-bus"):
            return False
        if self._board.is_core(node) or node.path.startswith("/reserved-memory/"):
            return False
        registers = self._board.registers(node)
        return bool(registers) and all(map(self._region, registers))

    def _region(self, registers: Range) -> MemRegion | None:
        return io_region(self._config, registers)

    def _obstacle(self, node: Node) -> str:
        if node.children and "ranges" in node.properties:
            return "it is a bus of its own; describe it in a tree for --dtb"
        return "" if node is self._console else self._missing_interrupt(node)

    def _missing_interrupt(self, node: Node) -> str:
        for interrupt in self._board.interrupts(node):
            if (controller := interrupt.provider) is not self._board.controller:
                if not any(map(self._is_within_reach, controller.lineage())):
                    return f"the cell lacks {controller.path}, its interrupt controller"
            elif flaw := self._board.flaw_of(interrupt.arguments):
                return f"its interrupt is {flaw}"
            elif (irq := self._board.irq_of(interrupt)) and irq not in self._irqs:
                return f"the cell lacks its interrupt {irq}; add that to .irqchips"
        return ""

    def _move(self, device: Node) -> Node:
        node = self._copy(device)
        node.properties.pop("status", None)
        registers = self._board.registers(device)
        seen = [Range(as_seen(self._config, part), part.size) for part in registers]
        if seen:
            node.name = f"{device.name.partition('@')[0]}@{seen[0].start:x}"
            node.update({"reg": b"".join(wide(*part) for part in seen)})
            node.update(coherence(self._board, self._board.is_coherent(device)))
        else:
            node.name = f"clock-{device.cell('phandle'):x}"
            node.properties.pop("reg", None)
        return node

    def _copy(self, original: Node) -> Node:
        node = Node(original.name, original.properties)
        for name in original.properties:
            if name in ("interrupts", "interrupts-extended", "interrupt-parent") or any(
                fnmatchcase(name, pattern) for pattern in ROOTS_BUSINESS
            ):
                node.properties.pop(name, None)
            elif name == "iommus" and self._config.stream_ids:
                del node.properties[name]
            elif supplier := self._missing_supplier(original, name):
                del node.properties[name]
                node.properties.pop(f"{name.removesuffix('s')}-names", None)
                terminal.warn(
                    f"{original.path} loses its {name}, since the cell lacks {supplier.path}; "
                    "if its driver needs them, edit the tree from --dump-dtb and pass it with --dtb"
                )
        self._add_interrupts(original, node)
        for child in original.children:
            node.add(self._copy(child))
        return node

    def _missing_supplier(self, node: Node, name: str) -> Node | None:
        counts = [count for pattern, count in SUPPLIERS.items() if fnmatchcase(name, pattern)]
        if not counts or name.endswith("nr-gpios"):
            return None
        for provider, _ in self._board.references(node, name, counts[0]):
            if provider.is_compatible(*FIXED_CLOCKS) and provider not in self._chosen:
                self._chosen.append(provider)
            elif not any(ancestor in self._chosen for ancestor in provider.lineage()):
                return provider
        return None

    def _add_interrupts(self, original: Node, node: Node) -> None:
        if reason := self._missing_interrupt(original):
            terminal.warn(f"{original.path} has no interrupt, and may take no input: {reason}")
            return
        interrupts, main = self._board.interrupts(original), self._board.controller
        if any(controller is not main for controller, _ in interrupts):
            cells = [
                cell
                for controller, specifier in interrupts
                for cell in (
                    controller.cell("phandle"),
                    *specifier[: 3 if controller is main else None],
                )
            ]
            node.update({"interrupts-extended": cells})
        elif interrupts:
            node.update({"interrupts": [cell for _, cells in interrupts for cell in cells[:3]]})


def coherence(board: Board, is_coherent: bool) -> dict[str, Value]:
    """The property that says so, unless Linux assumes it."""
    if is_coherent == board.is_coherent(Node("")):
        return {}
    return {"dma-coherent" if is_coherent else "dma-noncoherent": b""}


def io_region(config: CellConfig, registers: Range) -> MemRegion | None:
    """The region through which the cell reaches all of these registers."""
    last = registers.start + max(registers.size, 1) - 1
    for region in reversed(config.memory_regions):
        inside = all(map(region.phys_address_in_region, (registers.start, last)))
        if inside and region.flags & abi.MEM_IO:
            return region
    return None


def as_seen(config: CellConfig, registers: Range) -> int:
    region = io_region(config, registers)
    assert region
    return registers.start - region.phys_start + region.virt_start
