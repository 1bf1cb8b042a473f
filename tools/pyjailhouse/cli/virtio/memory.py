# SPDX-License-Identifier: GPL-2.0-only
"""The part of a cell's memory that one device may use, and the checks on where its rings lie."""

import ctypes
import mmap
from collections.abc import Sequence

from ...check.spans import Span
from .slot import Offer, Queue, Setup


class BadDriver(Exception):
    """The cell has broken the protocol, or cannot go on without a reset."""


class Memory:
    """`fd` has the cell's addresses as offsets."""

    def __init__(self, fd: int, spans: Sequence[Span]) -> None:
        self.fd, self.spans = fd, list(spans)
        self._maps = [mmap.mmap(fd, span.size, offset=span.start) for span in spans]

    def _find(self, address: int, size: int) -> tuple[mmap.mmap, int]:
        for span, mapping in zip(self.spans, self._maps, strict=True):
            if span.start <= address <= span.end - size:
                return mapping, address - span.start
        raise BadDriver(f"a ring at {address:#x} lies outside the memory that the cell shares")

    def pointer(self, address: int) -> int:
        """Where this process has it."""
        return ctypes.addressof(ctypes.c_char.from_buffer(*self._find(address, 1)))

    def index(self, ring: int) -> int:
        """Of an available or a used ring."""
        return ctypes.c_uint16.from_buffer(*self._find(ring + 2, 2)).value

    def is_idle(self, queue: Queue) -> bool:
        return self.index(queue.available) == self.index(queue.used)

    def check(self, setup: Setup, offer: Offer, largest: int) -> None:
        if unknown := setup.features & ~offer.features:
            raise BadDriver(f"the driver takes features {unknown:#x}, which were not offered")
        for queue in setup.queues:
            size = queue.size
            if queue.number >= offer.num_queues:
                raise BadDriver(f"the device has no queue {queue.number}")
            if not 0 < size <= largest or size & (size - 1):
                raise BadDriver(f"a queue has {size} entries, no power of two up to {largest}")
            for address, length, alignment in (
                (queue.descriptors, 16 * size, 16),
                (queue.available, 6 + 2 * size, 2),
                (queue.used, 6 + 8 * size, 4),
            ):
                if address % alignment:
                    raise BadDriver(f"a ring at {address:#x} is not aligned to {alignment} bytes")
                self._find(address, length)
