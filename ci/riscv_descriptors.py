# SPDX-License-Identifier: GPL-2.0-only
"""Descriptors for QEMU's RISC-V virt board, in the terms of descriptors.py."""

from collections.abc import Iterable
from dataclasses import replace

from ci import descriptors as d

CELL_RAM, HYPERVISOR_RAM, ECAM = 0xB0000000, 0xBFC00000, 0x0B000000
PLIC, APLIC, IMSIC, IOMMU = 0x0C000000, 0x0D000000, 0x28000000, 0x03010000
MONITOR = 0x80100000
REAL_ECAM = 0x30000000
UART = d.Console(address=0x10000000, size=d.PAGE, type=2, flags=0x1)
LINK = d.Link(address=0xBFBC0000)
REGIONS = (d.ram(CELL_RAM), d.device(UART.address, extra_flags=d.ROOTSHARED), d.COMM)
"""As in configs/riscv/qemu-riscv-inmate-demo.c."""


def sources(numbers: Iterable[int], address: int = PLIC) -> list[d.Irqchip]:
    bitmaps: dict[int, int] = {}
    for number in sorted(numbers):
        base = number // 128 * 128
        bitmaps[base] = bitmaps.get(base, 0) | 1 << (number - base)
    return [d.Irqchip(base, bitmap, address) for base, bitmap in bitmaps.items()]


def _system(irqchip: tuple[int, int], imsic: tuple[int, int] = (0, 0)) -> d.System:
    devices = [(0x100000, 0x2000), (0x3000000, 0x10000), (UART.address, 0x101000)]
    devices += [(0x20000000, 0x4000000), (REAL_ECAM, 0x50000000)]
    root = replace(
        d.ROOT,
        name="qemu-riscv",
        regions=(
            *LINK.regions(0),
            *(d.device(*span) for span in devices),
            d.root_ram(0x80000000, LINK.address - 0x80000000),
            d.root_ram(0xC0000000, 0x40000000),
            d.device(0x400000000, 0x400000000),
        ),
        irqs=(),
        irqchips=sources(range(1, 96), irqchip[0]),
        pci_devices=[LINK.device(0)],
        vpci_irq_base=92,
    )
    return d.System(
        architecture=d.RISCV,
        root=root,
        hypervisor_start=HYPERVISOR_RAM,
        console=UART,
        pci_mmconfig_base=ECAM,
        pci_is_virtual=1,
        pci_domain=1,
        irqchip=irqchip,
        imsic=imsic,
    )


SYSTEMS = {"virt": _system((PLIC, 0x600000)), "virt-aia": _system((APLIC, 0x8000), (IMSIC, 0x8000))}
"""By the harness's board: configs/riscv/qemu-riscv.c and qemu-riscv-aia.c."""


def without_link(system: d.System) -> d.System:
    """Root has the link's memory as RAM."""
    low = d.root_ram(0x80000000, HYPERVISOR_RAM - 0x80000000)
    others = system.root.regions[len(LINK.regions(0)) :]
    regions = [low if each.phys_start == low.phys_start else each for each in others]
    return replace(system, root=replace(system.root, regions=regions, pci_devices=()))


def fenced(cell: d.Cell) -> d.Cell:
    """As PMP needs it: each region is seen where it is, and the comm region ends the first RAM."""
    own = [each for each in cell.regions if each.flags & d.LOADABLE]
    regions = [
        replace(each, virt_start=own[0].phys_start + own[0].size - d.PAGE)
        if each.flags & d.COMM_REGION
        else replace(each, virt_start=each.phys_start)
        for each in cell.regions
    ]
    is_moved = own and not own[0].virt_start
    entry = own[0].phys_start + cell.reset_address % d.MIB if is_moved else cell.reset_address
    return replace(cell, regions=regions, reset_address=entry)


def peer_cell(
    peer: int = 1, cpu: int = 3, irq: int = 80, vectors: int = 0, irqchip: int = PLIC
) -> d.Cell:
    """By default as configs/riscv/qemu-riscv-ivshmem-demo.c. The UART has the next source."""
    return d.Cell(
        architecture=d.RISCV,
        name="ivshmem-demo" if peer == 1 else f"peer{peer}",
        flags=d.PASSIVE_COMMREG,
        cpus=[cpu],
        regions=[*LINK.regions(peer), d.ram(CELL_RAM + (peer - 1) * d.MIB), d.COMM],
        irqchips=[d.Irqchip(64, 3 << (irq - 64), irqchip)],
        pci_devices=[LINK.device(peer, vectors=vectors)],
        records=[d.emulated_uart(UART.address, irq + 1)],
        console=UART,
        vpci_irq_base=irq,
    )
