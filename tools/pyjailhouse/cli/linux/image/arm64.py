# SPDX-License-Identifier: GPL-2.0-only
"""PSCI, the GIC, the timer, the PMU and the emulated PL011."""

from ....descriptor import EmulatedUart
from ... import terminal
from ...devicetree import gic
from ...devicetree.arm import FIRST_SPI, PPI, ArmBoard
from ...devicetree.board import LEVEL, Range
from ...devicetree.tree import Node, Value, wide
from ...failure import Failure
from ..memory import PAGE
from .core import Core

TIMER_INTERRUPTS = ("interrupts", "interrupts-extended", "interrupt-parent")
CPU_PROPERTIES = ("device_type", "compatible", "clock-frequency", "capacity-dmips-mhz")
TRANSLATION_FRAME = 0x10000
UART_CLOCK = 24_000_000
"""The emulation has no baud rate, but the driver wants a clock."""


class ArmCore(Core):
    """`system` also says where a GICv2's CPU interface is."""

    board: ArmBoard
    links_have_messages = False
    advice_on_messages = "give the cell a JAILHOUSE_MSI() record, or the device"

    def nodes(self) -> list[Node]:
        psci = Node("psci", {"compatible": "arm,psci-1.0\0arm,psci-0.2", "method": "smc"})
        cpus, _ = self._cpus(CPU_PROPERTIES, {"enable-method": "psci"})
        # A budget takes the PMU from the cell.
        pmus = [] if self.config.budget else self._pmus()[:1]
        return [psci, cpus, self._gic(), self._timer(), *pmus]

    def registers(self) -> list[Range]:
        """The distributor, and the redistributors or the CPU interface."""
        board, system = self.board, self.system
        if (description := gic.describe(board)).version == 2:
            bases = gic.bases(description)
            interface = system.arm_gicc_base if system else bases["gicc_base"]
            return [Range(bases["gicd_base"], PAGE), Range(interface, 2 * PAGE)]
        regions = board.gic.cell("#redistributor-regions", 1)
        registers = board.registers(board.gic)[: 1 + regions]
        if len(registers) < 2:
            raise Failure(f"{board.gic.path} has no redistributors; correct the board's tree")
        # Configs put the virtual PCI bus in the unused end of that range. Linux would not share it.
        ecam = system.pci_mmconfig_base if system else 0
        return [Range(at, ecam - at if at < ecam < at + size else size) for at, size in registers]

    def uart_nodes(self, uart: EmulatedUart) -> list[Node]:
        clock = self.new_phandle()
        node = Node(
            f"serial@{uart.address:x}",
            {
                "compatible": "arm,pl011\0arm,primecell",
                "reg": wide(uart.address, PAGE),
                "clocks": [clock, clock],
                "clock-names": "uartclk\0apb_pclk",
            },
        )
        if uart.irq >= FIRST_SPI:
            node.update({"interrupts": self.board.specifier(uart.irq, LEVEL)})
        else:
            terminal.warn("the UART has no interrupt, so only the kernel can print; give it an SPI")
        source = Node("uart-clock", {"compatible": "fixed-clock", "phandle": clock})
        source.update({"#clock-cells": 0, "clock-frequency": UART_CLOCK})
        return [node, source]

    def msi_parent(self) -> int:
        return self.controller if self.config.msi else 0

    def _gic(self) -> Node:
        registers = self.registers()
        kept = self.board.gic.pick("compatible", "#redistributor-regions", "redistributor-stride")
        return Node(
            f"interrupt-controller@{registers[0].start:x}",
            {
                **kept,
                "reg": b"".join(wide(*part) for part in registers),
                "interrupt-controller": b"",
                "#interrupt-cells": 3,
                "#address-cells": 0,
                "phandle": self.controller,
                **self._message_properties(),
            },
        )

    def _message_properties(self) -> dict[str, Value]:
        """The ITS's register stands for the distributor's, at the same offset."""
        if not (msi := self.config.msi):
            return {}
        frames = [span for node in self.board.its_nodes() for span in self.board.spans(node)]
        if not frames:
            raise Failure("the cell has JAILHOUSE_MSI(), and the board's tree has no ITS; use INTx")
        return {
            "msi-controller": b"",
            "mbi-ranges": [msi.first_irq, msi.num_irqs],
            "mbi-alias": wide(frames[0].start + TRANSLATION_FRAME),
        }

    def _timer(self) -> Node:
        """All other properties stay, since they name the CPUs' errata."""
        original = self.board.timer
        kept = {k: v for k, v in original.properties.items() if k not in TIMER_INTERRUPTS}
        interrupts = [c for _, cells in self.board.interrupts(original) for c in cells[:3]]
        return Node("timer", {**kept, "interrupts": interrupts})

    def _pmus(self) -> list[Node]:
        """Only those that all CPUs signal with the same PPI."""
        found = []
        for node in self.board.pmus():
            lines = [cells for _, cells in self.board.interrupts(node)]
            if len(lines) == 1 and lines[0][0] == PPI and not any(lines[0][3:]):
                found.append(Node("pmu", {**node.pick("compatible"), "interrupts": lines[0][:3]}))
        return found
