# SPDX-License-Identifier: GPL-2.0-only
"""The addresses of a cell on a RISC-V board."""

from ....check.spans import Span
from ...failure import Failure
from ..board import uarts
from ..board.layout import BoardLayout
from ..cells import Wish
from ..stock import PAGE, Stock


class RiscvLayout(BoardLayout):
    uart, slots, watchdog = uarts.emulated("8250", 0, 0x10000000), 0x10001000, 0x100C0000
    controller = "an interrupt controller"


class FencedLayout(RiscvLayout):
    """PMP does not translate, so the cell sees all that it has where that is."""

    other_way = ""

    def add_ram(self, memory: Span, wish: Wish, stock: Stock) -> None:
        cell = self._cell
        if cell.pool or cell.timing.colors:
            raise Failure(
                "behind PMP, a cell's memory is contiguous; do without --min-memory and "
                f"--colors{self.other_way}"
            )
        if wish.is_linux and wish.window_size:
            raise Failure(
                "a private Linux needs the H extension's G-stage; do without "
                f"--private{self.other_way}"
            )
        if wish.base:
            raise Failure(
                f"the program is linked for {wish.base:#x}, and behind PMP a cell sees its RAM "
                "where that is; make it position-independent, or write a config with RAM there"
                f"{self.other_way}"
            )
        cell.regions.insert(0, self._ram(memory, 0, memory.size, memory.start, "RAM"))
        cell.reset_address = memory.start + wish.entry
        self._add_comm_region(memory.end - PAGE)

    def add_window(self, window: Span, is_linux: bool) -> None:
        super().add_window(window, is_linux)
        self._cell.regions[-1] = self._cell.regions[-1]._replace(seen_at=window.start)
