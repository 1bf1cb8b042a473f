# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell console --attach`: the terminal as the other end of a cell's console."""

import os
import select
import signal
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..driver import CellInfo, Driver
from . import terminal
from .console import GONE, read_log
from .failure import Failure
from .virtio import state
from .wording import state_name

STDIN = 0
DETACH = b"\x1d"  # Ctrl-]
REPLAY = 0x1000
"""How much of the earlier log is shown."""
BUSY_POLL, IDLE_POLL = 0.005, 0.05
QUIET = 1.0
"""Seconds without output, after which polling slows down, and a script's session is over."""
STALLED = 5.0
"""Seconds after which a script gives up on a silent cell that takes no more input."""
TYPE_AHEAD = 0x10000

# Normal attributes and character set, the cursor shown, no bracketed paste or mouse reports.
RESET_MODES = b"\x1b[0m\x0f\x1b[?25h\x1b[?2004l\x1b[?1000l"


def attach(driver: Driver, cell: CellInfo) -> None:
    session = _Session(driver, cell)
    session.offer(b"")  # is refused if there is no console
    if session.interactive:
        name = terminal.decode(cell.name)
        terminal.complain(f'attached to cell "{name}"; Ctrl-] detaches', terminal.GREEN)
        with _raw_terminal():
            session.run()
    else:
        session.run()
    if session.gone:
        terminal.complain("the cell is gone", terminal.YELLOW)


@contextmanager
def _raw_terminal() -> Iterator[None]:
    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    settings = termios.tcgetattr(STDIN)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGPIPE):
        signal.signal(number, leave)
    try:
        tty.setraw(STDIN, termios.TCSANOW)
        raw = termios.tcgetattr(STDIN)
        raw[tty.OFLAG] = settings[tty.OFLAG]  # the hypervisor ends its own lines with LF alone
        termios.tcsetattr(STDIN, termios.TCSANOW, raw)
        yield
    finally:
        with suppress(OSError, termios.error):
            # Flushing drops what the cell made the terminal answer, before a shell runs it.
            termios.tcsetattr(STDIN, termios.TCSAFLUSH, settings)
            if os.isatty(terminal.STDOUT):
                terminal.write_raw(RESET_MODES + b"\n")


class _Session:
    def __init__(self, driver: Driver, cell: CellInfo) -> None:
        self.driver, self.cell = driver, cell
        self.fifo = state.console_input(cell)
        self.interactive = os.isatty(STDIN)
        # Without the terminal's input, what the cell makes it answer would go to the shell.
        exposed = os.isatty(terminal.STDOUT) and not self.interactive
        self.filter = terminal.LogFilter() if exposed else None
        self.gone = False
        self.position = max(0, cell.log_written - REPLAY)
        self.typed = b""
        self.input_open = True
        self.last_activity = time.monotonic()

    def run(self) -> None:
        self.replay()
        while self.show() and self.send():
            idle = time.monotonic() - self.last_activity
            if self.typed and not self.interactive and idle > STALLED:
                raise Failure("the cell has stopped reading its console; see whether it still runs")
            if not self.typed and not self.input_open and idle > QUIET:
                return
            if not self.listen(IDLE_POLL if idle > QUIET else BUSY_POLL):
                return

    def replay(self) -> None:
        """Escaped, since the terminal would answer old questions in it, such as for its size."""
        start, data = read_log(self.driver, self.cell, self.position) or (0, b"")
        # A line's end may be half written. It then belongs to what is shown live.
        data = data[: max(0, self.cell.log_written - start)].rstrip(b"\r")
        self.position = start + len(data)
        if start:
            data = data.partition(b"\n")[2]
        terminal.write(terminal.LogFilter().feed(data, final=True))

    def show(self) -> bool:
        answer = read_log(self.driver, self.cell, self.position)
        self.gone = answer is None
        start, data = answer or (self.position, b"")
        if start > self.position:
            terminal.write(f"\n<missed {start - self.position} bytes of console log>\n")
        if data:
            if self.filter:
                terminal.write(self.filter.feed(data))
            else:
                terminal.write_raw(data)
            self.last_activity = time.monotonic()
        self.position = start + len(data)
        return not self.gone

    def offer(self, data: bytes) -> int:
        """To its virtio console, or else its UART. Return how much there was room for."""
        if self.fifo is None:
            return self.driver.send_input(self.cell.id, data)
        try:
            return os.write(self.fifo, data)
        except BlockingIOError:
            return 0

    def send(self) -> bool:
        try:
            if self.typed and not self.interactive:
                self.require_running()
            while self.typed and (taken := self.offer(self.typed)):
                self.typed = self.typed[taken:]
                self.last_activity = time.monotonic()
        except OSError as error:
            self.gone = getattr(error, "name", None) in GONE
            if not self.gone:
                raise
        return not self.gone

    def require_running(self) -> None:
        """The UART would take the bytes, and the next start would drop them."""
        now = state_name(self.driver.info(self.cell.id).state)
        if not now.startswith("running"):
            raise Failure(f"the cell is {now}, and reads nothing; start it, or boot Linux anew")

    def listen(self, seconds: float) -> bool:
        """Return False if the user detaches."""
        # A terminal is read even if the cell takes nothing, or there would be no way out.
        wanted = self.input_open and (self.interactive or not self.typed)
        if not select.select([STDIN] if wanted else [], [], [], seconds)[0]:
            return True
        data = os.read(STDIN, TYPE_AHEAD)
        self.last_activity = time.monotonic()
        self.input_open = bool(data)
        detach = b""
        if self.interactive:
            data, detach, _ = data.partition(DETACH)
        self.typed = (self.typed + data)[:TYPE_AHEAD]
        if detach:
            self.send()
        return not detach and (self.input_open or not self.interactive)
