# SPDX-License-Identifier: GPL-2.0-only
"""A cell's config, from what a user asks for and what is free."""

from collections.abc import Sequence

from ... import abi, colors
from ...check.findings import Subject
from ...check.spans import Span, without
from ...descriptor import SystemConfig
from ...source import CONSOLE_FLAGS, UARTS
from .. import quantities, terminal
from ..commands import CPUS, DEVICE, FOR_LINUX, MEMORY
from ..failure import About, Failure
from ..grammar import Option
from ..timing_advice import require_trusted_eoi
from ..wording import byte_size
from . import devices, links, timing, uarts
from .draft import RAM, READ_WRITE, CellDraft, Console, Region
from .machine import Machine
from .stock import BLOCK, PAGE, Stock, alignment
from .system import occupied_by_gic

PROGRAM_MEMORY, LINUX_MEMORY = 16 << 20, 256 << 20
COMM_REGION = 0x80000000
"""Where inmates look for it."""
UART = 0x09000000
"""Where programs that were built for QEMU look for theirs."""
PL011 = Console(
    UART,
    PAGE,
    UARTS.split().index("PL011"),
    CONSOLE_FLAGS["ACCESS_MMIO"] | CONSOLE_FLAGS["REGDIST_4"],
    "The emulated UART",
)


class Wish:
    """What the options ask for. What they leave open is 0 or empty."""

    def __init__(self, name: str, options: Sequence[tuple[Option, str]] = ()) -> None:
        self.name = name
        self.cpus: list[int] = []
        self.memory = self.least = 0
        self.devices: list[str] = []
        self.is_linux = self.is_aarch32 = False
        self.base = self.entry = 0
        """Where a program expects its RAM to begin, and where it starts."""
        self.timing = timing.from_options(options)
        for option, value in options:
            if option is CPUS:
                self.cpus = sorted({*self.cpus, *quantities.cpu_list("--cpus", value)})
            elif option is MEMORY:
                self.memory = quantities.size("--memory", value)
            elif option is DEVICE:
                self.devices.append(value)
            self.is_linux |= option is FOR_LINUX

    @property
    def size(self) -> int:
        return self.memory or (LINUX_MEMORY if self.is_linux else PROGRAM_MEMORY)

    def timing_on(self, machine: Machine) -> timing.Timing:
        with About(f'cell "{self.name}"'):
            if self.is_linux:
                require_trusted_eoi(self.timing.irq)
            if self.is_aarch32 and self.timing.flags:
                raise Failure(
                    "the program is for AArch32, and --irq and --local-tlbi are only for AArch64; "
                    "leave them out"
                )
            return self.timing.on(machine)


def check_name(name: str) -> str:
    if not 0 < (size := len(name.encode(errors="surrogateescape"))) <= abi.CELL_ID_NAMELEN:
        raise Failure(f'the name "{name}" has {size} bytes; use 1 to {abi.CELL_ID_NAMELEN}')
    return name


class _View:
    """Finds room among the addresses that a cell sees."""

    def __init__(self, cell: CellDraft, fixed: Sequence[Span]) -> None:
        self._cell, self._fixed = cell, list(fixed)

    def holes(self) -> list[Span]:
        taken = [*self._fixed, *(region.seen.widened(PAGE) for region in self._cell.regions)]
        return without([Span(0, 1 << 48)], taken)

    def room_at(self, address: int) -> int:
        return next(
            (hole.end - address for hole in self.holes() if hole.start <= address < hole.end), 0
        )

    def place(self, wanted: int, size: int) -> int:
        """There if it is free, or else in the lowest hole, but not where null pointers lead."""
        if self.room_at(wanted) >= size:
            return wanted
        holes = [
            Span(max(hole.start, BLOCK), hole.end).narrowed(alignment(size))
            for hole in self.holes()
        ]
        return next(hole.start for hole in holes if hole.size >= size)


def draft_cell(
    machine: Machine,
    system: SystemConfig,
    stock: Stock,
    wish: Wish,
    ends: Sequence[links.Link] = (),
) -> CellDraft:
    title = f'cell "{wish.name}"'
    cell = CellDraft(wish.name, wish.cpus or [stock.take_cpu(title)], system.arm_gicd_base)
    cell.flags = abi.CELL_PASSIVE_COMMREG | abi.CELL_VIRTUAL_CONSOLE_PERMITTED
    cell.flags |= abi.CELL_AARCH32 if wish.is_aarch32 else 0
    cell.timing = wish.timing_on(machine)
    nodes = list(dict.fromkeys(devices.find_device(machine.board, name) for name in wish.devices))
    cell.regions += devices.regions(machine, nodes)
    for node in nodes:
        cell.irqs |= devices.interrupts(machine, node, nodes)
        devices.warn_of_rivals(machine.board, node, nodes)

    # Of a PCI bus, keep the window for BARs free too.
    ecam = Subject(0, system.root_cell, system, []).ecam
    bus = [Span(ecam.start, ecam.end + BLOCK // 2)] if ecam.size else []
    view = _View(cell, [*occupied_by_gic(machine), *bus])
    if pattern := cell.timing.pattern:
        start = stock.take_colors(wish.size, pattern, title).start
        memory = Span(start, start + wish.size)
    else:
        memory = stock.take_ram(wish.size, title)
    if wish.is_linux:
        # Equal addresses let its devices do DMA. With colours, none can be.
        seen_at = view.place(memory.widened(BLOCK).start, memory.size) if pattern else memory.start
        cell.regions.insert(0, _ram(cell, memory, 0, memory.size, seen_at, "RAM"))
        cell.reset_address = seen_at
        _add_comm_region(cell, view.place(COMM_REGION, PAGE))
    else:
        _add_program_memory(cell, view, memory, wish)
    for link in ends:
        links.add_end(cell, link, view.place(link.start, link.size))
    links.add_interrupts(cell, stock)

    irq = stock.take_spis(1, f"the UART of {title}") if stock.spis or wish.is_linux else 0
    cell.uart = (view.place(UART, PAGE), irq)
    cell.irqs |= {irq: "the emulated UART"} if irq else {}
    # On most boards Linux would lack a real UART's clocks.
    real = [] if wish.is_linux else [uarts.console(machine.board, node) for node in nodes]
    cell.console = next(filter(None, real), PL011._replace(address=cell.uart[0]))
    return cell


def _ram(cell: CellDraft, memory: Span, offset: int, size: int, seen_at: int, note: str) -> Region:
    """A part of the cell's RAM. With colours, a span has the region's size, not its extent."""
    start, flags = memory.start + offset, RAM | abi.MEM_LOADABLE
    if pattern := cell.timing.pattern:
        start = colors.address(pattern, memory.start, offset) if offset else memory.start
        flags |= abi.MEM_COLORED
        last = colors.address(pattern, start, size - 1)
        note += f"\nIt has the pages of its colours up to {last:#x}."
    return Region(Span(start, start + size), seen_at, flags, note)


def _add_comm_region(cell: CellDraft, address: int) -> None:
    flags = READ_WRITE | abi.MEM_COMM_REGION
    cell.regions.append(Region(Span(0, PAGE), address, flags, "The comm region"))


def _add_program_memory(cell: CellDraft, view: _View, memory: Span, wish: Wish) -> None:
    """As much of it as there is room for begins where the program is linked."""
    is_inmate = not 0 <= COMM_REGION - wish.base < min(memory.size, BLOCK)
    if is_inmate:
        _add_comm_region(cell, view.place(COMM_REGION, PAGE))
    if not (size := min(memory.size, view.room_at(wish.base))):
        raise Failure(
            f"the program is linked for {wish.base:#x}, where the cell sees the GIC or a device; "
            "link it for another address"
        )
    note = f"RAM, which the cell sees at {wish.base:#x}"
    cell.regions.insert(0, _ram(cell, memory, 0, size, wish.base, note))
    cell.reset_address = wish.entry
    if (rest := Span(memory.start + size, memory.end)).size:
        seen_at, note = view.place(rest.start, rest.size), "The RAM that does not fit after that"
        cell.regions.insert(1, _ram(cell, memory, size, rest.size, seen_at, note))
        terminal.warn(
            f'cell "{cell.name}" has room for {byte_size(size)} of RAM at {wish.base:#x}, '
            f"and sees the other {byte_size(rest.size)} at {seen_at:#x}"
        )
