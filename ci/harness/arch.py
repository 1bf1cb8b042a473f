# SPDX-License-Identifier: GPL-2.0-only
"""All that the harness knows about each architecture."""

from collections.abc import Mapping
from dataclasses import dataclass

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
    board: str
    with_hypervisor_mode: str
    """Board options that let the CPUs start in the hypervisor's privilege level."""
    cpu: str
    max_cpus: int
    memory: str
    icount_arguments: tuple[str, ...]
    """What makes one tick of the CPU's counter one instruction, besides -icount."""
    virtio_suffix: str

    kernel_parameters: str
    kernel_console: str
    """The second UART: the first one is the cells'."""
    latency_inmate: str
    bare_load_address: int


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
        board="virt,gic-version=3,its=off,highmem-mmio=off",
        with_hypervisor_mode="virtualization=on",
        cpu="cortex-a57",
        max_cpus=123,  # as many redistributors as fit below the first UART
        memory="2G",
        # A global property, so that it also holds for a CPU chosen with --qemu.
        icount_arguments=("-global", "arm-cpu.cntfrq=1000000000"),
        virtio_suffix="device",
        kernel_parameters="mem=768M kvm-arm.mode=none id_aa64mmfr1.vh=0",
        kernel_console="ttyAMA1",
        latency_inmate="gic-demo",
        bare_load_address=0x70000000,
    ),
}

DEFAULT_ARCH = "arm64"
DEFAULT_KERNEL = "6.12"


def find_arch(name: str) -> Arch:
    if name not in ARCHES:
        raise HarnessError(f'there is no port to "{name}"; choose from: {", ".join(ARCHES)}')
    return ARCHES[name]
