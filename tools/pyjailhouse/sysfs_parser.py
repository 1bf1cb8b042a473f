# SPDX-License-Identifier: GPL-2.0-only
"""What a PC has, under the names that Jailhouse's users import. Bad input raises RuntimeError."""

from .discovery.acpi import IOAPIC, IOMMUConfig, parse_dmar, parse_ivrs, parse_madt
from .discovery.inputs import get_cpu_vendor, input_listdir, input_open, set_root_dir
from .discovery.pci import PCIBARs, PCICapability, PCIDevice, PCIPCIBridge, parse_pcidevices
from .discovery.resources import MemRegion, PortRegion, parse_iomem, parse_ioports

__all__ = [
    "IOAPIC",
    "IOMMUConfig",
    "MemRegion",
    "PCIBARs",
    "PCICapability",
    "PCIDevice",
    "PCIPCIBridge",
    "PortRegion",
    "get_cpu_vendor",
    "input_listdir",
    "input_open",
    "parse_dmar",
    "parse_iomem",
    "parse_ioports",
    "parse_ivrs",
    "parse_madt",
    "parse_pcidevices",
    "set_root_dir",
]
