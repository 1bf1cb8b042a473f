# SPDX-License-Identifier: GPL-2.0-only
"""Text that arrives while one waits for it."""

import codecs
import re
import threading
import time
from collections.abc import Callable

from .report import MachineEnded, Timeout, tail

Sink = Callable[[bytes], None]


class Transcript:
    """The output of a UART or a command. In `text`, a UART's CR LF is a plain newline."""

    def __init__(self, name: str, drop_returns: bool = False) -> None:
        self._name = name
        self._drop_returns = drop_returns
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._changed = threading.Condition()
        self._data = bytearray()
        self._pieces: list[str] = []
        self._position = 0
        self._end: str | None = None

    def feed(self, data: bytes) -> None:
        with self._changed:
            text = self._decoder.decode(data)
            self._data += data
            self._pieces.append(text.replace("\r", "") if self._drop_returns else text)
            self._changed.notify_all()

    def close(self, reason: str) -> None:
        with self._changed:
            self._end = reason
            self._changed.notify_all()

    @property
    def data(self) -> bytes:
        with self._changed:
            return bytes(self._data)

    @property
    def text(self) -> str:
        with self._changed:
            self._pieces = ["".join(self._pieces)]
            return self._pieces[0]

    def clear(self) -> None:
        """Forget what has arrived so far."""
        with self._changed:
            self._data.clear()
            self._pieces.clear()
            self._position = 0

    def wait_for(self, pattern: str, timeout: float = 60) -> re.Match[str]:
        """Return the first match after the previous one; ^ and $ match at each line.

        A line arrives in pieces: to capture all of its last field, end the pattern with \\n.
        """
        expression = re.compile(pattern, re.MULTILINE)
        deadline = time.monotonic() + timeout
        with self._changed:
            while not (match := expression.search(self.text, self._position)):
                missing = f"no {pattern!r} in {self._name}"
                if self._end:
                    raise MachineEnded(f"{missing}:\n{tail(self.text)}\n{self._end}")
                left = deadline - time.monotonic()
                if left <= 0 or not self._changed.wait(left):
                    raise Timeout(f"{missing} after {timeout:g} s:\n{tail(self.text)}")
            self._position = match.end()
            return match


def after_banner(last_line: bytes, sink: Sink) -> Sink:
    """A sink that passes on what follows the line with that text; or all, if there is none."""
    banner = b"" if last_line else None

    def feed(data: bytes) -> None:
        nonlocal banner
        if banner is not None:
            banner += data
            _, line_end, data = banner.partition(last_line)[2].partition(b"\n")
            banner = None if line_end else banner
        if data:
            sink(data)

    return feed
