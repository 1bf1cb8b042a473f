# SPDX-License-Identifier: GPL-2.0-only
"""The full-screen view of `jailhouse cell stats`."""

import curses
import errno
import os
import time

from .. import sysfs
from . import terminal

REFRESH_MILLISECONDS = 1000
KEYS = "q: quit   c: next CPU   a: all CPUs"


class Meter:
    """The counters of one CPU or of all, and how fast they grow."""

    def __init__(self, cell: sysfs.Cell, cpu: int | None) -> None:
        self.cell = cell
        self.cpu = cpu
        self._before: dict[str, int] = {}
        self._time = 0.0

    def sample(self) -> list[tuple[str, int, int | None]]:
        """Return each name, sum and rate, the fastest first. The first sample has no rates."""
        counters, now = self.cell.counters(self.cpu), time.monotonic()
        rows = []
        for name, count in counters.items():
            # A counter falls when it wraps, and a sum when a CPU leaves.
            growth = count - self._before.get(name, count + 1)
            rows.append((name, count, round(growth / (now - self._time)) if growth >= 0 else None))
        self._before, self._time = counters, now
        return sorted(rows, key=lambda row: (-(row[2] or 0), -row[1]))

    def next_cpu(self) -> "Meter":
        """After the last CPU come all of them again."""
        later = [cpu for cpu in self.cell.cpus() if self.cpu is None or cpu > self.cpu]
        return Meter(self.cell, min(later, default=None))


def watch(cell: sysfs.Cell) -> bool:
    """Return False at once if the terminal cannot move its cursor."""
    try:
        curses.setupterm(fd=terminal.STDOUT)
    except curses.error:
        return False
    if not curses.tigetstr("cup"):
        return False
    curses.wrapper(_run, cell)
    return True


def _run(screen: "curses.window", cell: sysfs.Cell) -> None:
    if curses.has_colors() and curses.tigetstr("op"):
        curses.use_default_colors()
    if curses.tigetstr("civis"):
        curses.curs_set(0)
    screen.timeout(REFRESH_MILLISECONDS)
    meter = Meter(cell, None)
    while os.isatty(0):  # no longer, after a hang-up
        if sysfs.Cell(cell.id).name != cell.name:
            raise OSError(errno.ENOENT, "another cell has the ID")
        try:
            _draw(screen, meter)
        except OSError as error:
            if error.errno not in sysfs.GONE or meter.cpu is None:
                raise
            meter = Meter(cell, None)  # the CPU has moved to another cell
            continue
        key = screen.getch()
        if key in (ord("q"), ord("Q")):
            return
        if key in (ord("c"), ord("C")):
            meter = meter.next_cpu()
        elif key in (ord("a"), ord("A")):
            meter = Meter(cell, None)


def _draw(screen: "curses.window", meter: Meter) -> None:
    name = terminal.escape(terminal.decode(meter.cell.name))
    scope = "all CPUs" if meter.cpu is None else f"CPU {meter.cpu}"
    lines = [
        (f'Statistics for cell "{name}", {scope}', curses.A_BOLD),
        (_row("COUNTER", "SUM", "PER SEC"), curses.A_REVERSE),
        *((_row(*row), curses.A_NORMAL) for row in meter.sample()),
    ]
    height, width = screen.getmaxyx()
    screen.erase()
    placed = [*enumerate(lines[: height - 1]), (height - 1, (KEYS, curses.A_REVERSE))]
    for y, (text, style) in placed:
        text = text.encode(screen.encoding, "backslashreplace").decode(screen.encoding)
        try:
            screen.addnstr(y, 0, text, width, style)
        except curses.error:  # it ran into the last position of a small window
            continue
    screen.refresh()


def _row(name: str, total: object, rate: object) -> str:
    return f"{name:28}{total:>14}{'-' if rate is None else rate:>12}"
