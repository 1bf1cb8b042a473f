# SPDX-License-Identifier: GPL-2.0-only
"""A cell's config, from what a user asks for and what is free."""

from collections.abc import Sequence

from ... import abi
from ...check.spans import Span
from ...descriptor import SystemConfig, pack_record
from .. import quantities, terminal
from ..commands import CPUS, DEVICE, FOR_LINUX, MEMORY
from ..failure import About, Failure
from ..grammar import Option
from ..timing_advice import require_trusted_eoi
from ..virtio.window import usual_size
from ..virtio.wishes import POLLED, Service
from ..wording import byte_size, number_list
from . import functions, links, pci, recovery, sharing, timing
from .draft import CellDraft, Region, Slots, controllers_of
from .layout import Layout
from .machine import Machine
from .stock import PAGE, Stock

PROGRAM_MEMORY, LINUX_MEMORY = 16 << 20, 256 << 20
BOUNCE_WINDOW = 16 << 20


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
        """Those of its devices that are not PCI's."""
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

    def check_sharing(self, in_force: timing.Timing) -> None:
        self.sharing.check(self.is_linux, self.size, self.cpus, in_force)

    def timing_on(self, machine: Machine) -> timing.Timing:
        with About(f'cell "{self.name}"'):
            in_force = self.timing.on(machine)
            if self.is_linux:
                require_trusted_eoi(in_force.irq)
            if self.is_aarch32 and in_force.flags:
                raise Failure(
                    "the program is for AArch32, and --irq and --local-tlbi are only for AArch64; "
                    "leave them out"
                )
            return in_force


def draft_cell(
    machine: Machine,
    system: SystemConfig,
    stock: Stock,
    wish: Wish,
    ends: Sequence[links.Link] = (),
) -> CellDraft:
    title = f'cell "{wish.name}"'
    with About(title):
        wish.check_sharing(machine.accepted(wish.timing))
    stock.reserve_cpus(wish.sharing.spares)
    cpus = wish.cpus or stock.take_core(machine.cores(), title)
    _warn_of_split_cores(machine, cpus, wish.sharing.spares, title)
    cell = CellDraft(wish.name, cpus, controllers_of(system))
    cell.flags = abi.CELL_PASSIVE_COMMREG | abi.CELL_VIRTUAL_CONSOLE_PERMITTED
    cell.flags |= abi.CELL_AARCH32 if wish.is_aarch32 else 0
    cell.timing, cell.spares = wish.timing_on(machine), wish.sharing.spares
    real_uart = machine.add_devices(cell, system, wish)
    if wish.functions:
        with About(title):
            functions.claim(stock, wish.functions, wish.name, wish.recovery.partner)
            functions.add_functions(cell, machine, system, wish.functions, [e.bdf for e in ends])
    stock.irqs = [irq for irq in stock.irqs if irq not in cell.irqs]

    layout = machine.layout(cell, system)
    window = Span(0, 0)
    if wish.window_size:
        window = stock.take_ram(wish.window_size, f"the window of {title}", from_top=True)
    layout.add_ram(_take_memory(cell, stock, wish, title), wish, stock)
    if wish.shares_ram:
        cell.regions = [_served(r) if r.flags & abi.MEM_LOADABLE else r for r in cell.regions]
    if window.size:
        layout.add_window(window, wish.is_linux)
    for link in ends:
        links.add_end(cell, link, layout.place(link.start, link.size))
    links.add_interrupts(cell, stock)

    irq = stock.take_irqs(1, f"the UART of {title}") if stock.irqs or wish.is_linux else 0
    emulated = layout.place_uart()
    cell.uart, cell.console = (emulated.address, irq), real_uart or emulated
    cell.irqs |= {irq: "the emulated UART"} if irq else {}
    if wish.sharing.num_slots:
        _add_slots(cell, layout, stock, wish, title)
    with About(title):
        _add_recovery(cell, layout, stock, wish)
    if machine.numbers_messages:
        functions.add_messages(cell, stock)
    if wish.is_linux:
        _require_reach(cell, layout)
    return cell


def _warn_of_split_cores(
    machine: Machine, cpus: Sequence[int], spares: Sequence[int], title: str
) -> None:
    touched = [cpu for core in machine.cores() if set(core) & {*cpus, *spares} for cpu in core]
    if others := set(touched) - {*cpus, *spares}:
        fix = "name other CPUs" if 0 in others else "give it those too"
        terminal.warn(
            f"{title} shares a core with CPU {number_list(others)}, which can slow it down and "
            f"spy on it; {fix}, or boot with nosmt"
        )


def _require_reach(cell: CellDraft, layout: Layout) -> None:
    """Linux gives its devices the addresses that it sees."""
    ram = cell.regions[0]
    is_translated = ram.seen_at != ram.span.start or cell.timing.pattern or cell.pool
    for function in cell.functions if is_translated else ():
        if not function.is_confined:
            raise Failure(
                f"no IOMMU would lead the DMA of {function.name} to the RAM of this cell; "
                f"{layout.untranslated_dma}"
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


def _served(region: Region) -> Region:
    note = f"{region.note}\nRoot has access, to serve the cell's devices."
    return region._replace(flags=region.flags | abi.MEM_VIRTIO, note=note)


def _add_slots(cell: CellDraft, layout: Layout, stock: Stock, wish: Wish, title: str) -> None:
    """On a board that is short of interrupts, slots share them."""
    if not stock.root_irq:
        raise Failure(
            f"the virtio slots of {title} need an unused interrupt to call root with, and the "
            "system config has none; add one that no device uses to its irqchips"
        )
    count, first, num_irqs = wish.sharing.num_slots, 0, 0
    if wish.service.transport != POLLED:
        num_irqs = max(min(count, stock.longest_irqs()), 1)
        first = stock.take_irqs(num_irqs, f"the virtio bus of {title}")
    for n in range(num_irqs):
        cell.irqs[first + n] = f"virtio slot {number_list(range(n, count, num_irqs))}"
    size = Span(0, count * abi.VIRTIO_SLOT_SIZE).widened(PAGE).size
    cell.slots = Slots(layout.place(layout.slots, size), count, first, num_irqs, stock.root_irq)
    layout.keep_free(cell.slots.address, size)


def _add_recovery(cell: CellDraft, layout: Layout, stock: Stock, wish: Wish) -> None:
    wishes = wish.recovery
    if policy := wishes.policy(bool(wishes.partner)):
        cell.recovery.append((policy, "What follows when a run ends"))
    if wishes.timeout_ms is not None:
        record = wishes.watchdog(layout.place(layout.watchdog, abi.WATCHDOG_SIZE), wish.is_linux)
        cell.recovery.append(
            (record, "Its address, and the milliseconds between feeds and at first")
        )
    if wishes.partner:
        irq = stock.take_irqs(1, "a takeover")
        cell.irqs[irq] = "it has taken over from its partner"
        name = wishes.partner.encode(errors="surrogateescape")
        note = "Of the two, the one that is created first has the devices that both list"
        cell.recovery.append((pack_record(abi.RECORD_PARTNER, name, irq), note))
