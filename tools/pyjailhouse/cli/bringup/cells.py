# SPDX-License-Identifier: GPL-2.0-only
"""A cell's config, from what a user asks for and what is free."""

from collections.abc import Sequence

from ... import abi, colors
from ...check.findings import Subject
from ...check.spans import Span, without
from ...descriptor import SystemConfig, pack_record
from ...source import CONSOLE_FLAGS, UARTS
from .. import quantities, terminal
from ..commands import CPUS, DEVICE, FOR_LINUX, MEMORY
from ..devicetree import dma
from ..failure import About, Failure
from ..grammar import Option
from ..timing_advice import require_trusted_eoi
from ..virtio.window import usual_size
from ..virtio.wishes import POLLED, Service
from ..wording import byte_size, number_list
from . import devices, functions, links, pci, recovery, sharing, timing, uarts
from .draft import RAM, READ_WRITE, CellDraft, Console, Region, Slots
from .machine import Machine
from .stock import BLOCK, PAGE, Stock, alignment
from .system import occupied_by_gic

PROGRAM_MEMORY, LINUX_MEMORY = 16 << 20, 256 << 20
COMM_REGION = 0x80000000
"""Where inmates look for it."""
UART = 0x09000000
"""Where programs that were built for QEMU look for theirs."""
SLOTS = 0x0A000000
"""And their virtio devices."""
WATCHDOG = 0x090C0000
BOUNCE_WINDOW = 16 << 20
LOW_RAM, HIGH_RAM = 1 << 30, 1 << 32
"""Where a private Linux sees its window, if that does not lie low enough, and its other RAM."""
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
        self.sharing = sharing.from_options(options)
        self.recovery = recovery.from_options(options)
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

    @property
    def nodes(self) -> list[str]:
        """Those of its devices that the board's tree has."""
        return [name for name in self.devices if not pci.parse(name)]

    @property
    def functions(self) -> list[tuple[int, int]]:
        """The domain and bdf of each of the others."""
        return list(dict.fromkeys(filter(None, map(pci.parse, self.devices))))

    @property
    def named_cpus(self) -> list[int]:
        return [*self.cpus, *self.sharing.spares]

    @property
    def service(self) -> Service:
        return self.sharing.service(self.is_linux)

    @property
    def shares_ram(self) -> bool:
        return self.sharing.shares_ram(self.is_linux)

    @property
    def window_size(self) -> int:
        if not self.sharing.has_window(self.is_linux):
            return 0
        return BOUNCE_WINDOW if self.is_linux else usual_size(self.sharing.num_slots)

    def check_sharing(self) -> None:
        self.sharing.check(self.is_linux, self.size, self.cpus, self.timing)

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

    def keep_free(self, address: int, size: int) -> None:
        self._fixed.append(Span(address, address + size))

    def place(self, wanted: int, size: int, lowest: int = BLOCK) -> int:
        """There if it is free, or else in the lowest hole, but not where null pointers lead."""
        if self.room_at(wanted) >= size:
            return wanted
        holes = [
            Span(max(hole.start, lowest), hole.end).narrowed(alignment(size))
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
    with About(title):
        wish.check_sharing()
    stock.reserve_cpus(wish.sharing.spares)
    cell = CellDraft(wish.name, wish.cpus or [stock.take_cpu(title)], system.arm_gicd_base)
    cell.flags = abi.CELL_PASSIVE_COMMREG | abi.CELL_VIRTUAL_CONSOLE_PERMITTED
    cell.flags |= abi.CELL_AARCH32 if wish.is_aarch32 else 0
    cell.timing, cell.spares = wish.timing_on(machine), wish.sharing.spares
    nodes = list(dict.fromkeys(devices.find_device(machine.board, name) for name in wish.nodes))
    cell.regions += devices.regions(machine, nodes)
    for node in nodes:
        cell.irqs |= devices.interrupts(machine, node, nodes)
        devices.warn_of_rivals(machine.board, node, nodes)
        cell.streams += [
            s for part in node.walk() for s in dma.streams(machine.board, part) if system.smmus
        ]
    if wish.functions:
        with About(title):
            functions.claim(stock, wish.functions, wish.name, wish.recovery.partner)
            functions.add_functions(
                cell, machine, system, wish.functions, [link.number << 3 for link in ends]
            )

    # Of a PCI bus, keep the window for BARs free too.
    ecam = Subject(0, system.root_cell, system, []).ecam
    bus = [Span(ecam.start, ecam.end + BLOCK // 2)] if ecam.size else []
    view = _View(cell, [*occupied_by_gic(machine), *bus])
    window = Span(0, 0)
    if wish.window_size:
        window = stock.take_ram(wish.window_size, f"the window of {title}", from_top=True)
    memory = _take_memory(cell, stock, wish, title)
    if wish.is_linux:
        seen_at = _place_linux(cell, view, memory, wish)
        cell.regions.insert(0, _ram(cell, memory, 0, memory.size, seen_at, "RAM"))
        cell.reset_address = seen_at
        _add_comm_region(cell, view.place(COMM_REGION, PAGE))
    else:
        _add_program_memory(cell, view, memory, wish)
    if wish.shares_ram:
        cell.regions = [_served(r) if r.flags & abi.MEM_LOADABLE else r for r in cell.regions]
    if window.size:
        _add_window(cell, view, window, wish.is_linux)
    for link in ends:
        links.add_end(cell, link, view.place(link.start, link.size))
    links.add_interrupts(cell, stock)

    irq = stock.take_spis(1, f"the UART of {title}") if stock.spis or wish.is_linux else 0
    cell.uart = (view.place(UART, PAGE), irq)
    cell.irqs |= {irq: "the emulated UART"} if irq else {}
    view.keep_free(cell.uart[0], PAGE)
    if wish.sharing.num_slots:
        _add_slots(cell, view, stock, wish, title)
    with About(title):
        _add_recovery(cell, view, stock, wish)
    functions.add_messages(cell, stock)
    if wish.is_linux:
        _require_reach(cell)
    # On most boards Linux would lack a real UART's clocks.
    real = [] if wish.is_linux else [uarts.console(machine.board, node) for node in nodes]
    cell.console = next(filter(None, real), PL011._replace(address=cell.uart[0]))
    return cell


def _require_reach(cell: CellDraft) -> None:
    """Linux gives its devices the addresses that it sees."""
    ram = cell.regions[0]
    is_translated = ram.seen_at != ram.span.start or cell.timing.pattern or cell.pool
    for function in cell.functions if is_translated else ():
        if function.stream not in cell.streams:
            raise Failure(
                f"no IOMMU would lead the DMA of {function.name} to the RAM of this cell; "
                "do without --colors, --min-memory and --private"
            )


def _take_memory(cell: CellDraft, stock: Stock, wish: Wish, title: str) -> Span:
    """With colours or a pool, the span has the region's size, not its extent."""
    if pattern := cell.timing.pattern:
        start = stock.take_colors(wish.size, pattern, title).start
    elif wish.sharing.minimum:
        pool = stock.take_pool(wish.sharing.pool, wish.size, wish.shares_ram, title)
        if pool.size < wish.size:
            raise Failure(
                f"{title} starts with {byte_size(wish.size)}, and the other cells' pool has "
                f"{byte_size(pool.size)}; lower --memory, or give the first of them a larger --pool"
            )
        if wish.sharing.pool not in (0, pool.size):
            terminal.warn(f"{title} joins the pool that there is, which has {byte_size(pool.size)}")
        start, cell.pool = pool.start, (pool.size, wish.sharing.minimum)
    else:
        start = stock.take_ram(wish.size, title).start
    return Span(start, start + wish.size)


def _place_linux(cell: CellDraft, view: _View, memory: Span, wish: Wish) -> int:
    """Equal addresses let its devices do DMA. With colours or a pool, none can be."""
    start = memory.widened(BLOCK).start
    if wish.window_size:
        return view.place(max(start, HIGH_RAM), memory.size, HIGH_RAM)
    return view.place(start, memory.size) if cell.timing.pattern or cell.pool else memory.start


def _served(region: Region) -> Region:
    note = f"{region.note}\nRoot has access, to serve the cell's devices."
    return region._replace(flags=region.flags | abi.MEM_VIRTIO, note=note)


def _add_window(cell: CellDraft, view: _View, window: Span, is_linux: bool) -> None:
    seen_at = view.place(window.start if window.end <= HIGH_RAM else LOW_RAM, window.size)
    flags = (RAM if is_linux else READ_WRITE) | abi.MEM_VIRTIO
    cell.regions.append(Region(window, seen_at, flags, "The window, which is all that root sees"))


def _add_slots(cell: CellDraft, view: _View, stock: Stock, wish: Wish, title: str) -> None:
    """On a board that is short of interrupts, slots share them."""
    if not stock.root_irq:
        raise Failure(
            f"the virtio slots of {title} need an unused interrupt to call root with, and the "
            "system config has none; add an SPI that no device uses to its irqchips"
        )
    count, first, num_irqs = wish.sharing.num_slots, 0, 0
    if wish.service.transport != POLLED:
        num_irqs = max(min(count, stock.longest_spis()), 1)
        first = stock.take_spis(num_irqs, f"the virtio bus of {title}")
    for n in range(num_irqs):
        cell.irqs[first + n] = f"virtio slot {number_list(range(n, count, num_irqs))}"
    size = Span(0, count * abi.VIRTIO_SLOT_SIZE).widened(PAGE).size
    cell.slots = Slots(view.place(SLOTS, size), count, first, num_irqs, stock.root_irq)
    view.keep_free(cell.slots.address, size)


def _add_recovery(cell: CellDraft, view: _View, stock: Stock, wish: Wish) -> None:
    wishes = wish.recovery
    if policy := wishes.policy(bool(wishes.partner)):
        cell.recovery.append((policy, "What follows when a run ends"))
    if wishes.timeout_ms is not None:
        record = wishes.watchdog(view.place(WATCHDOG, abi.WATCHDOG_SIZE), wish.is_linux)
        cell.recovery.append(
            (record, "Its address, and the milliseconds between feeds and at first")
        )
    if wishes.partner:
        irq = stock.take_spis(1, "a takeover")
        cell.irqs[irq] = "it has taken over from its partner"
        name = wishes.partner.encode(errors="surrogateescape")
        note = "Of the two, the one that is created first has the devices that both list"
        cell.recovery.append((pack_record(abi.RECORD_PARTNER, name, irq), note))


def _ram(cell: CellDraft, memory: Span, offset: int, size: int, seen_at: int, note: str) -> Region:
    """A part of the cell's RAM. With colours, a span has the region's size, not its extent."""
    start, flags = memory.start + offset, RAM | abi.MEM_LOADABLE
    if pattern := cell.timing.pattern:
        start = colors.address(pattern, memory.start, offset) if offset else memory.start
        flags |= abi.MEM_COLORED
        last = colors.address(pattern, start, size - 1)
        note += f"\nIt has the pages of its colours up to {last:#x}."
    if cell.pool:
        flags |= abi.MEM_POOLED
        note += f"\nIt has any pages of the pool, which ends at {start + cell.pool[0] - 1:#x}."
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
    if cell.pool and size < memory.size:
        raise Failure(
            f"pooled RAM is in one piece, and the cell has room for {byte_size(size)} at "
            f"{wish.base:#x}; lower --memory, or link the program for another address"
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
