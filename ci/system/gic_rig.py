# SPDX-License-Identifier: GPL-2.0-only
"""Cells for the interrupt tests, whose inmates are inmates/tests/arm64/gic-*."""

import re
from contextlib import contextmanager

from ci.descriptors import Cell
from ci.harness import INMATES

from .cli_rig import Shell

UART_IRQ = 33
PATIENCE = 180
VERDICT = r"^(SUMMARY|FAIL): .*\n"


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
