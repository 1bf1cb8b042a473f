# SPDX-License-Identifier: GPL-2.0-only
"""IOAPICs and IOMMUs, from the tables MADT (ACPI), DMAR (Intel VT-d) and IVRS (AMD-Vi)."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..config_parser import JAILHOUSE_IOMMU
from .inputs import read
from .pci import PCIDevice, PCIPCIBridge
from .resources import MemRegion

TABLES = "/sys/firmware/acpi/tables"
MADT_IOAPIC = 1
DRHD, RMRR, INCLUDE_ALL = 0, 1, 0x1
SCOPE_ENDPOINT, SCOPE_BRIDGE, SCOPE_IOAPIC = 1, 2, 3
IVHD, IVMDS = 0x10, (0x20, 0x21, 0x22)
ALL, SELECT, RANGE_END, SPECIAL = 1, (0x02, 0x42, 0x46), 4, 0x48
RANGE_START = (0x03, 0x43, 0x47)
SPECIAL_IOAPIC = 1


@dataclass
class IOAPIC:
    id: int
    address: int
    gsi_base: int
    bdf: int | None = None
    """This and `iommu` are set by parse_dmar() or parse_ivrs()."""
    iommu: int | None = None


class IOMMUConfig(NamedTuple):
    type: JAILHOUSE_IOMMU
    base: int
    amd_bdf: int = 0
    amd_base_cap: int = 0
    amd_features: int = 0


def _fields(layout: str, data: bytes) -> tuple[int, ...]:
    try:
        return struct.unpack_from(f"<{layout}", data)
    except struct.error:
        raise RuntimeError("an ACPI table has an entry that is cut short") from None


def _entries(data: bytes, header: str) -> Iterator[tuple[int, bytes]]:
    """`header` is the layout of a type and a length."""
    while data:
        kind, length = _fields(header, data)
        if not struct.calcsize(f"<{header}") <= length <= len(data):
            raise RuntimeError(
                f"an ACPI table has an entry of {length} bytes, with {len(data)} left"
            )
        yield kind, data[:length]
        data = data[length:]


def _table(name: str, header_size: int) -> bytes:
    data = read(f"{TABLES}/{name}")
    if data[:4] != name.encode() or len(data) < max(header_size, _fields("4xI", data)[0]):
        raise RuntimeError(f"{TABLES}/{name} is truncated, or another table")
    return data[header_size : _fields("4xI", data)[0]]


def parse_madt() -> list[IOAPIC]:
    entries = _entries(_table("APIC", 44), "BB")
    return [IOAPIC(*_fields("2xBxII", entry)) for kind, entry in entries if kind == MADT_IOAPIC]


def parse_dmar(
    devices: Sequence[PCIDevice], ioapics: Sequence[IOAPIC]
) -> tuple[list[IOMMUConfig], list[MemRegion]]:
    """Return the units, and the memory that firmware does DMA to."""
    units: list[IOMMUConfig] = []
    reserved = []
    for kind, entry in _entries(_table("DMAR", 48), "HH"):
        if kind == RMRR:
            first, last = _fields("8xQQ", entry)
            reserved.append(MemRegion(first, last, "RMRR"))
        elif kind == DRHD:
            flags, segment, base = _fields("4xBxHQ", entry)
            own = {device.bdf: device for device in devices if device.domain == segment}
            for device in own.values():
                # The unit for all others comes last.
                if flags & INCLUDE_ALL and device.iommu is None:
                    device.iommu = len(units)
            for scope in _entries(entry[16:], "BB"):
                _assign_scope(*scope, own, ioapics, len(units))
            units.append(IOMMUConfig(JAILHOUSE_IOMMU.INTEL, base))
    return units, reserved


def _assign_scope(
    kind: int, scope: bytes, devices: dict[int, PCIDevice], ioapics: Sequence[IOAPIC], unit: int
) -> None:
    number, bus = _fields("4xBB", scope)
    bdf, buses = 0, range(bus, bus + 1)
    for slot, function in zip(scope[6::2], scope[7::2], strict=False):
        if not buses:
            return  # the path leads through a bridge that is not there
        bdf = buses[0] << 8 | slot << 3 | function
        buses = bridge.buses if isinstance(bridge := devices.get(bdf), PCIPCIBridge) else range(0)
    if kind == SCOPE_IOAPIC:
        _assign_ioapic(ioapics, number, bdf, unit)
    elif kind in (SCOPE_ENDPOINT, SCOPE_BRIDGE):
        for device in devices.values():
            if device.bdf == bdf or (kind == SCOPE_BRIDGE and device.bdf >> 8 in buses):
                device.iommu = unit


def _assign_ioapic(ioapics: Sequence[IOAPIC], number: int, bdf: int, unit: int) -> None:
    for ioapic in ioapics:
        if ioapic.id == number:
            ioapic.bdf, ioapic.iommu = bdf, unit


def parse_ivrs(
    devices: Sequence[PCIDevice], ioapics: Sequence[IOAPIC]
) -> tuple[list[IOMMUConfig], list[MemRegion]]:
    """As parse_dmar(). Blocks of later types describe the same units again, and are skipped."""
    units: list[IOMMUConfig] = []
    reserved = []
    for kind, block in _entries(_table("IVRS", 48), "BxH"):
        if kind in IVMDS:
            start, size = _fields("16xQQ", block)
            reserved.append(MemRegion(start, start + size - 1, "IVMD"))
        elif kind == IVHD:
            bdf, capability, base, segment, features = _fields("4xHHQH2xI", block)
            served = _served(block[24:], ioapics, len(units))
            for device in devices:
                if device.domain == segment and any(device.bdf in some for some in served):
                    device.iommu = len(units)
            units.append(IOMMUConfig(JAILHOUSE_IOMMU.AMD, base, bdf, capability, features))
    return units, reserved


def _served(entries: bytes, ioapics: Sequence[IOAPIC], unit: int) -> list[range]:
    served, first = [], 0
    while entries:
        kind, bdf = _fields("BH", entries)
        if kind == ALL:
            served.append(range(1 << 16))
        elif kind in SELECT or kind == RANGE_END:
            served.append(range(first if kind == RANGE_END else bdf, bdf + 1))
        elif kind in RANGE_START:
            first = bdf
        elif kind == SPECIAL and (special := _fields("4xBHB", entries))[2] == SPECIAL_IOAPIC:
            _assign_ioapic(ioapics, special[0], special[1], unit)
        entries = entries[4 << (kind >> 6) :]
    return served
