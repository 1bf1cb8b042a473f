# SPDX-License-Identifier: GPL-2.0-only
"""What is in force, and what `apply` remembers of having brought it about.

A record holds a table of the description, with copies in place of its small files. So it can be
applied again after those have been replaced.
"""

import json
import os
from contextlib import suppress
from typing import Any

from ... import abi, sysfs
from ...descriptor import CellConfig, SystemConfig
from ...driver import CellInfo, Driver
from .. import loaded
from ..files import Source
from ..load import is_in_force
from ..virtio import state as virtio
from ..wording import state_name
from .schema import CELL, PATH, Entry
from .wanted import RESOURCE_KEYS, WantedCell, WantedSystem, digest

LARGEST_COPY = 8 << 20
"""The directory is in RAM."""
COPY = "copy-"


def _read(cell: CellInfo) -> dict[str, Any]:
    with suppress(ValueError):
        record: dict[str, Any] = json.loads(loaded.fetch(f"{cell.id}.applied"))
        if record["instance"] == cell.instance:
            return record
    return {}


def _write(cell: CellInfo, **record: Any) -> None:
    loaded.store(f"{cell.id}.applied", json.dumps({**record, "instance": cell.instance}).encode())


def _copy(source: Source) -> str:
    name = COPY + digest(source)
    if not os.path.exists(path := os.path.join(loaded.DIRECTORY, name)):
        loaded.store(name, source.read(0, source.size))
    return path


class Existing:
    """A cell. Its record is empty if something else has made it."""

    def __init__(self, driver: Driver, cell_id: int) -> None:
        self.info = driver.info(cell_id)
        self.config = CellConfig(driver.config(cell_id))
        self.name, self.record = self.config.name, _read(self.info)
        self.runs = state_name(self.info.state).startswith("running") and not self.info.failed_cpus
        self.is_locked = state_name(self.info.state) == "running/locked"
        self.service = virtio.recorded(self.info)
        self.stamp = loaded.stamp(self.info)
        is_as_applied = self.record.get("stamp") == self.stamp
        self.contents = self.record.get("contents") if is_as_applied else None

    def has(self, wanted: WantedCell) -> bool:
        """Whether it has the resources that are asked for."""
        if self.service and self.service != wanted.service:
            return False
        if not wanted.config:
            return self.record.get("resources") == wanted.resources
        return is_in_force(wanted.config, self.config.data)

    def why_lost(self) -> str:
        """Why its images could not be loaded again, if that is so."""
        if self.contents is None:
            return "its images were loaded by another command"
        changed = [
            path
            for path, then in self.record["large_files"].items()
            if not os.path.isfile(path) or loaded.version(os.stat(path)) != then
        ]
        return f"{changed[0]} has changed since it was loaded" if changed else ""

    def entry(self) -> Entry:
        """One that leads back to this cell."""
        table = self.record.get("table") or {"config": _copy(Source(self.config.data))}
        keys = RESOURCE_KEYS if self.why_lost() else CELL
        values = {key: value for key, value in table.items() if key in keys}
        entry = Entry({**values, "start": self.runs}, lambda _: f'cell "{self.name}"')
        entry.rank = self.record.get("rank", 0)
        return entry


class State:
    def __init__(self, driver: Driver) -> None:
        ids = [cell.id for cell in sysfs.cells()]
        self.system = SystemConfig(driver.system_config()) if ids else None
        self._record = _read(driver.info(abi.ROOT_CELL)) if ids else {}
        cells = [Existing(driver, cell_id) for cell_id in ids[1:]]
        self.cells = sorted(cells, key=lambda c: (c.record.get("rank", len(ids)), c.info.instance))
        """In the order of the description, and then those that it does not have."""

    def has(self, wanted: WantedSystem) -> bool:
        if not self.system:
            return False
        if wanted.config:
            return wanted.config.data.startswith(self.system.data)
        return self._record.get("choices") == wanted.choices

    def system_entry(self) -> Entry | None:
        if not self.system:
            return None
        table = self._record.get("table") or {"config": _copy(Source(self.system.data))}
        return Entry(table, lambda _: "the system")

    def disown_untouched(self, before: "State") -> set[str]:
        """Treat the cells that are as they were like others' cells, and return their names."""
        marks = {(cell.info.instance, cell.stamp, cell.runs) for cell in before.cells}
        same = [cell for cell in self.cells if (cell.info.instance, cell.stamp, cell.runs) in marks]
        for cell in same:
            cell.record = {}
        return {cell.name for cell in same}


def remember_system(driver: Driver, wanted: WantedSystem) -> None:
    record = {} if wanted.config else {"table": wanted.entry.values, "choices": wanted.choices}
    _write(driver.info(abi.ROOT_CELL), **record)


def remember_cell(cell: CellInfo, wanted: WantedCell, is_loaded: bool) -> None:
    large = {}

    def keep(path: str) -> str:
        if (source := wanted.sources[path]).size <= LARGEST_COPY:
            return _copy(source)
        large[path] = source.version
        return path

    table = dict(wanted.entry.values)
    for key, value in table.items():
        if key == "config" and wanted.config:
            table[key] = _copy(Source(wanted.config.data))
        elif key == "load":
            table[key] = [{**i, "file": keep(i["file"])} if "file" in i else i for i in value]
        elif CELL[key].kind is PATH:
            table[key] = keep(value)
    _write(
        cell,
        table=table,
        rank=wanted.entry.rank,
        resources=wanted.resources,
        contents=wanted.contents if is_loaded else None,
        stamp=loaded.stamp(cell),
        large_files=large,
    )


def drop_unused_copies(driver: Driver) -> None:
    used = json.dumps([_read(driver.info(cell.id)) for cell in sysfs.cells()])
    with suppress(FileNotFoundError):
        for name in os.listdir(loaded.DIRECTORY):
            if name.startswith(COPY) and name not in used:
                os.unlink(os.path.join(loaded.DIRECTORY, name))
