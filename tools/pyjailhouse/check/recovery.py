# SPDX-License-Identifier: GPL-2.0-only
"""Policies, snapshots, watchdogs and partners, as hypervisor/model/config-recovery.c has them."""

from collections.abc import Sequence

from .. import abi
from .findings import PAGE, Subject
from .spans import Span

ABSENT, ONE_SIDED = "PARTNER_ABSENT", "PARTNER_ONE_SIDED"
ACTIONS = abi.DO_STOP | abi.DO_RESTART | abi.DO_FAIL_OVER


def policy(cell: Subject) -> None:
    """It is not root's, and has what its actions need."""
    config = cell.config
    actions = config.recovery.actions if config.recovery else 0
    if cell.is_root and (config.recovery or config.snapshot or config.watchdog or config.partner):
        cell.refuse("RECOVERY_ROOT")
    if actions & ~ACTIONS:
        cell.refuse("RECOVERY_ACTIONS", actions & ~ACTIONS)
    if actions & abi.DO_FAIL_OVER and not config.partner:
        cell.refuse("RECOVERY_NO_PARTNER")
    if config.snapshot and not actions & abi.DO_RESTART:
        cell.refuse("SNAPSHOT_UNUSED")


def snapshot(cell: Subject) -> None:
    """It is whole pages that none of the cell's regions reaches."""
    if not (span := cell.snapshot):
        return
    if (span.start | span.end) % PAGE or not span.size or span.end > 1 << cell.address_bits:
        cell.refuse("SNAPSHOT_RANGE", span.start, span.size, cell.address_bits)
        return
    for region in filter(span.overlaps, cell.physical.values()):
        cell.refuse("SNAPSHOT_ON_REGION", span.start, span.end - 1, item=region.item)


def watchdog(cell: Subject) -> None:
    """Something starts it, and its device has two pages to itself."""
    if not (record := (config := cell.config).watchdog):
        return
    if not record.address:
        if not record.timeout_ms:
            cell.refuse("WATCHDOG_USELESS")
        return
    pages = Span(record.address, record.address + abi.WATCHDOG_SIZE)
    if pages.start % PAGE or pages.end > 1 << cell.address_bits:
        cell.refuse("WATCHDOG_ADDRESS", pages.start, cell.address_bits)
    for region in filter(pages.overlaps, cell.virtual.values()):
        cell.refuse("WATCHDOG_ON_REGION", pages.start, item=region.item)
    devices = [*cell.controllers, cell.ecam, *cell.uart_pages]
    if slots := config.virtio:
        devices.append(Span(slots.address, slots.address_of(slots.num_slots)).widened(PAGE))
    if any(map(pages.overlaps, devices)):
        cell.refuse("WATCHDOG_ON_DEVICE", pages.start)


def partner(cell: Subject) -> None:
    """It is another cell, and the interrupt for a takeover is this one's."""
    if not (record := cell.config.partner):
        return
    if record.name in ("", cell.config.name):
        cell.refuse("PARTNER_NAME")
    if record.irq and record.irq not in cell.irqs:
        cell.refuse("PARTNER_IRQ", record.irq)


def free_snapshot(cell: Subject, earlier: Sequence[Subject]) -> None:
    """Nobody but root has any of it."""
    if cell.is_root or not (span := cell.snapshot) or not span.size:
        return
    taken = [cell.hypervisor, *cell.controllers, *cell.iommus]
    for other in earlier:
        found = (each.find(span) for each in (other.owned, other.shared, other.colored))
        taken += filter(None, (*found, other.pool))
    if obstacle := next(filter(span.overlaps, taken), None):
        cell.refuse("SNAPSHOT_TAKEN", span.start, span.end - 1, obstacle.start, obstacle.end - 1)


def keeper(cell: Subject, earlier: Sequence[Subject]) -> None:
    """A direct cell's watchdog runs on a CPU of root's, which must take alarms."""
    if earlier and cell.config.watchdog and cell.is_direct and earlier[0].is_direct:
        cell.refuse("WATCHDOG_NO_KEEPER", other=earlier[0])


def mutual(cells: Sequence[Subject]) -> None:
    """Its partner is among the configs, and names it too."""
    by_name = {cell.config.name: cell for cell in cells}
    for cell in cells:
        other = by_name.get(cell.config.partner.name) if cell.config.partner else None
        if cell.config.partner and not other:
            problem = f'its partner "{cell.config.partner.name}" is not among the cells'
            cell.warn(ABSENT, 0, problem, "correct the name, or add that cell")
        if other and other is not cell and not cell.is_partner_of(other):
            problem = f'it names "{other.config.name}" as its partner, which does not name it'
            cell.warn(ONE_SIDED, 0, problem, "give that a JAILHOUSE_PARTNER() too")


RULES = (policy, snapshot, watchdog, partner)
JOINT_RULES = (free_snapshot, keeper)
