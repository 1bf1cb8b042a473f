# SPDX-License-Identifier: GPL-2.0-only
"""What a RISC-V board has of its own: the H extension or PMP, a PLIC or the AIA, and IOMMUs."""

import functools
import struct
from collections.abc import Sequence

from .... import abi
from ....check.hardware import OPENSBI, Hardware, HartIrqchip
from ....check.spans import Span
from ....descriptor import SystemConfig
from ....diag import Refusal
from ....driver import Driver
from ....numbering import number_list
from ...devicetree import dma
from ...devicetree.board import cpu_id
from ...devicetree.riscv import APLIC, RiscvBoard, extensions, isa_base
from ...devicetree.tree import Tree
from ...failure import About, Failure
from .. import bindings
from ..board.machine import NO_WAITING, BoardMachine
from ..board.pci import NO_DEVICE_ID, TreeDevice
from ..draft import CellDraft, Function, Iommu, Sources
from ..linux_state import LinuxState
from ..stock import PAGE
from ..timing import Timing
from .layout import FencedLayout, RiscvLayout

USUAL_PMP_ENTRIES = 8
"""A tree does not tell, and chips that run Linux have at least these."""


class RiscvDevice(TreeDevice):
    _board: RiscvBoard

    def route_messages(self, function: Function, cell: CellDraft) -> Function:
        """None may go to a spare hart, and Linux spreads them over all that it has."""
        function = function._replace(device_id=NO_DEVICE_ID)
        if not self._board.imsic or cell.spares:
            return function._replace(msi_vectors=0, msix_vectors=0)
        table = self.msix_table(function) if self.answers else function.msix_table
        # A config has one address for both where the table is and where the cell sees it.
        if table.size and self.on_bus(table) == table.start:
            return function._replace(msix_table=table)
        return function


class RiscvMachine(BoardMachine):
    board: RiscvBoard
    numbers_messages, colors_hypervisor, irq_noun = False, False, "source"
    free_iommu = ("initcall_blacklist=riscv_iommu_platform_driver_init", NO_WAITING)

    def __init__(self, label: str, tree: Tree, linux: LinuxState, running: bool = False) -> None:
        board = RiscvBoard(tree, running, "the hypervisor needs one of them")
        super().__init__(label, board, linux, running)
        self.uses_monitor = not self.has_h

    def iommu_obstacle(self) -> str:
        if self.uses_monitor:
            return "PMP fences only the harts; give a cell no DMA device unless it is trusted"
        if self.is_running and bindings.bound(dma.iommus(self.board)):
            return f"Linux drives the IOMMU; boot with {' '.join(self.free_iommu)}"
        return ""

    def survey(self) -> Hardware:
        board, (chip, files) = self.board, self._controllers()
        return (
            super()
            .survey()
            ._replace(
                irqchip=HartIrqchip(chip, files, last_source=len(board.irq_range)),
                riscv_iommus=[
                    board.hull(unit).start for unit in board.compatible_with(board.iommu_model)
                ],
                lacks_monitor=self._monitors_entries == 0,
            )
        )

    def require_hypervisor_support(self, assume_psci: bool = False) -> None:
        with About(self.label):
            self.require_cpus()
            self.require_rv64()
            self.require_h_or_plic()
            self.require_controller()
            self.require_guest_files()

    def require_rv64(self) -> None:
        if any(isa_base(cpu) == "rv32" for cpu in self.board.cpus()):
            raise Failure("the tree's harts have 32 bits; use a board with RV64")

    @functools.cached_property
    def has_h(self) -> bool:
        return all("h" in extensions(cpu) for cpu in self.board.cpus())

    def choose_monitor(self) -> None:
        if self.board.imsic:
            raise Failure("the monitor needs a PLIC, and this board has the AIA; do without it")
        self.uses_monitor = True

    def require_g_stage(self) -> None:
        if not self.has_h:
            raise Failure(
                "the G-stage needs the H extension, which these harts lack; do without it"
            )

    @functools.cached_property
    def _monitors_entries(self) -> int | None:
        """0 if the board has no monitor, and None if the driver does not tell."""
        if not self.is_running:
            return None
        try:
            with Driver() as driver:
                return driver.check_cpus() >> abi.BOOT_ENTRIES_SHIFT
        except OSError as error:
            return 0 if isinstance(error, Refusal) and error.name == "NO_MONITOR" else None

    @property
    def pmp_entries(self) -> int:
        """0 if cells run under H."""
        return (self._monitors_entries or USUAL_PMP_ENTRIES) if self.uses_monitor else 0

    def require_h_or_plic(self) -> None:
        if self.board.imsic and not self.has_h:
            raise Failure(
                "the tree has no H extension, and with the AIA, PMP cannot stand in for that; "
                "use a board that has H or a PLIC, and boot Linux without another hypervisor"
            )

    def instructions(self, reserve: Span | None, devices: Sequence[str]) -> str:
        text = super().instructions(reserve, devices)
        if not self.uses_monitor or self._monitors_entries:
            return text
        why = "As asked," if self.has_h else "These harts lack the H extension, so"
        return f"{why} PMP fences the cells. Boot the board with\n{OPENSBI}.\n\n{text}"

    def require_controller(self) -> None:
        board, node = self.board, self.board.controller
        if len(board.controllers) > 1:
            raise Failure(
                f"the tree has {len(board.controllers)} interrupt controllers for S-mode, and a "
                "config has room for one; boot with the harts and devices of the first"
            )
        if node.is_compatible(APLIC) and not board.imsic:
            raise Failure(
                f"{node.path} is an APLIC that sends no messages; use a board with an IMSIC or a "
                "PLIC (QEMU: aia=aplic-imsic,aia-guests=1 or aia=none)"
            )
        if not board.spans(node) or not board.irq_range:
            raise Failure(f"{node.path} has no registers or no sources; correct the tree")
        wired = board.interrupt_files() if board.imsic else board.targets(node)
        if unwired := [cpu_id(cpu) for cpu in board.cpus() if cpu not in wired]:
            raise Failure(
                f"{(board.imsic or node).path} does not interrupt the S-mode of hart "
                f"{number_list(unwired)}; correct its interrupts-extended"
            )

    def require_guest_files(self) -> None:
        board = self.board
        if board.imsic and not board.imsic.cell("riscv,guest-index-bits"):
            raise Failure(
                f"{board.imsic.path} has no guest interrupt files; use a board that has them "
                "(QEMU: aia-guests=1)"
            )

    def accepted(self, timing: Timing) -> Timing:
        """No invalidation leaves a cell's harts. With the AIA, interrupts are direct anyway."""
        if timing.irq != "virtual" and not self.board.imsic:
            raise Failure(
                f"{timing.irq} interrupts need the AIA, and this board has a PLIC; use virtual ones"
            )
        if timing.ways or timing.bandwidth:
            raise Failure("only a PC allocates cache ways and bandwidth; use --colors instead")
        if timing.budget:
            raise Failure("on RISC-V, the hypervisor has no budgets; do without one")
        irq = "trusted" if timing.flags & abi.CELL_TRUSTED_EOI else "virtual"
        return timing._replace(irq=irq, local_tlbi=False)

    def needed_parameters(self) -> list[str]:
        return [] if self.uses_monitor else ["modprobe.blacklist=kvm"]

    def irqchips(self) -> Sources:
        return Sources(self.board.hull(self.board.controller).start)

    def _controllers(self) -> list[Span]:
        return [self.board.hull(node) for node in (self.board.controller, self.board.imsic)]

    def platform(self) -> tuple[bytes, dict[str, str]]:
        chip, files = self._controllers()
        notes = {"irqchip_base": "The APLIC of S-mode" if self.board.imsic else "The PLIC"}
        if self.pmp_entries:
            notes["pmp_entries"] = 'Of each hart, as "jailhouse hardware check" counts them'
        places = chip.start, chip.size, files.start, files.size
        return struct.pack("<4QI", *places, self.pmp_entries), notes

    def occupied(self) -> list[Span]:
        return [span.widened(PAGE) for span in self._controllers() if span.size]

    def drives_iommus(self) -> bool:
        return not self.uses_monitor

    def iommu_at(self, address: int) -> Iommu:
        return Iommu(abi.IOMMU_RISCV, Span(address, address + PAGE))

    def layout(self, cell: CellDraft, system: SystemConfig) -> RiscvLayout:
        if not system.riscv_pmp_entries or cell.timing.g_stage:
            return RiscvLayout(cell, system, self.occupied())
        layout = FencedLayout(cell, system, self.occupied())
        layout.other_way = ", or add --g-stage" * self.has_h
        return layout

    def spare_irqs(self, system: SystemConfig) -> list[int]:
        return self.board.spare_sources()

    def pci_device(self, domain: int, bdf: int) -> RiscvDevice:
        return RiscvDevice(self.board, domain, bdf)
