# SPDX-License-Identifier: GPL-2.0-only
"""A directory for each cell that is served. Whoever serves it has that locked."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ... import sysfs
from ...driver import CellInfo, Driver
from .. import terminal
from ..failure import Failure
from .wishes import Service

DIRECTORY = Path("/run/jailhouse/virtio")
CONSOLE_INPUT = "console"
PATIENCE = 10
"""Seconds for the server of a cell that is gone to notice that."""


def directory(cell: CellInfo) -> Path:
    return DIRECTORY / str(cell.instance)


def _try_lock(path: Path, how: int) -> int | None:
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(fd, how | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(fd)
        return None
    return fd


def _is_locked(path: Path) -> bool:
    with suppress(FileNotFoundError):
        if (fd := _try_lock(path, fcntl.LOCK_SH)) is None:
            return True
        os.close(fd)
    return False


@contextmanager
def claimed(cell: CellInfo) -> Iterator[str]:
    path = directory(cell)
    path.mkdir(0o700, parents=True, exist_ok=True)
    # Whoever only looks has it locked for a moment, too.
    for _ in range(10):
        if (fd := _try_lock(path, fcntl.LOCK_EX)) is not None:
            break
        time.sleep(0.02)
    else:
        raise Failure(f'the devices of cell "{terminal.decode(cell.name)}" are served already')
    try:
        yield str(path)
    finally:
        os.close(fd)


def forget_attempts(cell: CellInfo) -> None:
    """One that has failed may have been with other devices."""
    for path in directory(cell).iterdir():
        path.unlink()


def record(cell: CellInfo, service: Service) -> None:
    (directory(cell) / "pid").write_text(f"{os.getpid()}\n")
    (new := directory(cell) / "service.new").write_text(service.to_json())
    new.rename(new.with_suffix(".json"))


def recorded(cell: CellInfo) -> Service | None:
    """The devices that the cell has, also while nothing serves them."""
    try:
        return Service.from_json((directory(cell) / "service.json").read_text())
    except FileNotFoundError:
        return None


def is_served(cell: CellInfo) -> bool:
    return _is_locked(directory(cell))


def console_input(cell: CellInfo) -> int | None:
    """A FIFO that leads to the cell's virtio console, if it has one."""
    try:
        # With a reader of its own, it takes bytes while a server is being replaced.
        return os.open(directory(cell) / CONSOLE_INPUT, os.O_RDWR | os.O_NONBLOCK)
    except FileNotFoundError:
        return None


def await_leftovers(driver: Driver) -> None:
    """Wait until cells that are gone have let go of their disks, TAPs and addresses."""
    paths = list(DIRECTORY.glob("*"))
    if not paths:
        return
    living = set()
    for cell in sysfs.cells():
        with suppress(OSError):
            living.add(directory(driver.info(cell.id)))
    deadline = time.monotonic() + PATIENCE
    for path in set(paths) - living:
        while _is_locked(path) and time.monotonic() < deadline:
            time.sleep(0.02)
        shutil.rmtree(path, ignore_errors=True)
