# SPDX-License-Identifier: GPL-2.0-only
"""Cells for the interrupt tests, whose inmates are inmates/tests/arm64/gic-*."""

import re
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ci.descriptors import Cell, System, on_gicv2
from ci.harness import CELLS, INMATES

from .cli_rig import ENABLE, Shell

UART_IRQ = 33
PATIENCE = 180
VICTIM = Cell(name="victim", cpus=[3], irqs=[UART_IRQ, *range(96, 128, 2)])
VERDICT = r"^(SUMMARY|FAIL): .*\n"


@dataclass(frozen=True)
class Gic:
    """The default board with one version of the GIC."""

    version: int

    def __str__(self):
        return f"gicv{self.version}"

    def shell(self, boot) -> Shell:
        """One machine for each version serves all of these tests."""
        options = {"machine": "gic-version=2"} if self.version == 2 else {}
        return Shell(boot(append="iomem=relaxed", **options))

    @property
    def enable(self):
        return f"enable {CELLS}/qemu-arm64-gicv2.cell" if self.version == 2 else ENABLE

    def system(self, **fields) -> System:
        return on_gicv2(System(**fields)) if self.version == 2 else System(**fields)


GICV2, GICV3 = Gic(2), Gic(3)


def assert_passed(output):
    assert re.search(r"^SUMMARY: [1-9]\d* passed, 0 failed\n", output, re.MULTILINE), output


def await_verdict(shell: Shell):
    """Wait for an inmate's summary or its first failure, after which it may take long."""
    uart = shell.machine.uart
    uart.wait_for(VERDICT, PATIENCE)
    output = uart.text
    uart.clear()
    assert_passed(output)
    return output


def start(shell: Shell, cell: Cell, inmate, cmdline=""):
    shell.do(f"cell load {cell.name} {INMATES}/tests/{inmate}.bin -s '{cmdline}' -a 0x1000")
    shell.machine.uart.clear()
    shell.do(f"cell start {cell.name}")


@contextmanager
def created(shell: Shell, cell: Cell):
    shell.create(cell)
    try:
        yield
    finally:
        shell.do(f"cell destroy {cell.name}")


@contextmanager
def undisturbed_victim(shell, mode=0):
    uart = shell.machine.uart
    shell.create(replace(VICTIM, flags=VICTIM.flags | mode))
    start(shell, VICTIM, "gic-victim", f"direct={int(bool(mode))}")
    assert uart.wait_for(r"^(Ready|FAIL.*)\n", PATIENCE)[1] == "Ready"
    yield
    uart.clear()
    shell.machine.write_uart(b".")
    await_verdict(shell)
