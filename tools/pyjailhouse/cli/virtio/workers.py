# SPDX-License-Identifier: GPL-2.0-only
"""The devices that jailhouse-device runs, in a process for each."""

import os
import signal
import struct
import subprocess
from abc import abstractmethod

from ...descriptor import CellConfig
from . import backend
from .backend import RING_FEATURES, Backend, Context, Wiring, bits
from .memory import BadDriver
from .slot import Offer, Setup
from .sources import SECTOR
from .state import CONSOLE_INPUT

BAD_DRIVER = 2
"""The worker's exit status."""
GRACE = 2
"""Seconds for a worker to finish its request."""
BALLOON_PAGE = 0x1000


class Worker(Backend):
    def __init__(self, context: Context, program: str) -> None:
        self.context, self._program = context, program
        self._process: subprocess.Popen[bytes] | None = None
        self._pidfd: int | None = None

    @abstractmethod
    def arguments(self) -> tuple[list[str], dict[str, int]]:
        """The kind with its options, and the file descriptors that it needs."""

    def start(self, setup: Setup, wiring: Wiring) -> None:
        memory, slot = self.context.memory, self.context.slot
        words, fds = self.arguments()
        # While a worker has the slot, no other server can take it.
        fds |= {"memory": memory.fd, "call": wiring.call, "slot": slot.fd}
        words += ["--read-only"] * self.context.device.is_read_only
        words += [f"--features={setup.features:#x}", f"--parent={os.getpid()}"]
        words += [f"--{name}-fd={fd}" for name, fd in fds.items()]
        words += [f"--region={span.start:#x}:{span.size:#x}" for span in memory.spans]
        for queue in setup.queues:
            numbers = (*queue, wiring.kicks[queue.number])
            words.append(f"--queue={':'.join(map(hex, numbers))}")
        self._process = subprocess.Popen(
            [self._program, *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=slot.fd,
            pass_fds=[*fds.values(), *wiring.kicks.values()],
        )
        self._pidfd = os.pidfd_open(self._process.pid)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(GRACE)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        if self._pidfd is not None:
            os.close(self._pidfd)
        self._process = self._pidfd = None

    def watched(self) -> int | None:
        return self._pidfd

    def bury(self) -> str:
        assert self._process
        status = self._process.wait()
        if status == BAD_DRIVER:
            raise BadDriver("its driver has broken the protocol")
        if status < 0:
            return f"its process has ended: {signal.strsignal(-status)}"
        return f"its process has ended with status {status}"


class Disk(Worker):
    SEG_MAX, READ_ONLY, BLK_SIZE, FLUSH = 2, 5, 6, 9

    def __init__(self, context: Context, program: str, fd: int) -> None:
        super().__init__(context, program)
        self._fd = fd

    def offer(self) -> Offer:
        features = bits(self.SEG_MAX, self.BLK_SIZE, self.FLUSH)
        features |= self.context.device.is_read_only << self.READ_ONLY
        sectors = os.lseek(self._fd, 0, os.SEEK_END) // SECTOR
        segments = self.context.slot.queue_size // 2 - 2
        config = struct.pack("<Q4xI4xI", sectors, segments, SECTOR)
        return Offer(backend.BLOCK, RING_FEATURES | features, 1, config)

    def arguments(self) -> tuple[list[str], dict[str, int]]:
        return ["block", f"--serial=cellblock{self.context.number}"], {"file": self._fd}


class Share(Worker):
    MOUNT_TAG = 0

    def __init__(self, context: Context, program: str, fd: int) -> None:
        super().__init__(context, program)
        self._fd = fd
        self._state = os.open(f"{context.state}/{context.number}.fids", os.O_RDWR | os.O_CREAT)

    def offer(self) -> Offer:
        tag = self.context.tag.encode()
        config = struct.pack("<H", len(tag)) + tag
        return Offer(backend.NINE_P, RING_FEATURES | bits(self.MOUNT_TAG), 1, config)

    def arguments(self) -> tuple[list[str], dict[str, int]]:
        return ["9p"], {"directory": self._fd, "state": self._state}


class Console(Worker):
    """It prints to the cell's log, and reads what "cell console --attach" writes to a FIFO."""

    def __init__(self, context: Context, program: str) -> None:
        super().__init__(context, program)
        if not os.path.exists(path := f"{context.state}/{CONSOLE_INPUT}"):
            os.mkfifo(path, 0o600)
        self._input = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def offer(self) -> Offer:
        return Offer(backend.CONSOLE, RING_FEATURES, 2)

    def arguments(self) -> tuple[list[str], dict[str, int]]:
        return ["console"], {"input": self._input, "output": self.context.slot.fd}


class Rng(Worker):
    def offer(self) -> Offer:
        return Offer(backend.RNG, RING_FEATURES, 1)

    def arguments(self) -> tuple[list[str], dict[str, int]]:
        return ["rng"], {}


class Balloon(Worker):
    MUST_TELL_HOST = 0

    def __init__(self, context: Context, program: str, config: CellConfig) -> None:
        super().__init__(context, program)
        self._most = sum(region.size for region in config.memory_regions if region.is_pooled())

    def offer(self) -> Offer:
        target = self.context.driver.elastic(self.context.cell.id).target
        config = struct.pack("<I", max(self._most - target, 0) // BALLOON_PAGE)
        return Offer(backend.BALLOON, RING_FEATURES | bits(self.MUST_TELL_HOST), 2, config)

    def arguments(self) -> tuple[list[str], dict[str, int]]:
        return ["balloon"], {}
