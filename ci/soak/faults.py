# SPDX-License-Identifier: GPL-2.0-only
"""One cell does all that it must not, while another and root check their memory."""

import json
from dataclasses import dataclass, replace
from typing import Any

from ci import descriptors as d
from ci import pci
from ci.descriptors import MIB, PAGE, Cell, Region, ram
from ci.harness import Machine
from ci.ports import port_for

from . import HERE, WIRINGS, OnRound, Totals, descriptors_by_name, follow, system_of

TALLY, ROOTS_RAM = 2 * MIB, 0x74000000
FAULTS_PER_ROUND = 500
RESTARTS = d.recovery(on_fault=d.RESTART)


@dataclass(frozen=True)
class Devices:
    """An edu device for the vandal and a disk for root, behind an IOMMU."""

    options: dict[str, Any]
    """Of the machine."""
    system: d.System
    disk: str
    edu: str
    fields: dict[str, Any]
    """Of the vandal."""


IN_TURNS = "-accel tcg,thread=single"
"""
When a device's BAR is switched off or on, QEMU 10.0 can misdirect another CPU's access to a BAR
above it, also with no hypervisor. Root's disk then loses a doorbell, or Linux gets an access fault.
"""
PC_EDU, PC_DISK = "0000:00:08.0", "0000:00:09.0"
DEVICES = {
    ("arm64", "virt"): Devices(
        pci.OPTIONS,
        pci.SYSTEM,
        pci.ROOTS_DISK,
        pci.EDU,
        pci.edu_fields(pci.EDU, WIRINGS["arm64"].ticker_irq + 4, RESTARTS),
    ),
    ("x86", "q35"): Devices(
        {"qemu": f"{pci.edu(PC_EDU)} {pci.disk(PC_DISK, 'kept')}"},
        d.PC_SYSTEMS["q35"],
        PC_DISK,
        PC_EDU,
        {
            "pci_devices": [d.PciDevice(pci.bdf(PC_EDU), bar_mask=(0xFFF00000, 0), caps=range(1))],
            "pci_caps": [(5, 0x40, 14, d.CAP_WRITE)],
        },
    ),
    ("riscv", "virt-aia"): Devices(
        pci.RISCV_OPTIONS | {"qemu": f"{pci.RISCV_OPTIONS['qemu']} {IN_TURNS}"},
        pci.RISCV_SYSTEM,
        pci.ROOTS_DISK,
        pci.EDU,
        pci.riscv_edu_fields(pci.EDU, RESTARTS) | {"irqs": [WIRINGS["riscv"].ticker_irq + 1]},
    ),
}
"""By port and board."""


def _vandal(machine: Machine, devices: Devices | None) -> Cell:
    port, victims_irq = port_for(machine), WIRINGS[machine.arch].ticker_irq
    tally = Region(port.cell_ram + TALLY, TALLY, PAGE, d.READ | d.WRITE | d.ROOTSHARED)
    regions = [ram(port.cell_ram), tally, port.comm]
    fields: dict[str, Any] = {"irqs": [victims_irq + 1], "records": [RESTARTS]}
    if devices:
        regions.append(d.device(pci.bar(machine, devices.edu), MIB))
        fields |= devices.fields
    return port.cell(name="vandal", cpus=[2], regions=regions, **fields)


def vandalize(
    machine: Machine, devices: Devices | None, faults: int, seed: int, on_round: OnRound
) -> Totals:
    """`faults` is for each kind. The machine has the options of `devices`."""
    rounds = -(-faults // FAULTS_PER_ROUND)
    system, disk = system_of(machine), ""
    if devices:
        machine.run("modprobe nvme").check()
        system, disk = devices.system, pci.block_device(machine, devices.disk)
    settings = {
        "rounds": rounds,
        "faults": -(-faults // rounds),
        "seed": seed,
        "ticker_irq": WIRINGS[machine.arch].ticker_irq,
        "roots_ram": port_for(machine).at(ROOTS_RAM),
        "disk": disk,
        "counted": False,
    }
    files = {
        "system.cell": bytes(replace(system, console=d.NO_CONSOLE)),
        "ticker.cell": descriptors_by_name(machine)["ticker"],
        "vandal.cell": bytes(_vandal(machine, devices)),
        "settings.json": json.dumps(settings).encode(),
        "guest.py": (HERE / "guest.py").read_bytes(),
        "faults.py": (HERE / "faults_guest.py").read_bytes().replace(b"from .", b"from "),
    }
    for name, data in files.items():
        machine.put(f"/tmp/{name}", data)
    return follow(machine, "python3 faults.py", rounds, on_round)
