# SPDX-License-Identifier: GPL-2.0-only
"""As much of GDB's remote protocol as it takes to stop QEMU at an address, and change registers."""

import socket
import struct
from pathlib import Path

NUM_REGISTERS = 31


class Debugger:
    """The machine stands still from connecting, and from each stop, until `resume`."""

    def __init__(self, path: Path, timeout: float) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(timeout)
        self._socket.connect(str(path))
        self._input = self._socket.makefile("rb")
        self._send("?")
        self._receive()

    def _send(self, packet: str) -> None:
        self._socket.sendall(f"${packet}#{sum(packet.encode()) % 256:02x}".encode())

    def _receive(self) -> str:
        text = b""
        while text[-3:-2] != b"#":
            byte = self._input.read(1)
            assert byte, "QEMU has closed the connection"
            text += byte
        self._socket.sendall(b"+")
        return text.partition(b"$")[2][:-3].decode()

    def _do(self, packet: str) -> None:
        self._send(packet)
        assert self._receive() == "OK", packet

    def stop_at(self, address: int, on: bool = True) -> None:
        self._do(f"{'Z' if on else 'z'}0,{address:x},4")

    def resume(self) -> None:
        self._send("c")

    def await_stop(self) -> list[int]:
        """Return the general registers of the CPU that has stopped."""
        assert self._receive().startswith("T05")
        self._send("g")
        self._registers = bytes.fromhex(self._receive())
        return list(struct.unpack_from(f"<{NUM_REGISTERS}Q", self._registers))

    def set_registers(self, values: list[int]) -> None:
        """From the first on."""
        data = struct.pack(f"<{len(values)}Q", *values)
        self._do(f"G{(data + self._registers[len(data) :]).hex()}")

    def close(self) -> None:
        self._input.close()
        self._socket.close()
