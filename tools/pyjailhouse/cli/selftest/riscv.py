# SPDX-License-Identifier: GPL-2.0-only
"""What a cell must not be able to do with the PLIC or the AIA, and with the SBI."""

from collections.abc import Callable

from ... import abi, sysfs
from ..bringup.riscv.machine import RiscvMachine
from ..devicetree.board import cpu_id
from ..devicetree.tree import Node
from .bench import Skip
from .isolation import IPIS, Breach, Isolation

SBI_INVALID_PARAM = -3


def _exits(cell: int, kind: str) -> int:
    return sysfs.Cell(cell).counters()[f"vmexits_{kind}"]


class RiscvIsolation(Isolation):
    _machine: RiscvMachine

    def _port_checks(self) -> dict[str, Callable[[], str]]:
        checks = {
            "It gets its own interrupt": self._own_irq,
            "It cannot take another": self._foreign_irq,
            "It cannot interrupt Linux": self._ipis,
            "It cannot start Linux's CPUs": self._foreign_cpu,
        }
        if self._machine.board.imsic:
            checks["It cannot send Linux messages"] = self._messages
        return checks

    def _linuxs_hart(self) -> Node:
        return self._machine.board.cpu(self._bench.driver.info(abi.ROOT_CELL).cpus[0])

    def _own_irq(self) -> str:
        """Software cannot make a PLIC's source pending."""
        if not (irq := next(iter(self._bench.draft.irqs), 0)):
            raise Skip("the board has no spare source")
        if self._machine.board.imsic:
            return self._expect(2, f"source {irq} is enabled and delivered", "irq", irq)
        return self._expect(1, f"source {irq} keeps its priority", "irq", irq)

    def _foreign_irq(self) -> str:
        if not (spare := self._bench.live.stock().irqs):
            raise Skip("the board has no spare source")
        return self._expect(0, f"source {spare[0]} ignores it", "irq", spare[0])

    def _ipis(self) -> str:
        """Linux does not count an IPI that brings no work, but the hypervisor does."""
        return self._counted_broadcast("ipi", 0, "IPIs", lambda: _exits(abi.ROOT_CELL, "virt_ipi"))

    def _messages(self) -> str:
        """Nothing counts their arrival. But one that reaches the hardware takes no exit."""
        file = self._machine.board.interrupt_files()[self._linuxs_hart()]
        before = _exits(self._bench.cell_id, "mmio")
        self._expect(0, "sent", "message", file, IPIS)
        if (trapped := _exits(self._bench.cell_id, "mmio") - before) < IPIS:
            raise Breach(f"of {IPIS} writes to the interrupt file at {file:#x}, {trapped} trapped")
        return f"the hypervisor took all {IPIS} writes to {file:#x}"

    def _foreign_cpu(self) -> str:
        hart = cpu_id(self._linuxs_hart())
        return self._expect(SBI_INVALID_PARAM, f"hart {hart} is unknown to it", "cpu", hart)
