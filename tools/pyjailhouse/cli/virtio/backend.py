# SPDX-License-Identifier: GPL-2.0-only
"""What the server asks of whatever runs a device's queues."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from ...driver import CellInfo, Driver
from .memory import Memory
from .slot import Offer, Setup, Slot
from .wishes import Device

NET, BLOCK, CONSOLE, RNG, BALLOON, NINE_P, VSOCK, FS = 1, 2, 3, 4, 5, 9, 19, 26

INDIRECT_DESC, EVENT_IDX, VERSION_1, ACCESS_PLATFORM = (1 << bit for bit in (28, 29, 32, 33))
RING_FEATURES = INDIRECT_DESC | EVENT_IDX | VERSION_1


def bits(*numbers: int) -> int:
    return sum(1 << number for number in numbers)


class Context(NamedTuple):
    device: Device
    number: int
    """Of the slot."""
    tag: str
    """By which a guest mounts it, if it is a file system."""
    cell: CellInfo
    driver: Driver
    slot: Slot
    memory: Memory
    state: str
    """A directory that lasts as long as the cell."""

    @property
    def mac(self) -> bytes:
        """Locally administered, and the same at each boot."""
        seed = b"\0".join([self.cell.name, os.fsencode(self.device.source)])
        return b"\x02" + hashlib.sha256(seed).digest()[:5]


class Wiring(NamedTuple):
    """Eventfds."""

    kicks: Mapping[int, int]
    call: int


class Backend(ABC):
    @abstractmethod
    def offer(self) -> Offer: ...

    @abstractmethod
    def start(self, setup: Setup, wiring: Wiring) -> None:
        """Go on where the used rings have got to. After an OSError, this is tried again."""

    @abstractmethod
    def stop(self) -> None:
        """Leave the cell's memory alone from now on. Also for one that has not started."""

    def watched(self) -> int | None:
        """A file descriptor that becomes readable when the back end has died."""
        return None

    def bury(self) -> str:
        """Say how it died. Raise BadDriver if starting it again will not do."""
        return "it has ended"
