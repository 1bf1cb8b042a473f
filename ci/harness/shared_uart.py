# SPDX-License-Identifier: GPL-2.0-only
"""Telling the agent's output from the kernel's, where a board has one UART for both."""

import binascii
import re

from .guest import protocol
from .transcript import Sink

# A line of the kernel's may come between any two of the agent's bytes, but it comes whole, and
# starts with its time. So it is the kernel's even where it is not ASCII.
PIECE = re.compile(rb"(?P<agent>[\x80-\xff]+)|(?P<line>\[[^\n]*\n?)|[^\[\x80-\xff]+")


class SharedUart:
    """Undoes protocol.for_uart(), and gives the rest to the log."""

    def __init__(self, agent: Sink, log: Sink) -> None:
        self._agent, self._log = agent, log
        self._in_line = False
        self._digits = b""

    def feed(self, data: bytes) -> None:
        text = b""
        if self._in_line:
            line, newline, data = data.partition(b"\n")
            text, self._in_line = line + newline, not newline
        for piece in PIECE.finditer(data):
            if piece["agent"]:
                self._digits += piece[0].translate(protocol.FLIP_TOP_BIT)
            else:
                text += piece[0]
                self._in_line = bool(piece["line"]) and not text.endswith(b"\n")
        self._log(text)
        whole = len(self._digits) // 4 * 4
        for run in re.findall(rb"[^=]+=*", self._digits[:whole]):
            self._agent(binascii.a2b_base64(run))
        self._digits = self._digits[whole:]
