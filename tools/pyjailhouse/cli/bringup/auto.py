# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse enable --auto`."""

from collections.abc import Callable

from ... import sysfs
from ...check.spans import Span
from ...diag import Refusal, refusal
from ...driver import Driver
from .. import quantities, terminal
from ..commands import LEARN, POOL, SAVE
from ..grammar import Arguments
from . import machine, output
from .draft import SystemDraft
from .machine import Machine
from .stock import BLOCK, Stock
from .system import with_colors
from .timing import Timing, from_options

MOST_TAKEN, LEAST_TAKEN = 256 << 20, 4 << 20
"""From Linux for cells, unless the user says how much."""
USELESS_IOMMU = (
    "IOMMU_UNFIT",
    "RISCV_IOMMU_UNFIT",
    "VTD_UNFIT",
    "VTD_NOT_REMAPPING",
    "AMDVI_UNFIT",
)


def enable_auto(arguments: Arguments) -> None:
    options = arguments.options
    wanted = quantities.size("--memory", options[POOL], BLOCK) if POOL in options else 0
    timing = from_options(arguments.sequence, for_system=True)
    with Driver() as driver:
        enable_derived(
            derive(driver, wanted, timing), lambda draft: _enable(driver, arguments, draft)
        )


def _enable(driver: Driver, arguments: Arguments, system: SystemDraft) -> None:
    if SAVE in arguments.options:
        output.save(arguments.options[SAVE], system.root.name, system)
    if LEARN in arguments.options:
        from .. import learn

        learn.enable(driver, system.config().data)
    else:
        driver.enable(system.config().data)


def enable_derived(system: SystemDraft, enable: Callable[[SystemDraft], None]) -> None:
    """Only the IOMMU itself tells whether it is of use."""
    try:
        enable(system)
    except Refusal as error:
        if error.name not in USELESS_IOMMU:
            raise
        terminal.warn(f"DMA is not confined: {error.message}")
        system.iommus = []
        enable(system)


def derive(driver: Driver, wanted: int, timing: Timing) -> SystemDraft:
    """RAM that this takes from Linux goes back when `driver` closes, unless that has enabled."""
    if cells := sysfs.cells():
        raise refusal("ALREADY_ENABLED", cell=cells[0].name)
    board = machine.running()
    board.require_hypervisor_support()
    timing = timing.for_root(board)
    own, taken = with_colors(board.hypervisor_size(wanted), timing), None
    stock = Stock([], board.set_aside(warn=True), [], "")
    if stock.largest_ram() < own + max(wanted, BLOCK):
        taken = _take(driver, board, own, wanted)
        stock.ram = sorted([*stock.ram, taken])
    hypervisor = stock.take_ram(own, "the hypervisor", from_top=board.hypervisor_is_on_top)
    if obstacle := board.iommu_obstacle():
        terminal.warn(f"DMA is not confined, since {obstacle}")
    system = board.draft_system(timing, hypervisor, stock.ram, at_once=True)
    system.root.heading = f"The system config for {board.model}.\n\n"
    system.root.heading += board.instructions(taken, []).rstrip()
    return system


def _take(driver: Driver, board: Machine, own: int, wanted: int) -> Span:
    size = wanted or min(MOST_TAKEN, sum(span.size for span in board.linux.ram()) // 3)
    while True:
        size = max(size - size % BLOCK, wanted or LEAST_TAKEN)
        try:
            start = driver.take_ram(own + size)
        except Refusal as error:
            if wanted or size == LEAST_TAKEN or error.name != "RAM_UNAVAILABLE":
                raise
            size //= 2
        else:
            return Span(start, start + own + size)
