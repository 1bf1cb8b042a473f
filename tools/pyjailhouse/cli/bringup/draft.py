# SPDX-License-Identifier: GPL-2.0-only
"""A config in the making, with the reasons for what it has."""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ... import abi, descriptor
from ...check.form import MAX_CPUS
from ...check.spans import Span
from ...check.timing import trusted
from ...descriptor import FIRST_SPI, CellConfig, SystemConfig, pack_record
from ...numbering import pci_name
from ..wording import bandwidth_text, budget_text, byte_size, colors_text, number_list
from .timing import Timing

READ_WRITE = abi.MEM_READ | abi.MEM_WRITE
RAM = READ_WRITE | abi.MEM_EXECUTE | abi.MEM_DMA
REGISTERS = READ_WRITE | abi.MEM_IO
PINS_PER_IRQCHIP, LAST_PIN_BASE = 128, 896
ANY_DOMAIN = 0xFFFF
ONE_PAGE_BAR = 0xFFFFF000


class Region(NamedTuple):
    span: Span
    seen_at: int
    flags: int
    note: str

    @property
    def seen(self) -> Span:
        return Span(self.seen_at, self.seen_at + self.span.size)


class Console(NamedTuple):
    address: int = 0
    size: int = 0
    type: int = 0
    flags: int = 0
    note: str = ""
    divider: int = 0

    def pack(self) -> bytes:
        return descriptor.CONSOLE.pack(*self[:4], self.divider)


class Distributor(NamedTuple):
    """The GIC's, at which an arm64 cell has its interrupts."""

    address: int

    @property
    def architecture(self) -> int:
        return abi.ARM64

    @property
    def origin(self) -> int:
        """The interrupt from which vpci_irq_base counts."""
        return FIRST_SPI

    def entries(self, irqs: Iterable[int]) -> dict[bytes, list[int]]:
        """Those of irqchips, each with the interrupts that it grants."""
        chips = by_irqchip(irqs, self.origin).items()
        return {irqchip(self.address, base, some): some for base, some in chips}


class Sources(Distributor):
    """The same for RISC-V, at the PLIC or APLIC."""

    @property
    def architecture(self) -> int:
        return abi.RISCV

    @property
    def origin(self) -> int:
        return 0


class Ioapics(NamedTuple):
    """The same for a PC."""

    ids: dict[int, int]
    """By their addresses, in the system's order."""

    @property
    def architecture(self) -> int:
        return abi.X86

    @property
    def origin(self) -> int:
        return 0

    def entries(self, irqs: Iterable[int]) -> dict[bytes, list[int]]:
        found, irqs = {}, sorted(irqs)
        for index, (address, source) in enumerate(self.ids.items()):
            if some := [irq for irq in irqs if irq // abi.IOAPIC_IRQS == index]:
                found[irqchip(address, 0, (irq % abi.IOAPIC_IRQS for irq in some), source)] = some
        return found


Irqchips = Distributor | Ioapics


def controllers_of(system: SystemConfig) -> Irqchips:
    if system.arch == "riscv":
        return Sources(system.riscv_irqchip_base)
    if system.arch != "x86":
        return Distributor(system.arm_gicd_base)
    ids = {chip.address: chip.id for chip in reversed(system.root_cell.irqchips)}
    return Ioapics({address: ids[address] for address in system.ioapics})


class PciBus(NamedTuple):
    base: int = 0
    end_bus: int = 0
    is_virtual: bool = False
    domain: int = 0

    @classmethod
    def virtual(cls, base: int) -> "PciBus":
        return cls(base, 0, True, ANY_DOMAIN) if base else cls()


class Iommu(NamedTuple):
    type: int
    registers: Span
    details: bytes = b""

    def pack(self) -> bytes:
        place = self.registers.start, self.registers.size
        return descriptor.IOMMU_UNIT.pack(self.type, *place, self.details)


class LinkEnd(NamedTuple):
    bdf: int
    first_region: int
    peer: int
    peers: int
    vectors: int
    note: str

    def entry(self) -> bytes:
        masks = struct.pack("<2I16x", ONE_PAGE_BAR, ONE_PAGE_BAR * bool(self.vectors))
        head = (abi.PCI_TYPE_IVSHMEM, 0, 0, self.bdf, masks, 0, 0, 0, self.vectors, 0, 0)
        return descriptor.PCI_DEVICE.pack(*head, self.first_region, self.peer, self.peers, 0)


class Function(NamedTuple):
    """A physical PCI device."""

    bar_masks: list[int]
    caps: Sequence[tuple[int, ...]]
    msi_vectors: int
    msix_vectors: int
    irq: int
    domain: int = 0
    real_bdf: int = 0
    bdf: int = 0
    config_address: int = 0
    stream: int = 0
    device_id: int = 0
    iommu: int = 0
    is_confined: bool = False
    msix_table: Span = Span(0, 0)
    """If the hypervisor has to stand in front of it."""

    @property
    def vectors(self) -> int:
        return self.msix_vectors or self.msi_vectors

    @property
    def name(self) -> str:
        return pci_name(self.domain, self.real_bdf)

    def entry(self, caps_start: int) -> bytes:
        head = (
            abi.PCI_TYPE_DEVICE,
            self.iommu,
            self.domain,
            self.bdf,
            struct.pack("<6I", *self.bar_masks),
        )
        counts = (caps_start, len(self.caps), self.msi_vectors, self.msix_vectors)
        table = (self.msix_table.size, self.msix_table.start)
        return descriptor.PCI_DEVICE.pack(*head, *counts, *table, *[0] * 4)

    def record(self) -> bytes:
        place = (self.bdf, self.real_bdf, self.irq, self.config_address)
        return pack_record(abi.RECORD_FUNCTION, *place, self.stream, self.device_id)


class Slots(NamedTuple):
    address: int
    num_slots: int
    first_irq: int
    num_irqs: int
    root_irq: int
    patience_ms: int = 0


class CellDraft:
    def __init__(self, name: str, cpus: Sequence[int], chips: Irqchips) -> None:
        self.name, self.cpus, self.chips = name, cpus, chips
        self.heading = ""
        self.flags = self.reset_address = 0
        self.regions: list[Region] = []
        self.irqs: dict[int, str] = {}
        """Each with what it is for, if that is worth saying."""
        self.ports: dict[Span, str] = {}
        self.links: list[LinkEnd] = []
        self.functions: list[Function] = []
        self.streams: list[int] = []
        self.msi: tuple[int, int] | None = None
        """The first interrupt for messages, and how many there are."""
        self.vpci_irq_base = 0
        self.console = Console()
        self.uart: tuple[int, int] | None = None
        """The emulated one's address and interrupt."""
        self.timing = Timing()
        self.slots: Slots | None = None
        self.pool: tuple[int, int] | None = None
        """Its size, and the least that the cell keeps."""
        self.spares: Sequence[int] = ()
        """They are not in `cpus`."""
        self.recovery: list[tuple[bytes, str]] = []
        """Records, each with its note."""

    def _records(self) -> list[tuple[bytes, str]]:
        """Each with its note."""
        found, timing = [], self.timing
        if self.uart:
            note = 'The emulated UART, for "jailhouse cell console"'
            found.append((pack_record(abi.RECORD_UART, *self.uart), note))
        if timing.colors:
            record = pack_record(abi.RECORD_COLORS, *timing.colors)
            found.append((record, f"Cache colours {colors_text(*timing.colors)}"))
        if timing.budget:
            record = pack_record(abi.RECORD_BUDGET, *timing.budget)
            found.append((record, f"At most {budget_text(*timing.budget)}"))
        if timing.bandwidth:
            record = pack_record(abi.RECORD_BANDWIDTH, *timing.bandwidth)
            found.append((record, f"A memory bandwidth of {bandwidth_text(*timing.bandwidth)}"))
        if self.slots:
            record = pack_record(abi.RECORD_VIRTIO, *self.slots)
            found.append((record, f"Virtio slots, which call root with {self.slots.root_irq}"))
        if self.pool:
            note = "A pool of {}, of which the cell keeps at least {}"
            record = pack_record(abi.RECORD_POOL, *self.pool)
            found.append((record, note.format(*map(byte_size, self.pool))))
        if self.spares:
            values = (_bitmap(self.spares, MAX_CPUS // 8), len(self.spares))
            record = pack_record(abi.RECORD_SPARES, *values)
            found.append((record, f"The spares among its CPUs: {number_list(self.spares)}"))
        found += [(function.record(), f"Where {function.name} is") for function in self.functions]
        if self.msi:
            note = "The interrupts that its PCI devices raise by message"
            found.append((pack_record(abi.RECORD_MSI, *self.msi), note))
        return found + self.recovery

    def config(self) -> CellConfig:
        return CellConfig(
            self.pack(abi.CELL_DESC_SIGNATURE, self.chips.architecture, abi.CONFIG_REVISION)
        )

    def pack(self, signature: bytes, architecture: int, revision: int) -> bytes:
        listed = [*self.cpus, *self.spares]
        cpus, chips = _bitmap(listed, (max(listed) // 64 + 1) * 8), self.chips.entries(self.irqs)
        records = b"".join(record for record, _ in self._records())
        flags = self.flags | self.timing.flags | (abi.CELL_RECORDS if records else 0)
        caps, streams = (
            [cap for each in self.functions for cap in each.caps],
            sorted({*self.streams}),
        )
        parts = [
            descriptor.CELL_DESC.pack(
                *(signature, architecture, revision, self.name.encode(errors="surrogateescape")),
                *(0, flags, len(cpus)),
                *(len(self.regions), bool(ways := self.timing.ways), len(chips), len(self.ports)),
                *(len(self.links) + len(self.functions), len(caps), len(streams)),
                *(self.vpci_irq_base, self.reset_address, 0),
                self.console.pack(),
            ),
            cpus,
        ]
        for span, seen_at, flags, _ in self.regions:
            parts.append(descriptor.MEMORY.pack(span.start, seen_at, span.size, flags))
        parts += [descriptor.CACHE.pack(*ways, abi.CACHE_L3, 0)] if ways else []
        parts += chips
        parts += [descriptor.PIO.pack(span.start, span.size) for span in self.ports]
        parts += [link.entry() for link in self.links]
        for n, function in enumerate(self.functions):
            parts.append(function.entry(sum(len(each.caps) for each in self.functions[:n])))
        parts += [descriptor.PCI_CAPABILITY.pack(*cap) for cap in caps]
        parts += [stream.to_bytes(descriptor.STREAM_ID_SIZE, "little") for stream in streams]
        if records:
            parts += [len(records).to_bytes(4, "little"), records]
        return b"".join(parts)

    def notes(self) -> dict[str, str]:
        """For source.to_c()."""
        notes = {
            "": self.heading,
            "cpus": f"CPU{'s' * (len(self.cpus) > 1)} {number_list(self.cpus)}",
            "console": self.console.note,
        }
        if self.spares:
            notes["cpus"] += f", and as spares {number_list(self.spares)}"
        if trust := trusted(self.timing.flags):
            notes[""] += f"\n\nThe cell is trusted {'; '.join(trust.values())}."
        notes |= {f"record{n}": note for n, (_, note) in enumerate(self._records())}
        notes |= {f"mem_regions[{n}]": region.note for n, region in enumerate(self.regions)}
        devices = [*(link.note for link in self.links), *(each.name for each in self.functions)]
        notes |= {f"pci_devices[{n}]": note for n, note in enumerate(devices)}
        notes |= {f"pio_regions[{n}]": note for n, note in enumerate(self.ports.values())}
        for n, irqs in enumerate(self.chips.entries(self.irqs).values()):
            uses = [f"{irq}: {self.irqs[irq]}" for irq in irqs if self.irqs[irq]]
            others = [f"Interrupts {number_list(irqs)}"] * (len(uses) < len(irqs))
            notes[f"irqchips[{n}]"] = "\n".join([*others, *uses])
        return {member: note for member, note in notes.items() if note}


class SystemDraft:
    """`platform` is the architecture's part of platform_info, with notes for its members."""

    def __init__(
        self, root: CellDraft, hypervisor: Span, platform: bytes, notes: dict[str, str]
    ) -> None:
        self.root, self.hypervisor, self._platform, self._notes = root, hypervisor, platform, notes
        self.console = Console()
        self.pci_bus = PciBus()
        self.iommus: list[Iommu] = []

    def config(self) -> SystemConfig:
        root = self.root.pack(b"", 0, 0)
        flags = abi.MEM_COLORED if self.root.timing.colors else 0
        header = descriptor.SYSTEM.pack(
            *(
                abi.SYSTEM_SIGNATURE,
                self.root.chips.architecture,
                abi.CONFIG_REVISION,
                abi.SYS_VIRTUAL_DEBUG_CONSOLE,
            ),
            descriptor.MEMORY.pack(self.hypervisor.start, 0, self.hypervisor.size, flags),
            self.console.pack(),
            *self.pci_bus,
            b"".join(unit.pack() for unit in self.iommus),
            self._platform,
            root,
        )
        return SystemConfig(header + root[descriptor.CELL_DESC.size :])

    def notes(self) -> dict[str, str]:
        notes = self.root.notes() | self._notes | {"debug_console": self.console.note}
        if self.pci_bus.is_virtual:
            notes["pci_mmconfig_base"] = "The cells' virtual PCI bus, where the board has nothing"
            notes["pci_domain"] = "Any that is free"
        if self.root.timing.colors:
            notes["hypervisor_memory"] = "It uses the pages of the colours in the record below"
        return notes


def by_irqchip(irqs: Iterable[int], origin: int = FIRST_SPI) -> dict[int, list[int]]:
    """The interrupts for each pin_base."""
    chips: dict[int, list[int]] = {}
    for irq in sorted(irqs):
        base = min(irq - (irq - origin) % PINS_PER_IRQCHIP, LAST_PIN_BASE)
        chips.setdefault(base, []).append(irq)
    return chips


def irqchip(address: int, base: int, irqs: Iterable[int], mark: int = 0) -> bytes:
    pins = _bitmap((irq - base for irq in irqs), PINS_PER_IRQCHIP // 8)
    return descriptor.IRQCHIP.pack(address, mark, base, pins)


def _bitmap(numbers: Iterable[int], size: int) -> bytes:
    return sum(1 << number for number in numbers).to_bytes(size, "little")
