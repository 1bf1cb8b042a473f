# SPDX-License-Identifier: GPL-2.0-only
"""What a board's tree says of DMA: its IOMMUs, who is behind them, and the IDs of PCI devices."""

from .board import Board
from .tree import Node

ECAM_HOST = "pci-host-ecam-generic"

MASTERS_PROPERTIES = ("iommus", "dma-coherent", "dma-noncoherent", "#dma-cells", "memory-region")
MASTERS_NAMES = (
    *("ethernet", "usb", "mmc", "sdhci", "sata", "ahci", "nand", "ufs", "crypto", "virtio"),
    *("dma", "gpu", "vpu", "npu", "video", "display", "lcd", "csi", "isp"),
)


def iommus(board: Board) -> list[Node]:
    """Those that the hypervisor may be able to drive."""
    return [
        node
        for node in board.compatible_with(board.iommu_model)
        if node.is_available() and board.spans(node) and board.is_coherent(node)
    ]


def has_ecam_host(board: Board) -> bool:
    return bool(board.compatible_with(ECAM_HOST))


def does_dma(node: Node) -> bool:
    """No property says so for certain."""
    return node.name.startswith(MASTERS_NAMES) or bool(node.pick(*MASTERS_PROPERTIES))


def streams(board: Board, node: Node) -> list[int]:
    references = board.references(node, "iommus", "#iommu-cells")
    return [
        cells[0] for unit, cells in references if unit.is_compatible(board.iommu_model) and cells
    ]


def mapped_id(board: Board, host: Node, kind: str, bdf: int) -> tuple[Node, int] | None:
    """Where a host's iommu-map or msi-map leads a requester, and its ID there."""
    masked = bdf & host.cell(f"{kind}-map-mask", 0xFFFFFFFF)
    for first, phandle, base, count in host.rows(f"{kind}-map", 1, 1, 1, 1):
        if 0 <= masked - first < count and phandle in board.by_phandle:
            return board.by_phandle[phandle], base + masked - first
    parent = board.by_phandle.get(host.cell(f"{kind}-parent"))
    return (parent, bdf) if parent else None
