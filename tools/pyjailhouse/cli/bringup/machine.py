# SPDX-License-Identifier: GPL-2.0-only
"""A board that configs are made for: this one, one in an archive, or just a device tree."""

import os
from collections.abc import Sequence
from glob import glob

from ...check.hardware import Gic, Hardware
from ...check.spans import Span
from .. import pmu, quantities
from ..devicetree import caches, dma, gic
from ..devicetree.board import RUNNING_TREE, Board
from ..devicetree.fdt import MOST_PADDED, read_tree
from ..devicetree.survey import survey
from ..failure import About, Failure
from ..files import Source, open_source
from .linux_state import CMDLINE, ONLINE, LinuxState

ACPI = "/sys/firmware/acpi"
LINUXS_SMMUS = "/sys/class/iommu/smmu3.*"
NO_LPIS = [f"irqchip.gicv3_nolpi={word}" for word in ("1", "y", "Y", "on", "true")]
PSCI_CPU_ON = 0xC4000003


class Machine:
    """`label` names where this is from. `memory_map` replaces the tree's memory nodes."""

    def __init__(self, label: str, tree: Source, linux: LinuxState, running: bool = False) -> None:
        self.label, self.linux, self.is_running = label, linux, running
        self.memory_map: Sequence[Span] = ()
        with About(label):
            self.board = Board(read_tree(tree), running, "the hypervisor needs a GICv2 or later")
        self.gic: Gic = gic.describe(self.board)
        self.parameters = (linux.text(CMDLINE) or self.board.chosen("bootargs")).split()
        self.model = " ".join(self.board.root.strings("model") or self.compatible[:1]) or "a board"

    def cpus(self) -> list[int]:
        """Those that are online, or will be."""
        online = self.linux.text(ONLINE)
        return (
            quantities.cpu_list(ONLINE, online) if online else list(range(len(self.board.cpus())))
        )

    def num_colors(self) -> int:
        """Of the cache that the CPUs share; 0 if neither the driver nor the tree tells."""
        return self.linux.num_colors() or caches.num_colors(self.board)

    def absent_events(self) -> set[int]:
        return pmu.absent_events() if self.is_running else set()

    def drives_one_its(self) -> bool:
        is_off = any(word in NO_LPIS for word in self.parameters)
        return len(dma.its_nodes(self.board)) == 1 and not is_off

    def drives_smmu(self) -> bool:
        return self.is_running and bool(glob(LINUXS_SMMUS))

    def survey(self) -> Hardware:
        known = survey(self.board)
        return known._replace(num_colors=self.num_colors(), absent_events=self.absent_events())

    @property
    def compatible(self) -> list[str]:
        return self.board.root.strings("compatible")

    def require_hypervisor_support(self, assume_psci: bool = False) -> None:
        with About(self.label):
            if not self.cpus():
                raise Failure("the tree has no CPU; pass the tree of a whole board")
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


def running() -> Machine:
    require_running_tree()
    with About(RUNNING_TREE):
        tree = open_source(RUNNING_TREE, MOST_PADDED)
    return Machine(RUNNING_TREE, tree, LinuxState(), running=True)


def require_running_tree() -> None:
    # Under ACPI the file is there too, with what the EFI stub had to tell the kernel.
    if not os.path.exists(RUNNING_TREE) or os.path.exists(ACPI):
        raise Failure(
            f"this machine has no device tree, {RUNNING_TREE}, to make configs from; run this on "
            'an arm64 board that boots with one, or pass its tree to "config create --dtb"'
        )
    if not os.access(RUNNING_TREE, os.R_OK):
        raise Failure(f"no permission to read {RUNNING_TREE}; run as root")


def from_tree(path: str) -> Machine:
    with About(path):
        tree = open_source(path, MOST_PADDED)
    return Machine(path, tree, LinuxState(lambda _: b""))


def from_archive(path: str) -> Machine:
    """It may also be the directory that one was unpacked in."""
    from . import archive

    with About(path):
        if os.path.isdir(path):
            files = {name: _read_below(path, name, archive.LARGEST) for name in archive.FILES}
        else:
            files = archive.unpack(open_source(path, archive.LARGEST))
        if not files.get(RUNNING_TREE):
            raise Failure(
                f"it has no {RUNNING_TREE[1:]}, so it is truncated or not from an arm64 board "
                'with a device tree; run "config collect" there'
            )
    return Machine(path, Source(files[RUNNING_TREE]), LinuxState(lambda name: files.get(name, b"")))


def _read_below(directory: str, name: str, limit: int) -> bytes:
    if not os.path.isfile(path := directory + name):
        return b""
    with open(path, "rb") as file:
        return file.read(limit)
