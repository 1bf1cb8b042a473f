# SPDX-License-Identifier: GPL-2.0-only
"""What an arm64 board needs."""

from collections.abc import Iterator

from ... import abi
from ...diag import Refusal, refusal
from ..bringup.arm.machine import ArmMachine
from ..report import describe
from .board import BoardSurvey, iommu, ram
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


def _el2(survey: BoardSurvey[ArmMachine]) -> Verdict:
    answer = survey.cpus
    if isinstance(answer, int):
        return Verdict()
    if isinstance(answer, Refusal) and answer.name == "GIC_VERSION":
        return Verdict(SKIPPED, "this cannot be told without a suitable GIC; see to that first")
    if isinstance(answer, Refusal):
        return Verdict(MISSING, describe(answer))
    if survey.has_kvm:
        return Verdict(MISSING, describe(refusal("KVM_ACTIVE")))
    return Verdict(SKIPPED, describe(answer))


def _pseudo_nmi(survey: Survey) -> Verdict:
    in_use = survey.is_set("irqchip.gicv3_pseudo_nmi")
    if isinstance(survey.cpus, int):
        in_use = bool(survey.cpus & abi.BOOT_PSEUDO_NMI)
    # Only enabling tells how many security states the GIC has.
    return Verdict(SKIPPED, describe(refusal("GIC_PSEUDO_NMI"))) if in_use else Verdict()


def _tree(survey: BoardSurvey[ArmMachine]) -> Verdict:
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
    return iommu(board, "coherent SMMUv3", "IOMMU_IN_USE")


def verdicts() -> Iterator[tuple[str, Verdict]]:
    survey = BoardSurvey(ArmMachine)
    yield from installation(survey, "jailhouse.bin")
    yield "EL2, without KVM or VHE", _el2(survey)
    yield "Two or more CPUs", two_cpus(survey)
    yield "CPU hotplug", hotplug(", and boot firmware with PSCI")
    yield "Device tree", _tree(survey)
    yield "PSCI", survey.by_tree(lambda _, board: required(board.require_psci))
    yield "GIC with virtualization", survey.by_tree(_gic)
    yield "GIC maintenance interrupt", survey.by_tree(_maintenance)
    yield "GIC with one ITS at most", survey.by_tree(_lpis)
    yield "GIC without pseudo-NMIs", _pseudo_nmi(survey)
    yield "RAM set aside", survey.by_tree(ram)
    yield "DMA isolation", survey.by_tree(_dma)
