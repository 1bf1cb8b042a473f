# SPDX-License-Identifier: GPL-2.0-only
"""The frames that the harness and the agent exchange over a virtio port or a UART."""

import binascii
import struct

HEADER = struct.Struct("<BII")
"""Kind, the job that the frame is about, and the length of the data that follows."""
WINDOW_SIZE = struct.Struct("<HHxxxx")
"""Rows and columns, as TIOCSWINSZ takes them."""
CHUNK = 32 * 1024
ON_CONSOLE = "vm_agent_on_console"
"""A kernel parameter, and so a variable of process 1: there is no virtio port."""
FLIP_TOP_BIT = bytes(byte ^ 0x80 for byte in range(256))

# To the guest
SPAWN = 1  # the working directory, TERM (empty for no terminal) and the command, between NULs
INPUT = 2  # data for standard input, one frame at a time; none closes it
SIGNAL = 3  # one byte, for the job's process group
RESIZE = 4  # a WINDOW_SIZE

# To the host
READY = 5
STDOUT = 6
STDERR = 7
INPUT_TAKEN = 8  # the next INPUT may be sent
EXIT = 9  # one byte: the status as a shell reports it; all of the job's output came before


def encode(kind: int, job: int, data: bytes = b"") -> bytes:
    return HEADER.pack(kind, job, len(data)) + data


def for_uart(frame: bytes) -> bytes:
    """Base64 with the top bit set, which the host can tell from the console's text."""
    return binascii.b2a_base64(frame, newline=False).translate(FLIP_TOP_BIT)


class Decoder:
    """Finds the frames in a stream that arrives in pieces of any size."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        self._buffer += data
        frames = []
        while len(self._buffer) >= HEADER.size:
            kind, job, length = HEADER.unpack_from(self._buffer)
            end = HEADER.size + length
            if len(self._buffer) < end:
                break
            frames.append((kind, job, bytes(self._buffer[HEADER.size : end])))
            del self._buffer[:end]
        return frames
