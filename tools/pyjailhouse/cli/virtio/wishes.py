# SPDX-License-Identifier: GPL-2.0-only
"""Which devices a cell is to have, slot by slot."""

import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ... import abi
from ..commands import (
    BALLOON,
    DISK,
    NET,
    READ_ONLY_DISK,
    READ_ONLY_SHARE,
    RNG,
    SHARE,
    VHOST_USER,
    VIRTIO_CONSOLE,
    VSOCK,
)
from ..failure import Failure
from ..grammar import Option, c_integer

MMIO, WINDOW, POLLED = TRANSPORTS = ("mmio", "window", "polled")
FIRST_CID, LAST_CID = 3, 0xFFFFFFFE
LONGEST_TAP = 15
VHOST_USER_TYPES = ("blk", "fs", "net", "rng", "vsock")
_TYPED_SOCKET = re.compile(
    rf"({'|'.join(VHOST_USER_TYPES)}|[0-9]{{1,5}}/[0-9]{{1,3}}/[0-9]{{1,4}}):(.*)", re.DOTALL
)


class Device(NamedTuple):
    kind: str
    """disk, net, vsock, share, console, rng, balloon or vhost-user."""
    source: str = ""
    """An absolute path, a TAP's name, or a CID in decimal."""
    is_read_only: bool = False
    type: str = ""
    """Of a vhost-user back end, if the user has said it."""

    def __str__(self) -> str:
        words = [self.kind, self.type, self.source, "(read-only)" * self.is_read_only]
        return " ".join(filter(None, words))


class Service(NamedTuple):
    devices: tuple[Device, ...] = ()
    transport: str = MMIO
    is_private: bool = False
    """The guest has to bounce its buffers, and is told so with VIRTIO_F_ACCESS_PLATFORM."""

    def to_json(self) -> str:
        return json.dumps({**self._asdict(), "devices": [d._asdict() for d in self.devices]})

    @classmethod
    def from_json(cls, text: str) -> "Service":
        fields = json.loads(text)
        return cls(**{**fields, "devices": tuple(Device(**d) for d in fields["devices"])})

    @property
    def cid(self) -> int | None:
        return next((int(d.source) for d in self.devices if d.kind == "vsock"), None)

    def has(self, kind: str) -> bool:
        return any(device.kind == kind for device in self.devices)


def devices_from(options: Sequence[tuple[Option, str]]) -> tuple[Device, ...]:
    """In the order of the options, which is that of the slots."""
    devices = tuple(filter(None, (_device(option, value) for option, value in options)))
    if len(devices) > abi.VIRTIO_MAX_SLOTS:
        raise Failure(
            f"that is {len(devices)} virtio devices; a cell can have {abi.VIRTIO_MAX_SLOTS}"
        )
    for kind in ("vsock", "console", "balloon"):
        if sum(device.kind == kind for device in devices) > 1:
            raise Failure(f"a cell can have only one virtio {kind}; name it once")
    for n, device in enumerate(devices):
        if device.kind in ("disk", "net", "vhost-user") and device in devices[:n]:
            raise Failure(f"{device} is named twice; name it once")
    return devices


def _device(option: Option, value: str) -> Device | None:
    if option is DISK or option is READ_ONLY_DISK:
        return Device("disk", _path(option, value), option is READ_ONLY_DISK)
    if option is SHARE or option is READ_ONLY_SHARE:
        return Device("share", _path(option, value), option is READ_ONLY_SHARE)
    if option is NET:
        return Device("net", _tap(value))
    if option is VSOCK:
        return Device("vsock", str(_cid(value)))
    if option is VHOST_USER:
        kind, path = split_socket(value)
        return Device("vhost-user", _path(option, path), type=kind)
    plain = {VIRTIO_CONSOLE: "console", RNG: "rng", BALLOON: "balloon"}
    return Device(plain[option]) if option in plain else None


def split_socket(text: str) -> tuple[str, str]:
    """Into the type, which may be empty, and the path."""
    typed = _TYPED_SOCKET.fullmatch(text)
    return (typed[1], typed[2]) if typed else ("", text)


def _path(option: Option, value: str) -> str:
    if not value or "\0" in value:
        raise Failure(f"{option.spellings[-1]} needs a path")
    # abspath() would resolve .. by the text, and so differently behind a link.
    return os.path.join(os.getcwd(), value)


def _tap(name: str) -> str:
    is_plain = re.fullmatch(r"[^\s/:%\0]+", name) and name not in (".", "..")
    if not is_plain or len(os.fsencode(name)) > LONGEST_TAP:
        raise Failure(
            f'"{name}" cannot name a network interface; use up to {LONGEST_TAP} bytes without '
            "spaces, slashes, colons or %, such as tap0"
        )
    return name


def _cid(text: str) -> int:
    cid = c_integer(text)
    if cid is None or not FIRST_CID <= cid <= LAST_CID:
        raise Failure(f'"{text}" is no vsock address; use a number from {FIRST_CID} to {LAST_CID}')
    return cid
