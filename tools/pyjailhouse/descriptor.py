# SPDX-License-Identifier: GPL-2.0-only
"""The parser of .cell files. It checks their form; whether they can run is the firmware's call."""

import struct

from . import abi, colors
from .abi import Layout

CELL_DESC = Layout(
    "jailhouse_cell_desc",
    "signature:5s architecture:B revision:H name:32s id:I flags:I cpu_set_size:I "
    "num_memory_regions:I num_cache_regions:I num_irqchips:I num_pio_regions:I num_pci_devices:I "
    "num_pci_caps:I num_stream_ids:I vpci_irq_base:I cpu_reset_address:Q msg_reply_timeout:Q "
    "console:32s",
)
SYSTEM = Layout(
    "jailhouse_system",
    "signature:5s architecture:B revision:H flags:I hypervisor_memory:32s debug_console:32s "
    "platform_info.pci_mmconfig_base:Q platform_info.pci_mmconfig_end_bus:B "
    "platform_info.pci_is_virtual:B platform_info.pci_domain:H platform_info.iommu_units:224s "
    "platform_info.arm:44s root_cell:132s",
)
MEMORY = Layout("jailhouse_memory", "phys_start:Q virt_start:Q size:Q flags:Q")
CACHE = Layout("jailhouse_cache", "start:I size:I type:B 1x flags:H")
IRQCHIP = Layout("jailhouse_irqchip", "address:Q id:I pin_base:I pin_bitmap:16s")
PIO = Layout("jailhouse_pio", "base:H length:H")
PCI_DEVICE = Layout(
    "jailhouse_pci_device",
    "type:B iommu:B domain:H bdf:H bar_mask:24s caps_start:H num_caps:H num_msi_vectors:B 1x "
    "num_msix_vectors:H msix_region_size:H msix_address:Q shmem_regions_start:I shmem_dev_id:B "
    "shmem_peers:B shmem_protocol:H",
)
CONSOLE = Layout("jailhouse_console", "address:Q size:I type:H flags:H divider:I 12x")
RECORD = Layout("jailhouse_record", "type:H flags:H length:I")
UART_RECORD = Layout("jailhouse_uart_record", "header:8s address:Q irq:I")
SMC_RECORD = Layout("jailhouse_smc_record", "header:8s first:I last:I")
MSR_RECORD = Layout("jailhouse_msr_record", "header:8s first:I last:I")
COLORS_RECORD = Layout("jailhouse_colors_record", "header:8s mask:Q count:I")
BUDGET_RECORD = Layout("jailhouse_budget_record", "header:8s event:I count:I period_us:I")
VIRTIO_RECORD = Layout(
    "jailhouse_virtio_record",
    "header:8s address:Q num_slots:I first_irq:I num_irqs:I root_irq:I patience_ms:I",
)
POOL_RECORD = Layout("jailhouse_pool_record", "header:8s size:Q minimum:Q")
SPARES_RECORD = Layout("jailhouse_spares_record", "header:8s cpus:32s limit:I")
RECOVERY_RECORD = Layout(
    "jailhouse_recovery_record",
    "header:8s on_fault:B on_watchdog:B on_reset:B on_power_off:B limit:I backoff_ms:I stable_ms:I",
)
SNAPSHOT_RECORD = Layout("jailhouse_snapshot_record", "header:8s phys_start:Q size:Q")
WATCHDOG_RECORD = Layout("jailhouse_watchdog_record", "header:8s address:Q timeout_ms:I first_ms:I")
PARTNER_RECORD = Layout("jailhouse_partner_record", "header:8s name:32s irq:I")
FUNCTION_RECORD = Layout(
    "jailhouse_function_record",
    "header:8s bdf:H real_bdf:H irq:I config_address:Q stream_id:I device_id:I",
)
MSI_RECORD = Layout("jailhouse_msi_record", "header:8s first_irq:I num_irqs:I")
BANDWIDTH_RECORD = Layout("jailhouse_bandwidth_record", "header:8s percent:I mb_per_s:I")
SINGLE_RECORDS = {
    abi.RECORD_COLORS: COLORS_RECORD,
    abi.RECORD_BUDGET: BUDGET_RECORD,
    abi.RECORD_VIRTIO: VIRTIO_RECORD,
    abi.RECORD_POOL: POOL_RECORD,
    abi.RECORD_SPARES: SPARES_RECORD,
    abi.RECORD_RECOVERY: RECOVERY_RECORD,
    abi.RECORD_SNAPSHOT: SNAPSHOT_RECORD,
    abi.RECORD_WATCHDOG: WATCHDOG_RECORD,
    abi.RECORD_PARTNER: PARTNER_RECORD,
    abi.RECORD_MSI: MSI_RECORD,
    abi.RECORD_BANDWIDTH: BANDWIDTH_RECORD,
}
LAYOUTS = {
    abi.RECORD_UART: UART_RECORD,
    abi.RECORD_FUNCTION: FUNCTION_RECORD,
    abi.RECORD_MSR: MSR_RECORD,
    **SINGLE_RECORDS,
}
PCI_CAPABILITY = Layout("jailhouse_pci_capability", "id:H start:H len:H flags:H")
IOMMU_UNIT = Layout("jailhouse_iommu", "type:I base:Q size:I tipvu:12s")

STREAM_ID_SIZE = 4
FLAGS = slice(44, 48)
"""Where a cell's descriptor has them."""
STANDARD_IOAPIC = 0xFEC00000
FIRST_SPI, LAST_SPI = 32, 1019
LAST_SOURCE = 1023
UART_PORTS = 8


class DescriptorError(RuntimeError):
    """The bytes are not a descriptor that this parser reads."""


class MemRegion:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, ...] = MEMORY.unpack_from(data)
        self.phys_start, self.virt_start, self.size, self.flags = fields

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value:#x}" for name, value in vars(self).items())
        return f"MemRegion({fields})"

    def is_ram(self) -> bool:
        """Whether a Linux cell could use it as ordinary memory."""
        needed = abi.MEM_READ | abi.MEM_WRITE | abi.MEM_EXECUTE | abi.MEM_DMA
        excluded = abi.MEM_IO | abi.MEM_COMM_REGION | abi.MEM_ROOTSHARED
        return self.flags & (needed | excluded) == needed

    def is_comm_region(self) -> bool:
        return bool(self.flags & abi.MEM_COMM_REGION)

    def is_colored(self) -> bool:
        return self.size > 0 and bool(self.flags & abi.MEM_COLORED)

    def is_pooled(self) -> bool:
        return self.size > 0 and bool(self.flags & abi.MEM_POOLED)

    def is_served(self) -> bool:
        """Whether root has access, for virtio."""
        return self.size > 0 and bool(self.flags & abi.MEM_VIRTIO)

    def is_loadable(self) -> bool:
        needed = abi.MEM_WRITE | abi.MEM_LOADABLE
        return self.size > 0 and self.flags & (needed | abi.MEM_COMM_REGION) == needed

    def phys_address_in_region(self, address: int) -> bool:
        return 0 <= address - self.phys_start < self.size

    def virt_address_in_region(self, address: int) -> bool:
        return 0 <= address - self.virt_start < self.size

    def phys_overlaps(self, region: "MemRegion") -> bool:
        start = max(self.phys_start, region.phys_start)
        return self.phys_address_in_region(start) and region.phys_address_in_region(start)

    def virt_overlaps(self, region: "MemRegion") -> bool:
        start = max(self.virt_start, region.virt_start)
        return self.virt_address_in_region(start) and region.virt_address_in_region(start)


class CacheRegion:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, ...] = CACHE.unpack_from(data)
        self.start, self.size, self.type, self.flags = fields


class Irqchip:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, int, int, bytes] = IRQCHIP.unpack_from(data)
        self.address, self.id, self.pin_base, bitmap = fields
        self.pin_bitmap_lo = int.from_bytes(bitmap[:8], "little")
        self.pin_bitmap_hi = int.from_bytes(bitmap[8:], "little")

    def is_standard(self) -> bool:
        return self.address == STANDARD_IOAPIC

    def pins(self) -> list[int]:
        bitmap = self.pin_bitmap_hi << 64 | self.pin_bitmap_lo
        return [self.pin_base + bit for bit in range(128) if bitmap >> bit & 1]


class PIORegion:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, ...] = PIO.unpack_from(data)
        self.base, self.length = fields


class PciDevice:
    def __init__(self, data: bytes) -> None:
        kind, unit, domain, bdf, masks, *rest = PCI_DEVICE.unpack_from(data)
        fields: tuple[int, ...] = (kind, domain, bdf, *rest)
        self.iommu: int = unit
        self.type, self.domain, self.bdf, self.caps_start, self.num_caps = fields[:5]
        self.num_msi_vectors, self.num_msix_vectors, self.msix_region_size = fields[5:8]
        self.msix_address, self.shmem_regions_start, self.shmem_dev_id = fields[8:11]
        self.shmem_peers, self.shmem_protocol = fields[11:]
        self.bar_mask: tuple[int, ...] = struct.unpack("<6I", masks)


class Console:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, ...] = CONSOLE.unpack_from(data)
        self.address, self.size, self.type, self.flags, self.divider = fields


class Record:
    """`data` begins with one; the attribute is its own bytes, with the header."""

    def __init__(self, data: bytes) -> None:
        _require(data, RECORD.size)
        fields: tuple[int, ...] = RECORD.unpack_from(data)
        self.type, self.flags, length = fields
        _require(data, RECORD.size + length)
        self.data = data[: RECORD.size + length]
        self.payload = self.data[RECORD.size :]


class EmulatedUart:
    def __init__(self, record: bytes) -> None:
        _require(record, UART_RECORD.size)
        fields: tuple[bytes, int, int] = UART_RECORD.unpack_from(record)
        _, self.address, self.irq = fields


class Colors:
    """`pattern` is as in colors.py, and 0 if the firmware would refuse the record."""

    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, int, int] = COLORS_RECORD.unpack_from(record)
        _, self.mask, self.count = fields
        self.pattern = colors.pattern_of(self.mask, self.count)


class Budget:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, int, int, int] = BUDGET_RECORD.unpack_from(record)
        _, self.event, self.count, self.period_us = fields


class Bandwidth:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, int, int] = BANDWIDTH_RECORD.unpack_from(record)
        _, self.percent, self.mb_per_s = fields


class VirtioSlots:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, int, int, int, int, int, int] = VIRTIO_RECORD.unpack_from(record)
        _, self.address, self.num_slots, self.first_irq, self.num_irqs = fields[:5]
        self.root_irq, self.patience_ms = fields[5:]

    def address_of(self, slot: int) -> int:
        return self.address + slot * abi.VIRTIO_SLOT_SIZE

    def irq_of(self, slot: int) -> int:
        """0 if it has none."""
        return self.first_irq + slot % self.num_irqs if self.num_irqs else 0


class Pool:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, int, int] = POOL_RECORD.unpack_from(record)
        _, self.size, self.minimum = fields


class Spares:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, bytes, int] = SPARES_RECORD.unpack_from(record)
        self.cpus, self.limit = abi.set_bits(fields[1]), fields[2]


class Recovery:
    def __init__(self, record: bytes) -> None:
        fields: tuple[int, ...] = RECOVERY_RECORD.unpack_from(record)[1:]
        self.on_fault, self.on_watchdog, self.on_reset, self.on_power_off = fields[:4]
        self.limit, self.backoff_ms, self.stable_ms = fields[4:]

    @property
    def actions(self) -> int:
        return self.on_fault | self.on_watchdog | self.on_reset | self.on_power_off


class Snapshot:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, int, int] = SNAPSHOT_RECORD.unpack_from(record)
        _, self.phys_start, self.size = fields


class Watchdog:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, int, int, int] = WATCHDOG_RECORD.unpack_from(record)
        _, self.address, self.timeout_ms, self.first_ms = fields


class Partner:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, bytes, int] = PARTNER_RECORD.unpack_from(record)
        self.name, self.irq = abi.c_string(fields[1]).decode(errors="surrogateescape"), fields[2]


class FunctionPlace:
    def __init__(self, record: bytes) -> None:
        fields: tuple[int, ...] = FUNCTION_RECORD.unpack_from(record)[1:]
        self.bdf, self.real_bdf, self.irq, self.config_address = fields[:4]
        self.stream_id, self.device_id = fields[4:]


class Messages:
    def __init__(self, record: bytes) -> None:
        fields: tuple[bytes, int, int] = MSI_RECORD.unpack_from(record)
        _, self.first_irq, self.num_irqs = fields


class IOMMU:
    def __init__(self, data: bytes) -> None:
        fields: tuple[int, int, int, bytes] = IOMMU_UNIT.unpack_from(data)
        self.type, self.base, self.size, union = fields
        amd: tuple[int, ...] = struct.unpack_from("<HBBI", union)
        self.amd_bdf, self.amd_base_cap, self.amd_msi_cap, self.amd_features = amd
        tipvu: tuple[int, ...] = struct.unpack("<QI", union)
        self.tipvu_tlb_base, self.tipvu_tlb_size = tipvu


class CellConfig:
    """A cell's descriptor. That of a root cell has no signature, revision or `arch` of its own."""

    def __init__(self, data: bytes, root_cell: bool = False) -> None:
        self.data = data = data if root_cell else current(data)
        self.arch = "" if root_cell else _identify(data, abi.CELL_DESC_SIGNATURE, "cell")
        _require(data, CELL_DESC.size)
        _, _, _, name, _, *fields, console = CELL_DESC.unpack_from(data)
        numbers: list[int] = fields
        self.name = abi.c_string(name).decode(errors="surrogateescape")
        (
            self.flags,
            self.cpu_set_size,
            self.num_memory_regions,
            self.num_cache_regions,
            self.num_irqchips,
            self.num_pio_regions,
            self.num_pci_devices,
            self.num_pci_caps,
            self.num_stream_ids,
            self.vpci_irq_base,
            self.cpu_reset_address,
            self.msg_reply_timeout,
        ) = numbers
        cpu_set, memory, caches, irqchips, pio, pci, caps, streams, rest = self.arrays()
        self.cpus = abi.set_bits(cpu_set)
        self.memory_regions = [MemRegion(entry) for entry in abi.split(memory, MEMORY.size)]
        self.cache_regions = [CacheRegion(entry) for entry in abi.split(caches, CACHE.size)]
        self.irqchips = [Irqchip(entry) for entry in abi.split(irqchips, IRQCHIP.size)]
        self.pio_regions = [PIORegion(entry) for entry in abi.split(pio, PIO.size)]
        self.pci_devices = [PciDevice(entry) for entry in abi.split(pci, PCI_DEVICE.size)]
        self.ivshmem_devices = [
            device for device in self.pci_devices if device.type == abi.PCI_TYPE_IVSHMEM
        ]
        self.functions = [
            device
            for device in self.pci_devices
            if device.type == abi.PCI_TYPE_DEVICE and not root_cell
        ]
        """Root has all that no other cell has, whatever it lists."""
        self.pci_caps: list[tuple[int, ...]] = list(PCI_CAPABILITY.iter_unpack(caps))
        self.stream_ids = [
            int.from_bytes(id, "little") for id in abi.split(streams, STREAM_ID_SIZE)
        ]
        self.console = Console(console)
        self.records = _records(rest) if self.flags & abi.CELL_RECORDS else []
        uarts = [record.data for record in self.records if record.type == abi.RECORD_UART]
        self.uart = EmulatedUart(uarts[0]) if uarts else None
        data = self._record(abi.RECORD_COLORS)
        self.colors = Colors(data) if data else None
        """In a root cell's descriptor, they are the hypervisor's."""
        data = self._record(abi.RECORD_BUDGET)
        self.budget = Budget(data) if data else None
        data = self._record(abi.RECORD_BANDWIDTH)
        self.bandwidth = Bandwidth(data) if data else None
        data = self._record(abi.RECORD_VIRTIO)
        self.virtio = VirtioSlots(data) if data else None
        data = self._record(abi.RECORD_POOL)
        self.pool = Pool(data) if data else None
        data = self._record(abi.RECORD_SPARES)
        self.spares = Spares(data) if data else None
        data = self._record(abi.RECORD_RECOVERY)
        self.recovery = Recovery(data) if data else None
        data = self._record(abi.RECORD_SNAPSHOT)
        self.snapshot = Snapshot(data) if data else None
        data = self._record(abi.RECORD_WATCHDOG)
        self.watchdog = Watchdog(data) if data else None
        data = self._record(abi.RECORD_PARTNER)
        self.partner = Partner(data) if data else None
        data = self._record(abi.RECORD_MSI)
        self.msi = Messages(data) if data else None
        whole = (abi.RECORD_FUNCTION, FUNCTION_RECORD.size)
        places = [FunctionPlace(r.data) for r in self.records if (r.type, len(r.data)) == whole]
        self.places = {place.bdf: place for place in reversed(places)}
        whole = (abi.RECORD_MSR, MSR_RECORD.size)
        self.msrs: list[tuple[int, ...]] = [
            MSR_RECORD.unpack_from(r.data)[1:]
            for r in self.records
            if (r.type, len(r.data)) == whole
        ]
        """The first and the last of each range that it may write."""
        self.own_cpus = [cpu for cpu in self.cpus if not (self.spares and cpu in self.spares.cpus)]
        served = (region for region in self.memory_regions if region.is_served())
        self.window = next((r for r in served if not r.flags & abi.MEM_LOADABLE), None)
        bits = self.flags & abi.irq_modes["trusted-sgi"]
        self.irq_mode = next((name for name, mode in abi.irq_modes.items() if mode == bits), "")
        """Empty if the flags make no sense."""

    def _record(self, kind: int) -> bytes:
        size = SINGLE_RECORDS[kind].size
        whole = (r.data for r in self.records if (r.type, len(r.data)) == (kind, size))
        return next(whole, b"")

    def place_of(self, device: PciDevice, ecam: int = 0) -> FunctionPlace:
        """Its record, or what stands for a missing one where the real bus is at `ecam`."""
        bdf, address = device.bdf, (ecam + (device.bdf << 12)) % (1 << 64)
        usual = pack_record(abi.RECORD_FUNCTION, bdf, bdf, 0, address, bdf, bdf)
        return self.places.get(bdf) or FunctionPlace(usual)

    def with_records(self, records: dict[int, bytes]) -> "CellConfig":
        """A copy in which those take the place of any of their types. An empty one removes."""
        kept = [record.data for record in self.records if record.type not in records]
        listed = b"".join([*kept, *records.values()])
        data = bytearray(self.data[: len(self.data) - len(self.arrays()[-1])])
        flags = self.flags & ~abi.CELL_RECORDS | abi.CELL_RECORDS * bool(listed)
        data[FLAGS] = flags.to_bytes(4, "little")
        return CellConfig(bytes(data) + (listed and len(listed).to_bytes(4, "little") + listed))

    def phys_end(self, region: MemRegion) -> int:
        """Behind its last byte. A coloured or pooled region spreads over more than its size."""
        if region.is_pooled() and self.pool:
            return region.phys_start + self.pool.size
        if not (region.is_colored() and self.colors and self.colors.pattern):
            return region.phys_start + region.size
        last = colors.address(self.colors.pattern, region.phys_start, region.size - 1)
        return max(last, region.phys_start) + 1

    def arrays(self) -> list[bytes]:
        """Return each array, and then what follows them."""
        sizes = [
            self.cpu_set_size,
            self.num_memory_regions * MEMORY.size,
            self.num_cache_regions * CACHE.size,
            self.num_irqchips * IRQCHIP.size,
            self.num_pio_regions * PIO.size,
            self.num_pci_devices * PCI_DEVICE.size,
            self.num_pci_caps * PCI_CAPABILITY.size,
            self.num_stream_ids * STREAM_ID_SIZE,
        ]
        _require(self.data, CELL_DESC.size + sum(sizes))
        arrays, offset = [], CELL_DESC.size
        for size in sizes:
            arrays.append(self.data[offset : offset + size])
            offset += size
        return [*arrays, self.data[offset:]]


class SystemConfig:
    """A system's descriptor. It has the attributes x86_*, riscv_* or arm_*, as `arch` says."""

    def __init__(self, data: bytes) -> None:
        self.data = data = current(data)
        self.arch = _identify(data, abi.SYSTEM_SIGNATURE, "system")
        _require(data, SYSTEM.size)
        _, _, _, flags, memory, console, *fields, iommus, platform, _ = SYSTEM.unpack_from(data)
        self.flags: int = flags
        self.hypervisor_memory = MemRegion(memory)
        self.debug_console = Console(console)
        pci: list[int] = fields
        self.pci_mmconfig_base, self.pci_mmconfig_end_bus = pci[:2]
        self.pci_is_virtual, self.pci_domain = pci[2:]
        self.iommus: list[IOMMU] = []
        for unit in map(IOMMU, abi.split(iommus, IOMMU_UNIT.size)):
            if unit.base == 0:
                break
            self.iommus.append(unit)
        kind = abi.IOMMU_RISCV if self.arch == "riscv" else abi.IOMMU_SMMUV3
        self.smmus = [unit for unit in self.iommus if unit.type == kind]
        """The units that the hypervisor drives, unless it is a PC's."""
        self.riscv_pmp_entries = 0
        """Not 0 if the monitor fences the cells."""
        if self.arch == "x86":
            x86: tuple[int, ...] = struct.unpack_from("<HBx3I", platform)
            self.x86_pm_timer_address, self.x86_apic_mode = x86[:2]
            self.x86_vtd_interrupt_limit, self.x86_tsc_khz, self.x86_apic_khz = x86[2:]
        elif self.arch == "riscv":
            riscv: tuple[int, ...] = struct.unpack_from("<4QI", platform)
            self.riscv_irqchip_base, self.riscv_irqchip_size = riscv[:2]
            self.riscv_imsic_base, self.riscv_imsic_size, self.riscv_pmp_entries = riscv[2:]
            self.smmus *= not self.riscv_pmp_entries
        else:
            arm: tuple[int, ...] = struct.unpack("<BB2x5Q", platform)
            self.arm_maintenance_irq, self.arm_gic_version, self.arm_gicd_base = arm[:3]
            self.arm_gicc_base, self.arm_gich_base, self.arm_gicv_base = arm[3:6]
            self.arm_gicr_base = arm[6]
        self.root_cell = CellConfig(data[SYSTEM.size - CELL_DESC.size :], root_cell=True)
        self.root_cell.arch = self.arch
        addresses = (chip.address for chip in self.root_cell.irqchips if self.arch == "x86")
        self.ioapics = list(dict.fromkeys(filter(None, addresses)))
        """Their addresses, in the order in which their pins are numbered."""

    @property
    def irqchip_addresses(self) -> list[int]:
        """Those at which an entry of irqchips grants anything."""
        if self.arch == "x86":
            return self.ioapics
        return [self.riscv_irqchip_base if self.arch == "riscv" else self.arm_gicd_base]

    @property
    def has_only_direct_irqs(self) -> bool:
        """As on a PC and with RISC-V's AIA, so JAILHOUSE_CELL_DIRECT_IRQ changes nothing."""
        return self.arch == "x86" or (self.arch == "riscv" and bool(self.riscv_imsic_size))

    def interrupts(self, chip: Irqchip) -> list[int]:
        """Those that an entry of any cell grants, as records and messages number them."""
        if self.arch == "riscv":
            is_known = chip.address == self.riscv_irqchip_base
            return [pin for pin in chip.pins() if is_known and pin <= LAST_SOURCE]
        if self.arch != "x86":
            is_gic = chip.address == self.arm_gicd_base
            return [pin for pin in chip.pins() if is_gic and FIRST_SPI <= pin <= LAST_SPI]
        if chip.address not in self.ioapics:
            return []
        origin = abi.IOAPIC_IRQS * self.ioapics.index(chip.address)
        return [origin + pin for pin in chip.pins() if pin < abi.IOAPIC_PINS]


def pack_record(kind: int, *values: int | bytes) -> bytes:
    layout = LAYOUTS[kind]
    return layout.pack(RECORD.pack(kind, 0, layout.size - RECORD.size), *values)


def current(data: bytes) -> bytes:
    """The descriptor in today's revision, if it is in an older one that is known."""
    if not data.startswith(abi.old_signatures):
        return data
    from .revisions import upgrade

    if upgraded := upgrade(data):
        return upgraded
    raise DescriptorError(
        f"the descriptor has revision {int.from_bytes(data[6:8], 'little')}, and is truncated or "
        "not laid out as Jailhouse's 12 or 13"
    )


def _identify(data: bytes, signature: bytes, kind: str) -> str:
    """Check the first eight bytes, and return the architecture's name."""
    _require(data, 8)
    if data[:5] != signature:
        raise DescriptorError(f"not a {kind} config: it does not start with {signature.decode()}")
    revision = int.from_bytes(data[6:8], "little")
    if revision != abi.CONFIG_REVISION:
        raise DescriptorError(
            f"the descriptor has revision {revision}, and this parser reads {abi.CONFIG_REVISION}"
        )
    if data[5] not in abi.architectures:
        raise DescriptorError(f"the descriptor's architecture is unknown: {data[5]}")
    return abi.architectures[data[5]]


def _records(data: bytes) -> list[Record]:
    """Split the length-prefixed list."""
    _require(data, 4)
    end = 4 + int.from_bytes(data[:4], "little")
    _require(data, end)
    records, rest = [], data[4:end]
    while rest:
        records.append(Record(rest))
        rest = rest[len(records[-1].data) :]
    return records


def _require(data: bytes, size: int) -> None:
    if len(data) < size:
        raise DescriptorError(f"the descriptor is truncated: {size - len(data)} bytes are missing")
