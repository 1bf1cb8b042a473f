# SPDX-License-Identifier: GPL-2.0-only
"""What an arm64 board needs."""

import os
from collections.abc import Callable, Iterator

from ... import abi
from ...diag import Refusal, refusal
from ..bringup import machine
from ..bringup.arm.machine import ArmMachine
from ..devicetree import dma
from ..failure import Failure
from ..report import describe
from .common import (
    MISSING,
    OPTIONAL,
    SKIPPED,
    Survey,
    Verdict,
    hotplug,
    installation,
    required,
    two_cpus,
)

KVM = "/sys/class/misc/kvm"
NO_TREE = "this is told from a device tree; boot with one, or check it in the board's manual"


class BoardSurvey(Survey):
    """And those of the device tree."""

    def __init__(self) -> None:
        super().__init__()
        self.has_tree = machine.is_described()
        self.board: machine.Machine | Failure
        try:
            self.board = machine.running() if self.has_tree else Failure(NO_TREE)
        except Failure as error:
            self.board = error


def _el2(survey: Survey) -> Verdict:
    answer = survey.cpus
    if isinstance(answer, int):
        return Verdict()
    if isinstance(answer, Refusal) and answer.name == "GIC_VERSION":
        return Verdict(SKIPPED, "this cannot be told without a suitable GIC; see to that first")
    if isinstance(answer, Refusal):
        return Verdict(MISSING, describe(answer))
    if os.path.exists(KVM):
        return Verdict(MISSING, describe(refusal("KVM_ACTIVE")))
    return Verdict(SKIPPED, describe(answer))


def _pseudo_nmi(survey: Survey) -> Verdict:
    in_use = survey.is_set("irqchip.gicv3_pseudo_nmi")
    if isinstance(survey.cpus, int):
        in_use = bool(survey.cpus & abi.BOOT_PSEUDO_NMI)
    # Only enabling tells how many security states the GIC has.
    return Verdict(SKIPPED, describe(refusal("GIC_PSEUDO_NMI"))) if in_use else Verdict()


def _tree(survey: BoardSurvey) -> Verdict:
    if survey.has_tree:
        return Verdict()
    return Verdict(
        OPTIONAL,
        '"enable --auto" and "config create" need one, and cannot use ACPI; '
        "write the system config by hand, or boot with a tree and acpi=off",
    )


def _gic(survey: Survey, board: ArmMachine) -> Verdict:
    if isinstance(survey.cpus, Refusal) and survey.cpus.name == "GIC_VERSION":
        return Verdict(
            MISSING,
            f"the CPUs have no interface to this GICv{board.gic.version} that the hypervisor can "
            "use; have the boot firmware enable the GIC's system registers",
        )
    return required(board.require_gic)


def _maintenance(_: Survey, board: ArmMachine) -> Verdict:
    if board.gic.maintenance_irq is not None:
        return Verdict()
    return Verdict(
        OPTIONAL,
        f"{board.board.gic.path} has no interrupts property; "
        "take maintenance_irq from the chip's manual, though it is 25 on most",
    )


def _lpis(survey: Survey, board: ArmMachine) -> Verdict:
    if survey.enabled or len(board.board.its_nodes()) < 2 or survey.is_set("irqchip.gicv3_nolpi"):
        return Verdict()
    return Verdict(MISSING, describe(refusal("GIC_LPIS", 0)))


def _dma(_: Survey, board: ArmMachine) -> Verdict:
    if not (units := dma.iommus(board.board)):
        return Verdict(
            OPTIONAL,
            "the board has no coherent SMMUv3; give devices with DMA only to cells that you trust",
        )
    if board.iommu_obstacle():
        return Verdict(
            OPTIONAL, describe(refusal("IOMMU_IN_USE", board.board.spans(units[0])[0].start))
        )
    return Verdict()


def _ram(_: Survey, board: ArmMachine) -> Verdict:
    if board.set_aside():
        return Verdict()
    return Verdict(
        OPTIONAL,
        'only "enable --auto" works without, by taking RAM from Linux; '
        '"config create" prints how to set some aside',
    )


def _by_tree(survey: BoardSurvey, check: Callable[[Survey, ArmMachine], Verdict]) -> Verdict:
    if not isinstance(survey.board, ArmMachine):
        return Verdict(SKIPPED, str(survey.board))
    try:
        return check(survey, survey.board)
    except Failure as error:
        return Verdict(SKIPPED, str(error))


def verdicts() -> Iterator[tuple[str, Verdict]]:
    survey = BoardSurvey()
    yield from installation(survey, "jailhouse.bin")
    yield "EL2, without KVM or VHE", _el2(survey)
    yield "Two or more CPUs", two_cpus(survey)
    yield "CPU hotplug", hotplug(", and boot firmware with PSCI")
    yield "Device tree", _tree(survey)
    yield "PSCI", _by_tree(survey, lambda _, board: required(board.require_psci))
    yield "GIC with virtualization", _by_tree(survey, _gic)
    yield "GIC maintenance interrupt", _by_tree(survey, _maintenance)
    yield "GIC with one ITS at most", _by_tree(survey, _lpis)
    yield "GIC without pseudo-NMIs", _pseudo_nmi(survey)
    yield "RAM set aside", _by_tree(survey, _ram)
    yield "DMA isolation", _by_tree(survey, _dma)
