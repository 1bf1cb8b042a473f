# SPDX-License-Identifier: GPL-2.0-only
"""What Linux has to be told of its virtio slots, its bounce window and its spare CPUs."""

from .... import abi
from ....descriptor import CellConfig, MemRegion
from ... import terminal
from ...bringup.sharing import bounce_window
from ...devicetree.board import EDGE, Board
from ...devicetree.tree import Node, Tree, wide
from ...failure import Failure
from ...virtio.wishes import Service
from ...wording import byte_size
from ..memory import Bank, banks
from .kernel import Kernel

LOW = 1 << 32
"""Linux puts its bounce buffers below this."""
SLAB = 2048
LEAST_WINDOW = 4 << 20
RESTRICTED = "restricted-dma-pool"


def memory(config: CellConfig) -> list[Bank]:
    """Either way of bouncing needs the window to be RAM."""
    window = bounce_window(config)
    if not window or window.is_ram():
        return banks(config)
    return [*banks(config), Bank(window.virt_start, window.virt_start + window.size, False)]


def has_restricted_pools(kernel: Kernel) -> bool:
    """Only a kernel with CONFIG_DMA_RESTRICTED_POOL has that name in it."""
    return RESTRICTED.encode() in kernel.image.read(0, kernel.image.size)


def add_slots(tree: Tree, config: CellConfig, board: Board, kernel: Kernel) -> list[str]:
    """Return the parameters that the kernel needs for them. It probes in the tree's order."""
    if not (slots := config.virtio):
        return []
    if not slots.num_irqs:
        one = "an SPI" if config.arch == "arm64" else "a source"
        raise Failure(f"Linux needs interrupts for its virtio slots; give JAILHOUSE_VIRTIO() {one}")
    parent, parameters = tree.root, list[str]()
    common: dict[str, bytes | int] = {"dma-coherent": b""}
    if (window := bounce_window(config)) and has_restricted_pools(kernel):
        common["memory-region"] = _add_restricted_pool(tree.root, window)
    elif window:
        parent, parameters = _add_narrow_bus(tree.root, config, window)
    for slot in range(slots.num_slots):
        at = slots.address_of(slot)
        node = parent.add(Node(f"virtio@{at:x}", {"compatible": "virtio,mmio"}))
        interrupt = board.specifier(slots.irq_of(slot), EDGE)
        node.update({"reg": wide(at, abi.VIRTIO_SLOT_SIZE), "interrupts": interrupt, **common})
    return parameters


def _add_restricted_pool(root: Node, window: MemRegion) -> int:
    phandle = max(node.cell("phandle") for node in root.walk()) + 1
    reserved = root.add(Node("reserved-memory", {"#address-cells": 2, "#size-cells": 2}))
    reserved.update({"ranges": b""})
    pool = reserved.add(Node(f"window@{window.virt_start:x}", {"compatible": RESTRICTED}))
    pool.update({"reg": wide(window.virt_start, window.size), "phandle": phandle})
    return phandle


def _add_narrow_bus(root: Node, config: CellConfig, window: MemRegion) -> tuple[Node, list[str]]:
    """Half of the window is for bouncing. The queues come from the rest."""
    start, size = window.virt_start, window.size
    others = [bank for bank in banks(config) if not start <= bank.start < start + size]
    if start + size > LOW or size < LEAST_WINDOW or any(bank.start < LOW for bank in others):
        raise Failure(
            "this kernel lacks CONFIG_DMA_RESTRICTED_POOL, so the window must be its only RAM "
            f"below 4 GiB, and have {byte_size(LEAST_WINDOW)} or more; change the regions' "
            "virt_start, or build the kernel with that option"
        )
    terminal.warn(
        "this kernel lacks CONFIG_DMA_RESTRICTED_POOL, so when it runs short of memory it may put "
        "private data in the window, which root can read; build it with that option"
    )
    bus = root.add(Node("virtio-bus", {"compatible": "simple-bus", "ranges": b""}))
    bus.update({"#address-cells": 2, "#size-cells": 2, "dma-ranges": wide(start, start, size)})
    return bus, [f"swiotlb={size // 2 // SLAB},force", "cma=0"]


def check_slots(tree: Tree, service: Service) -> None:
    count = sum(node.is_compatible("virtio,mmio") for node in tree.root.walk())
    if count < len(service.devices):
        raise Failure(
            f'it has {count} "virtio,mmio" nodes, and the cell {len(service.devices)} devices; '
            "leave out --dtb, or begin with the tree from --dump-dtb"
        )
