# SPDX-License-Identifier: GPL-2.0-only
"""What still shares the cache with a cell that has colours. The firmware lets all of it pass."""

from collections.abc import Sequence

from .. import abi, colors
from ..descriptor import CellConfig, Colors
from ..numbering import number_list
from .dma import device_regions
from .findings import Subject

DMA_HAZARD = (
    "it has a device and coloured RAM, where DMA would overwrite others' pages",
    "if that device does DMA, keep its buffers in a region without colours",
)


def own_ram(cell: Subject) -> None:
    """A cell that has colours uses them for all RAM that it does not share."""
    for item, span in cell.physical.items() if cell.pattern else ():
        flags = cell.regions[item].flags
        if not flags & (abi.MEM_COLORED | abi.MEM_IO | abi.MEM_ROOTSHARED):
            problem = (
                f"mem_regions[{item}] {span} is RAM that is not coloured, and uses all colours"
            )
            fix = "add JAILHOUSE_MEM_COLORED, unless a device does DMA there"
            cell.warn("UNCOLORED_RAM", item, problem, fix)


def has_dma_hazard(config: CellConfig) -> bool:
    """Whether it has coloured RAM, a device besides its console, and no stream for that."""
    is_colored = any(region.is_colored() for region in config.memory_regions)
    return is_colored and bool(device_regions(config)) and not config.stream_ids


def devices(cell: Subject) -> None:
    """DMA takes physical addresses, and runs on into the pages of other colours."""
    if cell.pattern and has_dma_hazard(cell.config):
        cell.warn("COLORED_DMA", 0, *DMA_HAZARD)


def _compare(cell: Subject, ours: Colors, theirs: Colors, other: str) -> None:
    count = max(ours.count, theirs.count)
    if common := colors.numbers(ours.pattern & theirs.pattern, count):
        problem = f"it shares colour{'s' * (len(common) > 1)} {number_list(common)} of {count}"
        cell.warn("COLORS_OVERLAP", 0, f"{problem} with {other}", "give each its own")
    if ours.count != theirs.count:
        problem = f"it divides the cache into {ours.count} colours, and {other} into {theirs.count}"
        cell.warn("COLORS_DIFFER", 0, problem, "count alike, so that a number means one colour")


def neighbours(cells: Sequence[Subject]) -> None:
    """If one cell has colours, then the others and the hypervisor have different ones."""
    root = cells[0]
    if not (first := next((cell for cell in cells[1:] if cell.pattern), None)):
        return
    victim = f'so it can evict the lines of cell "{first.config.name}"'
    fix = "move its heavy work to a Linux cell with colours"
    fix = fix if root.config.budget or root.is_riscv else f"give root a budget, and {fix}"
    root.warn("UNCOLORED_ROOT", 0, f"Linux's RAM cannot be coloured, {victim}", fix)
    if not root.config.colors and not root.is_riscv:
        problem = f"the hypervisor has no colours, {victim}"
        root.warn("UNCOLORED_HYPERVISOR", 0, problem, "give hypervisor_memory some of its own")

    earlier: list[tuple[Colors, str]] = []
    for cell in cells:
        if not (ours := cell.config.colors):
            if not cell.is_root:
                cell.warn("UNCOLORED_CELL", 0, f"it has no colours, {victim}", "give it its own")
        elif ours.pattern:
            for theirs, other in earlier:
                _compare(cell, ours, theirs, other)
            name = "the hypervisor" if cell.is_root else f'cell "{cell.config.name}"'
            earlier.append((ours, name))
