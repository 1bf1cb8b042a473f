# SPDX-License-Identifier: GPL-2.0-only
"""A board, from its device tree and from what its Linux says, if that is at hand."""

from abc import abstractmethod
from collections.abc import Sequence

from ....check.form import MAX_LINKS
from ....check.hardware import Hardware
from ....check.spans import Span
from ....descriptor import SystemConfig
from ... import quantities
from ...devicetree import caches, dma
from ...devicetree.board import Board
from ...devicetree.survey import survey
from ...devicetree.tree import Node
from ...failure import Failure
from .. import bindings
from ..cells import Wish
from ..draft import CellDraft, Console, Iommu, Irqchips, SystemDraft
from ..linux_state import ONLINE, LinuxState
from ..machine import Machine
from ..system import plain_name
from ..timing import Timing
from . import boot, devices, ram, uarts
from . import system as root

NO_WAITING = "deferred_probe_timeout=0"
"""Keeps devices from waiting for the driver of their IOMMU."""


class BoardMachine(Machine):
    hypervisor_is_on_top, link_vectors = True, 0
    irq_noun: str
    free_iommu: tuple[str, ...]
    """The parameters that keep Linux off the IOMMUs."""

    def __init__(self, label: str, board: Board, linux: LinuxState, running: bool) -> None:
        super().__init__(label, linux, running)
        self.board = board
        self.parameters = self.parameters or board.chosen("bootargs").split()
        compatible = board.root.strings("compatible")[:1]
        self.model = " ".join(board.root.strings("model") or compatible) or "a board"
        vendor, _, name = "".join(compatible).rpartition(",")
        self.root_name = plain_name(vendor, name)

    # What an architecture adds

    @abstractmethod
    def needed_parameters(self) -> list[str]:
        """Of root's Linux, whatever the cells are."""

    @abstractmethod
    def irqchips(self) -> Irqchips: ...

    @abstractmethod
    def platform(self) -> tuple[bytes, dict[str, str]]:
        """Its part of platform_info, with notes for the members."""

    @abstractmethod
    def occupied(self) -> list[Span]:
        """The pages of the interrupt controllers that the hypervisor takes."""

    @abstractmethod
    def iommu_at(self, address: int) -> Iommu: ...

    def drives_iommus(self) -> bool:
        return True

    def roots_nodes(self) -> list[Node]:
        """Those whose registers root gets."""
        return list(self.board.devices())

    # The rest

    def require_cpus(self) -> None:
        if not self.cpus():
            raise Failure("the tree has no CPU; pass the tree of a whole board")

    def survey(self) -> Hardware:
        return survey(self.board)._replace(num_colors=self.num_colors())

    def register_blocks(self) -> list[tuple[Span, str]]:
        board = self.board
        return [(span, node.path) for node in board.devices() for span in board.spans(node)]

    def cpus(self) -> list[int]:
        online = self.linux.text(ONLINE)
        return (
            quantities.cpu_list(ONLINE, online) if online else list(range(len(self.board.cpus())))
        )

    def last_cache(self, cpu: int) -> tuple[str, int]:
        node = caches.last_level(self.board, self.board.cpu(cpu))
        return (node.path, node.cell("cache-size")) if node else ("", 0)

    def num_colors(self) -> int:
        return self.linux.num_colors() or caches.num_colors(self.board)

    def installed_ram(self) -> list[Span]:
        return ram.installed(self)

    def set_aside(self, warn: bool = False) -> list[Span]:
        found = ram.set_aside(self)
        if warn:
            ram.warn_if_unsure(self, found)
        return found

    def propose(self, size: int) -> Span:
        return boot.propose(self, size)

    def instructions(self, reserve: Span | None, devices: Sequence[str]) -> str:
        return boot.instructions(self, reserve, self._nodes(devices))

    def hypervisor_size(self, colored: int = 0) -> int:
        return root.hypervisor_size(self, colored)

    def draft_system(
        self,
        timing: Timing,
        hypervisor: Span,
        for_cells: Sequence[Span],
        shared: Sequence[Span] = (),
        at_once: bool = False,
    ) -> SystemDraft:
        confines_dma = self.drives_iommus() and not (at_once and self.iommu_obstacle())
        return root.draft_system(self, timing, hypervisor, for_cells, shared, confines_dma)

    def console_named(self, name: str) -> Console:
        return root.named_console(self, devices.find_device(self.board, name))

    def calling_irqs(self, system: SystemConfig) -> list[int]:
        """The lowest, which cells would get last, so that it is the same whatever cells exist."""
        return sorted(self.spare_irqs(system))

    def link_bdfs(self) -> list[int]:
        return [slot << 3 for slot in range(MAX_LINKS)]

    def _nodes(self, names: Sequence[str]) -> list[Node]:
        return list(dict.fromkeys(devices.find_device(self.board, name) for name in names))

    def device_name(self, typed: str) -> str:
        return devices.find_device(self.board, typed).path

    def is_console(self, name: str) -> bool:
        console = self.board.find(self.board.chosen("stdout-path").partition(":")[0])
        return devices.find_device(self.board, name) is console

    def add_devices(self, cell: CellDraft, system: SystemConfig, wish: Wish) -> Console | None:
        nodes = self._nodes(wish.nodes)
        cell.regions += devices.regions(self, nodes)
        for node in nodes:
            cell.irqs |= devices.interrupts(self, node, nodes)
            devices.warn_of_rivals(self.board, node, nodes)
            cell.streams += [
                s for part in node.walk() for s in dma.streams(self.board, part) if system.smmus
            ]
        # On most boards Linux would lack a real UART's clocks.
        real = [] if wish.is_linux else [uarts.console(self.board, node) for node in nodes]
        return next(filter(None, real), None)

    def release(self, names: Sequence[str], system: SystemConfig) -> bindings.Bound:
        nodes = self._nodes(names)
        bindings.refuse_if_in_use(nodes)
        return bindings.bound(nodes)
