# SPDX-License-Identifier: GPL-2.0-only
"""Hypercalls from a cell, and the exit counters."""

import itertools

import pytest

from ci.descriptors import (
    GICD,
    IOAPIC,
    PASSIVE_COMMREG,
    VIRTUAL_CONSOLE_ACTIVE,
    VIRTUAL_CONSOLE_PERMITTED,
)
from ci.ports import ARM64
from ci.riscv_descriptors import PLIC
from ci.system.puppet import SYSFS

pytestmark = pytest.mark.usefixtures("port")

DISABLE, CREATE, START, SET_LOADABLE, DESTROY, GET_INFO, GET_STATE, CPU_INFO, PUTC = range(9)
REQUEST, UNUSED = 0x100, 0x1FF
EPERM, EINVAL, ENOSYS = -1, -22, -38

POOL_FILES = ("mem_pool_size", "mem_pool_used", "remap_pool_size", "remap_pool_used")
NUM_CELLS = 4
CPU_STATE, CPU_RUNNING, CPU_FAILED = 0, 0, 2
STAT_BASE = 1000
COMM_FLAGS, HAS_SSTC = 0x14, 0x10

EXITS = {
    "arm64": {
        "psci": [("smc", number) for number in (0x84000000, 0x8400000A, 0xC4000004, 0x84000005)],
        "smccc": [("smc", 0x80000000), ("smc", 0x83000000)],
        "smc_denied": [("smc", 0x82000000), ("smc", 0x32000004)],
        "mmio": [("load32", GICD + 4)] * 5,
    },
    "x86": {
        "cpuid": [("cpuid_word", 0), ("cpuid_word", 0x40000000)],
        "pio": [("out8", 0x80), ("in32", 0xCF8), ("in32", 0xCFC), ("out32", 0xCF8)],
        "msr_other": [("wrmsr", 0x10), ("rdmsr", 0x277)],
        "msr_x2apic_icr": [("wrmsr", 0x830, 0x40)],
        "mmio": [("load32", IOAPIC)] * 5,
    },
    "riscv": {
        "sbi": [("sbi_error", extension) for extension in (0x10, 0x735049, 0x504D55, 0x8)],
        "mmio": [("load32", PLIC + 4)] * 5,
    },
}
"""By counter, orders that each cause one exit."""


def test_management_is_for_root(stage):
    neighbour = stage.start("neighbour", [2])
    cell = stage.start("cell", [3])
    for number in DISABLE, CREATE, START, SET_LOADABLE, DESTROY, GET_STATE, REQUEST:
        for argument in 0, 1, 2, 63, cell.shared:
            assert cell[3].call("hvc", number, argument) == EPERM
    assert neighbour[2].responds()


def test_unknown_numbers(stage):
    cpu = stage.start("cell", [3])[3]
    for number in 9, REQUEST - 1, UNUSED, 1 << 32 | GET_INFO, -1:
        assert cpu.call("hvc", number) == ENOSYS
    for number in GET_INFO, CPU_INFO, DESTROY, 9:
        assert cpu.call("changed_by_hvc", number, 3) == 0


@pytest.mark.once
def test_hypervisor_info(stage):
    cpu = stage.start("cell", [3])[3]
    for what, name in enumerate(POOL_FILES):
        assert cpu.call("hvc", GET_INFO, what) == int(stage.root.read_file(f"{SYSFS}/{name}")) > 0
    assert cpu.call("hvc", GET_INFO, NUM_CELLS) == 2
    stage.create("other", [2])
    assert cpu.call("hvc", GET_INFO, NUM_CELLS) == 3
    for what in 5, 1 << 32, -1:
        assert cpu.call("hvc", GET_INFO, what) == EINVAL


def test_cpu_info_covers_only_the_cells_own(stage, port):
    stage.create("neighbour", [1])
    cell = stage.start("cell", [2, 3])

    def info(cpu, what=CPU_STATE):
        return cell[2].call("hvc", CPU_INFO, cpu, what)

    assert [info(cpu) for cpu in range(4)] == [EPERM, EPERM, CPU_RUNNING, CPU_RUNNING]
    assert [info(cpu, STAT_BASE) for cpu in (0, 1)] == [EPERM, EPERM]
    assert {info(cpu) for cpu in (4, 255, 256, 1 << 32 | 2, -1)} == {EINVAL}
    assert {info(2, what) for what in (1, 999, STAT_BASE + len(port.counters), 1 << 32, -1)} == {
        EINVAL
    }
    cell[3].crash()
    assert info(3) == CPU_FAILED
    counters = {name: info(3, STAT_BASE + index) for index, name in enumerate(port.counters)}
    assert counters == cell.counters()[3]


@pytest.mark.once
def test_putc_needs_a_flag(stage, port):
    cases = {1: (0, 0), 2: (VIRTUAL_CONSOLE_PERMITTED, 1), 3: (VIRTUAL_CONSOLE_ACTIVE, 3)}
    always = HAS_SSTC if port.name == "riscv" else 0
    for cpu, (flags, announced) in cases.items():
        cell = stage.start(f"cell{cpu}", [cpu], flags=PASSIVE_COMMREG | flags)
        assert cell[cpu].call("load32", cell.comm + COMM_FLAGS) == announced | always
        for character in f"<{cpu}>\n".encode():
            assert cell[cpu].call("hvc", PUTC, character) == (0 if flags else EPERM)
    assert [stage.output(f"cell console cell{cpu}") for cpu in cases] == ["", "<2>\n", "<3>\n"]
    stage.machine.uart.wait_for("<2>\n<3>\n")
    assert "<1>" not in stage.machine.uart.text + stage.output("console")


def test_each_exit_is_counted_once(stage, port):
    cell = stage.start("cell", [2, 3])
    cell[2].begin("sleep_masked")
    before = cell.counters()
    orders = {
        "hypercall": [("hvc", GET_INFO), ("hvc", DESTROY), ("hvc", 9)],
        **EXITS[port.name],
    }
    for order in itertools.chain(*orders.values()):
        cell[3].call(*order)
    cell[3].begin("sleep_masked")
    after = cell.counters()

    moved = {name: after[3][name] - before[3][name] for name in port.counters}
    if port is ARM64:
        assert moved.pop("virt_irq") > 0, "its timer wakes it for each order"
    assert after[3]["total"] == sum(after[3][name] for name in port.counters[1:])
    del moved["total"]
    assert moved == {name: len(orders.get(name, [])) for name in moved}
    assert after[2] == before[2]

    stage.do("cell shutdown cell")
    assert cell.counters()[3]["management"] == after[3]["management"] + 1


@pytest.mark.once
def test_counters_start_at_zero_in_each_cell(stage):
    stage.start("first", [3])
    stage.do("cell destroy first")
    counters = stage.create("second", [3]).counters()[3]
    assert {name for name, count in counters.items() if count} <= {"total", "management"}


def test_managing_a_cell_causes_no_exit_in_another(stage, port):
    bystander = stage.start("bystander", [1, 2], flags=0)
    bystander[1].begin("spin")
    bystander[2].begin("sleep_masked")
    before = bystander.counters()

    cell = stage.start("cell", [3], irqs=[port.spare_irq])
    cell[3].crash()
    cell.start()
    stage.do("cell shutdown cell")
    stage.do("cell destroy cell")

    assert bystander.counters() == before
    assert bystander.state == "running"


def test_the_lowest_cpu_in_one_of_three_cells(stage, port):
    lowest = port.lowest_cpu
    cells = {cpu: stage.start(f"cell{cpu}", [cpu]) for cpu in (lowest, 2, 3)}
    assert stage.root.read_file("/sys/devices/system/cpu/online") == str(1 - lowest)
    for cpu, cell in cells.items():
        cell[cpu].call("store64", cell.origin + 0x80000, 100 + cpu)
    assert [cell[cpu].call("load64", cell.origin + 0x80000) for cpu, cell in cells.items()] == [
        100 + lowest,
        102,
        103,
    ]
    assert cells[lowest][lowest].crash()["cause"] == port.crash_cause
    stage.do(f"cell destroy cell{lowest}")
    assert stage.root.read_file("/sys/devices/system/cpu/online") == "0-1"
    assert cells[2][2].responds()
