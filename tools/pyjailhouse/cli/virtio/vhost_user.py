# SPDX-License-Identifier: GPL-2.0-only
"""A device that another program runs, as QEMU's docs/interop/vhost-user.rst describes it."""

import errno
import json
import os
import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..failure import Failure
from . import backend
from .backend import RING_FEATURES, VERSION_1, Backend, Context, Wiring, bits
from .memory import BadDriver
from .slot import CONFIG_SIZE, MAX_QUEUES, Offer, Setup
from .vhost import NET_FEATURES, NET_MAC, NET_MERGED_BUFFERS, PAIR, memory_table, ring_addresses
from .wishes import VHOST_USER_TYPES

GET_FEATURES, SET_FEATURES, SET_OWNER, SET_MEM_TABLE = 1, 2, 3, 5
SET_VRING_NUM, SET_VRING_ADDR, SET_VRING_BASE, GET_VRING_BASE = 8, 9, 10, 11
SET_VRING_KICK, SET_VRING_CALL, GET_PROTOCOL, SET_PROTOCOL = 12, 13, 15, 16
GET_QUEUE_NUM, SET_VRING_ENABLE, GET_CONFIG = 17, 18, 24

MESSAGE = struct.Struct("<III")
VERSION, LONGEST_REPLY = 1, 0x200
HAS_PROTOCOL = 1 << 30
PROTOCOL_QUEUES, PROTOCOL_CONFIG = 1 << 0, 1 << 9
DEVICE_FEATURES = (1 << 24) - 1
MAX_REGIONS = 8
PATIENCE = 10
"""Seconds."""


class Kind(NamedTuple):
    type: int
    num_queues: int
    features: int
    """Those that need no more from us than the queues and the config."""
    config_size: int = 0
    """How much of it the back end supplies."""
    is_in_order: bool = False


KINDS = {
    "blk": Kind(backend.BLOCK, 1, bits(1, 2, 4, 5, 6, 9, 10, 13, 14), 57),
    "fs": Kind(backend.FS, 2, 0),
    "net": Kind(backend.NET, 2, NET_FEATURES | bits(NET_MERGED_BUFFERS), is_in_order=True),
    "rng": Kind(backend.RNG, 1, 0, is_in_order=True),
    "vsock": Kind(backend.VSOCK, 3, bits(1), 8, is_in_order=True),
}


class Connection:
    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        try:
            self.socket.connect(path)
            self.features = self.number(GET_FEATURES)
            self.protocol = 0
            if self.features & HAS_PROTOCOL:
                self.protocol = self.number(GET_PROTOCOL) & (PROTOCOL_QUEUES | PROTOCOL_CONFIG)
                self.send(SET_PROTOCOL, struct.pack("<Q", self.protocol))
            self.send(SET_OWNER)
        except OSError:
            self.socket.close()
            raise

    def send(self, request: int, payload: bytes = b"", fds: Sequence[int] = ()) -> None:
        data = MESSAGE.pack(request, VERSION, len(payload)) + payload
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack(f"{len(fds)}i", *fds))]
        self.socket.sendmsg([data], rights if fds else [], socket.MSG_NOSIGNAL)

    def ask(self, request: int, payload: bytes = b"") -> bytes:
        self.send(request, payload)
        answered, _, size = MESSAGE.unpack(self._receive(MESSAGE.size))
        if answered != request or size > LONGEST_REPLY:
            raise OSError(errno.EPROTO, "it does not speak vhost-user")
        return self._receive(size)

    def number(self, request: int) -> int:
        return int.from_bytes(self.ask(request), "little")

    def config(self, size: int) -> bytes:
        if not size or not self.protocol & PROTOCOL_CONFIG:
            return b""
        return self.ask(GET_CONFIG, struct.pack("<III", 0, size, 0) + bytes(size))[12:][:size]

    def peer(self) -> str:
        """Tells one process from another."""
        credentials = self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        pid = struct.unpack("3i", credentials)[0]
        with suppress(OSError):
            return (
                f"{pid} {Path(f'/proc/{pid}/stat').read_bytes().rsplit(b')', 1)[1].split()[19]!r}"
            )
        return os.urandom(8).hex()

    def _receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                piece = self.socket.recv(size - len(data))
            except TimeoutError:
                reason = "it does not answer, and may have another client"
                raise OSError(errno.ETIMEDOUT, reason) from None
            if not piece:
                raise OSError(errno.ECONNRESET, "it has closed the connection")
            data += piece
        return data


def _named_kind(name: str) -> Kind:
    if name in KINDS:
        return KINDS[name]
    number, queues, config_size = map(int, name.split("/"))
    if not (number and 0 < queues <= MAX_QUEUES and config_size <= CONFIG_SIZE):
        raise Failure(
            f'"{name}" is no type; use a device ID, 1 to {MAX_QUEUES} queues, '
            f"and up to {CONFIG_SIZE} bytes of config"
        )
    return Kind(number, queues, DEVICE_FEATURES, config_size)


def _guess_kind(connection: Connection) -> Kind:
    """The protocol has no way to ask."""
    features, disk = connection.features & DEVICE_FEATURES, bits(2, 6, 9)
    if features & disk == disk and connection.protocol & PROTOCOL_CONFIG:
        return KINDS["blk"]
    if features & bits(NET_MERGED_BUFFERS):
        return KINDS["net"]
    has_queues = connection.protocol & PROTOCOL_QUEUES
    if not features and has_queues and connection.number(GET_QUEUE_NUM) > 1:
        return KINDS["fs"]
    raise Failure(
        "its features do not show what device it is; write TYPE:SOCKET, with a type out of "
        f"{', '.join(VHOST_USER_TYPES)}, or ID/QUEUES/CONFIG_SIZE"
    )


class VhostUser(Backend):
    def __init__(self, context: Context) -> None:
        self.context = context
        self._running: Setup | None = None
        self._record = Path(f"{context.state}/{context.number}.peer")
        """Which process may have requests of which run of the device."""
        self._connection: Connection | None = None
        # A later server must start the other devices even while this back end is away.
        if not (known := Path(f"{context.state}/{context.number}.offer")).exists():
            kind, offer = self._examine()
            (new := known.with_suffix(".new")).write_text(
                json.dumps([kind, offer.features, offer.config.hex()])
            )
            new.rename(known)
        fields, features, config = json.loads(known.read_text())
        self._kind = kind = Kind(*fields)
        self._offer = Offer(kind.type, features, kind.num_queues, bytes.fromhex(config))

    def _examine(self) -> tuple[Kind, Offer]:
        context = self.context
        named = _named_kind(context.device.type) if context.device.type else None
        if len(context.memory.spans) > MAX_REGIONS:
            raise Failure(f"vhost-user takes {MAX_REGIONS} regions; share fewer")
        try:
            connection = Connection(context.device.source)
        except ConnectionRefusedError:
            raise Failure("nothing listens there; start the vhost-user back end first") from None
        self._connection = connection
        kind = named or _guess_kind(connection)
        if not connection.features & VERSION_1:
            raise Failure("it offers only legacy virtio; use a back end that has version 1")
        features = connection.features & (RING_FEATURES | kind.features)
        config = connection.config(kind.config_size)
        if kind is KINDS["fs"]:
            config = struct.pack("<36sI", context.tag.encode(), 1)
        elif kind is KINDS["net"]:
            features, config = features | bits(NET_MAC), context.mac
        return kind, Offer(kind.type, features, kind.num_queues, config)

    def offer(self) -> Offer:
        return self._offer

    def _can_be_replaced(self, setup: Setup) -> bool:
        """Of requests that end in any order, the rings do not tell which are still open."""
        idle = all(map(self.context.memory.is_idle, setup.queues))
        return self._kind.is_in_order or (idle and self._kind != KINDS["fs"])

    def start(self, setup: Setup, wiring: Wiring) -> None:
        connection = self._connection = self._connection or Connection(self.context.device.source)
        now = f"{setup.resets} {connection.peer()}"
        before = self._record.read_text() if self._record.exists() else ""
        is_successor = before != now and before.partition(" ")[0] == str(setup.resets)
        if is_successor and not self._can_be_replaced(setup):
            raise BadDriver("its former back end has taken open requests with it")
        self._record.write_text(now)
        try:
            self._set_up(connection, setup, wiring)
        except OSError:
            self._hang_up()
            raise
        self._running = setup

    def _queues(self, setup: Setup) -> list[int]:
        """A vsock's third queue is for events, which come from the front end."""
        return [q.number for q in setup.queues if q.number < 2 or self._kind != KINDS["vsock"]]

    def _set_up(self, connection: Connection, setup: Setup, wiring: Wiring) -> None:
        memory = self.context.memory
        features = connection.features & (setup.features & self._offer.features | HAS_PROTOCOL)
        connection.send(SET_FEATURES, struct.pack("<Q", features))
        connection.send(SET_MEM_TABLE, memory_table(memory), [memory.fd] * len(memory.spans))
        for queue in setup.queues:
            if queue.number not in self._queues(setup):
                continue
            number = struct.pack("<Q", queue.number)
            connection.send(SET_VRING_NUM, PAIR.pack(queue.number, queue.size))
            connection.send(SET_VRING_BASE, PAIR.pack(queue.number, memory.index(queue.used)))
            connection.send(SET_VRING_ADDR, ring_addresses(memory, queue))
            connection.send(SET_VRING_CALL, number, [wiring.call])
            connection.send(SET_VRING_KICK, number, [wiring.kicks[queue.number]])
            if features & HAS_PROTOCOL:
                connection.send(SET_VRING_ENABLE, PAIR.pack(queue.number, 1))
        connection.number(GET_FEATURES)  # once this is answered, so is all before it

    def stop(self) -> None:
        running, self._running = self._running, None
        if running and self._connection:
            try:
                for queue in self._queues(running):
                    self._connection.ask(GET_VRING_BASE, PAIR.pack(queue, 0))
            except OSError:
                self._hang_up()

    def _hang_up(self) -> None:
        if self._connection:
            self._connection.socket.close()
        self._connection = None

    def watched(self) -> int | None:
        return self._connection.socket.fileno() if self._connection else None

    def bury(self) -> str:
        self._hang_up()
        # The guest goes on adding requests, so this is known only now.
        if self._running and self._can_be_replaced(self._running):
            self._record.unlink(missing_ok=True)
        return "its back end has closed the connection"
