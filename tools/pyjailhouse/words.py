# SPDX-License-Identifier: GPL-2.0-only
"""Shared memory and registers, each word of which is read or written with one instruction.

A memoryview copies an item with memcpy(). Where a compiler may not assume that unaligned accesses
work, as on RISC-V, that takes a byte at a time. Only pointers and wide characters are never copied.
"""

import ctypes
import os
from typing import Protocol

COPIES_BYTES = os.uname().machine.startswith("riscv")
BUFFER_WORDS = 10
"""In a Py_buffer, whose first is the address."""


class Words(Protocol):
    def __getitem__(self, index: int, /) -> int: ...

    def __setitem__(self, index: int, value: int, /) -> None: ...

    def release(self) -> None: ...


def longs(view: memoryview) -> Words:
    """Of 64 bits."""
    return _Longs(view.cast("Q")) if COPIES_BYTES else view.cast("Q")


def registers(view: memoryview) -> Words:
    """Of 32 bits. Those that are read must hold less than 0x110000."""
    return _Registers(view.cast("I")) if COPIES_BYTES else view.cast("I")


class _Addressed:
    def __init__(self, view: memoryview) -> None:
        # from_buffer() would refuse a view that is read-only.
        buffer = (ctypes.c_size_t * BUFFER_WORDS)()
        ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(view), buffer, 0)
        self._view, self._start = view, int(buffer[0])
        ctypes.pythonapi.PyBuffer_Release(buffer)

    def _address(self, index: int) -> int:
        """As the view would, this refuses an index beyond it, and any after its release."""
        return self._start + range(len(self._view))[index] * self._view.itemsize

    def _address_for(self, index: int, value: int) -> int:
        if self._view.readonly:
            raise TypeError("cannot modify read-only memory")
        if value >> 8 * self._view.itemsize:
            raise ValueError(f"{value} does not fit in a word of {self._view.itemsize} bytes")
        return self._address(index)

    def release(self) -> None:
        self._view.release()


class _Longs(_Addressed):
    def __getitem__(self, index: int, /) -> int:
        return ctypes.c_void_p.from_address(self._address(index)).value or 0

    def __setitem__(self, index: int, value: int, /) -> None:
        ctypes.c_void_p.from_address(self._address_for(index, value)).value = value


class _Registers(_Addressed):
    def __init__(self, view: memoryview) -> None:
        super().__init__(view)
        self._fill = ctypes.CDLL(None).wmemset
        self._fill.argtypes = ctypes.c_void_p, ctypes.c_uint32, ctypes.c_size_t

    def __getitem__(self, index: int, /) -> int:
        return ord(ctypes.c_wchar.from_address(self._address(index)).value)

    def __setitem__(self, index: int, value: int, /) -> None:
        self._fill(self._address_for(index, value), value, 1)
