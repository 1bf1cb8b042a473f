# SPDX-License-Identifier: GPL-2.0-only
"""What the firmware refuses in a descriptor on its own, as hypervisor/model/config*.c does."""

from .. import abi
from ..descriptor import LAYOUTS, RECORD, SINGLE_RECORDS, SMC_RECORD, UART_RECORD
from .findings import PAGE, Subject, is_physical, is_subpage
from .spans import Span

ARCHITECTURES = {name: number for number, name in abi.architectures.items()}
MAX_CPUS, MAX_CPU_SET_SIZE = 256, 4096
MAX_PIN_BASE = 896
MAX_LINKS, MAX_PEERS, MAX_VECTORS = 16, 12, 16
MAX_HYPERVISOR_MEMORY = 1 << 30
PPIS = range(16, 32)
SIP_OWNER, TRUSTED_OWNERS = 2, range(48, 64)

CELL_FLAGS = (
    abi.CELL_PASSIVE_COMMREG
    | abi.CELL_TEST_DEVICE
    | abi.CELL_DIRECT_IRQ
    | abi.CELL_TRUSTED_EOI
    | abi.CELL_TRUSTED_SGI
    | abi.CELL_LOCAL_TLBI
    | abi.CELL_NO_FORCE
    | abi.CELL_RECORDS
    | abi.CELL_VIRTUAL_CONSOLE_PERMITTED
    | abi.CELL_VIRTUAL_CONSOLE_ACTIVE
)
WIDTHS = abi.MEM_IO_8 | abi.MEM_IO_16 | abi.MEM_IO_32 | abi.MEM_IO_64
MEM_FLAGS = sum(abi.flags("MEM_").values())


def platform(cell: Subject) -> None:
    """The system config is for a machine that the firmware runs on."""
    system, memory = cell.system, cell.hypervisor
    if not cell.is_root:
        return
    unaligned, size = (memory.start | memory.end) % PAGE, memory.end - memory.start
    if unaligned or size > MAX_HYPERVISOR_MEMORY or memory.end > 1 << cell.address_bits:
        cell.refuse("HYPERVISOR_RANGE", memory.start, size)
    if len(system.ioapics) > abi.MAX_IOAPICS:
        cell.refuse("IOAPICS_TOO_MANY", abi.MAX_IOAPICS)
    if not cell.is_arm:
        return
    if system.arm_gic_version not in (2, 3):
        cell.refuse("GIC_VERSION", system.arm_gic_version)
    if system.arm_maintenance_irq not in PPIS:
        cell.refuse("GIC_MAINTENANCE", system.arm_maintenance_irq)


def header(cell: Subject) -> None:
    """It has a name, this architecture, and only flags that are implemented."""
    config = cell.config
    if config.arch != cell.host and (cell.is_root or not cell.is_arm or config.arch != "arm"):
        cell.refuse("ARCHITECTURE", ARCHITECTURES[config.arch], ARCHITECTURES[cell.host])
    if not config.name:
        cell.refuse("NAME_EMPTY")
    if not cell.is_arm and not cell.is_root and config.flags & abi.CELL_AARCH32:
        cell.refuse("NO_AARCH32")
    own = abi.CELL_PC_PROFILE * cell.is_pc | abi.CELL_AARCH32 * (not cell.is_root)
    own |= abi.CELL_G_STAGE * (cell.is_riscv and not cell.is_root)
    if unsupported := config.flags & ~CELL_FLAGS & ~own:
        cell.refuse("CELL_FLAGS", unsupported)


def cpus(cell: Subject) -> None:
    """It has at least one CPU, and none that the firmware cannot number."""
    config = cell.config
    if config.cpu_set_size > MAX_CPU_SET_SIZE:
        cell.refuse("CPU_SET_SIZE", config.cpu_set_size, MAX_CPU_SET_SIZE)
    if not config.cpus:
        cell.refuse("CPU_NONE")
    elif config.cpus[-1] >= MAX_CPUS:
        cell.refuse("CPU_LIMIT", config.cpus[-1], MAX_CPUS)


def regions(cell: Subject) -> None:
    """Each lies in the address space, and is whole pages unless it is a device's registers."""
    for item, seen in cell.virtual.items():
        region = cell.regions[item]
        if region.flags & ~MEM_FLAGS:
            cell.refuse("MEM_FLAGS", region.flags & ~MEM_FLAGS, item=item)
        stated = Span(region.phys_start, region.phys_start + region.size, item)
        for span in sorted({seen, stated if item in cell.physical else seen}):
            if span.end > 1 << 64:
                cell.refuse("MEM_WRAPS", span.start, region.size, item=item)
            elif span.end > 1 << cell.address_bits:
                cell.refuse("MEM_RANGE", span.start, span.end - 1, cell.address_bits, item=item)

        traps = (region.virt_start | region.size) % PAGE
        is_device = region.flags & (abi.MEM_IO | WIDTHS) and not region.flags & abi.MEM_LOADABLE
        if region.is_comm_region():
            if traps or region.size != PAGE:
                cell.refuse("COMM_REGION", region.virt_start, region.size, item=item)
        elif is_subpage(region) and not (traps and is_device):
            values = (region.phys_start, region.virt_start, region.size)
            cell.refuse("MEM_UNALIGNED", *values, item=item)


def irqchips(cell: Subject) -> None:
    """Each bitmap begins at a word of the controller's registers, or at an IOAPIC's first pin."""
    known = cell.system.irqchip_addresses
    highest = 0 if cell.is_pc else MAX_PIN_BASE
    for item, chip in enumerate(cell.config.irqchips):
        if chip.address in known and (chip.pin_base % 32 or chip.pin_base > highest):
            cell.refuse("IRQ_PIN_BASE", chip.pin_base, highest, item=item)


def pci_devices(cell: Subject) -> None:
    """A cell has no bridges, and each ivshmem device has a bdf of its own and all its regions."""
    for item, device in enumerate(cell.config.pci_devices):
        if not cell.is_root and item not in cell.links and item not in cell.functions:
            cell.refuse("PCI_DEVICE", device.bdf, item=item)
    if len(cell.links) > MAX_LINKS:
        cell.refuse("IVSHMEM_TOO_MANY", MAX_LINKS)

    bdfs = set()
    for item, device in cell.links.items():
        first, sections = device.shmem_regions_start, cell.sections(device)
        if device.shmem_dev_id >= MAX_PEERS:
            cell.refuse("IVSHMEM_ID", device.shmem_dev_id, MAX_PEERS, item=item)
        if device.num_msix_vectors > MAX_VECTORS:
            cell.refuse("IVSHMEM_VECTORS", device.num_msix_vectors, MAX_VECTORS, item=item)
        if not sections:
            last = first + 1 + device.shmem_peers
            cell.refuse("IVSHMEM_REGIONS", first, last, len(cell.regions), item=item)
        elif not is_physical(table := sections[0]) or is_subpage(table) or table.flags & abi.MEM_IO:
            cell.refuse("IVSHMEM_STATE_TABLE", first, item=item)
        elif table.is_colored():
            cell.refuse("COLORED_KIND", item=first)
        elif table.is_pooled():
            cell.refuse("SHARING_KIND", item=first)
        if device.bdf in bdfs:
            cell.refuse("IVSHMEM_TWICE", device.bdf, item=item)
        bdfs.add(device.bdf)


def _smc_record(cell: Subject, item: int, data: bytes) -> None:
    if len(data) != SMC_RECORD.size:
        cell.refuse("SMC_RECORD", len(data) - RECORD.size, SMC_RECORD.size - RECORD.size, item=item)
        return
    _, first, last = SMC_RECORD.unpack_from(data)
    owners = {first >> 24 & 0x3F, last >> 24 & 0x3F}
    of_a_kind = owners == {SIP_OWNER} or owners <= set(TRUSTED_OWNERS)
    if first > last or first >> 30 != last >> 30 or not of_a_kind:
        cell.refuse("SMC_RANGE", first, last, item=item)


def records(cell: Subject) -> None:
    """Few kinds are repeated, those for SMCs allow only vendors', and unknown ones are optional."""
    expected, uarts, seen = UART_RECORD.size - RECORD.size, 0, set[int]()
    for item, record in enumerate(cell.config.records):
        if record.type == abi.RECORD_UART:
            uarts += 1
            if uarts > 1 or len(record.payload) != expected:
                cell.refuse("UART_RECORD", len(record.payload), expected, item=item)
        elif record.type == abi.RECORD_SMC:
            _smc_record(cell, item, record.data)
        elif layout := LAYOUTS.get(record.type):
            if record.type in seen & SINGLE_RECORDS.keys() or len(record.data) != layout.size:
                values = (record.type, len(record.payload), layout.size - RECORD.size)
                cell.refuse("RECORD_FORM", *values, item=item)
            elif record.type == abi.RECORD_MSR:
                _, first, last = layout.unpack_from(record.data)
                if first > last:
                    cell.refuse("MSR_RANGE", first, last, item=item)
            seen.add(record.type)
        elif not record.flags & abi.RECORD_OPTIONAL:
            cell.refuse("RECORD_UNKNOWN", record.type, item=item)


def uart(cell: Subject) -> None:
    """The emulated UART has a page to itself, and one of the cell's interrupts."""
    if not (emulated := cell.config.uart):
        return
    if emulated.irq and emulated.irq not in cell.irqs:
        cell.refuse("UART_IRQ", emulated.irq)
    for page in cell.uart_pages:
        if page.start % PAGE or page.start >> cell.address_bits:
            cell.refuse("UART_ADDRESS", page.start, cell.address_bits)
        for span in filter(page.overlaps, cell.virtual.values()):
            cell.refuse("UART_ON_REGION", page.start, item=span.item)
        if any(map(page.overlaps, [*cell.controllers, cell.ecam])):
            cell.refuse("UART_ON_DEVICE", page.start)


RULES = (platform, header, cpus, regions, irqchips, pci_devices, records, uart)
