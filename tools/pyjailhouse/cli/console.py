# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse console` and `jailhouse cell console`."""

from collections.abc import Callable

from ..driver import CellInfo, Driver
from . import terminal
from .commands import ATTACH, FOLLOW
from .grammar import Arguments

POLL_MILLISECONDS = 100
GONE = ("NO_SUCH_CELL", "NOT_ENABLED")
READ_LIMIT = 0x20000
"""More than a log holds. Without --follow, this ends the race with a cell that never pauses."""


def hypervisor_console(arguments: Arguments) -> None:
    follow = FOLLOW in arguments.options
    text, total = terminal.LogFilter(), 0
    with Driver() as driver:
        while follow or total < READ_LIMIT:
            try:
                data = driver.read_console()
            except OSError as error:
                if not follow or getattr(error, "name", None) != "NOT_ENABLED":
                    raise
                data = b""
            if data:
                terminal.write(text.feed(data))
                total += len(data)
            elif follow:
                terminal.pause(POLL_MILLISECONDS)
            else:
                break
    terminal.write(text.feed(b"", final=True))


def cell_console(arguments: Arguments) -> None:
    with Driver() as driver:
        cell = driver.info(arguments.cell)
        if ATTACH in arguments.options:
            from .attach import attach

            attach(driver, cell)
        else:
            copy_log(driver, cell, lambda: FOLLOW in arguments.options)


def copy_log(driver: Driver, cell: CellInfo, follow: Callable[[], bool]) -> None:
    """Print the cell's log to its end, and wait for more while `follow` says so and it exists."""
    text, position, total = terminal.LogFilter(), 0, 0
    while total < READ_LIMIT:
        waits = follow()  # asked first, so that the last words are read after it says no
        if not (answer := read_log(driver, cell, position)):
            break
        start, data = answer
        if start > position:
            rest = text.feed(b"", final=True) + ("" if text.at_line_start else "\n")
            terminal.write(f"{rest}<missed {start - position} bytes of console log>\n")
            text = terminal.LogFilter()
        position = start + len(data)
        if data:
            terminal.write(text.feed(data))
            total += 0 if waits else len(data)
        elif waits:
            terminal.pause(POLL_MILLISECONDS)
        else:
            break
    terminal.write(text.feed(b"", final=True))


def current(driver: Driver, cell: CellInfo) -> CellInfo | None:
    """Return None if the cell is gone, even if another has its ID by now."""
    try:
        now = driver.info(cell.id)
    except OSError as error:
        if getattr(error, "name", None) in GONE:
            return None
        raise
    return now if (now.instance, now.name) == (cell.instance, cell.name) else None


def read_log(driver: Driver, cell: CellInfo, position: int) -> tuple[int, bytes] | None:
    """Return None if the cell is gone."""
    try:
        answer = driver.read_log(cell.id, position)
    except OSError as error:
        if getattr(error, "name", None) in GONE:
            return None
        raise
    return answer if current(driver, cell) else None
