# SPDX-License-Identifier: GPL-2.0-only
"""The compression formats of kernels and initrds, unpacked piece by piece."""

import ctypes
import zlib
from collections.abc import Callable, Iterator
from typing import Protocol

from .. import library
from ..failure import Failure
from ..files import Source

STEP = 1 << 20
MAGICS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zXZ\0": "xz",
    b"\x5d\0\0": "lzma",
    b"BZh": "bzip2",
    b"\x02\x21\x4c\x18": "lz4",
    b"\x04\x22\x4d\x18": "lz4",
    b"\x89LZO": "lzop",
}


class Unsupported(Failure):
    """The data may be fine, but cannot be unpacked here."""


class _Decoder(Protocol):
    """The interface of the standard library's LZMADecompressor."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class _Gzip:
    def __init__(self) -> None:
        self._state = zlib.decompressobj(16 + zlib.MAX_WBITS)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        output = self._state.decompress(self._state.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._state.eof, self._state.unused_data
        self.needs_input = len(output) < max_length
        return output


class _ZstdBuffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("used", ctypes.c_size_t))


class _Zstd:
    _state = None

    def __init__(self) -> None:
        self._zstd = library.load("libzstd.so.1", "libzstd1")
        self._zstd.ZSTD_createDStream.restype = ctypes.c_void_p
        self._zstd.ZSTD_decompressStream.restype = ctypes.c_ssize_t
        self._zstd.ZSTD_getErrorName.restype = ctypes.c_char_p
        self._state = ctypes.c_void_p(self._zstd.ZSTD_createDStream())
        if not self._state:
            raise MemoryError
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def __del__(self) -> None:
        if self._state:
            self._zstd.ZSTD_freeDStream(self._state)

    def decompress(self, data: bytes, max_length: int) -> bytes:
        data, room = self.unused_data + data, ctypes.create_string_buffer(max_length)
        source = _ZstdBuffer(data, len(data))
        target = _ZstdBuffer(ctypes.addressof(room), max_length)
        result = self._zstd.ZSTD_decompressStream(self._state, *map(ctypes.byref, (target, source)))
        if result < 0:
            raise OSError(self._zstd.ZSTD_getErrorName(ctypes.c_ssize_t(result)).decode())
        self.eof, self.unused_data = result == 0, data[source.used :]
        self.needs_input = not self.unused_data and target.used < max_length
        return ctypes.string_at(room, target.used)


def _lzma() -> tuple[_Decoder, type[Exception]]:
    import lzma

    return lzma.LZMADecompressor(), lzma.LZMAError


def _bzip2() -> tuple[_Decoder, type[Exception]]:
    import bz2

    return bz2.BZ2Decompressor(), OSError


DECODERS: dict[str, Callable[[], tuple[_Decoder, type[Exception]]]] = {
    "gzip": lambda: (_Gzip(), zlib.error),
    "zstd": lambda: (_Zstd(), OSError),
    "xz": _lzma,
    "lzma": _lzma,
    "bzip2": _bzip2,
}
"""Each makes a decoder, and names the exception with which that refuses data."""


def compression(source: Source, offset: int = 0) -> str | None:
    head = source.read(offset, 8)
    return next((name for magic, name in MAGICS.items() if head.startswith(magic)), None)


class Stream:
    """The compressed stream at `offset`. Once it has been iterated, `offset` is at its end."""

    def __init__(self, source: Source, offset: int, name: str) -> None:
        self._source, self.offset, self._name = source, offset, name
        if name not in DECODERS:
            raise Unsupported(f'it is compressed with {name}; unpack it with "{name} -d" first')
        try:
            self._decoder, self._refusal = DECODERS[name]()
        except (ImportError, library.LibraryMissing) as error:
            raise Unsupported(f"it is compressed with {name}, and {_lacking(error)}") from None

    def __iter__(self) -> Iterator[bytes]:
        decoder = self._decoder
        while not decoder.eof:
            data = b""
            if decoder.needs_input and not (data := self._source.read(self.offset, STEP)):
                raise Failure(
                    f"it is truncated: its {self._name} data is unfinished "
                    f"after {self._source.size} bytes; copy or build it again"
                )
            self.offset += len(data)
            try:
                yield decoder.decompress(data, STEP)
            except self._refusal as error:
                raise Failure(
                    f"its {self._name} data is damaged ({error}); copy or build it again"
                ) from None
        self.offset -= len(decoder.unused_data)


def _lacking(error: Exception) -> str:
    if isinstance(error, ImportError):
        return f"this needs the Python module {error.name}; install it"
    return str(error)
