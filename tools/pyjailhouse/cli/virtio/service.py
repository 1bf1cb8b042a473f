# SPDX-License-Identifier: GPL-2.0-only
"""Starting to serve a cell's devices, and `jailhouse cell serve`. It all ends with the cell."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ... import sysfs
from ...descriptor import CellConfig
from ...driver import CellInfo, Driver
from .. import places, terminal
from ..bringup import sharing
from ..commands import IN_BACKGROUND
from ..failure import Failure
from ..grammar import Arguments, UsageError
from . import monitor, state
from .server import check_config
from .sources import check_source
from .wishes import Service

PROGRAM = "jailhouse-device"
NEEDS_PROGRAM = ("disk", "share", "console", "rng", "balloon")


def _program(service: Service) -> str:
    if not any(map(service.has, NEEDS_PROGRAM)):
        return ""
    paths = [f"{directory}/{PROGRAM}" for directory in places.helper_directories()]
    if found := next((path for path in paths if os.access(path, os.X_OK)), None):
        return found
    raise Failure(
        f'{PROGRAM} is not in {paths[0].rpartition("/")[0]}; install it with "make device_install"'
    )


def check(driver: Driver, service: Service, config: CellConfig) -> None:
    """Find what can be found before the cell exists. This changes nothing."""
    check_config(service, config)
    _program(service)
    state.await_leftovers(driver)
    _refuse_rivals(driver, service)
    for device in service.devices:
        check_source(device)


def _refuse_rivals(driver: Driver, service: Service) -> None:
    """Opening would fail too, and could not say whose it is."""
    for cell in sysfs.cells()[1:]:
        with suppress(OSError):
            theirs = state.recorded(driver.info(cell.id)) or Service()
            for device in set(service.devices).intersection(theirs.devices):
                if device.kind in ("disk", "net", "vsock") and not device.is_read_only:
                    name = terminal.decode(cell.name)
                    raise Failure(f'cell "{name}" has {device}; destroy it, or name another')


def start(cell: CellInfo, service: Service) -> None:
    """Return once the devices are there. They are served in the background."""
    package = Path(__file__).parents[3]
    code = (
        f"import sys; sys.path.insert(0, sys.argv.pop(1)); import {monitor.__name__} as m; m.main()"
    )
    arguments = [str(package), str(cell.id), _program(service), service.to_json()]
    with subprocess.Popen(
        [sys.executable, "-Sc", f"import os; os.fork() and os._exit(0); {code}", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    ) as process:
        assert process.stdout
        report = os.read(process.stdout.fileno(), 0x10000)
    if report != monitor.READY:
        raise Failure(terminal.decode(report) or "the devices' server has ended as it started")


def command(arguments: Arguments) -> None:
    wish = sharing.from_options(arguments.sequence)
    devices = wish.devices
    with Driver() as driver:
        cell = driver.info(arguments.cell)
        config = CellConfig(driver.config(cell.id), root_cell=not cell.id)
        # Only Linux's window is RAM.
        is_linux = bool(config.window and config.window.is_ram())
        service, before = wish.service_for(config, is_linux), state.recorded(cell)
        if not devices and not before:
            raise UsageError("name the cell's devices, as with --disk IMG")
        if before and devices and service != before:
            raise Failure("the cell has other devices; name none, or destroy it first")
        service = before or service
        if state.is_served(cell):
            raise Failure("the cell's devices are served already")
        if not before:
            check(driver, service, config)
    if IN_BACKGROUND in arguments.options:
        start(cell, service)
    else:
        monitor.serve(cell, service, _program(service), lambda: None)
