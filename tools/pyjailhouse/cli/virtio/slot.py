# SPDX-License-Identifier: GPL-2.0-only
"""The driver's file for one slot, as <jailhouse/virtio-server.h> describes it."""

import fcntl
import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...abi import Layout

MAX_QUEUES, CONFIG_SIZE = 8, 0x100
CALL = 0xFFFFFFFF
DRIVER_OK, FEATURES_OK, NEEDS_RESET, FAILED = 0x04, 0x08, 0x40, 0x80

OFFER = Layout(
    "jailhouse_virtio_offer",
    "type:I status:I features:Q max_sizes:16s changes_done:I config_generation:I",
)
QUEUE = Layout("jailhouse_virtio_queue", "size:I ready:I descriptors:Q available:Q used:Q")
CHOICE = Layout("jailhouse_virtio_choice", "status:I resets:I changes:I 4x features:Q queues:256s")
HEADER = Layout("jailhouse_virtio_header", "offer:40s choice:280s kicks:32s config:256s")
UPDATE = Layout("jailhouse_virtio_update", "offer:40s config_offset:I config_size:I config:256s")
PLACE = Layout("jailhouse_virtio_place", "address:Q poll_us:I 4x")
EVENTFD = Layout("jailhouse_virtio_eventfd", "queue:I fd:i")

IOCTLS = {
    "READ": 2 << 30 | HEADER.size << 16 | 0x10,
    "UPDATE": 1 << 30 | UPDATE.size << 16 | 0x11,
    "PLACE": 1 << 30 | PLACE.size << 16 | 0x12,
    "EVENTFD": 1 << 30 | EVENTFD.size << 16 | 0x13,
}


class Offer(NamedTuple):
    type: int = 0
    features: int = 0
    num_queues: int = 0
    config: bytes = b""
    """From offset 0. The cell's own fields must lie behind it."""


class Queue(NamedTuple):
    number: int
    size: int
    descriptors: int
    available: int
    used: int


class Setup(NamedTuple):
    """What a driver has chosen. Nothing in it has been checked."""

    resets: int
    features: int
    queues: Sequence[Queue]
    """Those that are ready."""


class News(NamedTuple):
    setup: Setup
    changes: int
    is_wanted: bool
    needs_reset: bool


class Slot:
    def __init__(self, fd: int, queue_size: int) -> None:
        self.fd, self.queue_size = fd, queue_size

    def read(self) -> News:
        offer, choice, _, _ = HEADER.unpack_from(self._ioctl("READ", bytes(HEADER.size)))
        status, resets, changes, features, table = CHOICE.unpack_from(choice)
        queues = [
            Queue(number, size, *rings)
            for number, (size, ready, *rings) in enumerate(QUEUE.iter_unpack(table))
            if ready
        ]
        is_wanted = status & (DRIVER_OK | FEATURES_OK | FAILED) == DRIVER_OK | FEATURES_OK
        needs_reset = bool(OFFER.unpack_from(offer)[1])
        return News(Setup(resets, features, queues), changes, is_wanted, needs_reset)

    def update(self, offer: Offer, changes_done: int, needs_reset: bool) -> None:
        sizes = struct.pack("<H", self.queue_size) * offer.num_queues
        status = NEEDS_RESET * needs_reset
        packed = OFFER.pack(offer.type, status, offer.features, sizes, changes_done, 0)
        self._ioctl("UPDATE", UPDATE.pack(packed, 0, len(offer.config), offer.config))

    def place(self, address: int, poll_us: int) -> None:
        self._ioctl("PLACE", PLACE.pack(address, poll_us))

    def connect(self, queue: int, eventfd: int) -> None:
        self._ioctl("EVENTFD", EVENTFD.pack(queue, eventfd))

    def log(self, line: str) -> None:
        """To the cell's own log."""
        with suppress(OSError):
            os.write(self.fd, f"virtio: {line}\n".encode(errors="backslashreplace"))

    def _ioctl(self, name: str, argument: bytes) -> bytes:
        return fcntl.ioctl(self.fd, IOCTLS[name], argument)
