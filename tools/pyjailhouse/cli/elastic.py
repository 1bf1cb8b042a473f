# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse cell memory` and `jailhouse cell cpus`."""

import time
from typing import NamedTuple

from .. import abi
from ..descriptor import CellConfig
from ..diag import refusal
from ..driver import CellInfo, Driver, ElasticInfo
from . import quantities, terminal
from .commands import JSON, NO_WAIT
from .console import current
from .failure import Failure
from .grammar import Arguments, UsageError
from .signals import cleaning_up
from .virtio import state
from .wording import byte_size, number_list, state_name

PATIENCE = 10
"""Seconds for a balloon to move at all."""
POLL_SECONDS = 0.02


class Memory(NamedTuple):
    """In bytes."""

    size: int
    target: int
    minimum: int
    maximum: int
    pool: int
    unclaimed: int
    """Of the pool: what no cell has, or is about to get."""

    @classmethod
    def of(cls, config: CellConfig, now: ElasticInfo) -> "Memory | None":
        if not config.pool:
            return None
        maximum = sum(region.size for region in config.memory_regions if region.is_pooled())
        unclaimed = max(now.room - max(now.memory, now.target), 0)
        return cls(
            now.memory, now.target, config.pool.minimum, maximum, config.pool.size, unclaimed
        )

    def facts(self) -> dict[str, str]:
        heading = f", on its way to {byte_size(self.target)}" * (self.size != self.target)
        return {
            "Memory": byte_size(self.size) + heading,
            "Memory range": f"{byte_size(self.minimum)} to {byte_size(self.maximum)}",
            "Memory pool": f"{byte_size(self.pool)}, {byte_size(self.unclaimed)} of it free",
        }


class Cpus(NamedTuple):
    own: list[int]
    spares: list[int]
    claimed: list[int]
    free: list[int]
    """Of its spares: those that no cell has."""
    limit: int

    @classmethod
    def of(cls, cell: CellInfo, config: CellConfig, now: ElasticInfo) -> "Cpus | None":
        if not config.spares:
            return None
        spares = config.spares.cpus
        claimed, free = ([cpu for cpu in spares if cpu in of] for of in (cell.cpus, now.free_cpus))
        return cls(config.own_cpus, spares, claimed, free, now.spare_limit)

    def facts(self) -> dict[str, str]:
        return {
            "Own CPUs": number_list(self.own),
            "Spare CPUs": f"{number_list(self.spares)}, of which it may claim {self.limit}",
            "Claimed": number_list(self.claimed),
            "Free spares": number_list(self.free),
        }


def _config(driver: Driver, cell: CellInfo) -> CellConfig:
    return CellConfig(driver.config(cell.id), root_cell=cell.id == abi.ROOT_CELL)


def _print(arguments: Arguments, report: Memory | Cpus) -> None:
    if JSON in arguments.options:
        terminal.write_json(report._asdict())
    else:
        for title, value in report.facts().items():
            terminal.write(f"{title + ':':15}{value or 'none'}\n")


def memory(arguments: Arguments) -> None:
    size = quantities.size("SIZE", arguments.files[0]) if arguments.files else 0
    if NO_WAIT in arguments.options and not size:
        raise UsageError("--no-wait goes with SIZE")
    with Driver() as driver:
        cell = driver.info(arguments.cell)
        config = _config(driver, cell)
        if not (report := Memory.of(config, driver.elastic(cell.id))):
            raise refusal("NOT_POOLED", cell=cell.name)
        if size:
            _check_size(cell, report, size)
            _resize(driver, cell, report.target, size, waits=NO_WAIT not in arguments.options)
            report = Memory.of(config, driver.elastic(cell.id)) or report
    if not size or JSON in arguments.options:
        _print(arguments, report)


def _check_size(cell: CellInfo, now: Memory, size: int) -> None:
    title = f'cell "{terminal.decode(cell.name)}"'
    if not now.minimum <= size <= now.maximum:
        raise Failure(
            f"{title} cannot have {byte_size(size)}; ask for {byte_size(now.minimum)} to "
            f"{byte_size(now.maximum)}, or make it anew with other limits"
        )
    if size > (most := max(now.size, now.target) + now.unclaimed):
        raise Failure(
            f"the other cells leave {title} {byte_size(most)} of the pool; shrink one of them first"
        )
    if not state_name(cell.state).startswith("running"):
        raise Failure(f"{title} is {state_name(cell.state)}, and cannot move pages; start it first")
    if not ((service := state.recorded(cell)) and service.has("balloon")):
        raise Failure(f"{title} has no balloon to move pages with; boot it with --balloon")
    if not state.is_served(cell):
        raise Failure(f'nothing serves the balloon of {title}; run "jailhouse cell serve" first')


def _resize(driver: Driver, cell: CellInfo, before: int, size: int, waits: bool) -> None:
    with cleaning_up() as undo:
        driver.set_memory(cell.id, size)
        undo.callback(_go_back, driver, cell, size, before)
        if waits:
            _await_size(driver, cell, size)
        undo.pop_all()


def _await_size(driver: Driver, cell: CellInfo, size: int) -> None:
    """Only coming closer counts as moving, so a guest cannot keep this waiting."""
    now = driver.elastic(cell.id)
    closest, deadline = abs(now.memory - size), time.monotonic() + PATIENCE
    while now.memory != size:
        time.sleep(POLL_SECONDS)
        if not current(driver, cell):
            raise Failure("the cell is gone")
        if (now := driver.elastic(cell.id)).target != size:
            raise Failure(f"the cell has been restarted, or set to {byte_size(now.target)}")
        if (distance := abs(now.memory - size)) < closest:
            closest, deadline = distance, time.monotonic() + PATIENCE
        elif time.monotonic() > deadline:
            raise Failure(
                f"the cell has stayed at {byte_size(now.memory)} for {PATIENCE} seconds; it has "
                "no balloon driver (virtio_balloon), or needs the rest: free some of its memory"
            )


def _go_back(driver: Driver, cell: CellInfo, ours: int, target: int) -> None:
    try:
        if current(driver, cell) and driver.elastic(cell.id).target == ours:
            driver.set_memory(cell.id, target)
    except OSError as error:
        terminal.warn(f"it cannot go back to {byte_size(target)}: {error.strerror}")


def cpus(arguments: Arguments) -> None:
    with Driver() as driver:
        cell = driver.info(arguments.cell)
        if not (report := Cpus.of(cell, _config(driver, cell), driver.elastic(cell.id))):
            raise refusal("NO_SPARES", cell=cell.name)
        if arguments.files:
            limit = quantities.count("LIMIT", arguments.files[0], 0, len(report.spares))
            driver.set_spare_limit(cell.id, limit)
            report = report._replace(limit=limit)
            if len(report.claimed) > limit:
                terminal.warn(
                    f"the cell keeps CPU {number_list(report.claimed)} until it takes "
                    "a CPU offline; the limit holds for its next claims"
                )
    if not arguments.files or JSON in arguments.options:
        _print(arguments, report)
