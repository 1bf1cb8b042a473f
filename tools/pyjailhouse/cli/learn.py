# SPDX-License-Identifier: GPL-2.0-only
"""`enable --learn`, and the lines that root's config turns out to lack.

The firmware learns memory and ports. Root is simply granted the interrupts that it does not list,
in marked irqchips entries, also those of an IOAPIC that it omits, and Linux tells which it uses.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from .. import abi, source
from ..check.form import WIDTHS
from ..check.ports import common
from ..check.spans import Span, merged, without
from ..descriptor import (
    CELL_DESC,
    FIRST_SPI,
    IRQCHIP,
    LAST_SOURCE,
    LAST_SPI,
    MEMORY,
    SYSTEM,
    DescriptorError,
    Irqchip,
    SystemConfig,
)
from ..driver import Driver
from . import terminal
from .bringup import machine
from .bringup.draft import REGISTERS, Ioapics, controllers_of, irqchip
from .bringup.linux_state import FIRST_INTID, IOPORTS, IRQS, LinuxState
from .commands import JSON
from .failure import Failure
from .grammar import Arguments

PAGE = 0x1000
MARK = int.from_bytes(b"LERN", "little")
"""The `id` of the irqchips entries that were added."""
PC_MARK = 0xA5
"""An IOAPIC needs its `id`, so its mark is the bitmap's last byte, which has no pins."""

SOURCE_CHIPS = ("SiFive PLIC", "APLIC-MSI")
"""How the names of RISC-V's controllers begin."""

Named = tuple[Span, str]


def _listed_chips(system: SystemConfig) -> list[Irqchip]:
    """Those of root's that were not added."""
    chips = system.root_cell.irqchips
    if system.arch == "x86":
        return [chip for chip in chips if (chip.pin_base, chip.pin_bitmap_hi >> 56) != (0, PC_MARK)]
    return [chip for chip in chips if chip.id != MARK]


def _listed_irqs(system: SystemConfig) -> set[int]:
    return {irq for chip in _listed_chips(system) for irq in system.interrupts(chip)}


def _all_ioapics(listed: Ioapics) -> Ioapics:
    """The config's come first, so that their pins keep their numbers."""
    from .bringup.pc.machine import Pc

    try:
        found = Pc("this PC", LinuxState(), running=True).platform.ioapic_ids()
    except Failure:
        return listed
    others = [(address, found[address]) for address in found if address not in listed.ids]
    return Ioapics(listed.ids | dict(others[: max(abi.MAX_IOAPICS - len(listed.ids), 0)]))


def _lines(system: SystemConfig) -> range:
    """Those that a board's devices can have."""
    return range(1, LAST_SOURCE + 1) if system.arch == "riscv" else range(FIRST_SPI, LAST_SPI + 1)


def _other_irqs(system: SystemConfig) -> Iterator[bytes]:
    """Marked entries for all that it does not list."""
    is_pc = system.arch == "x86"
    controllers, every = controllers_of(system), _lines(system)
    if isinstance(controllers, Ioapics):
        controllers = _all_ioapics(controllers)
        every = range(len(controllers.ids) * abi.IOAPIC_IRQS)
    for entry in controllers.entries(set(every) - _listed_irqs(system)):
        address, _, *pins = IRQCHIP.unpack_from(entry)
        yield entry[:-1] + bytes([PC_MARK]) if is_pc else IRQCHIP.pack(address, MARK, *pins)


def with_learning(descriptor: bytes) -> bytes:
    """What is no system config stays as it is, for the driver to refuse."""
    try:
        system = SystemConfig(descriptor)
    except DescriptorError:
        return descriptor
    added = list(_other_irqs(system))
    cpus, regions, caches, chips, *rest = system.root_cell.arrays()
    cell = _add(CELL_DESC, system.root_cell.data, "num_irqchips", len(added))
    head = _add(SYSTEM, system.data, "flags", abi.SYS_LEARN & ~system.flags)[: -len(cell)]
    return b"".join([head, cell, cpus, regions, caches, chips, *added, *rest])


def _add(layout: abi.Layout, data: bytes, member: str, amount: int) -> bytes:
    values = list(layout.unpack_from(data))
    values[[name for name, _ in layout.members if name].index(member)] += amount
    return layout.pack(*values)


def _used_irqs(system: SystemConfig) -> dict[int, str]:
    """Unlike /proc/interrupts, sysfs has those behind which a controller is chained."""
    linux, used = LinuxState(), {}
    if system.arch == "x86":
        return dict(linux.interrupts(system))
    for entry in os.listdir(IRQS) if os.path.isdir(IRQS) else ():
        chip, number, names, counts = (
            linux.text(f"{IRQS}/{entry}/{name}")
            for name in ("chip_name", "hwirq", "actions", "per_cpu_count")
        )
        first = 0 if chip.startswith(SOURCE_CHIPS) else FIRST_INTID.get(chip)
        if first is not None and number.isdigit() and (names or counts.strip("0,")):
            used[first + int(number)] = names.replace("(null)", "")
    return {irq: name for irq, name in used.items() if irq >= _lines(system).start}


def _tree_devices() -> list[Named]:
    try:
        return machine.running().register_blocks()
    except Failure:
        return []


def _innermost(devices: list[Named], run: Span) -> list[Named]:
    """Of equal ones the first: in /proc/iomem, a device's claim comes before its driver's."""
    found = {span: name for span, name in reversed(devices) if span.overlaps(run)}
    return [(a, found[a]) for a in found if not any(a != b and a.holds(b) for b in found)]


def _claims(path: str = "") -> list[Named]:
    """A bus's window is no device, nor is what a PC's firmware reserves."""
    found = LinuxState().resources(path=path)
    return [claim for claim in found if not claim[1].startswith(("PCI Bus", "Reserved"))]


def _named(spans: list[Span], devices: set[Named]) -> list[tuple[Span, list[str]]]:
    return [
        (span, [*dict.fromkeys(name for its, name in sorted(devices) if its.overlaps(span))])
        for span in spans
    ]


class Lessons(NamedTuple):
    system: SystemConfig
    runs: list[Span]
    port_runs: list[Span]
    irqs: dict[int, str]

    def regions(self) -> list[tuple[Span, list[str]]]:
        """Each run is widened to its devices, but not over what the config has already."""
        claims = _claims()
        nodes = _tree_devices() if self.runs else []
        devices = {
            d for run in self.runs for d in _innermost(claims, run) or _innermost(nodes, run)
        }
        listed = [*self.system.root_cell.memory_regions, self.system.hypervisor_memory]
        wanted = without(
            merged([*self.runs, *(span.widened(PAGE) for span, _ in devices)]),
            [Span(region.phys_start, region.phys_start + region.size) for region in listed],
        )
        return _named(wanted, devices)

    def ports(self) -> list[tuple[Span, list[str]]]:
        """The same for them."""
        if not self.port_runs:
            return []
        claims = _claims(IOPORTS)
        devices = {d for run in self.port_runs for d in _innermost(claims, run)}
        listed = [Span(r.base, r.base + r.length) for r in self.system.root_cell.pio_regions]
        wanted = [*self.port_runs, *(span for span, _ in devices)]
        return _named(without(wanted, [*listed, *common(self.system)]), devices)

    def ioapics(self) -> dict[int, int]:
        """The ids of those that the config omits, by their addresses."""
        chips = self.system.root_cell.irqchips if self.system.arch == "x86" else []
        listed = {chip.address for chip in _listed_chips(self.system)}
        return {chip.address: chip.id for chip in chips if chip.address not in listed}

    def _irqchips(self) -> dict[bytes, list[int]]:
        """Linux touches even an IOAPIC whose pins it does not use."""
        entries = controllers_of(self.system).entries(self.irqs)
        used = {IRQCHIP.unpack_from(entry)[0] for entry in entries}
        idle = [chip for chip in self.ioapics().items() if chip[0] not in used]
        return entries | {irqchip(address, 0, (), source): [] for address, source in idle}

    def as_c(self) -> str:
        lines = []
        if regions := self.regions():
            lines += source.comment(f"Add to root's mem_regions, which grows by {len(regions)}:")
        for span, names in regions:
            flags = REGISTERS | (WIDTHS if (span.start | span.end) % PAGE else 0)
            data = MEMORY.pack(span.start, span.start, span.size, flags)
            lines += _element(", ".join(names) or "an unknown device", source.MEMORY.fields(data))
        if chips := self._irqchips():
            lines += source.comment(f"Add to root's irqchips, which grows by {len(chips)}:")
        for data, irqs in chips.items():
            note = ", ".join(f"{irq} {self.irqs[irq]}".rstrip() for irq in irqs)
            lines += _element(note or "an IOAPIC with no pin in use", source.IRQCHIP.fields(data))
        if ports := self.ports():
            lines += source.comment(f"Add to root's pio_regions, which grows by {len(ports)}:")
        for span, names in ports:
            lines += source.comment(", ".join(names) or "an unknown device", 2)
            lines.append(f"\t\tPIO_RANGE({span.start:#x}, {span.size:#x}),")
        return "".join(f"{line}\n" for line in lines)


def _element(note: str, fields: source.Fields) -> list[str]:
    members = [f"\t\t\t.{name} = {value}," for name, value in fields.items()]
    return [*source.comment(note, 2), "\t\t{", *members, "\t\t},"]


def gather(driver: Driver) -> Lessons:
    if not driver.is_learning():
        raise Failure('the hypervisor is not learning; start it with "jailhouse enable --learn"')
    system = SystemConfig(driver.system_config())
    listed = _listed_irqs(system)
    runs = [(run.space, Span(run.first, run.last + 1)) for run in driver.learned()]
    return Lessons(
        system,
        [span for space, span in runs if space == abi.SPACE_MEMORY],
        [span for space, span in runs if space == abi.SPACE_PORT],
        {irq: name for irq, name in _used_irqs(system).items() if irq not in listed},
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
    ports = [
        {"base": span.start, "length": span.size, "devices": names}
        for span, names in lessons.ports()
    ]
    ioapics = [{"address": address, "id": source} for address, source in lessons.ioapics().items()]
    terminal.write_json(
        {"regions": regions, "interrupts": interrupts, "ports": ports, "ioapics": ioapics}
    )
