# SPDX-License-Identifier: GPL-2.0-only
"""A message queue in each direction between two sections, of which each side writes only its own.

inmates/lib/ring.c is the same, step for step; Documentation/ivshmem.md has the format. Each word of
the peer's is read once and checked, and nothing here waits or loops.
"""

import threading
from collections.abc import Callable

from . import words

MAX_PEERS = 12
HEADER_SIZE = 128
HEAD, BASE, WANTS, RECEIVER, TAILS = range(5)
WANTS_DATA, WANTS_ROOM = 1, 2
LENGTH_SIZE = 4
POSITION_LIMIT = 1 << 62
"""No honest position gets this far."""


class Ring:
    """`ring_bell` is called when the peer waits for what has just been done. Not thread-safe."""

    def __init__(
        self,
        own_id: int,
        own: memoryview,
        peer_id: int,
        peer: memoryview,
        peer_is_there: Callable[[], bool],
        ring_bell: Callable[[], None],
    ) -> None:
        self._own, self._peer = words.longs(own[:HEADER_SIZE]), words.longs(peer[:HEADER_SIZE])
        self._own_bytes, self._peer_bytes = own[HEADER_SIZE:], peer[HEADER_SIZE:]
        self._id, self._peer_id = own_id, peer_id
        self._capacity = len(self._own_bytes)
        self._ring_bell = ring_bell
        self._lock = threading.Lock()
        self._lock.acquire()
        self.max_size = self._capacity - LENGTH_SIZE
        self.errors = 0
        """How often the peer's messages made no sense, and were skipped."""

        # If the peer turns out to be absent after this, all before here is left over.
        left_over = self._peer[HEAD]
        self._fence()
        there = peer_is_there()
        self._fence()
        self._tail = self._own[TAILS + self._peer_id] if there else left_over
        self._start(there)

    def _start(self, peer_is_there: bool) -> None:
        received, head = _sensible(self._peer[TAILS + self._id]), _sensible(self._own[HEAD])
        base = self._own[BASE]
        if received > head:
            base = head = received
        resumes = peer_is_there and self._own[RECEIVER] == self._peer_id
        if not resumes or not 0 <= head - base <= self._capacity:
            base = head
        self._head, self._base = head, base
        self._own[BASE] = base
        self._fence()
        self._own[HEAD], self._own[TAILS + self._peer_id] = head, self._tail
        self._own[WANTS], self._own[RECEIVER] = WANTS_DATA, self._peer_id
        self._fence()

    def release(self) -> None:
        for view in (self._own, self._peer, self._own_bytes, self._peer_bytes):
            view.release()

    def _fence(self) -> None:
        """Python has no barrier, but a release that an acquire follows is one on every CPU."""
        self._lock.release()
        self._lock.acquire()

    def _want(self, what: int) -> None:
        self._own[WANTS] |= what
        self._fence()

    def _conclude(self, got: int, given: int) -> None:
        self._own[WANTS] &= ~got
        self._fence()
        if self._peer[WANTS] & given:
            self._ring_bell()

    def _has_room(self, needed: int) -> bool:
        received = self._peer[TAILS + self._id]
        if self._base < received <= self._head:
            self._base = self._own[BASE] = received
            self._fence()  # before the bytes behind it are overwritten
        return needed <= self._capacity - (self._head - self._base)

    def send(self, message: bytes) -> bool:
        """Return False if there is no room now. The peer then rings when there may be."""
        if len(message) > self.max_size:
            raise ValueError(
                f"the message has {len(message)} bytes, and this link takes {self.max_size}; "
                "split it, or enlarge the output sections"
            )
        record = len(message).to_bytes(LENGTH_SIZE, "little") + message
        if not self._has_room(len(record)):
            self._want(WANTS_ROOM)
            if not self._has_room(len(record)):
                return False

        offset = self._head % self._capacity
        first = min(len(record), self._capacity - offset)
        self._own_bytes[offset : offset + first] = record[:first]
        if first < len(record):
            self._own_bytes[: len(record) - first] = record[first:]
        self._fence()
        self._head = self._own[HEAD] = self._head + len(record)
        self._conclude(WANTS_ROOM, WANTS_DATA)
        return True

    def _copy_out(self, position: int, size: int) -> bytes:
        offset = position % self._capacity
        data = self._peer_bytes[offset : offset + size].tobytes()
        return data if len(data) == size else data + self._peer_bytes[: size - len(data)]

    def _take(self) -> bytes | None:
        head = self._peer[HEAD]
        self._fence()
        base = self._peer[BASE]
        if base > head or self._peer[RECEIVER] != self._id:  # just starting, or not for us
            return None
        if not base <= self._tail <= head:
            self._tail = base
        start = self._tail
        if start == head:
            return None

        length = int.from_bytes(self._copy_out(start, LENGTH_SIZE), "little")
        fits = LENGTH_SIZE + length <= head - start <= self._capacity
        message = self._copy_out(start + LENGTH_SIZE, length) if fits else None
        self._fence()
        if self._peer[BASE] > start:  # given up meanwhile, and perhaps overwritten
            return None

        self.errors += not fits
        self._tail = start + LENGTH_SIZE + length if fits else head
        self._own[TAILS + self._peer_id] = self._tail
        self._conclude(WANTS_DATA if fits else 0, WANTS_ROOM)
        return message

    def receive(self) -> bytes | None:
        """Return None if there is no message. The peer then rings when there may be."""
        message = self._take()
        if message is None:
            self._want(WANTS_DATA)
            message = self._take()
        return message


def _sensible(position: int) -> int:
    return position if position < POSITION_LIMIT else 0
