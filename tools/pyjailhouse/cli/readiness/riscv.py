# SPDX-License-Identifier: GPL-2.0-only
"""What a RISC-V board needs. The driver names only the first lack, so the tree tells the rest."""

from collections.abc import Callable, Iterator

from ... import abi
from ...check.hardware import OPENSBI
from ...diag import Refusal, refusal
from ..bringup.riscv.machine import RiscvMachine
from ..devicetree.riscv import extensions
from ..report import describe
from .board import BoardSurvey, iommu, ram
from .common import MISSING, OPTIONAL, Survey, Verdict, hotplug, installation, required, two_cpus

OF_KVM, OF_FILES = ("KVM_LOADED",), ("NO_GUEST_FILE",)
WITHOUT_H = f"without it, cells are fenced with PMP; boot with {OPENSBI}"
OF_CONTROLLER = ("IRQCHIP_KIND", "HART_UNWIRED")


def _by_driver_or_tree(
    survey: BoardSurvey[RiscvMachine],
    refused: Refusal | None,
    check: Callable[[Survey, RiscvMachine], Verdict],
) -> Verdict:
    """The tree has the more exact words, and the driver knows more."""
    verdict = survey.by_tree(check)
    if refused and verdict.availability != MISSING:
        return Verdict(MISSING, describe(refused))
    return verdict


def _h(survey: BoardSurvey[RiscvMachine]) -> Verdict:
    answer = survey.cpus
    if isinstance(answer, int) and answer & abi.BOOT_MONITOR:
        entries = answer >> abi.BOOT_ENTRIES_SHIFT
        return Verdict(
            OPTIONAL,
            f"without it, the monitor fences cells with {entries} entries of PMP, and their "
            "memory is contiguous; use harts that have it for pools, colours or an IOMMU",
        )
    if isinstance(answer, int) or survey.refusal(*OF_KVM, *OF_CONTROLLER, *OF_FILES):
        return Verdict()
    verdict = survey.by_tree(_h_by_tree)
    if verdict.availability == MISSING or not isinstance(answer, Refusal):
        return verdict
    return Verdict(MISSING, describe(answer))


def _h_by_tree(_: Survey, board: RiscvMachine) -> Verdict:
    for requirement in board.require_rv64, board.require_h_or_plic:
        if (verdict := required(requirement)).availability == MISSING:
            return verdict
    return Verdict() if board.has_h else Verdict(OPTIONAL, WITHOUT_H)


def _kvm(survey: BoardSurvey[RiscvMachine]) -> Verdict:
    if not survey.has_kvm and not survey.refusal(*OF_KVM):
        return Verdict()
    busy = describe(refusal("KVM_LOADED"))
    return Verdict(MISSING, f"{busy}, or use a kernel that does not have it built in")


def _tree(survey: BoardSurvey[RiscvMachine]) -> Verdict:
    if survey.has_tree:
        return Verdict()
    return Verdict(MISSING, "the hypervisor cannot use ACPI here; boot with a tree and acpi=off")


def _controller(_: Survey, board: RiscvMachine) -> Verdict:
    return required(board.require_controller)


def _files(_: Survey, board: RiscvMachine) -> Verdict:
    if board.board.imsic:
        return required(board.require_guest_files)
    if not board.has_h:
        return Verdict(OPTIONAL, "behind PMP, a cell needs none; without them, it has no MSIs")
    return Verdict(
        OPTIONAL,
        "without them, each interrupt of a device passes through the hypervisor, and there are no "
        "MSIs; use a board with the AIA (QEMU: aia=aplic-imsic,aia-guests=1)",
    )


def _sstc(_: Survey, board: RiscvMachine) -> Verdict:
    if all("sstc" in extensions(cpu) for cpu in board.board.cpus()):
        return Verdict()
    return Verdict(
        OPTIONAL,
        "without it, a cell's timer passes through the hypervisor and the board's firmware; "
        "use harts that have it where latency counts",
    )


def _dma(_: Survey, board: RiscvMachine) -> Verdict:
    if not board.has_h:
        return Verdict(OPTIONAL, board.iommu_obstacle())
    return iommu(board, "RISC-V IOMMU outside PCI", "RISCV_IOMMU_IN_USE")


def verdicts() -> Iterator[tuple[str, Verdict]]:
    survey = BoardSurvey(RiscvMachine)
    yield from installation(survey, "jailhouse.bin")
    yield "H extension", _h(survey)
    yield "CPUs without KVM", _kvm(survey)
    yield "Two or more CPUs", two_cpus(survey)
    yield "CPU hotplug", hotplug(", and boot firmware with the SBI's HSM extension")
    yield "Device tree", _tree(survey)
    yield (
        "PLIC, or APLIC and IMSIC",
        _by_driver_or_tree(survey, survey.refusal(*OF_CONTROLLER), _controller),
    )
    yield "Guest interrupt files", _by_driver_or_tree(survey, survey.refusal(*OF_FILES), _files)
    yield "Sstc extension", survey.by_tree(_sstc)
    yield "RAM set aside", survey.by_tree(ram)
    yield "DMA isolation", survey.by_tree(_dma)
