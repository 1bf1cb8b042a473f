# SPDX-License-Identifier: GPL-2.0-only
"""Harts, the PLIC or the APLIC with its IMSIC, and the emulated 16550."""

from ....descriptor import EmulatedUart, Watchdog
from ... import terminal
from ...devicetree.board import EDGE, Range, cpu_id
from ...devicetree.riscv import HART_CONTROLLER, SUPERVISOR_EXTERNAL, RiscvBoard, extensions
from ...devicetree.tree import Node, Value, wide
from ...failure import Failure
from ..memory import PAGE
from .core import Core

CPU_PROPERTIES = (
    *("device_type", "compatible", "clock-frequency", "capacity-dmips-mhz", "mmu-type"),
    *("riscv,cbom-block-size", "riscv,cbop-block-size", "riscv,cboz-block-size"),
)
IMSIC_PROPERTIES = (
    *("compatible", "riscv,num-ids", "riscv,guest-index-bits", "riscv,hart-index-bits"),
    *("riscv,group-index-bits", "riscv,group-index-shift"),
)
WITHHELD = ("h", "zihpm", "zkr", "zk", "zicfilp", "zicfiss", "zcmt")
"""Of the letters and the Z extensions. A guest that used these would trap."""
GRANTED = (
    *("ssaia", "sstc", "ssccptr", "sscounterenw", "sstvala", "sstvecd", "ssu64xl"),
    *("svade", "svadu", "svbare", "svinval", "svnapot", "svvptc"),
)
"""Of those of S-mode, M-mode and vendors."""
NO_INTERRUPT = 0xFFFFFFFF
UART_CLOCK = 3_686_400


def cells_extensions(cpu: Node) -> list[str]:
    """Uncached memory is only for a cell whose RAM the hypervisor can flush."""
    present = extensions(cpu)
    granted = [*GRANTED, *["svpbmt"] * ("zicbom" in present)]
    return [
        name
        for name in present
        if (name in granted if name.startswith(("s", "x")) else name not in WITHHELD)
    ]


def _isa(cpu: Node) -> dict[str, Value]:
    """In both forms, since kernels before 6.7 know only the string."""
    names = cells_extensions(cpu)
    letters = "".join(name for name in names if len(name) == 1)
    return {
        "riscv,isa": "_".join([f"rv64{letters}", *(name for name in names if len(name) > 1)]),
        "riscv,isa-base": "rv64i",
        "riscv,isa-extensions": "\0".join(names),
    }


class RiscvCore(Core):
    board: RiscvBoard
    links_have_messages = True
    advice_on_messages = "messages need the AIA and a cell without spares, so give the device"

    def nodes(self) -> list[Node]:
        cpus, originals = self._cpus(CPU_PROPERTIES, {})
        cpus.update((originals[0].parent or cpus).pick("timebase-frequency"))
        harts = {original: self.new_phandle() for original in originals}
        for cpu, (original, phandle) in zip(cpus.children, harts.items(), strict=True):
            cpu.update(_isa(original))
            local = cpu.add(Node("interrupt-controller", {"compatible": HART_CONTROLLER}))
            local.update({"interrupt-controller": b"", "#interrupt-cells": 1, "phandle": phandle})
            # It is a root of the interrupt tree, and would inherit its own child as its parent.
            local.update({"interrupt-parent": phandle, "#address-cells": 0})

        original = self.board.controller
        chip = self._controller(self.registers()[:1], self.controller)
        chip.update(original.pick("compatible", "riscv,ndev", "riscv,num-sources"))
        chip.update({"#interrupt-cells": len(self.board.specifier(0, EDGE))})
        if not (imsic := self.board.imsic):
            chip.update({"interrupts-extended": self._contexts(harts)})
            return [cpus, chip]
        chip.update(original.pick("msi-parent"))
        return [cpus, self._imsic(imsic, harts), chip]

    def registers(self) -> list[Range]:
        hulls = map(self.board.hull, (self.board.controller, self.board.imsic))
        return [Range(hull.start, hull.size) for hull in hulls]

    def uart_nodes(self, uart: EmulatedUart) -> list[Node]:
        """Without an interrupt, Linux polls it."""
        node = Node(f"serial@{uart.address:x}", {"compatible": "ns16550a"})
        node.update({"reg": wide(uart.address, PAGE), "clock-frequency": UART_CLOCK})
        if uart.irq:
            node.update({"interrupts": self.board.specifier(uart.irq, EDGE)})
        return [node]

    def msi_parent(self) -> int:
        """None may go to a spare hart, and Linux spreads them over all that it has."""
        imsic = self.board.imsic
        return imsic.cell("phandle") if imsic and not self.config.spares else 0

    def watchdog_node(self, watchdog: Watchdog) -> Node:
        node = super().watchdog_node(watchdog)
        terminal.warn(
            "Linux has no driver for the watchdog on RISC-V; have a program feed it, as "
            f'"devmem {watchdog.address + PAGE:#x} 32 0" does'
        )
        return node

    @staticmethod
    def _controller(registers: list[Range], phandle: int) -> Node:
        return Node(
            f"interrupt-controller@{registers[0].start:x}",
            {
                "reg": b"".join(wide(*part) for part in registers),
                "interrupt-controller": b"",
                "#address-cells": 0,
                "phandle": phandle,
            },
        )

    def _require_wired(self, node: Node, harts: dict[Node, int]) -> None:
        wired = self.board.interrupt_files() or self.board.targets(node)
        if cpu := next((cpu for cpu in harts if cpu not in wired), None):
            raise Failure(
                f"{node.path} does not interrupt the S-mode of hart {cpu_id(cpu)}; "
                "correct the board's tree"
            )

    def _contexts(self, harts: dict[Node, int]) -> list[int]:
        """Each keeps its number, so the others' are there too, and lead nowhere."""
        self._require_wired(self.board.controller, harts)
        nowhere = (next(iter(harts.values())), NO_INTERRUPT)
        return [
            cell
            for cpu in self.board.targets(self.board.controller)
            for cell in ((harts[cpu], SUPERVISOR_EXTERNAL) if cpu and cpu in harts else nowhere)
        ]

    def _imsic(self, original: Node, harts: dict[Node, int]) -> Node:
        """It has a range for each hart's file. The hart's index still follows from the address."""
        self._require_wired(original, harts)
        files = self.board.interrupt_files()
        places = [Range(files[cpu], PAGE) for cpu in harts]
        node = self._controller(places, original.cell("phandle"))
        node.update(
            {
                "riscv,hart-index-bits": (len(self.board.targets(original)) - 1).bit_length(),
                **original.pick(*IMSIC_PROPERTIES),
                "msi-controller": b"",
                "#msi-cells": 0,
                "#interrupt-cells": 0,
                "interrupts-extended": [
                    cell for phandle in harts.values() for cell in (phandle, SUPERVISOR_EXTERNAL)
                ],
            }
        )
        return node
