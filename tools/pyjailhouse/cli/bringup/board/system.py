# SPDX-License-Identifier: GPL-2.0-only
"""The system config for a machine. Root gets all that the board has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .... import abi
from ....check.findings import ADDRESS_BITS
from ....check.spans import Span, without
from ...devicetree import dma
from ...devicetree.tree import Node
from ...failure import Failure
from ..draft import RAM, READ_WRITE, REGISTERS, CellDraft, Console, PciBus, SystemDraft
from ..stock import BLOCK, PAGE
from ..system import Part, layered
from ..timing import Timing
from . import ram, uarts

if TYPE_CHECKING:
    from .machine import BoardMachine

PAGES_PER_TABLE = 512
LIKE_MEMORY = ("mmio-sram", "simple-framebuffer")
"""Linux makes unaligned accesses to these, which device memory does not allow."""


def hypervisor_size(machine: BoardMachine, colored: int = 0) -> int:
    """Most of it is stacks, and the page tables around small regions and for `colored` bytes."""
    blocks = {end // BLOCK for span, _, _ in _devices(machine) for end in (span.start, span.end)}
    least = max(4 << 20, BLOCK + (len(machine.cpus()) << 16) + len(blocks) * PAGE)
    return Span(0, least).widened(BLOCK).end + colored // PAGES_PER_TABLE // BLOCK * BLOCK


def draft_system(
    machine: BoardMachine,
    timing: Timing,
    hypervisor: Span,
    for_cells: Sequence[Span],
    shared: Sequence[Span],
    confines_dma: bool,
) -> SystemDraft:
    root = CellDraft(machine.root_name, machine.cpus(), machine.irqchips())
    root.timing = timing
    # Routers and MSI controllers hand out interrupts that no node names.
    root.irqs = dict.fromkeys(machine.board.irq_range, "")

    banks = ram.installed(machine)
    parts = [(span, RAM, "RAM for cells") for span in for_cells]
    parts += [(span, RAM, "RAM") for span in banks]
    parts += [(span.widened(PAGE), RAM, name) for span, name in ram.reservations(machine)]
    parts += [(span.widened(PAGE), RAM, "The firmware's") for span in machine.linux.unmapped_ram()]
    kept = [hypervisor, *shared, *machine.occupied(), Span(1 << ADDRESS_BITS, 1 << 65)]
    units = dma.iommus(machine.board)[: abi.MAX_IOMMU_UNITS] if confines_dma else []
    iommus = [machine.iommu_at(machine.board.spans(unit)[0].start) for unit in units]
    kept += [unit.registers for unit in iommus]
    devices = _devices(machine)
    layers = (
        *([part] for part in parts),
        [device for device in devices if device[1] != REGISTERS],
        [device for device in devices if device[1] == REGISTERS],
    )
    root.regions = layered(layers, kept)

    system = SystemDraft(root, hypervisor, *machine.platform())
    system.console = default_console(machine)
    system.iommus = iommus
    if shared or dma.has_ecam_host(machine.board):
        system.pci_bus = PciBus.virtual(_place_pci_bus(machine, system, shared))
    return system


def _devices(machine: BoardMachine) -> list[Part]:
    """Disabled ones too: drivers look some of those up, and an overlay may enable the others."""
    board, found = machine.board, []
    for node in machine.roots_nodes():
        flags = READ_WRITE if node.is_compatible(*LIKE_MEMORY) else REGISTERS
        found += [(span, flags, node.name) for span in board.spans(node)]
        for window, prefetchable in board.pci_windows(node):
            found.append(
                (window, READ_WRITE if prefetchable else REGISTERS, f"{node.name}'s window")
            )
    # Drivers for a chip know registers that its tree does not.
    known = [*machine.occupied(), *(span.widened(PAGE) for span, _, _ in found)]
    for span in without(machine.linux.mappings(), known):
        found.append((span, REGISTERS, f"Mapped for {machine.linux.name_of(span)}"))
    return [(span.widened(PAGE), flags, name) for span, flags, name in found]


def default_console(machine: BoardMachine) -> Console:
    """Linux's own, which is known to be set up and to have its clock."""
    node = machine.board.find(machine.board.chosen("stdout-path").partition(":")[0])
    return (node and uarts.console(machine.board, node)) or Console()


def named_console(machine: BoardMachine, node: Node) -> Console:
    if not (console := uarts.console(machine.board, node)):
        raise Failure(
            f"{node.path} is no UART that the hypervisor can drive; name another, or none"
        )
    return console


def _place_pci_bus(machine: BoardMachine, system: SystemDraft, shared: Sequence[Span]) -> int:
    """The bus and its window are emulated, so any 32-bit addresses do that nothing else has."""
    taken = [
        system.hypervisor,
        *shared,
        *(unit.registers for unit in system.iommus),
        *machine.occupied(),
        *(r.span for r in system.root.regions),
    ]
    holes = [hole.narrowed(BLOCK) for hole in without([Span(BLOCK, 1 << 32)], taken)]
    # Inmates have their comm region at 2 GiB.
    holes = [hole for hole in holes if hole.size > 0 and hole.end - BLOCK != 1 << 31]
    if not holes and not shared:
        return 0
    if not holes:
        raise Failure(
            "the board has no free 2 MiB below 4 GiB for the links' bus; do without --link"
        )
    return holes[-1].end - BLOCK
