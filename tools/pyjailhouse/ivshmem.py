# SPDX-License-Identifier: GPL-2.0-only
"""Messages between Linux and another cell.

    with Link() as link:
        link.send(b"speed 1200")
        print(link.receive(timeout=1))

They arrive whole and in order, also if one side restarts meanwhile. The other end is another Link,
or the inmate library's <link.h>.
"""

import errno
import fcntl
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from .ring import MAX_PEERS, Ring
from .uio import Device

__all__ = ["Device", "Link"]

OPEN_TO = 0x524E4700
"""With an ID added, the state of a peer that has a link open to that one."""
LONGEST_WAIT = 3600.0

T = TypeVar("T")


class Link:
    """`device` is as for Device. `peer` is the other end's ID: by default 0, or for peer 0, 1.

    A `timeout` is in seconds; None waits for ever, and 0 not at all. When it runs out, TimeoutError
    is raised. Calls on one Link must not overlap.
    """

    def __init__(self, device: int | str = 0, peer: int | None = None) -> None:
        with ExitStack() as resources:
            self.device = resources.enter_context(Device(device))
            self.peer = int(self.device.id == 0) if peer is None else peer
            self._check()
            theirs = resources.enter_context(self.device.input(self.peer))
            ours = self.device.output
            self._ring = Ring(
                self.device.id, ours, self.peer, theirs, self.peer_is_there, self._ring_bell
            )
            resources.callback(self._ring.release)
            self.max_size = self._ring.max_size
            self.device.set_state(OPEN_TO | self.peer)
            resources.callback(self.device.set_state, 0)
            self._resources = resources.pop_all()

    def _check(self) -> None:
        device = self.device
        if not device.output:
            advice = "give each peer one in the configs"
            raise OSError(errno.EINVAL, f"{device.address} has no output section; {advice}")
        others = [peer for peer in range(min(device.peers, MAX_PEERS)) if peer != device.id]
        if self.peer not in others:
            raise ValueError(f"{device.address} has no other peer {self.peer}; it has {others}")
        try:
            fcntl.flock(device, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            advice = "close that one, or use another device"
            raise OSError(errno.EBUSY, f"{device.address} already has a Link; {advice}") from None

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    @property
    def errors(self) -> int:
        """How often the peer's messages made no sense, and were skipped."""
        return self._ring.errors

    def peer_is_there(self) -> bool:
        """Whether it has this link open. A cell that has crashed still has, until it is stopped."""
        return self.device.state(self.peer) == OPEN_TO | self.device.id

    def wait_for_peer(self, timeout: float | None = None) -> None:
        if not self.peer_is_there():
            self._wait(lambda: self.peer_is_there() or None, timeout, "has not opened the link")

    def send(self, message: bytes, timeout: float | None = None) -> None:
        """Queue a message, even for a peer that is yet to come. Waits only for room."""
        if isinstance(message, str):
            raise TypeError("a message is bytes; use text.encode()")
        data = message if isinstance(message, bytes) else memoryview(message).tobytes()
        if not self._ring.send(data):
            self._wait(lambda: self._ring.send(data) or None, timeout, "has made no room")

    def receive(self, timeout: float | None = None) -> bytes:
        message = self._ring.receive()
        if message is None:
            return self._wait(self._ring.receive, timeout, "has sent nothing")
        return message

    def _ring_bell(self) -> None:
        self.device.ring(self.peer)

    def _wait(self, attempt: Callable[[], T | None], timeout: float | None, problem: str) -> T:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            self.device.wait(0)
            self.device.arm()
            if (result := attempt()) is not None:
                return result
            if (left := deadline - time.monotonic()) <= 0:
                absent = "" if self.peer_is_there() else "; see whether its cell runs"
                raise TimeoutError(f"peer {self.peer} {problem} within {timeout} s{absent}")
            self.device.wait(min(left, LONGEST_WAIT))
