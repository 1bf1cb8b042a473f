# SPDX-License-Identifier: GPL-2.0-only
"""QEMU's boards with an IOMMU and PCI devices, for demos, tests and the soak."""

from dataclasses import replace
from typing import Any

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.harness import Machine

EDU, DISK, ROOTS_DISK, CARD, ROOTS_CARD, OTHER_EDU = (
    f"0000:00:{slot:02x}.0" for slot in (2, 3, 4, 5, 7, 8)
)
DEVICES = "/sys/bus/pci/devices"
FREE_SMMU = "initcall_blacklist=arm_smmu_driver_init deferred_probe_timeout=0"
_REGIONS = [region for region in d.LINKED_SYSTEM.root.regions if region.phys_start != 0x09000000]
_REGIONS += [d.device(0x09000000, 0x50000), d.device(0x09070000, d.ECAM - 0x09070000)]
SYSTEM = replace(d.LINKED_SYSTEM, root=replace(d.LINKED_SYSTEM.root, regions=_REGIONS), smmu=d.SMMU)

SEEN_AS = 0x10
"""The bdf of an edu device in a cell."""
NUM_MESSAGES = 4


def edu(name: str) -> str:
    return f"-device edu,addr={name[-4:]},dma_mask={2**48 - 1}"


def disk(name: str, label: str) -> str:
    """What is written to it lasts as long as the machine."""
    drive = f"-drive if=none,id={label},driver=null-co,read-zeroes=on,size=16M,snapshot=on"
    return f"{drive} -device nvme,addr={name[-4:]},drive={label},serial={label}"


def _card(name: str, label: str) -> str:
    """A cable joins the two cards, and leads nowhere else."""
    cable = f"-netdev hubport,id={label},hubid=0"
    return f"{cable} -device e1000e,addr={name[-4:]},netdev={label},romfile="


CARDS = f"{_card(CARD, 'near')} {_card(ROOTS_CARD, 'far')}"
OPTIONS: dict[str, Any] = {
    "machine": "its=on,iommu=smmuv3",
    "append": FREE_SMMU,
    "qemu": f"{edu(EDU)} {edu(OTHER_EDU)} {disk(DISK, 'lent')} {disk(ROOTS_DISK, 'kept')} {CARDS}",
}
PC_OPTIONS: dict[str, Any] = {"qemu": OPTIONS["qemu"]}
"""The same devices on a PC, whose default board has VT-d."""
OPEN_IOMMU = "-global riscv-iommu.off=false"
"""Linux 6.12 has no driver for the unit, which would otherwise block all DMA from its reset on."""
RISCV_OPTIONS: dict[str, Any] = {
    "board": "virt-aia",
    "machine": "iommu-sys=on",
    "append": "deferred_probe_timeout=0",
    "qemu": f"{OPEN_IOMMU} {edu(EDU)} {edu(OTHER_EDU)} {disk(ROOTS_DISK, 'kept')}",
}
RISCV_SYSTEM = replace(rv.SYSTEMS["virt-aia"], iommus=[d.Iommu(d.RISCV_IOMMU, rv.IOMMU)])


def bdf(name: str) -> int:
    return int(name[-4:-2], 16) << 3


def bar(machine: Machine, name: str) -> int:
    return int(machine.run(f"cat {DEVICES}/{name}/resource").check().stdout.split()[0], 16)


def block_device(machine: Machine, name: str) -> str:
    """Waits until Linux's driver has found it."""
    command = f"until cd {DEVICES}/{name}/nvme/*/nvme*n1; do sleep 0.1; done 2>/dev/null; pwd"
    return "/dev/" + machine.run(command).check().stdout.strip().rpartition("/")[2]


def interface(machine: Machine, name: str) -> str:
    return machine.run(f"ls {DEVICES}/{name}/net").check().stdout.strip()


def edu_fields(name: str, first_irq: int, *records: d.Record) -> dict[str, Any]:
    """Those of a Cell that has this edu device. It also needs a region for the BAR."""
    return {
        "irqs": range(first_irq, first_irq + NUM_MESSAGES),
        "pci_devices": [d.PciDevice(SEEN_AS, bar_mask=(0xFFF00000, 0), caps=range(1))],
        "pci_caps": [(5, 0x40, 16, d.CAP_WRITE)],
        "streams": [bdf(name)],
        "records": [d.function(SEEN_AS, bdf(name)), d.msi(first_irq, NUM_MESSAGES), *records],
    }


def riscv_edu_fields(name: str, *records: d.Record) -> dict[str, Any]:
    """Likewise. Its messages need no record, and no interrupts of the cell's."""
    function = d.function(SEEN_AS, bdf(name), address=rv.REAL_ECAM + bdf(name) * d.PAGE)
    return edu_fields(name, 0) | {"irqs": (), "records": [function, *records]}
