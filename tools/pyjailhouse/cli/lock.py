# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse lock` and `jailhouse unlock`."""

from .. import abi, sysfs
from ..driver import Driver
from . import terminal
from .grammar import Arguments
from .show_dma import has_iommu


def lock(_: Arguments) -> None:
    with Driver() as driver:
        driver.lock()
        if not has_iommu(driver):
            terminal.warn("DMA is not confined, so root can still reach the cells through a device")


def unlock(_: Arguments) -> None:
    """A cell that refuses does not keep the others from being asked."""
    with Driver() as driver:
        driver.info(abi.ROOT_CELL)
        cells = [driver.info(cell.id) for cell in sysfs.cells()]
        refusals = []
        # A standby that has not run yet goes by its partner's word.
        for cell in sorted(cells, key=lambda cell: cell.status & abi.STATUS_READY):
            try:
                if cell.status & abi.STATUS_SEALED:
                    driver.unlock(cell.id)
            except OSError as error:
                refusals.append(error)
    if refusals:
        raise refusals[0]
