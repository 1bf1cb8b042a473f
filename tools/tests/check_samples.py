# SPDX-License-Identifier: GPL-2.0-only
"""Random sets of configs, for the checker and the firmware to judge."""

from dataclasses import replace

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.descriptors import LINK, LINKED_SYSTEM, MIB, PAGE, Cell, Region, ram


def random_configs(rng):
    """Mostly sound, so that each rule is at times the only one that is broken."""

    def mostly(usual, *others):
        return rng.choice(others) if rng.randrange(40) == 0 else usual

    def region():
        place = 0x70000000 + rng.randrange(40) * PAGE
        edges = (d.HYPERVISOR_RAM - PAGE, d.GICD, d.GICR + 0x7F000, d.GICR + 0x80000, LINK.address)
        edges += (d.GICD + PAGE, d.GICC + PAGE, d.GICH, d.GICV + PAGE, d.GICV + 2 * PAGE)
        start = mostly(mostly(place, *edges), place + 8, 2**48 - PAGE, 2**64 - PAGE)
        flags = rng.choice([d.READ, d.READ | d.ROOTSHARED, d.IO, d.IO_32, d.LOADABLE | d.IO])
        size = mostly(rng.choice([PAGE, 2 * PAGE]), 0, 8, PAGE + 8)
        seen = mostly(rng.randrange(9) * PAGE, 4, 2**48 - PAGE, 2**64 - PAGE)
        return Region(start, seen, size, flags | mostly(0, 0x1000, d.COLORED, d.COMM_REGION))

    def link(count):
        start, vectors = mostly(0, count - 2, count - 1), mostly(0, 16, 17)
        return d.PciDevice(
            rng.randrange(9), mostly(3, 2), 0, (0, 0), vectors, start, mostly(1, 11, 12)
        )

    def smcs():
        def function():
            return rng.randrange(4) << 30 | rng.choice([0, 2, 2, 3, 4, 47, 48, 63]) << 24

        first = mostly(rng.choice([0xC2000000, 0x32000000]), *(function() for _ in range(4)))
        last = mostly(first + 9, first - 1 & 0xFFFFFFFF, first | 0xF << 24, function(), function())
        return mostly(d.smc_allow(first, last), d.Record(d.RECORD_SMC, bytes(4), flags=1))

    def colored():
        """Mostly in a range of their own, which cells share."""
        start = mostly(0x71000000 + rng.randrange(8) * PAGE, 0x70000000, 2**48 - 3 * PAGE)
        start = mostly(start, d.HYPERVISOR_RAM - 3 * PAGE, 0x71000008)
        flags = d.READ | d.COLORED | mostly(0, d.IO, d.ROOTSHARED, d.COMM_REGION)
        return Region(start, 16 * PAGE, mostly(3 * PAGE, 0, 8), flags)

    def colors():
        count = mostly(rng.choice([4, 8, 64]), 0, 1, 12, 128)
        mask = mostly(1 << rng.randrange(4), 0, 0xF, 0x10, 2**63)
        return [mostly(d.colors(mask, count), d.Record(d.RECORD_COLORS, bytes(8), flags=1))]

    def budget():
        record = d.budget(d.CPU_CYCLES, mostly(1, 0), mostly(20, 19, 100000, 100001))
        return [mostly(record, d.Record(d.RECORD_BUDGET, bytes(16)))] * mostly(1, 2)

    def mode():
        sound = rng.choice([d.LOCAL_TLBI, d.DIRECT_IRQ, d.DIRECT_IRQ | d.TRUSTED_EOI])
        bits = (d.DIRECT_IRQ, d.TRUSTED_EOI, d.TRUSTED_SGI, d.LOCAL_TLBI, d.AARCH32)
        return rng.choice([sound, sound, sum(rng.sample(bits, rng.randrange(1, 4)))])

    def timed(plain):
        """Half of the sets have colours, and some of their cells a mode or a budget."""
        regions, records = (
            [*plain.regions, colored()],
            [*plain.records, *colors() * mostly(1, 0, 2)],
        )
        if rng.randrange(8) == 0:
            regions.append(replace(colored(), flags=rng.choice([d.READ, d.READ | d.COLORED])))
        flags = plain.flags | (mode() if rng.randrange(4) == 0 else 0)
        records += budget() if rng.randrange(4) == 0 else []
        return replace(plain, flags=flags, regions=regions, records=records)

    def sharing(plain):
        """Slots with a window, a pool that cells share, and a spare CPU."""
        regions, records, cpus = list(plain.regions), list(plain.records), plain.cpus
        rights = mostly(d.READ | d.WRITE, d.READ, d.READ | d.WRITE | d.IO)
        if rng.randrange(2):
            at, irq = mostly(2 * MIB, 8, 2**48 - PAGE, 32 * PAGE), plain.irqs[0]
            count, irqs = mostly(mostly(2, 9), 0, 17), mostly(int(irq > 31), 2, 3)
            slots = d.virtio(at, count, irq, mostly(150, irq) if irq > 31 else 150, irqs)
            records += [slots] * mostly(1, 0, 0, 2)
            window = 0x72000000 + rng.randrange(40) * PAGE
            regions.append(Region(window, 32 * PAGE, PAGE, rights | d.VIRTIO))
        if rng.randrange(2):
            start = mostly(0x73000000, 0x70000000, 0x71000000, 2**48 - 4 * PAGE, d.GICD - 4 * PAGE)
            flags = rights | mostly(d.LOADABLE, 0) | mostly(mostly(d.POOLED, 0), 0)
            regions += [Region(start, 64 * PAGE, 4 * PAGE, flags)] * mostly(1, 2)
            sizes = mostly(8 * PAGE, PAGE, 8 * PAGE + 8, 2**41), mostly(PAGE, 0, 8, 5 * PAGE)
            records += [d.pool(*sizes)] * (mostly(1, 0, 2) if flags & d.POOLED else mostly(0, 1))
        elif rng.randrange(4) == 0:
            regions.append(Region(0x73000000, 96 * PAGE, PAGE, d.READ))
        if rng.randrange(2):
            records += [d.spares(mostly([3], cpus, [2], [70]), 1), *mostly([], budget())]
            cpus = mostly([*cpus, 3], cpus)
        return replace(plain, regions=regions, records=records, cpus=cpus)

    def recovering(plain):
        """A policy, a snapshot and a watchdog. The first two cells are partners with a device."""
        regions, irqs, number = list(plain.regions), list(plain.irqs), int(plain.name[-1:] or 0)
        records = [d.recovery(mostly(d.RESTART, 0, 8), rng.choice([0, 0, 0, 0, 0, 0, d.FAIL_OVER]))]
        if rng.randrange(2):
            start = mostly(0x74000000 + rng.randrange(12) * PAGE, d.GICD, 8, 2**48, 0x70000000)
            start = mostly(start, regions[0].phys_start)
            records.append(d.snapshot(start, mostly(2 * PAGE, 0, 40 * PAGE, 2**64 - PAGE)))
        if rng.randrange(2):
            address = mostly(mostly(3 * MIB, 0, 0), 8, 2**48 - PAGE, 4 * PAGE)
            records.append(d.watchdog(address, rng.randrange(2)))
        if number < 3:
            other = mostly(f"cell{3 - number}", "", "cell3", plain.name)
            records.append(d.partner(other, mostly(0, 60, 61, 61)))
            flags = d.READ | mostly(d.IO, 0, d.IO | d.ROOTSHARED)
            regions.append(Region(0x9010000, 128 * PAGE, mostly(PAGE, 2 * PAGE, 2**30), flags))
            irqs.append(60)
        return replace(plain, regions=regions, irqs=irqs, records=[*plain.records, *records])

    def with_devices(plain):
        """PCI devices, their messages, and streams."""
        devices, records, irqs = list(plain.pci_devices), list(plain.records), list(plain.irqs)
        for n in range(mostly(rng.randrange(1, 3), 9, 9)):
            bdf, real = mostly(32 + n, 32, 0x100), rng.randrange(12)
            table = mostly(rng.choice([0, 0x10000000 + real * PAGE]), 4, 2**48 - 8, d.GICD)
            caps = range(mostly(1, 2))
            devices.append(d.PciDevice(bdf, caps=caps, msix_address=table, msix_size=64))
            address = mostly(None, 8, 2**48, d.HYPERVISOR_RAM, d.SMMU)
            records += [d.function(bdf, real, address=address)] * mostly(1, 0, 2)
        if rng.randrange(2):
            irqs.append(irq := 70 + plain.cpus[0] if plain.cpus else 70)
            records.append(d.msi(irq, mostly(1, 0, 2, 65)))
        streams = [mostly(rng.randrange(3), 1 << 24, 1 << 31) for _ in range(rng.randrange(3))]
        return replace(
            plain,
            flags=mostly(plain.flags, d.DIRECT_IRQ, d.DIRECT_IRQ),
            regions=[*plain.regions, *mostly([], [d.device(d.SMMU)])],
            irqs=irqs,
            pci_devices=devices,
            pci_caps=[(5, 0x40, 12, d.CAP_WRITE)],
            streams=mostly(streams, range(65)),
            records=records,
        )

    def cell(number):
        regions = [region() for _ in range(rng.randrange(2, 4))]
        irqs = [rng.randrange(30, 45), 1019 + mostly(1, 0)]
        uart = d.emulated_uart(mostly(MIB, 0, 8, 2**48), mostly(0, 31, *irqs))
        records = [mostly(uart, d.Record(99), d.Record(99, flags=1), d.Record(1, bytes(13)))]
        return Cell(
            name=mostly(f"cell{number}", ""),
            flags=mostly(0, d.AARCH32, 0x4000, d.NO_FORCE),
            architecture=mostly(d.ARM64, d.ARM, d.X86),
            cpus=mostly(mostly([number], [], [4], [256]), [1], [0, 1, 2, 3], [0, 3]),
            regions=regions,
            irqs=irqs,
            irqchips=mostly([], [d.Irqchip(33, 1)], [d.Irqchip(928)], [d.Irqchip(33, 1, 0)]),
            pci_devices=[link(len(regions)) for _ in range(rng.choice([0, 0, 0, 1, 2]))],
            records=records * rng.choice([0, mostly(1, 2)]) + [smcs()] * rng.randrange(2),
        )

    root = LINKED_SYSTEM.root
    table = mostly(root.regions[0], d.shared(d.HYPERVISOR_RAM), d.shared(d.GICD))
    root = replace(root, regions=[table, *root.regions[1:], region()])
    system = replace(LINKED_SYSTEM, root=replace(root, flags=mostly(0, 0, d.AARCH32)))
    cells = list(map(cell, range(1, rng.randrange(2, 5))))
    if rng.randrange(2):
        cells = list(map(timed, cells))
        if rng.randrange(4) == 0:
            root = replace(root, flags=mode(), records=colors() + mostly([], budget()))
            system = replace(system, root=root, hypervisor_flags=rng.choice([0, *[d.COLORED] * 7]))
    if rng.randrange(3) == 0:
        cells = list(map(sharing, cells))
        if rng.randrange(40) == 0:
            system = replace(system, root=replace(root, records=[d.spares([3], 1)]))
    if rng.randrange(3) == 0:
        cells = list(map(recovering, cells))
        if rng.randrange(40) == 0:
            system = replace(system, root=replace(root, records=[d.watchdog(0, 1)]))
    if rng.randrange(4) == 0:
        cells = list(map(with_devices, cells))
        system = replace(system, smmu=rng.choice([0, d.SMMU, d.SMMU]))
    return [rng.choice([system, d.on_gicv2(system)]), *cells]


def random_riscv_configs(rng, board):
    """Arm's, with RISC-V's controllers and IOMMU, and at the edges of its addresses."""
    arm, *cells = random_configs(rng)
    system, bits = rv.SYSTEMS[board], rng.choice([41, 41, 50])
    (chip, chip_size), imsic = system.irqchip, system.imsic[0]
    places = {d.GICD: chip, d.GICD + PAGE: chip + chip_size, d.GICC + PAGE: chip + chip_size - PAGE}
    places |= {
        d.GICH: rv.IMSIC,
        d.GICV + PAGE: rv.IMSIC + 6 * PAGE,
        d.GICV + 2 * PAGE: rv.IOMMU + PAGE,
    }
    places |= {d.GICR + 0x7F000: rv.IMSIC + 7 * PAGE, d.GICR + 0x80000: rv.IMSIC + 8 * PAGE}
    places |= {d.SMMU: rv.IOMMU, d.GICD - 4 * PAGE: (imsic or chip) - 4 * PAGE}

    def moved(address):
        return (
            address + 2**bits - 2**48 if 2**47 < address <= 2**48 else places.get(address, address)
        )

    def record(old):
        """Of those that have an address, all but one begin with it."""
        at = 8 * (old.type == d.RECORD_FUNCTION)
        head, word, tail = old.payload[:at], old.payload[at : at + 8], old.payload[at + 8 :]
        if old.type in (d.RECORD_COLORS, d.RECORD_SPARES) or len(word) < 8:
            return old
        word = moved(int.from_bytes(word, "little")).to_bytes(8, "little")
        return replace(old, payload=head + word + tail)

    def convert(cell):
        irqs = [{30: 0, 1019: 1023}.get(irq, irq) for irq in cell.irqs]
        return replace(
            cell,
            architecture={d.ARM64: d.RISCV, d.X86: d.ARM64}.get(
                cell.architecture, cell.architecture
            ),
            regions=[
                replace(r, phys_start=moved(r.phys_start), virt_start=moved(r.virt_start))
                for r in cell.regions
            ],
            irqs=(),
            irqchips=[
                *rv.sources(irqs, chip),
                *(replace(entry, address=moved(entry.address)) for entry in cell.irqchips),
            ],
            pci_devices=[replace(p, msix_address=moved(p.msix_address)) for p in cell.pci_devices],
            streams=[0xFFFF + (rng.randrange(4) == 0) if s == 2 else s for s in cell.streams],
            records=cell.records and list(map(record, cell.records)),
        )

    root = convert(arm.root)
    top = d.device(2**41 - PAGE * (bits == 41))
    system = replace(
        arm,
        architecture=d.RISCV,
        root=replace(root, regions=[*root.regions, top]),
        irqchip=system.irqchip,
        imsic=system.imsic,
        smmu=0,
        iommus=[d.Iommu(d.RISCV_IOMMU, rv.IOMMU)] * bool(arm.smmu),
    )
    return [system, *map(convert, cells)]


def random_pc_configs(rng):
    """What a PC has beside the rest, and what differs there."""
    second = d.IOAPIC + PAGE

    def mostly(usual, *others):
        return rng.choice(others) if rng.randrange(30) == 0 else usual

    def ports():
        edges = (0x1F, 0x20, 0x7E, 0x8F, 0x90, 0xB0, 0xDF, 0x604, 0x608, 0x609, 0xCF8, 0xFFFE)
        return mostly(0x300 + rng.randrange(40), *edges), mostly(rng.randrange(4), 8, 0x100)

    def ways():
        run = mostly((rng.randrange(12), 2), (0, 0), (31, 2), (0, 8), (0, 32), (2**32 - 1, 2))
        return [d.Cache(*run, mostly(d.CACHE_L3, 1), rng.randrange(2))] * mostly(1, 2)

    def cell(number):
        pins = [rng.randrange(100, 128) for _ in range(2)]
        address = mostly(rng.choice([d.IOAPIC, second]), 0, second + PAGE)
        chip = replace(d.ioapic(pins, address), pin_base=mostly(0, 1, 32))
        irq = mostly(rng.choice([0, pins[0] % 120 + 128 * (address == second)]), 5, 128)
        edges = (d.IOAPIC, second, d.LOCAL_APIC + MIB - PAGE, d.LOCAL_APIC + MIB, 0xFED90000)
        regions = [ram(mostly(d.PC_CELL_RAM + number * PAGE, *edges), PAGE)]
        optional = [
            d.emulated_uart(mostly(d.COM1, 0, 0x3FC, 0x308, 0x10000), irq),
            mostly(d.msr_allow(0x198, 0x199), d.msr_allow(2, 1), d.Record(d.RECORD_MSR)),
            d.bandwidth(mostly(50, 0, 101)),
            mostly(d.colors(1, 1), d.colors(1, 2)),
            d.spares([3], 1),
            d.watchdog(2 * PAGE, 1),
            d.virtio(0x8000, 1, irq, mostly(5, 130)),
        ]
        records = [record for record in optional if rng.randrange(3) == 0]
        listed = [ports() for _ in range(rng.randrange(3))]
        if number < 3 and are_partners:
            records.append(d.partner(f"cell{3 - number}"))
            listed.append((0x378, mostly(8, 4)))
        devices = [d.PciDevice(mostly(rng.randrange(8, 24), 0x1000))] * (rng.randrange(4) == 0)
        return d.pc_cell(
            name=f"cell{number}",
            architecture=mostly(d.X86, d.ARM, d.ARM64),
            flags=mostly(rng.choice([0, d.PC_PROFILE, d.TRUSTED]), d.AARCH32, d.TRUSTED_EOI),
            cpus=[mostly(number + 3, 0), 3] if optional[4] in records else [mostly(number + 3, 0)],
            regions=regions,
            irqchips=[chip],
            ports=listed,
            caches=ways() * rng.randrange(2),
            pci_devices=devices,
            streams=mostly([], [0x10000], range(8, 24)),
            records=records + mostly([], [d.msi(irq, 1)]),
        )

    system, are_partners = rng.choice(list(d.PC_SYSTEMS.values())), rng.randrange(3) == 0
    root = replace(
        system.root,
        flags=mostly(0, d.PC_PROFILE, d.DIRECT_IRQ),
        cpus=range(8),
        irqchips=[*system.root.irqchips, d.ioapic(range(8), second)],
        ports=[*system.root.ports, mostly((0, 0), (0xFFFF, 2))],
        caches=mostly(rng.choice([[], [d.Cache(0, 2)]]), ways()),
    )
    return [replace(system, root=root), *map(cell, range(1, rng.randrange(2, 5)))]
