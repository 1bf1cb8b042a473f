# SPDX-License-Identifier: GPL-2.0-only
"""A cell that lives as long as a command, made of what is free on the running machine."""

import fcntl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count

from ... import abi, sysfs
from ...check.findings import Subject
from ...check.spans import Span, without
from ...descriptor import CellConfig, SystemConfig
from ...driver import CellInfo, Driver
from .. import terminal
from ..console import current
from ..failure import About
from ..signals import uninterrupted
from . import bindings, machine
from .cells import Wish, draft_cell
from .draft import CellDraft
from .machine import Machine
from .stock import BLOCK, Stock

MORE_RAM = 'ask for less, destroy a cell, or enable with "--auto --memory SIZE"'


@contextmanager
def exclusively() -> Iterator[None]:
    """In this block, no other command takes what seems free."""
    with Driver() as driver:
        fcntl.flock(driver, fcntl.LOCK_EX)
        yield


def free_stock(
    board: Machine,
    system: SystemConfig,
    cells: Sequence[CellConfig],
    cpus: Iterable[int],
    taken_ram: Iterable[Span],
    more_ram: str,
) -> Stock:
    """What those cells leave of those CPUs, and of the RAM that is set aside or taken."""
    root = Subject(0, system.root_cell, system, [])
    used = [root.hypervisor, root.ecam]
    used += [span for item, span in root.physical.items() if root.is_shared(item)]
    irqs = {irq for irq, _ in board.linux.interrupts(system)}
    irqs.update(root.intx_irqs)
    colored: list[tuple[Span, int]] = []
    pools: dict[bool, Span] = {}
    calls = [config.virtio.root_irq for config in cells if config.virtio]
    irqs.update(calls)
    free_cpus = set(cpus).intersection(root.config.cpus)
    for config in cells:
        cell = Subject(1, config, system, [])
        for item, span in cell.physical.items():
            if cell.is_colored(item):
                colored.append((span, cell.pattern))
            else:
                used.append(span)
            if (region := cell.regions[item]).is_pooled():
                pools.setdefault(region.is_served(), Span(span.start, span.end))
        used += filter(None, [cell.snapshot])
        irqs.update(cell.irqs)
        free_cpus.difference_update(config.cpus)
    spare = [irq for irq in board.spare_irqs(system) if irq not in irqs]
    ours = without([*board.set_aside(), *taken_ram], used)
    stock = Stock(free_cpus, without(ours, (span for span, _ in colored)), spare, more_ram)
    for span, pattern in colored:
        stock.colored += [(part, pattern) for part in without([span], without([span], ours))]
    stock.pools, stock.aligns_naturally = pools, bool(system.riscv_pmp_entries)
    if calls:
        stock.root_irq = calls[0]
    else:
        stock.keep_root_irq(
            [n for n in board.calling_irqs(system) if n in root.irqs and n not in irqs]
        )
    return stock


def taken_ram() -> list[Span]:
    return [Span(start, start + size) for start, size in sysfs.taken_ram()]


class Live:
    """The enabled hypervisor. Use it within exclusively()."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.system = SystemConfig(driver.system_config())
        self.machine = machine.running()

    def cells(self) -> list[CellConfig]:
        return [CellConfig(self.driver.config(cell.id)) for cell in sysfs.cells()[1:]]

    def stock(self) -> Stock:
        cells, cpus = self.cells(), self.machine.cpus()
        return free_stock(self.machine, self.system, cells, cpus, taken_ram(), MORE_RAM)

    def unused_name(self, wanted: str) -> str:
        names = {cell.name for cell in sysfs.cells()}
        for number in count(1):
            suffix = f"-{number}" * (number > 1)
            room = abi.CELL_ID_NAMELEN - len(suffix)
            name = wanted.encode(errors="replace")[:room].decode(errors="ignore") + suffix
            if name.encode() not in names:
                break
        return name

    def draft(self, wish: Wish) -> CellDraft:
        """Without --memory, a cell makes do with less than the usual if that is all there is."""
        stock = self.stock()
        largest = stock.largest_ram(wish.timing_on(self.machine).pattern)
        if wish.sharing.minimum and (pool := stock.pools.get(wish.shares_ram)):
            largest = pool.size
        elif more := wish.window_size + self.machine.extra_ram(wish):
            largest -= more + -more % BLOCK
        if not wish.memory and max(wish.least, wish.sharing.minimum) <= largest < wish.size:
            wish.memory = largest
        return draft_cell(self.machine, self.system, stock, wish)

    def create(self, wish: Wish, config: CellConfig, undo: ExitStack, force: int = 0) -> CellInfo:
        bound = self.machine.release(wish.nodes, self.system)
        bindings.refuse_functions_in_use(wish.functions)
        with uninterrupted(), About(f'cell "{wish.name}"'):
            bindings.unbind(bound, undo, lambda: not self._exists(wish.recovery.partner))
            cell = self.driver.info(self.driver.create(config.data, force))
            undo.callback(self._destroy, cell, force)
        return cell

    @staticmethod
    def _exists(name: str) -> bool:
        return any(cell.name == name.encode(errors="surrogateescape") for cell in sysfs.cells())

    def _destroy(self, cell: CellInfo, force: int) -> None:
        try:
            if current(self.driver, cell):
                self.driver.destroy(cell.id, force)
        except OSError as error:
            terminal.warn(f"cell {cell.id} could not be destroyed: {error.strerror}")
