# SPDX-License-Identifier: GPL-2.0-only
"""A window: a device tree, and then a header and buffers for each device."""

from typing import NamedTuple

from ... import abi
from ...check.spans import Span
from ...descriptor import VirtioSlots
from ..devicetree.arm import spi_specifier
from ..devicetree.board import EDGE
from ..devicetree.fdt import flatten
from ..devicetree.tree import Node, Tree, wide
from ..failure import Failure
from ..wording import byte_size

PAGE = 0x1000
TREE_SIZE = PAGE
LEAST, USUAL = 64 << 10, 256 << 10
"""For each device."""


class Share(NamedTuple):
    header: Span
    buffers: Span


def usual_size(num_devices: int) -> int:
    return TREE_SIZE + num_devices * USUAL


def divide(window: Span, count: int) -> list[Share]:
    each = (window.size - TREE_SIZE) // max(count, 1) // PAGE * PAGE
    if each < LEAST:
        raise Failure(
            f"the cell's window has {byte_size(window.size)}, and {count} devices need "
            f"{byte_size(TREE_SIZE + count * LEAST)}; make that region larger"
        )
    starts = (window.start + TREE_SIZE + n * each for n in range(count))
    return [Share(Span(at, at + PAGE), Span(at + PAGE, at + each)) for at in starts]


def _interrupt(irq: int, arch: str) -> list[int]:
    """Elsewhere than on Arm it is a pin or a source, and always an edge."""
    return spi_specifier(irq, EDGE) if arch == "arm64" else [irq]


def tree(shares: list[Share], slots: VirtioSlots, is_polled: bool, arch: str) -> bytes:
    root = Node("", {"compatible": "cellblock,virtio-window"})
    root.update({"#address-cells": 2, "#size-cells": 2})
    for number, (header, buffers) in enumerate(shares):
        node = root.add(Node(f"virtio@{header.start:x}", {"compatible": "cellblock,virtio"}))
        node.update({"reg": wide(header.start, header.size, buffers.start, buffers.size)})
        if not is_polled:
            node.update({"doorbell": wide(slots.address_of(number) + abi.VIRTIO_NOTIFY)})
        if not is_polled and (irq := slots.irq_of(number)):
            node.update({"interrupts": _interrupt(irq, arch)})
    return flatten(Tree(root))
