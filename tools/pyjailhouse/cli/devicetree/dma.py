# SPDX-License-Identifier: GPL-2.0-only
"""What a board's tree says of DMA: its SMMUs, who is behind them, and the IDs of PCI devices."""

from .board import Board
from .tree import Node

SMMUV3, ITS = "arm,smmu-v3", "arm,gic-v3-its"
ECAM_HOST = "pci-host-ecam-generic"
FREE_SMMU = ("initcall_blacklist=arm_smmu_driver_init", "deferred_probe_timeout=0")
"""The first keeps Linux's driver off it, and the second its devices from waiting for that."""

MASTERS_PROPERTIES = ("iommus", "dma-coherent", "dma-noncoherent", "#dma-cells", "memory-region")
MASTERS_NAMES = (
    *("ethernet", "usb", "mmc", "sdhci", "sata", "ahci", "nand", "ufs", "crypto", "virtio"),
    *("dma", "gpu", "vpu", "npu", "video", "display", "lcd", "csi", "isp"),
)


def smmus(board: Board) -> list[Node]:
    """Those that the hypervisor may be able to drive."""
    return [
        node
        for node in board.root.walk()
        if node.is_compatible(SMMUV3)
        and node.is_available()
        and board.spans(node)
        and any("dma-coherent" in each.properties for each in node.lineage())
    ]


def its_nodes(board: Board) -> list[Node]:
    return [node for node in board.gic.children if node.is_compatible(ITS) and node.is_enabled()]


def has_ecam_host(board: Board) -> bool:
    return any(node.is_compatible(ECAM_HOST) for node in board.root.walk())


def does_dma(node: Node) -> bool:
    """No property says so for certain."""
    return node.name.startswith(MASTERS_NAMES) or bool(node.pick(*MASTERS_PROPERTIES))


def streams(board: Board, node: Node) -> list[int]:
    references = board.references(node, "iommus", "#iommu-cells")
    return [cells[0] for unit, cells in references if unit.is_compatible(SMMUV3) and cells]


def mapped_id(board: Board, host: Node, kind: str, bdf: int) -> tuple[Node, int] | None:
    """Where a host's iommu-map or msi-map leads a requester, and its ID there."""
    masked = bdf & host.cell(f"{kind}-map-mask", 0xFFFFFFFF)
    for first, phandle, base, count in host.rows(f"{kind}-map", 1, 1, 1, 1):
        if 0 <= masked - first < count and phandle in board.by_phandle:
            return board.by_phandle[phandle], base + masked - first
    parent = board.by_phandle.get(host.cell(f"{kind}-parent"))
    return (parent, bdf) if parent else None
