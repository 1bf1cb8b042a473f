# SPDX-License-Identifier: GPL-2.0-only
"""A guest takes timer and device interrupts by turns, and counts its exits meanwhile."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ci.bench.measure import build_module
from ci.descriptors import (
    COM1,
    COMM,
    DMA,
    KIB,
    MIB,
    PASSIVE_COMMREG,
    PL011,
    UART,
    VIRTUAL_CONSOLE_ACTIVE,
    Cell,
    emulated_uart,
    pc_cell,
    ram,
)
from ci.harness import INMATES, Machine
from ci.harness.cpio import Cpio
from ci.harness.freertos import build_freertos
from ci.linux_cell import CellShell
from ci.ports import PORTS, RISCV_AIA

PATIENCE = 900
UART_IRQ, CONSOLE_IRQ = 33, 146
UART_IN_LINUX, LINUX_RAM = 0x0A100000, 0x90000000
REPORT = r"storm: ([-\d ]+)\r?\n"
BARE_CELLS = {
    "arm64": Cell(name="storm", regions=[ram(size=2 * MIB), UART, COMM], irqs=[UART_IRQ]),
    "x86": pc_cell([4], name="storm", ports=[(COM1, 8)]),
    "riscv": RISCV_AIA.cell([10], name="storm"),
}


@dataclass(frozen=True)
class Outcome:
    timer: int
    device: int
    exits: dict[str, int]
    """Those that are not 0. "other" has no counter of its own."""


def _outcome(report: str, counters: Sequence[str]) -> Outcome:
    timer, device, total, *counts = map(int, report.split())
    exits = dict(zip(counters[1:], counts, strict=True))
    exits["other"] = total - sum(counts)
    exits["hypercall"] -= len(counters)  # the reading
    return Outcome(timer, device, {name: count for name, count in exits.items() if count})


def _bare_metal(machine: Machine, image: str, flags: int, interrupts: int) -> str:
    cell = BARE_CELLS[machine.arch]
    machine.put("/tmp/storm.cell", bytes(replace(cell, flags=flags | VIRTUAL_CONSOLE_ACTIVE)))
    machine.uart.clear()
    machine.run(
        "jailhouse cell create /tmp/storm.cell && "
        f"jailhouse cell load storm {image} -s 'test=storm {interrupts=}' -a 0x1000 && "
        "jailhouse cell start storm"
    ).check()
    return machine.uart.wait_for(REPORT, PATIENCE)[1]


def _linux(machine: Machine, flags: int, interrupts: int) -> str:
    memory = ram(LINUX_RAM, 128 * MIB, LINUX_RAM, ram().flags | DMA)
    cell = Cell(
        name="storm",
        flags=flags,
        regions=[ram(size=64 * KIB), memory, replace(UART, virt_start=UART_IN_LINUX), COMM],
        irqs=[UART_IRQ, CONSOLE_IRQ],
        records=[emulated_uart(irq=CONSOLE_IRQ)],
        console=PL011,
    )
    archive = Cpio()
    archive.file("storm.ko", build_module(machine.arch, Path(__file__).with_name("storm_module")))
    machine.put("/tmp/storm.cell", bytes(cell))
    machine.put("/tmp/storm.cpio", bytes(archive))
    machine.run(
        "cd /tmp && cat /boot/initrd-cell storm.cpio >storm.initrd && jailhouse cell linux "
        "storm.cell /boot/vmlinuz -i storm.initrd -c 'quiet cryptomgr.notests' && rm storm.initrd",
        PATIENCE,
    ).check()
    shell = CellShell.attach(machine, "storm")
    shell.wait_for_boot()
    shell.run(f"insmod /storm.ko {interrupts=} address={UART_IN_LINUX}").check()
    found = re.search(REPORT, shell.run("cat /sys/module/storm/parameters/report").stdout)
    assert found
    return found[1]


def storm(machine: Machine, guest: str, mode: int, interrupts: int) -> Outcome:
    """`mode` has the cell's flags. The hypervisor is enabled, and CPU 3 is root's."""
    flags = mode | PASSIVE_COMMREG
    if guest == "Linux":
        report = _linux(machine, flags, interrupts)
    elif guest == "FreeRTOS":
        machine.put("/tmp/storm.bin", build_freertos(machine.arch) / "freertos-test.bin")
        report = _bare_metal(machine, "/tmp/storm.bin", flags, interrupts)
    else:
        report = _bare_metal(machine, f"{INMATES}/tests/storm.bin", flags, interrupts)
    machine.run("jailhouse cell destroy storm", PATIENCE).check()
    return _outcome(report, PORTS[machine.arch].counters)
