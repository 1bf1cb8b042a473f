# SPDX-License-Identifier: GPL-2.0-only
"""Where the loader, tree, kernel and initrd go: Jailhouse's layout, within the boot protocol."""

from typing import NamedTuple

from ....descriptor import CellConfig
from ...failure import Failure
from ...placement import region_at, room
from ...wording import byte_size, span
from ..memory import PAGE, banks, mib, round_up
from .kernel import ALIGNMENT, Kernel

PARAMETERS = 0x1000
"""From the reset address, where the loader is, to its parameters."""
LOADER_SIZE = 0x2000
WINDOW_ALIGNMENT, WINDOW_SIZE = 1 << 30, 32 << 30
"""On arm64, kernel and initrd must share such a window."""


class Layout(NamedTuple):
    tree: int
    kernel: int
    initrd: int
    end: int


def check_config(config: CellConfig) -> None:
    reset = config.cpu_reset_address
    region = region_at(config, reset)
    if not region or room(region, reset) < LOADER_SIZE:
        raise Failure(
            f"the loader needs {byte_size(LOADER_SIZE)} at the reset address, {reset:#x}; "
            "add a region there with JAILHOUSE_MEM_READ, WRITE, EXECUTE and LOADABLE"
        )
    if not any(bank.loadable for bank in banks(config)):
        raise Failure(
            "the cell has no RAM to load Linux into; give a region "
            "JAILHOUSE_MEM_READ, WRITE, EXECUTE, DMA and LOADABLE, and neither IO nor ROOTSHARED"
        )


def lay_out(
    config: CellConfig, tree_size: int, kernel: Kernel, initrd_size: int, factor: int | None
) -> Layout:
    """With no `factor`, the gap after the kernel is Jailhouse's if there is room, or else none."""
    usable = [bank for bank in banks(config) if bank.loadable]
    reset = config.cpu_reset_address

    def place(start: int, gap: int) -> Layout:
        tree = round_up(start, PAGE)
        base = round_up(tree + round_up(tree_size, PAGE) + PAGE, ALIGNMENT)
        entry = base + kernel.text_offset
        least = round_up(kernel.footprint, PAGE)
        initrd = entry + max((1 + gap) * round_up(kernel.image.size, PAGE), least)
        end = initrd + initrd_size if initrd_size else entry + least
        if tree < reset + LOADER_SIZE and reset < end:
            return place(reset + LOADER_SIZE, gap)
        return Layout(tree, entry, initrd, end)

    for gap in (1, 0) if factor is None else (factor,):
        for bank in usable:
            layout = place(bank.start, gap)
            if layout.end <= bank.end:
                if config.arch == "arm64":
                    _check_window(layout)
                return layout

    bank = max(usable, key=lambda bank: bank.end - bank.start)
    size = bank.end - bank.start
    needed = place(bank.start, factor or 0).end - bank.start
    parts = [f"the kernel ({mib(kernel.footprint)} in memory)", f"tree ({tree_size} bytes)"]
    parts += [f"initrd ({mib(initrd_size)})"] if initrd_size else []
    other_fix = ", or lower -k" if factor and initrd_size else ""
    raise Failure(
        f"{', '.join(parts[:-1])} and {parts[-1]} need {mib(needed)} in one region, and the "
        f'largest LOADABLE RAM of cell "{config.name}" is {span(bank.start, size)} '
        f"({byte_size(size)}); enlarge it in the config or with --memory{other_fix}"
    )


def _check_window(layout: Layout) -> None:
    if layout.end - layout.kernel + layout.kernel % WINDOW_ALIGNMENT > WINDOW_SIZE:
        raise Failure(
            f"kernel and initrd would span {mib(layout.end - layout.kernel)}, and Linux needs "
            f"them in one window of {byte_size(WINDOW_SIZE)}; lower -k"
        )
