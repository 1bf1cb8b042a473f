# SPDX-License-Identifier: GPL-2.0-only
"""Bad input gets status 1 and a line that names the item, value and owner, and changes nothing."""

import random
from dataclasses import replace

import pytest

from ci.descriptors import (
    GICD,
    GICR,
    IOAPIC,
    LOCAL_APIC,
    MIB,
    UART,
    Record,
    device,
    ram,
    shared,
)
from ci.elf_files import Segment, elf
from ci.harness import INMATES
from ci.ports import ARM64, KINDS, X86
from ci.riscv_descriptors import PLIC

from .cli_rig import SYSFS, Shell

pytestmark = [pytest.mark.usefixtures("port"), pytest.mark.once]

MOTOR_RAM = 0x7A000000
TICKERS = {
    "arm64": ("latency", "virt_irq"),
    "x86": ("apic-demo", "hypercall"),
    "riscv": ("latency", "hypercall"),
}
"""A program, and a counter that each of its ticks moves."""

# The kernel's log would also show a CPU that went offline and came back.
STATE = f"""
    cd {SYSFS} && grep -s '' ../system/cpu/online enabled mem_pool_used cells/*/name cells/*/state \
        cells/*/cpus_assigned_list cells/1/statistics/vmexits_management \
        cells/0/statistics/vmexits_psci; dmesg | grep 'is now offline' | tail -n 1
"""
NEXT_TICK = """
    read before <$counter
    while read now <$counter && [ $now = $before ]; do :; done
    echo $((now > before))
"""


def vision_for(port):
    return port.cell(name="vision", cpus=[2], regions=[ram(port.cell_ram), port.comm])


def motors_origin(port):
    return port.seen(port.at(MOTOR_RAM))


def cases(table_for):
    """The function gives a port's cases by their names."""
    params = [
        pytest.param(*case, id=name, marks=pytest.mark.only(port.kind, "made for that port"))
        for port in KINDS
        for name, case in table_for(port).items()
    ]
    return pytest.mark.parametrize(("data", "words"), params)


def span(start, size):
    return f"{start:#x}-{start + size - 1:#x}"


@pytest.fixture(scope="module")
def disabled(boot, port):
    with Shell(boot()).restoring() as shell:
        yield shell


@pytest.fixture(scope="module")
def shell(disabled, port):
    """The cell "motor" runs beside root, and takes a timer interrupt ten times a second."""
    disabled.do(f"enable {port.config()}")
    regions = [ram(port.at(MOTOR_RAM)), *port.regions[1:]]
    disabled.create(port.cell(name="motor", irqs=[port.spare_irq], regions=regions))
    settings = f"-s 'period-us=100000 samples=0' -a {motors_origin(port) + 0x1000}"
    disabled.do(f"cell load motor {INMATES}/{TICKERS[port.name][0]}.bin {settings}")
    disabled.do("cell start motor")
    return disabled


def refusal(shell, words, steps=""):
    before = shell.sh(STATE).stdout
    line = shell.error(words, steps)
    assert shell.sh(STATE).stdout == before
    if "enabled:1" in before:
        assert "cells/1/state:running" in before
        counter = f"{SYSFS}/cells/1/statistics/vmexits_{TICKERS[shell.machine.arch][1]}"
        assert shell.sh(f"{counter=!s}{NEXT_TICK}").stdout == "1\n"
    return line


def bad_systems(port):
    system = bytes(port.system())
    return {
        "cell": (vision_for(port), 'pass this file to "jailhouse cell create"'),
        "truncated": (system[:500], f"truncated: it has 500 bytes and needs {len(system)}"),
        "architecture": (
            port.system(architecture=port.other.number),
            f"architecture is {port.other}, and the hypervisor's is",
        ),
        "revision": (
            port.system(revision=15),
            "has revision 15, and the hypervisor reads revision 14",
        ),
        "live RAM": (
            port.system(hypervisor_start=port.linux_ram, hypervisor_size=4 * MIB),
            f"hypervisor_memory {span(port.linux_ram, 4 * MIB)} is not reserved: Linux uses",
        ),
        "absent CPU": (port.with_root(cpus=range(5)), "the root cell lists CPU 4"),
    }


@cases(bad_systems)
def test_enable(disabled, port, data, words):
    disabled.put("system.cell", data)
    has_steps = port is X86 and "is not reserved" in words
    line = refusal(disabled, "enable system.cell", "\n  memmap=" * has_steps)
    assert line.startswith("system.cell: ")
    assert words in line


def bad_cells(port):
    def vision(**changes):
        return port.placed(replace(vision_for(port), **changes))

    def with_region(region):
        return vision(regions=[*vision().regions, region])

    good, irq, firmware = bytes(vision()), port.spare_irq, port.system().hypervisor_start
    root, motors = f'root cell "{port.root_name}"', port.at(MOTOR_RAM)
    if port is ARM64:
        own = {
            "a shared device": (
                with_region(device(UART.phys_start)),
                'mem_regions[2] 0x9000000-0x9000fff is shared with cell "motor"',
            ),
            "distributor": (
                with_region(device(GICD)),
                "mem_regions[2] 0x8000000-0x8000fff covers the interrupt controller (GIC)",
            ),
            "redistributor": (
                with_region(device(GICR + 0x60000)),
                "mem_regions[2] 0x8100000-0x8100fff covers the interrupt controller (GIC)",
            ),
            "all CPUs": (vision(cpus=[0, 1, 2]), f"CPU 2 is the last CPU of {root}"),
        }
    elif port.name == "riscv":
        own = {
            "a shared device": (
                with_region(device(port.uart.address)),
                'mem_regions[2] 0x10000000-0x10000fff is shared with cell "motor"',
            ),
            "a context": (
                with_region(device(PLIC + 0x201000)),
                "mem_regions[2] 0xc201000-0xc201fff covers a PLIC",
            ),
            "all CPUs": (vision(cpus=[0, 1, 2]), f"CPU 2 is the last CPU of {root}"),
        }
    else:
        own = {
            "IOAPIC": (with_region(device(IOAPIC)), "0xfec00000-0xfec00fff covers an APIC"),
            "APIC": (with_region(device(LOCAL_APIC)), "0xfee00000-0xfee00fff covers an APIC"),
            "CPU 0": (vision(cpus=[0, 1]), "CPU 0 stays with the root cell"),
            "reset port": (vision(ports=[(0x92, 1)]), "port 0x92, which can reset the machine"),
        }
    return own | {
        "another cell's RAM": (
            with_region(ram(motors, virt=2 * MIB)),
            f'mem_regions[2] {span(motors, MIB)} belongs to cell "motor"',
        ),
        "its last page, as shared": (
            with_region(shared(motors + 0xFF000, 0x2000)),
            f'mem_regions[2] {span(motors + 0xFF000, 0x2000)} belongs to cell "motor"',
        ),
        "the firmware": (
            with_region(ram(firmware, virt=2 * MIB)),
            f"mem_regions[2] {span(firmware, MIB)} belongs to the hypervisor",
        ),
        "live RAM": (
            with_region(ram(port.linux_ram, virt=2 * MIB)),
            f"mem_regions[2] {span(port.linux_ram, MIB)} is RAM in use by Linux in {root}",
        ),
        "unaligned start": (
            vision(regions=[ram(port.cell_ram + 0x800)]),
            f"mem_regions[0] is not page-aligned: phys_start {port.cell_ram + 0x800:#x}",
        ),
        "unaligned size": (
            vision(regions=[ram(port.cell_ram, 0x1234)]),
            f"virt_start {port.origin:#x}, size 0x1234",
        ),
        "wraps": (
            with_region(ram(2**64 - 0x1000, virt=2 * MIB)),
            "mem_regions[2] at 0xfffffffffffff000 with size 0x100000 wraps",
        ),
        "beyond": (with_region(device(1 << 60)), "mem_regions[2] 0x1000000000000000-"),
        "interrupt": (
            vision(irqchips=port.irqchips([irq - 1, irq])),
            f'irqchips[0] interrupt {irq} belongs to cell "motor"',
        ),
        "pin base": (
            vision(irqchips=[replace(port.irqchips([irq])[0], pin_base=33)]),
            "irqchips[0] has pin_base 33",
        ),
        "taken CPU": (vision(cpus=[2, 3]), 'CPU 3 belongs to cell "motor"'),
        "absent CPU": (vision(cpus=[2, 9]), "CPU 9 does not exist"),
        "no CPU": (vision(cpus=[]), "the cell has no CPU"),
        "name": (vision(name="motor"), 'a cell named "motor" already exists'),
        "architecture": (
            vision(architecture=port.other.number),
            f"architecture is {port.other}, and the hypervisor's is",
        ),
        "revision": (vision(revision=15), "has revision 15, and the hypervisor reads revision 14"),
        "revision 11": (b"JHCELL\x0b\0" + good[8:], "has revision 11"),
        "system": (port.system(), 'pass this file to "jailhouse enable"'),
        "noise": (random.Random(1).randbytes(300), "not a descriptor"),
        "cut header": (good[:7], "truncated: it has 7 bytes and needs 132"),
        "cut array": (good[:-1], "truncated: it has 203 bytes and needs 204"),
        "oversized": (good.ljust(0x10001), "too large: 65537 bytes, and the limit is 65536"),
        "huge count": (vision(counts={"num_irqchips": 2**27}), "too large: 4294967500 bytes"),
        "record": (vision(records=[Record(999)]), "records[0] has type 999"),
    }


@cases(bad_cells)
def test_create(shell, data, words):
    shell.put("vision.cell", data)
    line = refusal(shell, "cell create vision.cell")
    assert line.startswith("vision.cell: ")
    assert words in line


def bad_images(port):
    at = motors_origin(port)
    return {
        "oversized": (
            bytes(MIB + 1),
            f'has 1048577 bytes, and mem_regions[0] {span(at, MIB)} of cell "motor"',
        ),
        "segment": (
            elf(Segment(at, b"code"), Segment(at + MIB - 1, size=2), machine=port.elf_machine),
            f'segment 1 {span(at + MIB - 1, 2)} does not fit in cell "motor" '
            f"(loadable: {span(at, MIB)})",
        ),
        "machine": (
            elf(Segment(0, b"code"), machine=port.other.elf_machine),
            f"the ELF file is for {port.other}",
        ),
        "empty": (b"", "the file is empty"),
    }


@cases(bad_images)
def test_load(shell, data, words):
    shell.put("image", data)
    line = refusal(shell, "cell load motor -s fits image")
    assert line.startswith("image: ")
    assert words in line


def bad_commands(port):
    root = port.root_name
    cells = f'the cells are "{root}" (ID 0), "motor" (ID 1)'
    commands = [
        (f"enable {port.config()}", f'already enabled, with root cell "{root}"'),
        ("cell create /dev/zero", "/dev/zero: this is a character device"),
        (
            "cell load motor parrot.bin -a 0x9000000",
            'address 0x9000000 is in no region of cell "mo',
        ),
        ("cell load moter parrot.bin", f'there is no cell named "moter"; {cells}'),
        ("cell destroy moto", f'there is no cell named "moto"; {cells}'),
        ("cell shutdown ''", f'there is no cell named ""; {cells}'),
        ("cell start 2", f"there is no cell with ID 2; {cells}"),
        ("cell destroy 0x7fffffff", f"there is no cell with ID 2147483647; {cells}"),
        ("cell destroy 0", f'"{root}" is the root cell'),
        (f"cell shutdown {root} --force", f'"{root}" is the root cell'),
        ("cell start 0", f'"{root}" is the root cell'),
    ]
    return {command[:30]: (command, words) for command, words in commands}


@cases(bad_commands)
def test_arguments(shell, data, words):
    assert words in refusal(shell, data)


def test_the_config_that_the_others_were_made_from_is_good(shell, port):
    shell.create(vision_for(port))
    assert shell.sysfs("cells/*/name").split() == [port.root_name, "motor", "vision"]
