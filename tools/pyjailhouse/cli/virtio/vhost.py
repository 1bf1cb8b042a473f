# SPDX-License-Identifier: GPL-2.0-only
"""The devices that the kernel runs, as <linux/vhost.h> describes it."""

import errno
import fcntl
import os
import struct
from abc import abstractmethod
from contextlib import suppress

from ..failure import Failure
from . import backend
from .backend import RING_FEATURES, Backend, Context, Wiring, bits
from .memory import BadDriver, Memory
from .slot import Offer, Queue, Setup
from .sources import open_driver

GET_FEATURES, SET_FEATURES, SET_OWNER = 0x8008AF00, 0x4008AF00, 0xAF01
SET_MEM_TABLE, SET_VRING_NUM, SET_VRING_ADDR = 0x4008AF03, 0x4008AF10, 0x4028AF11
SET_VRING_BASE, SET_VRING_KICK, SET_VRING_CALL = 0x4008AF12, 0x4008AF20, 0x4008AF21
SET_VRING_ERR = 0x4008AF22
NET_SET_BACKEND, VSOCK_SET_GUEST_CID, VSOCK_SET_RUNNING = 0x4008AF30, 0x4008AF60, 0x4004AF61
TUNSETOFFLOAD, TUNSETVNETHDRSZ = 0x400454D0, 0x400454D8

PAIR = struct.Struct("<Ii")

NET_MAC, NET_MERGED_BUFFERS = 5, 15
NET_OFFLOADS = {1: 0x1, 7: 0x2, 8: 0x4, 9: 0x8}
"""From what the guest can take (checksums, TSO for IPv4 and IPv6, ECN) to the TAP's flag for it."""
NET_FEATURES = bits(0, *NET_OFFLOADS, 11, 12, 13)
NET_HEADER_SIZE = 12


def ring_addresses(memory: Memory, queue: Queue) -> bytes:
    """A struct vhost_vring_addr."""
    rings = map(memory.pointer, (queue.descriptors, queue.used, queue.available))
    return struct.pack("<I4x3Q8x", queue.number, *rings)


def memory_table(memory: Memory) -> bytes:
    """A struct vhost_memory. In the field that the kernel ignores, vhost-user has the offset."""
    regions = [(s.start, s.size, memory.pointer(s.start), s.start) for s in memory.spans]
    return struct.pack("<I4x", len(regions)) + b"".join(struct.pack("<4Q", *r) for r in regions)


class Vhost(Backend):
    """Both kinds use their queues in order, so the used rings say where to go on."""

    QUEUES = (0, 1)

    def __init__(self, context: Context, name: str) -> None:
        self.context = context
        self.fd = open_driver(f"/dev/vhost-{name}", f"vhost_{name}")
        fcntl.ioctl(self.fd, SET_OWNER)
        self.features = int.from_bytes(fcntl.ioctl(self.fd, GET_FEATURES, bytes(8)), "little")
        self._errors = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    def watched(self) -> int | None:
        return self._errors

    def bury(self) -> str:
        os.eventfd_read(self._errors)
        raise BadDriver("vhost has found a bad descriptor")

    @abstractmethod
    def run(self, features: int) -> None: ...

    def start(self, setup: Setup, wiring: Wiring) -> None:
        with suppress(BlockingIOError):
            os.eventfd_read(self._errors)  # those of an earlier run
        memory = self.context.memory
        queues = [queue for queue in setup.queues if queue.number in self.QUEUES]
        if len(queues) < len(self.QUEUES):
            raise BadDriver("its driver has not set up both the receive and the transmit queue")
        fcntl.ioctl(self.fd, SET_FEATURES, struct.pack("<Q", setup.features & self.features))
        fcntl.ioctl(self.fd, SET_MEM_TABLE, bytearray(memory_table(memory)))
        for queue in queues:
            for request, value in (
                (SET_VRING_NUM, queue.size),
                (SET_VRING_BASE, memory.index(queue.used)),
                (SET_VRING_KICK, wiring.kicks[queue.number]),
                (SET_VRING_CALL, wiring.call),
                (SET_VRING_ERR, self._errors),
            ):
                fcntl.ioctl(self.fd, request, PAIR.pack(queue.number, value))
            fcntl.ioctl(self.fd, SET_VRING_ADDR, ring_addresses(memory, queue))
        self.run(setup.features)


class Net(Vhost):
    def __init__(self, context: Context, tap: int) -> None:
        super().__init__(context, "net")
        self._tap = tap
        fcntl.ioctl(tap, TUNSETVNETHDRSZ, struct.pack("<i", NET_HEADER_SIZE))

    def offer(self) -> Offer:
        features = self.features & (RING_FEATURES | bits(NET_MERGED_BUFFERS))
        return Offer(backend.NET, features | NET_FEATURES | bits(NET_MAC), 2, self.context.mac)

    def run(self, features: int) -> None:
        offloads = sum(flag for bit, flag in NET_OFFLOADS.items() if features >> bit & 1)
        try:
            fcntl.ioctl(self._tap, TUNSETOFFLOAD, offloads)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            raise BadDriver("its driver takes offloads without those that they need") from None
        self._attach(self._tap)

    def stop(self) -> None:
        self._attach(-1)

    def _attach(self, fd: int) -> None:
        for queue in self.QUEUES:
            # With a stop, the kernel checks the rings too, and refuses if there never were any.
            with suppress(*[OSError] * (fd < 0)):
                fcntl.ioctl(self.fd, NET_SET_BACKEND, PAIR.pack(queue, fd))


class Vsock(Vhost):
    SEQPACKET = 1

    def __init__(self, context: Context) -> None:
        super().__init__(context, "vsock")
        self._cid = struct.pack("<Q", int(context.device.source))
        try:
            fcntl.ioctl(self.fd, VSOCK_SET_GUEST_CID, self._cid)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise Failure(
                f"another cell or guest has the vsock address {context.device.source}; "
                "choose another"
            ) from None

    def offer(self) -> Offer:
        features = self.features & (RING_FEATURES | bits(self.SEQPACKET))
        return Offer(backend.VSOCK, features, 3, self._cid)

    def run(self, features: int) -> None:
        fcntl.ioctl(self.fd, VSOCK_SET_RUNNING, struct.pack("<i", 1))

    def stop(self) -> None:
        fcntl.ioctl(self.fd, VSOCK_SET_RUNNING, struct.pack("<i", 0))
