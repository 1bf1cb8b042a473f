# SPDX-License-Identifier: GPL-2.0-only
"""What the monitor refuses: without H, a few entries of PMP stand in for page tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from .. import abi
from .findings import PAGE, Subject
from .spans import Span, merged, without

MOST_ENTRIES = 16
LEAST_ENTRIES = 2
FIRMWARE_ENTRIES = 2
"""What OpenSBI usually keeps from S-mode: itself, and the timer."""
RIGHTS = abi.MEM_READ | abi.MEM_WRITE | abi.MEM_EXECUTE


def is_fenced(cell: Subject) -> bool:
    return bool(cell.system.riscv_pmp_entries) and not cell.config.flags & abi.CELL_G_STAGE


def is_aligned(span: Span) -> bool:
    """Then it takes one entry."""
    return not (span.size & (span.size - 1) or span.start % span.size)


def _totals(spans: Iterable[Span], used: int) -> Iterator[tuple[Span, int]]:
    """A range that is not aligned takes two, unless it begins where such a one has ended."""
    top = None
    for span in spans:
        is_single = span.start != top and is_aligned(span)
        used += 1 if is_single or span.start == top else 2
        top = None if is_single else span.end
        yield span, used


def _check(cell: Subject, name: str, totals: Sequence[tuple[Span, int]]) -> bool:
    entries = cell.system.riscv_pmp_entries
    misfit = next((span for span, used in totals if used > entries), None)
    if misfit:
        cell.refuse(name, totals[-1][1], entries, misfit.start, misfit.end - 1)
    return not misfit


def _hosts_comm_region(cell: Subject, item: int) -> bool:
    needed = abi.MEM_READ | abi.MEM_WRITE | abi.MEM_LOADABLE
    barred = abi.MEM_IO | abi.MEM_ROOTSHARED
    page = cell.virtual[item]
    hosts = [span for span in cell.physical.values() if span.overlaps(page)]
    return (
        len(hosts) == 1
        and hosts[0].item < item == max(cell.virtual.keys() - cell.physical.keys())
        and all(span.widened(PAGE)[:2] == span[:2] for span in (page, hosts[0]))
        and page.size == PAGE
        and cell.regions[hosts[0].item].flags & (needed | barred) == needed
    )


def platform(cell: Subject) -> None:
    entries = cell.system.riscv_pmp_entries
    if not entries or not cell.is_root:
        return
    if not LEAST_ENTRIES <= entries <= MOST_ENTRIES:
        cell.refuse("PMP_ENTRIES", entries, MOST_ENTRIES)
    if cell.system.riscv_imsic_size:
        cell.refuse("MONITOR_AIA")


def layout(cell: Subject) -> None:
    if not is_fenced(cell) or cell.is_root:
        return
    for item, seen in cell.virtual.items():
        region = cell.regions[item]
        if region.flags & (abi.MEM_COLORED | abi.MEM_POOLED):
            cell.refuse("FENCE_SCATTERED", item=item)
        elif item in cell.physical and seen.start != region.phys_start:
            cell.refuse("FENCE_TRANSLATED", seen.start, region.phys_start, item=item)
        elif item not in cell.physical and not _hosts_comm_region(cell, item):
            cell.refuse("FENCE_COMM_REGION", seen.start, item=item)


def _allowed(cell: Subject) -> list[Span]:
    """Of regions that overlap, the later one counts. An access to a part of a page traps."""
    runs: list[Span] = []
    joins: tuple[int, int] | None = None
    for start, end in pairwise(sorted({at for s in cell.physical.values() for at in s[:2]})):
        over = [span for span in cell.physical.values() if span.holds(Span(start, end))]
        flags = cell.regions[over[-1].item].flags if over else 0
        run = Span(start, end).narrowed(PAGE)
        if not flags & abi.MEM_READ or run.size <= 0 or any(at % PAGE for at in over[-1][:2]):
            continue
        may_move = cell.config.partner and flags & abi.MEM_IO
        if not may_move and joins == (run.start, flags & RIGHTS):
            run = Span(runs.pop().start, run.end)
        runs.append(run)
        joins = None if may_move else (run.end, flags & RIGHTS)
    return runs


def own_entries(cell: Subject) -> None:
    if not is_fenced(cell) or cell.is_root:
        return
    config = cell.config
    emulates = cell.links or config.virtio or config.partner or (config.uart and config.uart.irq)
    _check(cell, "FENCE_FULL", list(_totals(_allowed(cell), 0 if emulates else 1)))


def _shut(cell: Subject, root: Subject) -> list[Span]:
    def having(flag: int) -> list[Span]:
        return [span for span in cell.physical.values() if cell.regions[span.item].flags & flag]

    shared = having(abi.MEM_ROOTSHARED)
    own = without(cell.physical.values(), [*shared, *having(abi.MEM_VIRTIO)])
    pieces = merged([*own, cell.snapshot] if cell.snapshot else own)
    return [span.widened(PAGE) for span in (*pieces, *without(shared, root.physical.values()))]


def roots_entries(cells: Sequence[Subject]) -> None:
    """The PLIC and the virtual PCI bus are taken to have nothing close by, and so to need one."""
    root = cells[0]
    if not root.system.riscv_pmp_entries:
        return
    spans = root.physical.values()
    read_only = merged(s for s in spans if not root.regions[s.item].flags & abi.MEM_WRITE)
    fixed = FIRMWARE_ENTRIES + 2 + bool(root.links and root.system.pci_is_virtual)
    totals = list(_totals((span.widened(PAGE) for span in read_only), fixed))
    fixed = totals[-1][1] if totals else fixed
    if not _check(root, "ROOT_FENCE_FULL", totals):
        return
    shut: set[Span] = set()
    for cell in cells[1:]:
        more = shut | set(_shut(cell, root))
        if _check(cell, "ROOT_FENCE_FULL", list(_totals(sorted(more), fixed))):
            shut = more


RULES = (platform, layout, own_entries)
