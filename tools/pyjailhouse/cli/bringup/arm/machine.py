# SPDX-License-Identifier: GPL-2.0-only
"""What an arm64 board has of its own: PSCI, a GIC with its ITS, SMMUs and a PMU."""

import struct
from glob import glob

from .... import abi
from ....check.findings import SMMU_SIZE
from ....check.hardware import Gic, Hardware
from ....check.spans import Span
from ....descriptor import SystemConfig
from ... import pmu
from ...devicetree import gic
from ...devicetree.arm import ITS, ArmBoard
from ...devicetree.tree import Node, Tree
from ...failure import About, Failure
from ...wording import event_name
from ..board import uarts
from ..board.layout import BoardLayout
from ..board.machine import NO_WAITING, BoardMachine
from ..board.pci import NO_DEVICE_ID, TreeDevice
from ..draft import CellDraft, Distributor, Function, Iommu
from ..linux_state import LinuxState
from ..stock import PAGE
from ..timing import Timing

LINUXS_SMMUS = "/sys/class/iommu/smmu3.*"
FREE_EL2 = ("kvm-arm.mode=none", "id_aa64mmfr1.vh=0")
NO_LPIS = [f"irqchip.gicv3_nolpi={word}" for word in ("1", "y", "Y", "on", "true")]
PSCI_CPU_ON = 0xC4000003
USUAL_MAINTENANCE_IRQ = 25


class ArmLayout(BoardLayout):
    uart, slots, watchdog = uarts.emulated("PL011", 2, 0x09000000), 0x0A000000, 0x090C0000
    controller = "the GIC"


class ArmDevice(TreeDevice):
    def __init__(self, board: ArmBoard, has_its: bool, domain: int, bdf: int) -> None:
        super().__init__(board, domain, bdf)
        self._has_its = has_its

    def route_messages(self, function: Function, cell: CellDraft) -> Function:
        device_id = self.id_at("msi", ITS)
        if device_id is not None and self.twin("msi", ITS, ()):
            device_id = None
        if not self._has_its or cell.timing.irq != "virtual" or device_id is None:
            function = function._replace(msi_vectors=0, msix_vectors=0)
        return function._replace(device_id=NO_DEVICE_ID if device_id is None else device_id)


class ArmMachine(BoardMachine):
    board: ArmBoard
    numbers_messages, irq_noun = True, "SPI"
    free_iommu = ("initcall_blacklist=arm_smmu_driver_init", NO_WAITING)

    def __init__(self, label: str, tree: Tree, linux: LinuxState, running: bool = False) -> None:
        board = ArmBoard(tree, running, "the hypervisor needs a GICv2 or later")
        super().__init__(label, board, linux, running)
        self.gic: Gic = gic.describe(self.board)

    def absent_events(self) -> set[int]:
        return pmu.absent_events() if self.is_running else set()

    def drives_one_its(self) -> bool:
        is_off = any(word in NO_LPIS for word in self.parameters)
        return len(self.board.its_nodes()) == 1 and not is_off

    def iommu_obstacle(self) -> str:
        if self.is_running and glob(LINUXS_SMMUS):
            return f"Linux drives the SMMU; boot with {' '.join(self.free_iommu)}"
        return ""

    def survey(self) -> Hardware:
        return (
            super()
            .survey()
            ._replace(
                gic=self.gic,
                last_spi=gic.last_certain_spi(self.board),
                pmu_has_spis=self.board.pmu_has_spis(),
                absent_events=self.absent_events(),
            )
        )

    def require_hypervisor_support(self, assume_psci: bool = False) -> None:
        with About(self.label):
            self.require_cpus()
            if not assume_psci:
                self.require_psci()
            self.require_gic()

    def require_psci(self) -> None:
        nodes = [
            node
            for node in self.board.root.walk()
            if node.is_enabled() and node.is_compatible("arm,psci-1.0", "arm,psci-0.2", "arm,psci")
        ]
        methods = {way for cpu in self.board.cpus() for way in cpu.strings("enable-method")}
        if not nodes or methods - {"psci"}:
            raise Failure(
                "the tree has no PSCI, with which CPUs change hands; boot with firmware that has "
                'it, such as TF-A. If that adds it to the tree, pass --psci to "config create"'
            )
        if nodes[0].strings("method") == ["hvc"]:
            raise Failure(
                'the tree has PSCI through "hvc", so another hypervisor holds EL2; '
                "have the boot loader enter Linux at EL2 (QEMU: -machine virtualization=on)"
            )
        is_standard = nodes[0].is_compatible("arm,psci-1.0", "arm,psci-0.2")
        if not is_standard and nodes[0].cell("cpu_on") != PSCI_CPU_ON:
            raise Failure("the tree has PSCI 0.1 with numbers of its own; update the firmware")

    def require_gic(self) -> None:
        node = self.board.gic
        if missing := [
            name for name in gic.FRAMES[self.gic.version] if name not in self.gic.frames
        ]:
            raise Failure(
                f"the tree's GIC, {node.path}, does not give {' and '.join(missing)}; "
                "if the chip can virtualize interrupts, add the frames to its reg"
            )
        if node.cell("#redistributor-regions", 1) > 1:
            raise Failure(
                f"{node.path} has redistributors in several regions, and a config has room for "
                "one; boot with the CPUs of the first, and remove the others from the tree"
            )

    def accepted(self, timing: Timing) -> Timing:
        if timing.irq != "virtual" and self.gic.version != 3:
            raise Failure(
                f"{timing.irq} interrupts need a GICv3, and this board has a GICv2; "
                "use virtual ones"
            )
        if timing.ways or timing.bandwidth:
            raise Failure(
                "only a PC allocates cache ways and bandwidth; use --colors and --budget instead"
            )
        if timing.budget:
            _require_event(self, timing.budget.event)
        return timing

    def needed_parameters(self) -> list[str]:
        return [*FREE_EL2, *NO_LPIS[:1] * (len(self.board.its_nodes()) > 1)]

    def irqchips(self) -> Distributor:
        return Distributor(gic.bases(self.gic)["gicd_base"])

    def platform(self) -> tuple[bytes, dict[str, str]]:
        bases, notes = gic.bases(self.gic), {}
        addresses = [bases.get(f"gic{part}_base", 0) for part in "dchvr"]
        maintenance = self.gic.maintenance_irq or USUAL_MAINTENANCE_IRQ
        if self.gic.maintenance_irq is None:
            notes["maintenance_irq"] = "The tree names none, and this is the usual one"
        if self.gic.is_guessed:
            notes["gich_base"] = (
                "The tree lacks these two. This kind of GIC has them here, if at all"
            )
        return struct.pack("<BB2x5Q", min(maintenance, 0xFF), self.gic.version, *addresses), notes

    def occupied(self) -> list[Span]:
        """Trees often give only the first of a CPU interface's two pages."""
        board = self.board
        spans = [span for node in (board.gic, *board.its_nodes()) for span in board.spans(node)]
        for name, base in gic.bases(self.gic).items():
            spans.append(Span(base, base + (PAGE if name == "gicd_base" else 2 * PAGE)))
        return [span.widened(PAGE) for span in spans]

    def roots_nodes(self) -> list[Node]:
        return [*super().roots_nodes(), *gic.msi_frames(self.board)]

    def iommu_at(self, address: int) -> Iommu:
        return Iommu(abi.IOMMU_SMMUV3, Span(address, address + SMMU_SIZE))

    def layout(self, cell: CellDraft, system: SystemConfig) -> ArmLayout:
        return ArmLayout(cell, system, self.occupied())

    def spare_irqs(self, system: SystemConfig) -> list[int]:
        return gic.spare_spis(self.board)

    def pci_device(self, domain: int, bdf: int) -> ArmDevice:
        return ArmDevice(self.board, self.drives_one_its(), domain, bdf)


def _require_event(machine: ArmMachine, event: int) -> None:
    if machine.board.pmu_has_spis():
        raise Failure(
            "a budget needs a PMU whose interrupt is a PPI, and this board's has SPIs; "
            "do without a budget"
        )
    if event in (absent := machine.absent_events()):
        others = [name for name, number in pmu.KNOWN.items() if number not in absent]
        raise Failure(
            f"this board's PMU does not count {event_name(event)}; end the budget with another "
            f"event, as in :{(others or list(pmu.listed_events()))[-1]}"
        )
