# SPDX-License-Identifier: GPL-2.0-only
"""Having a cell's virtio devices served, for the commands that make and boot cells.

A cell without devices does not pay for loading the server's modules.
"""

from ..descriptor import CellConfig
from ..driver import CellInfo, Driver
from .failure import Failure
from .virtio import state
from .virtio.wishes import Service


def check_config(wanted: Service, config: CellConfig) -> None:
    """What needs no machine."""
    if wanted.devices:
        from .virtio import server

        server.check_config(wanted, config)


def check(driver: Driver, wanted: Service, config: CellConfig) -> None:
    """Before anything changes."""
    if wanted.devices:
        from .virtio import service

        service.check(driver, wanted, config)


def start(cell: CellInfo, wanted: Service) -> None:
    """Unless they are served already."""
    if wanted.devices and not state.is_served(cell):
        from .virtio import service

        service.start(cell, wanted)


def of_existing(cell: CellInfo, wanted: Service) -> Service:
    """A cell keeps the devices that it has, so they need not be named again."""
    had = state.recorded(cell)
    if had and wanted.devices and wanted != had:
        raise Failure(
            f"the cell exists with other devices: {', '.join(map(str, had.devices))}; "
            "name the same or none, or destroy it first"
        )
    return had or wanted
