# SPDX-License-Identifier: GPL-2.0-only
"""The addresses of a cell on a board."""

from ....check.spans import Span
from ... import terminal
from ...failure import Failure
from ...wording import byte_size
from ..cells import Wish
from ..draft import Console
from ..layout import HIGH_RAM, Layout
from ..stock import BLOCK, PAGE, Stock

COMM_REGION = 0x80000000
"""Where inmates look for it."""


class BoardLayout(Layout):
    """Emulated devices lie where programs that were built for QEMU look for theirs."""

    uart: Console
    controller: str
    untranslated_dma = "do without --colors, --min-memory and --private"

    def place_uart(self) -> Console:
        self.keep_free(address := self.place(self.uart.address, PAGE), PAGE)
        return self.uart._replace(address=address)

    def add_ram(self, memory: Span, wish: Wish, stock: Stock) -> None:
        if not wish.is_linux:
            self._add_program_memory(memory, wish)
            return
        seen_at = self._cell.reset_address = self._place_linux(memory, wish)
        self._cell.regions.insert(0, self._ram(memory, 0, memory.size, seen_at, "RAM"))
        self._add_comm_region(self.place(COMM_REGION, PAGE))

    def _place_linux(self, memory: Span, wish: Wish) -> int:
        """Equal addresses let its devices do DMA. With colours or a pool, none can be."""
        start = memory.widened(BLOCK).start
        if wish.window_size:
            return self.place(max(start, HIGH_RAM), memory.size, HIGH_RAM)
        is_scattered = self._cell.timing.pattern or self._cell.pool
        return self.place(start, memory.size) if is_scattered else memory.start

    def _add_program_memory(self, memory: Span, wish: Wish) -> None:
        """As much of it as there is room for begins where the program is linked."""
        cell = self._cell
        is_inmate = not 0 <= COMM_REGION - wish.base < min(memory.size, BLOCK)
        if is_inmate:
            self._add_comm_region(self.place(COMM_REGION, PAGE))
        if not (size := min(memory.size, self.room_at(wish.base))):
            raise Failure(
                f"the program is linked for {wish.base:#x}, where the cell sees "
                f"{self.controller} or a device; link it for another address"
            )
        if cell.pool and size < memory.size:
            raise Failure(
                f"pooled RAM is in one piece, and the cell has room for {byte_size(size)} at "
                f"{wish.base:#x}; lower --memory, or link the program for another address"
            )
        note = f"RAM, which the cell sees at {wish.base:#x}"
        cell.regions.insert(0, self._ram(memory, 0, size, wish.base, note))
        cell.reset_address = wish.entry
        if (rest := Span(memory.start + size, memory.end)).size:
            seen_at, note = (
                self.place(rest.start, rest.size),
                "The RAM that does not fit after that",
            )
            cell.regions.insert(1, self._ram(memory, size, rest.size, seen_at, note))
            terminal.warn(
                f'cell "{cell.name}" has room for {byte_size(size)} of RAM at {wish.base:#x}, '
                f"and sees the other {byte_size(rest.size)} at {seen_at:#x}"
            )
