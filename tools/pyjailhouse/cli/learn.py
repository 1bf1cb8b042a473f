# SPDX-License-Identifier: GPL-2.0-only
"""`enable --learn`, and the lines that root's config turns out to lack.

The firmware learns memory. Root is simply granted the interrupts that it does not list, in marked
irqchips entries, and Linux tells which of those it uses.
"""

import os
from typing import NamedTuple

from .. import abi, source
from ..check.form import WIDTHS
from ..check.spans import Span, merged, without
from ..descriptor import CELL_DESC, MEMORY, SYSTEM, DescriptorError, SystemConfig
from ..driver import Driver
from . import terminal
from .bringup import machine
from .bringup.draft import REGISTERS, by_irqchip, irqchip
from .bringup.linux_state import FIRST_INTID, LinuxState
from .commands import JSON
from .devicetree.board import FIRST_SPI
from .devicetree.gic import LAST_SPI
from .failure import Failure
from .grammar import Arguments

PAGE = 0x1000
MARK = int.from_bytes(b"LERN", "little")
"""The `id` of the irqchips entries that were added."""

IRQS = "/sys/kernel/irq"

Named = tuple[Span, str]


def _listed_irqs(system: SystemConfig) -> set[int]:
    chips = [chip for chip in system.root_cell.irqchips if chip.id != MARK]
    return {pin for chip in chips if chip.address == system.arm_gicd_base for pin in chip.pins()}


def with_learning(descriptor: bytes) -> bytes:
    """What is no system config for Arm stays as it is, for the driver to refuse."""
    try:
        system = SystemConfig(descriptor)
    except DescriptorError:
        return descriptor
    if system.arch == "x86":
        return descriptor
    unlisted = set(range(FIRST_SPI, LAST_SPI + 1)) - _listed_irqs(system)
    added = [
        irqchip(system.arm_gicd_base, base, irqs, MARK)
        for base, irqs in by_irqchip(unlisted).items()
    ]
    cpus, regions, caches, chips, *rest = system.root_cell.arrays()
    cell = _add(CELL_DESC, system.root_cell.data, "num_irqchips", len(added))
    head = _add(SYSTEM, system.data, "flags", abi.SYS_LEARN & ~system.flags)[: -len(cell)]
    return b"".join([head, cell, cpus, regions, caches, chips, *added, *rest])


def _add(layout: abi.Layout, data: bytes, member: str, amount: int) -> bytes:
    values = list(layout.unpack_from(data))
    values[[name for name, _ in layout.members if name].index(member)] += amount
    return layout.pack(*values)


def _used_irqs() -> dict[int, str]:
    """By INTID. Unlike /proc/interrupts, this has those behind which a controller is chained."""
    linux, used = LinuxState(), {}
    for entry in os.listdir(IRQS) if os.path.isdir(IRQS) else ():
        chip, number, names, counts = (
            linux.text(f"{IRQS}/{entry}/{name}")
            for name in ("chip_name", "hwirq", "actions", "per_cpu_count")
        )
        if chip in FIRST_INTID and number.isdigit() and (names or counts.strip("0,")):
            used[FIRST_INTID[chip] + int(number)] = names.replace("(null)", "")
    return used


def _tree_devices() -> list[Named]:
    try:
        board = machine.running().board
    except Failure:
        return []
    return [(span, node.path) for node in board.devices() for span in board.spans(node)]


def _innermost(devices: list[Named], run: Span) -> list[Named]:
    """Of equal ones the first: in /proc/iomem, a device's claim comes before its driver's."""
    found = {span: name for span, name in reversed(devices) if span.overlaps(run)}
    return [(a, found[a]) for a in found if not any(a != b and a.holds(b) for b in found)]


class Lessons(NamedTuple):
    system: SystemConfig
    runs: list[Span]
    irqs: dict[int, str]

    def regions(self) -> list[tuple[Span, list[str]]]:
        """Each run is widened to its devices, but not over what the config has already."""
        claims = LinuxState().resources()
        nodes = _tree_devices() if self.runs else []
        devices = {
            d for run in self.runs for d in _innermost(claims, run) or _innermost(nodes, run)
        }
        listed = [*self.system.root_cell.memory_regions, self.system.hypervisor_memory]
        wanted = without(
            merged([*self.runs, *(span.widened(PAGE) for span, _ in devices)]),
            [Span(region.phys_start, region.phys_start + region.size) for region in listed],
        )
        return [
            (span, [*dict.fromkeys(name for its, name in sorted(devices) if its.overlaps(span))])
            for span in wanted
        ]

    def as_c(self) -> str:
        lines = []
        if regions := self.regions():
            lines += source.comment(f"Add to root's mem_regions, which grows by {len(regions)}:")
        for span, names in regions:
            flags = REGISTERS | (WIDTHS if (span.start | span.end) % PAGE else 0)
            data = MEMORY.pack(span.start, span.start, span.size, flags)
            lines += _element(", ".join(names) or "an unknown device", source.MEMORY.fields(data))
        if chips := by_irqchip(self.irqs):
            lines += source.comment(f"Add to root's irqchips, which grows by {len(chips)}:")
        for base, irqs in chips.items():
            note = ", ".join(f"{irq} {self.irqs[irq]}".rstrip() for irq in irqs)
            data = irqchip(self.system.arm_gicd_base, base, irqs)
            lines += _element(note, source.IRQCHIP.fields(data))
        return "".join(f"{line}\n" for line in lines)


def _element(note: str, fields: source.Fields) -> list[str]:
    members = [f"\t\t\t.{name} = {value}," for name, value in fields.items()]
    return [*source.comment(note, 2), "\t\t{", *members, "\t\t},"]


def gather(driver: Driver) -> Lessons:
    if not driver.is_learning():
        raise Failure('the hypervisor is not learning; start it with "jailhouse enable --learn"')
    system = SystemConfig(driver.system_config())
    listed = _listed_irqs(system)
    return Lessons(
        system,
        [Span(run.first, run.last + 1) for run in driver.learned()],
        {irq: name for irq, name in _used_irqs().items() if irq >= FIRST_SPI and irq not in listed},
    )


def enable(driver: Driver, descriptor: bytes) -> None:
    driver.enable(with_learning(descriptor))
    terminal.complain(
        'learning; use each device, then "jailhouse config learned" prints the lines to add',
        terminal.GREEN,
    )


def disable(driver: Driver, flags: int) -> None:
    lessons = gather(driver)
    driver.disable(flags)
    terminal.write(lessons.as_c())


def learned(arguments: Arguments) -> None:
    with Driver() as driver:
        lessons = gather(driver)
    if JSON not in arguments.options:
        terminal.write(lessons.as_c())
        return
    regions = [
        {"phys_start": span.start, "size": span.size, "devices": names}
        for span, names in lessons.regions()
    ]
    interrupts = [{"irq": irq, "name": name} for irq, name in sorted(lessons.irqs.items())]
    terminal.write_json({"regions": regions, "interrupts": interrupts})
