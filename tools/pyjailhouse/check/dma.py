# SPDX-License-Identifier: GPL-2.0-only
"""PCI devices and DMA streams, as hypervisor/model/config-dma.c and plan-dma.c have them."""

from collections.abc import Iterator, Sequence

from .. import abi
from ..descriptor import FUNCTION_RECORD, CellConfig, FunctionPlace
from ..numbering import pci_name
from .findings import PAGE, Subject
from .hardware import Device
from .spans import Span, Spans

MAX_FUNCTIONS, MAX_STREAMS, LAST_STREAM = 8, 64, (1 << 24) - 1
LAST_BDF = 0xFFFF
UNPROTECTED = "DMA_UNPROTECTED"
IOMMU_NAMES = {"arm64": "an SMMUv3", "x86": "the IOMMUs", "riscv": "a RISC-V IOMMU"}


def records(cell: Subject) -> None:
    """Each is the only one for a physical device."""
    free = {place.bdf for place in cell.functions.values()}
    for item, record in enumerate(cell.config.records):
        if (record.type, len(record.data)) == (abi.RECORD_FUNCTION, FUNCTION_RECORD.size):
            if (bdf := FunctionPlace(record.data).bdf) not in free:
                cell.refuse("FUNCTION_RECORD", bdf, item=item)
            free.discard(bdf)


def functions(cell: Subject) -> None:
    """The cell finds each, the hypervisor does, and each is listed once."""
    config = cell.config
    if len(cell.functions) > MAX_FUNCTIONS:
        cell.refuse("FUNCTIONS_TOO_MANY", MAX_FUNCTIONS)
        return
    for item, place in cell.functions.items():
        device, address = config.pci_devices[item], place.config_address
        if device.bdf * PAGE >= cell.ecam.size:
            cell.refuse("FUNCTION_UNSEEN", device.bdf, item=item)
        elif cell.system.pci_is_virtual and device.bdf not in config.places:
            cell.refuse("FUNCTION_NOWHERE", device.bdf, item=item)
        if address % PAGE or address >> cell.address_bits:
            cell.refuse("FUNCTION_ADDRESS", address, cell.address_bits, item=item)
        if device.num_caps and (end := device.caps_start + device.num_caps) > config.num_pci_caps:
            cell.refuse("FUNCTION_CAPS", device.caps_start, end - 1, config.num_pci_caps, item=item)
        table = cell.msix_table(item)
        if table and ((table.start | table.end) % 8 or table.end > 1 << cell.address_bits):
            cell.refuse("FUNCTION_MSIX", table.start, table.size, cell.address_bits, item=item)
        for index, other in enumerate(config.pci_devices):
            if index in cell.functions and index >= item:
                continue
            is_there = index in cell.functions and cell.functions[index].config_address == address
            if is_there or other.bdf == device.bdf:
                cell.refuse("FUNCTION_TWICE", index, item=item)
                break


def messages(cell: Subject) -> None:
    """They come from a device of the cell's, and raise its own interrupts."""
    if not (msi := cell.config.msi):
        return
    irqs = range(msi.first_irq, msi.first_irq + msi.num_irqs)
    if not cell.functions or cell.is_direct or not cell.is_arm:
        cell.refuse("MSI_USELESS")
    elif not 0 < len(irqs) <= abi.MAX_MSIS or not set(irqs) <= cell.irqs.keys():
        cell.refuse("MSI_IRQS", msi.first_irq, msi.num_irqs, abi.MAX_MSIS)


def streams(cell: Subject) -> None:
    """Some IOMMU could have them."""
    if len(cell.streams) > MAX_STREAMS:
        cell.refuse("STREAMS_TOO_MANY", MAX_STREAMS)
        return
    last = LAST_STREAM if cell.is_arm else LAST_BDF
    for item, stream in enumerate(cell.streams):
        if stream > last:
            cell.refuse("STREAM_RANGE", stream, last, item=item)


def _registers(cell: Subject, span: Span, earlier: Sequence[Subject]) -> None:
    is_misplaced = any(map(span.overlaps, [cell.hypervisor, *cell.controllers, *cell.iommus]))
    for other in earlier:
        if other.owned.find(span):
            cell.refuse("FUNCTION_TAKEN", span.start, item=span.item, other=other)
        is_misplaced |= bool(other.shared.find(span) or other.colored.find(span))
        is_misplaced |= bool(other.pool and other.pool.overlaps(span))
    if is_misplaced:
        cell.refuse("FUNCTION_MISPLACED", span.start, item=span.item)


def free_devices(cell: Subject, earlier: Sequence[Subject]) -> None:
    """No other cell but root and its partner has its PCI devices and streams."""
    partners = [other for other in earlier if cell.is_partner_of(other)]
    paired = {span[:2] for other in partners for span in other.function_spans}
    for item in cell.functions:
        page, table = cell.config_page(item), cell.msix_table(item)
        if page[:2] not in paired:
            _registers(cell, page, earlier)
        if table and not {page[:2], table[:2]} <= paired:
            _registers(cell, table, earlier)
    for other in earlier:
        for item, stream in enumerate(cell.streams if other not in partners else ()):
            if stream in other.streams:
                cell.refuse("STREAM_TAKEN", stream, item=item, other=other)


def device_regions(config: CellConfig) -> list[int]:
    """Those that it has for itself, apart from its console."""
    return [
        item
        for item, region in enumerate(config.memory_regions)
        if region.size
        and region.flags & (abi.MEM_IO | abi.MEM_ROOTSHARED) == abi.MEM_IO
        and not (config.console.type and region.virt_address_in_region(config.console.address))
    ]


def unprotected(
    config: CellConfig, has_iommu: bool, devices: Sequence[Device] | None
) -> Iterator[str]:
    """The cell's devices that can reach all memory. `devices` are the board's, if known."""
    confined = set(config.stream_ids if has_iommu else ())
    places = [(device, config.place_of(device)) for device in config.functions]
    if has_iommu and config.arch == "x86":
        confined.update(place.stream_id for _, place in places)
    for device, place in places:
        if place.stream_id not in confined:
            yield f"PCI device {pci_name(device.domain, place.real_bdf)}"

    regions = [config.memory_regions[item] for item in device_regions(config)]
    own = Spans(Span(region.phys_start, region.phys_start + region.size) for region in regions)
    named = {place.stream_id for _, place in places}
    for master in devices or ():
        if master.does_dma and any(map(own.find, master.registers)):
            named.update(master.streams)
            if not master.streams or not confined.issuperset(master.streams):
                yield master.path
    has_dma_ram = any(region.flags & abi.MEM_DMA for region in config.memory_regions)
    if not has_iommu and set(config.stream_ids) - named:
        yield "a device of its stream_ids"
    elif devices is None and regions and has_dma_ram and not places and not confined:
        yield f"the device at {regions[0].phys_start:#x}, if it does DMA,"


def protection(cells: Sequence[Subject], devices: Sequence[Device] | None) -> None:
    """An IOMMU stands in front of each device that does DMA."""
    for cell in cells[1:]:
        fix = "list its stream in stream_ids, if it has one"
        if cell.system.riscv_pmp_entries:
            fix = "PMP fences only the harts, so trust this cell as you trust root"
        elif not cell.iommus:
            kind = IOMMU_NAMES[cell.host]
            fix = f"list {kind} in the system's iommu_units, or trust this cell as you trust root"
        for device in unprotected(cell.config, bool(cell.iommus), devices):
            cell.warn(UNPROTECTED, 0, f"{device} is unprotected: its DMA can reach all memory", fix)


RULES = (records, functions, messages, streams)
JOINT_RULES = (free_devices,)
