# SPDX-License-Identifier: GPL-2.0-only
"""`cell list`, `show`, `stats` and `console`."""

import json
import re
from dataclasses import replace

import pytest

from ci import descriptors as d
from ci import riscv_descriptors as rv
from ci.descriptors import COMM, MIB, UART, Cell, Region, ram
from pyjailhouse import abi, sysfs
from pyjailhouse.cli import faults, stats_view, terminal
from pyjailhouse.driver import Fault

from .conftest import Outcome

MOTOR = Cell(name="motor", cpus=[2, 3], irqs=[40, 41, 42, 200], regions=[ram(), UART, COMM])
FAULT = (abi.FAULT_UNMAPPED, 3, abi.ACCESS_WRITE, 4, 0x1234, 0x7A000000, 0x93810046)
HOLDINGS = [
    (abi.SPACE_MEMORY, abi.HOLDING_SHARED, 0x9000000, 0x9000FFF),
    (abi.SPACE_MEMORY, abi.HOLDING_LENT, 0x70000000, 0x700FFFFF),
    (abi.SPACE_CPU, 0, 2, 3),
    (abi.SPACE_IRQ, 0, 200, 200),
]
SHOWN = """\
Name:          motor
ID:            1
State:         failed
CPUs:          2-3
Failed CPUs:   2-3
Interrupts:    40-42,200
IRQ mode:      virtual
Colours:       none
Budget:        none
Flags:         PASSIVE_COMMREG VIRTUAL_CONSOLE_ACTIVE
Reset address: 0x0
Emulated UART: none
ivshmem:       none
Log:           0 bytes written, 0 dropped unread
Faults:        1
Last fault:    CPU 3 at PC 0x1234, 4-byte write to 0x7a000000: \
the address is in none of the cell's regions (syndrome 0x93810046)

Regions in its config:
  #  Cell address           Physical address        Size  Flags
  0  0x0-0xfffff            0x70000000-0x700fffff  1 MiB  READ WRITE EXECUTE LOADABLE
  1  0x9000000-0x9000fff    0x9000000-0x9000fff    4 KiB  READ WRITE IO ROOTSHARED
  2  0x80000000-0x80000fff  -                      4 KiB  READ WRITE COMM_REGION

Holds now:
  memory      0x9000000-0x9000fff    shared
  memory      0x70000000-0x700fffff  lent to root for loading
  CPUs        2-3
  interrupts  200
"""


def test_list_has_jailhouses_columns_and_order(jailhouse, kernel):
    kernel.add(2, MOTOR)
    kernel.add(10, Cell(name="ten", cpus=[1, 5]), state=1)
    rows = [
        ("ID", "Name", "State", "Assigned CPUs", "Failed CPUs"),
        ("0", "qemu-arm64", "running", "0-3", ""),
        ("10", "ten", "running/locked", "1,5", ""),
        ("2", "motor", "shut down", "2-3", ""),
    ]
    table = "".join("{:8}{:24}{:18}{:24}{:24}\n".format(*row) for row in rows)
    assert jailhouse("cell", "list") == Outcome(0, table)
    assert json.loads(jailhouse("cell", "list", "--json").stdout)[1] == {
        "id": 2,
        "name": "motor",
        "state": "shut down",
        "cpus": [2, 3],
        "failed_cpus": [],
    }


def test_list_without_the_driver(jailhouse):
    assert jailhouse("cell", "list") == Outcome(0)
    assert jailhouse("cell", "list", "--json") == Outcome(0, "[]\n")


def test_list_keeps_a_long_name_apart_from_the_state(jailhouse, kernel):
    kernel.add(1, Cell(name="n" * 31))
    assert f"{'n' * 31} shut down" in jailhouse("cell", "list").stdout


@pytest.mark.parametrize("attribute", ["name", "state"])
def test_list_skips_a_cell_that_is_being_destroyed(jailhouse, kernel, attribute):
    kernel.add(1, MOTOR)
    (kernel.sysfs / "cells/1" / attribute).unlink()
    outcome = jailhouse("cell", "list")
    assert (outcome.status, outcome.stdout.count("\n")) == (0, 2)


def test_show(jailhouse, kernel):
    kernel.add(1, MOTOR, state=3, fault=FAULT, holdings=HOLDINGS)
    assert jailhouse("cell", "show", "motor") == Outcome(0, SHOWN)

    shown = json.loads(jailhouse("cell", "show", "motor", "--json").stdout)
    assert shown["interrupts"] == [40, 41, 42, 200]
    assert shown["regions"][0] == {
        "phys_start": 0x70000000,
        "virt_start": 0,
        "size": MIB,
        "flags": ["READ", "WRITE", "EXECUTE", "LOADABLE"],
    }
    cpus = {"space": "cpu", "first": 2, "last": 3, "shared": False, "lent": False}
    assert shown["holdings"][2] == cpus | dict.fromkeys(
        ("colored", "pooled", "served", "paired", "snapshot"), False
    )
    fault = {"cause": "unmapped", "cpu": 3, "pc": 0x1234, "access": "write", "address": 0x7A000000}
    assert shown["last_fault"].items() >= fault.items()


def test_show_root_and_the_unusual(jailhouse, kernel):
    assert "Last fault:    none\n" in jailhouse("cell", "show", "0").stdout
    regions = [Region(0, 0, 0, 1 << 40)] * 1000
    holdings = [(abi.SPACE_IRQ, 0, n, n) for n in range(1000)]
    kernel.add(1, Cell(regions=regions), holdings=holdings).state = 77
    text = jailhouse("cell", "show", "1").stdout
    assert "State:         invalid\n" in text
    assert "  999  0x0 (empty)   0x0 (empty)        0 B  0x10000000000\n" in text
    assert text.endswith("  interrupts  999\n")


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ((abi.FAULT_NO_REPLY, 0, 0, 0, 0, 0, 0), "the cell did not answer a message in time"),
        (
            (abi.FAULT_PERMISSION, 1, abi.ACCESS_EXECUTE, 0, 8, 8, 0),
            "CPU 1 at PC 0x8, instruction fetch from 0x8: the region does not allow this kind",
        ),
        ((abi.FAULT_INSTRUCTION, 1, 0, 0, 8, 0, 0), "CPU 1 at PC 0x8: the instruction or system"),
        ((99, 1, 99, 0, 8, 16, 0), "CPU 1 at PC 0x8, access to 0x10: unknown cause 99"),
    ],
)
def test_faults_in_words(fields, text):
    assert faults.describe(Fault(abi.Fault.pack(*fields))).startswith(text)


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ((abi.FAULT_PORT, 1, abi.ACCESS_READ, 1, 8, 0x60, 0x7B), "1-byte read from port 0x60: "),
        ((abi.FAULT_MSR, 1, abi.ACCESS_WRITE, 0, 8, 0x1B, 0), "write to MSR 0x1b: .* .value 0x0.$"),
        ((abi.FAULT_TRIPLE, 1, 0, 0, 8, 0, 0x7F), "triple fault .exit reason 0x7f.$"),
        ((abi.FAULT_IRQ_ROUTE, 1, 0, 0, 8, 0, 0), "delivery mode"),
        ((abi.FAULT_DMA, 0, abi.ACCESS_WRITE, 0, 0, 8, 0x118), "^DMA of PCI device 01:03.0, write"),
    ],
)
def test_a_pcs_faults_in_words(monkeypatch, fields, text):
    monkeypatch.setattr("pyjailhouse.driver.ARCH", "x86")
    assert re.search(text, faults.describe(Fault(abi.Fault.pack(*fields))))


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ((abi.FAULT_UNMAPPED, 1, abi.ACCESS_READ, 4, 8, 16, 21), "s .scause 21, a load guest-page"),
        ((abi.FAULT_OWN, 1, 0, 0, 8, 0, 2), "no handler for an illegal instruction.* .scause 2.$"),
        ((abi.FAULT_OWN, 1, 0, 0, 8, 0, 0), "called panic..$"),
        ((abi.FAULT_INSTRUCTION, 1, 0, 0, 8, 0, 99), "CSR is forbidden .scause 99.$"),
        ((abi.FAULT_IRQ_ROUTE, 1, 0, 0, 8, 0, 0), "interrupt file"),
    ],
)
def test_risc_vs_faults_in_words(monkeypatch, fields, text):
    monkeypatch.setattr("pyjailhouse.driver.ARCH", "riscv")
    assert re.search(text, faults.describe(Fault(abi.Fault.pack(*fields))))


@pytest.mark.parametrize(
    ("board", "flags", "mode"),
    [("virt", 0, "virtual"), ("virt-aia", 0, "direct"), ("virt-aia", d.TRUSTED, "trusted")],
)
def test_show_on_risc_v(jailhouse, kernel, board, flags, mode):
    system = rv.SYSTEMS[board]
    kernel.system = bytes(system)
    kernel.add(1, replace(rv.peer_cell(irqchip=system.irqchip[0]), flags=flags))
    text = jailhouse("cell", "show", "1").stdout
    assert f"Interrupts:    80-81\nIRQ mode:      {mode}\n" in text and "Budget" not in text
    assert "16550 at 0x10000000, interrupt 81\n" in text


def test_show_on_a_pc(jailhouse, kernel):
    system = d.pc_system()
    chips = [*system.root.irqchips, second := d.ioapic([2], d.IOAPIC + 0x1000)]
    kernel.system = bytes(replace(system, root=replace(system.root, irqchips=chips)))
    cell = d.pc_cell(
        irqchips=[second, d.ioapic([4, 119])],
        ports=[(0x2F8, 8), (0x61, 1)],
        caches=[d.Cache(2, 3)],
        records=[d.emulated_uart(d.COM1, 119), d.msr_allow(0x198, 0x199)],
    )
    kernel.add(1, cell, holdings=[(abi.SPACE_PORT, 0, 0x2F8, 0x2FF)])
    assert set(jailhouse("cell", "show", "1").stdout.splitlines()) >= {
        "IOAPIC pins:   4,119,130",
        "Ports:         0x2f8-0x2ff, 0x61",
        "Extra MSRs:    0x198-0x199",
        "Cache ways:    2-4",
        "Emulated UART: 16550 at port 0x3f8, pin 119",
        "  ports  0x2f8-0x2ff",
    }


def test_stats_off_a_terminal_is_one_table(jailhouse, kernel):
    kernel.add(1, MOTOR)
    assert jailhouse("cell", "stats", "motor").stdout.splitlines() == [
        "COUNTER        SUM  CPU2  CPU3",
        "vmexits_total  205   102   103",
        "vmexits_mmio     2     1     1",
    ]
    stats = json.loads(jailhouse("cell", "stats", "1", "--json").stdout)
    assert stats["counters"] == {"vmexits_mmio": 2, "vmexits_total": 205}
    assert stats["cpus"][1] == {"cpu": 3, "counters": {"vmexits_mmio": 1, "vmexits_total": 103}}


def test_the_meter_puts_the_fastest_first_and_has_no_rate_across_a_wrap(kernel, monkeypatch):
    kernel.add(1, MOTOR)
    counters = kernel.sysfs / "cells/1/statistics"
    meter = stats_view.Meter(sysfs.Cell(1), None)

    def sample(at, **values):
        for name, value in values.items():
            (counters / f"vmexits_{name}").write_text(f"{value}\n")
        monkeypatch.setattr(stats_view.time, "monotonic", lambda: at)
        return meter.sample()

    assert sample(10) == [("vmexits_total", 205, None), ("vmexits_mmio", 2, None)]
    assert sample(12, mmio=22) == [("vmexits_mmio", 22, 10), ("vmexits_total", 205, 0)]
    assert sample(13, total=5) == [("vmexits_mmio", 22, 0), ("vmexits_total", 5, None)]
    for cpu in (2, 3, None):
        meter = meter.next_cpu()
        assert meter.cpu == cpu


def test_console_reads_the_whole_log(jailhouse, kernel):
    kernel.add(1, MOTOR, log="é\n".encode() * 20000)
    assert jailhouse("cell", "console", "motor") == Outcome(0, "é\n" * 20000)


@pytest.mark.parametrize("successor", [None, {"instance": 2}, {"config": Cell(name="other")}])
def test_follow_reports_gaps_and_ends_with_the_cell(jailhouse, kernel, monkeypatch, successor):
    cell = kernel.add(1, MOTOR, log=b"lost!kept\nhalf", log_kept=9)
    later = iter([b" line", b"0123456789ab\n"])

    def pause(_):
        if more := next(later, None):
            cell.log += more
        elif successor:
            kernel.cells[1] = replace(cell, log=b"x" * 100, **successor)
        else:
            del kernel.cells[1]

    monkeypatch.setattr(terminal, "pause", pause)
    assert jailhouse("cell", "console", "motor", "-f") == Outcome(
        0,
        "<missed 5 bytes of console log>\nkept\nhalf line\n"
        "<missed 4 bytes of console log>\n456789ab\n",
    )
