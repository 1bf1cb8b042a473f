# SPDX-License-Identifier: GPL-2.0-only
"""A cell, as scripts written for Jailhouse handle one."""

from .descriptor import CellConfig
from .driver import Driver


class JailhouseCell:
    """Creates the cell, unless one of that name exists. Failures raise OSError."""

    def __init__(self, config: CellConfig) -> None:
        self.name = config.name.encode(errors="surrogateescape")
        with Driver() as driver:
            try:
                driver.create(config.data)
            except OSError as error:
                if getattr(error, "name", None) != "NAME_TAKEN":
                    raise

    def load(self, image: bytes, address: int) -> None:
        with Driver() as driver:
            driver.load(self.name, [(address, image)])

    def start(self) -> None:
        with Driver() as driver:
            driver.start(self.name)
