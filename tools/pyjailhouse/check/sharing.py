# SPDX-License-Identifier: GPL-2.0-only
"""Virtio slots, pools and spare CPUs, as hypervisor/model/config-sharing.c and the devices."""

from collections.abc import Sequence

from .. import abi
from .findings import PAGE, Subject, is_subpage
from .spans import Span

READ_WRITE = abi.MEM_READ | abi.MEM_WRITE
NOT_PLAIN_RAM = abi.MEM_IO | abi.MEM_COMM_REGION | abi.MEM_ROOTSHARED | abi.MEM_COLORED


def root(cell: Subject) -> None:
    """It serves the others."""
    if cell.is_root and (cell.config.virtio or cell.config.pool or cell.config.spares):
        cell.refuse("SHARING_ROOT")


def regions(cell: Subject) -> None:
    """What root sees, or a pool backs, is whole pages of the cell's own RAM."""
    for item, region in enumerate(cell.regions):
        if not (region.is_served() or region.is_pooled()):
            continue
        if region.flags & (NOT_PLAIN_RAM | READ_WRITE) != READ_WRITE or is_subpage(region):
            cell.refuse("SHARING_KIND", item=item)
        elif region.is_served() and not cell.config.virtio:
            cell.refuse("VIRTIO_WITHOUT_SLOTS", item=item)


def pool(cell: Subject) -> None:
    """It backs one loadable region, and no other lies in it."""
    record, items = cell.config.pool, [n for n, r in enumerate(cell.regions) if r.is_pooled()]
    if not record and not items:
        return
    if not record or len(items) != 1 or not cell.regions[items[0]].flags & abi.MEM_LOADABLE:
        cell.refuse("POOLED_FORM")
    if not record or not items or not (span := cell.physical.get(item := items[0])):
        return
    least, most = record.minimum, cell.regions[item].size
    if (least | record.size) % PAGE or not 0 < least <= most <= record.size <= abi.MAX_POOL_SIZE:
        cell.refuse("POOL_SIZES", least, most, record.size, abi.MAX_POOL_SIZE, item=item)
    elif span.end > 1 << cell.address_bits:
        if span.start + most <= 1 << cell.address_bits:  # or it has been said
            cell.refuse("MEM_RANGE", span.start, span.end - 1, cell.address_bits, item=item)
    elif rivals := [s.item for s in cell.physical.values() if s.overlaps(span) and s.item != item]:
        cell.refuse("POOL_OVERLAP", span.start, span.end - 1, rivals[0], item=item)


def slots(cell: Subject) -> None:
    """They have pages to themselves, interrupts of the cell's, and one of root's to call it."""
    if not (record := cell.config.virtio):
        return
    count, at = record.num_slots, record.address
    if not 0 < count <= abi.VIRTIO_MAX_SLOTS or record.num_irqs > count:
        cell.refuse("VIRTIO_SLOTS", count, record.num_irqs, abi.VIRTIO_MAX_SLOTS)
        return
    pages = Span(at, at + Span(0, count * abi.VIRTIO_SLOT_SIZE).widened(PAGE).size)
    if at % PAGE or pages.end > 1 << cell.address_bits:
        cell.refuse("VIRTIO_ADDRESS", at, cell.address_bits)
    if lacking := [
        irq for irq in map(record.irq_of, range(record.num_irqs)) if irq not in cell.irqs
    ]:
        cell.refuse("VIRTIO_IRQ", lacking[0])
    if record.root_irq in cell.irqs:
        cell.refuse("VIRTIO_ROOT_IRQ", record.root_irq)
    for span in filter(pages.overlaps, cell.virtual.values()):
        cell.refuse("VIRTIO_ON_REGION", at, item=span.item)
    if any(map(pages.overlaps, [*cell.controllers, cell.ecam, *cell.uart_pages])):
        cell.refuse("VIRTIO_ON_DEVICE", at)


def spares(cell: Subject) -> None:
    """They are among its CPUs, it has another, and it needs no fixed set."""
    if not (record := (config := cell.config).spares):
        return
    if unlisted := sorted({*record.cpus} - {*config.cpus}):
        cell.refuse("SPARE_UNLISTED", unlisted[0])
    if not config.own_cpus:
        cell.refuse("SPARE_ALL")
    if config.budget or cell.is_direct:
        cell.refuse("SPARE_REAL_TIME")


def calls(cell: Subject, earlier: Sequence[Subject]) -> None:
    """Root keeps each interrupt that slots call it with."""
    for other in earlier:
        if other.config.virtio and (irq := other.config.virtio.root_irq) in cell.irqs:
            cell.refuse("VIRTIO_IRQ_TAKEN", irq, other=other)
    if earlier and (record := cell.config.virtio):
        holders = [other.is_root for other in earlier if record.root_irq in other.irqs]
        if holders != [True]:
            cell.refuse("VIRTIO_ROOT_IRQ", record.root_irq)


def pools(cell: Subject, earlier: Sequence[Subject]) -> None:
    """Cells name a pool alike, and it has room for each to start."""
    if not (mine := cell.pool) or not cell.config.pool:
        return
    region, least, most = cell.regions[mine.item], 0, 0
    for other in earlier:
        if not (theirs := other.pool) or not theirs.overlaps(mine) or not other.config.pool:
            continue
        if theirs[:2] != mine[:2] or other.regions[theirs.item].is_served() != region.is_served():
            ends = (mine.start, mine.end - 1, theirs.start, theirs.end - 1)
            cell.refuse("POOL_MISMATCH", *ends, item=mine.item, other=other)
            return
        least += other.config.pool.minimum
        most += other.regions[theirs.item].size
    if least and region.size > mine.size - least:
        problem = "the pool has no room for this cell to start, even if those before it shrink"
        cell.warn("POOL_TOO_SMALL", mine.item, problem, "enlarge it, or lower their minimums")
    elif most and region.size > mine.size - most:
        problem = "the pool has room for this cell to start only once those before it have shrunk"
        cell.warn("POOL_SHARED", mine.item, problem, 'use "jailhouse cell memory" in between')


RULES = (root, regions, pool, slots, spares)
JOINT_RULES = (calls, pools)
