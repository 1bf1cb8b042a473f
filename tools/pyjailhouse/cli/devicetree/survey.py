# SPDX-License-Identifier: GPL-2.0-only
"""What the checker needs to know of a board."""

from ...check.hardware import Device, Hardware
from ...check.spans import without
from . import caches, dma
from .board import FIXED_CLOCKS, Board
from .tree import Node


def survey(board: Board) -> Hardware:
    """What boards of all architectures have."""
    return Hardware(
        num_cpus=len(board.cpus()),
        gic=None,
        parameters=board.chosen("bootargs").split(),
        devices=[
            _device(board, node)
            for node in board.devices()
            # Linux does not map a plain bus.
            if "compatible" in node.properties and not node.is_compatible("simple-bus")
        ],
        num_colors=caches.num_colors(board),
    )


def _device(board: Board, node: Node) -> Device:
    # It needs those of its bus, or of the block that it is part of, as much as its own.
    clocks = [c for n in node.lineage() for c in board.references(n, "clocks", "#clock-cells")]
    spans = [*board.spans(node), *(window for window, _ in board.pci_windows(node))]
    return Device(
        path=node.path,
        enabled=node.is_available(),
        # Some system controllers are said to reach over the GIC.
        registers=without(spans, board.spans(board.controller)),
        irqs=board.irqs(node),
        has_gated_clock=any(not clock.is_compatible(*FIXED_CLOCKS) for clock, _ in clocks),
        has_power_domain=any("power-domains" in each.properties for each in node.lineage()),
        does_dma=dma.does_dma(node) and not board.pci_windows(node),
        streams=dma.streams(board, node),
    )
