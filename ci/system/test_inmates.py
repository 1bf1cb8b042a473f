# SPDX-License-Identifier: GPL-2.0-only
"""The inmate library and the demos, in cells."""

import re
from dataclasses import replace

import pytest

from ci.descriptors import (
    COMM,
    KIB,
    NO_CONSOLE,
    PASSIVE_COMMREG,
    PL011,
    ROOTSHARED,
    UART,
    VIRTUAL_CONSOLE_ACTIVE,
    VIRTUAL_CONSOLE_PERMITTED,
    Cell,
    ram,
)
from ci.harness import CELLS, INMATES

HELLO = "Hello from a cell!\n"
PASSED = r"^SUMMARY: [1-9]\d* passed, 0 failed\n"
LATENCY = r"^latency: samples (\d+), min (\d+) ns, avg (\d+) ns, max (\d+) ns\n"

# Like Jailhouse's demo cells: 64 KiB, and the UART shared with root.
SMALL = Cell(
    name="inmate", flags=PASSIVE_COMMREG, regions=[ram(size=64 * KIB), UART, COMM], console=PL011
)
LARGE = replace(SMALL, cpus=[2, 3], regions=[ram(), UART, COMM])


class Inmate:
    """The cell "inmate" on a machine."""

    def __init__(self, machine):
        self.machine = machine
        self.uart = machine.uart

    def create(self, cell):
        self.machine.put("/tmp/inmate.cell", bytes(cell))
        self.machine.run("jailhouse cell create /tmp/inmate.cell").check()

    def command(self, verb):
        return self.machine.run(f"jailhouse cell {verb} inmate")

    def start(self, image, cmdline=None):
        text = "" if cmdline is None else f"-s '{cmdline}' -a 0x1000"
        self.uart.clear()
        self.machine.run(
            f"jailhouse cell load inmate {INMATES}/{image} {text} && jailhouse cell start inmate"
        ).check()

    def summary(self):
        self.uart.wait_for(r"^SUMMARY: .*\n")
        return self.uart.text

    def await_state(self, state):
        self.machine.run(
            f"until grep -qx '{state}' /sys/devices/jailhouse/cells/1/state; do sleep 0.05; done"
        ).check()


@pytest.fixture(scope="module")
def machine(boot):
    machine = boot()
    machine.run(f"jailhouse enable {CELLS}/qemu-arm64.cell").check()
    yield machine
    machine.run("jailhouse disable --force").check()


@pytest.fixture
def inmate(machine):
    inmate = Inmate(machine)
    yield inmate
    inmate.command("destroy --force").check()


def test_the_demos_fit_in_64_kib_as_flat_images_and_as_elf(inmate):
    inmate.create(SMALL)
    for suffix in ("bin", "elf"):
        inmate.start(f"hello.{suffix}")
        inmate.uart.wait_for(HELLO)
        inmate.start(f"latency.{suffix}", "period-us=500 samples=50")
        samples, least, mean, most = map(int, inmate.uart.wait_for(LATENCY).groups())
        assert samples == 50
        assert least <= mean <= most


def test_the_portable_library_in_64_kib_also_after_a_restart(inmate):
    inmate.create(SMALL)
    inmate.start("tests/library.bin")
    first = inmate.summary()
    assert re.search(PASSED, first, re.MULTILINE), first
    inmate.uart.clear()
    inmate.command("start").check()
    assert inmate.summary() == first


def test_the_arm64_library(inmate):
    inmate.create(LARGE)
    inmate.start("tests/library-arm64.bin")
    output = inmate.summary()
    assert re.search(PASSED, output, re.MULTILINE), output

    inmate.start("tests/library-arm64.bin", "test=crash")
    inmate.uart.wait_for(r"^Unhandled exception on CPU 0x2: .* FAR 0x7000001230,")
    inmate.await_state("failed")


@pytest.mark.parametrize("suffix", ["bin", "elf"])
def test_loading_an_image_ends_the_previous_command_line(inmate, suffix):
    inmate.create(SMALL)
    inmate.start(f"tests/library.{suffix}", "test=cmdline x=42")
    assert "str [42] int 42 " in inmate.summary()
    inmate.start(f"tests/library.{suffix}")
    assert "PASS: format: " in inmate.summary()


@pytest.mark.parametrize(
    ("flag", "console", "cmdline", "logged"),
    [
        (VIRTUAL_CONSOLE_ACTIVE, NO_CONSOLE, "", True),
        (VIRTUAL_CONSOLE_PERMITTED, PL011, "", False),
        (VIRTUAL_CONSOLE_PERMITTED, PL011, "con-virtual con-type=none", True),
        (
            VIRTUAL_CONSOLE_ACTIVE,
            NO_CONSOLE,
            "con-virtual=0 con-type=PL011 con-base=0x9000000",
            False,
        ),
    ],
)
def test_consoles(inmate, flag, console, cmdline, logged):
    inmate.create(replace(SMALL, flags=PASSIVE_COMMREG | flag, console=console))
    inmate.start("hello.bin", cmdline)
    inmate.uart.wait_for(HELLO)  # the hypervisor copies a cell's log to the same UART
    assert inmate.command("console").check().stdout == (HELLO if logged else "")


def test_latency_reports_and_agrees_when_asked_to_shut_down(inmate):
    inmate.create(replace(SMALL, flags=0))
    inmate.start("latency.bin", "period-us=5000000 samples=1000")
    inmate.uart.wait_for("^Timer deadline")
    inmate.command("shutdown").check()
    assert int(inmate.uart.wait_for(LATENCY)[1]) < 1000
    inmate.await_state("shut down")


def test_the_message_helper_refuses_and_then_agrees(inmate):
    inmate.create(replace(SMALL, flags=0))
    inmate.start("tests/library.bin", "test=messages refusals=1")
    inmate.uart.wait_for("^listening")
    assert inmate.command("shutdown").status == 1
    inmate.await_state("running")
    inmate.command("shutdown").check()
    inmate.await_state("shut down")


def test_a_wrong_comm_region_stops_the_program(inmate):
    # Plain RAM where the comm region belongs, which root can look into.
    page = replace(ram(0x70100000, 4 * KIB, COMM.virt_start), flags=ram().flags | ROOTSHARED)
    inmate.create(replace(SMALL, regions=[ram(size=64 * KIB), UART, page]))
    inmate.machine.run("devmem 0x70100000 64 0 && devmem 0x70100008 32 0").check()
    inmate.start("hello.bin", "con-type=PL011 con-base=0x9000000")
    inmate.machine.run("until devmem 0x70100008 | grep -qx 0x00000004; do sleep 0.05; done").check()
    assert HELLO not in inmate.uart.text
