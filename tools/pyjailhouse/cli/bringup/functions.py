# SPDX-License-Identifier: GPL-2.0-only
"""Giving PCI devices to a generated cell."""

from collections.abc import Sequence

from ... import abi, sysfs
from ...check.dma import MAX_FUNCTIONS
from ...check.form import WIDTHS
from ...descriptor import CellConfig, SystemConfig
from ...driver import Driver
from ...numbering import pci_name
from ...pci_defs import PCI_CAP_ID
from ..devicetree import dma
from ..failure import Failure
from . import pci
from .draft import REGISTERS, CellDraft, Function, Region
from .machine import Machine
from .stock import PAGE, Stock

HEADER_SIZE = 0x40
MSI_64_BIT, MSI_MASKABLE = 0x80, 0x100
NO_STREAM = NO_DEVICE_ID = 0xFFFFFFFF
SPARE_VECTORS = 4
"""A driver gets one for each CPU, and these for its other business."""


def _read(device: pci.Device) -> Function:
    """The cell may program its messages. What it writes to other capabilities is dropped."""
    device.require_endpoint()
    caps = [(0, HEADER_SIZE, PAGE - HEADER_SIZE, abi.PCICAPS_IGNORE)]
    msi_vectors = msix_vectors = 0
    if start := device.capability(PCI_CAP_ID.MSI):
        control = device.word(start + 2)
        length = 12 + 4 * bool(control & MSI_64_BIT) + 8 * bool(control & MSI_MASKABLE)
        caps.append((PCI_CAP_ID.MSI.value, start, length, abi.PCICAPS_WRITE))
        msi_vectors = 1 << min(control >> 1 & 7, 5)
    if start := device.capability(PCI_CAP_ID.MSIX):
        caps.append((PCI_CAP_ID.MSIX.value, start, 12, abi.PCICAPS_WRITE))
        msix_vectors = (device.word(start + 2) & 0x7FF) + 1
    return Function(device.bar_masks(), caps, msi_vectors, msix_vectors, device.intx())


def _recall(device: pci.Device) -> Function:
    """From the config of the cell that has it: a partner, or one that is about to be replaced."""
    with Driver() as driver:
        configs = [CellConfig(driver.config(cell.id)) for cell in sysfs.cells()[1:]]
    for config in configs:
        for entry in config.functions:
            place = config.place_of(entry)
            if (entry.domain, place.real_bdf) == (device.domain, device.bdf):
                caps = config.pci_caps[entry.caps_start : entry.caps_start + entry.num_caps]
                vectors = entry.num_msi_vectors, entry.num_msix_vectors
                return Function(list(entry.bar_mask), caps, *vectors, place.irq)
    raise Failure(f"{device.name} does not answer; is it powered, and are you root?")


def _seat(cell: CellDraft, wanted: int, reserved: Sequence[int]) -> int:
    """The cell's bus is one of its own."""
    taken = {*reserved, *(function.bdf for function in cell.functions)}
    return next(bdf for bdf in (wanted, *range(0, 256, 8)) if bdf < 256 and bdf not in taken)


def _keeps_intx(
    machine: Machine, device: pci.Device, irq: int, names: Sequence[str], is_needed: bool
) -> bool:
    """A line is shared among devices, and an interrupt has one owner."""
    others = [other for other in pci.wired_to(machine.board, irq) if other.name not in names]
    if not is_needed:
        return not others
    if rival := next((o for o in others if o.has_driver and not o.sends_messages), None):
        raise Failure(
            f"{device.name} shares interrupt {irq} with {rival.name}, which Linux drives; name "
            "that with --device too, unbind its driver, or move one of them to another slot"
        )
    return True


def claim(stock: Stock, wanted: Sequence[tuple[int, int]], name: str, partner: str) -> None:
    for address in wanted:
        holder = stock.functions.setdefault(address, (name, partner))
        if holder not in ((name, partner), (partner, name)):
            raise Failure(
                f'cell "{holder[0]}" has {pci_name(*address)} too; give it to one of them, '
                "or have each name the other with --partner"
            )


def add_functions(
    cell: CellDraft,
    machine: Machine,
    system: SystemConfig,
    wanted: Sequence[tuple[int, int]],
    reserved: Sequence[int],
) -> None:
    """`reserved` are the bdfs of its links."""
    if not machine.is_running:
        raise Failure("a PCI device is looked up on the running board; run this there")
    if not system.pci_mmconfig_base:
        raise Failure(
            "the system config has no PCI bus for a cell to find the device on; "
            "set pci_mmconfig_base and pci_is_virtual there"
        )
    if len(wanted) > MAX_FUNCTIONS:
        raise Failure(f"a cell can have {MAX_FUNCTIONS} PCI devices; name fewer")
    devices = [pci.Device(machine.board, *address) for address in wanted]
    has_its = machine.drives_one_its() and cell.timing.irq == "virtual"
    for device in devices:
        function = _read(device) if device.answers else _recall(device)
        stream, device_id = device.id_at("iommu", dma.SMMUV3), device.id_at("msi", dma.ITS)
        if stream is not None and (twin := device.twin("iommu", dma.SMMUV3, wanted)):
            raise Failure(
                f"the IOMMU cannot tell {device.name} from {twin}; name that with --device too"
            )
        if device_id is not None and device.twin("msi", dma.ITS, ()):
            device_id = None
        if not has_its or device_id is None:
            function = function._replace(msi_vectors=0, msix_vectors=0)
        names, irq = [each.name for each in devices], function.irq
        if irq and _keeps_intx(machine, device, irq, names, not function.vectors):
            cell.irqs[irq] = f"INTx of {device.name}"
        if stream is not None and system.smmus:
            cell.streams.append(stream)
        for number, span, on_bus in device.bars():
            flags = REGISTERS | (WIDTHS if span != span.widened(PAGE) else 0)
            cell.regions.append(Region(span, on_bus, flags, f"BAR {number} of {device.name}"))
        cell.functions.append(
            function._replace(
                irq=irq * (irq in cell.irqs),
                domain=device.domain,
                real_bdf=device.bdf,
                bdf=_seat(cell, device.bdf, reserved),
                config_address=device.config_address,
                stream=NO_STREAM if stream is None else stream,
                device_id=NO_DEVICE_ID if device_id is None else device_id,
            )
        )


def add_messages(cell: CellDraft, stock: Stock) -> None:
    """With several MSIs, a device counts up in the low bits of the first."""
    most = len(cell.cpus) + len(cell.spares) + SPARE_VECTORS
    if not (count := sum(min(function.vectors, most) for function in cell.functions)):
        return
    count = max(min(count, stock.longest_spis(), abi.MAX_MSIS), 1)
    block = max(1 if f.msix_vectors else f.msi_vectors for f in cell.functions)
    alignment = max(min(block, 1 << count.bit_length() - 1), 1)
    first = stock.take_spis(count, f'the messages of cell "{cell.name}"', alignment)
    cell.msi = first, count
    cell.irqs |= dict.fromkeys(range(first, first + count), "")
