# SPDX-License-Identifier: GPL-2.0-only
"""All that the harness knows about each architecture."""

from collections.abc import Mapping
from dataclasses import dataclass

from .board import (
    ARM64_VIRT,
    BOCHS,
    IMX8MP,
    Q35,
    Q35_AMD,
    Q35_XAPIC,
    RISCV_AIA,
    RISCV_PMP,
    RISCV_VIRT,
    RPI4,
    SIFIVE_U,
    ZCU102,
    Board,
)
from .report import HarnessError


@dataclass(frozen=True)
class KernelPackage:
    suite: str
    flavour: str
    """The end of the metapackage's name, linux-image-FLAVOUR."""


@dataclass(frozen=True)
class Arch:
    name: str
    debian: str
    triplet: str
    kernels: Mapping[str, KernelPackage]

    emulator: str
    emulator_package: str
    boards: tuple[Board, ...]
    """The first is the default."""
    icount_arguments: tuple[str, ...]
    """What makes one tick of the CPU's counter one instruction, besides -icount."""

    kernel_parameters: str
    without_hardening: str
    """Kernel parameters that make Linux much quicker in an emulator."""
    latency_inmate: str
    bare_load_address: int

    @property
    def all_kernels(self) -> Mapping[str, KernelPackage]:
        """No test uses "newest", whose version changes without notice."""
        return {**self.kernels, "newest": KernelPackage("trixie-backports", self.debian)}


ARCHES = {
    "arm64": Arch(
        name="arm64",
        debian="arm64",
        triplet="aarch64-linux-gnu",
        kernels={
            "6.1": KernelPackage("bookworm", "arm64"),
            "6.12": KernelPackage("trixie", "arm64"),
            "6.12-rt": KernelPackage("trixie", "rt-arm64"),
        },
        emulator="qemu-system-aarch64",
        emulator_package="qemu-system-arm",
        boards=(ARM64_VIRT, IMX8MP, ZCU102, RPI4),
        # A global property, so that it also holds for a CPU chosen with --qemu.
        icount_arguments=("-global", "arm-cpu.cntfrq=1000000000"),
        kernel_parameters="mem=768M kvm-arm.mode=none id_aa64mmfr1.vh=0",
        # Page-table isolation makes QEMU empty its TLB at each system call.
        without_hardening="nokaslr mitigations=off init_on_alloc=0 norandmaps",
        latency_inmate="gic-demo",
        bare_load_address=0x70000000,
    ),
    "x86": Arch(
        name="x86",
        debian="amd64",
        triplet="x86_64-linux-gnu",
        kernels={
            "6.1": KernelPackage("bookworm", "amd64"),
            "6.12": KernelPackage("trixie", "amd64"),
            "6.12-rt": KernelPackage("trixie", "rt-amd64"),
        },
        emulator="qemu-system-x86_64",
        emulator_package="qemu-system-x86",
        boards=(Q35, Q35_AMD, Q35_XAPIC, BOCHS),
        icount_arguments=(),
        # On a busy host, the check of the timer's interrupt fails for no reason.
        kernel_parameters="no_timer_check",
        # With mitigations=off, Linux would ignore a test's pti=on.
        without_hardening="init_on_alloc=0 norandmaps",
        latency_inmate="apic-demo",
        bare_load_address=0,
    ),
    "riscv": Arch(
        name="riscv",
        debian="riscv64",
        triplet="riscv64-linux-gnu",
        kernels={
            "6.12": KernelPackage("trixie", "riscv64"),
        },
        emulator="qemu-system-riscv64",
        emulator_package="qemu-system-riscv",
        boards=(RISCV_VIRT, RISCV_AIA, RISCV_PMP, SIFIVE_U),
        icount_arguments=(),
        kernel_parameters="mem=768M",
        without_hardening="nokaslr init_on_alloc=0 norandmaps",
        latency_inmate="latency",
        bare_load_address=0xB000_0000,
    ),
}

DEFAULT_ARCH = "arm64"
DEFAULT_KERNEL = "6.12"


def find_arch(name: str) -> Arch:
    if name not in ARCHES:
        raise HarnessError(f'there is no port to "{name}"; choose from: {", ".join(ARCHES)}')
    return ARCHES[name]


def find_board(arch: Arch, name: str = "") -> Board:
    if not name:
        return arch.boards[0]
    boards = {board.name: board for board in arch.boards}
    if name not in boards:
        choices = ", ".join(boards)
        raise HarnessError(f'there is no board "{name}" for {arch.name}; choose from: {choices}')
    return boards[name]
