# SPDX-License-Identifier: GPL-2.0-only
"""Cells for the interrupt tests, whose inmates are inmates/tests/arm64/gic-*."""

import json
import re
from contextlib import contextmanager
from dataclasses import replace

from ci.descriptors import ROOT, Cell, System
from ci.harness import INMATES

UART_IRQ = 33
PATIENCE = 180


def assert_passed(output):
    assert re.search(r"^SUMMARY: [1-9]\d* passed, 0 failed\n", output, re.MULTILINE), output


def await_verdict(machine):
    """Wait for an inmate's summary or its first failure, after which it may take long."""
    machine.uart.wait_for(r"^(SUMMARY|FAIL): .*\n", PATIENCE)
    assert_passed(machine.uart.text)
    output = machine.uart.text
    machine.uart.clear()
    return output


def jailhouse(machine, arguments):
    return machine.run(f"jailhouse {arguments}", timeout=PATIENCE).check().stdout


def show(machine, name):
    return json.loads(jailhouse(machine, f"cell show {name} --json"))


def start(machine, name, inmate, cmdline=""):
    text = f"-s '{cmdline}' -a 0x1000" if cmdline else ""
    jailhouse(machine, f"cell load {name} {INMATES}/tests/{inmate}.bin {text}")
    machine.uart.clear()
    jailhouse(machine, f"cell start {name}")


@contextmanager
def enabled(machine):
    machine.put("/tmp/system.cell", bytes(System(root=replace(ROOT, cpus=range(machine.cpus)))))
    jailhouse(machine, "enable /tmp/system.cell")
    try:
        yield machine
    finally:
        jailhouse(machine, "disable --force")


@contextmanager
def created(machine, cell: Cell):
    machine.put("/tmp/gic.cell", bytes(cell))
    jailhouse(machine, "cell create /tmp/gic.cell")
    try:
        yield
    finally:
        jailhouse(machine, f"cell destroy {cell.name}")
