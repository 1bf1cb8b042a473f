# SPDX-License-Identifier: GPL-2.0-only
"""PCI functions, from their configuration spaces."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..pci_defs import PCI_CAP_ID, PCI_EXT_CAP_ID
from .inputs import input_listdir, lines, read

DEVICES = "/sys/bus/pci/devices"
STATUS, HEADER_TYPE, SECONDARY_BUS, CAPABILITIES = 0x06, 0x0E, 0x19, 0x34
HAS_CAPABILITIES, BRIDGE = 0x10, 1
FIRST_CAPABILITY, FIRST_EXTENDED = 0x40, 0x100
NUM_BARS, IS_64_BIT = 6, 0x100000


class PCICapability(NamedTuple):
    id: PCI_CAP_ID | PCI_EXT_CAP_ID
    start: int


class PCIBARs:
    """From the lines of a `resource` file. `mask` has the writable bits of each register."""

    def __init__(self, resources: list[str]) -> None:
        self.mask = [0] * NUM_BARS
        for number, line in enumerate(resources[:NUM_BARS]):
            first, last, flags = (int(word, 16) for word in line.split())
            if flags and last > first:
                self.mask[number] = ~(last - first) & 0xFFFFFFFF
                if flags & IS_64_BIT and number + 1 < NUM_BARS:
                    self.mask[number + 1] = ~(last - first) >> 32 & 0xFFFFFFFF


class PCIDevice:
    def __init__(self, domain: int, bdf: int, config: bytes, bars: PCIBARs) -> None:
        self.domain, self.bdf, self.bars = domain, bdf, bars
        self.caps = list(_capabilities(config))
        self.iommu: int | None = None
        """Its unit's index, once parse_dmar() or parse_ivrs() has seen it."""


class PCIPCIBridge(PCIDevice):
    def __init__(self, domain: int, bdf: int, config: bytes, bars: PCIBARs) -> None:
        super().__init__(domain, bdf, config, bars)
        self.buses = range(config[SECONDARY_BUS], config[SECONDARY_BUS + 1] + 1)


def _capabilities(config: bytes) -> Iterator[PCICapability]:
    at, seen = config[CAPABILITIES] & ~3 if config[STATUS] & HAS_CAPABILITIES else 0, set()
    while at >= FIRST_CAPABILITY and at not in seen:
        seen.add(at)
        yield PCICapability(PCI_CAP_ID(config[at]), at)
        at = config[at + 1] & ~3
    at = FIRST_EXTENDED
    while at >= FIRST_EXTENDED and at not in seen:
        seen.add(at)
        header = int.from_bytes(config[at : at + 4], "little")
        if header in (0, 0xFFFFFFFF):
            return
        yield PCICapability(PCI_EXT_CAP_ID(header & 0xFFFF), at)
        at = header >> 20 & ~3


def parse_pcidevices() -> list[PCIDevice]:
    devices = []
    for name in input_listdir(DEVICES, ["*/config"]):
        config = read(f"{DEVICES}/{name}/config")
        if len(config) < FIRST_EXTENDED:
            raise RuntimeError(f"{DEVICES}/{name}/config is cut short; read it as root")
        try:
            domain, bus, slot, function = (int(part, 16) for part in re.split("[:.]", name))
            bars = PCIBARs(lines(f"{DEVICES}/{name}/resource"))
        except ValueError:
            raise RuntimeError(f"{DEVICES}/{name} is not as Linux writes it") from None
        kind = PCIPCIBridge if config[HEADER_TYPE] & 0x7F == BRIDGE else PCIDevice
        devices.append(kind(domain, bus << 8 | slot << 3 | function, config, bars))
    return devices
