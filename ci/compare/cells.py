# SPDX-License-Identifier: GPL-2.0-only
"""Linux as our root cell, and in a cell of its own."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ci import descriptors as d
from ci.harness import Machine

from . import parsers, subject
from .subject import CPUS, MACHINE_CPUS, MEMORY_MIB, PATIENCE, Guest, Host, Subject
from .workloads import Clock

LOADER, RAM = 0x7FB00000, 0x90000000
UART_IRQ = 33

# It has the board's UART: through an emulated one, root would have to run in order to listen.
LINUX_CELL = d.Cell(
    name="linux",
    flags=d.PASSIVE_COMMREG,
    cpus=range(MACHINE_CPUS - CPUS, MACHINE_CPUS),
    regions=(
        d.ram(LOADER, 64 * d.KIB),
        d.ram(RAM, MEMORY_MIB * d.MIB, RAM, d.READ | d.WRITE | d.EXECUTE | d.DMA | d.LOADABLE),
        d.UART,
        d.COMM,
    ),
    irqs=[UART_IRQ],
    console=d.PL011,
)


def _enable(machine: Machine, cpus: int, mode: int) -> None:
    root = replace(d.ROOT, cpus=range(cpus), flags=mode)
    machine.put("/tmp/system.cell", bytes(d.System(root=root)))
    machine.run("modprobe jailhouse && jailhouse enable /tmp/system.cell", PATIENCE).check()


def _start_linux(machine: Machine, mode: int) -> Guest:
    machine.put("/tmp/linux.cell", bytes(replace(LINUX_CELL, flags=LINUX_CELL.flags | mode)))
    images = f"/boot/vmlinuz -i {subject.GUEST_INITRD} -c '{subject.GUEST_PARAMETERS}'"
    machine.run(f"jailhouse cell linux /tmp/linux.cell {images}", PATIENCE).check()
    return Guest(machine.uart, machine.write_uart).wait_for_boot()


def _exits(machine: Machine, cell: int) -> Counter[str]:
    files = f"/sys/devices/jailhouse/cells/{cell}/statistics/vmexits_*"
    return parsers.exit_counters(machine.run(f"grep . {files}", PATIENCE).check().stdout)


@contextmanager
def boot_root(mode: int, clock: Clock) -> Iterator[Subject]:
    counted = clock is Clock.COUNTED
    with subject.machine_under_test(clock, with_guest=not counted) as machine:
        _enable(machine, CPUS if counted else MACHINE_CPUS, mode)
        yield Subject(Host(machine), lambda: _start_linux(machine, 0), lambda: _exits(machine, 0))


@contextmanager
def boot_cell(mode: int, clock: Clock) -> Iterator[Subject]:
    with subject.machine(clock, "") as machine:
        _enable(machine, MACHINE_CPUS, 0)
        yield Subject(
            _start_linux(machine, mode), lambda: Host(machine), lambda: _exits(machine, 1)
        )
