# SPDX-License-Identifier: GPL-2.0-only
"""What the checker needs to know of a board."""

from ...check.hardware import Device, Hardware
from ...check.spans import Span
from .board import FIRST_SPI, FIXED_CLOCKS, PPI, SPI, Board, Range
from .tree import Node

FIRST_PPI = 16


def survey(board: Board) -> Hardware:
    lines = [cells for _, cells in board.interrupts(board.gic) if len(cells) > 1]
    chosen = board.root.child("chosen") or Node("")
    return Hardware(
        num_cpus=len(board.cpus()),
        gic=list(map(_span, board.registers(board.gic))),
        maintenance_irq=next((FIRST_PPI + cells[1] for cells in lines if cells[0] == PPI), None),
        parameters=" ".join(chosen.strings("bootargs")).split(),
        devices=[_device(board, node) for node in board.root.walk() if _is_device(board, node)],
    )


def _span(registers: Range) -> Span:
    return Span(registers.start, registers.start + registers.size)


def _is_device(board: Board, node: Node) -> bool:
    """Linux maps neither a plain bus nor reserved RAM, and the GIC is the hypervisor's."""
    return (
        "compatible" in node.properties
        and not node.is_compatible("simple-bus")
        and board.gic not in node.lineage()
        and not node.path.startswith("/reserved-memory/")
    )


def _device(board: Board, node: Node) -> Device:
    clocks = board.references(node, "clocks", "#clock-cells")
    return Device(
        path=node.path,
        enabled=all(ancestor.is_enabled() for ancestor in node.lineage()),
        registers=[_span(part) for part in board.registers(node) if part.size],
        irqs=[
            FIRST_SPI + cells[1]
            for controller, cells in board.interrupts(node)
            if controller is board.gic and len(cells) > 1 and cells[0] == SPI
        ],
        has_gated_clock=any(not clock.is_compatible(*FIXED_CLOCKS) for clock, _ in clocks),
        has_power_domain="power-domains" in node.properties,
    )
