# SPDX-License-Identifier: GPL-2.0-only
"""What a RISC-V board has of its own: the H extension, a PLIC or the AIA, and IOMMUs."""

import struct

from .... import abi
from ....check.hardware import Hardware, HartIrqchip
from ....check.spans import Span
from ....descriptor import SystemConfig
from ....numbering import number_list
from ...devicetree import dma
from ...devicetree.board import cpu_id
from ...devicetree.riscv import APLIC, RiscvBoard, extensions, isa_base
from ...devicetree.tree import Tree
from ...failure import About, Failure
from .. import bindings
from ..board import uarts
from ..board.layout import BoardLayout
from ..board.machine import NO_WAITING, BoardMachine
from ..board.pci import NO_DEVICE_ID, TreeDevice
from ..draft import CellDraft, Function, Iommu, Sources
from ..linux_state import LinuxState
from ..stock import PAGE
from ..timing import Timing


class RiscvLayout(BoardLayout):
    uart, slots, watchdog = uarts.emulated("8250", 0, 0x10000000), 0x10001000, 0x100C0000
    controller = "an interrupt controller"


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

    def iommu_obstacle(self) -> str:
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
            )
        )

    def require_hypervisor_support(self, assume_psci: bool = False) -> None:
        with About(self.label):
            self.require_cpus()
            self.require_h()
            self.require_controller()
            self.require_guest_files()

    def require_h(self) -> None:
        cpus = self.board.cpus()
        if any(isa_base(cpu) == "rv32" for cpu in cpus):
            raise Failure("the tree's harts have 32 bits; use a board with RV64")
        if lacking := [cpu_id(cpu) for cpu in cpus if "h" not in extensions(cpu)]:
            which = "its harts" if len(lacking) == len(cpus) else f"hart {number_list(lacking)}"
            raise Failure(
                f"the tree has no H extension for {which}; use a board that has it (QEMU: -cpu "
                "rv64,h=true), and boot Linux on it without another hypervisor"
            )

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
        return ["modprobe.blacklist=kvm"]

    def irqchips(self) -> Sources:
        return Sources(self.board.hull(self.board.controller).start)

    def _controllers(self) -> list[Span]:
        return [self.board.hull(node) for node in (self.board.controller, self.board.imsic)]

    def platform(self) -> tuple[bytes, dict[str, str]]:
        chip, files = self._controllers()
        notes = {"irqchip_base": "The APLIC of S-mode" if self.board.imsic else "The PLIC"}
        return struct.pack("<4Q", chip.start, chip.size, files.start, files.size), notes

    def occupied(self) -> list[Span]:
        return [span.widened(PAGE) for span in self._controllers() if span.size]

    def iommu_at(self, address: int) -> Iommu:
        return Iommu(abi.IOMMU_RISCV, Span(address, address + PAGE))

    def layout(self, cell: CellDraft, system: SystemConfig) -> RiscvLayout:
        return RiscvLayout(cell, system, self.occupied())

    def spare_irqs(self, system: SystemConfig) -> list[int]:
        return self.board.spare_sources()

    def pci_device(self, domain: int, bdf: int) -> RiscvDevice:
        return RiscvDevice(self.board, domain, bdf)
