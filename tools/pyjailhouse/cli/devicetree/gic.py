# SPDX-License-Identifier: GPL-2.0-only
"""The GIC in a board's tree, and which of its interrupts are in use."""

from collections.abc import Iterator

from ...check.hardware import Gic
from ...check.spans import Span
from .arm import FIRST_PPI, FIRST_SPI, GICV3, LAST_SPI, PPI, SPI, ArmBoard
from .tree import Node

FRAMES = {2: ("gicd_base", "gicc_base", "gich_base", "gicv_base"), 3: ("gicd_base", "gicr_base")}
LAYOUTS = {"arm,gic-400": (0x1000, 0x3000, 0x5000), "qcom,msm-qgic2": (0x2000, 0x1000, 0x4000)}
"""Where these have the other three frames, from the distributor. Some trees give only the first."""
SPACED_OUT = 0x20000
"""In a CPU interface this large, each of the two pages repeats for 64 KiB."""
SPIS_PER_ODMI_FRAME = 8

POOLS = {
    # property: the cells in a row, the columns of the first and of the count, and that of INTID 0
    "mbi-ranges": (2, 0, 1, 0),
    "qcom,pdc-ranges": (3, 1, 2, -FIRST_SPI),
    "qcom,mpm-pin-map": (2, 1, None, -FIRST_SPI),
    "ti,interrupt-ranges": (3, 1, 2, 0),
    "marvell,spi-ranges": (2, 0, 1, 0),
    "amlogic,channel-interrupts": (1, 0, None, -FIRST_SPI),
}
"""Routers list the SPIs that their drivers hand out at run time."""


def describe(board: ArmBoard) -> Gic:
    version = 3 if board.gic.is_compatible(GICV3) else 2
    spans = board.spans(board.gic)
    stated = len(spans)
    for model, (interface, *others) in LAYOUTS.items():
        if stated == 2 and board.gic.is_compatible(model):
            base = spans[0].start
            if spans[1].start == base + interface:
                spans += [Span(base + at, base + at + 0x1000) for at in others]
    lines = [cells for _, cells in board.interrupts(board.gic) if len(cells) > 1]
    maintenance = next((FIRST_PPI + cells[1] for cells in lines if cells[0] == PPI), None)
    frames = dict(zip(FRAMES[version], spans, strict=False))
    return Gic(version, frames, maintenance, is_guessed=len(spans) > stated)


def bases(gic: Gic) -> dict[str, int]:
    """For platform_info.arm. Like Linux, take a CPU interface's pages where they are adjacent."""
    return {
        name: frame.start
        + 0xF000 * (name in ("gicc_base", "gicv_base") and frame.size == SPACED_OUT)
        for name, frame in gic.frames.items()
    }


def msi_frames(board: ArmBoard) -> list[Node]:
    return [node for node in board.gic.children if node.is_compatible("arm,gic-v2m-frame")]


def spare_spis(board: ArmBoard) -> list[int]:
    """Those that the GIC must have and no node uses, the most promising first.

    Ones beyond the last that is used come last, since that is where MSI frames have theirs.
    """
    used, last = _used(board)
    order = (*range(last, FIRST_SPI - 1, -1), *range(min(last | 31, LAST_SPI), last, -1))
    return [irq for irq in order if irq not in used]


def last_certain_spi(board: ArmBoard) -> int:
    """A GIC has its interrupts in groups of 32."""
    return min(_used(board)[1] | 31, LAST_SPI)


def _used(board: ArmBoard) -> tuple[set[int], int]:
    """The SPIs that the tree mentions, and the last of them."""
    used = {irq for node in board.root.walk() for irq in _mentioned(board, node)}
    return used, max((irq for irq in used if irq <= LAST_SPI), default=FIRST_SPI)


def _mentioned(board: ArmBoard, node: Node) -> Iterator[int]:
    routes = [target for _, _, target in board.interrupt_map(node)]
    for _, cells in (*board.interrupts(node), *routes):
        # Wake-up controllers and inverters in front of the GIC keep its form and numbers.
        if len(cells) >= 3 and cells[0] == SPI:
            yield FIRST_SPI + cells[1]
    for name, (width, first, count, zero) in POOLS.items():
        for row in node.rows(name, *[1] * width) if name in node.properties else ():
            length = 1 if count is None else min(row[count], LAST_SPI)
            yield from range(row[first] - zero, row[first] - zero + length)
    for base in node.cells("marvell,spi-base"):
        yield from range(base, base + SPIS_PER_ODMI_FRAME)
    base = node.cell("arm,msi-base-spi")
    yield from range(base, base + min(node.cell("arm,msi-num-spis"), LAST_SPI))
