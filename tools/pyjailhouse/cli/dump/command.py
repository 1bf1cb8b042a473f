# SPDX-License-Identifier: GPL-2.0-only
"""Gathers a cell's registers and RAM."""

import os
import tempfile
from collections.abc import Iterator
from itertools import islice

from ... import abi
from ...check.spans import Span, merged, without
from ...descriptor import CellConfig
from ...driver import CellInfo, Driver, Registers
from .. import terminal
from ..console import current
from ..failure import Failure
from ..grammar import Arguments
from ..signals import cleaning_up
from ..wording import state_name
from . import arm, riscv, x86
from .core_file import MAX_SEGMENTS, PAGE, CoreFile, Flavour, Segment
from .translation import joined

CHUNK = 1 << 20


def _flavour(config: CellConfig, cpus: list[Registers]) -> Flavour:
    if config.arch == "x86":
        return x86.flavour_of(cpus)
    if config.arch == "riscv":
        return riscv.RV64
    return arm.AARCH32 if config.arch == "arm" or config.flags & abi.CELL_AARCH32 else arm.AARCH64


def _entry(config: CellConfig, cpus: list[Registers]) -> int | None:
    """Where a program has its entry point, if it may be one that runs wherever it is loaded."""
    is_movable = config.arch == "riscv" and not any(map(riscv.is_translating, cpus))
    return config.cpu_reset_address if is_movable else None


def _ram(config: CellConfig, bits: int) -> list[Span]:
    spans = merged(
        Span(region.virt_start, region.virt_start + region.size)
        for region in config.memory_regions
        if region.size and not region.flags & (abi.MEM_IO | abi.MEM_COMM_REGION)
    )
    return without(spans, [Span(1 << 32, 1 << 64)] * (bits == 32))


def _copy(driver: Driver, cell: CellInfo, span: Span, core: CoreFile) -> None:
    address = span.start
    while address < span.end:
        if data := driver.read_memory(cell.id, address, min(span.end - address, CHUNK)):
            core.add_memory(address, data)
        address += len(data) or PAGE - address % PAGE


def _mapped(core: CoreFile, cpu: Registers) -> Iterator[Segment]:
    for address, physical, size in joined(core.flavour.leaves(cpu, core.read)):
        for part in core.parts(physical, size):
            yield part._replace(address=address + part.physical - physical)


def _segments(core: CoreFile, cpu: Registers | None) -> list[Segment]:
    """What that CPU's MMU shows, and in the gaps the RAM as it is without."""
    mapped = list(islice(_mapped(core, cpu), MAX_SEGMENTS // 2)) if cpu else []
    whole, hidden = (
        [Span(s.address, s.address + s.size) for s in x] for x in (core.memory, mapped)
    )
    rest = [part for gap in without(whole, hidden) for part in core.parts(gap.start, gap.size)]
    return sorted([*mapped, *rest][:MAX_SEGMENTS])


def _write(driver: Driver, cell: CellInfo, cpus: list[Registers], path: str) -> None:
    config = CellConfig(driver.config(cell.id))
    with open(path, "w+b") as file:
        core = CoreFile(file, _flavour(config, cpus))
        for span in _ram(config, core.flavour.bits):
            _copy(driver, cell, span, core)
        first = cpus[0] if cpus else None
        core.finish(_segments(core, first), cpus, cell.failed_cpus, _entry(config, cpus))


def dump(arguments: Arguments) -> None:
    path = arguments.files[0]
    if os.path.lexists(path) and not os.path.isfile(path):
        raise Failure(f"{path}: this is no regular file; name one")
    with Driver() as driver, cleaning_up() as undo:
        cell = driver.info(arguments.cell)
        cpus = [cpu for cpu in driver.registers(cell.id) if cpu.is_valid]
        # gdb begins with the first.
        cpus.sort(key=lambda cpu: not cell.num_faults or cpu.cpu != cell.last_fault.cpu)
        try:
            scratch = undo.enter_context(
                tempfile.TemporaryDirectory(dir=os.path.dirname(path) or ".")
            )
            _write(driver, cell, cpus, draft := os.path.join(scratch, "core"))
            if not (now := current(driver, cell)):
                raise Failure("the cell was destroyed meanwhile; dump it before that")
            os.chmod(draft, 0o600)
            os.replace(draft, path)
        except OSError as error:
            if hasattr(error, "name"):
                raise
            raise Failure(
                f"{path}: cannot write it ({error.strerror}); choose another path"
            ) from None
    if state_name(now.state).startswith("running"):
        terminal.warn(
            'the cell ran on meanwhile; for one moment\'s state, use "cell shutdown" first'
        )
