# SPDX-License-Identifier: GPL-2.0-only
"""An arm64 board's tree."""

from .board import Board, Reference
from .tree import Node, Tree

SPI, PPI = 0, 1
FIRST_PPI, FIRST_SPI, LAST_SPI = 16, 32, 1019
GICV3, ITS = "arm,gic-v3", "arm,gic-v3-its"
GICV2 = ("arm,gic-400", "arm,cortex-a15-gic", "arm,cortex-a7-gic", "qcom,msm-qgic2")
TIMERS = ("arm,armv8-timer", "arm,armv7-timer")
WAKEUP_CONTROLLERS = ("fsl,imx8mq-gpc",)
"""They stand in front of the GIC with its numbers, and its inputs work without them."""


def spi_specifier(irq: int, trigger: int) -> list[int]:
    return [SPI, irq - FIRST_SPI, trigger]


class ArmBoard(Board):
    arch, irq_range, iommu_model = "arm64", range(FIRST_SPI, LAST_SPI + 1), "arm,smmu-v3"

    def __init__(self, tree: Tree, running: bool, fix: str) -> None:
        super().__init__(tree, running, fix)
        self.gic = self.controller = self._need("GIC", self.compatible_with(GICV3, *GICV2))
        self.timer = self._need("architected timer", self.compatible_with(*TIMERS))

    def irq_of(self, interrupt: Reference) -> int:
        controller, cells = interrupt
        is_spi = controller is self.gic and len(cells) > 1 and cells[0] == SPI
        return FIRST_SPI + cells[1] if is_spi else 0

    def flaw_of(self, specifier: list[int]) -> str:
        is_usable = len(specifier) >= 3 and specifier[0] in (SPI, PPI)
        return "" if is_usable else "neither an SPI nor a PPI"

    def specifier(self, irq: int, trigger: int) -> list[int]:
        return spi_specifier(irq, trigger)

    def is_core(self, node: Node) -> bool:
        return self.gic in node.lineage()

    def is_coherent(self, node: Node) -> bool:
        return any("dma-coherent" in each.properties for each in node.lineage())

    def follow_interrupt(self, parent: Node, address: list[int], cells: list[int]) -> Reference:
        parent, cells = super().follow_interrupt(parent, address, cells)
        return Reference(self.gic if parent.is_compatible(*WAKEUP_CONTROLLERS) else parent, cells)

    def pmus(self) -> list[Node]:
        """The CPUs' own."""
        return [
            node
            for node in self.root.children
            if node.is_enabled()
            and any(name.endswith(("-pmu", "-pmuv3")) for name in node.strings("compatible"))
        ]

    def pmu_has_spis(self) -> bool:
        """The hypervisor cannot use such a PMU."""
        return bool(self.pmus()) and all(map(self.irqs, self.pmus()))

    def its_nodes(self) -> list[Node]:
        return [node for node in self.gic.children if node.is_compatible(ITS) and node.is_enabled()]
