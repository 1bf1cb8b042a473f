# SPDX-License-Identifier: GPL-2.0-only
"""A config under examination, and what is found in it."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from .. import abi
from ..descriptor import FIRST_SPI, CellConfig, FunctionPlace, MemRegion, PciDevice, SystemConfig
from ..diag import Entry, Refusal, read_table
from .spans import Span, Spans

PAGE = 0x1000
ADDRESS_BITS = 48
"""The most that an Arm machine or a PC offers."""
SV39X4_BITS, SV48X4_BITS = 41, 50
LOCAL_APIC = Span(0xFEE00000, 0xFEF00000)
"""With the rest of the range that MSIs go to."""
GICD_SIZE, GICR_SIZE = 0x10000, 0x20000
PCI_BUS_SIZE = 0x100000
SMMU_SIZE = 0x20000
MAX_PAIRED_SIZE = (1 << 30) - PAGE


class Finding(NamedTuple):
    config: int
    """0 for the system's, and from 1 for the cells'."""
    is_error: bool
    rule: str
    """For an error, its name in Documentation/errors.md."""
    item: int
    text: str


@functools.cache
def _refusals() -> dict[str, Entry]:
    return {entry.name: entry for entry in read_table()}


def is_subpage(region: MemRegion) -> bool:
    return bool((region.phys_start | region.virt_start | region.size) % PAGE)


def is_physical(region: MemRegion) -> bool:
    return region.size > 0 and not region.is_comm_region()


class Subject:
    """The root cell or another, with what several rules ask of it."""

    def __init__(
        self, index: int, config: CellConfig, system: SystemConfig, findings: list[Finding]
    ) -> None:
        self.index, self.config, self.system, self._findings = index, config, system, findings
        self.is_root = index == 0
        self.host = "arm64" if system.arch == "arm" else system.arch
        self.is_arm, self.is_pc = self.host == "arm64", self.host == "x86"
        self.is_riscv = self.host == "riscv"
        self.is_direct = (
            bool(config.flags & abi.CELL_DIRECT_IRQ) and not system.has_only_direct_irqs
        )
        """Unlike other cells, it takes its interrupts without the hypervisor."""
        self.regions = config.memory_regions
        self.pattern = config.colors.pattern if config.colors and not self.is_root else 0
        """The colours of its coloured regions."""
        self.physical = {
            item: Span(region.phys_start, config.phys_end(region), item)
            for item, region in enumerate(self.regions)
            if is_physical(region)
        }
        self.virtual = {
            item: Span(region.virt_start, region.virt_start + region.size, item)
            for item, region in enumerate(self.regions)
            if region.size
        }
        self.links = {
            item: device
            for item, device in enumerate(config.pci_devices)
            if device.type == abi.PCI_TYPE_IVSHMEM
        }
        self.state_tables = {device.shmem_regions_start for device in self.links.values()}

    def refuse(
        self,
        name: str,
        *values: int,
        item: int = 0,
        other: "Subject | None" = None,
        edit: Callable[[str], str] = str,
    ) -> None:
        """In the firmware's words, unless those need an `edit` where there is no machine."""
        cell = other.config.name.encode(errors="surrogateescape") if other else b""
        text = edit(str(Refusal(_refusals()[name], values, item, cell).strerror))
        text = text.replace("destroy that cell", "change that cell")  # none need exist
        self._findings.append(Finding(self.index, True, name, item, text))

    def warn(self, rule: str, item: int, problem: str, fix: str) -> None:
        self._findings.append(Finding(self.index, False, rule, item, f"{problem}; {fix}"))

    def sections(self, device: PciDevice) -> list[MemRegion]:
        """A link's regions, or none if they are not all there."""
        start, count = device.shmem_regions_start, 2 + device.shmem_peers
        return self.regions[start : start + count] if start + count <= len(self.regions) else []

    @functools.cached_property
    def address_bits(self) -> int:
        """On RISC-V, the driver takes the narrower format if that reaches all that root lists."""
        if not self.is_riscv:
            return ADDRESS_BITS
        ends = (r.phys_start + r.size for r in self.system.root_cell.memory_regions if r.size)
        is_wide = any((end - 1) % (1 << 64) >> SV39X4_BITS for end in ends)
        return SV48X4_BITS if is_wide else SV39X4_BITS

    @functools.cached_property
    def irqs(self) -> dict[int, int]:
        """For each interrupt, the first entry of irqchips that grants it."""
        return {
            irq: item
            for item, chip in reversed(list(enumerate(self.config.irqchips)))
            for irq in self.system.interrupts(chip)
        }

    @property
    def intx_irqs(self) -> range:
        """What INTA to INTD of its links raise, if anything."""
        first = self.config.vpci_irq_base + FIRST_SPI * self.is_arm
        return range(first, first + 4) if first and self.links else range(0)

    @functools.cached_property
    def ports(self) -> list[Span]:
        listed = enumerate(self.config.pio_regions if self.is_pc else ())
        return [Span(r.base, r.base + r.length, item) for item, r in listed if r.length]

    @property
    def uart_pages(self) -> list[Span]:
        """The emulated one's, unless it has ports."""
        uart = self.config.uart
        return [Span(uart.address, uart.address + PAGE)] if uart and not self.is_pc else []

    @functools.cached_property
    def owned(self) -> Spans:
        """What no other cell can have. Root gives up anything."""
        return self.owned_without(set())

    def owned_without(self, paired: set[tuple[int, int]]) -> Spans:
        spans = [] if self.is_root else list(self.physical.values())
        own = [
            span
            for span in spans
            if not self.is_shared(span.item)
            and not self.is_colored(span.item)
            and span != self.pool
            and span[:2] not in paired
        ]
        own += [span for span in self.function_spans if span[:2] not in paired]
        return Spans([*own, self.snapshot] if self.snapshot and not self.is_root else own)

    @functools.cached_property
    def functions(self) -> dict[int, FunctionPlace]:
        """Where each physical PCI device is."""
        config, ecam = self.config, 0 if self.system.pci_is_virtual else self.ecam.start
        return {
            item: config.place_of(device, ecam)
            for item, device in enumerate(config.pci_devices)
            if device in config.functions
        }

    def config_page(self, item: int) -> Span:
        return Span(start := self.functions[item].config_address, start + PAGE, item)

    def msix_table(self, item: int) -> Span | None:
        device = self.config.pci_devices[item]
        start, size = device.msix_address, device.msix_region_size
        return Span(start, start + size, item) if start and size else None

    @property
    def function_spans(self) -> list[Span]:
        """What it owns of those beside its regions."""
        pairs = ((self.config_page(item), self.msix_table(item)) for item in self.functions)
        return [span for pair in pairs for span in pair if span]

    @property
    def streams(self) -> list[int]:
        """On a PC, a PCI device brings its own."""
        implied = [place.stream_id for place in self.functions.values() if self.is_pc]
        return [*self.config.stream_ids, *implied] if self.iommus and not self.is_root else []

    @property
    def iommus(self) -> list[Span]:
        """Those that the hypervisor drives."""
        if self.is_pc:
            return [Span(unit.base, unit.base + unit.size) for unit in self.system.iommus]
        size = PAGE if self.is_riscv else SMMU_SIZE
        return [Span(unit.base, unit.base + size) for unit in self.system.smmus]

    @property
    def snapshot(self) -> Span | None:
        record = self.config.snapshot
        return Span(record.phys_start, record.phys_start + record.size) if record else None

    def is_partner_of(self, other: "Subject") -> bool:
        mine, theirs = self.config.partner, other.config.partner
        names = (other.config.name, self.config.name)
        return bool(mine and theirs and (mine.name, theirs.name) == names)

    @functools.cached_property
    def pairable(self) -> set[tuple[int, int]]:
        """The ends of the devices that could move between it and a partner."""
        kind = abi.MEM_IO | abi.MEM_LOADABLE | abi.MEM_ROOTSHARED
        spans = list(self.physical.values()) if self.config.partner else []
        return {
            (span.start, span.end)
            for span in spans
            if self.regions[span.item].flags & kind == abi.MEM_IO
            and span.size <= MAX_PAIRED_SIZE
            and sum(map(span.overlaps, spans)) == 1
        }

    @functools.cached_property
    def pairable_irqs(self) -> set[int]:
        config, slots = self.config, self.config.virtio
        raised = {record.irq for record in (config.uart, config.partner) if record}
        raised |= {
            irq for irq in self.irqs if slots and 0 <= irq - slots.first_irq < slots.num_irqs
        }
        if msi := config.msi:
            raised |= {irq for irq in self.irqs if 0 <= irq - msi.first_irq < msi.num_irqs}
        return self.irqs.keys() - raised

    @functools.cached_property
    def pool(self) -> Span | None:
        """Where other cells can have pages only by drawing on it too."""
        pooled = (span for item, span in self.physical.items() if self.regions[item].is_pooled())
        return next(pooled, None) if self.config.pool and not self.is_root else None

    @property
    def spares(self) -> list[int]:
        return self.config.spares.cpus if self.config.spares else []

    @functools.cached_property
    def colored(self) -> Spans:
        """Where other cells can have only pages of other colours."""
        return Spans(span for item, span in self.physical.items() if self.is_colored(item))

    def is_colored(self, item: int) -> bool:
        return bool(self.pattern) and self.regions[item].is_colored()

    @functools.cached_property
    def shared(self) -> Spans:
        """What other cells can only share. For root, that is its links' state tables."""
        wanted = self.state_tables.__contains__ if self.is_root else self.is_shared
        return Spans(span for item, span in self.physical.items() if wanted(item))

    def is_shared(self, item: int) -> bool:
        return bool(self.regions[item].flags & abi.MEM_ROOTSHARED)

    @property
    def hypervisor(self) -> Span:
        memory = self.system.hypervisor_memory
        return Span(memory.phys_start, memory.phys_start + memory.size)

    @functools.cached_property
    def controllers(self) -> list[Span]:
        """The least that the interrupt controllers take. A GIC's distributor comes first."""
        system = self.system
        if self.is_pc:
            chips = system.ioapics[: abi.MAX_IOAPICS]
            return [LOCAL_APIC, *(Span(at, at + 1).widened(PAGE) for at in chips)]
        if self.is_riscv:
            parts = [(system.riscv_irqchip_base, system.riscv_irqchip_size)]
            parts += [
                (system.riscv_imsic_base, system.riscv_imsic_size)
            ] * system.has_only_direct_irqs
        elif system.arm_gic_version == 3:
            size = GICR_SIZE * len(system.root_cell.cpus)
            parts = [(system.arm_gicd_base, GICD_SIZE), (system.arm_gicr_base, size)]
        else:
            interfaces = (system.arm_gicc_base, system.arm_gich_base, system.arm_gicv_base)
            parts = [(system.arm_gicd_base, PAGE), *((base, 2 * PAGE) for base in interfaces)]
        return [Span(base, base + size) for base, size in parts]

    @property
    def ecam(self) -> Span:
        base, buses = self.system.pci_mmconfig_base, self.system.pci_mmconfig_end_bus + 1
        return Span(base, base + buses * PCI_BUS_SIZE if base else 0)
