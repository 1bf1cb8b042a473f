# SPDX-License-Identifier: GPL-2.0-only
"""A machine that configs are made for: this one, one in an archive, or just a device tree."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ... import driver
from ...check.hardware import Hardware
from ...check.spans import Span
from ...descriptor import SystemConfig
from ..devicetree.board import RUNNING_TREE
from ..devicetree.fdt import MOST_PADDED, read_tree
from ..failure import About, Failure
from ..files import Source, open_source
from .linux_state import CMDLINE, LinuxState, read_below

if TYPE_CHECKING:
    from .bindings import Bound
    from .cells import Wish
    from .draft import CellDraft, Console, SystemDraft
    from .layout import Layout
    from .pci import Device
    from .timing import Timing

ACPI = "/sys/firmware/acpi"
MADT = f"{ACPI}/tables/APIC"


class Machine(ABC):
    """`label` names where this is from. `memory_map` replaces what it says of its RAM."""

    model: str
    root_name: str
    hypervisor_is_on_top: bool
    """Of the RAM that is set aside."""
    link_vectors: int
    """For MSI-X. With none, links use INTx."""
    numbers_messages: bool
    """Whether an MSI raises one of the interrupts that irqchips grants."""
    colors_hypervisor = True

    def __init__(self, label: str, linux: LinuxState, running: bool) -> None:
        self.label, self.linux, self.is_running = label, linux, running
        self.memory_map: Sequence[Span] = ()
        self.parameters = linux.text(CMDLINE).split()

    @abstractmethod
    def require_hypervisor_support(self, assume_psci: bool = False) -> None: ...

    @abstractmethod
    def survey(self) -> Hardware: ...

    def register_blocks(self) -> list[tuple[Span, str]]:
        """Those that the machine's description has, each with its device's name."""
        return []

    # CPUs and caches

    @abstractmethod
    def cpus(self) -> list[int]:
        """Those that are online, or will be."""

    def cores(self) -> list[list[int]]:
        """The CPUs that are threads of one core."""
        return [[cpu] for cpu in self.cpus()]

    @abstractmethod
    def last_cache(self, cpu: int) -> tuple[str, int]:
        """What tells it from the others, and its size. Empty and 0 if nothing tells."""

    def num_colors(self) -> int:
        """Of the cache that the CPUs share; 0 if nothing tells."""
        return self.linux.num_colors()

    def absent_events(self) -> set[int]:
        return set()

    @abstractmethod
    def accepted(self, timing: Timing) -> Timing:
        """What of it makes a difference here. It refuses what the machine cannot do."""

    def choose_monitor(self) -> None:
        raise Failure("only RISC-V has a monitor; do without that option")

    def require_g_stage(self) -> None:
        raise Failure(
            "only RISC-V has a G-stage, and here every cell is translated; leave that out"
        )

    # RAM

    @abstractmethod
    def installed_ram(self) -> list[Span]: ...

    @abstractmethod
    def set_aside(self, warn: bool = False) -> list[Span]:
        """The RAM that Linux leaves alone for us. With `warn`, it says what is doubtful."""

    @abstractmethod
    def propose(self, size: int) -> Span:
        """RAM to set aside."""

    @abstractmethod
    def instructions(self, reserve: Span | None, devices: Sequence[str]) -> str:
        """How Linux has to boot. `devices` are those of the cells."""

    # The system

    @abstractmethod
    def hypervisor_size(self, colored: int = 0) -> int:
        """`colored` is how much RAM the cells have in single pages."""

    @abstractmethod
    def draft_system(
        self,
        timing: Timing,
        hypervisor: Span,
        for_cells: Sequence[Span],
        shared: Sequence[Span] = (),
        at_once: bool = False,
    ) -> SystemDraft:
        """Root gets all that the machine has, but `shared` only as a link's end, if at all.

        `at_once` says that Linux will not be rebooted for it.
        """

    @abstractmethod
    def console_named(self, name: str) -> Console:
        """For the hypervisor."""

    def iommu_obstacle(self) -> str:
        """Why a system that is enabled right now must do without the IOMMUs, and the fix."""
        return ""

    # Cells

    @abstractmethod
    def layout(self, cell: CellDraft, system: SystemConfig) -> Layout: ...

    def extra_ram(self, wish: Wish) -> int:
        """What its layout takes beside the RAM that the cell asks for."""
        return 0

    @abstractmethod
    def spare_irqs(self, system: SystemConfig) -> list[int]:
        """For emulated devices, the most promising first."""

    @abstractmethod
    def calling_irqs(self, system: SystemConfig) -> list[int]:
        """The same, for virtio to call root with."""

    @abstractmethod
    def link_bdfs(self) -> list[int]:
        """Where links can be, in every cell alike."""

    # Devices, by the names that a user gives them

    @abstractmethod
    def device_name(self, typed: str) -> str:
        """The one that all its spellings have in common."""

    @abstractmethod
    def is_console(self, name: str) -> bool:
        """Whether Linux will print there."""

    @abstractmethod
    def add_devices(self, cell: CellDraft, system: SystemConfig, wish: Wish) -> Console | None:
        """Those that are not PCI's. Return the one that the cell is to print on, if any."""

    @abstractmethod
    def release(self, names: Sequence[str], system: SystemConfig) -> Bound:
        """What Linux's drivers must let go of. It refuses what is in use."""

    @abstractmethod
    def pci_device(self, domain: int, bdf: int) -> Device: ...


def _board(label: str, source: Source, linux: LinuxState, running: bool = False) -> Machine:
    from ..devicetree.riscv import is_riscv

    with About(label):
        if is_riscv(tree := read_tree(source)):
            from .riscv.machine import RiscvMachine

            return RiscvMachine(label, tree, linux, running)
        from .arm.machine import ArmMachine

        return ArmMachine(label, tree, linux, running)


def running() -> Machine:
    require_description()
    if driver.ARCH == "x86":
        from .pc.machine import Pc

        return Pc("this PC", LinuxState(), running=True)

    with About(RUNNING_TREE):
        tree = open_source(RUNNING_TREE, MOST_PADDED)
    return _board(RUNNING_TREE, tree, LinuxState(), running=True)


def is_described() -> bool:
    if driver.ARCH == "x86":
        return os.path.exists(MADT)
    # Under ACPI the file is there too, with what the EFI stub had to tell the kernel.
    return os.path.exists(RUNNING_TREE) and not os.path.exists(ACPI)


def require_description() -> None:
    """Of the running machine."""
    path = MADT if driver.ARCH == "x86" else RUNNING_TREE
    if not is_described():
        what = "ACPI table" if path == MADT else "device tree"
        raise Failure(
            f"this machine has no {what}, {path}, to make configs from; run this on one that "
            'boots with it, or pass a board\'s tree to "config create --dtb"'
        )
    if not os.access(path, os.R_OK):
        raise Failure(f"no permission to read {path}; run as root")


def from_tree(path: str) -> Machine:
    with About(path):
        tree = open_source(path, MOST_PADDED)
    return _board(path, tree, LinuxState.of({}))


def from_archive(path: str) -> Machine:
    """It may also be the directory that one was unpacked in."""
    from . import archive
    from .pc.machine import Pc

    with About(path):
        if os.path.isdir(path):
            files = read_below(path, archive.KNOWN, archive.LARGEST)
        else:
            files = archive.unpack(open_source(path, archive.LARGEST))
        if not files.get(RUNNING_TREE) and not files.get(MADT):
            raise Failure(
                f"it has neither {RUNNING_TREE[1:]} nor {MADT[1:]}, so it is truncated, or not "
                'from a PC or an arm64 or RISC-V board with a tree; run "config collect" there'
            )
    if files.get(RUNNING_TREE):
        return _board(path, Source(files[RUNNING_TREE]), LinuxState.of(files))
    return Pc(path, LinuxState.of(files))
