# SPDX-License-Identifier: GPL-2.0-only
"""What an architecture puts into a cell's tree: its CPUs, and what interrupts them."""

from abc import ABC, abstractmethod
from itertools import count

from ....descriptor import CellConfig, EmulatedUart, SystemConfig, Watchdog
from ...devicetree.board import Board, Range, cpu_id
from ...devicetree.tree import Node, Value, wide
from ..boot import watchdog_seconds
from ..memory import PAGE

SPARE = "cellblock,spare"
"""For jailhouse-cpu-agent."""


class Core(ABC):
    """`system` is there if the cell has PCI devices."""

    def __init__(self, config: CellConfig, board: Board, system: SystemConfig | None) -> None:
        self.config, self.board, self.system = config, board, system
        self._phandles = (number for number in count(1) if number not in board.by_phandle)
        self.controller = board.controller.cell("phandle") or self.new_phandle()
        """The phandle of the one that devices' interrupts go to."""

    def new_phandle(self) -> int:
        return next(self._phandles)

    @abstractmethod
    def nodes(self) -> list[Node]: ...

    @abstractmethod
    def registers(self) -> list[Range]:
        """Those of the interrupt controllers."""

    @abstractmethod
    def uart_nodes(self, uart: EmulatedUart) -> list[Node]:
        """The emulated UART, and then what it refers to."""

    @abstractmethod
    def msi_parent(self) -> int:
        """For the PCI host; 0 if no message would arrive."""

    links_have_messages: bool
    """Whether those of ivshmem devices would, too."""
    advice_on_messages: str
    """How a device that has no interrupt gets one."""

    def watchdog_node(self, watchdog: Watchdog) -> Node:
        at = watchdog.address
        node = Node(f"watchdog@{at:x}", {"compatible": "arm,sbsa-gwdt"})
        node.update({"reg": wide(at, PAGE, at + PAGE, PAGE)})
        if seconds := watchdog_seconds(watchdog):
            node.update({"timeout-sec": seconds})
        return node

    def _cpus(self, kept: tuple[str, ...], added: dict[str, Value]) -> tuple[Node, list[Node]]:
        """Also the board's node for each child. Linux numbers them in this order."""
        config, originals = self.config, []
        cpus = Node("cpus", {"#address-cells": 2, "#size-cells": 0})
        for number in sorted(config.cpus, key=lambda number: number not in config.own_cpus):
            originals.append(original := self.board.cpu(number))
            cpu = cpus.add(Node(f"cpu@{cpu_id(original):x}", original.pick(*kept)))
            cpu.update({"reg": wide(cpu_id(original)), **added})
            if number not in config.own_cpus:
                cpu.update({SPARE: b""})
        return cpus, originals
