# SPDX-License-Identifier: GPL-2.0-only
"""The system config for a machine. Root gets all that the board has."""

from collections.abc import Iterator, Sequence

from ... import abi, colors
from ...check.findings import SMMU_SIZE
from ...check.form import ADDRESS_BITS
from ...check.spans import Span, without
from ..devicetree import dma, gic
from ..devicetree.board import FIRST_SPI
from ..devicetree.tree import Node
from ..failure import Failure
from . import ram, uarts
from .draft import RAM, READ_WRITE, REGISTERS, CellDraft, Console, Region, SystemDraft
from .machine import Machine
from .stock import BLOCK, PAGE
from .timing import Timing

MOST_NAMES = 4
PAGES_PER_TABLE = 512
LIKE_MEMORY = ("mmio-sram", "simple-framebuffer")
"""Linux makes unaligned accesses to these, which device memory does not allow."""


def root_name(machine: Machine) -> str:
    vendor, _, board = "".join(machine.compatible[:1]).rpartition(",")
    if not board[:1].isalpha():  # it could be taken for an ID
        board = f"{vendor}-{board}".strip("-")
    is_plain = board.isascii() and board.isprintable()
    return (is_plain and board[: abi.CELL_ID_NAMELEN]) or "root"


def hypervisor_size(machine: Machine, colored: int = 0) -> int:
    """Most of it is stacks, and the page tables around small regions and for `colored` bytes."""
    blocks = {end // BLOCK for span, _, _ in _devices(machine) for end in (span.start, span.end)}
    least = max(4 << 20, BLOCK + (len(machine.cpus()) << 16) + len(blocks) * PAGE)
    return Span(0, least).widened(BLOCK).end + colored // PAGES_PER_TABLE // BLOCK * BLOCK


def with_colors(size: int, timing: Timing) -> int:
    """The hypervisor_memory that has so much in its colours, behind the copy that is loaded."""
    if not timing.pattern:
        return size
    return BLOCK + Span(0, colors.spread(timing.pattern, size)).widened(BLOCK).end


def draft_system(
    machine: Machine,
    timing: Timing,
    hypervisor: Span,
    for_cells: Sequence[Span],
    shared: Sequence[Span] = (),
    confines_dma: bool = True,
) -> SystemDraft:
    """Root gets `shared` only as a link's end, if at all."""
    root = CellDraft(root_name(machine), machine.cpus(), gic.bases(machine.gic)["gicd_base"])
    root.timing = timing
    # Routers and MSI controllers hand out interrupts that no node names.
    root.irqs = dict.fromkeys(range(FIRST_SPI, gic.LAST_SPI + 1), "")

    banks = ram.installed(machine)
    parts = [(span, RAM, "RAM for cells") for span in for_cells]
    parts += [(span, RAM, "RAM") for span in banks]
    parts += [(span.widened(PAGE), RAM, name) for span, name in ram.reservations(machine)]
    parts += [(span.widened(PAGE), RAM, "The firmware's") for span in machine.linux.unmapped_ram()]
    kept = [hypervisor, *shared, *occupied_by_gic(machine), Span(1 << ADDRESS_BITS, 1 << 65)]
    units = dma.smmus(machine.board)[: abi.MAX_IOMMU_UNITS] if confines_dma else []
    smmus = [Span(at := machine.board.spans(unit)[0].start, at + SMMU_SIZE) for unit in units]
    kept += smmus
    devices = _devices(machine)
    for layer in (
        *([part] for part in parts),
        [device for device in devices if device[1] != REGISTERS],
        [device for device in devices if device[1] == REGISTERS],
    ):
        taken = [*kept, *(region.span for region in root.regions)]
        root.regions += _regions(layer, taken)
    root.regions.sort()

    system = SystemDraft(root, machine.gic, hypervisor)
    system.console, system.smmus = default_console(machine), smmus
    if shared or dma.has_ecam_host(machine.board):
        system.pci_bus = _place_pci_bus(machine, system, shared)
    return system


def occupied_by_gic(machine: Machine) -> list[Span]:
    """Trees often give only the first of a CPU interface's two pages."""
    board = machine.board
    spans = [span for node in (board.gic, *dma.its_nodes(board)) for span in board.spans(node)]
    for name, base in gic.bases(machine.gic).items():
        spans.append(Span(base, base + (PAGE if name == "gicd_base" else 2 * PAGE)))
    return [span.widened(PAGE) for span in spans]


def _devices(machine: Machine) -> list[tuple[Span, int, str]]:
    """Disabled ones too: drivers look some of those up, and an overlay may enable the others."""
    board, found = machine.board, []
    for node in (*board.devices(), *gic.msi_frames(board)):
        flags = READ_WRITE if node.is_compatible(*LIKE_MEMORY) else REGISTERS
        found += [(span, flags, node.name) for span in board.spans(node)]
        for window, prefetchable in board.pci_windows(node):
            found.append(
                (window, READ_WRITE if prefetchable else REGISTERS, f"{node.name}'s window")
            )
    # Drivers for a chip know registers that its tree does not.
    known = [*occupied_by_gic(machine), *(span.widened(PAGE) for span, _, _ in found)]
    for span in without(machine.linux.mappings(), known):
        found.append((span, REGISTERS, f"Mapped for {machine.linux.name_of(span)}"))
    return [(span.widened(PAGE), flags, name) for span, flags, name in found]


def _regions(parts: Sequence[tuple[Span, int, str]], taken: Sequence[Span]) -> Iterator[Region]:
    """As few as will do, for parts that all have the same flags."""
    for span in without((span for span, _, _ in parts), taken):
        names = list(dict.fromkeys(name for part, _, name in sorted(parts) if part.overlaps(span)))
        if len(names) > MOST_NAMES:
            names[MOST_NAMES - 1 :] = [f"and {len(names) - MOST_NAMES + 1} more"]
        yield Region(span, span.start, parts[0][1], ", ".join(names))


def default_console(machine: Machine) -> Console:
    """Linux's own, which is known to be set up and to have its clock."""
    node = machine.board.find(machine.board.chosen("stdout-path").partition(":")[0])
    return (node and uarts.console(machine.board, node)) or Console()


def named_console(machine: Machine, node: Node) -> Console:
    if not (console := uarts.console(machine.board, node)):
        raise Failure(
            f"{node.path} is no UART that the hypervisor can drive; name another, or none"
        )
    return console


def _place_pci_bus(machine: Machine, system: SystemDraft, shared: Sequence[Span]) -> int:
    """The bus and its window are emulated, so any 32-bit addresses do that nothing else has."""
    taken = [
        system.hypervisor,
        *shared,
        *system.smmus,
        *occupied_by_gic(machine),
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
