# SPDX-License-Identifier: GPL-2.0-only
"""The process that stays: it keeps a cell's disks, TAPs and shares open, and its server running."""

import errno
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from ...driver import CellInfo, Driver
from .. import terminal
from ..console import current
from ..failure import Failure
from ..report import describe
from . import state
from .server import Server
from .sources import open_source
from .wishes import Service

READY = b"\0"
FIRST_DELAY, LONGEST_DELAY = 0.05, 5.0


def _leave(number: int, _: object) -> None:
    raise SystemExit(128 + number)


def serve(cell: CellInfo, service: Service, program: str, on_ready: Callable[[], None]) -> None:
    """Return once the cell is gone. Only what goes wrong before `on_ready` is a Failure."""
    signal.signal(signal.SIGTERM, _leave)
    with Driver() as driver, state.claimed(cell) as directory:
        if not state.recorded(cell):
            state.forget_attempts(cell)
        sources = [open_source(device) for device in service.devices]

        def attempt() -> tuple[int, bytes]:
            return _spawn(lambda: Server(driver, cell, service, sources, program, directory))

        child, report = attempt()
        try:
            if report != READY:
                raise Failure(terminal.decode(report) or "the server has ended as it started")
            state.record(cell, service)
            on_ready()
            delay = FIRST_DELAY
            while True:
                started = time.monotonic()
                os.waitpid(child, 0)
                child = 0
                if not current(driver, cell):
                    break
                delay = FIRST_DELAY if time.monotonic() - started > LONGEST_DELAY else 2 * delay
                time.sleep(delay := min(delay, LONGEST_DELAY))
                child, report = attempt()
                if report != READY:
                    terminal.warn(terminal.decode(report))
        finally:
            if child:
                os.kill(child, signal.SIGTERM)
                os.waitpid(child, 0)
            _close(sources)
            if not current(driver, cell):
                shutil.rmtree(directory, ignore_errors=True)


def _close(sources: Sequence[int | None]) -> None:
    for fd in sources:
        if fd is not None:
            os.close(fd)


def _spawn(create: Callable[[], Server]) -> tuple[int, bytes]:
    """Return the process, and READY or what went wrong."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        _be_server(create, writer)
    os.close(writer)
    with open(reader, "rb") as pipe:
        return child, pipe.read()


def _be_server(create: Callable[[], Server], report: int) -> NoReturn:
    try:
        try:
            server = create()
        except Exception as error:
            os.write(report, os.fsencode(describe(error)))
        else:
            os.write(report, READY)
            os.close(report)
            server.run()
    except Exception as error:
        if getattr(error, "errno", None) != errno.ENODEV:
            terminal.complain(describe(error))
    finally:
        os._exit(0)


def main() -> None:
    """For service.start(), which reads READY or the failure from standard output."""
    cell_id, program, wishes = sys.argv[1:]

    def on_ready() -> None:
        with suppress(BrokenPipeError):
            os.write(1, READY)
        os.dup2(2, 1)

    try:
        with Driver() as driver:
            cell = driver.info(int(cell_id))
        serve(cell, Service.from_json(wishes), program, on_ready)
    except Exception as error:
        os.write(1, os.fsencode(describe(error)))
