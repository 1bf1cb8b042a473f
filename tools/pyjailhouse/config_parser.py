# SPDX-License-Identifier: GPL-2.0-only
"""The descriptor parser and its enumerations, under the names that Jailhouse's users import."""

import enum

from . import abi
from .descriptor import IOMMU, CellConfig, Irqchip, MemRegion, PIORegion, SystemConfig

__all__ = [
    "IOMMU",
    "JAILHOUSE_IOMMU",
    "JAILHOUSE_MEM",
    "CellConfig",
    "Irqchip",
    "MemRegion",
    "PIORegion",
    "SystemConfig",
]


class JAILHOUSE_MEM(enum.IntFlag):
    READ = abi.MEM_READ
    WRITE = abi.MEM_WRITE
    EXECUTE = abi.MEM_EXECUTE
    DMA = abi.MEM_DMA
    IO = abi.MEM_IO
    COMM_REGION = abi.MEM_COMM_REGION
    LOADABLE = abi.MEM_LOADABLE
    ROOTSHARED = abi.MEM_ROOTSHARED
    NO_HUGEPAGES = abi.MEM_NO_HUGEPAGES
    IO_UNALIGNED = abi.MEM_IO_UNALIGNED
    IO_8 = abi.MEM_IO_8
    IO_16 = abi.MEM_IO_16
    IO_32 = abi.MEM_IO_32
    IO_64 = abi.MEM_IO_64


class JAILHOUSE_IOMMU(enum.IntEnum):
    UNUSED = 0
    AMD = 1
    INTEL = 2
    SMMUV3 = 3
    TIPVU = 4
    ARM_MMU500 = 5
