# SPDX-License-Identifier: GPL-2.0-only
"""What Linux needs of a cell's interrupt mode and colours."""

from .. import abi
from ..descriptor import CellConfig
from . import terminal
from .failure import Failure


def require_trusted_eoi(irq_mode: str) -> None:
    if irq_mode == "direct":
        raise Failure(
            "Linux in a cell does not split priority drop from deactivation, which direct "
            "interrupts need; add JAILHOUSE_CELL_TRUSTED_EOI to its config, or use --irq trusted"
        )


def warn_of_dma(config: CellConfig) -> None:
    regions = config.memory_regions
    has_device = any(r.flags & (abi.MEM_IO | abi.MEM_ROOTSHARED) == abi.MEM_IO for r in regions)
    if has_device and any(region.is_ram() and region.is_colored() for region in regions):
        terminal.warn(
            f'cell "{config.name}" has coloured RAM, so a device that does DMA there overwrites '
            "others' pages; give it only devices that do none, or no colours"
        )
