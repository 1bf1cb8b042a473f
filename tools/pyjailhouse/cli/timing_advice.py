# SPDX-License-Identifier: GPL-2.0-only
"""What the commands that start a cell say of its interrupt mode and colours."""

from collections.abc import Iterable, Sequence

from ..check import Finding
from ..check.cache import DMA_HAZARD, has_dma_hazard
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
    if has_dma_hazard(config):
        terminal.warn(f'cell "{config.name}": {"; ".join(DMA_HAZARD)}')


def warn_of_colors(
    findings: Iterable[Finding], cells: Sequence[CellConfig], first: int = 0
) -> None:
    """What the checker has found about the colours of those cells, from that index on."""
    for finding in findings:
        if finding.config > first and finding.rule in ("COLORS_OVERLAP", "COLORED_DMA"):
            terminal.warn(f'cell "{cells[finding.config - 1].name}": {finding.text}')
