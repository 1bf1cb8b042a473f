# SPDX-License-Identifier: GPL-2.0-only
"""A cell that lives as long as a command, made of what is free on the running machine."""

import fcntl
import os
from contextlib import ExitStack
from itertools import count

from ... import abi, sysfs
from ... import driver as driver_module
from ...check.findings import FIRST_SPI, Subject
from ...check.spans import Span, without
from ...descriptor import CellConfig, SystemConfig
from ...driver import CellInfo, Driver
from .. import terminal
from ..console import current
from ..devicetree import gic
from ..failure import About
from ..signals import uninterrupted
from . import bindings, devices, machine, ram
from .cells import Wish, draft_cell
from .draft import CellDraft
from .stock import Stock

MORE_RAM = 'ask for less, destroy a cell, or enable with "--auto --memory SIZE"'


class Live:
    """The enabled hypervisor. In a `with` block, no other such command takes what seems free."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.system = SystemConfig(driver.system_config())
        self.machine = machine.running()
        self._spare = gic.spare_spis(self.machine.board)

    def __enter__(self) -> "Live":
        self._lock = os.open(driver_module.DEVICE, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._lock)

    def stock(self) -> Stock:
        root = Subject(0, self.system.root_cell, self.system, [])
        taken = [root.hypervisor, root.ecam]
        taken += [span for item, span in root.physical.items() if root.is_shared(item)]
        irqs = {irq for irq, _ in self.machine.linux.spis()}
        if root.links:
            irqs.update(range(base := FIRST_SPI + root.config.vpci_irq_base, base + 4))
        for cell in sysfs.cells()[1:]:
            for held in self.driver.holdings(cell.id):
                if held.space == abi.SPACE_MEMORY:
                    taken.append(Span(held.first, held.last + 1))
                elif held.space == abi.SPACE_IRQ:
                    irqs.update(range(held.first, held.last + 1))
        pool = [*ram.set_aside(self.machine), *(Span(at, at + n) for at, n in sysfs.taken_ram())]
        cpus = set(self.driver.info(abi.ROOT_CELL).cpus).intersection(self.machine.cpus())
        spis = [irq for irq in self._spare if irq not in irqs]
        return Stock(cpus, without(pool, taken), spis, MORE_RAM)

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
        if not wish.memory and wish.least <= stock.largest_ram() < wish.size:
            wish.memory = stock.largest_ram()
        return draft_cell(self.machine, self.system, stock, wish)

    def create(self, wish: Wish, config: CellConfig, undo: ExitStack, force: int = 0) -> CellInfo:
        nodes = [devices.find_device(self.machine.board, name) for name in wish.devices]
        bindings.refuse_if_in_use(nodes)
        with uninterrupted(), About(f'cell "{wish.name}"'):
            bindings.unbind(nodes, undo)
            cell = self.driver.info(self.driver.create(config.data, force))
            undo.callback(self._destroy, cell, force)
        return cell

    def _destroy(self, cell: CellInfo, force: int) -> None:
        try:
            if current(self.driver, cell):
                self.driver.destroy(cell.id, force)
        except OSError as error:
            terminal.warn(f"cell {cell.id} could not be destroyed: {error.strerror}")
