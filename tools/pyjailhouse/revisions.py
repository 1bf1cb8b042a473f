# SPDX-License-Identifier: GPL-2.0-only
"""Descriptors of Jailhouse's revisions 12 and 13, as today's."""

import struct

from . import abi

OLD_SYSTEM, OLD_CELL = abi.old_signatures
PLATFORM, ROOT_CELL = 88, 356
"""Offsets in a system config: where the revisions begin to differ, and today's root cell."""
IOMMU_SIZE, NUM_IOMMUS, UNION_SIZE = 28, 8, 44
NXP_IOMMU_SIZE = 40
ARM_FIELDS_12, X86_FIELDS_12 = 42, 18
NAME, CPU_SET_SIZE, NUM_PIO_REGIONS = 8, 48, 64


def upgrade(data: bytes) -> bytes | None:
    """Return None if it is no old descriptor in a layout that is known.

    Those name no architecture. One with x86's ports or platform is x86's, and any other arm64's.
    """
    signature, revision = data[:6], int.from_bytes(data[6:8], "little")
    if revision not in (12, 13):
        return None
    if signature == OLD_CELL and _is_cell_at(data, 0):
        is_x86 = any(data[NUM_PIO_REGIONS : NUM_PIO_REGIONS + 4])
        return _preamble(abi.CELL_DESC_SIGNATURE, is_x86) + data[8:]
    if signature != OLD_SYSTEM:
        return None
    if revision == 13 and _is_cell_at(data, ROOT_CELL):
        is_x86 = not _is_gic_at(data, ROOT_CELL - UNION_SIZE)
        return _preamble(abi.SYSTEM_SIGNATURE, is_x86) + data[8:]
    for iommu_size in (IOMMU_SIZE, NXP_IOMMU_SIZE) if revision == 12 else ():
        root_cell = PLATFORM + ARM_FIELDS_12 + NUM_IOMMUS * iommu_size
        if _is_cell_at(data, root_cell):
            return _system_12(data, iommu_size) + data[root_cell:]
    return None


def _preamble(signature: bytes, is_x86: bool) -> bytes:
    return signature + struct.pack("<BH", abi.X86 if is_x86 else abi.ARM64, abi.CONFIG_REVISION)


def _is_cell_at(data: bytes, offset: int) -> bool:
    """Forks use these revisions' numbers for other layouts, in which this does not hold."""
    size = int.from_bytes(data[offset + CPU_SET_SIZE : offset + CPU_SET_SIZE + 4], "little")
    return 0 < size <= 4096 and size % 8 == 0 and data[offset + NAME] != 0


def _is_gic_at(data: bytes, offset: int) -> bool:
    """A PPI and a version, where x86 has a port."""
    return 16 <= data[offset] < 32 and data[offset + 1] in (2, 3)


def _system_12(data: bytes, iommu_size: int) -> bytes:
    """All before the root cell. The IOMMUs were the last member of either architecture's fields."""
    is_x86 = not _is_gic_at(data, PLATFORM)
    if is_x86:
        port, limit, mode, tsc, apic = struct.unpack_from("<HIB3xII", data, PLATFORM)
        fields = struct.pack("<HBxIII", port, mode, limit, tsc, apic)
    else:
        fields = struct.pack("<BB2x5Q", *struct.unpack_from("<BB5Q", data, PLATFORM))
    first = PLATFORM + (X86_FIELDS_12 if is_x86 else ARM_FIELDS_12)
    iommus = [data[first + n * iommu_size :][:IOMMU_SIZE] for n in range(NUM_IOMMUS)]
    head = _preamble(abi.SYSTEM_SIGNATURE, is_x86) + data[8:PLATFORM]
    return b"".join([head, *iommus, fields.ljust(UNION_SIZE, b"\0")])
