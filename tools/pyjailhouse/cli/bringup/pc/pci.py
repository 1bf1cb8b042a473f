# SPDX-License-Identifier: GPL-2.0-only
"""A PCI device, as a PC's tables lead to it."""

from __future__ import annotations

from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ....descriptor import SystemConfig
from ...failure import Failure
from ..draft import CellDraft, Function
from ..pci import INTERRUPT_PIN, IS_MEMORY, IS_PORTS, Device
from . import pins

if TYPE_CHECKING:
    from .machine import Pc


class PcDevice(Device):
    spaces = IS_MEMORY | IS_PORTS

    def __init__(self, machine: Pc, domain: int, bdf: int) -> None:
        super().__init__(domain, bdf)
        self._machine = machine

    def intx(self, system: SystemConfig) -> int:
        irq = self._machine.linux.number(f"{self.path}/irq")
        found = pins.of_irq(self._machine, system, irq) if self._config[INTERRUPT_PIN] else []
        return found[0] if len(found) == 1 else 0

    @contextmanager
    def _enabled(self) -> Iterator[None]:
        """Only then does Linux ask ACPI where its line leads."""
        switch, is_ours = Path(self.path, "enable"), False
        with suppress(OSError):
            if not self.has_driver and switch.read_text().strip() == "0":
                is_ours = bool(switch.write_text("1"))
        try:
            yield
        finally:
            if is_ours:
                switch.write_text("0")

    def locate(
        self,
        function: Function,
        cell: CellDraft,
        system: SystemConfig,
        companions: Container[tuple[int, int]],
    ) -> Function:
        platform = self._machine.platform
        if not (address := platform.config_address(self.domain, self.bdf)):
            raise Failure(
                f"the PC's MCFG table has no ECAM for {self.name}, so the hypervisor cannot "
                "filter its configuration space; leave it to root"
            )
        if self.answers:
            function = function._replace(irq=0, msix_table=self.msix_table(function))
        if self.answers and not function.vectors:
            with self._enabled():
                function = function._replace(irq=self.intx(system))
        known = platform.device(self.domain, self.bdf)
        unit = known.iommu if known and system.iommus else None
        return function._replace(
            config_address=address,
            stream=self.bdf,
            device_id=self.bdf,
            iommu=unit or 0,
            is_confined=unit is not None,
        )

    def add_bars(self, function: Function, cell: CellDraft) -> None:
        for number, span in self.bars():
            cell.regions += self.bar_regions(number, span.start, function.msix_table)
        for number, span in self.bars(IS_PORTS):
            cell.ports[span] = f"BAR {number} of {self.name}"
