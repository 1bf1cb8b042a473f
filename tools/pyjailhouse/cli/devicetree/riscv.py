# SPDX-License-Identifier: GPL-2.0-only
"""A RISC-V board's tree: its harts, and the interrupt controllers of S-mode."""

import re

from ...check.spans import Span
from ...descriptor import LAST_SOURCE
from .board import Board, Reference
from .tree import Node, Tree

PLICS = ("sifive,plic-1.0.0", "riscv,plic0", "andestech,nceplic100", "thead,c900-plic")
APLIC, IMSIC, HART_CONTROLLER = "riscv,aplic", "riscv,imsics", "riscv,cpu-intc"
LOCAL_INTERRUPTOR = re.compile(r".*[,-](a?clint|plicsw|plmt)[-0-9a-z]*")
"""The timers and software interrupts of the firmware."""
SUPERVISOR_EXTERNAL = 9
"""A hart's interrupt."""
PAGE = 0x1000
GENERAL = ("i", "m", "a", "f", "d", "zicsr", "zifencei")
VERSION = re.compile(r"[0-9]+(p[0-9]+)?$")


def is_riscv(tree: Tree) -> bool:
    return any(cpu.is_compatible("riscv") for cpu in (tree.root.child("cpus") or Node("")).children)


def isa_base(cpu: Node) -> str:
    """Such as rv64."""
    return "".join(cpu.strings("riscv,isa-base") or cpu.strings("riscv,isa")).lower()[:4]


def extensions(cpu: Node) -> list[str]:
    """From the list that Linux prefers, or else from the older string."""
    if listed := cpu.strings("riscv,isa-extensions"):
        return listed
    text = "".join(cpu.strings("riscv,isa")).lower()[4:]
    # Old versions of QEMU end the letters with the modes S and U.
    words = re.findall(r"[sxz][a-z0-9]{2,}|[a-rt-wy](?:[0-9]+(?:p[0-9]+)?)?", text)
    names = [VERSION.sub("", word) for word in words if word != "u"]
    return list(dict.fromkeys(n for name in names for n in (GENERAL if name == "g" else [name])))


class RiscvBoard(Board):
    arch, iommu_model = "riscv", "riscv,iommu"

    def __init__(self, tree: Tree, running: bool, fix: str) -> None:
        super().__init__(tree, running, fix)
        self.controllers = [
            node
            for node in self.compatible_with(*PLICS, APLIC)
            if node.is_enabled() and "riscv,children" not in node.properties  # as M-mode's has
        ]
        self.controller = self._need("PLIC or APLIC", self.controllers)
        self.imsic = self.by_phandle.get(self.controller.cell("msi-parent"))
        """That of S-mode, if the controller is an APLIC that sends messages."""
        count = self.controller.cell("riscv,ndev") or self.controller.cell("riscv,num-sources")
        self.irq_range = range(1, min(count, LAST_SOURCE) + 1)

    def irq_of(self, interrupt: Reference) -> int:
        controller, cells = interrupt
        return cells[0] if controller is self.controller and cells else 0

    def flaw_of(self, specifier: list[int]) -> str:
        return "" if specifier and specifier[0] in self.irq_range else "none of the sources"

    def specifier(self, irq: int, trigger: int) -> list[int]:
        return [irq, trigger][: self.controller.cell("#interrupt-cells", 1)]

    def is_core(self, node: Node) -> bool:
        names = node.strings("compatible")
        return node.is_compatible(*PLICS, APLIC, IMSIC) or any(
            map(LOCAL_INTERRUPTOR.fullmatch, names)
        )

    def is_coherent(self, node: Node) -> bool:
        """The nearest node that says anything counts."""
        said = (each.pick("dma-coherent", "dma-noncoherent") for each in node.lineage())
        return "dma-coherent" in next(filter(None, said), ["dma-coherent"])

    def _is_counted(self, cpu: Node) -> bool:
        """A core for monitoring is disabled."""
        return cpu.is_enabled()

    def hull(self, node: Node | None) -> Span:
        """From its first register to its last."""
        spans = self.spans(node) if node else []
        return Span(min(spans).start, max(span.end for span in spans)) if spans else Span(0, 0)

    def targets(self, node: Node) -> list[Node | None]:
        """For each context of a PLIC or file of an IMSIC, the CPU whose S-mode it interrupts."""
        return [
            controller.parent if cells == [SUPERVISOR_EXTERNAL] else None
            for controller, cells in self.interrupts(node)
        ]

    def interrupt_files(self) -> dict[Node, int]:
        """The address of each CPU's. They follow each other through the IMSIC's ranges."""
        if not self.imsic:
            return {}
        stride = PAGE << min(self.imsic.cell("riscv,guest-index-bits"), 7)
        places = (at for s in self.spans(self.imsic) for at in range(s.start, s.end, stride))
        return {cpu: at for cpu, at in zip(self.targets(self.imsic), places, strict=False) if cpu}

    def spare_sources(self) -> list[int]:
        """Those that no node uses, the highest first."""
        used: set[int] = set()
        for node in self.root.walk():
            routes = [target for _, _, target in self.interrupt_map(node)]
            used.update(self.irqs(node), map(self.irq_of, routes))
        return [irq for irq in reversed(self.irq_range) if irq not in used]
