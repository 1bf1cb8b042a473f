# SPDX-License-Identifier: GPL-2.0-only
"""As much of GDB's remote protocol as it takes to stop QEMU at an address, and change registers."""

import socket
import struct
from pathlib import Path

from ci.descriptors import PAGE

NUM_REGISTERS = 31
PACKET = 0x400
PATIENCE = 120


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


class Memory(Debugger):
    """Physical memory, of a machine that stands still until `close`."""

    def __init__(self, path):
        super().__init__(path, PATIENCE)
        self._do("Qqemu.PhyMemMode:1")

    def read(self, address, size):
        self._send(f"m{address:x},{size:x}")
        return bytes.fromhex(self._receive())

    def word(self, address):
        return int.from_bytes(self.read(address, 8), "little")

    def page(self, address):
        return b"".join(self.read(address + at, PACKET) for at in range(0, PAGE, PACKET))

    def fill_page(self, address, byte):
        for at in range(address, address + PAGE, PACKET):
            self._do(f"M{at:x},{PACKET:x}:{f'{byte:02x}' * PACKET}")

    def close(self):
        self._do("D")
        super().close()
