# SPDX-License-Identifier: GPL-2.0-only
"""What `cell show` says of virtio, a pool and spares. Other cells do not pay for loading this."""

import os

from ..descriptor import CellConfig
from ..driver import CellInfo, ElasticInfo
from . import terminal
from .elastic import Cpus, Memory
from .virtio import state
from .virtio.wishes import Service
from .wording import json_name


class Sharing:
    def __init__(self, cell: CellInfo, config: CellConfig, elastic: ElasticInfo) -> None:
        self._memory, self._spares = Memory.of(config, elastic), Cpus.of(cell, config, elastic)
        self._slots, self._service = config.virtio, state.recorded(cell) or Service()
        self._is_served = state.is_served(cell)

    def to_json(self) -> dict[str, object]:
        devices = [
            {**device._asdict(), "source": json_name(os.fsencode(device.source))}
            for device in self._service.devices
        ]
        service = {**self._service._asdict(), "devices": devices, "is_served": self._is_served}
        return {
            "virtio": {**vars(self._slots), **service} if self._slots else None,
            "memory": self._memory._asdict() if self._memory else None,
            "spare_cpus": self._spares._asdict() if self._spares else None,
        }

    def facts(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for part in (self._memory, self._spares):
            found |= part.facts() if part else {}
        if slots := self._slots:
            way = f"served by {self._service.transport}{', private' * self._service.is_private}"
            found["Virtio"] = (
                f"{slots.num_slots} slot{'s' * (slots.num_slots != 1)} at {slots.address:#x}, "
                f"{way if self._is_served else 'which nothing serves'}"
            )
        return found

    def devices(self) -> list[str]:
        return [
            f"{n}  {terminal.escape(str(each))}" for n, each in enumerate(self._service.devices)
        ]
