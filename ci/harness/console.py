# SPDX-License-Identifier: GPL-2.0-only
"""Joining a command in the guest to this process's standard streams."""

import os
import select
import signal
import termios
import threading
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .guest import protocol
from .process import Process
from .transcript import Sink

QUIET_SECONDS = 0.5
STALLED_SECONDS = 2


def write_all(fd: int, data: bytes) -> None:
    while data:
        select.select([], [fd], [])  # whoever shares the descriptor may have made it non-blocking
        with suppress(BlockingIOError):
            data = data[os.write(fd, data) :]


class MergedOutput:
    """Merges a command's output with a UART's, which comes byte by byte, without mixing lines.

    An unfinished line of the UART, such as a prompt, is shown once the UART has gone quiet.
    """

    def __init__(self, write: Sink) -> None:
        self._write = write
        self._lock = threading.RLock()
        self._partial = b""
        self._last_arrival = 0.0

    def command(self, data: bytes) -> None:
        with self._lock:
            self._write(data)

    def uart(self, data: bytes) -> None:
        with self._lock:
            lines, newline, self._partial = (self._partial + data).rpartition(b"\n")
            self._last_arrival = time.monotonic()
            self._write(lines + newline)

    def flush(self, quiet_for: float = 0) -> None:
        with self._lock:
            if time.monotonic() - self._last_arrival >= quiet_for:
                partial, self._partial = self._partial, b""
                self._write(partial)

    @contextmanager
    def flushing(self) -> Iterator[None]:
        done = threading.Event()

        def flush_when_quiet() -> None:
            with suppress(OSError):
                while not done.wait(QUIET_SECONDS / 2):
                    self.flush(QUIET_SECONDS)

        threading.Thread(target=flush_when_quiet, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            # A reader that has stalled must not keep us from exiting.
            if self._lock.acquire(timeout=STALLED_SECONDS):
                self.flush()
                self._lock.release()


def forward_input(process: Process) -> None:
    """Copy standard input to the process, in the background."""

    def copy() -> None:
        # From a job in the background, reading the terminal then fails instead of stopping us.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
        with suppress(OSError):
            while select.select([0], [], []) and (data := os.read(0, protocol.CHUNK)):
                process.write(data)
                if not process.running:
                    return
        process.close_input()

    threading.Thread(target=copy, daemon=True).start()


@contextmanager
def raw_terminal(process: Process) -> Iterator[None]:
    """Hand every key, and the window's size, to the process's terminal."""

    def resize(*_: object) -> None:
        size = os.get_terminal_size(0)
        # Not from the handler itself, which may have interrupted another message.
        threading.Thread(target=process.resize, args=(size.lines, size.columns)).start()

    settings = termios.tcgetattr(0)
    signal.signal(signal.SIGWINCH, resize)
    resize()
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSANOW, settings)
