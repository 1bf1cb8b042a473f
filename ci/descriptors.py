# SPDX-License-Identifier: GPL-2.0-only
"""System and cell descriptors for tests, good or bad, packed without the product's help.

    bytes(Cell())                       # as configs/arm64/qemu-arm64-inmate-demo.c
    bytes(LINKED_SYSTEM)                # as configs/arm64/qemu-arm64.c
    bytes(System())                     # the same machine without ivshmem
    bytes(Cell(name="motor", cpus=[2], regions=[ram(0x7A000000), COMM], irqs=[100]))
    bytes(Cell(revision=13, counts={"num_memory_regions": 99}))
    bytes(PC_SYSTEMS["q35"])            # as configs/x86/qemu-x86.c
    bytes(pc_cell(ports=[(COM1, 8)], pins=[4]))

The classes are frozen; `dataclasses.replace` makes a variant. Nothing is validated.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

KIB = 1 << 10
MIB = 1 << 20
PAGE = 0x1000

X86, ARM, ARM64, RISCV = range(4)
REVISION = 14

READ = 0x1
WRITE = 0x2
EXECUTE = 0x4
DMA = 0x8
IO = 0x10
COMM_REGION = 0x20
LOADABLE = 0x40
ROOTSHARED = 0x80
NO_HUGEPAGES = 0x100
COLORED = 0x200
VIRTIO = 0x400
POOLED = 0x800
IO_UNALIGNED = 0x8000
IO_8 = 0x10000
IO_16 = 0x20000
IO_32 = 0x40000
IO_64 = 0x80000

PASSIVE_COMMREG = 0x1
TEST_DEVICE = 0x2
AARCH32 = 0x4
DIRECT_IRQ = 0x100
TRUSTED_EOI = 0x200
NO_FORCE = 0x400
RECORDS = 0x800
TRUSTED_SGI = 0x1000
LOCAL_TLBI = 0x2000
PC_PROFILE = 0x4000
G_STAGE = 0x8000
VIRTUAL_CONSOLE_PERMITTED = 0x40000000
VIRTUAL_CONSOLE_ACTIVE = 0x80000000

CHECKED = DIRECT_IRQ
TRUSTED = DIRECT_IRQ | TRUSTED_EOI
TRUSTED_WITH_SGIS = TRUSTED | TRUSTED_SGI
MODES = {
    "virtual": 0,
    "checked": CHECKED,
    "trusted": TRUSTED,
    "trusted with SGIs": TRUSTED_WITH_SGIS,
}

VIRTUAL_DEBUG_CONSOLE = 0x1
RECORD_OPTIONAL = 0x1
RECORD_UART, RECORD_SMC, RECORD_COLORS, RECORD_BUDGET = range(1, 5)
RECORD_VIRTIO, RECORD_POOL, RECORD_SPARES = range(5, 8)
RECORD_RECOVERY, RECORD_SNAPSHOT, RECORD_WATCHDOG, RECORD_PARTNER = range(8, 12)
RECORD_FUNCTION, RECORD_MSI, RECORD_MSR, RECORD_BANDWIDTH = range(12, 16)
STOP, RESTART, FAIL_OVER = 1, 2, 4
INST_RETIRED, CPU_CYCLES = 0x08, 0x11
IVSHMEM = 3
AMD_VI, VT_D, SMMUV3 = range(1, 4)
RISCV_IOMMU = 16
CACHE_L3, CACHE_ROOTSHARED = 3, 0x1
CAP_WRITE, CAP_IGNORE = 0x1, 0x100

CELL_RAM = 0x70000000
HYPERVISOR_RAM = 0x7FC00000
GICD = 0x08000000
GICR = 0x080A0000
GICC, GICV2M, GICH, GICV = 0x08010000, 0x08020000, 0x08030000, 0x08040000
ECAM = 0x0D000000
REAL_ECAM, SMMU, ITS = 0x4010000000, 0x09050000, 0x08080000
IOAPIC, LOCAL_APIC, PC_ECAM = 0xFEC00000, 0xFEE00000, 0xB0000000
PC_HYPERVISOR_RAM, PC_CELL_RAM, COM1 = 0x3A000000, 0x40000000, 0x3F8


@dataclass(frozen=True)
class Region:
    phys_start: int
    virt_start: int
    size: int
    flags: int

    def __bytes__(self) -> bytes:
        return struct.pack("<4Q", self.phys_start, self.virt_start, self.size, self.flags)


def ram(
    phys: int = CELL_RAM,
    size: int = MIB,
    virt: int = 0,
    flags: int = READ | WRITE | EXECUTE | LOADABLE,
) -> Region:
    """A cell's loadable RAM, by default at its reset address."""
    return Region(phys, virt, size, flags)


def root_ram(address: int, size: int) -> Region:
    return Region(address, address, size, READ | WRITE | EXECUTE | DMA)


def device(address: int, size: int = PAGE, extra_flags: int = 0) -> Region:
    return Region(address, address, size, READ | WRITE | IO | extra_flags)


def shared(address: int, size: int = PAGE, flags: int = READ | WRITE) -> Region:
    """RAM that root keeps its access to."""
    return Region(address, address, size, flags | ROOTSHARED)


UART = device(0x09000000, extra_flags=ROOTSHARED)
COMM = Region(0, 0x80000000, PAGE, READ | WRITE | COMM_REGION)


@dataclass(frozen=True)
class Console:
    address: int = 0
    size: int = 0
    type: int = 0
    flags: int = 0
    divider: int = 0
    gate_nr: int = 0
    clock_reg: int = 0

    def __bytes__(self) -> bytes:
        uart = struct.pack("<QIHH", self.address, self.size, self.type, self.flags)
        return uart + struct.pack("<IIQ", self.divider, self.gate_nr, self.clock_reg)


NO_CONSOLE = Console()
PL011 = Console(address=0x09000000, size=PAGE, type=3, flags=0x3)
SERIAL = Console(address=COM1, type=2)


@dataclass(frozen=True)
class Irqchip:
    pin_base: int = 32
    pin_bitmap: int = 0
    """Bit n grants interrupt pin_base + n, for n below 128."""
    address: int = GICD
    id: int = 0

    def __bytes__(self) -> bytes:
        head = struct.pack("<QII", self.address, self.id, self.pin_base)
        return head + self.pin_bitmap.to_bytes(16, "little")


def irqchips_for(irqs: Iterable[int]) -> list[Irqchip]:
    """Entries for these INTIDs, with pin bases 32, 160, ... up to the highest legal one, 896."""
    bitmaps: dict[int, int] = {}
    for irq in sorted(irqs):
        base = max(0, min((irq - 32) // 128 * 128 + 32, 896))
        bitmaps[base] = bitmaps.get(base, 0) | 1 << (irq - base)
    return [Irqchip(base, bitmap) for base, bitmap in bitmaps.items()]


def ioapic(pins: Iterable[int], address: int = IOAPIC, id: int = 0) -> Irqchip:
    return Irqchip(0, sum(1 << pin for pin in set(pins)), address, id)


@dataclass(frozen=True)
class Cache:
    start: int
    size: int
    type: int = CACHE_L3
    flags: int = 0

    def __bytes__(self) -> bytes:
        return struct.pack("<IIBxH", self.start, self.size, self.type, self.flags)


@dataclass(frozen=True)
class Iommu:
    type: int
    base: int
    size: int = PAGE
    amd_bdf: int = 0
    amd_base_cap: int = 0
    amd_msi_cap: int = 0
    amd_features: int = 0

    def __bytes__(self) -> bytes:
        amd = (self.amd_bdf, self.amd_base_cap, self.amd_msi_cap, self.amd_features)
        return struct.pack("<IQIHBBI4x", self.type, self.base, self.size, *amd)


@dataclass(frozen=True)
class PciDevice:
    bdf: int = 0
    type: int = 1
    domain: int = 0
    bar_mask: tuple[int, ...] = (0, 0)
    num_msix_vectors: int = 0
    regions_start: int = 0
    id: int = 0
    peers: int = 0
    protocol: int = 0
    caps: range = range(0)
    msix_address: int = 0
    msix_size: int = 0
    iommu: int = 0
    num_msi_vectors: int = 0
    msi_64bits: bool = False
    msi_maskable: bool = False

    def __bytes__(self) -> bytes:
        masks = (*self.bar_mask, *[0] * 6)[:6]
        head = struct.pack("<BBHH6I", self.type, self.iommu, self.domain, self.bdf, *masks)
        msi = (self.num_msi_vectors, self.msi_64bits | self.msi_maskable << 1)
        head += struct.pack("<HHBB", self.caps.start, len(self.caps), *msi)
        msix = struct.pack("<HHQ", self.num_msix_vectors, self.msix_size, self.msix_address)
        shmem = (self.regions_start, self.id, self.peers, self.protocol)
        return head + msix + struct.pack("<IBBH", *shmem)


@dataclass(frozen=True)
class Link:
    """By default that of configs/arm64/qemu-arm64-link.h."""

    address: int = 0x7FBC0000
    common_size: int = 60 * KIB
    output_size: int = 64 * KIB
    peers: int = 3
    bdf: int = 0
    domain: int = 1

    def output(self, peer: int) -> int:
        return self.address + PAGE + self.common_size + peer * self.output_size

    def regions(self, peer: int) -> list[Region]:
        outputs = [
            shared(self.output(n), self.output_size, READ | (WRITE if n == peer else 0))
            for n in range(self.peers)
        ]
        common = shared(self.address + PAGE, self.common_size)
        return [shared(self.address, flags=READ), common, *outputs]

    def device(self, peer: int, regions_start: int = 0, vectors: int = 0) -> PciDevice:
        masks = (0xFFFFF000, 0xFFFFF000 if vectors else 0)
        head = (self.bdf, IVSHMEM, self.domain, masks)
        return PciDevice(*head, vectors, regions_start, peer, self.peers)


@dataclass(frozen=True)
class Record:
    type: int
    payload: bytes = b""
    flags: int = 0
    length: int | None = None
    """What the header claims, if not the payload's length."""

    def __bytes__(self) -> bytes:
        length = len(self.payload) if self.length is None else self.length
        return struct.pack("<HHI", self.type, self.flags, length) + self.payload


def smc_allow(first: int, last: int) -> Record:
    return Record(RECORD_SMC, struct.pack("<II", first, last))


def msr_allow(first: int, last: int) -> Record:
    return Record(RECORD_MSR, struct.pack("<II", first, last))


def bandwidth(percent: int, mb_per_s: int = 0) -> Record:
    return Record(RECORD_BANDWIDTH, struct.pack("<II", percent, mb_per_s))


def colors(mask: int, count: int = 32) -> Record:
    return Record(RECORD_COLORS, struct.pack("<QI", mask, count))


def budget(event: int, count: int, period_us: int) -> Record:
    return Record(RECORD_BUDGET, struct.pack("<3I", event, count, period_us))


def virtio(
    address: int, slots: int, first_irq: int, root_irq: int, irqs: int = -1, patience_ms: int = 0
) -> Record:
    irqs = irqs if irqs >= 0 else slots if first_irq else 0
    numbers = (address, slots, first_irq, irqs, root_irq, patience_ms)
    return Record(RECORD_VIRTIO, struct.pack("<Q5I", *numbers))


def pool(size: int, minimum: int) -> Record:
    return Record(RECORD_POOL, struct.pack("<QQ", size, minimum))


def spares(cpus: Iterable[int], limit: int) -> Record:
    mask = sum(1 << cpu for cpu in set(cpus))
    return Record(RECORD_SPARES, mask.to_bytes(32, "little") + struct.pack("<I", limit))


def recovery(
    on_fault: int = 0, on_watchdog: int = 0, on_reset: int = 0, limit: int = 0, backoff_ms: int = 0
) -> Record:
    numbers = (on_fault, on_watchdog, on_reset, 0, limit, backoff_ms, 0)
    return Record(RECORD_RECOVERY, struct.pack("<4B3I", *numbers))


def snapshot(start: int, size: int) -> Record:
    return Record(RECORD_SNAPSHOT, struct.pack("<QQ", start, size))


def watchdog(address: int, timeout_ms: int, first_ms: int = 0) -> Record:
    return Record(RECORD_WATCHDOG, struct.pack("<QII", address, timeout_ms, first_ms))


def partner(name: str, irq: int = 0) -> Record:
    return Record(RECORD_PARTNER, struct.pack("<32sI", name.encode(), irq))


def function(bdf: int, real_bdf: int, irq: int = 0, address: int | None = None) -> Record:
    address = REAL_ECAM + real_bdf * PAGE if address is None else address
    numbers = (bdf, real_bdf, irq, address, real_bdf, real_bdf)
    return Record(RECORD_FUNCTION, struct.pack("<HHIQII", *numbers))


def msi(first_irq: int, count: int) -> Record:
    return Record(RECORD_MSI, struct.pack("<II", first_irq, count))


def emulated_uart(address: int = PL011.address, irq: int = 0) -> Record:
    return Record(RECORD_UART, struct.pack("<QI", address, irq))


@dataclass(frozen=True, kw_only=True)
class Cell:
    name: str | bytes = "inmate-demo"
    """Cut to 32 bytes, so a long one has no NUL."""
    flags: int = PASSIVE_COMMREG | VIRTUAL_CONSOLE_ACTIVE
    cpus: Sequence[int] = (3,)
    regions: Sequence[Region] = (ram(), UART, COMM)
    irqs: Sequence[int] = ()
    """INTIDs. Their entries come before `irqchips`."""
    irqchips: Sequence[Irqchip] = ()
    caches: Sequence[Cache] = ()
    ports: Sequence[tuple[int, int]] = ()
    """The first, and how many."""
    pci_devices: Sequence[PciDevice] = ()
    pci_caps: Sequence[tuple[int, int, int, int]] = ()
    """ID, start, length and flags."""
    streams: Sequence[int] = ()
    records: Sequence[Record] | None = None
    """Anything but None also sets the flag RECORDS."""
    reply_timeout: int = 0
    reset_address: int = 0
    console: Console = NO_CONSOLE
    vpci_irq_base: int = 0
    signature: bytes = b"JHCLL"
    architecture: int = ARM64
    revision: int = REVISION
    id: int = 0
    cpu_set_size: int | None = None
    """The bitmap's real length in bytes; by default, enough 64-bit words."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """False values for cpu_set_size, num_* or records_size, which leave the arrays as they are."""

    def __bytes__(self) -> bytes:
        size = self.cpu_set_size
        if size is None:
            size = (max(self.cpus, default=0) // 64 + 1) * 8
        cpu_set = sum(1 << cpu for cpu in set(self.cpus)).to_bytes(size, "little")
        irqchips = [*irqchips_for(self.irqs), *self.irqchips]
        records = b"".join(map(bytes, self.records or ()))
        counts = {
            "cpu_set_size": size,
            "num_memory_regions": len(self.regions),
            "num_cache_regions": len(self.caches),
            "num_irqchips": len(irqchips),
            "num_pio_regions": len(self.ports),
            "num_pci_devices": len(self.pci_devices),
            "num_pci_caps": len(self.pci_caps),
            "num_stream_ids": len(self.streams),
            "records_size": len(records),
        }
        if unknown := self.counts.keys() - counts.keys():
            raise ValueError(f"no such count: {', '.join(unknown)}")
        counts.update(self.counts)
        records = struct.pack("<I", counts.pop("records_size")) + records

        name = self.name.encode() if isinstance(self.name, str) else self.name
        flags = self.flags if self.records is None else self.flags | RECORDS
        parts = [
            struct.pack("<5sBH32s", self.signature, self.architecture, self.revision, name),
            struct.pack("<10I", self.id, flags, *counts.values()),
            struct.pack("<IQQ", self.vpci_irq_base, self.reset_address, self.reply_timeout),
            bytes(self.console),
            cpu_set,
            *map(bytes, self.regions),
            *map(bytes, self.caches),
            *map(bytes, irqchips),
            *(struct.pack("<HH", *ports) for ports in self.ports),
            *map(bytes, self.pci_devices),
            *(struct.pack("<4H", *cap) for cap in self.pci_caps),
            *(struct.pack("<I", stream) for stream in self.streams),
            b"" if self.records is None else records,
        ]
        return b"".join(parts)


ROOT = Cell(
    name="qemu-arm64",
    flags=0,
    cpus=range(4),
    regions=(
        device(0x09000000, 0x37000000),
        root_ram(0x40000000, 0x3FC00000),
        root_ram(0x80000000, 0x40000000),
        device(0x4010000000, 0x10000000),
    ),
    irqs=range(32, 160),
    signature=b"",
    architecture=0,
    revision=0,
)


@dataclass(frozen=True, kw_only=True)
class System:
    root: Cell = ROOT
    """For another CPU set: `System(root=replace(ROOT, cpus=range(8)))`."""
    flags: int = VIRTUAL_DEBUG_CONSOLE
    hypervisor_start: int = HYPERVISOR_RAM
    hypervisor_size: int = 4 * MIB
    hypervisor_flags: int = 0
    console: Console = PL011
    pci_mmconfig_base: int = 0
    pci_mmconfig_end_bus: int = 0
    pci_is_virtual: int = 0
    pci_domain: int = 0
    smmu: int = 0
    """The address of an SMMUv3, as the only IOMMU."""
    iommus: Sequence[Iommu] = ()
    pm_timer: int = 0
    """It and the next four take the place of the GIC if the architecture is X86."""
    apic_mode: int = 0
    vtd_interrupt_limit: int = 0
    tsc_khz: int = 0
    apic_khz: int = 0
    irqchip: tuple[int, int] = (0, 0)
    """It and the next, each a base and a size, do so if it is RISCV."""
    imsic: tuple[int, int] = (0, 0)
    pmp_entries: int = 0
    maintenance_irq: int = 25
    gic_version: int = 3
    gicd_base: int = GICD
    gicc_base: int = 0
    gich_base: int = 0
    gicv_base: int = 0
    gicr_base: int = GICR
    signature: bytes = b"JHSYS"
    architecture: int = ARM64
    revision: int = REVISION

    def __bytes__(self) -> bytes:
        pci = (self.pci_mmconfig_base, self.pci_mmconfig_end_bus, self.pci_is_virtual)
        gic = (self.gicd_base, self.gicc_base, self.gich_base, self.gicv_base, self.gicr_base)
        units = [Iommu(SMMUV3, self.smmu, 0x20000)] if self.smmu else self.iommus
        platform = struct.pack("<BB2x5Q", self.maintenance_irq, self.gic_version, *gic)
        if self.architecture == X86:
            numbers = (self.vtd_interrupt_limit, self.tsc_khz, self.apic_khz)
            platform = struct.pack("<HBx3I28x", self.pm_timer, self.apic_mode, *numbers)
        if self.architecture == RISCV:
            platform = struct.pack("<4QI8x", *self.irqchip, *self.imsic, self.pmp_entries)
        parts = [
            struct.pack("<5sBHI", self.signature, self.architecture, self.revision, self.flags),
            bytes(Region(self.hypervisor_start, 0, self.hypervisor_size, self.hypervisor_flags)),
            bytes(self.console),
            struct.pack("<QBBH", *pci, self.pci_domain),
            struct.pack("224s", b"".join(map(bytes, units))),
            platform,
            bytes(self.root),
        ]
        return b"".join(parts)


LINK = Link()
LINKED_SYSTEM = System(
    root=replace(
        ROOT,
        regions=(
            *LINK.regions(0),
            device(0x09000000, ECAM - 0x09000000),
            device(0x10000000, 0x30000000),
            root_ram(0x40000000, LINK.address - 0x40000000),
            *ROOT.regions[2:],
        ),
        pci_devices=[LINK.device(0)],
        vpci_irq_base=156 - 32,
    ),
    pci_mmconfig_base=ECAM,
    pci_is_virtual=1,
    pci_domain=1,
)


def on_gicv2(system: System) -> System:
    """For the board option gic-version=2."""
    root = replace(system.root, regions=[*system.root.regions, device(GICV2M)])
    system = replace(system, root=root, gic_version=2, gicr_base=0)
    return replace(system, gicc_base=GICC, gich_base=GICH, gicv_base=GICV)


def peer_cell(peer: int = 1, cpu: int = 3, irq: int = 144, vectors: int = 0) -> Cell:
    """By default as configs/arm64/qemu-arm64-ivshmem-demo.c. The UART has the next interrupt."""
    return Cell(
        name="ivshmem-demo" if peer == 1 else f"peer{peer}",
        flags=PASSIVE_COMMREG,
        cpus=[cpu],
        regions=[*LINK.regions(peer), ram(CELL_RAM + (peer - 1) * MIB), COMM],
        irqchips=[Irqchip(128, 3 << (irq - 128))],
        pci_devices=[LINK.device(peer, vectors=vectors)],
        records=[emulated_uart(irq=irq + 1)],
        console=PL011,
        vpci_irq_base=irq - 32,
    )


PC_COMM = replace(COMM, virt_start=MIB)
PC_LINK = Link(address=0x3F0C0000, bdf=0x0E << 3, domain=0)


def pc_cell(pins: Iterable[int] = (), **fields: Any) -> Cell:
    """For x86: CPU 3, 1 MiB of RAM and the comm region, unless `fields` of Cell say otherwise."""
    chips = [chip] if (chip := ioapic(pins)).pin_bitmap else []
    plain = Cell(architecture=X86, regions=(ram(PC_CELL_RAM), PC_COMM), irqchips=chips)
    return replace(plain, **fields)


def pc_system(iommus: Sequence[Iommu] = (), ioapic_id: int = 0) -> System:
    """QEMU's q35. By default as configs/x86/qemu-x86-xapic.c."""
    rams = ((0, PC_HYPERVISOR_RAM), (0x3A600000, PC_LINK.address), (0x3F100000, 0xA8000000))
    devices = [(0xA8000000, PC_ECAM - MIB), (0xC0000000, IOAPIC)]
    devices += [(0xFED00000, 0xFED01000), (0xFED1C000, 0xFED20000)]
    root = replace(
        ROOT,
        name="QEMU-VM",
        regions=(
            *PC_LINK.regions(0),
            *(root_ram(start, end - start) for start, end in rams),
            *(device(start, end - start) for start, end in devices),
        ),
        irqs=(),
        irqchips=[ioapic(range(24), id=ioapic_id)],
        ports=[(0, 0xCF8), (0xD00, 0xF300)],
        pci_devices=[PC_LINK.device(0, vectors=16)],
    )
    return System(
        architecture=X86,
        root=root,
        hypervisor_start=PC_HYPERVISOR_RAM,
        hypervisor_size=6 * MIB,
        console=SERIAL,
        pci_mmconfig_base=PC_ECAM,
        pci_mmconfig_end_bus=0xFF,
        iommus=iommus,
        pm_timer=0x608,
        vtd_interrupt_limit=256,
    )


PC_SYSTEMS = {
    "q35-xapic": pc_system(),
    "q35": pc_system([Iommu(VT_D, 0xFED90000)], 0xFF00),
    "q35-amd": pc_system([Iommu(AMD_VI, 0xFED80000, 0x4000, 0x08, 0x40, 0x60)], 0xA0),
}
"""By the harness's board."""
