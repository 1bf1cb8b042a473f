# SPDX-License-Identifier: GPL-2.0-only
"""Bad input gets status 1 and a line that names the item, value and owner, and changes nothing."""

import random
from dataclasses import replace

import pytest

from ci.descriptors import (
    COMM,
    GICD,
    GICR,
    HYPERVISOR_RAM,
    MIB,
    ROOT,
    UART,
    X86,
    Cell,
    Irqchip,
    Record,
    System,
    device,
    ram,
    shared,
)
from ci.elf_files import EM_X86_64, Segment, elf
from ci.harness import INMATES

from .cli_rig import ENABLE, SYSFS, Shell

MOTOR = Cell(name="motor", irqs=[100], regions=[ram(0x7A000000), UART, COMM])
VISION = Cell(name="vision", cpus=[2], regions=[ram(), COMM])
GOOD = bytes(VISION)
CELLS = 'the cells are "qemu-arm64" (ID 0), "motor" (ID 1)'

# Root's PSCI calls would also show a CPU that went offline and came back.
STATE = f"""
    cd {SYSFS} && grep -s '' ../system/cpu/online enabled mem_pool_used cells/*/name cells/*/state \
        cells/*/cpus_assigned_list cells/1/statistics/vmexits_management \
        cells/0/statistics/vmexits_psci
"""
NEXT_TICK = f"""
    counter={SYSFS}/cells/1/statistics/vmexits_virt_irq
    read before <$counter
    while read now <$counter && [ $now = $before ]; do :; done
    echo $((now > before))
"""


def vision(**changes) -> bytes:
    return bytes(replace(VISION, **changes))


def with_region(region) -> bytes:
    return vision(regions=[*VISION.regions, region])


def cases(table):
    return pytest.mark.parametrize(("data", "words"), table.values(), ids=table)


@pytest.fixture(scope="module")
def disabled(boot):
    with Shell(boot()).restoring() as shell:
        yield shell


@pytest.fixture(scope="module")
def shell(disabled):
    """The cell "motor" runs beside root, and takes a timer interrupt ten times a second."""
    disabled.do(ENABLE)
    disabled.create(MOTOR)
    settings = "-s 'period-us=100000 samples=0' -a 0x1000"
    disabled.do(f"cell load motor {INMATES}/latency.bin {settings}")
    disabled.do("cell start motor")
    return disabled


def refusal(shell, words):
    before = shell.sh(STATE).stdout
    line = shell.error(words)
    assert shell.sh(STATE).stdout == before
    if "enabled:1" in before:
        assert "cells/1/state:running" in before
        assert shell.sh(NEXT_TICK).stdout == "1\n"
    return line


@cases(
    {
        "cell": (GOOD, 'pass this file to "jailhouse cell create"'),
        "truncated": (bytes(System())[:500], "truncated: it has 500 bytes and needs 656"),
        "architecture": (System(architecture=X86), "architecture is x86, and the hypervisor's is"),
        "revision": (System(revision=15), "has revision 15, and the hypervisor reads revision 14"),
        "live RAM": (
            System(hypervisor_start=0x50000000),
            "hypervisor_memory 0x50000000-0x503fffff is not reserved: Linux uses",
        ),
        "absent CPU": (System(root=replace(ROOT, cpus=range(5))), "the root cell lists CPU 4"),
    }
)
def test_enable(disabled, data, words):
    disabled.put("system.cell", data)
    line = refusal(disabled, "enable system.cell")
    assert line.startswith("system.cell: ")
    assert words in line


@cases(
    {
        "another cell's RAM": (
            with_region(ram(0x7A000000, virt=MIB)),
            'mem_regions[2] 0x7a000000-0x7a0fffff belongs to cell "motor"',
        ),
        "its last page, as shared": (
            with_region(shared(0x7A0FF000, 0x2000)),
            'mem_regions[2] 0x7a0ff000-0x7a100fff belongs to cell "motor"',
        ),
        "a shared device": (
            with_region(device(UART.phys_start)),
            'mem_regions[2] 0x9000000-0x9000fff is shared with cell "motor"',
        ),
        "the firmware": (
            with_region(ram(HYPERVISOR_RAM, virt=MIB)),
            "mem_regions[2] 0x7fc00000-0x7fcfffff belongs to the hypervisor",
        ),
        "live RAM": (
            with_region(ram(0x50000000, virt=MIB)),
            'mem_regions[2] 0x50000000-0x500fffff is RAM in use by Linux in root cell "qemu-arm64"',
        ),
        "distributor": (
            with_region(device(GICD)),
            "mem_regions[2] 0x8000000-0x8000fff covers the interrupt controller (GIC)",
        ),
        "redistributor": (
            with_region(device(GICR + 0x60000)),
            "mem_regions[2] 0x8100000-0x8100fff covers the interrupt controller (GIC)",
        ),
        "unaligned start": (
            vision(regions=[ram(0x70000800)]),
            "mem_regions[0] is not page-aligned: phys_start 0x70000800",
        ),
        "unaligned size": (vision(regions=[ram(size=0x1234)]), "virt_start 0x0, size 0x1234"),
        "wraps": (
            with_region(ram(2**64 - 0x1000, virt=MIB)),
            "mem_regions[2] at 0xfffffffffffff000 with size 0x100000 wraps",
        ),
        "beyond": (with_region(device(1 << 60)), "mem_regions[2] 0x1000000000000000-"),
        "interrupt": (vision(irqs=[99, 100]), 'irqchips[0] interrupt 100 belongs to cell "motor"'),
        "pin base": (vision(irqchips=[Irqchip(33, 1)]), "irqchips[0] has pin_base 33"),
        "taken CPU": (vision(cpus=[2, 3]), 'CPU 3 belongs to cell "motor"'),
        "absent CPU": (vision(cpus=[2, 9]), "CPU 9 does not exist"),
        "all CPUs": (vision(cpus=[0, 1, 2]), 'CPU 2 is the last CPU of root cell "qemu-arm64"'),
        "no CPU": (vision(cpus=[]), "the cell has no CPU"),
        "name": (vision(name="motor"), 'a cell named "motor" already exists'),
        "architecture": (vision(architecture=X86), "architecture is x86, and the hypervisor's is"),
        "revision": (vision(revision=15), "has revision 15, and the hypervisor reads revision 14"),
        "revision 11": (b"JHCELL\x0b\0" + GOOD[8:], "has revision 11"),
        "system": (System(), 'pass this file to "jailhouse enable"'),
        "noise": (random.Random(1).randbytes(300), "not a descriptor"),
        "cut header": (GOOD[:7], "truncated: it has 7 bytes and needs 132"),
        "cut array": (GOOD[:-1], "truncated: it has 203 bytes and needs 204"),
        "oversized": (GOOD.ljust(0x10001), "too large: 65537 bytes, and the limit is 65536"),
        "huge count": (vision(counts={"num_irqchips": 2**27}), "too large: 4294967500 bytes"),
        "record": (vision(records=[Record(999)]), "records[0] has type 999"),
    }
)
def test_create(shell, data, words):
    shell.put("vision.cell", data)
    line = refusal(shell, "cell create vision.cell")
    assert line.startswith("vision.cell: ")
    assert words in line


@cases(
    {
        "oversized": (
            bytes(MIB + 1),
            'has 1048577 bytes, and mem_regions[0] 0x0-0xfffff of cell "motor"',
        ),
        "segment": (
            elf(Segment(0, b"code"), Segment(MIB - 1, size=2)),
            'segment 1 0xfffff-0x100000 does not fit in cell "motor" (loadable: 0x0-0xfffff)',
        ),
        "machine": (elf(Segment(0, b"code"), machine=EM_X86_64), "the ELF file is for x86"),
        "empty": (b"", "the file is empty"),
    }
)
def test_load(shell, data, words):
    shell.put("image", data)
    line = refusal(shell, "cell load motor -s fits image")
    assert line.startswith("image: ")
    assert words in line


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (ENABLE, 'already enabled, with root cell "qemu-arm64"'),
        ("cell create /dev/zero", "/dev/zero: this is a character device"),
        (
            "cell load motor parrot.bin -a 0x9000000",
            'address 0x9000000 is in no region of cell "mo',
        ),
        ("cell load moter parrot.bin", f'there is no cell named "moter"; {CELLS}'),
        ("cell destroy moto", f'there is no cell named "moto"; {CELLS}'),
        ("cell shutdown ''", f'there is no cell named ""; {CELLS}'),
        ("cell start 2", f"there is no cell with ID 2; {CELLS}"),
        ("cell destroy 0x7fffffff", f"there is no cell with ID 2147483647; {CELLS}"),
        ("cell destroy 0", '"qemu-arm64" is the root cell'),
        ("cell shutdown qemu-arm64 --force", '"qemu-arm64" is the root cell'),
        ("cell start 0", '"qemu-arm64" is the root cell'),
    ],
    ids=lambda value: value[:30],
)
def test_arguments(shell, command, words):
    assert words in refusal(shell, command)


def test_the_config_that_the_others_were_made_from_is_good(shell):
    shell.create(VISION)
    assert shell.sysfs("cells/*/name").split() == ["qemu-arm64", "motor", "vision"]
